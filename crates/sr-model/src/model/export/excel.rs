//! Two rows of a spreadsheet, with tabs between the cells: the headings, and the formulas.
//!
//! The inputs come first, then the results, then any parts that a formula repeats or has no room for.

use super::expression::{Notation, Spelling, signed, summands};
use super::function::{inputs, levels_of, place_among};
use crate::model::{LeftSide, Model};
use crate::term::Precedence::{Atom, Sum};
use crate::term::{Binary, Term, Unary, Variable, shortest};
use crate::text::printable;

/// A literal may have 255 units of UTF-16.
const LONGEST_LITERAL: usize = 120;

struct Excel;

impl Notation for Excel {
    const PI: &str = "PI()";
    // Calls may nest 64 deep.
    const MOST_BRACKETS: usize = 48;
    // A formula may have 8,192 characters, and one holds a few parts.
    const LONGEST_PART: usize = 1500;

    fn number(value: f64) -> Spelling {
        Spelling::call(shortest(value).to_uppercase())
    }

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        match function {
            // A minus sign binds more tightly than a power does, so that `-x^2` is positive.
            Neg => Spelling::new("-$1", Sum, [Atom; 2]),
            // `LOG` has the base 10.
            Log => Spelling::call("LN($1)"),
            Rint => Spelling::statement("IF(MOD($1,1)=0.5,2*ROUND($1/2,0),ROUND($1,0))"),
            Cbrt => Spelling::statement("SIGN($1)*ABS($1)^(1/3)"),
            Abs | Sign | Sqrt | Log10 | Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh | Asin
            | Acos | Atan | Erf => {
                Spelling::call(format!("{}($1)", function.name().to_uppercase()))
            }
        }
    }

    fn binary(function: Binary, _: &Term, right: &Term) -> Spelling {
        use Binary::*;
        match function {
            Add | Sub | Mul | Div => Spelling::infix(function, function.name()),
            Pow if right.whole_power().is_some_and(|power| power > 0) => Spelling::power("$1^$2"),
            // Excel refuses 0^0, and takes the odd roots of negative numbers.
            Pow => Spelling::statement("IF($2=0,1,IF(AND($1<0,$2<>INT($2)),NA(),$1^$2))"),
            Min | Max => Spelling::call(format!("{}($1,$2)", function.name().to_uppercase())),
            Hypot => Spelling::new("SQRT($1^2+$2^2)", Atom, [Atom; 2]),
            // It takes x first, and refuses the origin.
            Atan2 => Spelling::statement("IF(AND($1=0,$2=0),0,ATAN2($2,$1))"),
        }
    }
}

/// An expression whose value is `text`. It holds no tab and no line break.
fn string(text: &str) -> String {
    // Spreadsheets differ on how a literal holds quotes and backslashes.
    let is_plain = |c: &char| !"\"\\".contains(*c) && printable(&c.to_string()).starts_with(*c);
    let characters: Vec<char> = text.chars().collect();
    let runs = characters.chunk_by(|a, b| is_plain(a) && is_plain(b));
    let piece = |run: &[char]| match is_plain(&run[0]) {
        true => format!("\"{}\"", String::from_iter(run)),
        false => format!("UNICHAR({})", u32::from(run[0])),
    };
    let pieces: Vec<String> = runs.flat_map(|run| run.chunks(LONGEST_LITERAL)).map(piece).collect();
    if pieces.is_empty() { "\"\"".to_owned() } else { pieces.join("&") }
}

/// The address of the second row's cell in a `column`, counted from 0.
fn address(column: usize) -> String {
    let places = std::iter::successors(Some(column), |place| (place / 26).checked_sub(1));
    let letters: Vec<char> = places.map(|place| char::from(b'A' + (place % 26) as u8)).collect();
    letters.into_iter().rev().chain(['2']).collect()
}

/// Each column's heading and formula.
struct Sheet(Vec<(String, String)>);

impl Sheet {
    /// Adds a column for a part, and returns its address.
    fn add_part(&mut self, formula: &str) -> String {
        self.0.push(("part".to_owned(), format!("={formula}")));
        address(self.0.len() - 1)
    }

    /// Joins `operands`, each of which begins with its operator. What grows too long moves to a part.
    fn chain(&mut self, operands: impl IntoIterator<Item = String>) -> String {
        let mut text = String::new();
        for operand in operands {
            if text.len() > Excel::LONGEST_PART {
                text = self.add_part(&text);
            }
            text += if text.is_empty() { operand.trim_start_matches(['+', '*']) } else { &operand };
        }
        text
    }

    /// What is 0 unless every input is usable. An empty cell would count as 0, and `=` ignores case.
    fn guard(&mut self, models: &[Model], inputs: &[&Variable]) -> String {
        let mut factors = Vec::new();
        for (cell, input) in (0..).map(address).zip(inputs) {
            factors.push(match levels_of(models, input) {
                None => format!("*ISNUMBER({cell})"),
                Some(levels) => {
                    let is_level = |level: &String| format!("+EXACT({cell},{})", string(level));
                    format!("*({})", self.chain(levels.iter().map(is_level)))
                }
            });
        }
        self.chain(factors)
    }

    fn sum(&mut self, model: &Model, inputs: &[&Variable]) -> String {
        let variable = |variable: &Variable| {
            let cell = address(place_among(inputs, variable));
            match variable {
                Variable::Indicator { level, .. } => {
                    format!("IF(EXACT({cell},{}),1,0)", string(level))
                }
                Variable::Column(_) | Variable::Lag { .. } => cell,
            }
        };
        let value = |value: f64| match signed::<Excel>(value) {
            digits if value < 0.0 => format!("({digits})"),
            digits => digits,
        };
        let parameters =
            Vec::from_iter(model.parameters.iter().map(|parameter| value(parameter.value)));
        let mut free = (self.0.len()..).map(address);
        let summands =
            summands::<Excel>(model, |_| free.next().unwrap_or_default(), variable, &parameters);
        for (_, formula) in summands.iter().flat_map(|summand| &summand.definitions) {
            self.add_part(formula);
        }
        self.chain(summands.iter().map(|summand| format!("{}{}", summand.sign, summand.magnitude)))
    }
}

pub(super) fn cells(models: &[Model], variables: &[&Variable]) -> String {
    let inputs = inputs(variables);
    let input = |input: &&Variable| match input {
        Variable::Lag { .. } => input.to_string(),
        _ => input.column().to_owned(),
    };
    let result = |model: &Model| match model.left {
        LeftSide::Value => format!("predicted {}", model.target),
        LeftSide::Sample | LeftSide::Derivative => model.left_side(),
    };
    let headings = inputs.iter().map(input).chain(models.iter().map(result));
    let mut sheet = Sheet(headings.map(|heading| (heading, String::new())).collect());
    let guard = sheet.guard(models, &inputs);
    for (column, model) in (inputs.len()..).zip(models) {
        let sum = sheet.sum(model, &inputs);
        sheet.0[column].1 =
            if guard.is_empty() { format!("={sum}") } else { format!("=IF({guard},{sum},NA())") };
    }
    // As a formula, no name can pass for a date, a number or a formula of its own.
    let (headings, formulas): (Vec<_>, Vec<_>) = sheet
        .0
        .into_iter()
        .map(|(heading, formula)| (format!("={}", string(&heading)), formula))
        .unzip();
    format!("{}\n{}\n", headings.join("\t"), formulas.join("\t"))
}

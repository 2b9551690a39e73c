//! LaTeX's math mode, with `amsmath`.

use super::expression::{Notation, Spelling, signed, summands, symbols, written};

use crate::model::{Fitted, LeftSide, Model};
use crate::term::Precedence::{Atom, Power, Product, Sum};
use crate::term::{Binary, Relation, Term, Unary, Variable, shortest};
use crate::text::printable;

pub(super) struct Latex;

impl Notation for Latex {
    const PI: &str = r"\pi";
    const IS_FOR_READING: bool = true;
    const BRACKETS: [&str; 2] = [r"\left(", r"\right)"];

    fn number(value: f64) -> Spelling {
        let digits = shortest(value);
        match digits.split_once('e') {
            Some((mantissa, exponent)) => {
                Spelling::new(format!(r"{mantissa} \times 10^{{{exponent}}}"), Product, [Sum; 2])
            }
            None => Spelling::call(digits),
        }
    }

    fn threshold(relation: Relation) -> Option<Spelling> {
        let symbol = match relation {
            Relation::AtMost => r"\le",
            Relation::AtLeast => r"\ge",
            _ => relation.symbol(),
        };
        Some(Spelling::call(format!(r"\mathbf{{1}}\left[$1 {symbol} $2\right]")))
    }

    fn unary(function: Unary) -> Spelling {
        use Unary::*;
        let applied = |name: &str| Spelling::call(format!(r"{name}\left($1\right)"));
        match function {
            // It binds as a sum, so that it is bracketed in any product.
            Neg => Spelling::new("-$1", Sum, [Product; 2]),
            Abs => Spelling::call(r"\left|$1\right|"),
            Sqrt => Spelling::new(r"\sqrt{$1}", Power, [Sum; 2]),
            Cbrt => Spelling::new(r"\sqrt[3]{$1}", Power, [Sum; 2]),
            Sign => applied(r"\operatorname{sgn}"),
            Rint => applied(r"\operatorname{rint}"),
            Erf => applied(r"\operatorname{erf}"),
            Asin | Acos | Atan => applied(&format!(r"\arc{}", &function.name()[1..])),
            Log => applied(r"\ln"),
            Log10 => applied(r"\log_{10}"),
            Exp | Sin | Cos | Tan | Sinh | Cosh | Tanh => {
                applied(&format!(r"\{}", function.name()))
            }
        }
    }

    fn binary(function: Binary, _: &Term, _: &Term) -> Spelling {
        use Binary::*;
        let applied = |name: &str| Spelling::call(format!(r"{name}\left($1, $2\right)"));
        match function {
            Add | Sub => Spelling::arithmetic(function),
            Mul => Spelling::new(r"$1 \cdot $2", Product, [Product; 2]),
            Div => Spelling::new(r"\frac{$1}{$2}", Power, [Sum; 2]),
            Pow => Spelling::new("$1^{$2}", Power, [Atom, Sum]),
            Min => applied(r"\min"),
            Max => applied(r"\max"),
            Hypot => Spelling::new(r"\sqrt{$1^{2} + $2^{2}}", Power, [Atom; 2]),
            Atan2 => applied(r"\operatorname{atan2}"),
        }
    }
}

/// pdfLaTeX refuses these as characters. The second `mu` is the micro sign.
const GREEK_LETTERS: &str = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ\u{b5}";
const GREEK_COMMANDS: &str = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda \
    mu nu xi pi rho sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma \
    Upsilon Phi Psi Omega mu";

/// The math-mode spelling of a character that pdfLaTeX, MathJax or KaTeX refuses in text.
fn in_math(c: char) -> Option<String> {
    let spelling = match c {
        '\\' => r"\backslash",
        '^' => r"\hat{\ }",
        '~' => r"\sim",
        '`' => r"\grave{\ }",
        '<' | '>' | '|' => return Some(format!("{{{c}}}")),
        _ => {
            let mut greek = GREEK_LETTERS.chars().zip(GREEK_COMMANDS.split(' '));
            return Some(format!(r"\{}", greek.find(|(letter, _)| *letter == c)?.1));
        }
    };
    Some(format!("{{{spelling}}}"))
}

pub(super) fn text(text: &str) -> String {
    let escaped = |c: &char| if "#$%&_{}".contains(*c) { format!(r"\{c}") } else { c.to_string() };
    let characters: Vec<char> = printable(text).chars().collect();
    let runs = characters.chunk_by(|&a, &b| in_math(a).is_none() && in_math(b).is_none());
    let in_text =
        |run: &[char]| format!(r"\text{{{}}}", run.iter().map(escaped).collect::<String>());
    let pieces: Vec<String> =
        runs.map(|run| in_math(run[0]).unwrap_or_else(|| in_text(run))).collect();
    // An exponent must apply to the whole name.
    if pieces.len() == 1 { pieces.concat() } else { format!("{{{}}}", pieces.concat()) }
}

pub(super) fn symbol(name: &str) -> String {
    match name.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => name.to_owned(),
        _ => text(name),
    }
}

pub(super) fn equations(models: &[Model]) -> String {
    match models {
        [model] => equation(model, "=") + "\n",
        _ => {
            let lines: Vec<String> = models.iter().map(|model| equation(model, "&=")).collect();
            format!("\\begin{{aligned}}\n{}\n\\end{{aligned}}\n", lines.join(" \\\\\n"))
        }
    }
}

fn variable(variable: &Variable) -> String {
    match variable {
        Variable::Column(name) => symbol(name),
        Variable::Lag { column, lag: 0 } => format!("{}[t]", symbol(column)),
        Variable::Lag { column, lag } => format!("{}[t-{lag}]", symbol(column)),
        Variable::Indicator { column, level } => {
            format!(r"\mathbf{{1}}\left[{} = {}\right]", symbol(column), text(level))
        }
    }
}

/// One of the terms of `model`, with the names of its parameters.
pub(super) fn term(model: &Model, term: &Term) -> String {
    written::<Latex>(model, term, variable, &parameter_symbols(model))
}

fn parameter_symbols(model: &Model) -> Vec<String> {
    let is_own = |name: &str| {
        model.groups.iter().flat_map(|groups| &groups.own).any(|(_, own)| **own == *name)
    };
    let written = |name: &str| match model.per().filter(|_| is_own(name)) {
        Some(column) => format!("{{{}_{{{}}}}}", symbol(name), symbol(column)),
        None => symbol(name),
    };
    symbols(model).map(written).collect()
}

fn equation(model: &Model, equals: &str) -> String {
    let mut line = match (model.left, symbol(&model.target)) {
        (LeftSide::Value, _) => match model.fitted() {
            Fitted::Value(left) => format!("{} {equals}", term(model, &left)),
            Fitted::Logit(left, level) => format!(
                r"\operatorname{{logit}} P\left({} = {}\right) {equals}",
                term(model, &left),
                text(level)
            ),
            Fitted::LogMean(left) => {
                format!(r"\ln \operatorname{{E}}\left[{}\right] {equals}", term(model, &left))
            }
        },
        (LeftSide::Sample, name) => format!("{name}[t] {equals}"),
        (LeftSide::Derivative, name) => format!(r"\frac{{d{name}}}{{dt}} {equals}"),
    };
    let parameters = parameter_symbols(model);
    let summands = summands::<Latex>(model, str::to_owned, variable, &parameters);
    for (position, summand) in summands.iter().enumerate() {
        line += &match (position, summand.sign) {
            (0, '+') => format!(" {}", summand.magnitude),
            (0, sign) => format!(" {sign}{}", summand.magnitude),
            (_, sign) => format!(" {sign} {}", summand.magnitude),
        };
    }
    if let Some(ends) = model.response.limits {
        let [low, high] = ends.map(|end| {
            if end.is_finite() {
                signed::<Latex>(end)
            } else {
                format!(r"{}\infty", if end < 0.0 { "-" } else { "" })
            }
        });
        line += &format!(r", \quad \text{{limited to }} \left[{low}, {high}\right]");
    }
    for parameter in model.stated_parameters() {
        line += &format!(
            r", \quad {} = {}",
            symbol(parameter.name()),
            signed::<Latex>(parameter.value)
        );
    }
    line
}

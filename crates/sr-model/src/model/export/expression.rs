//! The one walk from a term to text. Each notation supplies only its spellings.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::term::{Binary, Precedence, Relation, Term, Unary, Variable, shortest};
use crate::{Model, Parameter};

/// How a language writes the parts of a term.
pub(super) trait Notation {
    const PI: &str;
    /// Whether a discovered law has its constants in their places, and its fractions as such.
    const IS_FOR_READING: bool = false;
    const BRACKETS: [&str; 2] = ["(", ")"];
    /// A part with more brackets or bytes gets a name, lest the whole pass a limit of the language.
    const MOST_BRACKETS: usize = usize::MAX;
    const LONGEST_PART: usize = usize::MAX;

    /// A number that is not negative. The default never looks like an integer, so that no
    /// division truncates.
    fn number(value: f64) -> Spelling {
        let digits = shortest(value);
        Spelling::call(if digits.contains(['.', 'e']) { digits } else { digits + ".0" })
    }

    /// By default a step is written as the signs that it is made of, which keep a NaN.
    fn threshold(_relation: Relation) -> Option<Spelling> {
        None
    }

    fn unary(function: Unary) -> Spelling;

    fn binary(function: Binary, left: &Term, right: &Term) -> Spelling;
}

/// A pattern in which `$1` and `$2` stand for the operands.
pub(super) struct Spelling {
    pattern: Cow<'static, str>,
    /// `None` for a pattern that gets a statement of its own.
    binds: Option<Precedence>,
    /// An operand that binds less tightly than this is bracketed.
    operands: [Precedence; 2],
}

impl Spelling {
    pub(super) fn new(
        pattern: impl Into<Cow<'static, str>>,
        binds: Precedence,
        operands: [Precedence; 2],
    ) -> Self {
        Self { pattern: pattern.into(), binds: Some(binds), operands }
    }

    /// A pattern that delimits itself and its operands.
    pub(super) fn call(pattern: impl Into<Cow<'static, str>>) -> Self {
        Self::new(pattern, Precedence::Atom, [Precedence::Sum; 2])
    }

    /// A pattern that repeats its operands. They get names first, or nesting would grow the text
    /// exponentially.
    pub(super) fn statement(pattern: impl Into<Cow<'static, str>>) -> Self {
        Self { binds: None, ..Self::call(pattern) }
    }

    pub(super) fn negation() -> Self {
        Self::new("-$1", Precedence::Negation, [Precedence::Power; 2])
    }

    /// A power. Languages differ on how one groups, so an operand that is no atom is bracketed.
    pub(super) fn power(pattern: &'static str) -> Self {
        Self::new(pattern, Precedence::Power, [Precedence::Atom; 2])
    }

    /// `+`, `-`, `*` or `/`.
    pub(super) fn arithmetic(operator: Binary) -> Self {
        Self::infix(operator, &format!(" {} ", operator.name()))
    }

    /// The same with another `symbol`. Brackets on the right are kept, since rounding is not associative.
    pub(super) fn infix(operator: Binary, symbol: &str) -> Self {
        let (binds, right) = match operator {
            Binary::Add | Binary::Sub => (Precedence::Sum, Precedence::Product),
            _ => (Precedence::Product, Precedence::Power),
        };
        Self::new(format!("$1{symbol}$2"), binds, [binds, right])
    }

    /// One pass, so that a `$2` in a level's text is never taken for an operand.
    fn fill(&self, operands: &[String]) -> String {
        let mut pieces = self.pattern.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            text += &operands[usize::from(piece.starts_with('2'))];
            text += &piece[1..];
        }
        text
    }
}

/// One coefficient times its term.
pub(super) struct Summand {
    /// Names and values that must be defined, in this order, before `magnitude`.
    pub(super) definitions: Vec<(String, String)>,
    pub(super) sign: char,
    pub(super) magnitude: String,
}

/// A number of either sign in notation `N`.
pub(super) fn signed<N: Notation>(value: f64) -> String {
    format!("{}{}", if value < 0.0 { "-" } else { "" }, N::number(value.abs()).pattern)
}

/// The model's summands in notation `N`. `variable` must give text that needs no brackets, and so
/// must `parameters` hold for each of the model's. `claim` makes a new name from a wanted one.
pub(super) fn summands<N: Notation>(
    model: &Model,
    mut claim: impl FnMut(&str) -> String,
    variable: impl Fn(&Variable) -> String,
    parameters: &[String],
) -> Vec<Summand> {
    let mut writer = Writer::new(model, &mut claim, &variable, parameters);
    let product = |(term, &coefficient): (&Term, &f64)| {
        let factor = Term::Number(coefficient.abs());
        let product = match *term == Term::ONE {
            _ if model.is_formula => term.clone(),
            true => factor,
            false => Term::binary(Binary::Mul, factor, term.clone()),
        };
        (coefficient < 0.0, product)
    };
    let written = model.written_out().filter(|_| N::IS_FOR_READING);
    let products = written
        .unwrap_or_else(|| model.terms.iter().zip(&model.coefficients).map(product).collect());
    let summand = |(is_negative, product): (bool, Term)| {
        let is_sum = product.precedence() == Precedence::Sum;
        Summand {
            magnitude: writer.write::<N>(
                &product,
                if is_negative && is_sum { Precedence::Product } else { Precedence::Sum },
            ),
            sign: if is_negative { '-' } else { '+' },
            definitions: std::mem::take(&mut writer.definitions),
        }
    };
    products.into_iter().map(summand).collect()
}

/// One `term` of the model, in a notation that has no statements.
pub(super) fn written<N: Notation>(
    model: &Model,
    term: &Term,
    variable: impl Fn(&Variable) -> String,
    parameters: &[String],
) -> String {
    Writer::new(model, &mut str::to_owned, &variable, parameters).write::<N>(term, Precedence::Sum)
}

/// The names of the parameters of `model`, and then of the coefficients that differ between its groups.
pub(super) fn symbols(model: &Model) -> impl Iterator<Item = &str> {
    let of_groups = (0..model.size()).filter_map(|place| Some(&**model.own_name(place)?));
    model.parameters.iter().map(Parameter::name).chain(of_groups)
}

struct Writer<'a> {
    claim: &'a mut dyn FnMut(&str) -> String,
    variable: &'a dyn Fn(&Variable) -> String,
    parameters: HashMap<&'a str, &'a String>,
    /// The name of each value that has been defined.
    named: HashMap<String, String>,
    definitions: Vec<(String, String)>,
}

impl<'a> Writer<'a> {
    fn new(
        model: &'a Model,
        claim: &'a mut dyn FnMut(&str) -> String,
        variable: &'a dyn Fn(&Variable) -> String,
        parameters: &'a [String],
    ) -> Self {
        let parameters = symbols(model).zip(parameters).collect();
        Self { claim, variable, parameters, named: HashMap::new(), definitions: Vec::new() }
    }

    fn write<N: Notation>(&mut self, term: &Term, least: Precedence) -> String {
        let (spelling, operands) = match term {
            Term::Pi => return N::PI.to_owned(),
            Term::Variable(variable) => return (self.variable)(variable),
            Term::Parameter(name, _) => return self.parameters[&**name].clone(),
            Term::Number(value) => (N::number(*value), vec![]),
            Term::Unary(function, argument) => {
                let step = term.as_threshold().and_then(|(left, relation, right)| {
                    Some((N::threshold(relation)?, vec![left, right]))
                });
                step.unwrap_or_else(|| (N::unary(*function), vec![&**argument]))
            }
            Term::Binary(function, left, right) => {
                (N::binary(*function, left, right), vec![&**left, &**right])
            }
        };
        let mut texts = Vec::new();
        for (operand, least) in operands.into_iter().zip(spelling.operands) {
            let text = self.write::<N>(operand, least);
            texts.push(if spelling.binds.is_none() { self.name(text) } else { text });
        }
        let text = spelling.fill(&texts);
        match spelling.binds {
            None => self.name(text),
            Some(_)
                if text.len() > N::LONGEST_PART || text.matches('(').count() > N::MOST_BRACKETS =>
            {
                self.name(text)
            }
            Some(binds) if binds < least => [N::BRACKETS[0], &text, N::BRACKETS[1]].concat(),
            Some(_) => text,
        }
    }

    /// A name for `value`, unless it is a name or a plain number already.
    fn name(&mut self, value: String) -> String {
        if value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.') {
            return value;
        }
        let wanted = format!("part{}", self.named.len() + 1);
        let name = self.named.entry(value).or_insert_with_key(|value| {
            let name = (self.claim)(&wanted);
            self.definitions.push((name.clone(), value.clone()));
            name
        });
        name.clone()
    }
}

//! Terms as text that parses back to the same tree.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::function::{Binary, Unary};
use super::parse::{is_bare_level, is_identifier, parse};
use super::{Term, Variable};
use crate::error::{Result, data_error};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Sum,
    Product,
    Negation,
    Power,
    Atom,
}

impl Term {
    pub(crate) fn precedence(&self) -> Precedence {
        match self {
            Self::Binary(Binary::Add | Binary::Sub, ..) => Precedence::Sum,
            Self::Binary(Binary::Mul | Binary::Div, ..) => Precedence::Product,
            Self::Unary(Unary::Neg, _) => Precedence::Negation,
            Self::Binary(Binary::Pow, ..) => Precedence::Power,
            _ => Precedence::Atom,
        }
    }

    fn write_at_least(&self, least: Precedence, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.precedence() < least { write!(f, "({self})") } else { write!(f, "{self}") }
    }
}

/// The shortest text that reads back as exactly this number.
pub fn shortest(value: f64) -> String {
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

fn in_backticks_unless(bare: bool, text: &str) -> Cow<'_, str> {
    if bare { text.into() } else { format!("`{}`", text.replace('`', "``")).into() }
}

/// A column's name as it stands in a term.
pub(crate) fn written_name(name: &str) -> Cow<'_, str> {
    in_backticks_unless(is_identifier(name), name)
}

/// A level as it stands in an indicator.
pub(crate) fn written_level(level: &str) -> Cow<'_, str> {
    in_backticks_unless(is_bare_level(level), level)
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column(name) => f.write_str(&written_name(name)),
            Self::Lag { column, lag: 0 } => write!(f, "{}[t]", written_name(column)),
            Self::Lag { column, lag } => write!(f, "{}[t-{lag}]", written_name(column)),
            Self::Indicator { column, level } => {
                write!(f, "I({}={})", written_name(column), written_level(level))
            }
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((left, relation, right)) = self.as_threshold() {
            return write!(f, "I({left}{}{right})", relation.symbol());
        }
        match self {
            Self::Number(value) => f.write_str(&shortest(*value)),
            Self::Pi => f.write_str("pi"),
            Self::Variable(variable) => variable.fmt(f),
            Self::Parameter(name, _) => f.write_str(&written_name(name)),
            Self::Unary(Unary::Neg, argument) => {
                f.write_str("-")?;
                argument.write_at_least(Precedence::Power, f)
            }
            Self::Unary(function, argument) => write!(f, "{}({argument})", function.name()),
            Self::Binary(function, left, right) => {
                let (left_least, right_least) = match function {
                    Binary::Add | Binary::Sub => (Precedence::Sum, Precedence::Product),
                    Binary::Mul | Binary::Div => (Precedence::Product, Precedence::Power),
                    Binary::Pow => (Precedence::Atom, Precedence::Atom),
                    _ => return write!(f, "{}({left},{right})", function.name()),
                };
                left.write_at_least(left_least, f)?;
                f.write_str(function.name())?;
                right.write_at_least(right_least, f)
            }
        }
    }
}

/// Terms without parameters, as text.
#[derive(Serialize, Deserialize)]
pub struct PortableTerms {
    names: Vec<String>,
    pi_is_column: bool,
}

impl PortableTerms {
    /// Writes `terms` out.
    pub fn new(terms: &[Term]) -> Self {
        let pi_is_column =
            terms.iter().flat_map(Term::variables).any(|variable| variable.column() == "pi");
        Self { names: terms.iter().map(Term::to_string).collect(), pi_is_column }
    }

    /// Reads them again.
    pub fn parsed(&self) -> Result<Vec<Term>> {
        self.names.iter().map(|name| parse(name, self.pi_is_column).map_err(data_error)).collect()
    }
}

//! Terms as expression trees: parsed, printed, saved and evaluated from one representation.

mod derivative;
mod fast;
mod fraction;
mod function;
mod inverse;
mod parse;
mod print;
mod program;
mod threshold;

use std::sync::Arc;

pub use self::fast::{fast_power, fast_unary};
pub use self::fraction::Fraction;
pub use self::function::{Binary, Unary};
pub use self::parse::{is_identifier, parse};
pub use self::print::{PortableTerms, shortest};
pub(crate) use self::print::{Precedence, written_level, written_name};
pub use self::program::{Operation, Program, apply_binary, apply_unary};
pub use self::threshold::Relation;

/// A value that each row of a table supplies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// A numeric column.
    Column(Arc<str>),
    /// A numeric column, some rows earlier in the same recording.
    Lag {
        /// The column's name.
        column: Arc<str>,
        /// How many rows earlier; 0 for the row itself.
        lag: usize,
    },
    /// 1 where a categorical column holds the level, and 0 elsewhere.
    Indicator {
        /// The column's name.
        column: Arc<str>,
        /// The level's text.
        level: Arc<str>,
    },
}

impl Variable {
    /// The column that it reads.
    pub fn column(&self) -> &str {
        match self {
            Self::Column(column) | Self::Lag { column, .. } | Self::Indicator { column, .. } => {
                column
            }
        }
    }

    /// How many rows back it reads.
    pub fn lag(&self) -> usize {
        match self {
            Self::Lag { lag, .. } => *lag,
            Self::Column(_) | Self::Indicator { .. } => 0,
        }
    }
}

/// An expression over a table's columns.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// A finite number that is not negative; a minus sign is [`Unary::Neg`].
    Number(f64),
    /// The constant π.
    Pi,
    /// A column, lag or indicator.
    Variable(Variable),
    /// A nonlinear parameter. It prints as its name, and evaluates as its value.
    Parameter(Arc<str>, f64),
    /// A function of one term.
    Unary(Unary, Arc<Term>),
    /// An operator or function of two terms.
    Binary(Binary, Arc<Term>, Arc<Term>),
}

/// Whole powers up to this one count as repeated products.
pub const MAX_DEGREE: usize = 64;
/// The most rows that a lag may reach back.
pub const MAX_LAG: usize = 1_000_000;

impl Term {
    /// The constant term.
    pub const ONE: Self = Self::Number(1.0);

    /// A numeric column.
    pub fn column(name: &str) -> Self {
        Self::Variable(Variable::Column(name.into()))
    }

    /// A finite number of either sign.
    pub fn number(value: f64) -> Self {
        let magnitude = Self::Number(value.abs());
        if value < 0.0 { Self::unary(Unary::Neg, magnitude) } else { magnitude }
    }

    /// Σ coefficient·term.
    pub fn combination(parts: impl Iterator<Item = (f64, Self)>) -> Self {
        parts
            .map(|(coefficient, term)| Self::binary(Binary::Mul, Self::number(coefficient), term))
            .reduce(|sum, part| Self::binary(Binary::Add, sum, part))
            .unwrap_or(Self::Number(0.0))
    }

    /// `function(argument)`.
    pub fn unary(function: Unary, argument: Self) -> Self {
        Self::Unary(function, Arc::new(argument))
    }

    /// `function(left, right)`.
    pub fn binary(function: Binary, left: Self, right: Self) -> Self {
        Self::Binary(function, Arc::new(left), Arc::new(right))
    }

    /// The product of `factors`, with runs of one variable written as powers.
    pub fn monomial(factors: &[&Variable]) -> Self {
        factors
            .chunk_by(|a, b| a == b)
            .map(|run| match (Self::Variable(run[0].clone()), run.len()) {
                (base, 1) => base,
                (base, power) => Self::binary(Binary::Pow, base, Self::Number(power as f64)),
            })
            .reduce(|product, factor| Self::binary(Binary::Mul, product, factor))
            .unwrap_or(Self::ONE)
    }

    /// The variables of a monomial, each as often as its power says.
    pub fn factors(&self) -> Option<Vec<&Variable>> {
        let mut factors = Vec::new();
        self.append_factors(&mut factors).then_some(factors)
    }

    /// Appends those to `factors`. Returns false if this is no monomial, or of too high a degree.
    pub fn append_factors<'a>(&'a self, factors: &mut Vec<&'a Variable>) -> bool {
        let start = factors.len();
        match self {
            Self::Variable(variable) => factors.push(variable),
            Self::Binary(Binary::Mul, left, right)
                if left.append_factors(factors) && right.append_factors(factors) => {}
            Self::Binary(Binary::Pow, base, power) if base.append_factors(factors) => {
                let (Some(power), end) = (power.whole_power(), factors.len()) else { return false };
                (1..power).for_each(|_| factors.extend_from_within(start..end));
            }
            _ => return false,
        }
        factors.len() <= MAX_DEGREE
    }

    /// The degree of a monomial.
    pub fn degree(&self) -> Option<usize> {
        let degree = match self {
            Self::Variable(_) => 1,
            Self::Binary(Binary::Mul, left, right) => left.degree()? + right.degree()?,
            Self::Binary(Binary::Pow, base, power) => base.degree()? * power.whole_power()?,
            _ => return None,
        };
        (degree <= MAX_DEGREE).then_some(degree)
    }

    /// This term as an exponent from 1 to [`MAX_DEGREE`].
    pub fn whole_power(&self) -> Option<usize> {
        match *self {
            Self::Number(n) if n.fract() == 0.0 && (1.0..=MAX_DEGREE as f64).contains(&n) => {
                Some(n as usize)
            }
            _ => None,
        }
    }

    /// 0 for a constant, the degree for a monomial, and 1 more for each function, division or
    /// parameter.
    pub fn complexity(&self) -> u32 {
        if let Some((left, _, right)) = self.as_threshold() {
            return left.complexity().saturating_add(right.complexity()).saturating_add(1);
        }
        match self {
            Self::Number(_) | Self::Pi => 0,
            Self::Variable(_) | Self::Parameter(..) => 1,
            Self::Unary(Unary::Neg, argument) => argument.complexity(),
            Self::Unary(_, argument) => argument.complexity().saturating_add(1),
            Self::Binary(function, left, right) => {
                let (base, both) =
                    (left.complexity(), |n: u32| n.saturating_add(right.complexity()));
                let negated_power = match &**right {
                    Self::Unary(Unary::Neg, power) => power.whole_power(),
                    _ => None,
                };
                match (function, right.whole_power(), negated_power) {
                    (Binary::Add | Binary::Sub | Binary::Mul, ..) => both(base),
                    (Binary::Pow, Some(power), _) => base.saturating_mul(power as u32),
                    (Binary::Pow, _, Some(power)) => {
                        base.saturating_mul(power as u32).saturating_add(1)
                    }
                    _ => both(base).saturating_add(1),
                }
            }
        }
    }

    /// The same term, but for the leaves for which `replacement` has another.
    pub fn with_leaves(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Self {
        match self {
            Self::Unary(function, argument) => {
                Self::unary(*function, argument.with_leaves(replacement))
            }
            Self::Binary(function, left, right) => Self::binary(
                *function,
                left.with_leaves(replacement),
                right.with_leaves(replacement),
            ),
            leaf => replacement(leaf).unwrap_or_else(|| leaf.clone()),
        }
    }

    /// The same term with each bare column `u` written as `u[t]`.
    pub fn at_present(&self) -> Self {
        self.with_leaves(&|leaf| match leaf {
            Self::Variable(Variable::Column(column)) => {
                Some(Self::Variable(Variable::Lag { column: column.clone(), lag: 0 }))
            }
            _ => None,
        })
    }

    /// The same term, with each bare name for which there is a `value` as a parameter of that value.
    pub fn with_parameters(&self, value: &impl Fn(&str) -> Option<f64>) -> Self {
        self.with_leaves(&|leaf| match leaf {
            Self::Variable(Variable::Column(name)) | Self::Parameter(name, _) => {
                Some(Self::Parameter(name.clone(), value(name)?))
            }
            _ => None,
        })
    }

    /// The same term with its parameters as bare names, which a program then asks for.
    pub fn with_open_parameters(&self) -> Self {
        self.with_leaves(&|leaf| match leaf {
            Self::Parameter(name, _) => Some(Self::Variable(Variable::Column(name.clone()))),
            _ => None,
        })
    }

    /// Its value at one point, where `of` gives each variable's.
    pub fn value(&self, of: &impl Fn(&Variable) -> f64) -> f64 {
        match self {
            Self::Number(value) | Self::Parameter(_, value) => *value,
            Self::Pi => std::f64::consts::PI,
            Self::Variable(variable) => of(variable),
            Self::Unary(function, x) => function.apply(x.value(of)),
            Self::Binary(function, a, b) => function.apply(a.value(of), b.value(of)),
        }
    }

    /// Its variables, from left to right.
    pub fn variables(&self) -> Vec<&Variable> {
        self.leaves(|leaf| if let Self::Variable(variable) = leaf { Some(variable) } else { None })
    }

    /// The names of its parameters, from left to right.
    pub fn parameters(&self) -> Vec<&str> {
        self.leaves(|leaf| if let Self::Parameter(name, _) = leaf { Some(&**name) } else { None })
    }

    fn leaves<'a, T>(&'a self, pick: fn(&'a Self) -> Option<T>) -> Vec<T> {
        let mut picked = Vec::new();
        self.visit_leaves(&mut |leaf| picked.extend(pick(leaf)));
        picked
    }

    fn visit_leaves<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::Unary(_, argument) => argument.visit_leaves(visit),
            Self::Binary(_, left, right) => {
                left.visit_leaves(visit);
                right.visit_leaves(visit);
            }
            leaf => visit(leaf),
        }
    }
}

#[cfg(test)]
mod tests;

//! What a model has besides its terms, if its form was discovered.

use serde::{Deserialize, Serialize};

use super::{Model, Parameter};
use crate::Diagnostic;
use crate::term::{Fraction, Term};
use crate::text::quoted;

/// What is wrong with a law between the rows that it fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    /// It has a pole, is undefined or swings wildly, where the columns' ranges allow a row and
    /// there is none near.
    Remote,
    /// The same between neighbouring rows.
    Pole,
    /// It has a wave that is faster than the rows are dense.
    Aliased,
}

impl Fault {
    /// Warns of it in the model of `target`.
    pub fn warning(self, target: &str) -> Diagnostic {
        let fault = match self {
            Self::Remote => {
                "is not finite or swings wildly for some combinations of values within the \
                 columns' ranges, away from the fitted rows"
            }
            Self::Pole => "is not finite or swings wildly between neighbouring rows",
            Self::Aliased => "has a wave that is faster than the rows are dense",
        };
        diagnostic!(Pole, "the model of {} {fault}; do not trust it there", quoted(target))
            .about(target)
    }
}

/// A model's place among the laws of a search over forms.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discovered {
    /// The length of its form, in about nats.
    pub complexity: u32,
    /// What is wrong with it between the rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

impl Model {
    /// What orders the models of a report: the complexity of a discovered one, or else the size.
    #[doc(hidden)]
    pub fn level(&self) -> usize {
        self.discovered.map_or(self.size(), |law| law.complexity as usize)
    }

    /// The parameters whose values follow its equation.
    #[doc(hidden)]
    pub fn stated_parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.shared_parameters().filter(|_| self.discovered.is_none() || self.groups.is_some())
    }

    /// The summands of a discovered model, a formula or a model with groups, as a person would write them,
    /// each with whether it is subtracted. A discovered one has its constants in their places.
    #[doc(hidden)]
    pub fn written_out(&self) -> Option<Vec<(bool, Term)>> {
        if self.is_formula || self.groups.is_some() {
            let summand = |(place, term): (usize, &Term)| match self.own_name(place) {
                Some(name) => (false, Term::Parameter(name.clone(), 0.0).times(term)),
                None => (
                    self.coefficients[place] < 0.0,
                    Term::Number(self.coefficients[place].abs()).times(term),
                ),
            };
            return Some(self.terms.iter().enumerate().map(summand).collect());
        }
        self.discovered?;
        let is_fixed = |place| self.uncertainty.fixed.contains(&place);
        Some(written_summands(&self.terms, &self.coefficients, is_fixed, |value| value))
    }
}

/// See [`Model::written_out`]. The coefficient at a place that `is_fixed` may be a fraction.
pub fn written_summands(
    terms: &[Term],
    coefficients: &[f64],
    is_fixed: impl Fn(usize) -> bool,
    rounding: impl Fn(f64) -> f64,
) -> Vec<(bool, Term)> {
    let value = |leaf: &Term| match leaf {
        Term::Parameter(_, value) => Some(Term::number(rounding(*value))),
        _ => None,
    };
    let summand = |(place, (term, &coefficient)): (usize, (&Term, &f64))| {
        let (term, size) = (term.with_leaves(&value), coefficient.abs());
        let product = match Fraction::of(size).filter(|_| is_fixed(place)) {
            Some(fraction) => fraction.times(&term),
            None => Term::Number(rounding(size)).times(&term),
        };
        (coefficient < 0.0, product)
    };
    let mut summands: Vec<_> = terms.iter().zip(coefficients).enumerate().map(summand).collect();
    // A leading minus is spared where that is possible.
    let first = summands.iter().position(|(is_negative, _)| !is_negative).unwrap_or(0);
    summands[..=first].rotate_right(1);
    summands
}

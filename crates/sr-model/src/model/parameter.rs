//! A nonlinear parameter of a model.

use std::sync::Arc;

use crate::term::{Term, shortest};
use crate::text::quoted;
use crate::{Diagnostic, Model};

/// The range of one parameter. It is searched by its *position*: its value, or the logarithm of that.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterBounds {
    /// The parameter's name.
    pub name: Arc<str>,
    /// The least value.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
    /// Whether positions are logarithms.
    pub logarithmic: bool,
}

impl ParameterBounds {
    /// Those of a constant of a discovered law.
    pub fn unbounded(name: Arc<str>) -> Self {
        Self { name, low: f64::NEG_INFINITY, high: f64::INFINITY, logarithmic: false }
    }

    /// The least and the greatest position.
    pub fn ends(&self) -> [f64; 2] {
        [self.low, self.high].map(|value| if self.logarithmic { value.ln() } else { value })
    }
}

/// A fitted constant inside a model's terms.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    #[doc(hidden)]
    pub bounds: ParameterBounds,
    #[doc(hidden)]
    pub value: f64,
    #[doc(hidden)]
    pub std_error: f64,
}

impl Parameter {
    /// Its name in the terms.
    pub fn name(&self) -> &str {
        &self.bounds.name
    }

    /// Its fitted value.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Its standard error, from the Jacobian of all coefficients and parameters. It is infinite if
    /// the data leave the parameter open.
    pub fn std_error(&self) -> f64 {
        self.std_error
    }

    /// One that `is_given` in a formula may well be near zero.
    pub(super) fn warnings(&self, is_given: bool) -> impl Iterator<Item = Diagnostic> + use<> {
        const WITHIN_BOUNDS: &str = "the data allow any value within its bounds";
        let ParameterBounds { low, high, logarithmic, .. } = self.bounds;
        let name = || quoted(self.name());
        let bound =
            [(low, "lower"), (high, "upper")].into_iter().find(|&(end, _)| end == self.value);
        let on_bound = bound.map(|(bound, side)| {
            diagnostic!(
                OnBound,
                "the parameter {} ends on its {side} bound, {}; the best value may lie beyond, and \
                 the standard errors do not hold",
                name(),
                shortest(bound)
            )
        });
        let (width, freedom) = match logarithmic {
            _ if low.is_infinite() && is_given => (f64::MAX, "the data allow any value"),
            _ if low.is_infinite() => (self.value.abs(), "its standard error exceeds its value"),
            true => (self.value * (high / low).ln(), WITHIN_BOUNDS),
            false => (high - low, WITHIN_BOUNDS),
        };
        let is_open = self.std_error > width || self.std_error.is_nan();
        on_bound.into_iter().chain(is_open.then(|| {
            diagnostic!(
                NotIdentifiable,
                "the parameter {} is not identifiable: {freedom}, \
                 or another parameter or a coefficient can stand in for it",
                name()
            )
        }))
    }
}

impl Model {
    /// The nonlinear parameters of its terms, in the order in which they were declared, or all constants
    /// of a formula. The constants of each group follow the shared ones, as `name[level]`.
    pub fn parameters(&self) -> &[Parameter] {
        self.groups.as_ref().map_or(&self.parameters, |groups| &groups.listed)
    }

    /// The parameter of this name, if its terms have it.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters().iter().find(|parameter| parameter.name() == name)
    }

    /// The model after a step of `share` times `change`: coefficients first, then parameters.
    #[doc(hidden)]
    pub fn moved(&self, change: &[f64], share: f64) -> Self {
        let values = self.coefficients.iter().chain(self.parameters.iter().map(|p| &p.value));
        self.with_constants(values.zip(change).map(|(value, change)| value + share * change))
    }

    /// The model with these coefficients, and then these parameters.
    #[doc(hidden)]
    pub fn with_constants(&self, constants: impl Iterator<Item = f64>) -> Self {
        let mut moved = self.clone();
        let parameters = moved.parameters.iter_mut().map(|parameter| &mut parameter.value);
        let values = moved.coefficients.iter_mut().chain(parameters);
        values.zip(constants).for_each(|(value, constant)| *value = constant);
        let refitted = |leaf: &Term| match leaf {
            Term::Parameter(name, _) => Some(Term::Parameter(
                name.clone(),
                moved.parameters.iter().find(|known| known.bounds.name == *name)?.value,
            )),
            _ => None,
        };
        moved.terms = self.terms.iter().map(|term| term.with_leaves(&refitted)).collect();
        moved
    }

    /// Its terms, and then the derivative of their sum by each parameter.
    #[doc(hidden)]
    pub fn jacobian(&self) -> Vec<Term> {
        let slope = |parameter: &Parameter| {
            let parts = self.coefficients.iter().zip(&self.terms);
            Term::combination(parts.filter_map(|(&coefficient, term)| {
                Some((coefficient, term.derivative(parameter.name())?))
            }))
        };
        self.terms.iter().cloned().chain(self.parameters.iter().map(slope)).collect()
    }
}

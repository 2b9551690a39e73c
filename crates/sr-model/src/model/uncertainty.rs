//! How far a model's coefficients and parameters can be trusted.

use super::conformal::Calibration;
use super::student::{chance_of_chi_square, critical_value};
use crate::term::{Term, shortest};
use crate::text::{quoted, significant};
use crate::{Diagnostic, Loss, Model, Parameter, Result};

/// A model of more terms keeps no covariance, which would outweigh all else in its file.
pub const MOST_COVARYING: usize = 256;

/// What bands and intervals are made from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uncertainty {
    /// The standard deviation of the error of a row of weight 1.
    pub noise: f64,
    /// The columns of a square root L of the covariance LLᵀ: coefficients, then parameters. A band
    /// sums squares along them, where the quadratic form in the covariance would cancel.
    pub directions: Option<Vec<f64>>,
    /// The places of the terms whose coefficients were given.
    pub fixed: Vec<usize>,
    /// The places of the fitted coefficients that ended on a bound.
    pub on_bound: Vec<usize>,
    /// The column of weights, or their expression.
    pub weights: Option<String>,
    /// Whether that is an expression.
    pub has_weight_expression: bool,
    /// Whether the noise is known, from error bars or a likelihood, and was not estimated.
    pub is_absolute: bool,
    /// Whether the likelihood has no maximum, so that the outcomes were moved towards their middle.
    pub is_separated: bool,
    /// Where errors are relative, the size of the target below which they no longer shrink.
    pub relative_floor: Option<f64>,
    pub(crate) calibration: Option<Calibration>,
}

impl Uncertainty {
    /// Of a model that is not calibrated, and has no coefficient on a bound.
    pub fn new(noise: f64, directions: Option<Vec<f64>>) -> Self {
        Self { noise, directions, ..Self::default() }
    }
}

impl Model {
    /// The residual degrees of freedom: the rows, less the constants that were fitted.
    pub fn freedom(&self) -> usize {
        self.rows.saturating_sub(self.unknowns())
    }

    /// χ² and the chance of a greater one, if it was fitted by least squares to known error bars.
    pub fn chi_square(&self) -> Option<(f64, f64)> {
        let is_known = self.uncertainty.is_absolute && self.loss() == Loss::Squared;
        is_known.then(|| (self.rss, chance_of_chi_square(self.rss, self.freedom())))
    }

    /// The standard errors on each side that an interval at `level` spans.
    pub(super) fn critical_value(&self, level: f64) -> Result<f64> {
        critical_value(
            level,
            if self.uncertainty.is_absolute { usize::MAX } else { self.freedom() },
        )
    }

    /// The ends of each coefficient's t interval at `level`, such as 0.95.
    ///
    /// Like the standard errors, they ignore that the same rows chose the terms, and so are too
    /// narrow for a term that only just won its place.
    pub fn intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        self.around(level, self.coefficients.iter().copied().zip(self.std_errors.iter().copied()))
    }

    /// The same for each of the [`parameters`](Self::parameters).
    pub fn parameter_intervals(&self, level: f64) -> Result<Vec<(f64, f64)>> {
        let estimate = |parameter: &Parameter| (parameter.value, parameter.std_error);
        self.around(level, self.parameters().iter().map(estimate))
    }

    fn around(
        &self,
        level: f64,
        estimates: impl Iterator<Item = (f64, f64)>,
    ) -> Result<Vec<(f64, f64)>> {
        let t = self.critical_value(level)?;
        Ok(estimates.map(|(value, error)| (value - t * error, value + t * error)).collect())
    }

    /// The terms whose coefficients were given, and not fitted. Their standard errors are 0.
    pub fn fixed_terms(&self) -> Vec<String> {
        self.uncertainty.fixed.iter().map(|&index| self.terms[index].to_string()).collect()
    }

    /// Records which coefficients are `held` at their `bounds`, and sets those exactly to the bound,
    /// which undoes the rounding from scaling.
    #[doc(hidden)]
    pub fn mark_held(&mut self, held: &[bool], bounds: impl Fn(&Term) -> [f64; 2]) {
        let Uncertainty { fixed, on_bound, .. } = &mut self.uncertainty;
        (*fixed, *on_bound) = Default::default();
        for (index, (term, value)) in self.terms.iter().zip(&mut self.coefficients).enumerate() {
            let [low, high] = bounds(term);
            *value = value.max(low).min(high);
            if held[index] {
                *value = if *value - low <= high - *value { low } else { high };
                if low == high { &mut *fixed } else { &mut *on_bound }.push(index);
            }
        }
        fixed.iter().for_each(|&index| self.std_errors[index] = 0.0);
    }

    /// What is doubtful about its coefficients and parameters.
    #[doc(hidden)]
    pub fn doubts(&self) -> impl Iterator<Item = Diagnostic> {
        let on_bound = self.uncertainty.on_bound.iter().filter(|&&index| self.own_name(index).is_none()).map(|&index| {
            diagnostic!(OnBound, "the coefficient of {} ends on its bound, {}, so standard errors and intervals do not hold",
                quoted(&self.terms[index].to_string()),
                shortest(self.coefficients[index])
            )
        });
        let fault =
            self.discovered.and_then(|law| law.fault).map(|fault| fault.warning(&self.target));
        let separation = self.uncertainty.is_separated.then(|| diagnostic!(Separation,
"the terms predict some rows of {} without error, so the best coefficients are infinite; these are shrunk to stay finite, and neither their sizes nor their standard errors can be trusted", quoted(&self.target)));
        let of_parameters = match &self.groups {
            Some(groups) => self.group_doubts(groups),
            None => self
                .parameters
                .iter()
                .flat_map(|parameter| parameter.warnings(self.is_formula))
                .collect(),
        };
        on_bound
            .chain(of_parameters)
            .chain(fault)
            .chain(separation)
            .chain(self.dispersion_warning())
    }

    fn dispersion_warning(&self) -> Option<Diagnostic> {
        const LEVEL: f64 = 1e-3;
        // The deviance of small counts is not spread as χ² is, and may exceed it by a fifth.
        const MOST_DEVIANCE: f64 = 1.2;
        let (freedom, value) = (self.freedom(), significant(self.rss, 4));
        let finding = match self.chi_square() {
            Some((_, ..LEVEL)) => {
                "the model misses the data, or the error bars and so the standard errors are too small"
            }
            Some((_, chance)) if chance > 1.0 - LEVEL => {
                "the error bars, and so the standard errors, are too large"
            }
            _ if self.loss() == Loss::Poisson
                && chance_of_chi_square(self.rss / MOST_DEVIANCE, freedom) < LEVEL =>
            {
                "the counts vary more than Poisson's law allows, so the standard errors are too small and needless terms may be chosen"
            }
            _ => return None,
        };
        let name = if self.loss() == Loss::Poisson { "the deviance" } else { "χ²" };
        Some(diagnostic!(
            Dispersion,
            "{name} is {value} for {freedom} degrees of freedom: {finding}"
        ))
    }

    /// Permutes the terms, so that term `i` is the former term `order[i]`.
    #[doc(hidden)]
    pub fn reorder(&mut self, order: &[usize]) {
        fn permute<T: Clone>(values: &mut [T], order: &[usize]) {
            let old = values.to_vec();
            values.iter_mut().zip(order).for_each(|(new, &index)| *new = old[index].clone());
        }
        let Uncertainty { directions, fixed, on_bound, .. } = &mut self.uncertainty;
        let width = self.terms.len() + self.parameters.len();
        let directions = directions.iter_mut().flat_map(|all| all.chunks_mut(width));
        let lists = [&mut self.coefficients, &mut self.std_errors].into_iter();
        let lists = lists.chain(&mut self.error_reduction_ratios).map(Vec::as_mut_slice);
        lists.chain(directions).for_each(|values| permute(values, order));
        permute(&mut self.terms, order);
        for places in [fixed, on_bound] {
            *places = (0..order.len()).filter(|&new| places.contains(&order[new])).collect();
        }
    }
}

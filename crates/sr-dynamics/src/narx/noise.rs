//! The noise terms of extended least squares.

use sr_core::internal::binomial;
use sr_model::Result;
use sr_model::internal::{MAX_DEGREE, MAX_LAG, setting_error};

use super::lags::LagList;

const MAX_NOISE_TERMS: usize = 256;
const MAX_ITERATIONS: usize = 1000;

/// How extended least squares describes coloured noise: by monomials of the residual's own past.
///
/// By default lags 1 and 2, the library's degree, and 20 iterations.
#[derive(Clone, Debug)]
#[must_use]
pub struct NoiseModel {
    lags: LagList,
    degree: Option<usize>,
    pub(super) iterations: usize,
}

impl Default for NoiseModel {
    fn default() -> Self {
        Self { lags: LagList::new(1..=2), degree: None, iterations: 20 }
    }
}

impl NoiseModel {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The residual's lags.
    pub fn elag(mut self, lags: impl IntoIterator<Item = usize>) -> Self {
        self.lags = LagList::new(lags);
        self
    }

    /// The total degree of their monomials; 1 for a moving average.
    pub fn degree(mut self, degree: usize) -> Self {
        self.degree = Some(degree);
        self
    }

    /// How often the coefficients and the residual are estimated in turn.
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.iterations = iterations;
        self
    }

    /// Each noise term as its factors' lags. The constant is none: it would take the place of the
    /// model's own terms where the signals are not centred, and then be discarded.
    pub(super) fn terms(&self, library_degree: usize) -> Result<Vec<Vec<usize>>> {
        let LagList(lags) = &self.lags;
        let degree = self.degree.unwrap_or(library_degree.clamp(1, MAX_DEGREE));
        if lags.is_empty() || lags.iter().any(|lag| !(1..=MAX_LAG).contains(lag)) {
            let message = format!("needs at least one lag, and each between 1 and {MAX_LAG}");
            return Err(setting_error("elag", message));
        }
        let counts = [
            ("els-degree", degree, MAX_DEGREE),
            ("els-iterations", self.iterations, MAX_ITERATIONS),
        ];
        for (setting, value, most) in counts {
            if !(1..=most).contains(&value) {
                return Err(setting_error(setting, format!("{value} is not between 1 and {most}")));
            }
        }
        if binomial(lags.len() + degree, degree) - 1.0 > MAX_NOISE_TERMS as f64 {
            let message = format!(
                "{} lags to degree {degree} make more than {MAX_NOISE_TERMS} noise terms; lower els-degree or take fewer",
                lags.len()
            );
            return Err(setting_error("elag", message));
        }
        let (mut terms, mut next) = (vec![Vec::new()], 0);
        while let Some(term) = terms.get(next).filter(|term| term.len() < degree).cloned() {
            let later = lags.iter().filter(|&lag| term.last().is_none_or(|last| lag >= last));
            terms.extend(later.map(|&lag| [&term[..], &[lag]].concat()));
            next += 1;
        }
        Ok(terms.split_off(1))
    }
}

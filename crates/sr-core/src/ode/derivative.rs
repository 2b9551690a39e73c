//! The choice of how derivatives are taken, and its account in a report.

use super::samples::Samples;
use super::scheme::Scheme;
use super::{integral, local, noise};
use crate::error::{Result, setting_error};
use crate::named_enum;

/// `auto` differentiates where the relative error of every state's slopes is below this.
const ACCURATE: f64 = 1e-6;
/// Rows that wider windows must leave, to tell a term from noise.
const FEWEST_ROWS: usize = 40;

named_enum! {
    /// How a differential equation's left side is taken from the samples.
    #[derive(Default)]
    Differentiation as "derivative" {
        /// `local` where the samples are dense and clean, and `integral` otherwise.
        #[default]
        Auto = "auto",
        /// The slope of a polynomial around each sample, smoothed as far as the noise demands.
        Local = "local",
        /// Both sides are integrated under smooth windows, so that nothing is differentiated.
        Integral = "integral",
    }
}

/// How the derivative of one state was taken, and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derivative {
    pub(crate) method: Differentiation,
    pub(crate) window: usize,
    pub(crate) noise: f64,
    pub(crate) error: f64,
    pub(crate) residual: f64,
}

impl Derivative {
    /// The method that was used. Never [`Auto`](Differentiation::Auto).
    pub fn method(&self) -> Differentiation {
        self.method
    }

    /// The samples that one fitted row spans.
    pub fn window(&self) -> usize {
        self.window
    }

    /// The estimated standard deviation of the state's noise, in the state's units. On coarse
    /// samples it includes motion too fast to follow.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// The root mean square residual that noise and truncation would leave, were the best model true.
    /// The truncation's part errs on the high side.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The best model's root mean square residual. Far above [`error`](Self::error), it says that
    /// the model lacks a term.
    pub fn residual(&self) -> f64 {
        self.residual
    }
}

/// Samples, their noise, and the rows that are fitted.
pub(super) struct Design {
    pub(super) samples: Samples,
    /// For each column, its standard deviation at each sample.
    pub(super) noise: Vec<Vec<f64>>,
    pub(super) scheme: Scheme,
    pub(super) method: Differentiation,
    pub(super) window: usize,
}

impl Design {
    /// `terms` is the size of the largest model that will be fitted.
    pub(super) fn new(samples: Samples, method: Differentiation, terms: usize) -> Result<Self> {
        let noise = noise::deviations(&samples);
        let fewest_rows = FEWEST_ROWS.max(2 * terms);
        let narrowest = 2 * local::SHORTEST_REACH + 1;
        let accurate = |scheme: &Scheme| {
            let powers = scheme.powers(&samples, &noise);
            5 * scheme.rows() >= 4 * samples.len()
                && powers.iter().all(|state| state.error() < ACCURATE * ACCURATE)
        };
        let unsmoothed = (method == Differentiation::Auto)
            .then(|| local::scheme(&samples, local::SHORTEST_REACH))
            .filter(accurate);
        let (method, (mut scheme, window)) = match (method, unsmoothed) {
            (_, Some(scheme)) => (Differentiation::Local, (scheme, narrowest)),
            (Differentiation::Local, _) => (method, local::smoothed(&samples, &noise, fewest_rows)),
            _ => (Differentiation::Integral, integral::windowed(&samples, &noise, fewest_rows)),
        };
        if method == Differentiation::Local && scheme.rows() < narrowest {
            let message = format!(
                "local needs {narrowest} rows that each lie amid {narrowest} with no gap or step, \
                 but there are {}; integral needs fewer",
                scheme.rows()
            );
            return Err(setting_error("derivative", message));
        }
        scheme.even_out(&samples, &noise);
        Ok(Self { samples, noise, scheme, method, window })
    }
}

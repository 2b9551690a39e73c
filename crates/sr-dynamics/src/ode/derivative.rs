//! The choice of how derivatives are taken.

use sr_core::internal::Monitor;
use sr_model::internal::setting_error;
use sr_model::{Differentiation, Result};

use super::samples::Samples;
use super::scheme::Scheme;
use super::{integral, local, noise};

/// `auto` differentiates where the relative error of every state's slopes is below this.
const ACCURATE: f64 = 1e-6;
/// Rows that wider windows must leave, to tell a term from noise.
const FEWEST_ROWS: usize = 40;

/// Samples, their noise, and the rows that are fitted.
pub(super) struct Design {
    pub(super) samples: Samples,
    pub(super) scheme: Scheme,
    pub(super) method: Differentiation,
    pub(super) window: usize,
}

impl Design {
    /// `terms` is the size of the largest model that will be fitted.
    pub(super) fn new(
        mut samples: Samples,
        method: Differentiation,
        terms: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        let method = match method {
            _ if samples.velocities.is_empty() => method,
            Differentiation::Local => {
                return Err(setting_error(
                    "derivative",
                    "local would differentiate the noise twice; order 2 takes integral",
                ));
            }
            _ => Differentiation::Integral,
        };
        noise::estimate(&mut samples);
        monitor.check()?;
        let fewest_rows = FEWEST_ROWS.max(2 * terms);
        let narrowest = 2 * local::SHORTEST_REACH + 1;
        let accurate = |scheme: &Scheme| {
            5 * scheme.rows() >= 4 * samples.len()
                && scheme.powers(&samples).iter().all(|state| state.error() < ACCURATE * ACCURATE)
        };
        let unsmoothed = (method == Differentiation::Auto)
            .then(|| local::scheme(&samples, local::SHORTEST_REACH, monitor))
            .transpose()?
            .filter(accurate);
        let (method, (mut scheme, window)) = match (method, unsmoothed) {
            (_, Some(scheme)) => (Differentiation::Local, (scheme, narrowest)),
            (Differentiation::Local, _) => {
                (method, local::smoothed(&samples, fewest_rows, monitor)?)
            }
            _ => (Differentiation::Integral, integral::windowed(&samples, fewest_rows, monitor)?),
        };
        if method == Differentiation::Local && scheme.rows() < narrowest {
            let message = format!(
                "local needs {narrowest} rows that each lie amid {narrowest} with no gap or step, \
                 but there are {}; integral needs fewer",
                scheme.rows()
            );
            return Err(setting_error("derivative", message));
        }
        scheme.even_out(&samples);
        Ok(Self { samples, scheme, method, window })
    }
}

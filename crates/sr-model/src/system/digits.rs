//! The digits that a system's equations need to run as well as the system.

use super::{Simulation, System};
use crate::model::{ALL_DIGITS, Model};
use crate::table::Table;

/// The share by which rounding may raise the error of a free run.
const TOLERATED: f64 = 0.01;
/// A smaller RRSE may be the integrator's.
const NEGLIGIBLE: f64 = 1e-8;
/// Each trial costs a run.
const DIGITS_A_TRIAL: usize = 2;

/// The RRSE of each output, unless the run diverged.
fn errors(run: &Simulation) -> Option<Vec<f64>> {
    let errors = run.outputs().map(|(_, prediction)| prediction.rrse().unwrap_or(f64::NAN));
    run.diverged_at().is_none().then(|| errors.collect())
}

impl System {
    /// For each equation, the digits with which the free `run` on `table` errs at most 1% more. A run adds
    /// its errors up, so it may need more than one step does. Once the fit `is_stopped`, it gets all.
    #[doc(hidden)]
    pub fn digits_to_run(
        &self,
        table: &Table<'_>,
        run: Option<&Simulation>,
        is_stopped: impl Fn() -> bool,
    ) -> Vec<usize> {
        let mut digits: Vec<usize> = self.equations.iter().map(Model::digits).collect();
        let errors_of = |system: &Self| errors(&system.simulate(table).ok()?);
        if is_stopped() {
            return vec![ALL_DIGITS; digits.len()];
        }
        // A system that cannot run has no run for its equations to match.
        let Some(exact) = run.and_then(errors) else { return digits };
        while digits.iter().any(|&digits| digits < ALL_DIGITS) {
            let pairs = self.equations.iter().zip(&digits);
            let equations = pairs.map(|(model, &digits)| model.rounded(digits)).collect();
            let is_worse =
                |(error, exact): (&f64, &f64)| *error > exact * (1.0 + TOLERATED) + NEGLIGIBLE;
            let rounded = Self { equations, kind: self.kind.clone(), run: self.run.clone() };
            let rounded = (!is_stopped()).then(|| errors_of(&rounded)).flatten();
            if rounded.is_some_and(|errors| !errors.iter().zip(&exact).any(is_worse)) {
                break;
            }
            digits.iter_mut().for_each(|digits| *digits = ALL_DIGITS.min(*digits + DIGITS_A_TRIAL));
        }
        digits
    }
}

//! When to stop adding terms.
//!
//! A criterion takes the residual for independent noise. Here much of it is smooth error, which
//! further terms fit well, and so a criterion alone would take numerical error for physics.

use sr_model::internal::{add_scaled, dot, norm};

use super::residual::Residual;

/// A bound on the chance that noise alone passes for a term.
const FALSE_ALARM: f64 = 0.02;
/// The lower-order rule overstates the truncation error. This share of it may lie in any direction.
const STRAY_TRUNCATION: f64 = 0.25;
/// A gain below this share of the slopes is not worth a doubt.
const NOTABLE: f64 = 0.01;

/// What it means that a larger model fits better.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gain {
    /// Noise accounts for it, or it is slight and other errors do.
    None,
    /// It is notable and beyond noise, but other errors could account for it.
    Doubtful,
    Real,
}

pub(super) struct StopRule {
    pub(super) candidates: usize,
    /// The norm of the left side.
    pub(super) slopes: f64,
}

impl StopRule {
    /// The first of `leaders`, which are the best models by rising size, on which no later one
    /// makes a real gain.
    pub(super) fn first_sufficient(&self, leaders: &[Residual<'_>]) -> usize {
        let is_sufficient = |&at: &usize| {
            leaders[at + 1..].iter().all(|larger| self.gain(&leaders[at], larger) != Gain::Real)
        };
        (0..leaders.len()).find(is_sufficient).unwrap_or(0)
    }

    pub(super) fn gain(&self, smaller: &Residual<'_>, larger: &Residual<'_>) -> Gain {
        let Self { candidates, slopes } = *self;
        let (before, after) = (smaller.squares(), larger.squares());
        // Terms can also gain by passing less of their own noise on, which says nothing of the system.
        let quieter = (smaller.from_noise - larger.from_noise).max(0.0)
            * (after / larger.from_noise).min(1.0);
        let gain = before - after - quieter;
        if gain <= 0.0 {
            return Gain::None;
        }
        let mut direction = smaller.values.clone();
        add_scaled(&mut direction, -1.0, &larger.values);
        let length = norm(&direction);
        direction.iter_mut().for_each(|value| *value /= length);

        // The largest squared z-score among all ways to add the terms, widened as Student's t is.
        let added = larger.size.saturating_sub(smaller.size)
            + larger.parameters.saturating_sub(smaller.parameters);
        let largest = 2.0
            * match larger.complexity.zip(smaller.complexity) {
                // A form's complexity is already the odds against it.
                Some((larger, smaller)) => f64::from(larger.saturating_sub(smaller).max(1)),
                None => added as f64 * (candidates as f64).ln() - FALSE_ALARM.ln(),
            };
        let freedom = direction.len().saturating_sub(larger.size + larger.parameters) as f64;
        let squares = after / larger.freedom();
        let mut variance = larger.variance_along(&direction, squares);
        // A form can silence itself just where the smaller one passes most noise on, and would then
        // be judged by a noise that it has removed.
        if larger.complexity.is_some() && larger.from_noise > 0.0 {
            let squares = squares * smaller.from_noise / larger.from_noise;
            variance = variance.max(smaller.variance_along(&direction, squares));
        }
        let chance = freedom * (largest / freedom).exp_m1() * variance;

        let systematic = STRAY_TRUNCATION * larger.from_truncation.sqrt()
            + dot(&direction, &larger.truncation).abs()
            + dot(&direction, &larger.bias).abs();

        // What noise cannot explain has no known form: a solver's tolerance, say, or a sensor's drift.
        // The smaller the residual already is, the more clearly a term must stand out from that.
        let unexplained = (after - 2.0 * larger.from_noise).max(0.0).sqrt();
        let margin = (0.3 * (slopes / before.sqrt()).sqrt()).min(10.0);
        match gain.sqrt() - chance.sqrt() {
            excess if excess > systematic + margin * unexplained => Gain::Real,
            excess if excess > NOTABLE * slopes => Gain::Doubtful,
            _ => Gain::None,
        }
    }
}

//! Dormand–Prince 5(4) with error control, which hands stiff equations to an implicit method.

use super::stiff::Implicit;

/// The error allowed in one step, relative to the state's size.
const TOLERANCE: f64 = 1e-10;
/// Steps that one call may try.
const MOST_STEPS: usize = 1_000_000;
/// After so many steps of one call, and each fourfold of that, the implicit method gets a trial.
const FIRST_TRIAL: usize = 300;
/// One of its steps costs so many explicit ones.
const IMPLICIT_COST: usize = 8;

const NODES: [f64; 6] = [0.2, 0.3, 0.8, 8.0 / 9.0, 1.0, 1.0];
/// The last stage is the step's result.
const STAGES: [&[f64]; 6] = [
    &[0.2],
    &[3.0 / 40.0, 9.0 / 40.0],
    &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
    &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
    &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
];
/// The fifth-order weights less the fourth-order ones.
const ERROR: [f64; 7] = [
    71.0 / 57600.0,
    0.0,
    -71.0 / 16695.0,
    71.0 / 1920.0,
    -17253.0 / 339_200.0,
    22.0 / 525.0,
    -1.0 / 40.0,
];

/// Why a run cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Breakdown {
    /// The states grow without bound, or leave the domain of a term.
    Diverged,
    /// The steps are too short to arrive.
    Stiff,
}

/// Carries the step length from one call to the next.
pub(super) struct Integrator {
    step: f64,
    slopes: [Vec<f64>; 7],
    trial: Vec<f64>,
    /// The largest magnitude of each state so far. It scales the error near a zero crossing.
    peaks: Vec<f64>,
    /// Steps left for the whole run, so that a long stiff one ends soon too.
    allowance: usize,
    /// Whether the implicit method has taken over.
    is_stiff: bool,
}

impl Integrator {
    /// Each call to [`advance`](Self::advance) adds this to the run's allowance.
    const STEPS_PER_CALL: usize = 2000;

    pub(super) fn new(states: usize) -> Self {
        Self {
            step: f64::INFINITY,
            slopes: std::array::from_fn(|_| vec![0.0; states]),
            trial: vec![0.0; states],
            peaks: vec![0.0; states],
            allowance: MOST_STEPS,
            is_stiff: false,
        }
    }

    /// Forgets the run so far, but not the work that it took.
    pub(super) fn restart(&mut self) {
        self.step = f64::INFINITY;
        self.peaks.fill(0.0);
        self.is_stiff = false;
    }

    /// Whether the implicit method brings `state` to the end of a `span` of times within a `budget` of steps.
    fn arrives_implicitly(
        &mut self,
        state: &mut [f64],
        span: [f64; 2],
        budget: usize,
        field: &mut impl FnMut(bool, f64, &[f64], &mut [f64]),
    ) -> bool {
        let (budget, mut step) =
            (budget.min(self.allowance / IMPLICIT_COST), self.step.max(1e-12 * span[1]));
        let field =
            |elapsed: f64, state: &[f64], slopes: &mut [f64]| field(true, elapsed, state, slopes);
        let mut implicit = Implicit { field, peaks: &mut self.peaks, step: &mut step, budget };
        let end = implicit.advance(state, span[0], span[1]);
        self.allowance -= IMPLICIT_COST * (budget - implicit.budget);
        self.is_stiff = end.is_some();
        if let Some(end) = end {
            state.copy_from_slice(&end);
            self.step = step;
        }
        self.is_stiff
    }

    /// Moves `state` on by `length`. `field(is_softened, elapsed, state, slopes)` supplies the derivatives.
    pub(super) fn advance(
        &mut self,
        state: &mut [f64],
        length: f64,
        mut field: impl FnMut(bool, f64, &[f64], &mut [f64]),
    ) -> Result<(), Breakdown> {
        self.allowance = (self.allowance + Self::STEPS_PER_CALL).min(MOST_STEPS);
        if self.is_stiff
            && self.arrives_implicitly(state, [0.0, length], MOST_STEPS / 100, &mut field)
        {
            return Ok(());
        }
        let (mut elapsed, mut tried, mut trial) = (0.0, 0, FIRST_TRIAL);
        field(false, elapsed, state, &mut self.slopes[0]);
        while self.allowance > 0 {
            (self.allowance, tried) = (self.allowance - 1, tried + 1);
            let is_last = self.step >= length - elapsed;
            let step = if is_last { length - elapsed } else { self.step };
            let error =
                self.attempt(state, elapsed, step, length, &mut |elapsed, state, slopes| {
                    field(false, elapsed, state, slopes)
                });
            let growth = (0.9 * error.powf(-0.2)).clamp(0.2, 5.0);
            if error <= 1.0 {
                state.copy_from_slice(&self.trial);
                for (peak, value) in self.peaks.iter_mut().zip(&*state) {
                    *peak = peak.max(value.abs());
                }
                if is_last {
                    self.step = if self.step.is_finite() { self.step } else { step * growth };
                    return Ok(());
                }
                self.slopes.swap(0, 6);
                elapsed += step;
            }
            self.step = step * growth;
            let has_stalled = self.step <= f64::EPSILON * elapsed.max(1e-30 * length);
            if has_stalled || tried == trial {
                // It must be clearly cheaper than the steps that are left.
                let budget = trial.min(((length - elapsed) / self.step) as usize / IMPLICIT_COST);
                trial *= 4;
                if self.arrives_implicitly(state, [elapsed, length], budget, &mut field) {
                    return Ok(());
                }
            }
            if has_stalled {
                return Err(Breakdown::Diverged);
            }
        }
        Err(Breakdown::Stiff)
    }

    /// Leaves the step's result in `trial`, and returns its error as a share of what is allowed.
    fn attempt(
        &mut self,
        state: &[f64],
        elapsed: f64,
        step: f64,
        length: f64,
        field: &mut impl FnMut(f64, &[f64], &mut [f64]),
    ) -> f64 {
        let blend = |slopes: &[Vec<f64>], weights: &[f64], i: usize| {
            step * weights.iter().zip(slopes).map(|(weight, k)| weight * k[i]).sum::<f64>()
        };
        for (stage, (weights, node)) in STAGES.iter().zip(NODES).enumerate() {
            for (i, trial) in self.trial.iter_mut().enumerate() {
                *trial = state[i] + blend(&self.slopes, weights, i);
            }
            field(elapsed + node * step, &self.trial, &mut self.slopes[stage + 1]);
        }
        let share = |i: usize| {
            let (error, end) = (blend(&self.slopes, &ERROR, i).abs(), self.trial[i].abs());
            // A state that starts from zero has no magnitude yet, so scale by its slope.
            let reach = if self.peaks[i] == 0.0 { self.slopes[6][i].abs() * length } else { 0.0 };
            let size = end.max(state[i].abs()).max(1e-6 * self.peaks[i].max(reach));
            match error / (TOLERANCE * size).max(f64::MIN_POSITIVE) {
                share if share.is_finite() && end.is_finite() => share,
                _ => f64::INFINITY,
            }
        };
        (0..state.len()).map(share).fold(0.0, f64::max)
    }
}

//! Rows of a regression as weighted sums of samples.
//!
//! If dx/dt = f, each row says Σ slopeᵢ·xᵢ = Σ meanᵢ·fᵢ over a span of samples.

use std::ops::Range;

use sr_model::internal::{add_scaled, dot};

use super::samples::{Samples, Signal};

/// The weights of both sides of every row, one row after another.
#[derive(Default)]
pub(super) struct Weighting {
    pub(super) slope: Vec<f64>,
    pub(super) mean: Vec<f64>,
}

/// The samples that one row reads, and where its weights lie in a [`Weighting`].
#[derive(Clone)]
pub(super) struct Window {
    pub(super) samples: Range<usize>,
    pub(super) weights: Range<usize>,
}

/// Rows in the order of their samples.
#[derive(Default)]
pub(super) struct Scheme {
    pub(super) windows: Vec<Window>,
    pub(super) rule: Weighting,
    /// The rule less one of lower order. What it yields stands for the truncation error.
    pub(super) doubt: Weighting,
}

/// Sums of squares over the rows, for one state.
#[derive(Clone, Copy)]
pub(super) struct Powers {
    /// Of the slopes as they were measured.
    pub(super) slopes: f64,
    /// What noise adds to that.
    pub(super) noise: f64,
    /// Of the slopes' truncation error.
    pub(super) truncation: f64,
}

impl Powers {
    /// The squared error of the slopes, as a share of their squares.
    pub(super) fn error(self) -> f64 {
        (self.noise + self.truncation) / self.slopes
    }
}

impl Window {
    /// The left side. The weights add up to zero, so an offset is taken out before it can round.
    pub(super) fn slope(&self, rule: &Weighting, values: &[f64]) -> f64 {
        let (values, weights) = (&values[self.samples.clone()], &rule.slope[self.weights.clone()]);
        values.iter().zip(weights).map(|(value, weight)| (value - values[0]) * weight).sum()
    }

    /// The right side.
    pub(super) fn mean(&self, rule: &Weighting, values: &[f64]) -> f64 {
        dot(&rule.mean[self.weights.clone()], &values[self.samples.clone()])
    }

    /// Of the sum with one side's `weights`.
    fn variance(&self, weights: &[f64], samples: &Samples, noise: &[f64]) -> f64 {
        let weights = &weights[self.weights.clone()];
        samples.variance(self.samples.clone(), |at| weights[at - self.samples.start] * noise[at])
    }
}

impl Scheme {
    pub(super) fn rows(&self) -> usize {
        self.windows.len()
    }

    /// Adds a row of zero weights, and returns where they lie.
    pub(super) fn add_row(&mut self, samples: Range<usize>) -> Range<usize> {
        let weights = self.rule.slope.len()..self.rule.slope.len() + samples.len();
        self.lists().into_iter().for_each(|list| list.resize(weights.end, 0.0));
        self.windows.push(Window { samples, weights: weights.clone() });
        weights
    }

    fn lists(&mut self) -> [&mut Vec<f64>; 4] {
        [&mut self.rule.slope, &mut self.rule.mean, &mut self.doubt.slope, &mut self.doubt.mean]
    }

    /// The weight that Σ factorₖ·rowₖ gives to each of `samples` samples.
    pub(super) fn combined(&self, factors: &[f64], samples: usize) -> Weighting {
        let mut sum = Weighting { slope: vec![0.0; samples], mean: vec![0.0; samples] };
        for (Window { samples, weights }, &factor) in self.windows.iter().zip(factors) {
            add_scaled(&mut sum.slope[samples.clone()], factor, &self.rule.slope[weights.clone()]);
            add_scaled(&mut sum.mean[samples.clone()], factor, &self.rule.mean[weights.clone()]);
        }
        sum
    }

    /// The left side of each row.
    pub(super) fn slopes(&self, rule: &Weighting, values: &[f64]) -> impl Iterator<Item = f64> {
        self.windows.iter().map(|window| window.slope(rule, values))
    }

    /// One entry for each state.
    pub(super) fn powers(&self, samples: &Samples) -> Vec<Powers> {
        let of_state = |state: &Signal| {
            let sums = |rule: &Weighting| -> (f64, f64) {
                let squares = self.slopes(rule, &state.values).map(|slope| slope * slope);
                let variance =
                    |window: &Window| window.variance(&rule.slope, samples, &state.noise);
                (squares.sum(), self.windows.iter().map(variance).sum())
            };
            let ((slopes, noise), (doubt, doubt_noise)) = (sums(&self.rule), sums(&self.doubt));
            Powers { slopes, noise, truncation: (doubt - doubt_noise).max(0.0) }
        };
        samples.states().iter().map(of_state).collect()
    }

    /// Scales each row that is noisier than the median row down to it. All states share the
    /// weights, since they share one factor.
    pub(super) fn even_out(&mut self, samples: &Samples) {
        let mut loads = vec![0.0; self.rows()];
        for (powers, state) in self.powers(samples).iter().zip(samples.states()) {
            // Before there is a model, the right side is taken to be as noisy as the states.
            let (slopes, variance) = (powers.slopes / self.rows() as f64, state.variance());
            for (load, window) in loads.iter_mut().zip(&self.windows) {
                *load += window.variance(&self.rule.slope, samples, &state.noise) / slopes
                    + window.variance(&self.rule.mean, samples, &state.noise) / variance;
            }
        }
        let mut sorted = loads.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        // Where most rows are at rest and free of noise, the few that move must still count.
        let level =
            sorted[loads.len() / 2].max(0.1 * sorted[loads.len() * 9 / 10]).max(f64::EPSILON);
        for (row, load) in loads.into_iter().enumerate().filter(|&(_, load)| load > level) {
            let (weights, factor) = (self.windows[row].weights.clone(), (level / load).sqrt());
            for list in self.lists() {
                list[weights.clone()].iter_mut().for_each(|weight| *weight *= factor);
            }
        }
    }
}

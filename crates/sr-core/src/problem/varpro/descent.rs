//! Levenberg–Marquardt steps within bounds. `optimise.wgsl` takes the same steps.

use super::form::{Form, Shape};

/// The damping of the first step.
pub const FIRST_DAMPING: f64 = 1e-3;
/// No step moves a parameter by more than this share of its range, or one without a range by more than its size over this.
pub const LONGEST_STEP: f64 = 0.25;
/// A search stops where a step would gain less than this share of the objective.
pub const SEARCH_TOLERANCE: f64 = 1e-8;

/// The objective near one position, with the coefficients solved out. A move by δ, in widths of
/// the ranges, lowers it by about 2·δᵀg − δᵀHδ.
#[derive(Default)]
pub(crate) struct Local {
    pub(crate) objective: f64,
    /// A gain below this is rounding.
    pub(crate) floor: f64,
    gradient: Vec<f64>,
    curvature: Vec<f64>,
}

impl Local {
    /// Kaufman's Jacobian: the derivatives times their terms' `coefficients`, beside all terms.
    /// `product` is that of two derivatives beside them, the target counting as one more.
    pub(crate) fn set_slopes(
        &mut self,
        form: &Form,
        shape: &Shape,
        values: &[f64],
        coefficients: &[f64],
        product: impl Fn(usize, usize) -> f64,
    ) {
        let count = shape.parameters.len();
        let factor = |term: usize, place: usize| {
            let parameter = shape.parameters[place];
            coefficients[term] * form.pace(parameter, values[parameter])
        };
        for (list, length) in [(&mut self.gradient, count), (&mut self.curvature, count * count)] {
            list.clear();
            list.resize(length, 0.0);
        }
        for (i, &(term, row)) in shape.slopes.iter().enumerate() {
            self.gradient[row] += factor(term, row) * product(shape.slopes.len(), i);
            for (j, &(other, column)) in shape.slopes.iter().enumerate() {
                self.curvature[row * count + column] +=
                    factor(term, row) * product(i.max(j), i.min(j)) * factor(other, column);
            }
        }
    }
}

/// Scratch memory for descents.
#[derive(Default)]
pub(crate) struct Descent {
    here: Local,
    there: Local,
    trial: Vec<f64>,
    step: Vec<f64>,
    system: Vec<f64>,
}

impl Descent {
    /// Moves `position` downhill by up to `steps` steps, and returns the objective there.
    /// `look` describes a position, or returns false where there is no fit.
    pub(crate) fn run(
        &mut self,
        form: &Form,
        shape: &Shape,
        position: &mut [f64],
        steps: usize,
        mut damping: f64,
        mut look: impl FnMut(&[f64], &mut Local) -> bool,
    ) -> f64 {
        if !look(position, &mut self.here) {
            return f64::INFINITY;
        }
        for _ in 0..steps {
            let promised = self.propose(form, shape, position, damping);
            if promised <= self.here.floor || promised.is_nan() {
                break;
            }
            let is_fit = look(&self.trial, &mut self.there);
            let gain = if is_fit { self.here.objective - self.there.objective } else { 0.0 };
            if gain > 0.0 {
                position.copy_from_slice(&self.trial);
                std::mem::swap(&mut self.here, &mut self.there);
                damping = (damping * if gain > 0.5 * promised { 0.125 } else { 1.5 }).max(1e-14);
            } else {
                damping = (damping * 8.0).max(1e-6);
            }
        }
        self.here.objective
    }

    /// Sets the trial position, and returns about what it should gain.
    fn propose(&mut self, form: &Form, shape: &Shape, position: &[f64], damping: f64) -> f64 {
        let Self { here, trial, step, system, .. } = self;
        let count = shape.parameters.len();
        step.clone_from(&here.gradient);
        system.clone_from(&here.curvature);
        for (i, &parameter) in shape.parameters.iter().enumerate() {
            let ([least, greatest], at) = (form.ends[parameter], position[parameter]);
            // A parameter that presses on its bound stays there.
            if (at <= least && step[i] < 0.0) || (at >= greatest && step[i] > 0.0) {
                step[i] = 0.0;
                for other in 0..count {
                    (system[i * count + other], system[other * count + i]) = (0.0, 0.0);
                }
            }
            // The objective's share keeps a parameter that hardly matters from leaping.
            system[i * (count + 1)] += damping * (system[i * (count + 1)] + here.objective);
        }
        // Gauss–Jordan needs no pivoting on a positive definite matrix.
        for pivot in 0..count {
            for row in (0..count).filter(|&row| row != pivot) {
                let multiple = system[row * count + pivot] / system[pivot * (count + 1)];
                step[row] -= multiple * step[pivot];
                for column in pivot..count {
                    system[row * count + column] -= multiple * system[pivot * count + column];
                }
            }
        }
        position.clone_into(trial);
        let mut promised = 0.0;
        for (i, &parameter) in shape.parameters.iter().enumerate() {
            let [least, greatest] = form.ends[parameter];
            let length = step[i] / system[i * (count + 1)];
            promised += length * here.gradient[i];
            let longest = if least.is_finite() { LONGEST_STEP } else { LONGEST_STEP.recip() };
            let moved =
                length.clamp(-longest, longest) * form.width(parameter, position[parameter]);
            trial[parameter] = (position[parameter] + moved).clamp(least, greatest);
        }
        promised
    }
}

//! The linearly implicit Euler method with extrapolation, for stiff equations, and dry friction as one of those.

use crate::lu::Lu;
use crate::term::{Binary, Relation, Term, Unary, Variable};

/// A step is taken in 1, 2, … up to so many parts, which is its order.
const ORDER: usize = 6;
const TOLERANCE: f64 = 1e-9;
/// The finite difference of the Jacobian, as a share of a state.
const NUDGE: f64 = 1e-8;
/// A switch is smoothed over this share of the span of its argument.
const LAYER: f64 = 1e-6;

/// `term` with each switch on the states as a steep slope. A state that would chatter across the switch then
/// slides along it, as a stuck body does. `magnitude` gives that of each state.
pub(super) fn softened(term: &Term, magnitude: &impl Fn(&Variable) -> Option<f64>) -> Term {
    let steep = |argument: Term| {
        let at = |resting: Option<&Variable>| {
            argument.value(&|variable| {
                if Some(variable) == resting { 0.0 } else { magnitude(variable).unwrap_or(1.0) }
            })
        };
        let states =
            argument.variables().into_iter().filter(|variable| magnitude(variable).is_some());
        let width = LAYER * states.map(|state| (at(None) - at(Some(state))).abs()).sum::<f64>();
        width.is_normal().then(|| Term::unary(Unary::Tanh, argument.over(Term::Number(width))))
    };
    let soft = match (term.as_threshold(), term) {
        (Some((left, relation, right)), _) => {
            let side = if matches!(relation, Relation::AtMost | Relation::Less) {
                Binary::Sub
            } else {
                Binary::Add
            };
            let slope = steep(Term::binary(Binary::Sub, left.clone(), right.clone()));
            slope.map(|slope| Term::binary(side, Term::ONE, slope).over(Term::Number(2.0)))
        }
        (_, Term::Unary(Unary::Sign, argument)) => steep(softened(argument, magnitude)),
        (_, Term::Unary(function, x)) => Some(Term::unary(*function, softened(x, magnitude))),
        (_, Term::Binary(function, a, b)) => {
            Some(Term::binary(*function, softened(a, magnitude), softened(b, magnitude)))
        }
        _ => None,
    };
    soft.unwrap_or_else(|| term.clone())
}

/// One interval of a run.
pub(super) struct Implicit<'a, F> {
    /// Supplies the derivatives from the elapsed time and the state.
    pub(super) field: F,
    /// The largest magnitude of each state so far.
    pub(super) peaks: &'a mut [f64],
    pub(super) step: &'a mut f64,
    /// The steps that it may still try.
    pub(super) budget: usize,
}

impl<F: FnMut(f64, &[f64], &mut [f64])> Implicit<'_, F> {
    /// By columns.
    fn jacobian(&mut self, state: &[f64], elapsed: f64) -> Vec<Vec<f64>> {
        let (mut slopes, mut moved) = (vec![0.0; state.len()], state.to_vec());
        (self.field)(elapsed, state, &mut slopes);
        let column = |at: usize| {
            let nudge = (NUDGE * state[at].abs().max(1e-4 * self.peaks[at])).max(1e-150);
            let mut column = vec![0.0; state.len()];
            moved[at] += nudge;
            (self.field)(elapsed, &moved, &mut column);
            moved[at] = state[at];
            column.iter().zip(&slopes).map(|(a, b)| (a - b) / nudge).collect()
        };
        (0..state.len()).map(column).collect()
    }

    /// The state after a `step`, and its error as a share of what is allowed.
    fn attempt(
        &mut self,
        state: &[f64],
        jacobian: &[Vec<f64>],
        elapsed: f64,
        step: f64,
    ) -> Option<(Vec<f64>, f64)> {
        let (mut row, mut change) = (Vec::<Vec<f64>>::new(), vec![0.0; state.len()]);
        for parts in 1..=ORDER {
            let (length, mut end) = (step / parts as f64, state.to_vec());
            let matrix = Lu::new(state.len(), |i, j| f64::from(i == j) / length - jacobian[j][i])?;
            for part in 1..=parts {
                (self.field)(elapsed + part as f64 * length, &end, &mut change);
                matrix.solve(&mut change);
                end.iter_mut().zip(&change).for_each(|(value, change)| *value += change);
            }
            // Aitken and Neville's scheme, one row at a time.
            for (order, earlier) in (1..).zip(&mut row) {
                let ratio = (parts - order) as f64 / order as f64;
                let better =
                    end.iter().zip(&*earlier).map(|(new, old)| new + (new - old) * ratio).collect();
                *earlier = std::mem::replace(&mut end, better);
            }
            row.push(end);
        }
        let (end, lower) = (row.pop()?, row.pop()?);
        let share = |i: usize| {
            let size = end[i].abs().max(state[i].abs()).max(1e-4 * self.peaks[i]);
            (end[i] - lower[i]).abs() / (TOLERANCE * size).max(f64::MIN_POSITIVE)
        };
        let error = (0..state.len()).map(share).fold(0.0, f64::max);
        end.iter().all(|value| value.is_finite()).then_some((end, error))
    }

    /// The state at `length`, unless the budget ends first.
    pub(super) fn advance(
        &mut self,
        start: &[f64],
        mut elapsed: f64,
        length: f64,
    ) -> Option<Vec<f64>> {
        let mut state = start.to_vec();
        let mut jacobian = self.jacobian(&state, elapsed);
        loop {
            self.budget = self.budget.checked_sub(1)?;
            let (step, is_last) = (self.step.min(length - elapsed), *self.step >= length - elapsed);
            let (end, error) = self
                .attempt(&state, &jacobian, elapsed, step)
                .unwrap_or((Vec::new(), f64::INFINITY));
            let next = step * (0.85 * error.powf(-1.0 / ORDER as f64)).clamp(0.1, 8.0);
            if error <= 1.0 && is_last {
                *self.step = self.step.max(next);
                self.peaks
                    .iter_mut()
                    .zip(&end)
                    .for_each(|(peak, value)| *peak = peak.max(value.abs()));
                return Some(end);
            } else if error <= 1.0 {
                (state, elapsed) = (end, elapsed + step);
                jacobian = self.jacobian(&state, elapsed);
            }
            *self.step = next;
        }
    }
}

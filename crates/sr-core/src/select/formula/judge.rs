//! Decides by QR on the host what the islands of a device have found.

use std::f64::consts::{PI, TAU};

use sr_model::internal::Fault;

use super::problem::{FormulaProblem, MOST_ROWS};
use crate::problem::{FIRST_DAMPING, Polisher, Subset};
use crate::rows::Block;

/// A fit with a pole between its rows must have an RSS so many times less than one without.
const POLE_HANDICAP: f64 = 4.0;
/// Even rows fit a wave's aliases just as well, so one of over half a turn a row pays these nats, and the logarithm of its speed.
const ALIAS_NATS: f64 = 2.0;
/// Objectives within this share of each other are one minimum, and so are all below `EXACT`.
const SAME_MINIMUM: f64 = 1e-6;
pub(super) const EXACT: f64 = 1e-26;

/// The best that is known of one data set.
#[derive(Clone)]
pub(crate) struct Found {
    /// Empty if there is no fit.
    pub(crate) constants: Vec<f64>,
    pub(crate) fault: Option<Fault>,
    /// Whether enough rounds have passed without a gain, or independent starts agree.
    pub(crate) is_settled: bool,
    pub(super) objective: f64,
    pub(super) position: Vec<f64>,
    pub(super) idle_rounds: usize,
}

fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= SAME_MINIMUM * a.min(b) + EXACT
}

/// Whether the starts of this island owe nothing to what is known.
pub(super) fn starts_afresh(island: usize) -> bool {
    island % 4 == 1
}

pub(super) struct Judge<'a> {
    problem: &'a FormulaProblem,
    polisher: Polisher,
    block: Block,
}

impl<'a> Judge<'a> {
    pub(super) fn new(problem: &'a FormulaProblem) -> Self {
        Self { problem, polisher: Polisher::default(), block: Block::default() }
    }

    /// The `objective` at `position`, raised for what the formula does between the rows.
    fn charged(
        &mut self,
        subset: &Subset,
        position: &[f64],
        objective: f64,
    ) -> (f64, Option<Fault>) {
        let rows = subset.rows.len();
        match self.problem.faults(subset, position, &mut self.block) {
            (true, _) => (POLE_HANDICAP * objective, Some(Fault::Pole)),
            (_, speed) if speed > 1.0 => {
                let charge = (2.0 * (ALIAS_NATS + speed.ln()) / rows as f64).exp();
                // The rows that were thinned out may be dense enough.
                (
                    charge * objective + 4.0 * speed * EXACT,
                    (rows < MOST_ROWS).then_some(Fault::Aliased),
                )
            }
            _ => (objective, None),
        }
    }

    fn polished(&mut self, subset: &Subset, start: &[f64]) -> Option<Found> {
        let solution = self.polisher.polish(&self.problem.varpro, subset, start)?;
        let (objective, fault) = self.charged(subset, &solution.position, solution.objective);
        let constants = self.problem.constants(&solution);
        constants.iter().all(|value| value.is_finite()).then_some(Found {
            constants,
            fault,
            is_settled: objective <= EXACT,
            objective,
            position: solution.position,
            idle_rounds: 0,
        })
    }

    /// What is known of `subset` once its islands have reached these `ends`.
    pub(super) fn after_round(
        &mut self,
        subset: &Subset,
        known: &Found,
        mut ends: Vec<(f64, &[f64])>,
    ) -> Found {
        for (objective, position) in ends.iter_mut().filter(|(objective, _)| objective.is_finite())
        {
            *objective = self.charged(subset, position, *objective).0;
        }
        let confirms = |(island, end): (usize, &(f64, _))| {
            starts_afresh(island) && is_same(end.0, known.objective)
        };
        let is_settled = known.is_settled
            || (known.objective.is_finite() && ends.iter().enumerate().any(confirms));
        ends.retain(|(objective, _)| objective.is_finite());

        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        let best = ends.iter().find_map(|(_, position)| self.polished(subset, position));
        let Some(mut best) = best.filter(|best| {
            best.objective < known.objective && !is_same(best.objective, known.objective)
        }) else {
            return Found { idle_rounds: known.idle_rounds + 1, is_settled, ..known.clone() };
        };
        best.is_settled |=
            matches!(ends[..], [(first, _), (second, _), ..] if is_same(first, second));
        self.tidy(subset, &mut best);
        best
    }

    /// Moves `best` to `position`, if the curve is the same there and its constants are `wanted`.
    fn shift(
        &mut self,
        subset: &Subset,
        best: &mut Found,
        position: Vec<f64>,
        wanted: impl Fn(&[f64]) -> bool,
    ) -> bool {
        let there =
            self.polisher.descend(&self.problem.varpro, subset, &position, 0, FIRST_DAMPING);
        let constants = there
            .filter(|there| {
                is_same(self.charged(subset, &position, there.objective).0, best.objective)
            })
            .map(|there| self.problem.constants(&there));
        constants
            .filter(|constants| wanted(constants))
            .map(|constants| (best.constants, best.position) = (constants, position))
            .is_some()
    }

    /// Of the constants that give one curve, takes those that people write: widths, periods and amplitudes
    /// with a plus, and phases within half a turn of 0.
    fn tidy(&mut self, subset: &Subset, best: &mut Found) {
        let problem = self.problem;
        let free = (0..best.position.len())
            .filter(|&place| problem.varpro.form.ends[place][0].is_infinite());
        let (phases, others): (Vec<usize>, Vec<usize>) =
            free.partition(|&place| problem.phase_slope(place, &best.position).is_some());
        for place in others {
            for partner in [None].into_iter().chain(phases.iter().map(Some)) {
                if best.position[place] < 0.0 {
                    let mut position = best.position.clone();
                    [&place].into_iter().chain(partner).for_each(|&place| position[place] *= -1.0);
                    self.shift(subset, best, position, |_| true);
                }
            }
        }
        for place in phases {
            let Some(slope) = problem.phase_slope(place, &best.position) else { continue };
            let turned = |best: &Found, by: f64| {
                let (mut position, angle) =
                    (best.position.clone(), best.position[place] * slope + by);
                position[place] = (angle - TAU * (angle / TAU).round()) / slope;
                position
            };
            let minuses = |constants: &[f64]| {
                (0..constants.len())
                    .filter(|at| !problem.nonlinear.contains(at) && constants[*at] < 0.0)
                    .count()
            };
            let (before, half_turn) = (minuses(&best.constants), turned(best, PI));
            if !self.shift(subset, best, half_turn, |constants| minuses(constants) < before) {
                self.shift(subset, best, turned(best, 0.0), |_| true);
            }
        }
    }
}

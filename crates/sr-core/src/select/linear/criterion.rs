//! What the criterion asks of each size, and the search that seeks no more than that.

use std::ops::RangeInclusive;

use sr_model::internal::size_penalty;

use super::refit::LinearEvaluator;
use crate::problem::{MAX_TIE_WEIGHT, Shortlist};
use crate::search::{Rivals, search_by_criterion};
use crate::select::evaluator::Proof;

/// The counted work that one tree for all sizes may take, for each square of the largest. With few sizes, the kernels
/// of a tree for each are the quicker.
const WORK_A_SQUARE: f64 = 2e5;
/// Its nodes cost the cube of the candidates.
const MOST_CANDIDATES: usize = 512;

/// The sizes among which the criterion chooses.
struct Contest<'a, 'b> {
    evaluator: &'a mut LinearEvaluator<'b>,
    handicaps: Vec<Option<f64>>,
}

impl Rivals for Contest<'_, '_> {
    fn limits(&self) -> Vec<f64> {
        let ceilings = self.evaluator.ceilings(&self.handicaps).into_iter();
        let with_ties = |(ceiling, list): (f64, &Shortlist)| match ceiling {
            0.0 => 0.0,
            _ => list.tie_limit(ceiling.sqrt(), MAX_TIE_WEIGHT).powi(2),
        };
        ceilings.zip(&self.evaluator.lists).map(with_ties).collect()
    }

    fn offer(&mut self, subset: &[u32]) {
        if self.evaluator.problem.allows(subset) {
            self.evaluator.refit(subset);
        }
    }
}

impl LinearEvaluator<'_> {
    /// For each size from 0 that is among the `rivals`, the factor on its residual by which the criterion compares it.
    fn handicaps(&self, rivals: &RangeInclusive<usize>) -> Vec<Option<f64>> {
        let (problem, forced) = (self.problem, self.problem.forced().len());
        let penalty = |size| {
            size_penalty(
                self.settings.criterion,
                forced + size,
                0,
                problem.rows,
                problem.candidates,
            )
        };
        (0..=*rivals.end())
            .map(|size| {
                rivals.contains(&size).then(|| (penalty(size) / (2.0 * problem.rows as f64)).exp())
            })
            .collect()
    }

    /// The objective that each size must reach to be chosen, or 0 if it is no rival.
    fn ceilings(&self, handicaps: &[Option<f64>]) -> Vec<f64> {
        let sizes = || handicaps.iter().zip(&self.lists);
        let best = sizes()
            .filter_map(|(handicap, list)| Some(list.best()?.residual * (*handicap)?))
            .fold(f64::INFINITY, f64::min);
        // The margin also lets in any exact fit, which wins whatever its score.
        let ceiling = |(handicap, list): (&Option<f64>, &Shortlist)| match handicap {
            Some(_) if best.is_infinite() => best,
            Some(handicap) => list.tie_limit(best / handicap, MAX_TIE_WEIGHT).powi(2),
            None => 0.0,
        };
        sizes().map(ceiling).collect()
    }

    fn falls_short(&self, size: usize, ceiling: f64) -> bool {
        self.lists[size].best().is_none_or(|best| ceiling < best.residual.powi(2))
    }

    /// The objective that `size` must reach for the criterion to choose it, if its best subset so
    /// far does not. Under a ridge the criterion does not follow the objective, so there is none.
    pub(super) fn ceiling(&self, size: usize, rivals: &RangeInclusive<usize>) -> Option<f64> {
        let ceiling = *self.ceilings(&self.handicaps(rivals)).get(size)?;
        (!self.problem.has_ridge && ceiling.is_finite() && self.falls_short(size, ceiling))
            .then_some(ceiling)
    }

    /// What one tree shows of each size from 0, unless it would take long.
    pub(super) fn prove_choice(&mut self, rivals: &RangeInclusive<usize>) -> Option<Vec<Proof>> {
        let (problem, monitor, handicaps) =
            (self.problem, self.devices.monitor, self.handicaps(rivals));
        if problem.has_ridge || problem.free > MOST_CANDIDATES || !self.settings.pruning {
            return None;
        }
        let (gram, budget) =
            (self.resident.reference(problem), WORK_A_SQUARE * rivals.end().pow(2) as f64);
        let mut contest = Contest { evaluator: self, handicaps };
        let (is_finished, tally) = monitor
            .on_cpu("search", || search_by_criterion(problem, gram, &mut contest, budget, monitor));
        let ceilings = contest.evaluator.ceilings(&contest.handicaps);
        self.tally += tally;
        let proof = |(size, ceiling): (usize, f64)| {
            self.floors[size] =
                self.floors[size].max(ceiling.min(self.lists[size].least_residual().powi(2)));
            match self.falls_short(size, ceiling) {
                true => Proof::RuledOut,
                // It has not sought the runners-up.
                false if self.settings.top > 1 => Proof::Open,
                false => Proof::Proved,
            }
        };
        is_finished.then(|| ceilings.into_iter().enumerate().map(proof).collect())
    }
}

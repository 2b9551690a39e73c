//! The exact search of one size of plain candidates, and its budget.

use std::ops::RangeInclusive;

use sr_model::Result;
use sr_model::internal::size_penalty;

use super::refit::LinearEvaluator;
use crate::backend::Batch;
use crate::linalg::binomial;
use crate::problem::{MAX_TIE_WEIGHT, Projection, Shortlist};
use crate::run::Monitor;
use crate::search::{Goal, LEAF_SIZE, Search, flat_forecast, refit_work};
use crate::select::evaluator::{Proof, SizeSearch};

/// The counted work that `auto` spends on one size: about a second on two cores.
const BUDGET: f64 = 1.5e10;
/// The same among screened candidates, where the search is no proof and may be made several times.
const SCREENED_BUDGET: f64 = BUDGET / 50.0;
/// A size that costs less is searched even if the criterion cannot choose it.
const TRIFLE: f64 = BUDGET / 20.0;
/// Beyond this many candidates, walking the tree would make a forecast slow.
const WIDEST_FORECAST: usize = 512;
/// Subsets in one batch, for the sizes below the search kernel's.
const BATCH: usize = 1 << 20;
/// Ties are first allowed for leaders this much heavier than the seeds. That keeps the threshold
/// tight on nearly exact data; the search is repeated in the rare case that it was too little.
const TIE_WEIGHT_GROWTH: f64 = 16.0;

impl LinearEvaluator<'_> {
    pub(super) fn prove_size(&mut self, search: &SizeSearch) -> Result<Proof> {
        let &SizeSearch { size, ref rivals, is_budgeted } = search;
        let budget = if self.problem.is_screened() { SCREENED_BUDGET } else { BUDGET };
        // What is still to come, so that a hopeless search can say so at once.
        if !is_budgeted && self.outlook.is_empty() {
            let work = |later: usize| match binomial(self.problem.free, later) {
                _ if later < size => 0.0,
                count if count < BUDGET => count,
                _ => self.forecast(later, f64::INFINITY),
            };
            self.outlook = (0..=*rivals.end()).map(work).collect();
        }
        if size < LEAF_SIZE {
            let fits = !is_budgeted || self.forecast(size, f64::INFINITY) <= budget;
            return if fits { self.score_all(size) } else { Ok(Proof::Open) };
        }
        if !is_budgeted {
            let later = self.outlook.iter().take(rivals.end() + 1).skip(size + 1).sum();
            let work = self.outlook.get(size).copied().unwrap_or(0.0);
            return self.prove(size, f64::INFINITY, work, later);
        }
        let work = self.forecast(size, f64::INFINITY);
        let may_skip = work > TRIFLE.min(budget) && !self.settings.proves_every_size;
        let (ceiling, work) = match self.ceiling(size, rivals.clone()).filter(|_| may_skip) {
            Some(ceiling) => (ceiling, self.forecast(size, ceiling)),
            None => (f64::INFINITY, work),
        };
        if work <= budget { self.prove(size, ceiling, work, 0.0) } else { Ok(Proof::Open) }
    }

    fn score_all(&mut self, size: usize) -> Result<Proof> {
        let count = binomial(self.problem.free, size) as usize;
        let all = Batch::Ranked { size, first: 0, count };
        for start in (0..count).step_by(BATCH) {
            if self.stop.is_stopped() || !self.screen_batch(all.part(start, BATCH))? {
                return Ok(Proof::Open);
            }
        }
        Ok(Proof::Proved)
    }

    /// The objective that `size` must reach for the criterion to choose it, if its best subset so
    /// far does not. Under a ridge the criterion does not follow the objective, so there is none.
    fn ceiling(&self, size: usize, rivals: RangeInclusive<usize>) -> Option<f64> {
        let (problem, rows) = (self.problem, self.problem.rows as f64);
        let (criterion, forced) = (self.settings.criterion, problem.forced().len());
        let penalty =
            |size| size_penalty(criterion, forced + size, 0, problem.rows, problem.candidates);
        let residual_to_match = |other: usize| {
            let fit = self.lists[other].best()?;
            Some(fit.residual * ((penalty(other) - penalty(size)) / (2.0 * rows)).exp())
        };
        let needed = rivals.filter_map(residual_to_match).reduce(f64::min)?;
        // The margin also lets in any exact fit, which wins whatever its score.
        let limit = self.lists[size].tie_limit(needed, MAX_TIE_WEIGHT);
        let falls_short = self.lists[size].best().is_none_or(|best| limit < best.residual);
        (!problem.has_ridge && falls_short).then_some(limit * limit)
    }

    fn goal(&self, size: usize, ceiling: f64, expected_work: f64) -> Goal {
        let heaviest = self.lists[size].ranked().map(|fit| fit.weight).fold(1.0, f64::max);
        let tie_weight = TIE_WEIGHT_GROWTH * heaviest;
        Goal { size, ceiling, tie_weight, pruning: self.settings.pruning, expected_work }
    }

    /// The ranked subsets alone: what else a shortlist holds depends on the device.
    fn seeds(&self, size: usize, top: usize) -> Shortlist {
        let mut seeds = Shortlist::new(top, self.problem.rounding());
        self.lists[size].ranked().for_each(|fit| seeds.offer(fit.clone()));
        seeds
    }

    fn forecast(&self, size: usize, ceiling: f64) -> f64 {
        let (problem, count) = (self.problem, binomial(self.problem.free, size));
        if count * refit_work(problem, size) < TRIFLE || !self.settings.pruning {
            return count;
        }
        let (goal, seeds) = (self.goal(size, ceiling, count), self.seeds(size, self.settings.top));
        if size < LEAF_SIZE || problem.free > WIDEST_FORECAST {
            let threshold = seeds.threshold(goal.tie_weight).min(ceiling);
            return if count > BUDGET { count } else { flat_forecast(problem, size, threshold) };
        }
        let gram = self.resident.reference.get_or_init(|| Projection::of_all(problem).plain_gram());
        Search::new(problem, gram, &self.dependent, &Monitor::default(), goal, seeds).forecast()
    }

    /// Searches all subsets of `size`. Under a finite `ceiling` that proves either the best of
    /// them, or only that none reaches it.
    fn prove(&mut self, size: usize, ceiling: f64, work: f64, later: f64) -> Result<Proof> {
        // A device's matrix may be less precise than the forecast's, and would then prune far less.
        let screen = self.screen()?;
        let gram = self.resident.reference.get().unwrap_or(screen.gram());
        let mut goal = self.goal(size, ceiling, work);
        let mut list = self.seeds(size, if ceiling.is_finite() { 1 } else { self.settings.top });
        if ceiling.is_finite() {
            goal.ceiling = list.tie_limit(ceiling.sqrt(), MAX_TIE_WEIGHT).powi(2);
        }
        let (problem, monitor) = (self.problem, self.devices.monitor);
        loop {
            monitor.expect("search", Some(problem.forced().len() + size), work, later);
            let search = Search::new(problem, gram, &self.dependent, monitor, goal, list);
            screen.search(&search, search.root())?;
            let tally;
            (list, tally) = search.finish();
            self.tally += tally;
            if self.stop.is_stopped() || list.leading_weight() <= goal.tie_weight {
                break;
            }
            goal.tie_weight = MAX_TIE_WEIGHT;
        }
        let proof = if list.least_residual().powi(2) > ceiling {
            Proof::RuledOut
        } else {
            // Under a ceiling only the best was sought, and what else was met depends on the device.
            self.lists[size].merge(if ceiling.is_finite() { list.into_best() } else { list });
            Proof::Proved
        };
        Ok(if self.stop.interrupted.get() { Proof::Open } else { proof })
    }
}

//! `exhaustive` and `auto`: good subsets first, then a proof for one size after another.

use sr_model::Result;
use sr_model::internal::size_penalty;

use super::Selection;
use crate::backend::Batch;
use crate::combinations::binomial;
use crate::gram::Projection;
use crate::monitor::Monitor;
use crate::search::{Goal, LEAF_SIZE, Search, flat_forecast, refit_work};
use crate::settings::Strategy;
use crate::shortlist::{MAX_TIE_WEIGHT, Shortlist};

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

impl Selection<'_> {
    pub(super) fn search_exactly(&mut self) -> Result<()> {
        let mut tried = Vec::new();
        self.step_forward()?;
        self.improve_seeds(&mut tried)?;

        let first = (*self.sizes.start()).max(1);
        // What is still to come, so that a hopeless search can say so at once.
        let mut outlook = vec![0.0; self.lists.len()];
        if self.settings.strategy == Strategy::Exhaustive {
            for (size, work) in outlook[..=self.last_size()].iter_mut().enumerate().skip(first) {
                let count = binomial(self.problem.free, size);
                *work = if count < BUDGET { count } else { self.forecast(size, f64::INFINITY) };
            }
        }
        let mut changed = false;
        for size in first..=*self.sizes.end() {
            if size > self.last_size() || (!self.proved[size] && self.is_stopped()) {
                break;
            }
            if changed {
                self.try_additions(size)?;
                self.try_swaps(size, &mut tried)?;
            }
            let seed = self.best(size);
            // Without rules, that shows all subsets of this size to be dependent.
            if seed.is_none() && self.problem.rules.is_none() {
                break;
            }
            if !self.proved[size] {
                self.search_size(size, &outlook[size..=self.last_size().max(size)])?;
            }
            changed |= self.best(size) != seed;
        }
        Ok(())
    }

    /// Swaps at each size going up, then removals and swaps coming down: a term that greedy steps
    /// took too early is often shed only once its betters are in.
    fn improve_seeds(&mut self, tried: &mut Vec<Vec<u32>>) -> Result<()> {
        let first = (*self.sizes.start()).max(1);
        let mut changed = false;
        for size in first..=*self.sizes.end() {
            if size > self.last_size() || self.is_stopped() {
                break;
            }
            let before = self.best(size);
            if changed {
                self.try_additions(size)?;
            }
            self.try_swaps(size, tried)?;
            changed = self.best(size) != before;
        }
        for size in (first.max(2)..self.last_size()).rev() {
            if let Some(larger) = self.best(size + 1).filter(|_| !self.is_stopped()) {
                self.try_removals(&larger)?;
                self.try_swaps(size, tried)?;
            }
        }
        Ok(())
    }

    /// `outlook` is the work expected of this size and of each after it.
    fn search_size(&mut self, size: usize, outlook: &[f64]) -> Result<()> {
        let budget = if self.problem.is_screened() { SCREENED_BUDGET } else { BUDGET };
        if size < LEAF_SIZE {
            let fits = self.settings.strategy == Strategy::Exhaustive
                || self.forecast(size, f64::INFINITY) <= budget;
            return if fits { self.score_all(size) } else { Ok(()) };
        }
        let later = outlook[1..].iter().sum();
        if self.settings.strategy == Strategy::Exhaustive {
            return self.prove(size, f64::INFINITY, outlook[0], later);
        }
        let work = self.forecast(size, f64::INFINITY);
        let may_skip = work > TRIFLE.min(budget) && !self.settings.proves_every_size;
        if let Some(ceiling) = self.ceiling(size).filter(|_| may_skip) {
            let work = self.forecast(size, ceiling);
            if work <= budget {
                self.prove(size, ceiling, work, later)?;
            }
        } else if work <= budget {
            self.prove(size, f64::INFINITY, work, later)?;
        }
        Ok(())
    }

    fn score_all(&mut self, size: usize) -> Result<()> {
        let all =
            Batch::Ranked { size, first: 0, count: binomial(self.problem.free, size) as usize };
        for start in (0..all.count()).step_by(BATCH) {
            if self.is_stopped() || !self.consider(all.part(start, BATCH))? {
                return Ok(());
            }
        }
        self.proved[size] = true;
        Ok(())
    }

    /// The objective that `size` must reach for the criterion to choose it, if its best subset so
    /// far does not. Under a ridge the criterion does not follow the objective, so there is none.
    fn ceiling(&self, size: usize) -> Option<f64> {
        let (problem, rows) = (self.problem, self.problem.rows as f64);
        let penalty = |size| {
            size_penalty(
                self.settings.criterion,
                (problem.forced().len() + size, 0),
                problem.rows,
                problem.candidates,
            )
        };
        let residual_to_match = |other: usize| {
            let fit = self.lists[other].best()?;
            Some(fit.residual * ((penalty(other) - penalty(size)) / (2.0 * rows)).exp())
        };
        let needed = (*self.sizes.start()..=self.last_size())
            .filter_map(residual_to_match)
            .reduce(f64::min)?;
        // The margin also lets in any exact fit, which wins whatever its score.
        let limit = self.lists[size].tie_limit(needed, MAX_TIE_WEIGHT);
        let falls_short = self.lists[size].best().is_none_or(|best| limit < best.residual);
        (!problem.has_ridge && falls_short).then_some(limit * limit)
    }

    fn goal(&self, size: usize, ceiling: f64, expected_work: f64) -> Goal {
        let heaviest = self.lists[size].ranked().map(|fit| fit.weight).fold(1.0, f64::max);
        Goal {
            size,
            ceiling,
            tie_weight: TIE_WEIGHT_GROWTH * heaviest,
            pruning: self.settings.pruning,
            expected_work,
        }
    }

    /// The ranked subsets alone: what else a shortlist holds depends on the device.
    fn seeds(&self, size: usize, top: usize) -> Shortlist {
        let mut seeds = Shortlist::new(top, self.problem.rounding());
        self.lists[size].ranked().for_each(|fit| seeds.offer(fit.clone()));
        seeds
    }

    fn forecast(&self, size: usize, ceiling: f64) -> f64 {
        let count = binomial(self.problem.free, size);
        if count * refit_work(self.problem, size) < TRIFLE || !self.settings.pruning {
            return count;
        }
        if size < LEAF_SIZE || self.problem.free > WIDEST_FORECAST {
            let threshold = self
                .seeds(size, self.settings.top)
                .threshold(self.goal(size, ceiling, count).tie_weight);
            return if count > BUDGET {
                count
            } else {
                flat_forecast(self.problem, size, threshold.min(ceiling))
            };
        }
        let gram = self.reference.get_or_init(|| Projection::of_all(self.problem).plain_gram());
        let (goal, seeds) = (self.goal(size, ceiling, count), self.seeds(size, self.settings.top));
        Search::new(self.problem, gram, &self.dependent, &Monitor::default(), goal, seeds)
            .forecast()
    }

    /// Searches all subsets of `size`. Under a finite `ceiling` that proves either the best of
    /// them, or only that none reaches it.
    fn prove(&mut self, size: usize, ceiling: f64, work: f64, later: f64) -> Result<()> {
        // A device's matrix may be less precise than the forecast's, and would then prune far less.
        let gram = self.reference.get().unwrap_or(self.screen.gram());
        let mut goal = self.goal(size, ceiling, work);
        let mut list = self.seeds(size, if ceiling.is_finite() { 1 } else { self.settings.top });
        if ceiling.is_finite() {
            goal.ceiling = list.tie_limit(ceiling.sqrt(), MAX_TIE_WEIGHT).powi(2);
        }
        loop {
            self.monitor.expect("search", Some(self.problem.forced().len() + size), work, later);
            let search = Search::new(self.problem, gram, &self.dependent, self.monitor, goal, list);
            self.screen.search(&search, search.root())?;
            let tally;
            (list, tally) = search.finish();
            self.tally += tally;
            if self.is_stopped() || list.leading_weight() <= goal.tie_weight {
                break;
            }
            goal.tie_weight = MAX_TIE_WEIGHT;
        }
        if list.least_residual().powi(2) > ceiling {
            self.ruled_out[size] = !self.interrupted;
        } else {
            // Under a ceiling only the best was sought, and what else was met depends on the device.
            self.lists[size].merge(if ceiling.is_finite() { list.into_best() } else { list });
            self.proved[size] = !self.interrupted;
        }
        Ok(())
    }
}

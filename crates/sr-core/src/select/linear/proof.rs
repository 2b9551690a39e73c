//! The exact search of one size of plain candidates, and its budget.

use sr_model::Result;

use super::refit::LinearEvaluator;
use crate::backend::Batch;
use crate::linalg::binomial;
use crate::problem::{MAX_TIE_WEIGHT, Shortlist};
use crate::run::Monitor;
use crate::search::{Goal, LEAF_SIZE, Search, Split, flat_forecast, refit_work};
use crate::select::evaluator::{Proof, SizeSearch};
use crate::settings::Prove;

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

/// The diagonal bound is tried first, for this share of the work that the kernels are expected to need, but no more
/// than `FIRST_TRY`. A size that `auto` would otherwise leave open gets `QUICK_TRY`.
const SHARE_OF_TRY: f64 = 1.0 / 4.0;
const QUICK_TRY: f64 = TRIFLE / 4.0;
const FIRST_TRY: f64 = BUDGET / 4.0;
/// Among nearly orthogonal candidates it gets so much before any forecast, if there are so many subsets.
const BLIND_TRY: f64 = TRIFLE / 30.0;
const FEWEST_TO_RELAX: f64 = 1e7;
/// Or it gets this multiple of what it needed for the last size.
const GROWTH: f64 = 4.0;
/// It goes on for this share of a longer search. That leaves a GPU's kernel most of its lead over the host.
const SHARE_OF_LONG_TRY: f64 = 1.0 / 200.0;

/// How the subsets of a size are settled.
#[derive(Clone, Copy)]
enum Method {
    /// By the device's kernels, with the work that is expected of this size and of later ones.
    Sweep { work: f64, later: f64 },
    /// By the diagonal bound, for at most so much work. What `auto` proves within its budget must not depend on the
    /// device, so it keeps to the host.
    Relax { budget: f64, is_on_host: bool },
}

impl LinearEvaluator<'_> {
    pub(super) fn prove_size(&mut self, search: &SizeSearch) -> Result<Proof> {
        let has_ceiling =
            |evaluator: &Self| evaluator.ceiling(search.size, &search.rivals).is_some();
        let fell_short = self.settings.top > 1 && has_ceiling(self);
        match self.prove_once(search)? {
            // A search under a ceiling has found a model that may be chosen, but not its runners-up.
            Proof::Open if fell_short && !has_ceiling(self) && !self.stop.is_stopped() => {
                self.prove_once(search)
            }
            proof => Ok(proof),
        }
    }

    fn prove_once(&mut self, search: &SizeSearch) -> Result<Proof> {
        let unlimited = Method::Relax { budget: f64::INFINITY, is_on_host: search.is_budgeted };
        if self.settings.relaxes_all
            && self.prove(search.size, f64::INFINITY, unlimited)? == Proof::Proved
        {
            Ok(Proof::Proved)
        } else if search.is_budgeted {
            self.prove_within_budget(search)
        } else {
            self.prove_at_any_cost(search)
        }
    }

    fn prove_within_budget(&mut self, search: &SizeSearch) -> Result<Proof> {
        let budget = if self.problem.is_screened() { SCREENED_BUDGET } else { BUDGET };
        let (size, work) = (search.size, self.forecast(search.size, f64::INFINITY));
        if size < LEAF_SIZE {
            return if work <= budget { self.score_all(size) } else { Ok(Proof::Open) };
        }
        let may_skip = work > TRIFLE.min(budget) && !self.settings.proves_every_size;
        let (ceiling, work) = match self.ceiling(size, &search.rivals).filter(|_| may_skip) {
            Some(ceiling) => (ceiling, self.forecast(size, ceiling)),
            None => (f64::INFINITY, work),
        };
        let most = if work <= budget { FIRST_TRY } else { QUICK_TRY };
        match self.try_diagonal(size, ceiling, work, most, true)? {
            Proof::Open if work <= budget => {
                self.prove(size, ceiling, Method::Sweep { work, later: 0.0 })
            }
            proof => Ok(proof),
        }
    }

    fn prove_at_any_cost(&mut self, search: &SizeSearch) -> Result<Proof> {
        let &SizeSearch { size, ref rivals, .. } = search;
        let may_skip = self.settings.prove == Prove::Best && !self.settings.proves_every_size;
        let ceiling_of = |evaluator: &Self, size| {
            may_skip.then(|| evaluator.ceiling(size, rivals)).flatten().unwrap_or(f64::INFINITY)
        };
        // What is still to come, so that a hopeless search can say so at once.
        if self.outlook.is_empty() {
            self.outlook = vec![(Proof::Open, 0.0); size];
            for later in size..=*rivals.end() {
                let outlook = self.first_try(later, ceiling_of(self, later))?;
                self.outlook.push(outlook);
            }
        }
        let work = match self.outlook.get(size).copied().unwrap_or((Proof::Open, 0.0)) {
            (Proof::Open, _) if size < LEAF_SIZE => return self.score_all(size),
            (Proof::Open, work) => work,
            (proof, _) => return Ok(proof),
        };
        let later =
            self.outlook.iter().take(rivals.end() + 1).skip(size + 1).map(|(_, work)| work).sum();
        let (ceiling, budget) = (ceiling_of(self, size), SHARE_OF_LONG_TRY * work);
        if budget > FIRST_TRY {
            self.devices.monitor.expect(
                "search",
                Some(self.problem.forced().len() + size),
                work,
                later,
            );
            if let proof @ (Proof::Proved | Proof::RuledOut) =
                self.prove(size, ceiling, Method::Relax { budget, is_on_host: false })?
            {
                return Ok(proof);
            }
        }
        self.prove(size, ceiling, Method::Sweep { work, later })
    }

    /// What the diagonal bound soon shows of `size`, and the work that is expected of the kernels after it.
    fn first_try(&mut self, size: usize, ceiling: f64) -> Result<(Proof, f64)> {
        let count = binomial(self.problem.free, size);
        let budget = (SHARE_OF_TRY * count).min(BLIND_TRY.max(GROWTH * self.last_relaxed_work));
        if size >= LEAF_SIZE
            && count > FEWEST_TO_RELAX
            && budget > Split::work(self.problem.free)
            && Split::promises_much(self.screen()?.gram())
            && let proof @ (Proof::Proved | Proof::RuledOut) =
                self.prove(size, ceiling, Method::Relax { budget, is_on_host: false })?
        {
            return Ok((proof, 0.0));
        }
        if count < BUDGET {
            return Ok((Proof::Open, count));
        }
        let work = self.forecast(size, ceiling);
        let proof = self.try_diagonal(size, ceiling, work, FIRST_TRY, false)?;
        Ok((proof, if proof == Proof::Open { work } else { 0.0 }))
    }

    /// Tries the diagonal bound if the kernels would need much `work`. After each failure it gets less.
    fn try_diagonal(
        &mut self,
        size: usize,
        ceiling: f64,
        work: f64,
        most: f64,
        is_on_host: bool,
    ) -> Result<Proof> {
        let share = SHARE_OF_TRY * work;
        if size < LEAF_SIZE || work < TRIFLE || share < Split::work(self.problem.free) {
            return Ok(Proof::Open);
        }
        let budget = share.min(most) / 3f64.powi(self.failed_tries);
        let proof = self.prove(size, ceiling, Method::Relax { budget, is_on_host })?;
        self.failed_tries = if proof == Proof::Open { self.failed_tries + 1 } else { 0 };
        Ok(proof)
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
        let gram = self.resident.reference(problem);
        Search::new(problem, gram, &self.dependent, &Monitor::default(), goal, seeds).forecast()
    }

    /// Searches all subsets of `size`. Under a finite `ceiling` that proves either the best of
    /// them, or only that none reaches it.
    fn prove(&mut self, size: usize, ceiling: f64, method: Method) -> Result<Proof> {
        let (problem, monitor, screen) = (self.problem, self.devices.monitor, self.screen()?);
        let (gram, split, work) = match method {
            // A device's matrix may be less precise than the forecast's, and would then prune far less.
            Method::Sweep { work, .. } => {
                (self.resident.reference.get().unwrap_or(screen.gram()), None, work)
            }
            Method::Relax { .. }
                if problem.is_screened() || !self.settings.pruning || self.stop.is_stopped() =>
            {
                return Ok(Proof::Open);
            }
            Method::Relax { budget, .. } => match self.resident.split(problem, self.devices)? {
                Some(split) => (split.gram(), Some(split), budget),
                None => return Ok(Proof::Open),
            },
        };
        let mut goal = self.goal(size, ceiling, work);
        let mut list = self.seeds(size, if ceiling.is_finite() { 1 } else { self.settings.top });
        if ceiling.is_finite() {
            goal.ceiling = list.tie_limit(ceiling.sqrt(), MAX_TIE_WEIGHT).powi(2);
        }
        let unsettled = loop {
            if let Method::Sweep { work, later } = method {
                monitor.expect("search", Some(problem.forced().len() + size), work, later);
            }
            let search = Search::new(problem, gram, &self.dependent, monitor, goal, list);
            let unsettled = match split {
                Some(split) => search.relax(
                    split,
                    work,
                    self.devices.host,
                    |batch, node_work| match method {
                        Method::Relax { is_on_host: false, .. } => {
                            screen.relax(split, batch, node_work, monitor)
                        }
                        _ => Ok(()),
                    },
                )?,
                None => screen.search(&search, search.root()).map(|()| None)?,
            };
            let tally;
            (list, tally) = search.finish();
            self.tally += tally;
            if split.is_some() {
                self.last_relaxed_work = if unsettled.is_none() { tally.work } else { 0.0 };
            }
            if self.stop.is_stopped()
                || unsettled.is_some()
                || list.leading_weight() <= goal.tie_weight
            {
                break unsettled;
            }
            goal.tie_weight = MAX_TIE_WEIGHT;
        };
        let is_open = self.stop.interrupted.get() || unsettled.is_some();
        let least = list.least_residual().powi(2);
        if let Some(floor) = unsettled.or((!is_open).then_some(least)) {
            self.floors[size] = self.floors[size].max(floor.min(least).min(ceiling));
        }
        if least <= ceiling {
            // Under a ceiling only the best was sought, and what else was met depends on the device.
            self.lists[size].merge(if ceiling.is_finite() { list.into_best() } else { list });
        }
        Ok(match is_open {
            true => Proof::Open,
            false if least > ceiling => Proof::RuledOut,
            false if ceiling.is_finite() && self.settings.top > 1 => Proof::Open,
            false => Proof::Proved,
        })
    }
}

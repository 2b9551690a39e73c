//! The answers to a strategy, where some candidates have parameters.

use std::ops::RangeInclusive;

use sr_model::internal::{counted, setting_error};
use sr_model::{Error, Result};

use super::ranking::{Trial, TrialFit, VarProEvaluator};
use super::swarm::Effort;
use crate::linalg::{binomial, unrank};
use crate::problem::{Judge, VarProSolution};
use crate::run::Tally;
use crate::select::evaluator::{
    GreedySteps, Proof, SizeSearch, SubsetEvaluator, SubsetFit, by_falling_magnitude, sorted,
    without,
};
use crate::select::moves::extensions;
use crate::select::{Job, Outcome, Standing, fit_all_independent, select};
use crate::settings::Settings;

/// The counted work up to which `auto` tries every parametric subset of a size.
const BUDGET: f64 = 1.5e9;
/// Subsets are searched in batches of about this work, between which a stop is noticed.
const BATCH_WORK: f64 = 2e9;
/// Ranks are exact up to here, which would take years.
const MOST_RANKS: f64 = 7e13;
const LARGEST_BATCH: usize = 4096;
/// From a larger subset, `backward` tries to remove only the parametric and the weakest few terms.
const LARGEST_FULLY_TRIED: usize = 24;
const WEAKEST_FEW: usize = 3;
/// A thorough search that lowers the score by this much has found a basin that the strategy missed.
const NEW_BASIN: f64 = 1.0;

/// The error of parameters for which no term can be fitted.
pub(crate) fn no_fit() -> Error {
    setting_error(
        "param",
        "no values within the bounds make the terms finite on every row, independent and not all \
         zero; check the terms' domains, and narrow the bounds",
    )
}

impl VarProEvaluator<'_> {
    /// The free candidates, parametric ones included.
    fn free(&self) -> usize {
        self.problem.free + self.job.candidates.parametric.len()
    }

    fn offer(&mut self, trial: Trial) {
        if self.admits(&trial)
            && let Some(list) = self.lists.get_mut(trial.subset.len())
        {
            trial.enter(list, self.job.settings.top);
        }
    }

    /// The counted work of searching a subset of `size` with one parametric term.
    fn typical_work(&self, size: usize) -> f64 {
        self.swarm.least_work(self.problem.forced().len() + size)
    }

    /// The `most` best of `subsets`, which have one size. A stop lets the first batch finish.
    fn best_of(
        &mut self,
        subsets: impl IntoIterator<Item = Vec<u32>>,
        most: usize,
    ) -> Result<Vec<Trial>> {
        let (mut subsets, mut ranked) = (subsets.into_iter().peekable(), Vec::new());
        while let Some(size) = subsets.peek().map(Vec::len) {
            let count = ((BATCH_WORK / self.typical_work(size)) as usize).clamp(64, LARGEST_BATCH);
            let batch: Vec<Vec<u32>> = subsets.by_ref().take(count).collect();
            let done = batch.len() as f64;
            for trial in self.rank(batch, most)? {
                trial.enter(&mut ranked, most);
            }
            self.stop.monitor.advance(Tally { scored: done, pruned: 0.0, work: done });
            if subsets.peek().is_some() && self.stop.is_stopped() {
                break;
            }
        }
        Ok(ranked)
    }

    /// Enters the best of `subsets`, which rise and have one size, in their list.
    fn enter_best(&mut self, subsets: impl IntoIterator<Item = Vec<u32>>) -> Result<bool> {
        let best = self.best_of(subsets, self.job.settings.top)?;
        best.into_iter().for_each(|trial| self.offer(trial));
        Ok(!self.stop.interrupted.get())
    }

    /// There are none after a stop, unless nothing is `chosen` yet.
    fn additions(&self, chosen: &[u32]) -> Vec<Vec<u32>> {
        let free = if !chosen.is_empty() && self.stop.is_stopped() { 0 } else { self.free() };
        extensions(chosen, chosen, free).chunks(chosen.len() + 1).map(sorted).collect()
    }

    /// The ranks of the parametric subsets of `size`. In colexicographic order, the plain ones come first.
    fn parametric_ranks(&self, size: usize) -> [f64; 2] {
        [binomial(self.problem.free, size), binomial(self.free(), size)]
    }

    /// The fit of the rising `subset` after a quick search.
    fn solve(&mut self, subset: &[u32]) -> Result<Option<Box<VarProSolution>>> {
        Ok(match self.search_one(subset, Effort::QUICK)? {
            Some((Trial { solution: TrialFit::Parametric(solution), .. }, _)) => Some(solution),
            _ => None,
        })
    }

    /// Searches the parameters of `subset` thoroughly. Its score is infinite if it is inadmissible.
    fn search_thoroughly(&mut self, subset: &[u32]) -> Result<Option<f64>> {
        let Some((trial, is_settled)) = self.search_one(subset, Effort::THOROUGH)? else {
            return Ok(None);
        };
        let score = if self.admits(&trial) { trial.score } else { f64::INFINITY };
        self.confirmed = Some((subset.to_vec(), is_settled));
        self.offer(trial);
        Ok(Some(score))
    }
}

impl GreedySteps for VarProEvaluator<'_> {
    fn best_additions(&mut self, chosen: &[u32], count: usize) -> Result<Vec<u32>> {
        let added =
            |trial: Trial| trial.subset.into_iter().find(|candidate| !chosen.contains(candidate));
        Ok(self.best_of(self.additions(chosen), count)?.into_iter().filter_map(added).collect())
    }

    fn fit(&mut self, subset: &[u32]) -> Result<Option<SubsetFit>> {
        let (subset, varpro) = (sorted(subset), self.swarm.varpro);
        if !self.is_parametric(&subset) {
            return Ok(SubsetFit::of_plain(&mut Judge::default(), self.problem, &subset));
        }
        Ok(self.solve(&subset)?.map(|solution| {
            let coefficients = &solution.raw_coefficients(varpro)[self.problem.forced().len()..];
            SubsetFit {
                by_coefficient: by_falling_magnitude(&subset, coefficients),
                residual: solution.objective.sqrt() * varpro.sets[0].norm,
                is_exact: solution.is_exact(),
                is_admissible: self.allows(&subset) && solution.is_admissible(varpro),
                wrong_sign: None,
            }
        }))
    }
}

impl SubsetEvaluator for VarProEvaluator<'_> {
    fn best(&self, size: usize) -> Option<Vec<u32>> {
        self.lists[size].first().map(|trial| trial.subset.clone())
    }

    fn is_exact(&self, size: usize) -> bool {
        self.lists[size].first().is_some_and(|trial| trial.is_exact)
    }

    fn consider(&mut self, size: usize, subsets: &[u32]) -> Result<bool> {
        let subsets = subsets.chunks(size).map(sorted);
        let unseen: Vec<_> = subsets.filter(|subset| self.seen.insert(subset.clone())).collect();
        self.enter_best(unseen)
    }

    fn consider_one(&mut self, subset: &[u32]) -> Result<()> {
        let is_new =
            self.seen.insert(sorted(subset)) && subset.len() + self.problem.forced().len() > 0;
        self.enter_best(is_new.then(|| sorted(subset))).map(drop)
    }

    fn consider_only(&mut self, subset: &[u32]) -> Result<()> {
        self.tally.scored += 1.0;
        self.search_thoroughly(subset)?.ok_or_else(no_fit)?;
        self.stop.is_stopped();
        Ok(())
    }

    fn consider_additions(&mut self, chosen: &[u32], _: usize) -> Result<bool> {
        self.enter_best(self.additions(chosen))
    }

    fn independent_candidates(&mut self) -> Result<Vec<u32>> {
        let (problem, parameters) = (self.problem, self.job.candidates.parameters.len());
        let terms = problem.forced().len() + self.free();
        if terms + parameters >= problem.rows {
            let message = format!(
                "{} needs more rows than candidates and parameters, but there are {}, {} and {}",
                self.job.settings.strategy,
                counted(problem.rows, "row"),
                counted(terms, "candidate"),
                counted(parameters, "parameter")
            );
            return Err(setting_error("strategy", message));
        }
        let plain = fit_all_independent(problem, &mut Judge::default()).subset;
        Ok(plain.into_iter().chain(problem.free as u32..self.free() as u32).collect())
    }

    fn without_weakest(&mut self, subset: &[u32]) -> Result<Option<Vec<u32>>> {
        let (varpro, forced) = (self.swarm.varpro, self.problem.forced().len());
        let by_importance = |solution: Box<VarProSolution>| {
            by_falling_magnitude(subset, &solution.importances(varpro)[forced..])
        };
        let is_large = subset.len() > LARGEST_FULLY_TRIED;
        let falling = if is_large { self.solve(subset)?.map(by_importance) } else { None };
        let is_tried = |&place: &usize| {
            let is_weak = |all: &Vec<u32>| all[all.len() - WEAKEST_FEW..].contains(&subset[place]);
            falling.as_ref().is_none_or(is_weak) || self.is_parametric(&subset[place..=place])
        };
        let smaller: Vec<_> =
            (0..subset.len()).rev().filter(is_tried).map(|place| without(subset, place)).collect();
        if let Some(best) = self.best_of(smaller, 1)?.pop() {
            return Ok(Some(best.subset));
        }
        // Under rules, a still smaller subset may be admissible.
        let Some(rules) = self.rules else { return Ok(None) };
        let weakest = self.solve(subset)?.and_then(|solution| by_importance(solution).pop());
        Ok(weakest.map(|weakest| rules.without(subset, weakest)))
    }

    /// The plain candidates alone are searched on their Gram matrix, so that a parametric term
    /// that is of no use costs no plain law its place.
    fn consider_seeds(&mut self, largest: usize) -> Result<Vec<Vec<u32>>> {
        let (problem, Job { settings, devices, .. }) = (self.problem, self.job);
        if problem.target() == 0 {
            return Ok(Vec::new());
        }
        let max_terms = (problem.forced().len() + largest).min(problem.target());
        let Outcome { fits, course } =
            select(problem, &Settings { min_terms: 1, max_terms, ..settings.clone() }, devices)?;
        self.tally += course.tally;
        self.stop.interrupted.set(self.stop.interrupted.get() || course.interrupted);
        let seeds = fits.iter().map(|(fit, _)| fit.subset.clone()).collect();
        fits.into_iter().for_each(|(fit, _)| self.offer(self.plain_trial(fit)));
        Ok(seeds)
    }

    fn needs_seed(&self, search: &SizeSearch) -> bool {
        let [first, end] = self.parametric_ranks(search.size);
        search.is_budgeted && (end - first) * self.typical_work(search.size) > BUDGET
    }

    fn search_size(&mut self, search: &SizeSearch) -> Result<Proof> {
        if self.needs_seed(search) {
            return Ok(Proof::Open);
        }
        let (size, free) = (search.size, self.free());
        let [first, end] = self.parametric_ranks(size);
        let terms = self.problem.forced().len() + size;
        if end > MOST_RANKS {
            let message = format!("there are too many subsets of {terms} terms to try each");
            return Err(setting_error("strategy", message));
        }
        self.stop.monitor.expect("optimise", Some(terms), end - first, 0.0);
        let is_finished = self.enter_best((first as u64..end as u64).map(|rank| {
            let mut subset = vec![0; size];
            unrank(rank, free, &mut subset);
            subset.reverse();
            subset
        }))?;
        Ok(if is_finished { Proof::Proved } else { Proof::Open })
    }

    /// A thorough search of the favourite's parameters may find a basin that the strategy missed.
    fn confirm(&mut self, sizes: RangeInclusive<usize>) -> Result<bool> {
        let standing = |best: &Trial| Standing::new(best.subset.len(), best.score, best.is_exact);
        let leaders = sizes.filter_map(|size| self.lists[size].first());
        let favourite = Standing::favourite(leaders.map(|best| (&best.subset, standing(best))));
        let Some((subset, Standing::Scored(score))) = favourite else { return Ok(true) };
        let is_known = self.confirmed.as_ref().is_some_and(|(confirmed, _)| confirmed == subset);
        if is_known || !self.is_parametric(subset) || self.stop.is_stopped() {
            return Ok(true);
        }
        let subset = subset.clone();
        self.seen.clear();
        Ok(self.search_thoroughly(&subset)?.is_none_or(|thorough| thorough >= score - NEW_BASIN))
    }
}

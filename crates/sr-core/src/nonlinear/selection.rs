//! The strategies, where some candidates have parameters.
//!
//! Sizes in this module count free candidates, without the forced ones.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use sr_model::internal::{counted, setting_error};
use sr_model::{ErrorKind, Result};

use super::no_fit;
use super::ranking::{Ranker, Solution, Trial};
use super::solved::Solved;
use super::swarm::Effort;
use crate::combinations::{binomial, unrank};
use crate::job::Job;
use crate::monitor::Tally;
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};
use crate::strategy;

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
const MOST_RESTARTS: usize = 2;

pub(super) struct Selection<'a> {
    job: Job<'a>,
    problem: &'a Problem,
    pub(super) ranker: Ranker<'a>,
    /// The free candidates, parametric ones included.
    count: usize,
    sizes: RangeInclusive<usize>,
    /// One for each size from 0, best first.
    lists: Vec<Vec<Trial>>,
    /// The parametric subsets that were searched.
    seen: HashSet<Vec<u32>>,
    /// The candidates that forward steps added, in that order.
    pub(super) path: Vec<u32>,
    pub(super) left_out: Vec<u32>,
    pub(super) interrupted: bool,
    /// Whether the search of the chosen model's parameters settled.
    pub(super) is_settled: bool,
}

fn with(subset: &[u32], candidate: u32) -> Vec<u32> {
    let (before, after) = subset.split_at(subset.partition_point(|&other| other < candidate));
    [before, &[candidate], after].concat()
}

fn without(subset: &[u32], candidate: u32) -> Vec<u32> {
    subset.iter().copied().filter(|&other| other != candidate).collect()
}

impl<'a> Selection<'a> {
    pub(super) fn new(job: Job<'a>, problem: &'a Problem, ranker: Ranker<'a>) -> Result<Self> {
        let count = problem.free + ranker.landscape().form.terms.len();
        let sizes = match job.settings.strategy {
            Strategy::Full => 0..=count,
            _ => strategy::sizes(problem, problem.forced().len() + count, job.settings)?,
        };
        Ok(Self {
            job,
            problem,
            ranker,
            count,
            lists: vec![Vec::new(); sizes.end() + 1],
            sizes,
            seen: HashSet::new(),
            path: Vec::new(),
            left_out: Vec::new(),
            interrupted: false,
            is_settled: true,
        })
    }

    /// Runs the strategy, and returns its trials by size and rank.
    pub(super) fn run(&mut self) -> Result<Vec<Trial>> {
        let result = match self.job.settings.strategy {
            Strategy::Full => self.fit_all(),
            _ => self.search_until_confirmed(),
        };
        match result {
            Err(stop) if stop.kind() == ErrorKind::Cancelled => self.interrupted = true,
            result => result?,
        }
        Ok(self.lists[*self.sizes.start()..=self.last_size()].concat())
    }

    /// Searches the favourite's parameters thoroughly, and starts again if that finds a new basin.
    fn search_until_confirmed(&mut self) -> Result<()> {
        for _ in 0..=MOST_RESTARTS {
            self.consider((!self.problem.forced().is_empty()).then(Vec::new))?;
            match self.job.settings.strategy {
                Strategy::Auto | Strategy::Exhaustive => self.search_widely()?,
                Strategy::Backward => self.step_backward()?,
                Strategy::Aols => self.add_in_rounds()?,
                _ => self.step_forward()?,
            }
            let leaders = self.sizes.clone().filter_map(|size| self.lists[size].first());
            let favourite = leaders.reduce(|best, next| if next.beats(best) { next } else { best });
            let Some(favourite) = favourite.cloned() else { break };
            if self.is_stopped()
                || favourite.is_exact
                || !self.ranker.is_parametric(&favourite.subset)
            {
                break;
            }
            let Some((trial, is_settled)) =
                self.ranker.solve(&favourite.subset, Effort::THOROUGH)?
            else {
                break;
            };
            let is_new = self.ranker.admits(&trial) && trial.score < favourite.score - NEW_BASIN;
            self.is_settled = is_settled;
            self.offer(trial);
            if !is_new {
                break;
            }
            self.seen.clear();
        }
        Ok(())
    }

    fn offer(&mut self, trial: Trial) {
        if self.ranker.admits(&trial)
            && let Some(list) = self.lists.get_mut(trial.subset.len())
        {
            trial.enter(list, self.job.settings.top);
        }
    }

    /// The largest size that is still of interest.
    fn last_size(&self) -> usize {
        let is_final = |&size: &usize| self.lists[size].first().is_some_and(|best| best.is_exact);
        self.sizes.clone().find(is_final).unwrap_or(*self.sizes.end())
    }

    fn is_stopped(&mut self) -> bool {
        self.interrupted |= self.job.devices.monitor.is_stopped();
        self.interrupted
    }

    /// The counted work of searching a subset of `size` with one parametric term.
    fn typical_work(&self, size: usize) -> f64 {
        self.ranker.swarm.least_work(self.problem.forced().len() + size)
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
            self.ranker
                .rank(batch, most)?
                .into_iter()
                .for_each(|trial| trial.enter(&mut ranked, most));
            self.job.devices.monitor.advance(Tally { scored: done, pruned: 0.0, work: done });
            if subsets.peek().is_some() && self.is_stopped() {
                break;
            }
        }
        Ok(ranked)
    }

    /// Enters the best of `subsets` in the list of their size, and returns the very best.
    fn consider(
        &mut self,
        subsets: impl IntoIterator<Item = Vec<u32>>,
    ) -> Result<Option<Vec<u32>>> {
        let ranked = self.best_of(subsets, self.job.settings.top)?;
        let best = ranked.first().map(|trial| trial.subset.clone());
        ranked.into_iter().for_each(|trial| self.offer(trial));
        Ok(best)
    }

    fn additions(&self, subset: &[u32]) -> Vec<Vec<u32>> {
        let others = (0..self.count as u32).filter(|candidate| !subset.contains(candidate));
        others.map(|candidate| with(subset, candidate)).collect()
    }

    fn step_forward(&mut self) -> Result<()> {
        let mut chosen = Vec::new();
        self.path.clear();
        if self.ranker.rules.is_some() {
            return self.step_within_rules();
        }
        while chosen.len() < self.last_size() && (chosen.is_empty() || !self.is_stopped()) {
            let Some(best) = self.consider(self.additions(&chosen))? else { break };
            self.path.extend(best.iter().find(|candidate| !chosen.contains(candidate)));
            chosen = best;
        }
        Ok(())
    }

    /// Each addition, with all that it needs, to the best subset of each size in turn.
    fn step_within_rules(&mut self) -> Result<()> {
        for size in 0..*self.sizes.end() {
            if size >= self.last_size() || (size > 0 && self.is_stopped()) {
                break;
            }
            let best = |lists: &[Vec<Trial>], size: usize| {
                lists[size].first().map(|own| own.subset.clone())
            };
            let Some(base) = best(&self.lists, size).or((size == 0).then(Vec::new)) else {
                continue;
            };
            let rules = self.ranker.rules.iter();
            let mut larger: Vec<Vec<u32>> = rules
                .flat_map(|rules| {
                    self.additions(&base).into_iter().filter_map(|own| rules.completed(own))
                })
                .filter(|own| own.len() <= *self.sizes.end())
                .collect();
            larger.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
            larger.dedup();
            for subsets in larger.chunk_by(|a, b| a.len() == b.len()) {
                self.consider(subsets.iter().cloned())?;
            }
            for added in best(&self.lists, size + 1).into_iter().flatten() {
                self.path.extend((!self.path.contains(&added)).then_some(added));
            }
        }
        Ok(())
    }

    /// The plain candidates alone, on the Gram path.
    fn select_plain(&mut self, settings: &Settings) -> Result<Vec<Trial>> {
        if self.problem.target() == 0 {
            return Ok(Vec::new());
        }
        let devices = self.job.devices;
        let outcome = strategy::select(self.problem, settings, devices.backend, devices.monitor)?;
        self.ranker.tally += outcome.tally;
        self.interrupted |= outcome.interrupted;
        self.left_out = outcome.left_out;
        Ok(outcome.fits.into_iter().map(|(fit, _)| self.ranker.plain_trial(fit)).collect())
    }

    /// `auto` and `exhaustive`.
    fn search_widely(&mut self) -> Result<()> {
        let (settings, free) = (self.job.settings, self.problem.free);
        self.step_forward()?;
        let max_terms = (self.problem.forced().len() + self.last_size()).min(self.problem.target());
        let plain = self.select_plain(&Settings { min_terms: 1, max_terms, ..settings.clone() })?;
        plain.iter().for_each(|trial| self.offer(trial.clone()));
        for size in (*self.sizes.start()).max(2)..=*self.sizes.end() {
            if size > self.last_size() || self.is_stopped() {
                break;
            }
            // In colexicographic order, the plain subsets come first.
            let (count, (first, end)) =
                (self.count, (binomial(free, size), binomial(self.count, size)));
            if settings.strategy == Strategy::Exhaustive
                || (end - first) * self.typical_work(size) <= BUDGET
            {
                let terms = self.problem.forced().len() + size;
                self.job.devices.monitor.expect("optimise", Some(terms), end - first, 0.0);
                if end > MOST_RANKS {
                    return Err(setting_error(
                        "strategy",
                        format!("there are too many subsets of {terms} terms to try each"),
                    ));
                }
                self.consider((first as u64..end as u64).map(|rank| {
                    let mut subset = vec![0; size];
                    unrank(rank, count, &mut subset);
                    subset.reverse();
                    subset
                }))?;
                continue;
            }
            let smaller = plain.iter().find(|trial| trial.subset.len() == size - 1);
            let smaller = smaller.into_iter().chain(self.lists[size - 1].first());
            self.swap_from(
                size,
                smaller.flat_map(|trial| self.additions(&trial.subset)).collect(),
            )?;
        }
        // A term that greedy steps took too early is often shed only once its betters are in.
        for size in ((*self.sizes.start()).max(2)..self.last_size()).rev() {
            let is_complete = settings.strategy == Strategy::Exhaustive
                || (binomial(self.count, size) - binomial(free, size)) * self.typical_work(size)
                    <= BUDGET;
            if let Some(Trial { subset, .. }) =
                self.lists[size + 1].first().filter(|_| !is_complete)
            {
                self.swap_from(size, subset.iter().map(|&own| without(subset, own)).collect())?;
            }
        }
        Ok(())
    }

    /// Tries `subsets`, and then each swap in the best of `size`, for as long as any is new.
    fn swap_from(&mut self, size: usize, mut subsets: Vec<Vec<u32>>) -> Result<()> {
        let mut swapped = None;
        while !self.is_stopped() {
            subsets.retain(|subset| {
                self.ranker.is_parametric(subset) && self.seen.insert(subset.clone())
            });
            self.consider(std::mem::take(&mut subsets))?;
            let best = self.lists[size].first().map(|trial| trial.subset.clone());
            let Some(best) = best.filter(|best| swapped.as_ref() != Some(best)) else { break };
            subsets.extend(best.iter().flat_map(|&own| self.additions(&without(&best, own))));
            subsets.retain(|subset| *subset != best);
            swapped = Some(best);
        }
        Ok(())
    }

    /// Every parametric candidate, and every plain one that does not depend on earlier ones.
    fn all_candidates(&mut self) -> Result<Vec<u32>> {
        let (settings, form) = (self.job.settings, &self.ranker.landscape().form);
        let terms = self.problem.forced().len() + self.count;
        if terms + form.bounds.len() >= self.problem.rows {
            return Err(setting_error(
                "strategy",
                format!(
                    "{} needs more rows than candidates and parameters, but there are {}, {} and {}",
                    settings.strategy,
                    counted(self.problem.rows, "row"),
                    counted(terms, "candidate"),
                    counted(form.bounds.len(), "parameter")
                ),
            ));
        }
        self.select_plain(&Settings { strategy: Strategy::Full, ..settings.clone() })?;
        let all = (0..self.count as u32).filter(|own| !self.left_out.contains(own)).collect();
        Ok(self.ranker.rules.iter().fold(all, |all, rules| rules.attainable(all)))
    }

    fn fit_all(&mut self) -> Result<()> {
        let all = self.all_candidates()?;
        let (trial, is_settled) = self.ranker.solve(&all, Effort::THOROUGH)?.ok_or_else(no_fit)?;
        self.ranker.tally.scored += 1.0;
        self.is_settled = is_settled;
        self.is_stopped();
        self.offer(trial);
        Ok(())
    }

    /// The fit of `subset`, and its candidates by the falling magnitude of their `figures`.
    fn figures(
        &mut self,
        subset: &[u32],
        figures: impl Fn(&Solved) -> Vec<f64>,
    ) -> Result<Option<(Box<Solved>, Vec<u32>)>> {
        let Some((Trial { solution: Solution::Parametric(solved), .. }, _)) =
            self.ranker.solve(subset, Effort::QUICK)?
        else {
            return Ok(None);
        };
        let figures = figures(&solved).split_off(self.problem.forced().len());
        let mut order: Vec<usize> = (0..subset.len()).collect();
        order.sort_by(|&a, &b| figures[b].abs().total_cmp(&figures[a].abs()));
        Ok(Some((solved, order.into_iter().map(|own| subset[own]).collect())))
    }

    fn step_backward(&mut self) -> Result<()> {
        let (mut subset, landscape) = (self.all_candidates()?, self.ranker.landscape());
        self.consider([subset.clone()])?;
        while subset.len() > (*self.sizes.start()).max(1) && !self.is_stopped() {
            let mut removable = subset.clone();
            if subset.len() > LARGEST_FULLY_TRIED.max(self.sizes.end() + 1)
                && let Some((_, falling)) =
                    self.figures(&subset, |fit| fit.importances(landscape))?
            {
                let weakest = &falling[falling.len() - WEAKEST_FEW..];
                removable.retain(|own| weakest.contains(own) || self.ranker.is_parametric(&[*own]));
            }
            let smaller: Vec<_> =
                removable.iter().rev().map(|&own| without(&subset, own)).collect();
            if let Some(best) = self.consider(smaller)? {
                subset = best;
                continue;
            }
            // Under rules, a smaller subset may still be admissible.
            let ranked = self.figures(&subset, |fit| fit.importances(landscape))?;
            let weakest = ranked.and_then(|own| own.1.last().copied());
            let Some((rules, weakest)) = self.ranker.rules.as_ref().zip(weakest) else { break };
            subset = rules.without(&subset, weakest);
            self.consider((!subset.is_empty()).then(|| subset.clone()))?;
        }
        Ok(())
    }

    /// The rounds of `aols`, by the rules that hold for plain candidates.
    fn add_in_rounds(&mut self) -> Result<()> {
        let (settings, landscape) = (self.job.settings, self.ranker.landscape());
        let (mut chosen, mut falling, mut is_close) = (Vec::new(), Vec::new(), false);
        for size in 1..=*self.sizes.end() {
            if size > 1 && self.is_stopped() {
                break;
            }
            let additions = if is_close { Vec::new() } else { self.additions(&chosen) };
            let before = chosen.clone();
            for pick in self.best_of(additions, settings.aols_picks)? {
                let Some(&pick) = pick.subset.iter().find(|own| !before.contains(own)) else {
                    continue;
                };
                let joined = with(&chosen, pick);
                if let Some((fit, order)) =
                    self.figures(&joined, |fit| fit.raw_coefficients(landscape))?
                {
                    let residual = fit.objective.sqrt() * landscape.sets[0].norm;
                    is_close = joined.len() >= *self.sizes.start()
                        && (fit.is_exact() || residual <= settings.aols_threshold);
                    (chosen, falling) = (joined, order);
                }
            }
            let Some(kept) = falling.get(..size) else { break };
            let mut kept = kept.to_vec();
            kept.sort_unstable();
            self.consider([kept])?;
        }
        Ok(())
    }
}

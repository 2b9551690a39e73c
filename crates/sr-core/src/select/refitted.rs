//! The answers to a strategy where no Gram matrix gives a subset's objective: under a likelihood, or
//! with coefficients for each group. Each subset is fitted by itself.
//!
//! No subset of a set fits better than the set, so an exact search is still a branch and bound.

use sr_model::Result;
use sr_model::internal::setting_error;

use super::evaluator::{
    GreedySteps, Proof, SizeSearch, StopCheck, SubsetEvaluator, SubsetFit, sorted, without,
};
use super::moves::extensions;
use super::selection::{run_strategy, wanted_sizes};
use super::{Approach, Job, Outcome, fit_all_independent, select};
use crate::HashMap;
use crate::backend::Devices;
use crate::linalg::binomial;
use crate::problem::{Judge, Problem};
use crate::run::Tally;
use crate::settings::{Settings, Strategy};

/// The counted work that `auto` may spend on the proof of one size.
pub(crate) const PROOF_WORK: f64 = 4e9;
/// Objectives within this share tie, and a bound must clear it.
const TIE: f64 = 1e-9;

/// What ranks the subsets of the free candidates of a problem.
pub(crate) trait Objective: Sync {
    /// That of `subset`, and whether it is exact, unless it has no admissible fit.
    fn value(&self, subset: &[u32]) -> Option<(f64, bool)>;

    /// No subset of `set` has a lower one.
    fn bound(&self, set: &[u32]) -> f64;

    /// The counted work of either, for so many free candidates.
    fn work(&self, size: usize) -> f64;
}

struct Ranked {
    subset: Vec<u32>,
    value: f64,
    is_exact: bool,
}

struct RefitEvaluator<'a> {
    problem: &'a Problem,
    objective: &'a dyn Objective,
    devices: Devices<'a>,
    stop: &'a StopCheck<'a>,
    top: usize,
    /// The best of each size.
    lists: Vec<Vec<Ranked>>,
    /// What greedy steps and swaps have fitted, since they meet many subsets again.
    seen: HashMap<Vec<u32>, ()>,
    seeds: Vec<Vec<u32>>,
    tally: Tally,
}

/// Runs the strategy of `job` on the candidates of `problem`, which `objective` ranks.
pub(crate) fn select_refitted(
    job: Job<'_>,
    problem: &Problem,
    objective: &dyn Objective,
) -> Result<Outcome<Vec<u32>>> {
    let Job { settings, devices, .. } = job;
    if settings.strategy.definition().approach == Approach::Rounds {
        return Err(setting_error(
            "strategy",
            format!("{} ranks by coefficients, of which each group has its own", settings.strategy),
        ));
    }
    let (sizes, stop) =
        (wanted_sizes(problem, problem.candidates, settings)?, &StopCheck::new(devices.monitor));
    // The first step of a likelihood is least squares, whose best subsets the kernels find at once.
    let (mut seeds, mut tally) = (Vec::new(), Tally::default());
    if matches!(settings.strategy, Strategy::Auto | Strategy::Exhaustive) {
        let Outcome { fits, course } =
            select(problem, &Settings { strategy: Strategy::Auto, ..settings.clone() }, devices)?;
        (seeds, tally) = (fits.into_iter().map(|(fit, _)| fit.subset).collect(), course.tally);
    }
    let lists = (0..=*sizes.end()).map(|_| Vec::new()).collect();
    let mut evaluator = RefitEvaluator {
        problem,
        objective,
        devices,
        stop,
        top: settings.top,
        lists,
        seen: HashMap::default(),
        seeds,
        tally,
    };
    let run = || {
        run_strategy(
            problem,
            settings,
            stop,
            &mut evaluator,
            problem.free,
            problem.rules.as_ref(),
            sizes,
        )
    };
    let outcome = devices.monitor.on_cpu("refit", run)?;
    Ok(outcome.with_fits(evaluator.tally, |size| {
        evaluator.lists[size].iter().map(|fit| fit.subset.clone()).collect()
    }))
}

impl RefitEvaluator<'_> {
    fn offer(&mut self, subset: Vec<u32>, (value, is_exact): (f64, bool)) {
        let Some(list) = self
            .lists
            .get_mut(subset.len())
            .filter(|list| list.iter().all(|known| known.subset != subset))
        else {
            return;
        };
        let stands_before = |known: &Ranked| match (known.is_exact && is_exact)
            || (known.value - value).abs() <= TIE * value
        {
            true => known.subset < subset,
            false => known.value < value,
        };
        list.insert(
            list.iter().take_while(|known| stands_before(known)).count(),
            Ranked { subset, value, is_exact },
        );
        list.truncate(self.top);
    }

    /// Fits `subsets` side by side. Returns false if it was cut short.
    fn fit_all(&mut self, mut subsets: Vec<Vec<u32>>, may_stop: bool) -> Result<bool> {
        subsets.retain(|subset| {
            self.problem.allows(subset) && subset.len() + self.problem.forced().len() > 0
        });
        let (objective, monitor, work) = (
            self.objective,
            self.devices.monitor,
            self.objective.work(subsets.first().map_or(0, Vec::len)),
        );
        let value = |at: usize| {
            (!(may_stop && monitor.is_stopped())).then(|| objective.value(&subsets[at]))
        };
        let values = self.devices.map(subsets.len(), work, |part| part.map(value).collect())?;
        let is_finished = values.iter().all(Option::is_some);
        self.tally.scored += values.iter().flatten().count() as f64;
        for (subset, value) in subsets.into_iter().zip(values) {
            value.flatten().into_iter().for_each(|value| self.offer(subset.clone(), value));
        }
        Ok(is_finished || !self.stop.is_stopped())
    }

    /// Searches the subsets of `size` that hold `chosen` and some of `rest`. Returns false if it was cut short.
    fn branch(&mut self, size: usize, chosen: &mut Vec<u32>, rest: &[u32]) -> Result<bool> {
        let lacking = size - chosen.len();
        if lacking == 1 {
            return self.fit_all(
                rest.iter().map(|&last| sorted(&[&chosen[..], &[last]].concat())).collect(),
                true,
            );
        }
        for first in 0..=rest.len() - lacking {
            let (set, below) =
                ([&chosen[..], &rest[first..]].concat(), binomial(rest.len() - first, lacking));
            let threshold = self.lists[size]
                .get(self.top - 1)
                .map_or(f64::INFINITY, |last| last.value * (1.0 + 2.0 * TIE));
            let may_pay = set.len() < self.problem.rows
                && below * self.objective.work(size) > 2.0 * self.objective.work(set.len());
            if may_pay && self.objective.bound(&sorted(&set)) > threshold {
                self.tally.pruned += below;
                break;
            }
            chosen.push(rest[first]);
            let is_finished = self.branch(size, chosen, &rest[first + 1..])?;
            chosen.pop();
            if !is_finished {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl GreedySteps for RefitEvaluator<'_> {
    fn best_additions(&mut self, chosen: &[u32], count: usize) -> Result<Vec<u32>> {
        let others = (0..self.problem.free as u32).filter(|other| !chosen.contains(other));
        let mut bounds: Vec<(f64, u32)> = others
            .map(|other| (self.objective.bound(&sorted(&[chosen, &[other]].concat())), other))
            .collect();
        bounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(bounds.into_iter().take(count).map(|(_, other)| other).collect())
    }

    // Least squares on all rows is near enough to say which sign is wrong.
    fn fit(&mut self, subset: &[u32]) -> Result<Option<SubsetFit>> {
        Ok(SubsetFit::of_plain(&mut Judge::default(), self.problem, subset))
    }
}

impl SubsetEvaluator for RefitEvaluator<'_> {
    fn best(&self, size: usize) -> Option<Vec<u32>> {
        self.lists[size].first().map(|fit| fit.subset.clone())
    }

    fn is_exact(&self, size: usize) -> bool {
        self.lists[size].first().is_some_and(|fit| fit.is_exact)
    }

    fn consider(&mut self, size: usize, subsets: &[u32]) -> Result<bool> {
        let new = subsets
            .chunks(size.max(1))
            .map(sorted)
            .filter(|subset| self.seen.insert(subset.clone(), ()).is_none())
            .collect();
        self.fit_all(new, size > 1)
    }

    fn consider_one(&mut self, subset: &[u32]) -> Result<()> {
        self.fit_all(vec![sorted(subset)], false).map(drop)
    }

    fn consider_additions(&mut self, chosen: &[u32], _: usize) -> Result<bool> {
        self.consider(chosen.len() + 1, &extensions(chosen, chosen, self.problem.free))
    }

    fn unruled_addition(&mut self, chosen: &[u32]) -> Result<Option<u32>> {
        Ok(self.best_additions(chosen, 1)?.pop())
    }

    fn independent_candidates(&mut self) -> Result<Vec<u32>> {
        Ok(fit_all_independent(self.problem, &mut Judge::default()).subset)
    }

    fn without_weakest(&mut self, subset: &[u32]) -> Result<Option<Vec<u32>>> {
        let smaller = (0..subset.len()).map(|place| match &self.problem.rules {
            Some(rules) => rules.without(subset, subset[place]),
            None => without(subset, place),
        });
        Ok(smaller
            .map(|rest| (self.objective.bound(&rest), rest))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, rest)| rest))
    }

    fn consider_seeds(&mut self, largest: usize) -> Result<Vec<Vec<u32>>> {
        let seeds = Vec::from_iter(
            self.seeds.iter().filter(|seed| seed.len() <= largest).map(|seed| sorted(seed)),
        );
        self.fit_all(seeds.clone(), true)?;
        Ok(seeds)
    }

    fn needs_seed(&self, _: &SizeSearch) -> bool {
        true
    }

    fn search_size(&mut self, &SizeSearch { size, is_budgeted, .. }: &SizeSearch) -> Result<Proof> {
        if is_budgeted && binomial(self.problem.free, size) * self.objective.work(size) > PROOF_WORK
        {
            return Ok(Proof::Open);
        }
        // With the useful candidates first, the sets that lack them are ruled out at once.
        let useful =
            self.lists.iter().filter_map(|list| list.first()).flat_map(|fit| fit.subset.clone());
        let order = crate::settings::distinct(useful.chain(0..self.problem.free as u32));
        Ok(if self.branch(size, &mut Vec::new(), &order)? { Proof::Proved } else { Proof::Open })
    }
}

//! The answers to a strategy, where all candidates are plain.

use std::ops::RangeInclusive;

use sr_model::Result;
use sr_model::internal::{counted, setting_error};

use super::elimination::Elimination;
use super::refit::{LinearEvaluator, Resident};
use crate::backend::{Batch, Devices, ForwardStep, Survivor};
use crate::problem::{Coverage, DependentSets, Fit, Judge, Problem, Shortlist};
use crate::run::Tally;
use crate::select::evaluator::{
    GreedySteps, Proof, SizeSearch, StopCheck, SubsetEvaluator, SubsetFit,
};
use crate::select::selection::{run_strategy, wanted_sizes};
use crate::select::{Outcome, no_model_with};
use crate::settings::Settings;

/// Runs the strategy that `settings` name here, on the Gram matrix that `resident` forms or has kept.
pub(crate) fn select_here(
    problem: &Problem,
    settings: &Settings,
    resident: &Resident,
    devices: Devices<'_>,
) -> Result<Outcome> {
    let sizes = wanted_sizes(problem, problem.candidates, settings)?;
    let stop = &StopCheck::new(devices.monitor);
    let mut evaluator = LinearEvaluator {
        problem,
        settings,
        devices,
        stop,
        resident,
        judge: Judge::default(),
        dependent: DependentSets::new(problem),
        lists: vec![Shortlist::new(settings.top, problem.rounding()); sizes.end() + 1],
        tally: Tally::default(),
        lookahead: Vec::new(),
        lookahead_base: Vec::new(),
        elimination: None,
        outlook: Vec::new(),
        failed_tries: 0,
        last_relaxed_work: 0.0,
        floors: vec![problem.least_objective(); sizes.end() + 1],
    };
    let (fewest_terms, rules) = (problem.forced().len() + sizes.start(), problem.rules.as_ref());
    let mut outcome =
        run_strategy(problem, settings, stop, &mut evaluator, problem.free, rules, sizes)?;
    if outcome.fits.is_empty() && rules.is_none() {
        let message = no_model_with(fewest_terms, settings.strategy, false);
        return Err(setting_error("min-terms", message));
    }
    if problem.coverage == Coverage::Whole {
        outcome.course.floors = evaluator.known_floors(&outcome.fits);
    }
    Ok(outcome.with_fits(evaluator.tally, |size| evaluator.lists[size].ranked().cloned().collect()))
}

/// The fit of every candidate that does not depend on earlier ones. The judge is left holding it.
pub(crate) fn fit_all_independent(problem: &Problem, judge: &mut Judge) -> Fit {
    let mut subset: Vec<u32> = (0..problem.free as u32).collect();
    loop {
        if let Some(fit) = judge.fit(problem, &subset) {
            return fit;
        }
        let dependent: Vec<usize> =
            judge.dependent.iter().map(|&(place, _)| judge.columns[place]).collect();
        subset.retain(|&candidate| !dependent.contains(&(candidate as usize)));
    }
}

impl LinearEvaluator<'_> {
    /// The floors of all sizes, given which of these `sizes` are proved.
    fn known_floors(&self, sizes: &[(usize, bool)]) -> Vec<f64> {
        let mut floors = self.floors.clone();
        for &(size, _) in sizes.iter().filter(|(_, is_proved)| *is_proved) {
            floors[size] = self.lists[size].least_residual().powi(2);
        }
        // A subset fits no better than itself with one more term, if no rule forbids that.
        let has_model =
            |size: &usize| self.problem.rules.is_none() && self.lists[*size].best().is_some();
        for size in (1..floors.len()).rev().filter(has_model) {
            floors[size - 1] = floors[size - 1].max(floors[size]);
        }
        floors
    }

    /// The device's view of the step from `chosen`. It takes up to `steps` steps by its own choices,
    /// and starts again wherever the judge has chosen otherwise.
    fn step_from(&mut self, chosen: &[u32], steps: usize) -> Result<ForwardStep> {
        if self.lookahead.is_empty() || self.lookahead_base != chosen {
            self.lookahead = self.screen()?.forward(chosen, steps, self.devices.monitor)?;
            self.lookahead.reverse();
            self.lookahead_base = chosen.to_vec();
        }
        // A device that cannot factorise the start takes no step, and so has discarded nothing.
        let no_step = || ForwardStep { bounds: vec![0.0; self.problem.free], pick: None };
        let step = self.lookahead.pop().unwrap_or_else(no_step);
        self.lookahead_base.extend(step.pick);
        Ok(step)
    }
}

impl GreedySteps for LinearEvaluator<'_> {
    fn best_additions(&mut self, chosen: &[u32], count: usize) -> Result<Vec<u32>> {
        let empty = Shortlist::new(count, self.problem.rounding());
        let reported = std::mem::replace(&mut self.lists, vec![empty; chosen.len() + 2]);
        let is_finished = self.consider_additions(chosen, 1);
        let (lists, is_finished) = (std::mem::replace(&mut self.lists, reported), is_finished?);
        let ranked = lists[chosen.len() + 1].ranked().filter(|_| is_finished);
        Ok(ranked.filter_map(|fit| fit.addition_to(chosen)).collect())
    }

    fn fit(&mut self, subset: &[u32]) -> Result<Option<SubsetFit>> {
        Ok(SubsetFit::of_plain(&mut self.judge, self.problem, subset))
    }
}

impl SubsetEvaluator for LinearEvaluator<'_> {
    fn best(&self, size: usize) -> Option<Vec<u32>> {
        self.lists[size].best().map(|fit| fit.subset.clone())
    }

    fn is_exact(&self, size: usize) -> bool {
        self.lists[size].best().is_some_and(|fit| fit.is_exact(self.problem))
    }

    fn consider(&mut self, size: usize, subsets: &[u32]) -> Result<bool> {
        self.screen_batch(Batch::Listed { size, subsets })
    }

    fn consider_one(&mut self, subset: &[u32]) -> Result<()> {
        self.refit(subset);
        Ok(())
    }

    fn consider_additions(&mut self, chosen: &[u32], steps: usize) -> Result<bool> {
        let bounds = self.step_from(chosen, steps)?.bounds.into_iter().enumerate();
        let open = bounds.filter(|&(index, _)| !chosen.contains(&(index as u32)));
        let survivors: Vec<Survivor> =
            open.map(|(index, bound)| Survivor { index, bound }).collect();
        self.tally.scored += survivors.len() as f64;
        Ok(self.refit_survivors(chosen.len() + 1, survivors, |index, subset| {
            subset[..chosen.len()].copy_from_slice(chosen);
            subset[chosen.len()] = index as u32;
        }))
    }

    fn unruled_addition(&mut self, chosen: &[u32]) -> Result<Option<u32>> {
        Ok(self.step_from(chosen, 1)?.pick)
    }

    fn independent_candidates(&mut self) -> Result<Vec<u32>> {
        let problem = self.problem;
        if problem.target() >= problem.rows {
            let candidates = counted(problem.target(), "candidate");
            let (strategy, rows) = (self.settings.strategy, counted(problem.rows, "row"));
            let message = format!(
                "{strategy} needs more rows than candidates, but there are {rows} and {candidates}"
            );
            return Err(setting_error("strategy", message));
        }
        let fit =
            self.devices.monitor.on_cpu("refit", || fit_all_independent(problem, &mut self.judge));
        let all = fit.subset.clone();
        // The fit is costly, and may be wanted as it is.
        if let Some(list) = self.lists.get_mut(all.len())
            && let Some(fit) = self.judge.admitted(problem, fit)
        {
            list.offer(fit);
        }
        Ok(all)
    }

    fn without_weakest(&mut self, subset: &[u32]) -> Result<Option<Vec<u32>>> {
        let Self { problem, judge, elimination, devices, .. } = self;
        elimination.take_if(|last| last.subset != subset);
        Ok(devices.monitor.on_cpu("backward", || {
            let elimination = elimination
                .get_or_insert_with(|| Elimination::new(problem, judge, subset.to_vec()));
            elimination.shed(problem, judge);
            Some(elimination.subset.clone())
        }))
    }

    fn consider_seeds(&mut self, largest: usize) -> Result<Vec<Vec<u32>>> {
        let seeds: Vec<_> =
            self.problem.seeds.iter().filter(|seed| seed.len() <= largest).cloned().collect();
        seeds.iter().for_each(|seed| self.refit(seed));
        Ok(seeds)
    }

    fn needs_seed(&self, _: &SizeSearch) -> bool {
        true
    }

    fn search_by_criterion(&mut self, rivals: &RangeInclusive<usize>) -> Option<Vec<Proof>> {
        self.prove_choice(rivals)
    }

    fn search_size(&mut self, search: &SizeSearch) -> Result<Proof> {
        self.prove_size(search)
    }
}

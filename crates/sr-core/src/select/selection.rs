//! A strategy at work: the sizes that it must fill, and what it has proved of them.

use std::ops::RangeInclusive;

use sr_model::internal::{counted, setting_error};
use sr_model::{ErrorKind, Result};

use super::evaluator::{Proof, StopCheck, SubsetEvaluator};
use super::outcome::{Course, Outcome, stopped_too_early};
use crate::library::Admission;
use crate::problem::{Coverage, Problem};
use crate::settings::Settings;

/// The most times that a strategy runs again because its choice was not confirmed.
const MOST_RESTARTS: usize = 2;

/// A strategy, as the planner and the selection see it.
pub(crate) struct Definition {
    /// Proposes subsets. The evaluator fits and ranks them, and applies the rules.
    pub(crate) run: fn(&mut Selection<'_>) -> Result<()>,
    pub(crate) approach: Approach,
    /// Whether it can rank subsets with nonlinear parameters.
    pub(crate) fits_parameters: bool,
    /// Whether its models list their terms' error reduction ratios.
    pub(crate) reports_ratios: bool,
}

impl Definition {
    pub(crate) const fn new(run: fn(&mut Selection<'_>) -> Result<()>, approach: Approach) -> Self {
        Self { run, approach, fits_parameters: true, reports_ratios: false }
    }
}

/// How a strategy meets the library. That decides which reducers can serve it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Approach {
    /// It only ever adds the best term.
    Stepwise,
    /// It adds the best few terms, round by round.
    Rounds,
    /// It adds and swaps terms, and searches exactly as far as a budget allows.
    Budgeted,
    /// It needs the Gram matrix of the whole library.
    WholeGram,
    /// It starts from the fit of all candidates.
    Shrinking,
    /// It only makes that fit, whatever the limits on the size.
    Full,
}

/// The state that all strategies share. Sizes count free candidates, without the forced ones.
pub(crate) struct Selection<'a> {
    /// The plain candidates.
    pub(crate) problem: &'a Problem,
    pub(crate) settings: &'a Settings,
    pub(crate) stop: &'a StopCheck<'a>,
    pub(crate) evaluator: &'a mut dyn SubsetEvaluator,
    /// The number of free candidates, parametric ones included.
    pub(crate) free: usize,
    /// On all of those.
    pub(crate) rules: Option<&'a Admission>,
    /// The sizes to report.
    pub(crate) sizes: RangeInclusive<usize>,
    /// One for each size from 0.
    pub(crate) proofs: Vec<Proof>,
    pub(crate) course: Course,
}

impl Selection<'_> {
    pub(crate) fn best(&self, size: usize) -> Option<Vec<u32>> {
        self.evaluator.best(size)
    }

    /// The largest size that is still of interest. Those beyond an exact fit have nothing to add.
    pub(crate) fn last_size(&self) -> usize {
        self.sizes.clone().find(|&size| self.evaluator.is_exact(size)).unwrap_or(*self.sizes.end())
    }

    pub(crate) fn is_proved(&self, size: usize) -> bool {
        self.proofs[size] == Proof::Proved
    }

    /// Runs the strategy afresh for `sizes`, and returns whether its choice was confirmed.
    fn run(&mut self, sizes: RangeInclusive<usize>) -> Result<bool> {
        self.proofs = vec![Proof::Open; sizes.end() + 1];
        self.proofs[0] = Proof::Proved;
        (self.sizes, self.course) = (sizes, Course::default());
        self.evaluator.consider_one(&[])?;
        (self.settings.strategy.definition().run)(self)?;
        self.evaluator.confirm(*self.sizes.start()..=self.last_size())
    }

    /// Each size that has a model, with whether its best is optimal.
    fn finish(self) -> Result<Outcome<usize>> {
        let (problem, has_rules) = (self.problem, self.rules.is_some());
        let (forced, last) = (problem.forced().len(), self.last_size());
        let (mut sizes, mut conclusive) = (Vec::new(), true);
        for size in *self.sizes.start()..=last {
            let is_covered = match problem.coverage {
                // A swarm may miss the best parameters of any rival.
                _ if self.free > problem.free => false,
                Coverage::Whole => true,
                Coverage::FirstStep => size <= usize::from(!has_rules),
                Coverage::Partial => false,
            };
            let has_model = self.best(size).is_some();
            let takes_all = forced + size == problem.candidates && (has_model || !has_rules);
            let is_optimal = is_covered && (self.is_proved(size) || takes_all);
            conclusive &= is_optimal || (is_covered && self.proofs[size] == Proof::RuledOut);
            sizes.extend(has_model.then_some((size, is_optimal)));
        }
        let interrupted = self.stop.interrupted.get();
        if sizes.is_empty() && interrupted {
            return Err(stopped_too_early(self.settings, self.stop.monitor));
        }
        let is_explained =
            interrupted || (has_rules && conclusive) || !self.course.left_out.is_empty();
        let first_lacking = sizes.last().map(|(size, _)| size + 1).filter(|&size| size <= last);
        let shortfall = first_lacking.filter(|_| !is_explained).map(|size| forced + size);
        let course = Course { interrupted, conclusive, shortfall, ..self.course };
        Ok(Outcome { fits: sizes, course })
    }
}

/// The sizes to report of so many `candidates`. A size never reaches the row count, where any set
/// of terms would fit exactly.
pub(super) fn wanted_sizes(
    problem: &Problem,
    candidates: usize,
    settings: &Settings,
) -> Result<RangeInclusive<usize>> {
    let forced = problem.forced().len();
    if settings.strategy.definition().approach == Approach::Full {
        return Ok(0..=candidates - forced);
    }
    let limits = [
        (candidates, counted(candidates, "usable candidate")),
        (problem.rows - 1, counted(problem.rows, "row")),
    ];
    let mut largest = settings.max_terms;
    for (limit, cause) in limits {
        if settings.min_terms > limit {
            let message = format!("{} is too many for {cause}", settings.min_terms);
            return Err(setting_error("min-terms", message));
        }
        largest = largest.min(limit);
    }
    Ok(settings.min_terms.saturating_sub(forced)..=largest.saturating_sub(forced))
}

/// Runs the strategy of `settings` on so many `free` candidates, of which `problem` holds the plain
/// ones. Returns the sizes of which `evaluator` then has models.
pub(super) fn run_strategy(
    problem: &Problem,
    settings: &Settings,
    stop: &StopCheck<'_>,
    evaluator: &mut dyn SubsetEvaluator,
    free: usize,
    rules: Option<&Admission>,
    sizes: RangeInclusive<usize>,
) -> Result<Outcome<usize>> {
    let (wanted, proofs, course) = (sizes.clone(), Vec::new(), Course::default());
    let mut selection =
        Selection { problem, settings, stop, evaluator, free, rules, sizes, proofs, course };
    for _ in 0..=MOST_RESTARTS {
        match selection.run(wanted.clone()) {
            Err(cause) if cause.kind() == ErrorKind::Cancelled => stop.interrupted.set(true),
            Ok(false) => continue,
            result => drop(result?),
        }
        break;
    }
    selection.finish()
}

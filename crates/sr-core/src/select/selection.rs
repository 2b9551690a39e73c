//! A strategy at work: the sizes that it must fill, and what it has proved of them.

use std::ops::RangeInclusive;

use sr_model::Result;

use super::evaluator::{Proof, StopCheck, SubsetEvaluator};
use super::outcome::{Course, Outcome, stopped_too_early};
use crate::library::Admission;
use crate::problem::{Coverage, Problem};
use crate::settings::Settings;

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

    /// Each size that has a model, with whether its best is optimal.
    pub(super) fn finish(self) -> Result<Outcome<usize>> {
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
        Ok(Outcome {
            fits: sizes,
            course: Course { interrupted, conclusive, shortfall, ..self.course },
        })
    }
}

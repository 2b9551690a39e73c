//! Running a strategy on an evaluator.

use std::ops::RangeInclusive;

use sr_model::internal::{counted, setting_error};
use sr_model::{ErrorKind, Result};

use super::evaluator::{Proof, StopCheck, SubsetEvaluator};
use super::outcome::{Course, Outcome};
use super::selection::{Approach, Selection};
use crate::library::Admission;
use crate::problem::Problem;
use crate::run::Tally;
use crate::settings::Settings;

/// The most times that a strategy runs again because its choice was not confirmed.
const MOST_RESTARTS: usize = 2;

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
            return Err(setting_error(
                "min-terms",
                format!("{} is too many for {cause}", settings.min_terms),
            ));
        }
        largest = largest.min(limit);
    }
    Ok(settings.min_terms.saturating_sub(forced)..=largest.saturating_sub(forced))
}

/// The subsets among which a strategy chooses.
pub(super) struct SearchSpace<'a> {
    pub(super) problem: &'a Problem,
    pub(super) parametric: usize,
    /// On the plain and the parametric candidates.
    pub(super) rules: Option<&'a Admission>,
    pub(super) sizes: RangeInclusive<usize>,
}

impl SearchSpace<'_> {
    /// Runs the strategy of `settings`, and returns the sizes of which `evaluator` then has models.
    pub(super) fn search(
        &self,
        settings: &Settings,
        stop: &StopCheck<'_>,
        evaluator: &mut dyn SubsetEvaluator,
    ) -> Result<Outcome<usize>> {
        let mut selection = Selection {
            problem: self.problem,
            settings,
            stop,
            evaluator,
            free: self.problem.free + self.parametric,
            rules: self.rules,
            sizes: self.sizes.clone(),
            proofs: Vec::new(),
            course: Course::default(),
        };
        let mut run = || {
            (selection.sizes, selection.course) = (self.sizes.clone(), Course::default());
            selection.proofs = vec![Proof::Open; self.sizes.end() + 1];
            selection.proofs[0] = Proof::Proved;
            selection.evaluator.consider_one(&[])?;
            (settings.strategy.definition().run)(&mut selection)?;
            let sizes = *selection.sizes.start()..=selection.last_size();
            selection.evaluator.confirm(sizes)
        };
        for _ in 0..=MOST_RESTARTS {
            match run() {
                Err(cause) if cause.kind() == ErrorKind::Cancelled => stop.interrupted.set(true),
                Ok(false) => continue,
                result => drop(result?),
            }
            break;
        }
        selection.finish()
    }
}

impl Outcome<usize> {
    /// The same with the `ranked` fits of each size, after so much work.
    pub(super) fn with_fits<F>(self, tally: Tally, ranked: impl Fn(usize) -> Vec<F>) -> Outcome<F> {
        let of_size = |(size, is_optimal): (usize, bool)| {
            ranked(size)
                .into_iter()
                .enumerate()
                .map(move |(rank, fit)| (fit, is_optimal && rank == 0))
        };
        Outcome {
            fits: self.fits.into_iter().flat_map(of_size).collect(),
            course: Course { tally, ..self.course },
        }
    }
}

//! The strategies, written once against any backend.
//!
//! Sizes in this module count free candidates, without the forced ones.

mod aols;
mod backward;
mod exact;
mod lasso;
mod refit;
mod remote;
mod ruled;
mod stepwise;

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use sr_model::internal::{counted, error, setting_error};
use sr_model::{Error, ErrorKind, Result};

pub(crate) use self::aols::{is_close_enough, join_independent};
pub(crate) use self::remote::SelectionTask;
use crate::backend::{Backend, Screen};
use crate::gram::{Gram, Projection};
use crate::judge::{DependentSets, Fit, Judge};
use crate::monitor::{Monitor, Tally};
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};
use crate::shortlist::Shortlist;
use crate::workers::warn_of_worker;

/// The subsets that a strategy found.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// By size, then rank, each with whether it is proved to be the best of its size. Only rules
    /// can leave none.
    pub(crate) fits: Vec<(Fit, bool)>,
    /// Candidates that depend on earlier ones, where a strategy had to start from all.
    pub(crate) left_out: Vec<u32>,
    /// The candidates that forward steps added, in that order.
    pub(crate) path: Vec<u32>,
    pub(crate) tally: Tally,
    /// Whether the fit was stopped before the strategy had finished.
    pub(crate) interrupted: bool,
    /// Whether every size is proved or ruled out.
    pub(crate) conclusive: bool,
    /// Says that the largest sizes have no model.
    pub(crate) shortfall: Option<String>,
}

/// A problem's Gram matrix on a device, which serves any number of searches.
pub(crate) struct Resident {
    pub(crate) screen: Box<dyn Screen>,
    /// The one for forecasts, which depends on no device.
    reference: OnceLock<Gram>,
}

impl Resident {
    pub(crate) fn new(problem: &Problem, backend: &dyn Backend, monitor: &Monitor) -> Result<Self> {
        let screen = backend.prepare(&Projection::of_all(problem), monitor)?;
        Ok(Self { screen, reference: OnceLock::new() })
    }
}

/// Runs the strategy that `settings` name.
pub(crate) fn select(
    problem: &Problem,
    settings: &Settings,
    backend: &dyn Backend,
    monitor: &Monitor,
) -> Result<Outcome> {
    let is_sent = monitor.is_repetition() && settings.strategy != Strategy::Full;
    if let Some(workers) = backend.workers().filter(|_| is_sent && !monitor.is_stopped()) {
        match remote::send(problem, settings, workers, monitor) {
            Ok(Some(outcome)) => return Ok(outcome),
            Ok(None) => {}
            Err(fault) => warn_of_worker(&fault, monitor),
        }
    }
    select_on(problem, settings, || Resident::new(problem, backend, monitor), monitor)
}

/// The same, on what `resident` makes or has kept.
pub(crate) fn select_on<R: std::borrow::Borrow<Resident>>(
    problem: &Problem,
    settings: &Settings,
    resident: impl FnOnce() -> Result<R>,
    monitor: &Monitor,
) -> Result<Outcome> {
    if settings.strategy == Strategy::Full {
        let mut judge = Judge::default();
        let (fit, left_out) =
            monitor.on_cpu("refit", || fit_all(problem, &mut judge, Strategy::Full))?;
        return Ok(Outcome {
            fits: judge.admitted(problem, fit).map(|fit| (fit, true)).into_iter().collect(),
            left_out,
            path: Vec::new(),
            tally: Tally::default(),
            interrupted: false,
            conclusive: true,
            shortfall: None,
        });
    }
    let sizes = sizes(problem, problem.candidates, settings)?;
    let resident = resident()?;
    let Resident { screen, reference } = resident.borrow();
    let mut selection = Selection {
        problem,
        settings,
        monitor,
        screen: &**screen,
        reference,
        judge: Judge::default(),
        dependent: DependentSets::new(problem),
        lists: vec![Shortlist::new(settings.top, problem.rounding()); sizes.end() + 1],
        proved: vec![false; sizes.end() + 1],
        ruled_out: vec![false; sizes.end() + 1],
        sizes,
        left_out: Vec::new(),
        path: Vec::new(),
        tally: Tally::default(),
        interrupted: false,
    };
    selection.refit(&[]);
    selection.proved[0] = true;
    match settings.strategy {
        Strategy::Auto | Strategy::Exhaustive => selection.search_exactly()?,
        Strategy::Backward => selection.eliminate_backward()?,
        Strategy::Lasso => selection.follow_lasso_path()?,
        Strategy::Aols => selection.add_in_rounds()?,
        Strategy::Forward | Strategy::Frols | Strategy::Full => selection.step_forward()?,
    }
    selection.finish()
}

/// A size never reaches the row count, where any set of terms would fit exactly.
pub(crate) fn sizes(
    problem: &Problem,
    candidates: usize,
    settings: &Settings,
) -> Result<RangeInclusive<usize>> {
    let forced = problem.forced().len();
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

/// The fit of every candidate that does not depend on earlier ones, and those that do.
/// The judge is left holding that fit.
fn fit_all(problem: &Problem, judge: &mut Judge, strategy: Strategy) -> Result<(Fit, Vec<u32>)> {
    if problem.target() >= problem.rows {
        let (candidates, rows) =
            (counted(problem.target(), "candidate"), counted(problem.rows, "row"));
        let message = format!(
            "{strategy} needs more rows than candidates, but there are {rows} and {candidates}"
        );
        return Err(setting_error("strategy", message));
    }
    let mut subset: Vec<u32> = (0..problem.free as u32).collect();
    let mut left_out = Vec::new();
    loop {
        if let Some(fit) = judge.fit(problem, &subset) {
            return Ok((fit, left_out));
        }
        left_out.extend(judge.dependent.iter().map(|&(own, _)| judge.columns[own] as u32));
        subset.retain(|candidate| !left_out.contains(candidate));
    }
}

pub(crate) fn stopped_too_early(settings: &Settings, monitor: &Monitor) -> Error {
    let cause = if monitor.is_cancelled() { "was cancelled" } else { "reached its time limit" };
    let strategy = settings.strategy;
    let message = format!("the {strategy} strategy {cause} before it had a model of a wanted size");
    error(ErrorKind::Cancelled, message)
}

/// A strategy at work.
struct Selection<'a> {
    problem: &'a Problem,
    settings: &'a Settings,
    monitor: &'a Monitor,
    screen: &'a dyn Screen,
    reference: &'a OnceLock<Gram>,
    judge: Judge,
    dependent: DependentSets,
    /// The sizes to report.
    sizes: RangeInclusive<usize>,
    /// One for each size from 0.
    lists: Vec<Shortlist>,
    proved: Vec<bool>,
    /// Whether it is proved that the criterion can choose no subset of the size.
    ruled_out: Vec<bool>,
    left_out: Vec<u32>,
    path: Vec<u32>,
    tally: Tally,
    interrupted: bool,
}

impl Selection<'_> {
    fn best(&self, size: usize) -> Option<Vec<u32>> {
        self.lists[size].best().map(|fit| fit.subset.clone())
    }

    /// Whether `size` is reported and fits exactly, so that larger sizes have nothing to add.
    fn is_final(&self, size: usize) -> bool {
        self.sizes.contains(&size)
            && self.lists[size].best().is_some_and(|fit| fit.is_exact(self.problem))
    }

    /// The largest size that is still of interest.
    fn last_size(&self) -> usize {
        self.sizes.clone().find(|&size| self.is_final(size)).unwrap_or(*self.sizes.end())
    }

    fn is_stopped(&mut self) -> bool {
        self.interrupted |= self.monitor.is_stopped();
        self.interrupted
    }

    fn finish(self) -> Result<Outcome> {
        let (mut fits, mut conclusive, has_rules) =
            (Vec::new(), true, self.problem.rules.is_some());
        for size in *self.sizes.start()..=self.last_size() {
            // Screening hears every candidate for the first term alone.
            let is_whole = size <= usize::from(!has_rules) || !self.problem.is_screened();
            let takes_all = self.problem.forced().len() + size == self.problem.candidates
                && (self.problem.rules.is_none() || self.lists[size].best().is_some());
            let proved = is_whole && (self.proved[size] || takes_all);
            conclusive &= proved || (is_whole && self.ruled_out[size]);
            fits.extend(
                self.lists[size]
                    .ranked()
                    .enumerate()
                    .map(|(rank, fit)| (fit.clone(), proved && rank == 0)),
            );
        }
        let strategy = self.settings.strategy;
        let none_with = |size: usize| {
            let terms = counted(self.problem.forced().len() + size, "independent term");
            let model = if has_rules { "admissible model" } else { "model" };
            format!("the {strategy} strategy found no {model} with {terms}")
        };
        let shortfall = match fits.last().map(|(fit, _)| fit.subset.len()) {
            None if self.interrupted => return Err(stopped_too_early(self.settings, self.monitor)),
            None if has_rules => None,
            Some(_) if has_rules && conclusive => None,
            None => return Err(setting_error("min-terms", none_with(*self.sizes.start()))),
            Some(largest)
                if largest < self.last_size() && !self.interrupted && self.left_out.is_empty() =>
            {
                Some(format!("{} or more", none_with(largest + 1)))
            }
            Some(_) => None,
        };
        Ok(Outcome {
            fits,
            left_out: self.left_out,
            path: self.path,
            tally: self.tally,
            interrupted: self.interrupted,
            conclusive,
            shortfall,
        })
    }
}

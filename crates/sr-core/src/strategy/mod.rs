//! The strategies, written once against any backend.
//!
//! Sizes in this module count free candidates, without the forced ones.

mod backward;
mod exact;
mod lasso;
mod stepwise;

use std::ops::RangeInclusive;

use crate::backend::{Backend, Batch, Screen, Survivor};
use crate::error::{Result, setting_error};
use crate::gram::{Projection, Side};
use crate::judge::{DependentSets, Fit, Judge};
use crate::monitor::{Monitor, Tally};
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};
use crate::shortlist::{MAX_TIE_WEIGHT, Shortlist};
use crate::text::counted;

/// The subsets that a strategy found.
pub(crate) struct Outcome {
    /// By size, then rank, each with whether it is proved to be the best of its size.
    pub(crate) fits: Vec<(Fit, bool)>,
    /// Candidates that depend on earlier ones, where a strategy had to start from all.
    pub(crate) left_out: Vec<u32>,
    pub(crate) tally: Tally,
    /// Whether the fit was stopped before the strategy had finished.
    pub(crate) interrupted: bool,
}

/// Runs the strategy that `settings` name.
pub(crate) fn select(
    problem: &Problem,
    settings: &Settings,
    backend: &dyn Backend,
    monitor: &Monitor,
) -> Result<Outcome> {
    if settings.strategy == Strategy::Full {
        let (fit, left_out) =
            monitor.on_cpu("refit", || fit_all(problem, &mut Judge::default(), Strategy::Full))?;
        return Ok(Outcome {
            fits: vec![(fit, true)],
            left_out,
            tally: Tally::default(),
            interrupted: false,
        });
    }
    let sizes = sizes(problem, settings)?;
    let screen = backend.prepare(&Projection::of_all(problem), monitor)?;
    let mut selection = Selection {
        problem,
        settings,
        monitor,
        screen: &*screen,
        judge: Judge::default(),
        dependent: DependentSets::new(problem),
        lists: vec![Shortlist::new(settings.top, problem.rounding()); sizes.end() + 1],
        proved: vec![false; sizes.end() + 1],
        sizes,
        left_out: Vec::new(),
        tally: Tally::default(),
        interrupted: false,
    };
    selection.refit(&[]);
    selection.proved[0] = true;
    match settings.strategy {
        Strategy::Auto | Strategy::Exhaustive => selection.search_exactly()?,
        Strategy::Backward => selection.eliminate_backward()?,
        Strategy::Lasso => selection.follow_lasso_path()?,
        Strategy::Forward | Strategy::Full => selection.step_forward()?,
    }
    selection.finish()
}

/// A size never reaches the row count, where any set of terms would fit exactly.
fn sizes(problem: &Problem, settings: &Settings) -> Result<RangeInclusive<usize>> {
    let forced = problem.forced().len();
    let limits = [
        (problem.target(), counted(problem.target(), "usable candidate")),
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

/// A strategy at work.
struct Selection<'a> {
    problem: &'a Problem,
    settings: &'a Settings,
    monitor: &'a Monitor,
    screen: &'a dyn Screen,
    judge: Judge,
    dependent: DependentSets,
    /// The sizes to report.
    sizes: RangeInclusive<usize>,
    /// One for each size from 0.
    lists: Vec<Shortlist>,
    proved: Vec<bool>,
    left_out: Vec<u32>,
    tally: Tally,
    interrupted: bool,
}

impl Selection<'_> {
    fn refit(&mut self, subset: &[u32]) {
        let mut subset = subset.to_vec();
        subset.sort_unstable();
        let list = &mut self.lists[subset.len()];
        if !list.contains(&subset)
            && let Some(fit) = self.dependent.fit(&mut self.judge, self.problem, &subset)
        {
            list.offer(fit);
        }
    }

    fn threshold(&self, size: usize) -> f64 {
        self.lists[size].threshold(MAX_TIE_WEIGHT)
    }

    /// Refits survivors from the lowest bound up, until no more can enter the shortlist.
    fn refit_survivors(
        &mut self,
        size: usize,
        mut survivors: Vec<Survivor>,
        subset_at: impl Fn(usize, &mut [u32]),
    ) {
        survivors.sort_by(|a, b| a.bound.total_cmp(&b.bound));
        let mut subset = vec![0; size];
        for survivor in survivors {
            if survivor.bound > self.threshold(size) {
                break;
            }
            subset_at(survivor.index, &mut subset);
            self.refit(&subset);
        }
    }

    /// Enters the best of `batch` in the shortlist of its size.
    fn consider(&mut self, batch: Batch<'_>) -> Result<()> {
        let (size, free) = (batch.size(), self.problem.free);
        if batch.count() > 0 {
            let survivors =
                self.screen.score(batch, Side::Lower, self.threshold(size), self.monitor)?;
            self.tally.scored += batch.count() as f64;
            self.refit_survivors(size, survivors, |index, subset| {
                batch.subset(index, free, subset)
            });
        }
        Ok(())
    }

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
        let mut fits = Vec::new();
        for size in *self.sizes.start()..=self.last_size() {
            let proved = self.proved[size] || size == self.problem.free;
            fits.extend(
                self.lists[size]
                    .ranked()
                    .enumerate()
                    .map(|(rank, fit)| (fit.clone(), proved && rank == 0)),
            );
        }
        if fits.is_empty() {
            let (strategy, terms) =
                (self.settings.strategy, counted(self.settings.min_terms, "independent term"));
            return Err(setting_error(
                "min-terms",
                format!("the {strategy} strategy found no model with {terms}"),
            ));
        }
        Ok(Outcome {
            fits,
            left_out: self.left_out,
            tally: self.tally,
            interrupted: self.interrupted,
        })
    }
}

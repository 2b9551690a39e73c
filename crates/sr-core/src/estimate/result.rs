//! The models that a search yields, before one is chosen.

use sr_model::internal::{Term, counted, data_error, listed, printable, quoted, setting_error};
use sr_model::{Diagnostic, Error, Model, Result, diagnostic};

use super::refit::Refitted;
use crate::problem::Problem;
use crate::run::Tally;
use crate::select::{Course, Job, Standing, no_model_with};
use crate::settings::Strategy;

/// The share by which a model's objective may exceed the best of its size. It is known by its size and its RSS, so
/// that it does not apply to a model that a later stage has estimated anew.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub(crate) size: usize,
    pub(crate) rss: f64,
    pub(crate) share: f64,
}

/// The best models of each size.
pub struct SearchResult {
    /// By size, then rank. There is at least one.
    pub models: Vec<Model>,
    /// Whether rounding alone accounts for the residual of each.
    pub(crate) exact: Vec<bool>,
    /// The number of usable candidates in the library.
    pub candidates: usize,
    /// What the search left out or doubts.
    pub warnings: Vec<Diagnostic>,
    pub(crate) tally: Tally,
    pub(crate) interrupted: bool,
    /// Whether every size is proved or ruled out.
    pub conclusive: bool,
    /// In a screened library: the parametric terms of the best model that has any, as they were
    /// fitted, and the derivatives by their parameters.
    pub(crate) linearised: Vec<Term>,
    pub(crate) gaps: Vec<Gap>,
}

/// The error of a search whose every subset broke a rule.
pub(crate) fn none_admissible(job: Job<'_>, is_proved: bool) -> Error {
    let Job { rows, candidates, settings, .. } = job;
    let (strategy, rules) = (settings.strategy, candidates.rules.descriptions().join("; "));
    let (least, most) = (settings.min_terms, settings.max_terms);
    let target = quoted(&rows.info().target);
    data_error(match strategy {
        Strategy::Full => format!("the fit of {target} by every candidate breaks a rule: {rules}"),
        _ if is_proved => {
            format!("no model of {target} with {least} to {most} terms keeps the rules: {rules}")
        }
        Strategy::Exhaustive => format!("found no model of {target} that keeps the rules: {rules}"),
        _ => format!(
            "the {strategy} strategy found no model of {target} that keeps the rules, though exhaustive might: {rules}"
        ),
    })
}

/// The place of the best model of each size, or of each complexity if they were discovered.
pub fn leaders(models: &[Model]) -> impl Iterator<Item = usize> {
    (0..models.len()).filter(|&at| at == 0 || models[at - 1].level() != models[at].level())
}

impl SearchResult {
    /// The `models` that a strategy found in `problem`, each with whether it fits exactly.
    pub(crate) fn new(
        job: Job<'_>,
        problem: &Problem,
        models: Vec<(Model, bool)>,
        course: &Course,
    ) -> Self {
        let mut warnings = problem.warnings.clone();
        if !course.left_out.is_empty() {
            let term = |&column: &u32| problem.term(job.candidates, column as usize).to_string();
            let count = counted(course.left_out.len(), "dependent candidate");
            let names = listed(course.left_out.iter().map(|column| printable(&term(column))));
            let message = format!("left out {count}, combined from earlier ones: {names}");
            warnings.push(diagnostic!(UnusedCandidates, "{message}"));
        }
        if let Some(terms) = course.shortfall {
            let lack = no_model_with(terms, job.settings.strategy, problem.rules.is_some());
            warnings.push(diagnostic!(NoModel, "{lack} or more"));
        }
        let (models, exact) = models.into_iter().unzip();
        let &Course { tally, interrupted, conclusive, .. } = course;
        let candidates = problem.candidates.saturating_add(job.candidates.parametric.len());
        let (linearised, gaps) = Default::default();
        Self {
            models,
            exact,
            candidates,
            warnings,
            tally,
            interrupted,
            conclusive,
            linearised,
            gaps,
        }
    }

    /// The best of some scored `fits` from a library of so many `candidates`. None is proved.
    pub(crate) fn of_refits(job: Job<'_>, mut fits: Vec<Refitted>, candidates: usize) -> Self {
        fits.sort_by(|a, b| {
            a.model.level().cmp(&b.model.level()).then(a.model.score.total_cmp(&b.model.score))
        });
        let mut kept: Vec<Refitted> = Vec::new();
        for fit in fits {
            let rivals = kept.iter().filter(|other| other.model.level() == fit.model.level());
            let is_outdone = |other: &Refitted| {
                other.model.score <= fit.model.score
                    && other.objective <= fit.objective * (1.0 + 1e-7)
            };
            let is_spare = rivals.clone().count() == job.settings.top
                || rivals.clone().any(|other| other.model.terms() == fit.model.terms())
                || kept
                    .iter()
                    .any(|other| other.is_exact && other.model.level() < fit.model.level())
                || (fit.model.discovered.is_some() && kept.iter().any(is_outdone));
            kept.extend((!is_spare).then_some(fit));
        }
        let (models, exact) = kept.into_iter().map(|fit| (fit.model, fit.is_exact)).unzip();
        let (warnings, tally, linearised, gaps) = Default::default();
        Self {
            models,
            exact,
            candidates,
            warnings,
            tally,
            interrupted: job.devices.monitor.is_stopped(),
            conclusive: false,
            linearised,
            gaps,
        }
    }

    /// The same with the work of the `searches` that led to it, and the warnings of the first.
    pub(crate) fn after(mut self, searches: Vec<Self>) -> Self {
        for (place, search) in searches.into_iter().enumerate() {
            self.tally += search.tally;
            self.interrupted |= search.interrupted;
            self.warnings.extend(search.warnings.into_iter().filter(|_| place == 0));
        }
        self
    }

    /// The place of the criterion's choice.
    pub fn favourite(&self) -> usize {
        let (models, exact) = (&self.models, &self.exact);
        let standing = |at: usize| Standing::new(models[at].level(), models[at].score(), exact[at]);
        Standing::favourite(leaders(models).map(|at| (at, standing(at)))).map_or(0, |(at, _)| at)
    }

    /// Whether the criterion's choice fits exactly.
    pub(crate) fn is_exact(&self) -> bool {
        self.exact[self.favourite()]
    }

    /// The place of the model in this `row` of the report's table.
    pub fn picked(&self, row: usize) -> Result<usize> {
        let (target, rows) = (quoted(self.models[0].target()), counted(self.models.len(), "row"));
        let missing = || {
            setting_error(
                "pick",
                format!("there is no row {row}: the table of the models of {target} has {rows}"),
            )
        };
        row.checked_sub(1).filter(|&place| place < self.models.len()).ok_or_else(missing)
    }

    /// Records that a later stage was cut short, with its `warning`.
    pub fn interrupt(&mut self, warning: Diagnostic) {
        (self.interrupted, self.conclusive) = (true, false);
        self.warnings.push(warning);
    }

    /// Takes other `models`, which stand by size and then by rank.
    pub fn replace(&mut self, models: Vec<Model>) {
        (self.exact, self.models) = (vec![false; models.len()], models);
    }

    /// Drops the model at `place`.
    pub fn remove(&mut self, place: usize) {
        self.models.remove(place);
        self.exact.remove(place);
    }
}

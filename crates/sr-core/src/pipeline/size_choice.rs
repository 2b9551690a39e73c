//! The last stage: one size is chosen, and the report is made.

use std::collections::HashMap;

use sr_forms::internal::RIVAL_NATS;
use sr_model::internal::{counted, printable, quoted};
use sr_model::{Criterion, Derivative, Diagnostic, FreeRun, Loss, Model, Result, diagnostic};

use super::no_signal::no_signal;
use super::report::Report;
use super::resample::Draws;
use crate::estimate::SearchResult;
use crate::run::{Choice, Stage};
use crate::select::{Approach, Job};
use crate::settings::Settings;

/// The models of one equation, before a size is chosen.
pub struct PendingReport {
    /// An estimator may amend them, and a size chooser may reorder them within a size.
    pub result: SearchResult,
    /// The time that the fit has taken.
    pub seconds: f64,
    /// Warnings that follow those of the search and of the chosen model.
    pub(super) doubts: Vec<Diagnostic>,
    settings: Settings,
    rules: Vec<String>,
    draws: Option<Draws>,
    is_exact: bool,
    stages: Vec<Stage>,
    choices: Vec<Choice>,
}

/// What a size chooser has decided: the criterion, a stopping rule, or free runs.
#[derive(Default)]
pub struct SizeChoice {
    /// The place of the best model.
    pub best: usize,
    /// Whether that rests on more than the criterion, so that a bootstrap sample cannot repeat it.
    pub overrules: bool,
    /// What the chooser doubts.
    pub warnings: Vec<Diagnostic>,
    /// How the left side of a differential equation was taken.
    pub derivative: Option<Derivative>,
    /// How the chosen system runs on its own record.
    pub free_run: Option<FreeRun>,
}

fn size_warnings(best: &Model, settings: &Settings, candidates: usize) -> Vec<Diagnostic> {
    let (size, rows) = (best.size(), best.rows);
    let mut warnings = Vec::new();
    if size + best.parameters.len() + 1 == rows || (3 * size > rows && candidates >= rows) {
        let (terms, candidates) = (counted(size, "term"), counted(candidates, "candidate"));
        warnings.push(diagnostic!(Overfit, "the best model takes {terms} of {candidates} for only {rows} rows, and may just fit their noise"));
    }
    if size == settings.max_terms && size < candidates.min(rows - 1) && settings.min_terms < size {
        let advice = if warnings.is_empty() { "; a larger one may be better" } else { "" };
        warnings.push(diagnostic!(
            SizeLimit,
            "the best model has as many terms as max-terms allows ({size}){advice}"
        ));
    }
    warnings
}

/// Names the nearest rival of the discovered law at `best`. One with more constants is only that law
/// with a part of the noise.
fn rival_warning(models: &[Model], best: usize) -> Option<Diagnostic> {
    let constants = |model: &Model| model.size() + model.parameters.len();
    let is_rival = |&at: &usize| {
        at != best
            && constants(&models[at]) <= constants(&models[best])
            && models[at].score() < models[best].score() + 2.0 * RIVAL_NATS
    };
    let rival = (0..models.len())
        .filter(is_rival)
        .min_by(|&a, &b| models[a].score().total_cmp(&models[b].score()))?;
    let (target, equation) = (models[best].target(), printable(&models[rival].to_string()));
    let warning = diagnostic!(
        AmbiguousTerms,
        "the data do not settle the form of {}: row {} fits as well for its length, {equation}",
        quoted(target),
        rival + 1
    );
    Some(warning.about(target))
}

impl PendingReport {
    pub(super) fn new(job: Job<'_>, mut result: SearchResult, draws: Option<Draws>) -> Self {
        let (monitor, mut ranges) = (job.devices.monitor, HashMap::new());
        for model in &mut result.models {
            let range =
                |name: &str| *ranges.entry(name.to_owned()).or_insert_with(|| job.rows.range(name));
            model.ranges = model.columns().into_iter().map(range).collect();
        }
        result.warnings.splice(..0, job.rows.info().warnings.iter().cloned());
        if result.interrupted {
            let cause = monitor.stop_cause();
            result.warnings.push(diagnostic!(
                Interrupted,
                "the search {cause}; these are the best models so far"
            ));
        }
        result.warnings.extend(monitor.take_warnings());
        Self {
            is_exact: result.is_exact(),
            result,
            seconds: monitor.lap(),
            doubts: Vec::new(),
            settings: job.settings.clone(),
            rules: job.candidates.rules.descriptions(),
            draws,
            stages: monitor.take_stages(),
            choices: monitor.take_choices(),
        }
    }

    /// The model that the user has picked, or else the criterion's choice.
    pub fn favourite(&self) -> Result<SizeChoice> {
        let picked = self.settings.pick.map(|row| self.result.picked(row)).transpose()?;
        let best = picked.unwrap_or_else(|| self.result.favourite());
        Ok(SizeChoice { best, overrules: picked.is_some(), ..SizeChoice::default() })
    }

    pub(super) fn by_criterion(self) -> Result<Report> {
        let choice = self.favourite()?;
        Ok(self.finish(choice))
    }

    /// The report of that `choice`.
    pub fn finish(self, choice: SizeChoice) -> Report {
        let Self { mut result, settings, .. } = self;
        if settings.ridge > 0.0 || settings.loss == Loss::Huber {
            result.models.iter_mut().for_each(Model::keep_digits_of_biased_fit);
        }
        let no_signal =
            no_signal(&result, &result.models[choice.best]).filter(|_| !result.interrupted);
        let (best, mut warnings) = (&result.models[choice.best], result.warnings);
        warnings.extend(best.doubts());
        let is_picked = settings.pick.is_some();
        let is_doubted = !self.is_exact
            && !is_picked
            && settings.strategy.definition().approach != Approach::Full;
        let keeps_size = choice.overrules || settings.criterion == Criterion::Cv;
        match best.discovered {
            None if is_doubted && !best.is_formula => {
                warnings.extend(size_warnings(best, &settings, result.candidates))
            }
            Some(_) if is_doubted && !keeps_size => {
                warnings.extend(rival_warning(&result.models, choice.best))
            }
            _ => {}
        }
        Report {
            stability: self.draws.map(|draws| draws.stability(best, keeps_size)),
            gaps: result.gaps,
            models: result.models,
            best: choice.best,
            candidates: result.candidates,
            strategy: settings.strategy,
            warnings: warnings
                .into_iter()
                .chain(choice.warnings)
                .chain(self.doubts)
                .chain(no_signal)
                .collect(),
            derivative: choice.derivative,
            free_run: choice.free_run,
            stages: self.stages,
            choices: self.choices,
            rules: self.rules,
            tally: result.tally,
            interrupted: result.interrupted,
            conclusive: result.conclusive && !is_picked,
            is_picked,
            seconds: self.seconds,
        }
    }
}

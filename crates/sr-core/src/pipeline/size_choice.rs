//! The last stage: one size is chosen, and the report is made.

use std::collections::HashMap;

use sr_model::internal::counted;
use sr_model::{Criterion, Derivative, Diagnostic, Model, diagnostic};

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
            let cause =
                if monitor.is_cancelled() { "was cancelled" } else { "reached its time limit" };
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
            settings: job.settings.clone(),
            rules: job.candidates.rules.descriptions(),
            draws,
            stages: monitor.take_stages(),
            choices: monitor.take_choices(),
        }
    }

    /// The criterion's choice.
    pub fn favourite(&self) -> SizeChoice {
        SizeChoice { best: self.result.favourite(), ..SizeChoice::default() }
    }

    pub(super) fn by_criterion(self) -> Report {
        let choice = self.favourite();
        self.finish(choice)
    }

    /// The report of that `choice`.
    pub fn finish(self, choice: SizeChoice) -> Report {
        let Self { result, settings, .. } = self;
        let (best, mut warnings) = (&result.models[choice.best], result.warnings);
        warnings.extend(best.doubts());
        if !self.is_exact && settings.strategy.definition().approach != Approach::Full {
            warnings.extend(size_warnings(best, &settings, result.candidates));
        }
        let keeps_size = choice.overrules || settings.criterion == Criterion::Cv;
        Report {
            stability: self.draws.map(|draws| draws.stability(best, keeps_size)),
            models: result.models,
            best: choice.best,
            candidates: result.candidates,
            strategy: settings.strategy,
            warnings: warnings.into_iter().chain(choice.warnings).collect(),
            derivative: choice.derivative,
            stages: self.stages,
            choices: self.choices,
            rules: self.rules,
            tally: result.tally,
            interrupted: result.interrupted,
            conclusive: result.conclusive,
            seconds: self.seconds,
        }
    }
}

//! The models that a search yields, before one is chosen.

use sr_model::diagnostic;
use sr_model::internal::{counted, data_error, listed, printable, quoted};
use sr_model::{Diagnostic, Error, Model, Result};

use crate::data::Dataset;
use crate::estimate::{Draft, error_reduction_ratios};
use crate::job::Job;
use crate::monitor::Tally;
use crate::problem::Problem;
use crate::report::{leaders, lowest_score};
use crate::resample::Draws;
use crate::settings::Strategy;
use crate::strategy::Outcome;

pub(crate) struct Found {
    /// By size, then rank. There is at least one.
    pub(crate) models: Vec<Model>,
    /// Whether rounding alone accounts for the residual of each.
    pub(crate) exact: Vec<bool>,
    pub(crate) candidates: usize,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) tally: Tally,
    pub(crate) interrupted: bool,
    pub(crate) conclusive: bool,
    /// What the search chose on each bootstrap sample.
    pub(crate) draws: Option<Draws>,
}

/// The error of a search whose every subset broke a rule.
pub(crate) fn none_admissible(Job { data, settings, .. }: Job<'_>, is_proved: bool) -> Error {
    let (strategy, rules) = (settings.strategy, data.knowledge.descriptions().join("; "));
    let (least, most) = (settings.min_terms, settings.max_terms);
    let target = quoted(&data.explained.0);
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

impl Found {
    /// Makes models of the subsets that a strategy found.
    pub(crate) fn of(job: Job<'_>, problem: &Problem, outcome: Outcome) -> Result<Self> {
        let refine = |drafts: &mut Vec<Draft<'_>>| {
            *drafts = drafts.drain(..).map(|draft| draft.refined(job.evidence)).collect();
            Ok(())
        };
        Self::refined_by(job, problem, outcome, refine)
    }

    /// The same, where `refine` corrects the coefficients on the rows.
    pub(crate) fn refined_by(
        job @ Job { data, settings, devices, .. }: Job<'_>,
        problem: &Problem,
        outcome: Outcome,
        refine: impl FnOnce(&mut Vec<Draft<'_>>) -> Result<()>,
    ) -> Result<Self> {
        if outcome.fits.is_empty() {
            return Err(none_admissible(job, outcome.conclusive));
        }
        let model = |(draft, (fit, optimal)): (&Draft<'_>, &(_, bool))| {
            let mut model =
                draft.model(data, (settings.criterion, problem.candidates), *optimal)?;
            model.error_reduction_ratios = (settings.strategy == Strategy::Frols)
                .then(|| error_reduction_ratios(problem, fit, &outcome.path));
            Ok(model)
        };
        let models = || {
            let mut drafts =
                outcome.fits.iter().map(|own| Draft::new(data, problem, &own.0)).collect();
            refine(&mut drafts)?;
            drafts.iter().zip(&outcome.fits).map(model).collect::<Result<_>>()
        };
        let mut found = Self {
            models: devices.monitor.on_cpu("refit", models)?,
            exact: outcome.fits.iter().map(|(fit, _)| fit.is_exact(problem)).collect(),
            candidates: problem.candidates,
            warnings: problem.warnings.clone(),
            tally: outcome.tally,
            interrupted: outcome.interrupted,
            conclusive: outcome.conclusive,
            draws: None,
        };
        found.warn_of_dependent(data, problem, &outcome.left_out);
        found.warnings.extend(outcome.shortfall.map(|text| diagnostic!(NoModel, "{text}")));
        Ok(found)
    }

    pub(crate) fn warn_of_dependent(
        &mut self,
        data: &Dataset<'_>,
        problem: &Problem,
        left_out: &[u32],
    ) {
        if !left_out.is_empty() {
            let name = |&own: &u32| printable(&data.terms[problem.position(own)].to_string());
            self.warnings.push(diagnostic!(
                UnusedCandidates,
                "left out {}, combined from earlier ones: {}",
                counted(left_out.len(), "dependent candidate"),
                listed(left_out.iter().map(name))
            ));
        }
    }

    /// The place of the criterion's choice. An exact fit's score is rounding noise, so the smallest
    /// exact fit wins outright.
    pub(crate) fn favourite(&self) -> usize {
        leaders(&self.models)
            .find(|&at| self.exact[at])
            .unwrap_or_else(|| lowest_score(&self.models))
    }
}

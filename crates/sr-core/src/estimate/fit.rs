//! From a problem, through the strategy and the estimator, to its models.

use sr_model::{Result, diagnostic};

use super::draft::{Draft, error_reduction_ratios, refine};
use super::parametric::fit_parametric;
use super::result::{Gap, SearchResult, none_admissible};
use super::scoring::Scoring;
use crate::problem::{Fit, Problem};
use crate::select::{Job, Outcome, select};

/// `problem` holds the plain candidates of `job`.
pub(crate) fn fit_problem(job: Job<'_>, problem: &Problem) -> Result<SearchResult> {
    if job.candidates.have_parameters() {
        return fit_parametric(job, problem);
    }
    estimate(job, problem, select(problem, job.settings, job.devices)?)
}

/// Makes models of the subsets that a strategy found.
pub(crate) fn estimate(job: Job<'_>, problem: &Problem, outcome: Outcome) -> Result<SearchResult> {
    let Outcome { fits, course } = outcome;
    if fits.is_empty() {
        return Err(none_admissible(job, course.conclusive));
    }
    let scoring = Scoring::new(job, problem.candidates);
    let wants_ratios = job.settings.strategy.definition().reports_ratios;
    job.devices.monitor.on_cpu("refit", || {
        let mut drafts: Vec<_> =
            fits.iter().map(|(fit, _)| Draft::new(job.candidates, problem, fit)).collect();
        let was_read = refine(&mut drafts, job.rows)?;
        let model = |(draft, (fit, optimal)): (&Draft<'_>, &(Fit, bool))| {
            let mut model = draft.model(scoring, *optimal)?;
            model.error_reduction_ratios =
                wants_ratios.then(|| error_reduction_ratios(problem, fit, &course.path));
            Ok((model, fit.is_exact(problem)))
        };
        let models = drafts.iter().zip(&fits).map(model).collect::<Result<_>>()?;
        let mut result = SearchResult::new(job, problem, models, &course);
        let gap = |(model, (fit, _)): (&sr_model::Model, &(Fit, bool))| {
            let share =
                (fit.residual.powi(2) / course.floors.get(fit.subset.len())? - 1.0).max(0.0);
            share.is_finite().then_some(Gap { size: model.size(), rss: model.rss(), share })
        };
        result.gaps = result.models.iter().zip(&fits).filter_map(gap).collect();
        if !was_read && drafts[result.favourite()].is_rough {
            result.warnings.push(diagnostic!(
                IllConditioned,
                "the rows were not read again to refine the best model, so its coefficients or its \
                 RSS may have fewer than eleven correct digits"
            ));
        }
        Ok(result)
    })
}

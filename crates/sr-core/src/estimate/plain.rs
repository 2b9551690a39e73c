//! The models of subsets of plain candidates.

use sr_model::Result;
use sr_model::diagnostic;

use super::draft::{Draft, error_reduction_ratios, refine};
use super::result::{SearchResult, none_admissible};
use super::scoring::Scoring;
use crate::problem::{Fit, Problem};
use crate::select::{Job, Outcome};

/// Makes models of the subsets that a strategy found.
pub(crate) fn estimate(
    job: Job<'_>,
    problem: &Problem,
    Outcome { fits, course }: Outcome,
) -> Result<SearchResult> {
    if fits.is_empty() {
        return Err(none_admissible(job, course.conclusive));
    }
    let scoring = Scoring::new(job, problem.candidates);
    job.devices.monitor.on_cpu("refit", || {
        let mut drafts: Vec<_> =
            fits.iter().map(|(fit, _)| Draft::new(job.candidates, problem, fit)).collect();
        let was_read = refine(&mut drafts, job.rows)?;
        let model = |(draft, (fit, optimal)): (&Draft<'_>, &(Fit, bool))| {
            let mut model = draft.model(scoring, *optimal)?;
            let wants_ratios = job.settings.strategy.definition().reports_ratios;
            model.error_reduction_ratios =
                wants_ratios.then(|| error_reduction_ratios(problem, fit, &course.path));
            Ok((model, fit.is_exact(problem)))
        };
        let models = drafts.iter().zip(&fits).map(model).collect::<Result<_>>()?;
        let mut result = SearchResult::new(job, problem, models, &course);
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

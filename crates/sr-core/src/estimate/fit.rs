//! From a problem, through the strategy and the estimator, to its models.

use sr_model::Result;

use super::parametric::fit_parametric;
use super::plain::estimate;
use super::result::SearchResult;
use crate::problem::Problem;
use crate::select::{Job, select};

/// `problem` holds the plain candidates of `job`.
pub(crate) fn fit_problem(job: Job<'_>, problem: &Problem) -> Result<SearchResult> {
    if job.candidates.have_parameters() {
        return fit_parametric(job, problem);
    }
    estimate(job, problem, select(problem, job.settings, job.devices)?)
}

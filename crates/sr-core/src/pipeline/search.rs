//! One search: the planned reducer, the strategy, and the estimator.

use sr_model::internal::counted;
use sr_model::{Result, diagnostic};

use super::grouped::search_grouped;
use super::plan::{Reducer, plan};
use super::reweighting::search_reweighted;
use super::similarity::discover_with_units;
use crate::estimate::{SearchResult, estimate, fit_problem};
use crate::library::Candidates;
use crate::reduce::{
    Tiled, discover, fit_beside_parameters, fit_formula, fit_generated, fit_refitted, select_wide,
    solve_in_tiles,
};
use crate::rows::TermFactor;
use crate::select::Job;
use crate::settings::Settings;

/// The best models of each size. `factor` gives that of all plain terms, if it is wanted.
pub(super) fn search_with(
    job: Job<'_>,
    factor: impl FnOnce(Job<'_>) -> Result<TermFactor>,
) -> Result<SearchResult> {
    let stored = || fit_problem(job, &job.problem(&factor(job)?)?);
    match plan(job)? {
        Reducer::Stored => stored(),
        Reducer::Forms(space) => match &space.groups {
            Some(groups) => discover_with_units(job, space, groups),
            None => discover(job, space, &search, &[]),
        },
        Reducer::Formula(formula) => fit_formula(job, formula),
        Reducer::Refitted => fit_refitted(job),
        Reducer::Reweighted => search_reweighted(job),
        Reducer::Grouped(column) => search_grouped(job, column),
        Reducer::Wide => {
            select_wide(job).and_then(|(problem, outcome)| estimate(job, &problem, outcome))
        }
        Reducer::Tiled { may_use_qr } => match solve_in_tiles(job, may_use_qr)? {
            Tiled::Solved(result) => Ok(result),
            Tiled::Narrowed(problem) => fit_problem(job, &problem),
            Tiled::IllConditioned => stored(),
        },
        Reducer::BesideParameters => {
            let rules = job.candidates.rules.without_parameters();
            let candidates = &Candidates { rules, ..Candidates::of(job.candidates.terms.clone()) };
            fit_beside_parameters(job, search(Job { candidates, ..job })?)
        }
        Reducer::Generated { generation, max_terms } => {
            let settings = &Settings { max_terms, ..job.settings.clone() };
            let mut result = fit_generated(Job { settings, ..job }, generation)?;
            let is_capped = max_terms < job.settings.max_terms
                && result.models[result.favourite()].size() == max_terms;
            if is_capped && !result.is_exact() {
                let (terms, rows) = (counted(max_terms, "term"), job.rows.info().count);
                result.warnings.push(diagnostic!(
                    SizeLimit,
                    "no model of over {terms} was sought, since among generated terms it would fit \
                     {rows} rows by chance; min-terms overrides that"
                ));
            }
            Ok(result)
        }
    }
}

/// The same, where no factor is known yet.
pub(super) fn search(job: Job<'_>) -> Result<SearchResult> {
    search_with(job, |job| job.factor())
}

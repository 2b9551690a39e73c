//! The search, repeated on parts of one library that all share its pass over the rows.

use sr_model::{Model, Result};

use super::repeat::repeat;
use crate::backend::Devices;
use crate::estimate::{SearchResult, fit_problem};
use crate::library::Candidates;
use crate::pipeline::fit::{SharedFactor, apply_rules};
use crate::pipeline::plan::check_equation;
use crate::pipeline::size_choice::PendingReport;
use crate::rows::{FactoredRows, RowSource};
use crate::select::Job;
use crate::settings::{Settings, Strategy, distinct};

/// Some candidates, and how they are searched.
pub struct Part {
    /// Their positions in the library. The constant and the terms of the rules join them.
    pub positions: Vec<usize>,
    /// It stands in for that of the settings.
    pub strategy: Strategy,
}

/// The models of each of `parts`, and a report that awaits a choice among them. A part that fails has none.
pub fn fit_parts(
    rows: &dyn RowSource,
    candidates: &mut Candidates,
    parts: &[Part],
    settings: &Settings,
    devices: Devices<'_>,
    shared: &mut SharedFactor,
) -> Result<(Vec<Vec<Model>>, PendingReport)> {
    let settings = &apply_rules(rows, candidates, settings)?;
    let (candidates, info) = (&*candidates, rows.info());
    let job = Job { rows, candidates, settings, devices };
    check_equation(job)?;
    let (whole, ruled) = (shared.of_target(job)?, candidates.ruled_positions());
    let search = |number: usize, devices: Devices<'_>| {
        devices.monitor.check().or_else(|stop| if number == 0 { Ok(()) } else { Err(stop) })?;
        let mut positions =
            distinct([0].iter().chain(&parts[number].positions).chain(&ruled).copied());
        positions.sort_unstable();
        let terms = positions.iter().map(|&at| candidates.terms[at].clone()).collect();
        positions.push(candidates.terms.len());
        let (factor, ranges) = (|| whole.of_columns(&positions), Default::default());
        let rows = &FactoredRows {
            info: info.clone(),
            factor: &factor,
            ranges: &ranges,
            place_of_fault: &|_, _| String::new(),
            gradients: &|_| Ok(None),
        };
        let candidates = &Candidates { rules: candidates.rules.clone(), ..Candidates::of(terms) };
        let job = Job {
            rows,
            candidates,
            settings: &Settings { strategy: parts[number].strategy, ..settings.clone() },
            devices,
        };
        fit_problem(job, &job.problem(&factor())?)
    };
    let mut results = repeat(job, "settings", parts.len(), false, search)?;
    let mut all: Vec<Vec<Model>> = results
        .iter()
        .map(|result| result.iter().flat_map(|result| result.models.clone()).collect())
        .collect();
    for model in all.iter_mut().flatten() {
        model.optimal = false;
    }
    let first = results.swap_remove(results.iter().position(Result::is_ok).unwrap_or(0))?;
    let mut result = SearchResult {
        candidates: candidates.terms.len(),
        conclusive: false,
        gaps: Vec::new(),
        ..first.after(results.into_iter().flatten().collect())
    };
    result.warnings.clear();
    Ok((all, PendingReport::new(job, result, None)))
}

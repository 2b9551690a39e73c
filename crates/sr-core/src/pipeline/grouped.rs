//! Constants for each group, in a library that cannot be listed or has parameters.
//!
//! Forms are sought on all rows as one, and on the largest groups. Each is then fitted to every group.

use std::cmp::Reverse;

use sr_model::{ErrorKind, Errors, Model, Result};

use super::search::search;
use crate::estimate::{FormFitter, SearchResult, none_admissible};
use crate::select::Job;
use crate::settings::Settings;

const PILOTS: usize = 2;
/// The share of the effort of each search of forms, and of each search of one form's constants.
const FORMS_EFFORT: f64 = 0.5;
const CONSTANTS_EFFORT: f64 = 0.05;

pub(super) fn search_grouped(job: Job<'_>, column: &str) -> Result<SearchResult> {
    let (rows, effort) = (job.held()?, job.settings.effort);
    let pooled = &Settings {
        pools_groups: true,
        errors: Errors::Absolute,
        effort: FORMS_EFFORT * effort,
        ..job.settings.clone()
    };
    let mut results = vec![search(Job { settings: pooled, ..job })?];
    let mut groups = vec![Vec::new(); job.rows.info().levels[column].len()];
    for (code, row) in
        rows.categories(column).iter().flat_map(|cells| cells.codes.iter().flatten()).zip(0..)
    {
        groups[*code as usize].push(row);
    }
    groups.sort_by_key(|group| Reverse(group.len()));
    for group in groups
        .iter()
        .take(PILOTS)
        .filter(|group| group.len() > 2 && !job.devices.monitor.is_stopped())
    {
        // One group may be too small or too plain for a search, and the others then do without it.
        match search(Job { rows: &*rows.pick(group), settings: pooled, ..job }) {
            Err(cause) if cause.kind() != ErrorKind::Device => {}
            result => results.push(result?),
        }
    }
    let mut forms: Vec<&Model> = results.iter().flat_map(|result| &result.models).collect();
    forms.sort_by_cached_key(|model| (model.level(), model.terms()));
    forms.dedup_by_key(|model| model.terms());
    let settings = &Settings { effort: CONSTANTS_EFFORT * effort, ..job.settings.clone() };
    let fitter =
        FormFitter::new(Job { settings, ..job }, forms.iter().flat_map(|model| &model.terms))?;
    let (mut fits, mut fault) = (Vec::new(), None);
    for form in forms {
        if job.devices.monitor.is_stopped() && !fits.is_empty() {
            break;
        }
        match fitter.searched(&fitter.template_of(form), true, job.devices) {
            Err(cause) if matches!(cause.kind(), ErrorKind::Data | ErrorKind::Cancelled) => {
                fault = fault.or(Some(cause))
            }
            searched => fits.extend(
                searched?.map(|searched| searched.fit).filter(|fit| fitter.admits(&fit.model)),
            ),
        }
    }
    if fits.is_empty() {
        return Err(fault.unwrap_or_else(|| none_admissible(job, false)));
    }
    fits.iter_mut().for_each(|fit| fitter.score(fit, None, results[0].candidates));
    Ok(SearchResult::of_refits(job, fits, results[0].candidates).after(results))
}

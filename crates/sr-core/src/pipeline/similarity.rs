//! A discovery with units. It first seeks a law of Buckingham's groups, which has no constant with a
//! dimension, and so far fewer forms. Only if that falls short does it search all forms at length.

use sr_model::internal::{Discovered, Term, setting_error};
use sr_model::{Result, diagnostic};

use super::lack_of_fit::leaves_pattern;
use super::search::search;
use crate::estimate::SearchResult;
use crate::library::{Buckingham, Candidates, FormSpace};
use crate::reduce::{discover, discover_similar};
use crate::select::Job;
use crate::settings::{Intercept, Settings};

/// The shares of the effort for the groups, and for a glance at all forms.
const GROUPS_EFFORT: f64 = 0.15;
const GLANCE_EFFORT: f64 = 0.02;
/// That of a law that is one constant times its scale.
const LEAST_COMPLEXITY: u32 = 4;

/// The law of a target that has no group to vary with.
fn multiple_of_scale(job: Job<'_>, scale: &Term) -> Result<SearchResult> {
    let terms = crate::settings::distinct([Term::ONE, scale.clone()]);
    let intercept = if terms.len() == 1 { Intercept::Auto } else { Intercept::Never };
    let candidates = &Candidates { rules: job.candidates.rules.clone(), ..Candidates::of(terms) };
    let mut result = search(Job {
        candidates,
        settings: &Settings { intercept, min_terms: 1, ..job.settings.clone() },
        ..job
    })?;
    for model in &mut result.models {
        (model.discovered, model.optimal) =
            (Some(Discovered { complexity: LEAST_COMPLEXITY, fault: None }), false);
    }
    Ok(SearchResult { conclusive: false, gaps: Vec::new(), ..result })
}

pub(super) fn discover_with_units(
    job: Job<'_>,
    space: &FormSpace,
    groups: &Buckingham,
) -> Result<SearchResult> {
    let Job { candidates, settings, devices, .. } = job;
    let is_pure = candidates.units.as_ref().is_some_and(|units| units.are_constants_pure);
    let with_effort = |share: f64| Settings { effort: share * settings.effort, ..settings.clone() };
    if candidates.forced(settings) > 0 {
        if is_pure {
            return Err(setting_error(
                "dimensionless",
                "discover cannot force a term on a law of dimensionless groups",
            ));
        }
        let mut result = discover(job, space, &search, &[])?;
        result.warnings.push(diagnostic!(
            Units,
            "a term is forced, so no law of dimensionless groups was sought first"
        ));
        return Ok(result);
    }
    let of_groups =
        Job { settings: &with_effort(if is_pure { 1.0 } else { GROUPS_EFFORT }), ..job };
    let similar = match discover_similar(of_groups, space, groups)
        .and_then(|found| found.map_or_else(|| multiple_of_scale(of_groups, &groups.scale()), Ok))
    {
        // The rules may admit no such law, and yet another.
        Err(cause) if cause.kind() == sr_model::ErrorKind::Data && !is_pure => {
            return discover(job, space, &search, &[]);
        }
        similar => similar?,
    };
    if is_pure || similar.is_exact() || devices.monitor.is_stopped() {
        return Ok(similar);
    }
    let best = &similar.models[similar.favourite()];
    let mut tally = crate::run::Tally::default();
    if !leaves_pattern(job.held()?, best, candidates, settings.seed) {
        let glance =
            discover(Job { settings: &with_effort(GLANCE_EFFORT), ..job }, space, &search, &[])?;
        tally = glance.tally;
        if !glance.is_exact() && !outdoes(job, &glance, &similar)? {
            return Ok(similar.after(vec![SearchResult { warnings: Vec::new(), ..glance }]));
        }
    }
    let mut free = discover(job, space, &search, &similar.models)?;
    free.tally += tally;
    Ok(if free.is_exact() || outdoes(job, &free, &similar)? {
        free.after(vec![similar])
    } else {
        similar.after(vec![free])
    })
}

/// Whether the choice of `one` has the shorter description. Each search has chosen its own kind of errors.
fn outdoes(job: Job<'_>, one: &SearchResult, other: &SearchResult) -> Result<bool> {
    let rows = job.held()?;
    let length = |result: &SearchResult| {
        let model = &result.models[result.favourite()];
        let logarithms = model
            .uncertainty
            .relative_floor
            .filter(|_| rows.info().relative_floor.is_none())
            .map_or(0.0, |floor| {
                rows.matrix(&[]).column(0)[..model.rows].iter().map(|y| y.hypot(floor).ln()).sum()
            });
        model.rows as f64 * model.rss.ln() / 2.0 + logarithms + f64::from(model.complexity())
    };
    Ok(length(one) < length(other))
}

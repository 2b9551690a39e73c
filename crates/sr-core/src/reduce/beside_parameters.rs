//! Parametric terms beside more plain ones than a swarm can try.
//!
//! The plain terms are first searched just as they would be alone, so a parametric term that is of
//! no use changes nothing. Their best models start a pool. Then the best parametric terms are
//! linearised, and passes over the whole library find the plain terms that suit those.

use sr_model::internal::Term;
use sr_model::{DiagnosticCode, ErrorKind, Result, diagnostic};

use super::pool::Pool;
use super::wide::select_wide;
use crate::estimate::SearchResult;
use crate::library::Candidates;
use crate::problem::Judge;
use crate::select::{Job, fit_all_independent};
use crate::settings::{Settings, Strategy};

/// The most times that the library is searched beside linearised terms.
const MOST_ROUNDS: usize = 3;

/// `plain` is what the same job found without its parametric terms.
pub(crate) fn fit_beside_parameters(job: Job<'_>, plain: SearchResult) -> Result<SearchResult> {
    let mut pool = Pool::new(job, 1, plain.candidates);
    pool.add_plain(plain.models.iter().flat_map(|model| &model.terms));
    (pool.tally, pool.warnings) = (plain.tally, plain.warnings);
    pool.seeds = plain.models.into_iter().map(|model| model.terms).collect();
    pool.warnings.retain(|warning| warning.code() != DiagnosticCode::NoModel);
    let count = job.candidates.terms.len();
    pool.warnings.push(diagnostic!(
        Screened,
        "the {count} terms without parameters were screened before the search"
    ));
    pool.apply_rules();
    let mut result = pool.fit_as_asked()?;
    for _ in 0..MOST_ROUNDS {
        if result.interrupted || result.is_exact() || result.linearised.is_empty() {
            break;
        }
        match companions(job, &result.linearised) {
            Ok(terms) if pool.add_plain(&terms) => pool.apply_rules(),
            Ok(_) => break,
            Err(stop) if stop.kind() == ErrorKind::Cancelled => {
                return Ok(SearchResult { interrupted: true, ..result });
            }
            Err(fault) => return Err(fault),
        }
        let next = pool.fit_as_asked();
        // A search that is cut short can miss what the last one found.
        if job.devices.monitor.is_stopped() {
            return Ok(SearchResult { interrupted: true, ..result });
        }
        result = next?;
    }
    Ok(result)
}

/// The plain terms of the best models that have all of the `linearised` ones.
fn companions(job: Job<'_>, linearised: &[Term]) -> Result<Vec<Term>> {
    let (library, mut rules) = (&job.candidates.terms, job.candidates.rules.relaxed());
    let linearised = independent(job, &rules.forced, linearised)?;
    rules.forced.extend_from_slice(&linearised);
    let candidates = &Candidates { rules, ..Candidates::of([&library[..], &linearised].concat()) };
    let max_terms =
        (job.settings.max_terms + linearised.len() - 1).max(candidates.forced(job.settings) + 1);
    let automatic = Settings { strategy: Strategy::Auto, ..job.settings.clone() };
    let settings = &Settings { min_terms: 1, max_terms, top: 1, ..automatic };
    let (problem, outcome) = select_wide(Job { candidates, settings, ..job })?;
    let columns = outcome.fits.iter().flat_map(|(fit, _)| &fit.subset);
    Ok(columns.map(|&column| problem.term(candidates, column as usize).clone()).collect())
}

/// Those of `terms` that can be forced beside the constant and the `forced` terms: a derivative may
/// not be finite, or may repeat a term.
fn independent(job: Job<'_>, forced: &[Term], terms: &[Term]) -> Result<Vec<Term>> {
    let all = &Candidates::of([&[Term::ONE], forced, terms].concat());
    let job = Job { candidates: all, settings: &Settings::default(), ..job };
    let problem = job.problem(&job.factor()?)?;
    let kept = fit_all_independent(&problem, &mut Judge::default()).subset;
    let kept = kept.into_iter().take(problem.rows / 2).map(|column| problem.position(column));
    let unforced = kept.filter(|&position| position > forced.len());
    Ok(unforced.map(|position| all.terms[position].clone()).collect())
}

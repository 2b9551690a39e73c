//! The steps of a selection among generated or screened terms.

use sr_model::Result;
use sr_model::diagnostic;
use sr_model::internal::{Term, count};

use super::grammar::Grammar;
use super::growth::PoolGrowth;
use super::powers::count_products;
use crate::estimate::SearchResult;
use crate::library::Generation;
use crate::problem::usable_candidates;
use crate::reduce::pool::Pool;
use crate::rows::{RawColumns, variables_of};
use crate::select::Job;
use crate::settings::Screening;

/// The rows that the screen reads. The pool is judged on all.
const MOST_ROWS: usize = 2048;
/// Samples times generated terms in one pass: under a second on two cores.
const PASS_WORK: usize = 400_000_000;
/// A library of no more plain terms is in the pool from the start.
const MOST_UNSCREENED: usize = 64;

/// Gathers a pool, and runs the strategy on it.
pub(crate) fn fit_generated(job: Job<'_>, generation: &Generation) -> Result<SearchResult> {
    let Job { rows, candidates, settings, devices } = job;
    let (raw, target) = devices.monitor.on_cpu("scan", || sample(job, generation))?;
    let unscreened =
        if candidates.terms.len() > MOST_UNSCREENED { 1 } else { candidates.terms.len() };
    let (mut pool, streamed) = (Pool::new(job, unscreened, 0), &candidates.terms[unscreened..]);
    // Later fits leave out generated terms too, of which the user need not hear.
    usable_candidates(
        rows,
        &pool.candidates,
        &pool.factor()?,
        settings.ridge > 0.0,
        &mut pool.warnings,
    );
    let budget = PASS_WORK / raw.samples(0..raw.rows).len().max(200);
    let budget = if generation.screening == Screening::Mrmr { budget / 4 } else { budget };
    let grammar = devices.monitor.on_cpu("scan", || Grammar::new(generation, &raw, budget));
    if let Some(total) = grammar.total_if_cut() {
        pool.warnings.push(diagnostic!(
            Screened,
            "a depth of {} makes {} terms or more, of which the simplest {budget} were screened",
            generation.depth,
            count(total)
        ));
    }
    pool.candidates.screened_from =
        candidates.terms.len() + grammar.len() + count_products(&generation.variables);

    let mut growth =
        PoolGrowth { job, generation, raw: &raw, target: &target, streamed, grammar, pool };
    growth.grow()?;
    growth.pool.apply_rules();
    growth.pool.keep_shortest(generation.variables.len())?;
    growth.pool.fit_as_asked()
}

/// The rows that the screen reads, and the target on them, scaled to at most 1.
fn sample(job: Job<'_>, generation: &Generation) -> Result<(RawColumns, Vec<f64>)> {
    let (Job { candidates, settings, .. }, source) = (job, job.held()?);
    let features: Vec<Term> = generation.variables.iter().cloned().map(Term::Variable).collect();
    let raw = source
        .raw(variables_of(features.iter().chain(&candidates.terms).chain(&candidates.parametric)));
    let mut rows = fastrand::Rng::with_seed(settings.seed)
        .choose_multiple(0..raw.rows, MOST_ROWS.min(raw.rows));
    rows.sort_unstable();
    let all = source.matrix(&[]);
    let largest = all.column(0).iter().fold(f64::MIN_POSITIVE, |largest, y| y.abs().max(largest));
    Ok((raw.of_rows(&rows), rows.iter().map(|&row| all[(row, 0)] / largest).collect()))
}

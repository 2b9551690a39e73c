//! Generated terms, and the screens that thin a library to a *pool* on which a strategy runs.
//!
//! The pool grows size by size. Each time the whole library streams past the residuals of the best
//! models so far, and the terms that fit them best join it.

mod exponents;
mod gather;
mod grammar;
mod information;
mod pool;
mod powers;
mod probes;
mod screen;
mod thrift;
mod variations;

use sr_model::Result;
use sr_model::diagnostic;
use sr_model::internal::{Term, Unary, Variable, count, counted, setting_error};

use self::grammar::Grammar;
use self::pool::Pool;
use self::powers::count_products;
use self::screen::Screen;
use crate::found::Found;
use crate::job::Job;
use crate::raw::{RawColumns, variables_of};
use crate::settings::{Screening, Settings, Strategy};

const MAX_DEPTH: usize = 3;
/// The rows that a screen reads. The pool is judged on all.
const MOST_ROWS: usize = 2048;
/// Samples times generated terms in one pass: under a second on two cores.
const PASS_WORK: usize = 400_000_000;
/// A library of no more plain terms is in the pool from the start.
const MOST_UNSCREENED: usize = 64;
/// Beside parametric terms, a library of more plain terms, or values, is screened unasked.
const MOST_BESIDE_PARAMETERS: (usize, usize) = (512, 1 << 25);
/// With fewer rows for each, some generated terms fit anything.
const ROWS_PER_TERM: usize = 4;

/// What a library asks to be generated, and how it is thinned.
#[derive(Clone, Default)]
pub(crate) struct Generation {
    depth: usize,
    screening: Screening,
    /// The numeric features.
    variables: Vec<Variable>,
    functions: Vec<Unary>,
}

impl Generation {
    pub(crate) fn new(
        depth: usize,
        screening: Screening,
        variables: &[Variable],
        functions: Vec<Unary>,
    ) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(setting_error("expand", format!("{depth} is more than {MAX_DEPTH}")));
        }
        let is_wanted = |own: &&Variable| depth > 0 && !matches!(own, Variable::Indicator { .. });
        let variables: Vec<Variable> = variables.iter().filter(is_wanted).cloned().collect();
        if depth > 0 && variables.is_empty() {
            return Err(setting_error("expand", "there is no numeric feature to combine"));
        }
        Ok(Self { depth, screening, variables, functions })
    }

    /// For the passes that look for factors, which only correlation can judge.
    fn by_correlation(&self) -> Self {
        Self { screening: Screening::Sis, ..self.clone() }
    }
}

pub(crate) fn is_needed(Job { data, settings, .. }: Job<'_>) -> bool {
    let (count, (most, most_values)) = (data.terms.len(), MOST_BESIDE_PARAMETERS);
    let is_large = count > most || (count > MOST_UNSCREENED && count * data.rows > most_values);
    let is_greedy = matches!(
        settings.strategy,
        Strategy::Auto | Strategy::Forward | Strategy::Frols | Strategy::Aols
    );
    data.generation.is_some() || (!data.parametric.is_empty() && is_large && is_greedy)
}

/// Gathers a pool, and runs the strategy on it.
pub(crate) fn find(job: Job<'_>) -> Result<Found> {
    let Job { data, settings, .. } = job;
    if settings.strategy == Strategy::Full {
        let message = "full fits every candidate, and so takes no generated or screened library";
        return Err(setting_error("strategy", message));
    }
    let generation = data.generation.clone().unwrap_or_default();
    let affordable = if generation.depth > 0 { data.rows / ROWS_PER_TERM } else { usize::MAX };
    let max_terms = settings.max_terms.min(affordable.max(data.forced(settings)));
    let max_terms = max_terms.max(settings.min_terms);
    let mut found = screen_and_search(
        Job { settings: &Settings { max_terms, ..settings.clone() }, ..job },
        &generation,
    )?;
    let best = found.favourite();
    if max_terms < settings.max_terms
        && found.models[best].size() == max_terms
        && !found.exact[best]
    {
        found.warnings.push(diagnostic!(
            SizeLimit,
            "no model of over {} was sought, since among generated terms it would fit {} rows by \
             chance; min-terms overrides that",
            counted(max_terms, "term"),
            data.rows
        ));
    }
    Ok(found)
}

fn screen_and_search(job: Job<'_>, generation: &Generation) -> Result<Found> {
    let Job { data, devices, .. } = job;
    let (raw, target) = devices.monitor.on_cpu("scan", || sample(job, generation));
    let (own, streamed) =
        data.terms.split_at(if data.terms.len() > MOST_UNSCREENED { 1 } else { data.terms.len() });
    let mut pool = Pool::new(job, own)?;
    if data.generation.is_none() {
        pool.warnings.push(diagnostic!(
            Screened,
            "the {} terms without parameters were screened before the search",
            data.terms.len()
        ));
    }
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
    pool.set_library_size(data.terms.len() + grammar.len() + count_products(&generation.variables));

    let mut screen =
        Screen { job, generation, raw: &raw, target: &target, streamed, grammar, pool };
    screen.grow()?;
    screen.pool.apply_rules();
    screen.pool.keep_thrifty(generation.variables.len())?;
    screen.pool.finish()
}

/// The rows that the screen reads, and the target on them, scaled to at most 1.
fn sample(
    Job { evidence, data, settings, .. }: Job<'_>,
    generation: &Generation,
) -> (RawColumns, Vec<f64>) {
    let features: Vec<Term> = generation.variables.iter().cloned().map(Term::Variable).collect();
    let raw =
        evidence.raw(variables_of(features.iter().chain(&data.terms).chain(&data.parametric)));
    let mut rows = fastrand::Rng::with_seed(settings.seed)
        .choose_multiple(0..data.rows, MOST_ROWS.min(data.rows));
    rows.sort_unstable();
    let all = evidence.all_rows(&[]);
    let largest = all.column(0).iter().fold(f64::MIN_POSITIVE, |largest, y| y.abs().max(largest));
    (raw.of_rows(&rows), rows.iter().map(|&row| all[(row, 0)] / largest).collect())
}

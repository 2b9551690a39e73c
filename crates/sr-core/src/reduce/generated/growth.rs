//! Growing the pool, size by size: first by products of powers, and then by every combination.

use std::ops::RangeInclusive;

use sr_forms::internal::Inspector;
use sr_model::internal::{Term, count, largest_magnitude};
use sr_model::{Model, Result, diagnostic};

use super::exponents::{Logarithms, is_new_factor};
use super::gather::Gatherer;
use super::grammar::Grammar;
use super::powers::{count_products, small_products, tidied};
use super::probes::Probes;
use super::review::review;
use super::variations::Variations;
use crate::estimate::SearchResult;
use crate::library::Generation;
use crate::problem::usable_candidates;
use crate::reduce::pool::{GENERATED, Pool, is_sum};
use crate::reduce::sampled::form_rows;
use crate::rows::{RawColumns, variables_of};
use crate::select::Job;
use crate::settings::{Intercept, Screening};

/// Sizes stop growing once so many have not improved on the criterion's choice.
const PATIENCE: usize = 2;
const MOST_REFINEMENTS: usize = 3;
/// Samples times factors in the pass for one term of a model, and the largest model that gets them.
const FACTOR_WORK: usize = 8_000_000;
const LARGEST_EXTENDED: usize = 3;
/// The rows that the screen reads. The pool is judged on all.
const MOST_ROWS: usize = 2048;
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
    let has_ridge = settings.ridge > 0.0;
    usable_candidates(rows, &pool.candidates, &pool.factor()?, has_ridge, &mut pool.warnings);
    let budget = generation.pass_work / raw.samples(0..raw.rows).len().max(200);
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

    let (raw, variables) = (&raw, &generation.variables);
    let variations = Variations { raw, target: &target, variables, intercept: settings.intercept };
    let mut growth = PoolGrowth { job, generation, variations, streamed, grammar, pool };
    growth.grow()?;
    growth.pool.apply_rules();
    if generation.depth == 0 {
        return growth.pool.fit_as_asked();
    }
    let (sample, columns) = form_rows(
        job,
        &Vec::from_iter(variables.iter().cloned().map(Term::Variable)),
        &[],
        &Term::ONE,
    )?;
    let inspector = Inspector::new(sample, columns);
    growth.pool.keep_shortest(variables.len(), &inspector)?;
    let mut result = growth.pool.fit_as_asked()?;
    review(job, &mut result, &inspector);
    Ok(result)
}

/// The rows that the screen reads, and the target on them, scaled to at most 1.
fn sample(job: Job<'_>, generation: &Generation) -> Result<(RawColumns, Vec<f64>)> {
    let (Job { candidates, settings, .. }, source) = (job, job.held()?);
    let features: Vec<Term> = generation.variables.iter().cloned().map(Term::Variable).collect();
    let terms = features.iter().chain(&candidates.terms).chain(&candidates.parametric);
    let raw = source.raw(variables_of(terms));
    let mut random = fastrand::Rng::with_seed(settings.seed);
    let mut rows = random.choose_multiple(0..raw.rows, MOST_ROWS.min(raw.rows));
    rows.sort_unstable();
    let all = source.matrix(&[]);
    let largest = largest_magnitude(all.column(0)).max(f64::MIN_POSITIVE);
    Ok((raw.of_rows(&rows), rows.iter().map(|&row| all[(row, 0)] / largest).collect()))
}

struct PoolGrowth<'a> {
    job: Job<'a>,
    generation: &'a Generation,
    /// It holds the rows that the screen reads.
    variations: Variations<'a>,
    /// The library's own terms that are not in the pool from the start.
    streamed: &'a [Term],
    grammar: Grammar,
    pool: Pool<'a>,
}

impl PoolGrowth<'_> {
    fn grow(&mut self) -> Result<()> {
        let (generation, sizes) = (self.generation, self.sizes());
        let Variations { raw, target, variables, .. } = self.variations;
        let logarithms = Logarithms::new(raw, target, variables);
        // The commonest law is a single product of powers, which needs no pass at all.
        let product = logarithms.as_ref().and_then(|logarithms| logarithms.completion(None));
        if let Some(product) = product.filter(|_| !sizes.is_empty()) {
            self.pool.add([product].into_iter());
            let result = self.fit_and_refine(*sizes.start(), &[])?;
            if self.is_final(&result, *sizes.start()) {
                return Ok(());
            }
        }
        // Among all combinations, one that imitates a sum of products would crowd its terms out.
        if self.grow_by(None)? || generation.depth == 0 {
            return Ok(());
        }
        let completions = match logarithms {
            Some(logs) => logs.completions(self.grammar.terms(), generation, self.job.devices)?,
            None => Vec::new(),
        };
        self.grow_by(Some(completions)).map(drop)
    }

    fn sizes(&self) -> RangeInclusive<usize> {
        let Job { rows, candidates, settings, .. } = self.job;
        1 + candidates.forced(settings)..=settings.max_terms.min(rows.info().count - 1)
    }

    /// Whether no further term could help.
    fn is_final(&self, result: &SearchResult, size: usize) -> bool {
        result.interrupted || (size >= self.job.settings.min_terms && result.is_exact())
    }

    /// One pass for each size, over the library's own terms and the products. With `completions`,
    /// those and the combinations follow. Returns whether the pool is final.
    fn grow_by(&mut self, mut completions: Option<Vec<Term>>) -> Result<bool> {
        let (Job { settings, devices, .. }, generation) = (self.job, self.generation);
        let Variations { raw, variables, .. } = self.variations;
        let gatherer = Gatherer::new(raw, generation, devices)?;
        let (products, sizes) = (small_products(variables), self.sizes());
        let combinations = if completions.is_some() { self.grammar.len() } else { 0 };
        let factors = self.grammar.terms().take(combinations).filter(is_new_factor);
        let samples = raw.samples(0..raw.rows).len();
        let factors: Vec<Term> =
            factors.take(FACTOR_WORK.min(generation.pass_work / 5) / samples.max(200)).collect();
        let (plain, mut result) = (self.streamed.len(), None);
        let length = (plain + products.len() + combinations) as f64;
        for size in sizes.clone() {
            let later = length * (sizes.end() - size) as f64;
            devices.monitor.expect("scan", Some(size), length, later);
            let stream = self.streamed.iter().chain(&products).cloned();
            let stream = stream.chain(completions.take().into_iter().flatten());
            let combined = self.grammar.terms().take(combinations).filter(|term| !is_sum(term));
            let (stream, probes) = (stream.chain(combined), self.probes(result.as_ref(), size));
            for (place, term) in gatherer.best(stream, &probes, |term| self.pool.holds(term))? {
                match place < plain {
                    true => self.pool.insert(1 + place, term),
                    false => self.pool.insert(GENERATED, tidied(variables, term)),
                }
            }
            if devices.monitor.is_stopped() || self.pool.is_empty() {
                return Ok(devices.monitor.is_stopped());
            }
            let result = result.insert(self.fit_and_refine(size, &factors)?);
            if self.is_final(result, size) {
                return Ok(true);
            }
            let chosen = result.models[result.favourite()].size();
            if size >= settings.min_terms && chosen + PATIENCE <= size {
                break;
            }
        }
        Ok(false)
    }

    /// What the best models of one less than `size` leave. A law may need the constant besides.
    fn probes(&self, result: Option<&SearchResult>, size: usize) -> Probes {
        let Variations { raw, target, intercept, .. } = self.variations;
        let models = result.iter().flat_map(|result| &result.models);
        let smaller = models.filter(|model| model.size() + 1 == size);
        let mut bases: Vec<Vec<Term>> = smaller.map(Model::jacobian).collect();
        if bases.is_empty() {
            let constant = (intercept == Intercept::Always).then_some(Term::ONE);
            let forced = self.job.candidates.rules.relaxed().forced;
            bases.push(constant.into_iter().chain(forced).collect());
        }
        if intercept == Intercept::Auto && size <= 2 && !bases[0].contains(&Term::ONE) {
            bases.push([&bases[0][..], &[Term::ONE]].concat());
        }
        Probes::new(bases.iter().map(|terms| raw.evaluate(terms)), target)
    }

    /// The best models up to `size`, once varying the largest yields no new term.
    fn fit_and_refine(&mut self, size: usize, factors: &[Term]) -> Result<SearchResult> {
        let (devices, variations) = (self.job.devices, &self.variations);
        let (mut result, mut varied) = (self.pool.fit(size)?, Vec::new());
        for round in 0..MOST_REFINEMENTS {
            if result.exact.contains(&true) || result.interrupted || self.generation.depth == 0 {
                break;
            }
            let largest = result.models.iter().filter(|model| model.size() == size);
            let mut terms = Vec::new();
            for (rank, model) in largest.filter(|model| model.parameters.is_empty()).enumerate() {
                if varied.contains(&model.terms) {
                    continue;
                }
                varied.push(model.terms.clone());
                terms.extend(devices.monitor.on_cpu("scan", || variations.reshaped(&model.terms)));
                if rank == 0 && round < 2 && size <= LARGEST_EXTENDED && !factors.is_empty() {
                    let gatherer =
                        Gatherer::new(variations.raw, &self.generation.by_correlation(), devices)?;
                    terms.extend(variations.extended(&model.terms, factors, &gatherer)?);
                }
            }
            if !self.pool.add(terms.into_iter()) {
                break;
            }
            result = self.pool.fit(size)?;
        }
        Ok(result)
    }
}

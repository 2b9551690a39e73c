//! Growing the pool, size by size: first by products of powers, and then by every combination.

use std::ops::RangeInclusive;

use sr_model::internal::Term;
use sr_model::{Model, Result};

use super::exponents::{Logarithms, is_new_factor};
use super::gather::Gatherer;
use super::grammar::Grammar;
use super::powers::{small_products, tidied};
use super::probes::Probes;
use super::variations::Variations;
use crate::estimate::SearchResult;
use crate::library::Generation;
use crate::reduce::pool::{Pool, is_sum};
use crate::rows::RawColumns;
use crate::select::Job;
use crate::settings::Intercept;

/// Sizes stop growing once so many have not improved on the criterion's choice.
const PATIENCE: usize = 2;
const MOST_REFINEMENTS: usize = 3;
/// Samples times factors in the pass for one term of a model, and the largest model that gets them.
const FACTOR_WORK: usize = 8_000_000;
const LARGEST_EXTENDED: usize = 3;

pub(super) struct PoolGrowth<'a> {
    pub(super) job: Job<'a>,
    pub(super) generation: &'a Generation,
    pub(super) raw: &'a RawColumns,
    pub(super) target: &'a [f64],
    /// The library's own terms that are not in the pool from the start.
    pub(super) streamed: &'a [Term],
    pub(super) grammar: Grammar,
    pub(super) pool: Pool<'a>,
}

impl<'a> PoolGrowth<'a> {
    pub(super) fn grow(&mut self) -> Result<()> {
        let (generation, sizes) = (self.generation, self.sizes());
        let logarithms = Logarithms::new(self.raw, self.target, &generation.variables);
        // The commonest law is a single product of powers, which needs no pass at all.
        let product = logarithms.as_ref().and_then(|own| own.completion(None));
        if let Some(product) = product.filter(|_| !sizes.is_empty()) {
            self.pool.add([product].into_iter());
            let found = self.fit_and_refine(*sizes.start(), &[])?;
            if self.is_final(&found, *sizes.start()) {
                return Ok(());
            }
        }
        // Among all combinations, one that imitates a sum of products would crowd its terms out.
        if self.grow_by(None)? || generation.depth == 0 {
            return Ok(());
        }
        let complete = |own: Logarithms<'_>| {
            own.completions(self.grammar.terms(), generation, self.job.devices)
        };
        let completions = logarithms.map(complete).transpose()?.unwrap_or_default();
        self.grow_by(Some(completions)).map(drop)
    }

    fn sizes(&self) -> RangeInclusive<usize> {
        let Job { rows, candidates, settings, .. } = self.job;
        1 + candidates.forced(settings)..=settings.max_terms.min(rows.info().count - 1)
    }

    /// Whether no further term could help.
    fn is_final(&self, found: &SearchResult, size: usize) -> bool {
        found.interrupted || (size >= self.job.settings.min_terms && found.is_exact())
    }

    /// One pass for each size, over the library's own terms and the products. With `completions`,
    /// those and the combinations follow. Returns whether the pool is final.
    fn grow_by(&mut self, mut completions: Option<Vec<Term>>) -> Result<bool> {
        let (Job { settings, devices, .. }, generation) = (self.job, self.generation);
        let gatherer = Gatherer::new(self.raw, generation, devices)?;
        let (products, sizes) = (small_products(&generation.variables), self.sizes());
        let combinations = if completions.is_some() { self.grammar.len() } else { 0 };
        let factors = self.grammar.terms().take(combinations).filter(is_new_factor);
        let samples = self.raw.samples(0..self.raw.rows).len();
        let factors: Vec<Term> = factors.take(FACTOR_WORK / samples.max(200)).collect();
        let (own, mut found) = (self.streamed.len(), None);
        for size in sizes.clone() {
            let length = (own + products.len() + combinations) as f64;
            devices.monitor.expect(
                "scan",
                Some(size),
                length,
                length * (sizes.end() - size) as f64,
            );
            let stream = self.streamed.iter().chain(&products).cloned();
            let stream = stream.chain(completions.take().into_iter().flatten());
            let stream =
                stream.chain(self.grammar.terms().take(combinations).filter(|own| !is_sum(own)));
            let probes = self.probes(found.as_ref(), size);
            let named = |(place, term)| {
                (place, if place < own { term } else { tidied(&generation.variables, term) })
            };
            let gathered = gatherer.best(stream, &probes, |term| self.pool.holds(term))?;
            self.pool.add_streamed(gathered.into_iter().map(named).collect(), own);
            if devices.monitor.is_stopped() || self.pool.is_empty() {
                return Ok(devices.monitor.is_stopped());
            }
            let found = found.insert(self.fit_and_refine(size, &factors)?);
            if self.is_final(found, size) {
                return Ok(true);
            }
            let chosen = found.models[found.favourite()].size();
            if size >= settings.min_terms && chosen + PATIENCE <= size {
                break;
            }
        }
        Ok(false)
    }

    /// What the best models of one less than `size` leave. A law may need the constant besides.
    fn probes(&self, found: Option<&SearchResult>, size: usize) -> Probes {
        let smaller =
            found.iter().flat_map(|found| &found.models).filter(|own| own.size() + 1 == size);
        let mut bases: Vec<Vec<Term>> = smaller.map(Model::jacobian).collect();
        let intercept = self.job.settings.intercept;
        if bases.is_empty() {
            let constant = (intercept == Intercept::Always).then_some(Term::ONE);
            bases.push(
                constant.into_iter().chain(self.job.candidates.rules.relaxed().forced).collect(),
            );
        }
        if intercept == Intercept::Auto && size <= 2 && !bases[0].contains(&Term::ONE) {
            bases.push([&bases[0][..], &[Term::ONE]].concat());
        }
        Probes::new(bases.iter().map(|terms| self.raw.evaluate(terms)), self.target)
    }

    fn variations(&self) -> Variations<'a> {
        let (variables, intercept) = (&self.generation.variables, self.job.settings.intercept);
        Variations { raw: self.raw, target: self.target, variables, intercept }
    }

    /// The best models up to `size`, once varying the largest yields no new term.
    fn fit_and_refine(&mut self, size: usize, factors: &[Term]) -> Result<SearchResult> {
        let (devices, variations) = (self.job.devices, self.variations());
        let (mut found, mut varied) = (self.pool.fit(size)?, Vec::new());
        for round in 0..MOST_REFINEMENTS {
            if found.exact.contains(&true) || found.interrupted || self.generation.depth == 0 {
                break;
            }
            let largest = found.models.iter().filter(|own| own.size() == size);
            let mut terms = Vec::new();
            for (rank, model) in largest.filter(|own| own.parameters.is_empty()).enumerate() {
                if varied.contains(&model.terms) {
                    continue;
                }
                varied.push(model.terms.clone());
                terms.extend(devices.monitor.on_cpu("scan", || variations.reshaped(&model.terms)));
                if rank == 0 && round < 2 && size <= LARGEST_EXTENDED && !factors.is_empty() {
                    let gatherer =
                        Gatherer::new(self.raw, &self.generation.by_correlation(), devices)?;
                    terms.extend(variations.extended(&model.terms, factors, &gatherer)?);
                }
            }
            if !self.pool.add(terms.into_iter()) {
                break;
            }
            found = self.pool.fit(size)?;
        }
        Ok(found)
    }
}

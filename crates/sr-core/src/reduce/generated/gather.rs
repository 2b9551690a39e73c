//! The best few terms of a stream, which is read once and never stored.
//!
//! A device only discards. The host scores the rest, so that every device gathers the same terms.

use std::ops::Range;

use sr_model::Result;
use sr_model::internal::Term;

use super::information::{Bins, least_redundant};
use super::probes::Probes;
use crate::backend::{Accuracy, Devices, Scanner};
use crate::library::Generation;
use crate::rows::{Block, Evaluator, RawColumns};
use crate::run::Tally;
use crate::settings::Screening;

/// The terms that one pass yields.
const GATHERED: usize = 24;
/// The best are kept while the stream is read. Many of them will prove to be duplicates.
const KEPT: usize = 1024;
/// Among so many of those, `mrmr` looks for the least redundant.
const MOST_COMPARED: usize = 8 * GATHERED;
/// The terms that are made together, and those that are evaluated together.
const SLAB: usize = 8192;
const CHUNK: usize = 40;
/// Remainders that differ by less are those of duplicates, and smaller ones are rounding.
const RESOLUTION: f64 = 1e-11;

struct Entry {
    /// Lower is better.
    merit: f64,
    remainder: f64,
    place: usize,
    term: Term,
}

pub(super) struct Gatherer<'a> {
    raw: &'a RawColumns,
    screening: Screening,
    devices: Devices<'a>,
    scanner: Option<Box<dyn Scanner>>,
    /// What each unit of complexity must gain in n·ln(RSS): about what the best of the further
    /// terms that it allows gains by chance.
    price: f64,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(
        raw: &'a RawColumns,
        generation: &Generation,
        devices: Devices<'a>,
    ) -> Result<Self> {
        let screening = generation.screening;
        let scanner = match screening {
            Screening::Sis => devices.backend.scanner(&|| raw.clone(), true)?,
            _ => None,
        };
        let choices = 6.0 * raw.variables.len() as f64 + 10.0;
        let price = if generation.depth > 0 { 2.0 * choices.ln() } else { 0.0 };
        Ok(Self { raw, screening, devices, scanner, price })
    }

    /// The best terms of `stream` that are not `known`, with their places in it. A stop ends it early.
    pub(super) fn best(
        &self,
        stream: impl Iterator<Item = Term>,
        probes: &Probes,
        known: impl Fn(&Term) -> bool,
    ) -> Result<Vec<(usize, Term)>> {
        let (monitor, mut stream) = (self.devices.monitor, stream.enumerate().peekable());
        let (mut kept, mut worst) = (Vec::<Entry>::new(), f64::INFINITY);
        let residual = Bins::new(probes.residual()).filter(|_| self.screening == Screening::Mrmr);
        // Of a normal pair, the information I leaves the share exp(−2·I) unexplained.
        let remainder = |values: &[f64]| match &residual {
            Some(residual) => Bins::new(values)
                .map_or(f64::INFINITY, |bins| (-2.0 * bins.information(residual)).exp()),
            None => probes.remainder(values),
        };
        while stream.peek().is_some() && (kept.is_empty() || !monitor.is_stopped()) {
            let (mut places, mut terms): (Vec<usize>, Vec<Term>) =
                stream.by_ref().take(SLAB).unzip();
            let count = terms.len() as f64;
            let scanned = match self.scanner.as_ref().filter(|_| worst.is_finite()) {
                Some(scanner) => scanner.scan(&terms, &probes.vectors, Accuracy::Full, monitor)?,
                None => None,
            };
            if let Some(scanned) = scanned {
                let all = places.into_iter().zip(terms).zip(scanned);
                let may_enter = all.filter(|((_, term), scan)| {
                    merit(self.raw.rows, self.price, probes.least_remainder(scan), term) <= worst
                });
                (places, terms) = may_enter.map(|(placed, _)| placed).unzip();
            }
            let scores = monitor.on_cpu("scan", || self.scores(&terms, &remainder))?;
            for (((merit, remainder), place), term) in scores.into_iter().zip(places).zip(terms) {
                if merit < worst {
                    kept.push(Entry { merit, remainder, place, term });
                }
            }
            kept.sort_by(|a, b| a.merit.total_cmp(&b.merit));
            kept.truncate(KEPT);
            worst = kept.get(KEPT - 1).map_or(worst, |last| last.merit);
            monitor.advance(Tally { scored: count, pruned: 0.0, work: count });
        }
        let mut distinct = distinct(kept);
        distinct.retain(|entry| !known(&entry.term));
        let chosen = match &residual {
            Some(residual) => {
                let compared = distinct.iter().take(MOST_COMPARED).map(|entry| entry.term.clone());
                let values = self.raw.evaluate(&compared.collect::<Vec<_>>());
                let bins = (0..values.columns())
                    .map_while(|at| Bins::new(&values.column(at)[..self.raw.rows]));
                least_redundant(&bins.collect::<Vec<_>>(), residual, GATHERED)
            }
            None => (0..distinct.len().min(GATHERED)).collect(),
        };
        Ok(chosen.into_iter().map(|at| (distinct[at].place, distinct[at].term.clone())).collect())
    }

    /// Each term's merit and remainder.
    fn scores(
        &self,
        terms: &[Term],
        remainder: &(impl Fn(&[f64]) -> f64 + Sync),
    ) -> Result<Vec<(f64, f64)>> {
        let (raw, rows, price) = (self.raw, self.raw.rows, self.price);
        let score = |part: Range<usize>| {
            let (mut block, mut scores) = (Block::default(), Vec::with_capacity(part.len()));
            for terms in terms[part].chunks(CHUNK) {
                let evaluator = Evaluator::new(raw, &terms.iter().collect::<Vec<_>>(), &[]);
                evaluator.fill(raw, &[], 0..rows, &mut block);
                scores.extend(terms.iter().enumerate().map(|(column, term)| {
                    let remainder = remainder(block.column(column));
                    (merit(rows, price, remainder, term), remainder)
                }));
            }
            scores
        };
        self.devices.map(terms.len(), 0.0, score)
    }
}

fn merit(rows: usize, price: f64, remainder: f64, term: &Term) -> f64 {
    rows as f64 * remainder.max(RESOLUTION).ln() + price * f64::from(term.complexity())
}

/// Of `entries`, which are by merit, one of each set of duplicates. Those that fit better than the
/// first, but not by enough to pay for their complexity, go too: the search would prefer them.
fn distinct(entries: Vec<Entry>) -> Vec<Entry> {
    let mut distinct: Vec<Entry> = Vec::new();
    for entry in entries {
        let is_same = |other: &Entry| (other.remainder - entry.remainder).abs() <= RESOLUTION;
        let order = |entry: &Entry| (entry.term.complexity(), entry.place);
        match distinct.iter().position(is_same) {
            Some(same) if order(&entry) < order(&distinct[same]) => distinct[same] = entry,
            None if distinct.first().is_none_or(|first| entry.remainder > first.remainder) => {
                distinct.push(entry);
            }
            _ => {}
        }
    }
    distinct
}

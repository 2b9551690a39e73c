//! Choosing the generated terms that pay for their length.
//!
//! A strategy ranks the subsets of one size by their fit alone. Among millions of expressions, one
//! always fits the noise a little better than the true and simpler term.

use sr_forms::internal::{Inspector, handicap};
use sr_model::Result;
use sr_model::internal::{LeftSide, Term};

use crate::backend::Devices;
use crate::problem::{Judge, Problem};
use crate::reduce::pool::{GENERATED, Pool, symbols};
use crate::rows::TermFactor;
use crate::run::Monitor;
use crate::select::{Job, select};
use crate::settings::{Settings, Strategy};

/// Searches start from the best subsets of terms with at most so many symbols.
/// Only the last admits terms that misbehave between the rows.
const TIERS: [usize; 5] = [0, 3, 6, usize::MAX - 1, usize::MAX];

/// The terms of `job`, and what it costs to name each.
struct DescriptionLength<'a> {
    job: Job<'a>,
    factor: &'a TermFactor,
    problem: &'a Problem,
    /// By position: the [`paid_symbols`] of a generated term, and 0 for one of the library's own.
    lengths: Vec<usize>,
    /// By position: what a term pays for misbehaving between the rows.
    fines: Vec<f64>,
    /// Twice the logarithm of the number of the library's terms, and of the number of symbols.
    term_price: f64,
    symbol_price: f64,
}

/// The length of a description of the data, and the rising positions of the terms in it.
type Description = (f64, Vec<usize>);

/// A function of one column pays for the function alone, since the price of any term names a column.
/// At the full price, a polynomial would stand in for a logarithm on a short table.
fn paid_symbols(term: &Term) -> usize {
    match term {
        Term::Unary(_, argument) if matches!(**argument, Term::Variable(_)) => 1,
        _ => symbols(term),
    }
}

impl Pool<'_> {
    /// Drops the generated terms that the shortest description of the data does without.
    /// Those are built from so many `features`.
    pub(super) fn keep_shortest(&mut self, features: usize, inspector: &Inspector) -> Result<()> {
        let (Job { settings, devices, .. }, count) = (self.job, self.places.len());
        if !self.places.contains(&GENERATED) {
            return Ok(());
        }
        // Parametric terms take part as they stand in the best model, with their derivatives.
        let mut settings = settings.clone();
        if !self.candidates.parametric.is_empty() {
            let result = self.fit(settings.max_terms)?;
            let best = &result.models[result.favourite()];
            settings.max_terms += best.parameters.len();
            let standing = best.jacobian().into_iter().filter(|term| !self.holds(term));
            self.candidates.terms.extend(standing.collect::<Vec<_>>());
        }
        let factor = self.factor()?;
        let problem = Job { candidates: &self.candidates, ..self.job }.problem(&factor)?;
        let length = |(at, term)| {
            if self.places.get(at) == Some(&GENERATED) { paid_symbols(term) } else { 0 }
        };
        let fine = |(at, term)| {
            let fault =
                (self.places.get(at) == Some(&GENERATED)).then(|| inspector.fault(term)).flatten();
            problem.rows as f64 * handicap(fault).ln()
        };
        // A stop has ended the gathering, and this choice among few terms is still to be made.
        let unstopped = Devices { monitor: &Monitor::default(), ..devices };
        let devices = if devices.monitor.is_stopped() { unstopped } else { devices };
        let description = DescriptionLength {
            job: Job { candidates: &self.candidates, settings: &settings, devices, ..self.job },
            factor: &factor,
            problem: &problem,
            lengths: self.candidates.terms.iter().enumerate().map(length).collect(),
            fines: self.candidates.terms.iter().enumerate().map(fine).collect(),
            term_price: 2.0 * (self.job.candidates.terms.len() as f64).ln(),
            symbol_price: 2.0 * (features as f64 + 10.0).ln(),
        };
        let descriptions = description.shortest()?;
        self.candidates.terms.truncate(count);
        let by_length = |&a: &usize, &b: &usize| descriptions[a].0.total_cmp(&descriptions[b].0);
        let Some(best) = (0..descriptions.len()).min_by(by_length) else { return Ok(()) };
        // The size of a differential equation is chosen later, and may be less.
        let first = if self.job.rows.info().left == LeftSide::Derivative { 0 } else { best };
        let is_used = |at| descriptions[first..=best].iter().any(|(_, used)| used.contains(&at));
        for at in (0..count).rev() {
            if self.places[at] == GENERATED && !is_used(at) {
                self.places.remove(at);
                self.candidates.terms.remove(at);
            }
        }
        Ok(())
    }
}

impl DescriptionLength<'_> {
    /// The shortest description found of each size, by size.
    fn shortest(&self) -> Result<Vec<Description>> {
        let mut best: Vec<Option<(f64, Vec<u32>)>> = vec![None; self.job.settings.max_terms + 1];
        let (mut judge, forced) = (Judge::default(), self.problem.forced().len());
        let mut offer = |best: &mut [Option<(f64, Vec<u32>)>], mut subset: Vec<u32>| {
            subset.sort_unstable();
            let size = forced + subset.len();
            if let Some(known) = best.get_mut(size).filter(|_| size < self.problem.rows)
                && let Some(length) = self.length(&mut judge, &subset)
                && known.as_ref().is_none_or(|known| length < known.0)
            {
                *known = Some((length, subset));
            }
        };
        self.starts()?.into_iter().for_each(|subset| offer(&mut best, subset));
        let mut varied = Vec::new();
        loop {
            let mut leaders = best.iter().flatten().map(|(_, subset)| subset);
            let Some(subset) = leaders.find(|&subset| !varied.contains(subset)).cloned() else {
                break;
            };
            if self.job.devices.monitor.is_stopped() {
                break;
            }
            // With one candidate less or none, and then with one more or none.
            for dropped in 0..=subset.len() {
                let kept = (0..).zip(&subset).filter(|&(place, _)| place != dropped);
                let kept: Vec<u32> = kept.map(|(_, &column)| column).collect();
                for added in (0..self.problem.free as u32).filter(|added| !subset.contains(added)) {
                    offer(&mut best, [&kept[..], &[added]].concat());
                }
                if forced + kept.len() > 0 {
                    offer(&mut best, kept);
                }
            }
            varied.push(subset);
        }
        let placed = |(length, subset): (f64, Vec<u32>)| {
            (length, subset.into_iter().map(|column| self.problem.position(column)).collect())
        };
        Ok(best.into_iter().skip(self.job.settings.min_terms).flatten().map(placed).collect())
    }

    /// BIC, and the price of naming each term. Exact fits differ only in that price.
    fn length(&self, judge: &mut Judge, subset: &[u32]) -> Option<f64> {
        let (problem, rows) = (self.problem, self.problem.rows as f64);
        let fit = judge.fit_admissible(problem, subset)?;
        let residual = if fit.is_exact(problem) { 1e-30 } else { fit.residual };
        let price = |&column: &u32| match problem.position(column) {
            0 => 0.0,
            at if self.lengths[at] == 0 => self.term_price,
            at => self.term_price + self.symbol_price * self.lengths[at] as f64 + self.fines[at],
        };
        let prices: f64 = subset.iter().map(price).sum();
        Some(2.0 * rows * residual.ln() + subset.len() as f64 * rows.ln() + prices)
    }

    fn starts(&self) -> Result<Vec<Vec<u32>>> {
        let (Job { candidates, settings, devices, .. }, whole) = (self.job, self.problem);
        let settings =
            Settings { strategy: Strategy::Auto, min_terms: 1, top: 1, ..settings.clone() };
        let (mut starts, mut searched) = (Vec::new(), 0);
        starts.extend((!whole.forced().is_empty()).then(Vec::new));
        for most in TIERS {
            let is_short = |&column: &u32| {
                let at = whole.position(column);
                self.lengths[at] <= most && (self.fines[at] == 0.0 || most == usize::MAX)
            };
            let tier: Vec<u32> = (0..whole.free as u32).filter(is_short).collect();
            if std::mem::replace(&mut searched, tier.len()) == tier.len() {
                continue;
            }
            let positions: Vec<usize> = tier.iter().map(|&column| whole.position(column)).collect();
            let problem = Problem::assemble(candidates, self.factor, &positions, &settings);
            let problem = Problem { candidates: whole.candidates, ..problem };
            for (fit, _) in select(&problem, &settings, devices)?.fits {
                starts.push(fit.subset.iter().map(|&column| tier[column as usize]).collect());
            }
        }
        Ok(starts)
    }
}

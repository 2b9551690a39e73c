//! Choosing the generated terms that pay for their length.
//!
//! A strategy ranks the subsets of one size by their fit alone. Among millions of expressions, one
//! always fits the noise a little better than the true and simpler term.

use sr_model::Result;
use sr_model::internal::{Binary, Term, Unary};

use crate::job::Job;
use crate::judge::Judge;
use crate::moments::Moments;
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};
use crate::strategy;

/// Searches start from the best subsets of terms with at most so many symbols.
const TIERS: [usize; 4] = [0, 3, 6, usize::MAX];

/// The columns, functions and operators in `term`, but for products and signs.
pub(super) fn symbols(term: &Term) -> usize {
    match term {
        Term::Number(_) | Term::Pi => 0,
        Term::Variable(_) | Term::Parameter(..) => 1,
        Term::Unary(function, x) => usize::from(*function != Unary::Neg) + symbols(x),
        Term::Binary(Binary::Mul, a, b) if !matches!(**a, Term::Number(_)) => {
            symbols(a) + symbols(b)
        }
        Term::Binary(_, a, b) => 1 + symbols(a) + symbols(b),
    }
}

/// The terms of `job`, and what it costs to name each.
pub(super) struct Thrift<'a> {
    pub(super) job: Job<'a>,
    pub(super) moments: &'a Moments,
    pub(super) problem: &'a Problem,
    /// By position: the [`symbols`] of a generated term, and 0 for one of the library's own.
    pub(super) lengths: Vec<usize>,
    /// Twice the logarithm of the number of own terms, and of the number of symbols.
    pub(super) own_price: f64,
    pub(super) symbol_price: f64,
}

/// The length of a description of the data, and the rising positions of the terms in it.
pub(super) type Description = (f64, Vec<usize>);

impl Thrift<'_> {
    /// The shortest description found of each size, by size.
    pub(super) fn shortest(&self) -> Result<Vec<Description>> {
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
            let mut leaders = best.iter().flatten().map(|own| &own.1);
            let Some(subset) = leaders.find(|own| !varied.contains(*own)).cloned() else { break };
            if self.job.devices.monitor.is_stopped() {
                break;
            }
            // With one candidate less or none, and then with one more or none.
            for dropped in 0..=subset.len() {
                let kept = (0..).zip(&subset).filter(|own| own.0 != dropped);
                let kept: Vec<u32> = kept.map(|own| *own.1).collect();
                for added in (0..self.problem.free as u32).filter(|own| !subset.contains(own)) {
                    offer(&mut best, [&kept[..], &[added]].concat());
                }
                if forced + kept.len() > 0 {
                    offer(&mut best, kept);
                }
            }
            varied.push(subset);
        }
        let placed = |(length, subset): (f64, Vec<u32>)| {
            (length, subset.into_iter().map(|own| self.problem.position(own)).collect())
        };
        Ok(best.into_iter().skip(self.job.settings.min_terms).flatten().map(placed).collect())
    }

    /// BIC, and the price of naming each term. Exact fits differ only in that price.
    fn length(&self, judge: &mut Judge, subset: &[u32]) -> Option<f64> {
        let (problem, rows) = (self.problem, self.problem.rows as f64);
        let fit = judge.fit_admissible(problem, subset)?;
        let residual = if fit.is_exact(problem) { 1e-30 } else { fit.residual };
        let price = |&own: &u32| match problem.position(own) {
            0 => 0.0,
            at if self.lengths[at] == 0 => self.own_price,
            at => self.own_price + self.symbol_price * self.lengths[at] as f64,
        };
        let prices: f64 = subset.iter().map(price).sum();
        Some(2.0 * rows * residual.ln() + subset.len() as f64 * rows.ln() + prices)
    }

    fn starts(&self) -> Result<Vec<Vec<u32>>> {
        let (Job { data, settings, devices, .. }, whole) = (self.job, self.problem);
        let settings =
            Settings { strategy: Strategy::Auto, min_terms: 1, top: 1, ..settings.clone() };
        let (mut starts, mut searched) = (Vec::new(), 0);
        starts.extend((!whole.forced().is_empty()).then(Vec::new));
        for most in TIERS {
            let is_short = |&own: &u32| self.lengths[whole.position(own)] <= most;
            let tier: Vec<u32> = (0..whole.free as u32).filter(is_short).collect();
            if std::mem::replace(&mut searched, tier.len()) == tier.len() {
                continue;
            }
            let positions: Vec<usize> = tier.iter().map(|&own| whole.position(own)).collect();
            let problem = Problem {
                candidates: whole.candidates,
                ..Problem::assemble(
                    data,
                    self.moments,
                    &positions,
                    settings.intercept,
                    settings.ridge,
                )
            };
            let fits =
                strategy::select(&problem, &settings, devices.backend, devices.monitor)?.fits;
            let in_whole =
                |subset: Vec<u32>| subset.into_iter().map(|own| tier[own as usize]).collect();
            starts.extend(fits.into_iter().map(|(fit, _)| in_whole(fit.subset)));
        }
        Ok(starts)
    }
}

//! What a strategy may ask about subsets, whether their terms are plain or have parameters.
//!
//! Candidates are numbered: the problem's free ones, and then the parametric ones. Sizes count free
//! candidates, without the forced ones.

use std::cell::Cell;
use std::ops::RangeInclusive;

use sr_model::Result;

use crate::problem::{Judge, Problem};
use crate::run::Monitor;

/// What greedy steps need. A wide library offers no more than this.
pub(crate) trait GreedySteps {
    /// The `count` best single additions to `chosen`, best first; none if the search was cut short.
    fn best_additions(&mut self, chosen: &[u32], count: usize) -> Result<Vec<u32>>;

    /// The fit of `subset`, unless it is dependent or leaves no row to spare.
    fn fit(&mut self, subset: &[u32]) -> Result<Option<SubsetFit>>;
}

/// Fits the subsets that a strategy proposes, and keeps the best admissible ones of each size.
///
/// A method that returns a flag says whether it came to its end before a stop.
pub(crate) trait SubsetEvaluator: GreedySteps {
    /// The best subset of `size` so far.
    fn best(&self, size: usize) -> Option<Vec<u32>>;

    /// Whether rounding alone accounts for the residual of that subset.
    fn is_exact(&self, size: usize) -> bool;

    /// Considers `subsets` of `size`, which stand one after another.
    fn consider(&mut self, size: usize, subsets: &[u32]) -> Result<bool>;

    /// Considers one subset, even after a stop.
    fn consider_one(&mut self, subset: &[u32]) -> Result<()>;

    /// The same for a subset that has no rival, and so deserves all effort.
    fn consider_only(&mut self, subset: &[u32]) -> Result<()> {
        self.consider_one(subset)
    }

    /// Considers every addition to `chosen`. Up to `steps` such calls may follow one another.
    fn consider_additions(&mut self, chosen: &[u32], steps: usize) -> Result<bool>;

    /// The best addition to `chosen` if rules did not count, where that is cheap to know.
    fn unruled_addition(&mut self, _chosen: &[u32]) -> Result<Option<u32>> {
        Ok(None)
    }

    /// Every candidate that does not depend on earlier ones.
    fn independent_candidates(&mut self) -> Result<Vec<u32>>;

    /// The rising `subset` without its least useful candidate, and without those that need it.
    fn without_weakest(&mut self, subset: &[u32]) -> Result<Option<Vec<u32>>>;

    /// Considers the subsets up to the size `largest` that are known to be good, and returns them.
    fn consider_seeds(&mut self, largest: usize) -> Result<Vec<Vec<u32>>>;

    /// Whether the exact search of a size gains by a good subset to start from.
    fn needs_seed(&self, search: &SizeSearch) -> bool;

    /// Searches all subsets of one size.
    fn search_size(&mut self, search: &SizeSearch) -> Result<Proof>;

    /// What one search of all the `rivals` shows of each size from 0, if that is quick.
    fn search_by_criterion(&mut self, _rivals: &RangeInclusive<usize>) -> Option<Vec<Proof>> {
        None
    }

    /// Looks again at the criterion's choice among `sizes`. If that shows the strategy to have been
    /// misled, it returns false, and the strategy runs again.
    fn confirm(&mut self, _sizes: RangeInclusive<usize>) -> Result<bool> {
        Ok(true)
    }
}

/// The exact search of one size.
pub(crate) struct SizeSearch {
    pub(crate) size: usize,
    /// The sizes among which the criterion will choose.
    pub(crate) rivals: RangeInclusive<usize>,
    /// Whether it is skipped if it would cost more than a fixed budget.
    pub(crate) is_budgeted: bool,
}

/// What is known of the subsets of one size.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Proof {
    Open,
    /// None is better than the best so far.
    Proved,
    /// The criterion can choose none.
    RuledOut,
}

/// What a strategy may know of one fit.
pub(crate) struct SubsetFit {
    /// Its candidates, by the falling magnitude of their raw coefficients.
    pub(crate) by_coefficient: Vec<u32>,
    /// The norm of the residual, in the target's units.
    pub(crate) residual: f64,
    pub(crate) is_exact: bool,
    pub(crate) is_admissible: bool,
    /// A candidate whose coefficient has the wrong sign.
    pub(crate) wrong_sign: Option<u32>,
}

impl SubsetFit {
    /// As [`GreedySteps::fit`], for plain candidates.
    pub(crate) fn of_plain(judge: &mut Judge, problem: &Problem, subset: &[u32]) -> Option<Self> {
        let (forced, subset) = (problem.forced().len(), sorted(subset));
        let fit = (forced + subset.len() < problem.rows).then(|| judge.fit(problem, &subset))??;
        let raw = |(&candidate, coefficient): (&u32, &f64)| {
            let column = &problem.columns[candidate as usize];
            coefficient / column.norm * column.scale
        };
        let coefficients: Vec<f64> =
            subset.iter().zip(&judge.coefficients[forced..]).map(raw).collect();
        let wrong_sign = judge.wrong_sign(problem).filter(|&column| column < problem.free);
        Some(Self {
            by_coefficient: by_falling_magnitude(&subset, &coefficients),
            residual: problem.in_target_units(fit.residual * fit.residual).sqrt(),
            is_exact: fit.is_exact(problem),
            is_admissible: judge.admitted(problem, fit).is_some(),
            wrong_sign: wrong_sign.map(|column| column as u32),
        })
    }
}

pub(super) fn sorted(subset: &[u32]) -> Vec<u32> {
    let mut subset = subset.to_vec();
    subset.sort_unstable();
    subset
}

pub(super) fn without(subset: &[u32], place: usize) -> Vec<u32> {
    [&subset[..place], &subset[place + 1..]].concat()
}

/// The candidates of `subset`, by the falling magnitude of their `figures`.
pub(super) fn by_falling_magnitude(subset: &[u32], figures: &[f64]) -> Vec<u32> {
    let mut places: Vec<usize> = (0..subset.len()).collect();
    places.sort_by(|&a, &b| figures[b].abs().total_cmp(&figures[a].abs()));
    places.into_iter().map(|place| subset[place]).collect()
}

/// Remembers whether a stop has cut any work short. One that comes after the last check has not.
pub(crate) struct StopCheck<'a> {
    pub(crate) monitor: &'a Monitor,
    pub(crate) interrupted: Cell<bool>,
}

impl<'a> StopCheck<'a> {
    pub(crate) fn new(monitor: &'a Monitor) -> Self {
        Self { monitor, interrupted: Cell::new(false) }
    }

    /// Whether to give up the work in hand.
    pub(crate) fn is_stopped(&self) -> bool {
        self.interrupted.set(self.interrupted.get() || self.monitor.is_stopped());
        self.interrupted.get()
    }
}

//! Batches of subsets, and the kernel that scores them in plain f64.

use crate::linalg::{ROUNDOFF, advance, unrank};
use crate::problem::{Gram, Shift, Side};

/// Subsets of one size, at least 1, that are scored together.
#[derive(Clone, Copy, Debug)]
pub enum Batch<'a> {
    /// Subsets that are written out one after another.
    Listed {
        /// The number of candidates in each.
        size: usize,
        /// Their candidates.
        subsets: &'a [u32],
    },
    /// A run of colexicographic ranks.
    Ranked {
        /// The number of candidates in each.
        size: usize,
        /// The first rank.
        first: u64,
        /// How many.
        count: usize,
    },
}

impl Batch<'_> {
    /// The number of candidates in a subset.
    pub fn size(&self) -> usize {
        match *self {
            Self::Listed { size, .. } | Self::Ranked { size, .. } => size,
        }
    }

    /// The number of subsets.
    pub fn count(&self) -> usize {
        match *self {
            Self::Listed { size, subsets } => subsets.len() / size,
            Self::Ranked { count, .. } => count,
        }
    }

    /// The subsets from `start` on, at most `most` of them.
    #[must_use]
    pub fn part(&self, start: usize, most: usize) -> Self {
        let count = most.min(self.count() - start);
        match *self {
            Self::Listed { size, subsets } => {
                Self::Listed { size, subsets: &subsets[start * size..][..count * size] }
            }
            Self::Ranked { size, first, .. } => {
                Self::Ranked { size, first: first + start as u64, count }
            }
        }
    }

    /// Writes the subset at `index`, for a library of `candidates`.
    pub fn subset(&self, index: usize, candidates: usize, subset: &mut [u32]) {
        match *self {
            Self::Listed { size, subsets } => {
                subset.copy_from_slice(&subsets[index * size..][..size])
            }
            Self::Ranked { first, .. } => unrank(first + index as u64, candidates, subset),
        }
    }
}

/// A subset that a screen could not discard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survivor {
    /// Its place in the batch.
    pub index: usize,
    /// The bound on its objective.
    pub bound: f64,
}

/// The subsets of `batch` whose bound is not above `threshold`.
pub fn score_batch(gram: &Gram, batch: Batch<'_>, side: Side, threshold: f64) -> Vec<Survivor> {
    let mut scorer = Scorer::new(gram, side, batch.size());
    let mut subset = vec![0; batch.size()];
    let score = |index| {
        match batch {
            Batch::Ranked { .. } if index > 0 => advance(&mut subset),
            _ => batch.subset(index, gram.candidates(), &mut subset),
        }
        let bound = scorer.bound(&subset);
        (bound <= threshold).then_some(Survivor { index, bound })
    };
    (0..batch.count()).filter_map(score).collect()
}

/// Scores subsets one after another in f64, reusing the factorisation of a shared beginning.
struct Scorer<'a> {
    gram: &'a Gram,
    shift: Shift,
    /// The candidates whose rows are factorised, all with positive pivots.
    done: Vec<u32>,
    /// Row `i` of the unit-triangular factor starts at `i * size`.
    multipliers: Vec<f64>,
    steps: Vec<ScorerStep>,
    row: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct ScorerStep {
    inverse_pivot: f64,
    /// The target's product with what is left of this candidate.
    target: f64,
    /// The target's pivot after this step.
    remainder: f64,
}

impl<'a> Scorer<'a> {
    fn new(gram: &'a Gram, side: Side, size: usize) -> Self {
        Self {
            gram,
            shift: gram.shift(side, size, size, ROUNDOFF),
            done: Vec::with_capacity(size),
            multipliers: vec![0.0; size * size],
            steps: vec![ScorerStep::default(); size],
            row: vec![0.0; size],
        }
    }

    /// The bound on the objective of `subset`, in any order.
    #[inline]
    fn bound(&mut self, subset: &[u32]) -> f64 {
        let (size, target) = (self.row.len(), self.gram.candidates());
        let shared = self.done.iter().zip(subset).take_while(|(a, b)| a == b).count();
        self.done.truncate(shared);
        let mut remainder = match shared {
            0 => self.gram.diagonal(&self.shift, target),
            _ => self.steps[shared - 1].remainder,
        };
        for (i, &candidate) in subset.iter().enumerate().skip(shared) {
            let products = self.gram.products.column(candidate as usize);
            let (mut pivot, mut with_target) =
                (self.gram.diagonal(&self.shift, candidate as usize), products[target]);
            for j in 0..i {
                let earlier = self.multipliers[j * size..][..j].iter().zip(&self.row);
                let entry =
                    earlier.fold(products[subset[j] as usize], |entry, (l, x)| entry - l * x);
                let multiplier = entry * self.steps[j].inverse_pivot;
                (self.row[j], self.multipliers[i * size + j]) = (entry, multiplier);
                pivot -= multiplier * entry;
                with_target -= multiplier * self.steps[j].target;
            }
            if pivot <= ROUNDOFF {
                return 0.0;
            }
            remainder -= with_target * with_target / pivot;
            self.steps[i] =
                ScorerStep { inverse_pivot: 1.0 / pivot, target: with_target, remainder };
            self.done.push(candidate);
        }
        remainder.max(0.0) * self.shift.scale
    }
}

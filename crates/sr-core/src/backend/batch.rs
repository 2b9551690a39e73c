//! The operands and results of a screen.

use crate::linalg::unrank;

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

/// One greedy step, as a device saw it.
#[derive(Clone, Debug)]
pub struct ForwardStep {
    /// For each candidate, a lower bound on the objective if it were added.
    pub bounds: Vec<f64>,
    /// The candidate that the device added before its next step, if it could add any.
    pub pick: Option<u32>,
}

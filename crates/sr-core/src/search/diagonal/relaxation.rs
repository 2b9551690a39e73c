//! A range of subsets in the search by the diagonal bound.

use super::split::Split;

/// A candidate with its entry of γ.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// Its place in the Gram matrix.
    pub candidate: u32,
    /// Any finite value gives a valid bound.
    pub weight: f64,
}

/// The subsets that hold the taken candidates and `remaining` open ones.
#[derive(Clone, Debug)]
pub struct Relaxation {
    /// The taken candidates, and then the open ones.
    pub shares: Vec<Share>,
    /// How many are taken.
    pub taken: usize,
    /// How many of the open ones a subset holds.
    pub remaining: usize,
    /// Whether a device has moved the weights, so that they may need no descent.
    pub is_prepared: bool,
    /// None of the subsets has a lower objective.
    pub(super) floor: f64,
}

impl Relaxation {
    /// All subsets of `size`.
    pub fn root(candidates: usize, size: usize) -> Self {
        let shares = (0..candidates as u32).map(|candidate| Share { candidate, weight: 0.0 });
        Self { shares: shares.collect(), taken: 0, remaining: size, is_prepared: false, floor: 0.0 }
    }

    pub(super) fn open(&self) -> &[Share] {
        &self.shares[self.taken..]
    }

    pub(super) fn is_one_subset(&self) -> bool {
        self.remaining == 0 || self.open().len() == self.remaining
    }

    pub(super) fn first_subset(&self) -> impl Iterator<Item = u32> {
        self.shares[..self.taken + self.remaining].iter().map(|share| share.candidate)
    }

    /// Takes the open candidate at `place`. Those after it keep their places.
    pub(super) fn take(&mut self, place: usize) {
        self.shares.swap(self.taken, place);
        (self.taken, self.remaining) = (self.taken + 1, self.remaining - 1);
    }

    /// The ranges without and with the open candidate that the relaxation wants most.
    pub(super) fn halves(mut self, split: &Split) -> [Self; 2] {
        let size = |place: &usize| split.size_of(self.shares[*place]);
        let favourite = (self.taken..self.shares.len()).max_by(|a, b| size(a).total_cmp(&size(b)));
        let (favourite, mut without) = (favourite.unwrap_or(self.taken), self.clone());
        without.shares.remove(favourite);
        self.take(favourite);
        [without, self]
    }
}

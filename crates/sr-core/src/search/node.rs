//! A range of subsets, with its prefix eliminated from the shifted Gram matrix.

use std::ops::Range;

use sr_model::internal::vectorized;

use super::LEAF_SIZE;
use crate::linalg::{Aligned, Matrix, ROUNDOFF, binomial, padded};
use crate::problem::{Gram, Side};

/// The subsets made of a prefix and `remaining` of some candidates, at least one of them at or
/// above the floor. Candidates are addressed by their place in the node.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The candidates that every subset holds.
    pub prefix: Vec<u32>,
    remaining: usize,
    pub(super) candidates: Vec<u32>,
    pub(crate) floor: usize,
    /// Whether its order and floor are final.
    pub(crate) is_bounded: bool,
    /// For each place, the floor that bounding this node proved for its child. Empty until then.
    pub(super) child_floors: Vec<usize>,
    /// A node of [`LEAF_SIZE`] may hold only the entries above the diagonal.
    pub(super) products: Matrix,
    /// The shifted diagonal, padded with values of no meaning.
    pub pivots: Aligned<f64>,
    /// Each candidate's product with the target, padded likewise.
    pub with_target: Aligned<f64>,
    pub(super) target_pivot: f64,
    /// Turns the target's pivot into an objective.
    pub(super) scale: f64,
}

impl Node {
    /// All subsets of `size`.
    pub fn root(gram: &Gram, size: usize) -> Self {
        Self::new(gram, Vec::new(), (0..gram.candidates() as u32).collect(), size)
    }

    /// `prefix` with any `size` of `candidates`. `gram` has the prefix projected out already.
    pub(crate) fn new(gram: &Gram, prefix: Vec<u32>, candidates: Vec<u32>, size: usize) -> Self {
        let count = candidates.len();
        // A bound may eliminate every candidate, but it only has to hold for subsets of this size.
        let shift = gram.shift(Side::Lower, size, count + 1, ROUNDOFF);
        let columns = (0..count).map(|place| &gram.products.column(place)[..count]);
        let (mut pivots, mut with_target) = (Aligned::zeros(count), Aligned::zeros(count));
        for place in 0..count {
            pivots[place] = gram.diagonal(&shift, place);
            with_target[place] = gram.products[(count, place)];
        }
        Self {
            prefix,
            remaining: size,
            candidates,
            products: Matrix::from_columns(count, columns),
            pivots,
            with_target,
            target_pivot: gram.diagonal(&shift, count),
            scale: shift.scale,
            ..Self::default()
        }
    }

    /// The subsets whose last candidate stands at one of `branches`.
    #[must_use]
    pub fn part(&self, branches: Range<usize>) -> Self {
        let count = branches.end;
        let columns = (0..count).map(|place| &self.products(place)[..count]);
        Self {
            prefix: self.prefix.clone(),
            candidates: self.candidates[..count].to_vec(),
            floor: branches.start,
            is_bounded: true,
            child_floors: self.child_floors.clone(),
            products: Matrix::from_columns(count, columns),
            pivots: Aligned::from_slice(&self.pivots[..count]),
            with_target: Aligned::from_slice(&self.with_target[..count]),
            ..*self
        }
    }

    /// Drops the candidates that are not `kept`. It must not be bounded yet.
    pub(super) fn retain(&mut self, kept: &[bool]) {
        let places: Vec<usize> = (0..kept.len()).filter(|&place| kept[place]).collect();
        if places.len() == kept.len() {
            return;
        }
        let count = places.len();
        self.products = self.products.principal(&places);
        for (new, &old) in places.iter().enumerate() {
            self.candidates[new] = self.candidates[old];
            (self.pivots[new], self.with_target[new]) = (self.pivots[old], self.with_target[old]);
        }
        self.floor = places.partition_point(|&old| old < self.floor);
        self.candidates.truncate(count);
        self.pivots.reuse(count);
        self.with_target.reuse(count);
    }

    /// The same range, with nothing known that could discard a subset.
    pub(super) fn without_bounds(mut self) -> Self {
        self.products.values_mut().fill(0.0);
        self.pivots.fill(0.0);
        self.with_target.fill(0.0);
        self.target_pivot = 0.0;
        self
    }

    /// Becomes the child of `parent` that adds the candidate at `branch` and chooses among those
    /// before it. Returns the smallest pivot, the target's included.
    pub(super) fn descend(&mut self, parent: &Self, branch: usize) -> f64 {
        self.prefix.clone_from(&parent.prefix);
        self.prefix.push(parent.candidates[branch]);
        self.candidates.clear();
        self.candidates.extend_from_slice(&parent.candidates[..branch]);
        (self.remaining, self.scale) = (parent.remaining - 1, parent.scale);
        self.floor = parent.child_floors.get(branch).copied().unwrap_or(0);
        self.child_floors.clear();
        self.is_bounded = false;
        self.products.reuse(branch, branch);
        self.pivots.reuse(branch);
        self.with_target.reuse(branch);
        if parent.pivots[branch] <= ROUNDOFF {
            return 0.0;
        }
        vectorized(
            #[inline(always)]
            || self.eliminate(parent, branch),
        )
    }

    #[inline(always)]
    fn eliminate(&mut self, parent: &Self, branch: usize) -> f64 {
        let (inverse, column) = (1.0 / parent.pivots[branch], parent.products.column(branch));
        let target_multiplier = parent.with_target[branch] * inverse;
        self.target_pivot = parent.target_pivot - target_multiplier * parent.with_target[branch];
        subtract(&mut self.with_target, &parent.with_target, target_multiplier, column);
        for ((pivot, old), product) in self.pivots.iter_mut().zip(parent.pivots.iter()).zip(column)
        {
            *pivot = old - product * inverse * product;
        }
        let (stride, parent_stride) = (self.products.stride(), parent.products.stride());
        let olds = parent.products.values().chunks_exact(parent_stride);
        let pairs = self.products.values_mut().chunks_exact_mut(stride).zip(olds);
        for (place, (new, old)) in pairs.enumerate() {
            let needed = if self.remaining == LEAF_SIZE { padded(place) } else { stride };
            subtract(&mut new[..needed], old, column[place] * inverse, column);
        }
        let lower = |least, &pivot: &f64| if pivot < least { pivot } else { least };
        self.pivots[..branch].iter().fold(self.target_pivot, lower)
    }

    /// The candidate at each place.
    #[inline]
    pub fn candidates(&self) -> &[u32] {
        &self.candidates
    }

    /// How many of them a subset takes.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The places at which a subset's last candidate can stand.
    #[inline]
    pub fn branches(&self) -> Range<usize> {
        self.floor.max(self.remaining - 1)..self.candidates.len()
    }

    /// The number of subsets.
    pub fn count(&self) -> f64 {
        binomial(self.candidates.len(), self.remaining) - binomial(self.floor, self.remaining)
    }

    /// The products of the candidate at `place` with those before it, then values of no meaning.
    #[inline(always)]
    pub fn products(&self, place: usize) -> &[f64] {
        self.products.column(place)
    }

    /// The target's diagonal entry less `threshold`. With it in place, a subset is discarded just
    /// if its matrix, the target included, is positive definite: so the target may go first.
    #[inline]
    pub fn headroom(&self, threshold: f64) -> f64 {
        self.target_pivot - threshold / self.scale
    }

    /// Whether the subset at these falling `places` survives `threshold` in f64.
    pub fn keeps(&self, places: &[usize], threshold: f64) -> bool {
        const MOST: usize = 8;
        let (mut multipliers, mut entries) = ([[0.0; MOST]; MOST], [0.0; MOST]);
        let (mut inverses, mut targets) = ([0.0; MOST], [0.0; MOST]);
        let mut headroom = self.headroom(threshold);
        for (i, &place) in places.iter().enumerate() {
            let (mut pivot, mut target) = (self.pivots[place], self.with_target[place]);
            for j in 0..i {
                let product = self.products[(place, places[j])];
                entries[j] =
                    (0..j).fold(product, |entry, s| entry - multipliers[j][s] * entries[s]);
                multipliers[i][j] = entries[j] * inverses[j];
                pivot -= multipliers[i][j] * entries[j];
                target -= multipliers[i][j] * targets[j];
            }
            if pivot <= ROUNDOFF {
                return true;
            }
            (inverses[i], targets[i]) = (1.0 / pivot, target);
            headroom -= target * inverses[i] * target;
        }
        headroom <= 0.0 || headroom.is_nan()
    }
}

/// `new = old - multiplier * column`, over the whole vectors of `new`.
#[inline(always)]
fn subtract(new: &mut [f64], old: &[f64], multiplier: f64, column: &[f64]) {
    let (old, column) = (old.as_chunks::<8>().0, column.as_chunks::<8>().0);
    for ((new, old), column) in new.as_chunks_mut::<8>().0.iter_mut().zip(old).zip(column) {
        *new = std::array::from_fn(|lane| old[lane] - multiplier * column[lane]);
    }
}

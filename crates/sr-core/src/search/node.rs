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
    prefix: Vec<u32>,
    remaining: usize,
    pub(super) candidates: Vec<u32>,
    pub(crate) floor: usize,
    /// Whether its order and floor are final.
    pub(crate) is_bounded: bool,
    /// For each place, the floor that bounding this node proved for its child. Empty until then.
    pub(super) child_floors: Vec<usize>,
    /// A node of [`LEAF_SIZE`] may hold only the entries above the diagonal.
    pub(super) products: Matrix,
    pub(super) pivots: Aligned<f64>,
    pub(super) with_target: Aligned<f64>,
    pub(super) target_pivot: f64,
    /// Turns the target's pivot into an objective.
    pub(super) scale: f64,
}

impl Node {
    /// All subsets of `size`.
    pub fn root(gram: &Gram, size: usize) -> Self {
        Self::new(gram, Vec::new(), (0..gram.candidates() as u32).collect(), size)
    }

    /// `gram` has the prefix projected out already.
    pub(crate) fn new(
        gram: &Gram,
        prefix: Vec<u32>,
        candidates: Vec<u32>,
        remaining: usize,
    ) -> Self {
        let count = candidates.len();
        // A bound may eliminate every candidate, but it only has to hold for subsets of this size.
        let shift = gram.shift(Side::Lower, remaining, count + 1, ROUNDOFF);
        let mut products = Matrix::zeros(count, count);
        let (mut pivots, mut with_target) = (Aligned::zeros(count), Aligned::zeros(count));
        for place in 0..count {
            let column = gram.products.column(place);
            products.column_mut(place)[..count].copy_from_slice(&column[..count]);
            (pivots[place], with_target[place]) = (gram.diagonal(&shift, place), column[count]);
        }
        let target_pivot = gram.diagonal(&shift, count);
        Self {
            prefix,
            remaining,
            candidates,
            floor: 0,
            is_bounded: false,
            child_floors: Vec::new(),
            products,
            pivots,
            with_target,
            target_pivot,
            scale: shift.scale,
        }
    }

    /// The subsets whose last candidate stands at one of `branches`.
    #[must_use]
    pub fn part(&self, branches: Range<usize>) -> Self {
        let count = branches.end;
        let mut products = Matrix::zeros(count, count);
        for place in 0..count {
            products.column_mut(place)[..count].copy_from_slice(&self.products(place)[..count]);
        }
        let first = |all: &[f64]| {
            let mut values = Aligned::zeros(count);
            values[..count].copy_from_slice(&all[..count]);
            values
        };
        Self {
            prefix: self.prefix.clone(),
            candidates: self.candidates[..count].to_vec(),
            floor: branches.start,
            is_bounded: true,
            child_floors: self.child_floors.clone(),
            products,
            pivots: first(&self.pivots),
            with_target: first(&self.with_target),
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
        let mut products = Matrix::zeros(count, count);
        for (new, &old) in places.iter().enumerate() {
            let entries = products.column_mut(new).iter_mut().zip(&places);
            entries.for_each(|(entry, &other)| *entry = self.products[(other, old)]);
            self.candidates[new] = self.candidates[old];
            (self.pivots[new], self.with_target[new]) = (self.pivots[old], self.with_target[old]);
        }
        (self.products, self.floor) = (products, places.partition_point(|&old| old < self.floor));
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
        (self.remaining, self.floor, self.scale) = (
            parent.remaining - 1,
            parent.child_floors.get(branch).copied().unwrap_or(0),
            parent.scale,
        );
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
        let pairs = self
            .products
            .values_mut()
            .chunks_exact_mut(stride)
            .zip(parent.products.values().chunks_exact(parent_stride));
        for (place, (new, old)) in pairs.enumerate() {
            let needed = if self.remaining == LEAF_SIZE { padded(place) } else { stride };
            subtract(&mut new[..needed], old, column[place] * inverse, column);
        }
        self.pivots[..branch]
            .iter()
            .fold(self.target_pivot, |least, &pivot| if pivot < least { pivot } else { least })
    }

    /// The candidates that every subset holds.
    #[inline]
    pub fn prefix(&self) -> &[u32] {
        &self.prefix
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

    /// The shifted diagonal, padded with values of no meaning.
    #[inline(always)]
    pub fn pivots(&self) -> &[f64] {
        &self.pivots
    }

    /// Each candidate's product with the target, padded with values of no meaning.
    #[inline(always)]
    pub fn with_target(&self) -> &[f64] {
        &self.with_target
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

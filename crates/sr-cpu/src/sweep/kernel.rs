//! The innermost loop: three multiplies a subset, and no division.
//!
//! The target is eliminated first, with the threshold taken off its diagonal. A triple `a > i > j`
//! is then discarded just if its 3 × 3 matrix is positive definite. With `a` eliminated too, that
//! is: both pivots and `dᵢ·dⱼ − xᵢⱼ²` are positive. Sign bits are gathered by OR over a whole row.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};
use sr_core::internal::{Aligned, Node, ROUNDOFF, Search, Worker, padded};

use super::Tile;
use crate::float::Float;

/// How many values of `a` share one pass over the tile.
const PANEL: usize = 4;
/// Rows are padded to whole vectors of f32 on every instruction set.
const ROW_PADDING: usize = 16;

/// A node's numbers in the kernel's type, with the target eliminated.
#[derive(Default)]
pub(crate) struct Packed<T> {
    /// Each candidate's entry in the target's column of the Cholesky factor.
    target: Aligned<f64>,
    pivots: Aligned<T>,
    tile: Aligned<T>,
    row: Aligned<T>,
    /// For each vector of `j`: the products with each `a`, then the pivots that each `a` leaves.
    by_column: Aligned<T>,
    /// For each `a`, a row of multipliers and a row of pivots, over `i`.
    by_row: Aligned<T>,
    pub(crate) swept: f64,
    /// Triples that this type kept and f64 discarded.
    pub(super) false_alarms: usize,
}

/// Sweeps a tile for `firsts`, from the end. It returns early, with `firsts` shortened, when the
/// search stops, the threshold falls, or false alarms pass what is `tolerated`.
pub(super) struct Sweep<'a, T> {
    pub(super) search: &'a Search<'a>,
    pub(super) node: &'a Node,
    pub(super) tile: &'a Tile,
    pub(super) firsts: &'a mut Range<usize>,
    pub(super) worker: &'a mut Worker,
    pub(super) packed: &'a mut Packed<T>,
    pub(super) tolerated: usize,
}

impl<T: Float> WithSimd for Sweep<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let threshold = self.search.threshold();
        self.packed.pack(self.node, self.tile, threshold);
        while !Range::is_empty(self.firsts) {
            let panel =
                self.firsts.end.saturating_sub(PANEL).max(self.firsts.start)..self.firsts.end;
            self.firsts.end = panel.start;
            for slot in 0..PANEL {
                // A short panel repeats its last member.
                let a = (panel.start + slot).min(panel.end - 1);
                self.packed.pack_panel(simd, self.node, self.tile, slot, a);
            }
            self.sweep_panel(simd, panel.clone());
            let triples = panel.map(|a| self.tile.triples(a)).sum::<usize>() as f64;
            self.packed.swept += triples;
            self.search.count_scored(triples, self.worker);
            let stale = self.search.threshold() < threshold;
            let is_wasteful = self.packed.false_alarms > self.tolerated;
            if self.search.should_stop(self.worker) || stale || is_wasteful {
                return;
            }
        }
    }
}

impl<T: Float> Sweep<'_, T> {
    #[inline(always)]
    fn sweep_panel<S: Simd>(&mut self, simd: S, panel: Range<usize>) {
        let mut rows = self.tile.rows.start.max(1)..self.tile.rows.end.min(panel.end - 1);
        while let Some((i, flagged)) =
            self.packed.next_flagged_row(simd, self.tile, &mut rows, panel.start)
        {
            for (slot, a) in panel.clone().enumerate() {
                if flagged[slot] {
                    self.offer_row(size_of::<T::Vector<S>>() / size_of::<T>(), slot, a, i);
                }
            }
        }
    }

    /// Finds the triples of a flagged row one by one, and offers those that f64 keeps too.
    #[cold]
    fn offer_row(&mut self, lanes: usize, slot: usize, a: usize, i: usize) {
        let (packed, tile, node) = (&mut *self.packed, self.tile, self.node);
        let (row, height, width) =
            (i - tile.rows.start, padded_row(&tile.rows), padded_row(&tile.columns));
        let (multiplier, pivot) =
            (packed.by_row[2 * slot * height + row], packed.by_row[(2 * slot + 1) * height + row]);
        for (column, j) in (tile.columns.start..tile.columns.end.min(i)).enumerate() {
            let at = (column / lanes * 2 * PANEL + slot) * lanes + column % lanes;
            let entry = packed.tile[row * width + column] - multiplier * packed.by_column[at];
            if pivot > T::ZERO && pivot * packed.by_column[at + PANEL * lanes] > entry * entry {
                continue;
            }
            if node.keeps(&[a, i, j], self.search.threshold()) {
                let triple = [a, i, j].map(|place| node.candidates()[place]);
                self.search.offer(&node.prefix, triple, self.worker);
            } else {
                packed.false_alarms += 1;
            }
        }
    }
}

#[inline(always)]
fn padded_row(range: &Range<usize>) -> usize {
    range.len().next_multiple_of(ROW_PADDING)
}

/// The products of the candidate at `place` with those of `columns` before it.
#[inline(always)]
fn pack_row<T: Float>(
    node: &Node,
    target: &[f64],
    place: usize,
    columns: &Range<usize>,
    out: &mut [T],
) {
    let (row_target, needed) = (target[place], columns.start..padded(columns.end.min(place)));
    let products = node.products(place)[needed.clone()].as_chunks::<8>().0;
    let sources = products.iter().zip(target[needed].as_chunks::<8>().0);
    for (out, (products, target)) in out.as_chunks_mut::<8>().0.iter_mut().zip(sources) {
        *out = std::array::from_fn(|lane| T::round(products[lane] - row_target * target[lane]));
    }
}

impl<T: Float> Packed<T> {
    #[inline(always)]
    fn pack(&mut self, node: &Node, tile: &Tile, threshold: f64) {
        let count = node.candidates().len();
        let (height, width) = (padded_row(&tile.rows), padded_row(&tile.columns));
        self.target.reuse(count);
        self.pivots.reuse(count.next_multiple_of(ROW_PADDING));
        self.tile.reuse(height * width);
        self.row.reuse(height.max(width));
        self.by_column.reuse(2 * PANEL * width);
        self.by_row.reuse(2 * PANEL * height);

        let headroom = node.headroom(threshold);
        let scale = if headroom > ROUNDOFF { 1.0 / headroom.sqrt() } else { f64::NAN };
        let outputs = self.target.iter_mut().zip(self.pivots.iter_mut());
        for ((target, packed_pivot), (product, pivot)) in
            outputs.zip(node.with_target.iter().zip(node.pivots.iter()))
        {
            let entry = product * scale;
            let pivot = T::round((pivot - entry * entry) * (1.0 - T::shift()));
            // A failed candidate gets harmless numbers, and a pivot that flags all its triples.
            (*target, *packed_pivot) =
                if pivot > T::SMALLEST_PIVOT { (entry, pivot) } else { (0.0, T::MINUS_ONE) };
        }
        let target = &*self.target;
        for (i, out) in tile.rows.clone().zip(self.tile.chunks_exact_mut(width)) {
            pack_row(node, target, i, &tile.columns, out);
        }
    }

    /// Eliminates `a` from the tile's rows and columns.
    #[inline(always)]
    fn pack_panel<S: Simd>(&mut self, simd: S, node: &Node, tile: &Tile, slot: usize, a: usize) {
        let (height, width) = (padded_row(&tile.rows), padded_row(&tile.columns));
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let failed = self.pivots[a].is_sign_negative();
        let inverse = T::splat(simd, if failed { T::ZERO } else { T::ONE / self.pivots[a] });
        let failure = T::splat(simd, if failed { T::MINUS_ONE } else { T::ZERO });

        let products = if tile.rows.contains(&a) {
            &self.tile[(a - tile.rows.start) * width..][..width]
        } else {
            pack_row(node, &self.target, a, &tile.columns, &mut self.row);
            &self.row[..width]
        };
        let products = &cast_slice::<T, T::Vector<S>>(products)
            [..(tile.columns.end.min(a) - tile.columns.start).div_ceil(lanes)];
        let pivots = cast_slice::<T, T::Vector<S>>(&self.pivots[tile.columns.start..]);
        let by_column = cast_slice_mut::<T, T::Vector<S>>(&mut self.by_column);
        let by_column = by_column.as_chunks_mut::<{ 2 * PANEL }>().0;
        for ((out, &product), &pivot) in by_column.iter_mut().zip(products).zip(pivots) {
            out[slot] = product;
            out[PANEL + slot] =
                T::sub_product(simd, T::product(simd, product, inverse), product, pivot);
        }

        let products = if tile.rows == tile.columns {
            products
        } else {
            pack_row(node, &self.target, a, &tile.rows, &mut self.row);
            cast_slice(&self.row[..height])
        };
        let pivots = cast_slice::<T, T::Vector<S>>(&self.pivots[tile.rows.start..]);
        let (multipliers, left) =
            self.by_row[2 * slot * height..][..2 * height].split_at_mut(height);
        let multipliers = cast_slice_mut::<T, T::Vector<S>>(multipliers);
        let outputs = multipliers.iter_mut().zip(cast_slice_mut::<T, T::Vector<S>>(left));
        for ((multiplier, left), (&product, &pivot)) in outputs.zip(products.iter().zip(pivots)) {
            *multiplier = T::product(simd, product, inverse);
            let pivot = T::mark_failed(simd, T::sub_product(simd, *multiplier, product, pivot));
            *left = T::or(simd, pivot, failure);
        }
    }

    /// Advances `rows` past the next row that holds a survivor, and says for which slots of the
    /// panel that begins at `first`.
    #[inline(always)]
    fn next_flagged_row<S: Simd>(
        &self,
        simd: S,
        tile: &Tile,
        rows: &mut Range<usize>,
        first: usize,
    ) -> Option<(usize, [bool; PANEL])> {
        let (height, width) = (padded_row(&tile.rows), padded_row(&tile.columns));
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        let by_column =
            cast_slice::<T, T::Vector<S>>(&self.by_column).as_chunks::<{ 2 * PANEL }>().0;
        let entries = cast_slice::<T, T::Vector<S>>(&self.tile);
        let by_row: [&[T]; 2 * PANEL] =
            std::array::from_fn(|part| &self.by_row[part * height..][..height]);
        for i in rows.by_ref() {
            let (row, length) = (i - tile.rows.start, tile.columns.end.min(i) - tile.columns.start);
            if length == 0 {
                continue;
            }
            let mut multipliers = [T::splat(simd, T::ZERO); PANEL];
            let mut pivots = multipliers;
            for slot in 0..PANEL {
                multipliers[slot] = T::splat(simd, by_row[2 * slot][row]);
                pivots[slot] = T::splat(simd, by_row[2 * slot + 1][row]);
            }
            let last = (length - 1) / lanes;
            let (entries, by_column) =
                (&entries[row * (width / lanes)..][..=last], &by_column[..=last]);
            let mask = &T::SIGNS[16 - (length - last * lanes)..][..lanes];
            let mask = bytemuck::pod_read_unaligned(cast_slice(mask));
            let mut signs = pivots;
            for slot in 0..PANEL {
                let (entry, column) = (entries[last], &by_column[last]);
                let minor =
                    minor::<T, S>(simd, entry, multipliers[slot], pivots[slot], column, slot);
                signs[slot] = T::or(simd, signs[slot], T::and(simd, minor, mask));
            }
            for (&entry, column) in entries[..last].iter().zip(by_column) {
                for slot in 0..PANEL {
                    let minor =
                        minor::<T, S>(simd, entry, multipliers[slot], pivots[slot], column, slot);
                    signs[slot] = T::or(simd, signs[slot], minor);
                }
            }
            let any = T::or(simd, T::or(simd, signs[0], signs[1]), T::or(simd, signs[2], signs[3]));
            if T::any_sign_bit(simd, any) {
                let mut flagged = [false; PANEL];
                for slot in 0..PANEL {
                    flagged[slot] = i < first + slot && T::any_sign_bit(simd, signs[slot]);
                }
                if flagged != [false; PANEL] {
                    return Some((i, flagged));
                }
            }
        }
        None
    }
}

#[inline(always)]
fn minor<T: Float, S: Simd>(
    simd: S,
    entry: T::Vector<S>,
    multiplier: T::Vector<S>,
    pivot: T::Vector<S>,
    column: &[T::Vector<S>; 2 * PANEL],
    slot: usize,
) -> T::Vector<S> {
    let entry = T::sub_product(simd, multiplier, column[slot], entry);
    T::sub_product(simd, entry, entry, T::product(simd, pivot, column[PANEL + slot]))
}

//! The halves of a factored library are made for a few rows at a time, in cache, and multiplied
//! tile by tile. Each atom and half is an array of `ROWS`, which makes a tile's addresses constants.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use sr_core::internal::{Aligned, FactoredLibrary, Pass, Power, Series, Tiling};

use crate::float::Float;

/// Sixteen registers hold a tile's sums and their operands. Its lefts stay in the first-level cache
/// while the rights pass by.
pub(super) const HEIGHT: usize = 4;
pub(super) const WIDTH: usize = 3;
/// The rights that are made together, to stay in the second-level cache.
pub(super) const BAND: usize = 43 * WIDTH;

/// Larger scratch memory is freed, since the threads outlive the fit.
const MOST_KEPT_BYTES: usize = 16 << 20;

thread_local! {
    // The vector, a tile's lefts, a band of rights, and the atoms. Fresh memory for each leaf would
    // have to be faulted in and zeroed each time.
    static SCRATCH: Cell<Aligned<u8>> = Cell::default();
}

/// The most roundings that a summand meets on its way into a block's sum.
pub(super) fn additions<T: Float, const ROWS: usize>() -> usize {
    struct Lanes<T>(PhantomData<T>);

    impl<T: Float> WithSimd for Lanes<T> {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            size_of::<T::Vector<S>>() / size_of::<T>()
        }
    }
    let lanes = Arch::new().dispatch(Lanes::<T>(PhantomData));
    ROWS / lanes + lanes
}

/// It yields the sums of each tile over `rows`.
pub(super) struct Leaf<'a, T, const ROWS: usize> {
    pub(super) library: &'a FactoredLibrary<'a>,
    pub(super) tiling: &'a Tiling,
    pub(super) pass: Pass<'a>,
    pub(super) rows: Range<usize>,
    pub(super) series: &'a Series<T>,
}

impl<T: Float, const ROWS: usize> WithSimd for Leaf<'_, T, ROWS> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self { library, tiling, pass, series, rows } = self;
        let mut scratch = SCRATCH.take();
        scratch.reuse((1 + HEIGHT + BAND + library.taps.len()) * size_of::<[T; ROWS]>());
        let columns = cast_slice_mut::<u8, T>(&mut scratch).as_chunks_mut::<ROWS>().0;
        let (vector, columns) = columns.split_at_mut(1);
        let (lefts, columns) = columns.split_at_mut(HEIGHT);
        let (rights, atoms) = columns.split_at_mut(BAND);
        let mut sums = vec![0.0; tiling.corners.len() * HEIGHT * WIDTH];
        for start in rows.clone().step_by(ROWS) {
            let count = ROWS.min(rows.end - start);
            let entries = vector[0].iter_mut().zip(&pass.vector[start - pass.first_row..]);
            entries.for_each(|(out, &value)| *out = T::round(value));
            for (time, run) in library.runs(start..start + count) {
                for (atom, &tap) in atoms.iter_mut().zip(&library.taps) {
                    let values = &series.values[series.place(tap, time)..][..run.len()];
                    atom[run.clone()].copy_from_slice(values);
                }
            }
            atoms.iter_mut().chain(&mut *vector).for_each(|column| column[count..].fill(T::ZERO));
            if pass.power == Power::Second {
                atoms.as_flattened_mut().iter_mut().for_each(|value| *value = *value * *value);
            }
            let length = (count * size_of::<T>()).div_ceil(size_of::<T::Vector<S>>());
            let block = Block { simd, atoms, length };

            let (mut band, mut group) = (usize::MAX, usize::MAX);
            for (corner, sums) in tiling.corners.iter().zip(sums.chunks_exact_mut(HEIGHT * WIDTH)) {
                let (left, right) = (corner[0] as usize, corner[1] as usize);
                if right / BAND != band {
                    band = right / BAND;
                    block.make_halves(&library.rights[band * BAND..], None, rights);
                }
                if left != group {
                    group = left;
                    block.make_halves(&library.lefts[left..], Some(&vector[0]), lefts);
                }
                let lefts = &lefts.as_chunks().0[0];
                block.multiply(lefts, &rights.as_chunks().0[right % BAND / WIDTH], sums);
            }
        }
        if scratch.len() <= MOST_KEPT_BYTES {
            SCRATCH.set(scratch);
        }
        sums
    }
}

/// The atoms on some rows, which fill `length` vectors.
struct Block<'a, S, T, const ROWS: usize> {
    simd: S,
    atoms: &'a [[T; ROWS]],
    length: usize,
}

impl<S: Simd, T: Float, const ROWS: usize> Block<'_, S, T, ROWS> {
    /// Fills `out` with the first of `halves`, each times `vector` if there is one. Where there are
    /// too few, what is left in `out` reaches only sums that belong to no term.
    #[inline(always)]
    fn make_halves(&self, halves: &[Vec<u32>], vector: Option<&[T; ROWS]>, out: &mut [[T; ROWS]]) {
        let simd = self.simd;
        for (half, out) in halves.iter().zip(out) {
            let out = &mut cast_slice_mut::<T, T::Vector<S>>(out)[..self.length];
            let atoms = half.iter().map(|&atom| &self.atoms[atom as usize]);
            let mut factors =
                vector.into_iter().chain(atoms).map(|column| cast_slice(column.as_slice()));
            match (factors.next(), factors.next(), factors.next()) {
                (None, ..) => out.fill(T::splat(simd, T::ONE)),
                (Some(a), None, _) => out.copy_from_slice(&a[..self.length]),
                (Some(a), Some(b), None) => {
                    for (out, (&a, &b)) in out.iter_mut().zip(a.iter().zip(b)) {
                        *out = T::product(simd, a, b);
                    }
                }
                (Some(a), Some(b), Some(c)) => {
                    for (out, ((&a, &b), &c)) in out.iter_mut().zip(a.iter().zip(b).zip(c)) {
                        *out = T::product(simd, T::product(simd, a, b), c);
                    }
                }
            }
            for factor in factors {
                for (out, &factor) in out.iter_mut().zip(factor) {
                    *out = T::product(simd, *out, factor);
                }
            }
        }
    }

    /// Adds the products of a tile's halves to its `sums`.
    #[inline(always)]
    fn multiply(&self, lefts: &[[T; ROWS]; HEIGHT], rights: &[[T; ROWS]; WIDTH], sums: &mut [f64]) {
        let simd = self.simd;
        let lefts: &[T::Vector<S>] = cast_slice(lefts.as_flattened());
        let rights: &[T::Vector<S>] = cast_slice(rights.as_flattened());
        let stride = rights.len() / WIDTH;
        let mut negated = [[T::splat(simd, T::ZERO); WIDTH]; HEIGHT];
        // The stride is a constant, and so spares the loop its checks.
        for row in 0..self.length.min(stride) {
            for (i, negated) in negated.iter_mut().enumerate() {
                for (j, negated) in negated.iter_mut().enumerate() {
                    let (left, right) = (lefts[i * stride + row], rights[j * stride + row]);
                    *negated = T::sub_product(simd, left, right, *negated);
                }
            }
        }
        for (sum, &negated) in sums.iter_mut().zip(negated.as_flattened()) {
            *sum -= T::sum_of_lanes(simd, negated);
        }
    }
}

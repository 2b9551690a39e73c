//! One pass over a factored library: its halves are made for a few rows at a time, in cache, and
//! multiplied tile by tile.

use std::cell::RefCell;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use sr_core::Result;
use sr_core::internal::{
    Aligned, Correlations, Matrix, Monitor, Power, Products, ROUNDOFF, Tally, Tiling,
    cancelled_reading,
};

/// A tile's lefts stay in the first-level cache while the rights pass by.
const HEIGHT: usize = 6;
const WIDTH: usize = 4;
/// The rights that are made together, to stay in the second-level cache.
const BAND: usize = 128;
/// No power of two, so that the columns of a tile fall into different sets of the cache.
const BLOCK_ROWS: usize = 264;
/// The rows of a leaf of the tree of sums. Like the tree's shape, they depend on no thread count.
const LEAF_ROWS: usize = 4 * BLOCK_ROWS;

pub(crate) struct Plan<'a> {
    products: &'a Products<'a>,
    tiling: Tiling,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(products: &'a Products<'a>) -> Self {
        Self {
            products,
            tiling: products.tiling(HEIGHT, WIDTH, |[_, right]| right as usize / BAND),
        }
    }

    pub(crate) fn is_parallel(&self) -> bool {
        self.products.atoms.rows() > LEAF_ROWS
    }

    pub(crate) fn correlate(
        &self,
        vector: &[f64],
        power: Power,
        monitor: &Monitor,
    ) -> Result<Correlations> {
        let sums = Pass { plan: self, vector, power, monitor }.sum(0..vector.len())?;
        let additions = BLOCK_ROWS + LEAF_ROWS / BLOCK_ROWS + vector.len().ilog2() as usize;
        Ok(Correlations {
            values: self.tiling.slots.iter().map(|&slot| sums[slot as usize]).collect(),
            error: (additions + self.products.roundings()) as f64 * ROUNDOFF,
            underflow: 1e-300,
        })
    }
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    plan: &'a Plan<'a>,
    vector: &'a [f64],
    power: Power,
    monitor: &'a Monitor,
}

impl Pass<'_> {
    fn sum(self, rows: Range<usize>) -> Result<Vec<f64>> {
        if rows.len() > LEAF_ROWS {
            let middle = rows.start + (rows.len() / 2).next_multiple_of(BLOCK_ROWS);
            let (first, second) =
                rayon::join(|| self.sum(rows.start..middle), || self.sum(middle..rows.end));
            let mut sums = first?;
            sums.iter_mut().zip(second?).for_each(|(sum, more)| *sum += more);
            return Ok(sums);
        }
        if self.monitor.is_cancelled() {
            return Err(cancelled_reading());
        }
        let count = rows.len() as f64;
        let sums = SCRATCH
            .with_borrow_mut(|scratch| Arch::new().dispatch(Leaf { pass: self, rows, scratch }));
        self.monitor.advance(Tally { scored: count, pruned: 0.0, work: count });
        Ok(sums)
    }
}

/// A half's values on a block of rows. The fixed length makes a tile's addresses constants.
type Half = [f64; BLOCK_ROWS];

#[derive(Default)]
struct Scratch {
    atoms: Matrix,
    /// The vector, a tile's lefts, and a band of rights.
    halves: Aligned<f64>,
}

thread_local! {
    // Fresh memory for each leaf would have to be faulted in and zeroed each time.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

struct Leaf<'a> {
    pass: Pass<'a>,
    rows: Range<usize>,
    scratch: &'a mut Scratch,
}

impl WithSimd for Leaf<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Self { pass, rows, scratch: Scratch { atoms, halves } } = self;
        let Plan { products, tiling } = pass.plan;
        halves.reuse((1 + HEIGHT + BAND) * BLOCK_ROWS);
        let (vector, halves) = halves.as_chunks_mut::<BLOCK_ROWS>().0.split_at_mut(1);
        let (lefts, rights) = halves.split_at_mut(HEIGHT);
        let mut sums = vec![0.0; tiling.corners.len() * HEIGHT * WIDTH];
        for start in rows.clone().step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(rows.end - start);
            products.atoms.load(start, count, atoms);
            if pass.power == Power::Second {
                atoms.values_mut().iter_mut().for_each(|value| *value *= *value);
            }
            let vector = &mut vector[0][..atoms.stride()];
            vector[..count].copy_from_slice(&pass.vector[start..][..count]);
            vector[count..].fill(0.0);

            let (mut band, mut group) = (usize::MAX, usize::MAX);
            for (corner, sums) in tiling.corners.iter().zip(sums.chunks_exact_mut(HEIGHT * WIDTH)) {
                let (left, right) = (corner[0] as usize, corner[1] as usize);
                if right / BAND != band {
                    band = right / BAND;
                    make_halves(simd, &products.rights[band * BAND..], atoms, None, rights);
                }
                if left != group {
                    group = left;
                    make_halves(simd, &products.lefts[left..], atoms, Some(vector), lefts);
                }
                let rights = &rights.as_chunks().0[right % BAND / WIDTH];
                // Sixteen registers hold the sums of half a tile and their operands.
                if S::REGISTER_COUNT >= 32 {
                    multiply::<S, HEIGHT>(simd, lefts, rights, vector.len(), sums);
                } else {
                    multiply::<S, { HEIGHT / 2 }>(simd, lefts, rights, vector.len(), sums);
                }
            }
        }
        sums
    }
}

/// Fills `out` with the first of `halves`, each times `vector` if there is one. Where there are too
/// few, what is left in `out` reaches only sums that belong to no term.
#[inline(always)]
fn make_halves<S: Simd>(
    simd: S,
    halves: &[Vec<u32>],
    atoms: &Matrix,
    vector: Option<&[f64]>,
    out: &mut [Half],
) {
    for (half, out) in halves.iter().zip(out) {
        let out = S::as_mut_simd_f64s(&mut out[..atoms.stride()]).0;
        let atoms = half.iter().map(|&atom| atoms.column(atom as usize));
        let mut factors = vector.into_iter().chain(atoms).map(|values| S::as_simd_f64s(values).0);
        match (factors.next(), factors.next(), factors.next()) {
            (None, ..) => out.fill(simd.splat_f64s(1.0)),
            (Some(a), None, _) => out.copy_from_slice(a),
            (Some(a), Some(b), None) => {
                for (out, (&a, &b)) in out.iter_mut().zip(a.iter().zip(b)) {
                    *out = simd.mul_f64s(a, b);
                }
            }
            (Some(a), Some(b), Some(c)) => {
                for (out, ((&a, &b), &c)) in out.iter_mut().zip(a.iter().zip(b).zip(c)) {
                    *out = simd.mul_f64s(simd.mul_f64s(a, b), c);
                }
            }
        }
        for factor in factors {
            for (out, &factor) in out.iter_mut().zip(factor) {
                *out = simd.mul_f64s(*out, factor);
            }
        }
    }
}

/// Adds to a tile's `sums` the products of its halves over `rows` rows, `N` lefts at a time.
#[inline(always)]
fn multiply<S: Simd, const N: usize>(
    simd: S,
    lefts: &[Half],
    rights: &[Half; WIDTH],
    rows: usize,
    sums: &mut [f64],
) {
    for (lefts, sums) in lefts.as_chunks::<N>().0.iter().zip(sums.chunks_exact_mut(N * WIDTH)) {
        let mut products = [[simd.splat_f64s(0.0); WIDTH]; N];
        for row in 0..rows.min(BLOCK_ROWS) / S::F64_LANES {
            for (j, right) in rights.iter().enumerate() {
                let right = S::as_simd_f64s(right).0[row];
                for (left, products) in lefts.iter().zip(&mut products) {
                    let left = S::as_simd_f64s(left).0[row];
                    products[j] = simd.mul_add_e_f64s(left, right, products[j]);
                }
            }
        }
        for (sum, &product) in sums.iter_mut().zip(products.as_flattened()) {
            *sum += simd.reduce_sum_f64s(product);
        }
    }
}

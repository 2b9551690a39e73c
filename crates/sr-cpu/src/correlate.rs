//! One pass over a factored library: its halves are made for a few rows at a time, in cache, and
//! multiplied tile by tile.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use sr_core::Result;
use sr_core::internal::{
    Correlations, Matrix, Monitor, Power, Products, ROUNDOFF, Tally, Tiling, cancelled_reading,
};

/// A tile's lefts stay in the first-level cache while the rights pass by.
const HEIGHT: usize = 6;
const WIDTH: usize = 4;
/// The rights that are made together, to stay in the second-level cache.
const BAND: usize = 256;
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

#[derive(Default)]
struct Scratch {
    atoms: Matrix,
    /// Ones, and the vector.
    factors: Matrix,
    lefts: Matrix,
    rights: Matrix,
}

thread_local! {
    // Fresh memory for each leaf would cost a fifth of its time in page faults.
    static SCRATCH: std::cell::RefCell<Scratch> = std::cell::RefCell::default();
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
        let Self { pass, rows, scratch: Scratch { atoms, factors, lefts, rights } } = self;
        let Plan { products, tiling } = pass.plan;
        let mut sums = vec![0.0; tiling.corners.len() * HEIGHT * WIDTH];
        for start in rows.clone().step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(rows.end - start);
            products.atoms.load(start, count, atoms);
            if pass.power == Power::Second {
                atoms.values_mut().iter_mut().for_each(|value| *value *= *value);
            }
            factors.reset(count, 1);
            factors.values_mut()[..count].copy_from_slice(&pass.vector[start..][..count]);
            lefts.reuse(count, HEIGHT);
            rights.reuse(count, BAND.min(products.rights.len().next_multiple_of(WIDTH)));

            let (mut band, mut group) = (usize::MAX, usize::MAX);
            for (corner, sums) in tiling.corners.iter().zip(sums.chunks_exact_mut(HEIGHT * WIDTH)) {
                let [left, right] = corner.map(|first| first as usize);
                if right / BAND != band {
                    band = right / BAND;
                    make_halves(&products.rights[band * BAND..], atoms, None, rights);
                }
                if left != group {
                    group = left;
                    make_halves(&products.lefts[left..], atoms, Some(factors.values()), lefts);
                }
                // Sixteen registers hold the sums of half a tile and their operands.
                if S::REGISTER_COUNT >= 32 {
                    multiply::<S, HEIGHT>(simd, lefts, 0, rights, right % BAND, sums);
                } else {
                    for first in [0, HEIGHT / 2] {
                        multiply::<S, { HEIGHT / 2 }>(
                            simd,
                            lefts,
                            first,
                            rights,
                            right % BAND,
                            sums,
                        );
                    }
                }
            }
        }
        sums
    }
}

/// Fills the columns of `out` with the first of `halves`, each times `vector` if there is one.
#[inline(always)]
fn make_halves(halves: &[Vec<u32>], atoms: &Matrix, vector: Option<&[f64]>, out: &mut Matrix) {
    for column in 0..out.columns() {
        let out = out.column_mut(column);
        let Some(half) = halves.get(column) else {
            out.fill(0.0);
            continue;
        };
        let mut factors =
            vector.into_iter().chain(half.iter().map(|&own| atoms.column(own as usize)));
        match (factors.next(), factors.next(), factors.next()) {
            (None, ..) => out.fill(1.0),
            (Some(a), None, _) => out.copy_from_slice(a),
            (Some(a), Some(b), None) => {
                out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = a * b);
            }
            (Some(a), Some(b), Some(c)) => {
                for (out, ((a, b), c)) in out.iter_mut().zip(a.iter().zip(b).zip(c)) {
                    *out = a * b * c;
                }
            }
        }
        for factor in factors {
            out.iter_mut().zip(factor).for_each(|(out, factor)| *out *= factor);
        }
    }
}

/// Adds to a tile's `sums` the products of `N` lefts from `left` on and its rights from `right` on.
#[inline(always)]
fn multiply<S: Simd, const N: usize>(
    simd: S,
    lefts: &Matrix,
    left: usize,
    rights: &Matrix,
    right: usize,
    sums: &mut [f64],
) {
    let length = S::as_simd_f64s(lefts.column(0)).0.len();
    let vectors = |matrix, column| &S::as_simd_f64s(Matrix::column(matrix, column)).0[..length];
    let a: [_; N] = std::array::from_fn(|own| vectors(lefts, left + own));
    let b: [_; WIDTH] = std::array::from_fn(|own| vectors(rights, right + own));
    let mut products = [[simd.splat_f64s(0.0); WIDTH]; N];
    for row in 0..length {
        for j in 0..WIDTH {
            for i in 0..N {
                products[i][j] = simd.mul_add_e_f64s(a[i][row], b[j][row], products[i][j]);
            }
        }
    }
    for (sum, &product) in sums[left * WIDTH..].iter_mut().zip(products.as_flattened()) {
        *sum += simd.reduce_sum_f64s(product);
    }
}

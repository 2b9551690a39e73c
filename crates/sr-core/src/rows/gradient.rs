//! The gradient of least squares, in sums that are twice as precise as a double.

use serde::{Deserialize, Serialize};
use sr_model::internal::{Term, add_scaled, dot, vectorized};

use super::blocks::RowBlocks;
use crate::linalg::Matrix;

const BLOCK_ROWS: usize = 128;

/// Coefficients at which a gradient is wanted, apart from the problem that they solve.
pub struct Probe {
    pub(crate) terms: Vec<Term>,
    /// Those of the terms and the target.
    pub(crate) scales: Vec<f64>,
    /// The coefficients of the terms times those scales.
    pub(crate) scaled: Vec<f64>,
}

/// Φᵀr and rᵀr for a residual r. Those of several blocks of rows add up.
#[derive(Serialize, Deserialize)]
pub struct Gradient {
    /// Each is an unevaluated sum.
    slopes: Vec<[f64; 2]>,
    pub(crate) rss: f64,
}

impl Gradient {
    pub(crate) fn new(rows: &dyn RowBlocks, coefficients: &[f64]) -> Self {
        vectorized(
            #[inline(always)]
            || precise_gradient(rows, coefficients),
        )
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for ([high, low], [more_high, more_low]) in self.slopes.iter_mut().zip(&other.slopes) {
            add_product(high, low, *more_high, 1.0);
            *low += more_low;
        }
        self.rss += other.rss;
    }

    pub(crate) fn slopes(&self) -> impl Iterator<Item = f64> {
        self.slopes.iter().map(|[high, low]| high + low)
    }
}

/// Adds `a * b` to the unevaluated sum `high + low`, keeping both rounding errors.
#[inline(always)]
fn add_product(high: &mut f64, low: &mut f64, a: f64, b: f64) {
    let product = a * b;
    let sum = *high + product;
    let rounded = sum - *high;
    *low += (*high - (sum - rounded)) + (product - rounded) + a.mul_add(b, -product);
    *high = sum;
}

#[inline(always)]
fn precise_gradient(rows: &dyn RowBlocks, coefficients: &[f64]) -> Gradient {
    let size = coefficients.len();
    // One sum for each row of a block, so that the loops vectorise.
    let mut sums = vec![([0.0; BLOCK_ROWS], [0.0; BLOCK_ROWS]); size];
    let (mut block, mut rss) = (Matrix::default(), 0.0);
    for start in (0..rows.rows()).step_by(BLOCK_ROWS) {
        rows.load(start, BLOCK_ROWS.min(rows.rows() - start), &mut block);
        let (mut high, mut low) = ([0.0; BLOCK_ROWS], [0.0; BLOCK_ROWS]);
        high[..block.stride()].copy_from_slice(block.column(size));
        for (column, &coefficient) in coefficients.iter().enumerate() {
            for ((high, low), &value) in high.iter_mut().zip(&mut low).zip(block.column(column)) {
                add_product(high, low, -coefficient, value);
            }
        }
        for (column, (sums_high, sums_low)) in sums.iter_mut().enumerate() {
            for (row, &value) in block.column(column).iter().enumerate().take(BLOCK_ROWS) {
                add_product(&mut sums_high[row], &mut sums_low[row], value, high[row]);
                sums_low[row] += value * low[row];
            }
        }
        add_scaled(&mut high, 1.0, &low);
        rss += dot(&high, &high);
    }
    let total = |(highs, lows): &([f64; BLOCK_ROWS], [f64; BLOCK_ROWS])| {
        let (mut high, mut low) = (0.0, lows.iter().sum());
        highs.iter().for_each(|&part| add_product(&mut high, &mut low, part, 1.0));
        [high, low]
    };
    Gradient { slopes: sums.iter().map(total).collect(), rss }
}

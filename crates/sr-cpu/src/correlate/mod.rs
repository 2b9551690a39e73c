//! One pass over a factored library: sums for each run of rows, merged up a fixed tree.

mod kernel;

use std::ops::Range;
use std::sync::OnceLock;

use sr_core::internal::{
    Accuracy, Correlations, FactoredLibrary, Monitor, Pass, Series, Tally, Tiling,
};
use sr_model::Result;
use sr_model::internal::cancelled_reading;

use self::kernel::{BAND, HEIGHT, WIDTH};
use crate::float::Float;

/// The rows that are multiplied together. A tile's halves then fit the first-level cache and, since
/// these are no powers of two, fall into different sets of it.
const ROUGH_ROWS: usize = 528;
const FULL_ROWS: usize = 264;
/// The rows of a leaf of the tree.
pub const LEAF_ROWS: usize = 3 * ROUGH_ROWS;

pub(crate) struct Plan<'a> {
    products: &'a FactoredLibrary<'a>,
    tiling: Tiling,
    /// Each is made by the first pass over all rows that needs it.
    rough: OnceLock<Series<f32>>,
    full: OnceLock<Series<f64>>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(products: &'a FactoredLibrary<'a>) -> Self {
        let order = |[_, right]: [u32; 2]| right as usize / BAND;
        Self {
            products,
            tiling: products.tiling(HEIGHT, WIDTH, order),
            rough: OnceLock::new(),
            full: OnceLock::new(),
        }
    }

    pub(crate) fn is_parallel(pass: Pass<'_>) -> bool {
        pass.vector.len() > LEAF_ROWS
    }

    pub(crate) fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        match pass.accuracy {
            Accuracy::Rough => {
                self.correlate_in::<f32, ROUGH_ROWS>(pass, &self.rough, 1e-36, monitor)
            }
            Accuracy::Full => {
                self.correlate_in::<f64, FULL_ROWS>(pass, &self.full, 1e-300, monitor)
            }
        }
    }

    fn correlate_in<T: Float, const ROWS: usize>(
        &self,
        pass: Pass<'_>,
        whole: &OnceLock<Series<T>>,
        smallest: f64,
        monitor: &Monitor,
    ) -> Result<Correlations> {
        let (make, part) = (|| self.products.series(pass.rows(), T::round), OnceLock::new());
        let kept = if pass.vector.len() == self.products.times.len() { whole } else { &part };
        let sums = self.sum::<T, ROWS>(pass, kept.get_or_init(make), pass.rows(), monitor)?;
        let (roundings, merges) = (self.products.roundings(), pass.vector.len().ilog2() as usize);
        let additions = kernel::additions::<T, ROWS>() + LEAF_ROWS.div_ceil(ROWS) + merges;
        Ok(Correlations {
            values: self.tiling.slots.iter().map(|&slot| sums[slot as usize]).collect(),
            error: (additions + roundings) as f64 * T::ROUNDOFF,
            underflow: roundings as f64 * smallest,
        })
    }

    fn sum<T: Float, const ROWS: usize>(
        &self,
        pass: Pass<'_>,
        series: &Series<T>,
        rows: Range<usize>,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        if rows.len() > LEAF_ROWS {
            let middle = rows.start + (rows.len() / 2).next_multiple_of(ROWS);
            let (first, second) = rayon::join(
                || self.sum::<T, ROWS>(pass, series, rows.start..middle, monitor),
                || self.sum::<T, ROWS>(pass, series, middle..rows.end, monitor),
            );
            let mut sums = first?;
            sums.iter_mut().zip(second?).for_each(|(sum, more)| *sum += more);
            return Ok(sums);
        }
        if monitor.is_cancelled() {
            return Err(cancelled_reading());
        }
        let count = rows.len() as f64;
        let sums = kernel::sums::<T, ROWS>(self, pass, series, rows);
        monitor.advance(Tally { scored: count, pruned: 0.0, work: count });
        Ok(sums)
    }
}

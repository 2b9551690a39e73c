//! One pass over a factored library: sums for each run of rows, merged up a fixed tree.

mod kernel;

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use pulp::Arch;
use sr_core::Precision;
use sr_core::internal::{
    Accuracy, Correlations, Correlator, FactoredLibrary, Monitor, Pass, Series, Tally, Tiling,
};
use sr_model::Result;

use self::kernel::{BAND, HEIGHT, Leaf, WIDTH};
use crate::backend::Cpu;
use crate::float::Float;

/// The rows that are multiplied together. A tile's halves then fit the first-level cache and, since
/// these are no powers of two, fall into different sets of it.
const ROUGH_ROWS: usize = 528;
const FULL_ROWS: usize = 264;
/// The rows of a leaf of the tree.
pub const LEAF_ROWS: usize = 3 * ROUGH_ROWS;

pub(crate) struct CpuCorrelator<'a> {
    cpu: Cpu,
    library: &'a FactoredLibrary<'a>,
    tiling: Tiling,
    /// Each is made by the first pass over all rows that needs it.
    rough: OnceLock<Series<f32>>,
    full: OnceLock<Series<f64>>,
}

impl Correlator for CpuCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let is_rough = pass.accuracy == Accuracy::Rough && !self.cpu.f64_only;
        let started = Instant::now();
        let result = self.cpu.run(pass.vector.len() > LEAF_ROWS, || match is_rough {
            true => self.correlate_in::<f32, ROUGH_ROWS>(pass, &self.rough, 1e-36, monitor),
            false => self.correlate_in::<f64, FULL_ROWS>(pass, &self.full, 1e-300, monitor),
        });
        let precision = if is_rough { Precision::F32 } else { Precision::F64 };
        monitor.record("forward", "cpu", precision, started);
        result?
    }
}

impl<'a> CpuCorrelator<'a> {
    pub(crate) fn new(cpu: Cpu, library: &'a FactoredLibrary<'a>) -> Self {
        let tiling = library.tiling(HEIGHT, WIDTH, BAND);
        Self { cpu, library, tiling, rough: OnceLock::new(), full: OnceLock::new() }
    }

    fn correlate_in<T: Float, const ROWS: usize>(
        &self,
        pass: Pass<'_>,
        whole: &OnceLock<Series<T>>,
        smallest: f64,
        monitor: &Monitor,
    ) -> Result<Correlations> {
        let (make, part) = (|| self.library.series(pass.rows(), T::round), OnceLock::new());
        let kept = if pass.vector.len() == self.library.times.len() { whole } else { &part };
        let sums = self.sum::<T, ROWS>(pass, kept.get_or_init(make), pass.rows(), monitor)?;
        let (roundings, merges) = (self.library.roundings(), pass.vector.len().ilog2() as usize);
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
        monitor.check()?;
        let count = rows.len() as f64;
        let leaf =
            Leaf::<T, ROWS> { library: self.library, tiling: &self.tiling, pass, series, rows };
        let sums = Arch::new().dispatch(leaf);
        monitor.advance(Tally { scored: count, pruned: 0.0, work: count });
        Ok(sums)
    }
}

//! What only the processor does.

use std::ops::Range;
use std::sync::Mutex;

use sr_model::Result;

use super::blocks::{Factor, RowBlocks};
use crate::linalg::Matrix;
use crate::run::{Monitor, lock};

/// Reads the rows, and does dense algebra. Its results feed the judge, so they must not depend on
/// threads or devices.
pub trait Processor: Sync {
    /// One pass over the rows.
    fn factor(&self, rows: &dyn RowBlocks, monitor: &Monitor) -> Result<Factor>;

    /// The same on the calling thread, for one of many parts that are read at once.
    fn factor_alone(&self, rows: &dyn RowBlocks) -> Result<Factor>;

    /// Turns the first rows of a positive definite matrix into those of its Cholesky factor, unless
    /// the pivot of the column that it returns is nearly zero.
    fn eliminate(&self, rows: &mut Matrix) -> Result<Option<usize>>;

    /// Turns the upper triangle of a symmetric `matrix` into its Cholesky factor, and says whether it has one.
    fn cholesky(&self, matrix: &mut Matrix, monitor: &Monitor) -> Result<bool>;

    /// The inverse of the square, upper-triangular part of `factor`.
    fn invert(&self, factor: &Matrix, monitor: &Monitor) -> Result<Matrix>;

    /// Adds `sign`·AAᵀ to the symmetric `sum`.
    fn add_outer(&self, sum: &mut Matrix, a: &Matrix, sign: f64, monitor: &Monitor) -> Result<()>;

    /// Calls `work` with each number below `count`, on any threads.
    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()>;

    /// Does `work` on one of those threads, from which it can spread short rounds with less waiting.
    fn enter(&self, work: &mut (dyn FnMut() + Send)) -> Result<()>;
}

/// The counted work, in quarters of a nanosecond, that is worth handing to another thread.
pub const PART_WORK: f64 = 3e5;

/// One item for each number below `count`, made on the threads of `host` at a cost of `work` each.
pub(crate) fn map_on<T: Send>(
    host: &dyn Processor,
    count: usize,
    work: f64,
    make: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    let length = (PART_WORK / (work + 1e3)).ceil() as usize;
    let parts: Vec<Mutex<Vec<T>>> = (0..count.div_ceil(length)).map(|_| Mutex::default()).collect();
    host.spread(parts.len(), &|part| {
        *lock(&parts[part]) = make(part * length..count.min((part + 1) * length));
    })?;
    let mut items = Vec::with_capacity(count);
    parts.iter().for_each(|part| items.extend(std::mem::take(&mut *lock(part))));
    Ok(items)
}

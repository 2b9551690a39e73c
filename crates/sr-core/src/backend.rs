//! The few coarse operations that selection asks of a device.
//!
//! All objectives are the judge's: squared residual norms of the unit-norm target.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use sr_model::Result;
use sr_model::internal::Term;

use crate::combinations::unrank;
use crate::data::{Factor, RowBlocks};
use crate::gram::{Gram, Projection, Side};
use crate::linalg::Matrix;
use crate::monitor::{Monitor, lock};
use crate::nonlinear::{Landscape, Starts, Subset};
use crate::products::{Accuracy, Correlations, Pass, Products};
use crate::raw::RawColumns;
use crate::search::{Node, Search};
use crate::tiles::{Cut, Normal, Tiles, Triangle};
use crate::workers::Workers;

/// Reads the rows. Its result feeds the judge, so it must not depend on threads or devices.
/// As a backend, it does what another device leaves to it.
pub trait Host: Backend {
    /// One pass over the rows.
    fn factor(&self, rows: &dyn RowBlocks, monitor: &Monitor) -> Result<Factor>;

    /// The same on the calling thread, for one of many parts that are read at once.
    fn factor_alone(&self, rows: &dyn RowBlocks) -> Result<Factor>;

    /// Turns the first rows of a positive definite matrix into those of its Cholesky factor, unless
    /// the pivot of the column that it returns is nearly zero.
    fn eliminate(&self, rows: &mut Matrix) -> Result<Option<usize>>;

    /// The inverse of the square, upper-triangular part of `factor`.
    fn invert(&self, factor: &Matrix) -> Result<Matrix>;

    /// Adds `sign`·AAᵀ to the symmetric `sum`.
    fn add_outer(&self, sum: &mut Matrix, a: &Matrix, sign: f64) -> Result<()>;

    /// Calls `work` with each number below `count`, on any threads.
    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()>;
}

/// What runs a fit.
#[derive(Clone, Copy)]
pub struct Devices<'a> {
    /// The processor.
    pub host: &'a dyn Host,
    /// The device that was chosen.
    pub backend: &'a dyn Backend,
    /// What its parts share.
    pub monitor: &'a Monitor,
}

/// The counted work, in quarters of a nanosecond, that is worth handing to another thread.
pub const PART_WORK: f64 = 3e5;

impl Devices<'_> {
    /// One item for each number below `count`, made on the host's threads at a cost of `work` each.
    pub(crate) fn map<T: Send>(
        self,
        count: usize,
        work: f64,
        make: impl Fn(Range<usize>) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let length = (PART_WORK / (work + 1e3)).ceil() as usize;
        let parts: Vec<Mutex<Vec<T>>> =
            (0..count.div_ceil(length)).map(|_| Mutex::default()).collect();
        self.host.spread(parts.len(), &|part| {
            *lock(&parts[part]) = make(part * length..count.min((part + 1) * length));
        })?;
        let mut items = Vec::with_capacity(count);
        parts.iter().for_each(|part| items.extend(std::mem::take(&mut *lock(part))));
        Ok(items)
    }
}

/// A device that screens subsets.
pub trait Backend: Sync {
    /// Forms the Gram matrix of `projection`, and keeps it where the device can use it.
    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>>;

    /// Forms and factorises the normal equations of a large library.
    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle>;

    /// Keeps a factored library where the device can make passes over it.
    fn correlator<'a>(
        &self,
        products: &'a Products<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>>;

    /// Keeps parametric terms and their rows where the device can optimise them. No subset will
    /// have more than `most_plain` plain terms.
    fn optimiser<'a>(
        &self,
        landscape: &'a Landscape,
        most_plain: usize,
        monitor: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>>;

    /// A device that evaluates terms apart from the host takes the columns that `raw` makes.
    /// If it `may_decline`, any of its scans may give nothing, and so leave the terms to the host.
    fn scanner(
        &self,
        _raw: &dyn Fn() -> RawColumns,
        _may_decline: bool,
    ) -> Result<Option<Box<dyn Scanner>>> {
        Ok(None)
    }

    /// The other processes that take its searches.
    fn workers(&self) -> Option<&Workers> {
        None
    }
}

/// One device, which can take a share of what several do.
pub trait Member: Backend + Send {
    /// A screen on a Gram matrix that exists already.
    fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen>;

    /// Room for any tiles of one matrix.
    fn tiles(&self, cut: Cut) -> Result<Box<dyn Tiles>>;

    /// Whether its batches and greedy steps can read a Gram matrix of so many columns.
    fn holds_gram(&self, _columns: usize) -> bool {
        true
    }
}

/// Many small nonlinear fits on a device.
pub trait Optimiser {
    /// Moves each start downhill by up to `steps` steps, and sets its objective.
    fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()>;
}

/// Raw columns on a device that evaluates any term on them.
pub trait Scanner {
    /// Multiplies each term by `vectors`, which have a norm of 1 or less, without storing it.
    fn scan(
        &self,
        terms: &[Term],
        vectors: &Matrix,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Vec<Scanned>>;

    /// The term's unweighted value on each row, and a bound on its distance from the host's. That is
    /// infinite where the device cannot tell.
    fn values(&self, term: &Term, accuracy: Accuracy, monitor: &Monitor)
    -> Result<Vec<(f64, f64)>>;
}

/// What a scan learnt of one term.
#[derive(Clone, Debug)]
pub struct Scanned {
    /// Its norm.
    pub norm: f64,
    /// Its product with each vector.
    pub products: Vec<f64>,
    /// None of these is further from the host's than this share of the norm, through evaluation
    /// and summing. It is infinite where the device cannot tell.
    pub error: f64,
}

/// A factored library on a device.
pub trait Correlator {
    /// Multiplies the whole library by a vector.
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations>;
}

/// A Gram matrix on a device.
pub trait Screen: Send + Sync {
    /// The host's copy.
    fn gram(&self) -> &Arc<Gram>;

    /// The subsets of `batch` whose bound is not above `threshold`, in any order.
    fn score(
        &self,
        batch: Batch<'_>,
        side: Side,
        threshold: f64,
        monitor: &Monitor,
    ) -> Result<Vec<Survivor>>;

    /// Takes up to `steps` greedy steps from `start`, for as long as its precision lasts.
    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>>;

    /// Offers to `search` every subset of `node` that its threshold cannot discard, unless it is
    /// stopped.
    fn search(&self, search: &Search<'_>, node: Node) -> Result<()>;
}

/// Subsets of one size, at least 1, that are scored together.
#[derive(Clone, Copy, Debug)]
pub enum Batch<'a> {
    /// Subsets that are written out one after another.
    Listed {
        /// The number of candidates in each.
        size: usize,
        /// Their candidates.
        subsets: &'a [u32],
    },
    /// A run of colexicographic ranks.
    Ranked {
        /// The number of candidates in each.
        size: usize,
        /// The first rank.
        first: u64,
        /// How many.
        count: usize,
    },
}

impl Batch<'_> {
    /// The number of candidates in a subset.
    pub fn size(&self) -> usize {
        match *self {
            Self::Listed { size, .. } | Self::Ranked { size, .. } => size,
        }
    }

    /// The number of subsets.
    pub fn count(&self) -> usize {
        match *self {
            Self::Listed { size, subsets } => subsets.len() / size,
            Self::Ranked { count, .. } => count,
        }
    }

    /// The subsets from `start` on, at most `most` of them.
    #[must_use]
    pub fn part(&self, start: usize, most: usize) -> Self {
        let count = most.min(self.count() - start);
        match *self {
            Self::Listed { size, subsets } => {
                Self::Listed { size, subsets: &subsets[start * size..][..count * size] }
            }
            Self::Ranked { size, first, .. } => {
                Self::Ranked { size, first: first + start as u64, count }
            }
        }
    }

    /// Writes the subset at `index`, for a library of `candidates`.
    pub fn subset(&self, index: usize, candidates: usize, subset: &mut [u32]) {
        match *self {
            Self::Listed { size, subsets } => {
                subset.copy_from_slice(&subsets[index * size..][..size])
            }
            Self::Ranked { first, .. } => unrank(first + index as u64, candidates, subset),
        }
    }
}

/// A subset that a screen could not discard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survivor {
    /// Its place in the batch.
    pub index: usize,
    /// The bound on its objective.
    pub bound: f64,
}

/// One greedy step, as a device saw it.
#[derive(Clone, Debug)]
pub struct ForwardStep {
    /// For each candidate, a lower bound on the objective if it were added.
    pub bounds: Vec<f64>,
    /// The candidate that the device added before its next step, if it could add any.
    pub pick: Option<u32>,
}

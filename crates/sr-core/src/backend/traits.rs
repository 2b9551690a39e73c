//! The few coarse operations that selection asks of a device.
//!
//! All objectives are the judge's: squared residual norms of the unit-norm target.

use std::sync::Arc;

use sr_forms::internal::{Program, Sample};
use sr_model::Result;
use sr_model::internal::Term;

use super::factored_library::{Accuracy, Correlations, FactoredLibrary, Pass};
use super::tiles::{Cut, Normal, Tiles, Triangle};
use crate::linalg::Matrix;
use crate::problem::{Gram, Projection, Side, Starts, Subset, VarProProblem};
use crate::rows::{Processor, RawColumns};
use crate::run::{Monitor, Workers};
use crate::search::{Batch, Node, Relaxation, Search, Split, Survivor};

/// The processor. As a backend, it does what another device leaves to it.
pub trait Host: Backend + Processor {}

impl<T: Backend + Processor> Host for T {}

/// A device that screens subsets.
pub trait Backend: Sync {
    /// Forms the Gram matrix of `projection`, and keeps it where the device can use it.
    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>>;

    /// Forms and factorises the normal equations of a large library.
    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle>;

    /// Keeps a factored library where the device can make passes over it.
    fn correlator<'a>(
        &self,
        library: &'a FactoredLibrary<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>>;

    /// Keeps parametric terms and their rows where the device can optimise them. No subset will
    /// have more than `most_plain` plain terms.
    fn optimiser<'a>(
        &self,
        varpro: &'a VarProProblem,
        most_plain: usize,
        monitor: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>>;

    /// Keeps the `samples` of a discovery where the device can fit forms to them.
    fn form_fitter(&self, samples: Arc<[Sample]>) -> Result<Box<dyn FormFitter>>;

    /// A device that evaluates terms apart from the host takes the columns that `raw` makes.
    /// If it `may_decline`, any of its scans may give `None`, and so leave the terms to the host.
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

/// Samples on a device that fits many different forms at once.
pub trait FormFitter: Send + Sync {
    /// Moves the constants of each program downhill in single precision, and sets its RSS. The host
    /// fits again whatever it reports.
    fn fit(&self, programs: &mut [Program], monitor: &Monitor) -> Result<()>;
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
    ) -> Result<Option<Vec<Scanned>>>;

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

/// One greedy step, as a device saw it.
#[derive(Clone, Debug)]
pub struct ForwardStep {
    /// For each candidate, a lower bound on the objective if it were added.
    pub bounds: Vec<f64>,
    /// The candidate that the device added before its next step, if it could add any.
    pub pick: Option<u32>,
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

    /// Moves the weights of `ranges` towards the minima of their relaxations, on which the host would spend about
    /// `node_work` each. The host goes on from there, so a device may leave them as they are.
    fn relax(
        &self,
        _split: &Split,
        _ranges: &mut [Relaxation],
        _node_work: f64,
        _monitor: &Monitor,
    ) -> Result<()> {
        Ok(())
    }

    /// Offers to `search` every subset of `node` that its threshold cannot discard, unless it is
    /// stopped.
    fn search(&self, search: &Search<'_>, node: Node) -> Result<()>;
}

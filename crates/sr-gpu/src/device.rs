//! An open adapter, and the precision in which each kind of work runs on it.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{Accuracy, Monitor, Patience, Walker};
use sr_model::{Result, diagnostic};
use sr_shaders::{BATCH_THREADS, Kernel, Real, TILE_SIDES};

use crate::context::{Context, Pipeline};
use crate::numbers::Arithmetic;
use crate::optimise;
use crate::search::SearchProfile;

/// What `sr tune` chooses for an adapter.
#[derive(Clone, Copy, Debug)]
pub struct Preferences {
    /// The side of a tile of a large Gram matrix.
    pub tile_side: usize,
    /// One of [`BATCH_THREADS`].
    pub batch_threads: u32,
    /// Whether `auto` precision takes df64 although the adapter has f64.
    pub prefers_df64: bool,
}

/// An open adapter, and the precision asked of it.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) context: Arc<Context>,
    pub(crate) precision: Precision,
    pub(crate) preferences: Preferences,
    pub(crate) label: Arc<str>,
    pub(crate) search_profile: SearchProfile,
    pub(crate) patience: Arc<Patience>,
    /// Without it, the calling thread walks a search alone.
    pub(crate) walker: Option<Arc<dyn Walker>>,
}

impl Gpu {
    pub(crate) fn new(context: Arc<Context>, precision: Precision) -> Self {
        let (tile_side, batch_threads) = (TILE_SIDES[0], BATCH_THREADS[0]);
        Self {
            label: context.label.as_str().into(),
            search_profile: SearchProfile::of(context.info.software),
            context,
            precision,
            patience: Arc::default(),
            walker: None,
            preferences: Preferences { tile_side, batch_threads, prefers_df64: false },
        }
    }

    /// Opens the adapter with this index in [`adapters`](crate::internal::adapters).
    pub fn open(index: usize, precision: Precision) -> Result<Self> {
        Self::open_logical([index, 0], precision, None)
    }

    /// Opens an adapter's logical device of some number. Pipelines are kept in the folder `cache`.
    pub fn open_logical(
        index: [usize; 2],
        precision: Precision,
        cache: Option<&Path>,
    ) -> Result<Self> {
        Ok(Self::new(Context::shared(index, cache)?, precision))
    }

    /// The same device with these `preferences`, which reports call `label`.
    #[must_use]
    pub fn configured(self, label: &str, preferences: Preferences) -> Self {
        Self { label: label.into(), preferences, ..self }
    }

    /// The same device for one fit, whose searches the threads of `walker` bound.
    #[must_use]
    pub fn serving(self, walker: Arc<dyn Walker>, patience: Arc<Patience>) -> Self {
        Self { walker: Some(walker), patience, ..self }
    }

    /// Compiles and tests every kernel in this precision.
    pub fn self_test(&self) -> Result<()> {
        self.context.guarded(|| {
            let (context, real) = (&self.context, self.screen_real());
            let compile =
                |kernel| context.pipeline(kernel, real, BATCH_THREADS[0], &self.patience).map(drop);
            Kernel::all().try_for_each(compile)?;
            context.check_self_test(optimise::passes(self, real)?, "Optimise", real)
        })
    }

    /// The most precise arithmetic that is allowed. The Gram matrix is always summed in it.
    pub(crate) fn wide_real(&self) -> Real {
        let wants_df64 = self.precision == Precision::Df64
            || (self.preferences.prefers_df64 && self.precision != Precision::F64);
        if self.context.info.has_f64 && !wants_df64 { Real::F64 } else { Real::Df64 }
    }

    /// The arithmetic of batches and greedy steps, which are too small for `auto` to gain by f32.
    pub(crate) fn screen_real(&self) -> Real {
        if self.precision == Precision::F32 { Real::F32 } else { self.wide_real() }
    }

    /// The arithmetic of a pass.
    pub(crate) fn pass_real(&self, accuracy: Accuracy) -> Real {
        match (accuracy, self.precision) {
            (Accuracy::Rough, Precision::Auto | Precision::F32) => Real::F32,
            _ => self.wide_real(),
        }
    }

    /// Runs `work` as a stage of the fit.
    pub(crate) fn timed<T>(
        &self,
        stage: &'static str,
        real: Real,
        monitor: &Monitor,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        let result = self.context.guarded(work);
        if result.is_ok() {
            monitor.record(stage, &self.label, real.precision(), started);
        }
        result
    }

    /// The kernel as this device's preferences have it.
    pub(crate) fn pipeline(&self, kernel: Kernel, real: Real) -> Result<Pipeline> {
        let is_batch = matches!(kernel, Kernel::Batch(_));
        let threads = if is_batch { self.preferences.batch_threads } else { BATCH_THREADS[0] };
        self.context.pipeline(kernel, real, threads, &self.patience)
    }

    pub(crate) fn warn_if_without_f64(&self, monitor: &Monitor) {
        if self.precision == Precision::F64 && !self.context.info.has_f64 {
            let cause = self.context.error("the adapter has no f64, so it screens in df64");
            monitor.warn(diagnostic!(DeviceFallback, "{cause}"));
        }
    }
}

//! The backend's operations, and the precision in which each runs.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, ForwardStep, Gram, Monitor, Pass, Products,
    Projection, Screen, Search, Side, Survivor, score_batch,
};
use sr_core::{Precision, Result};
use sr_shaders::{Kernel, Real};
use wgpu::Buffer;

use crate::context::{Context, Pipeline};
use crate::correlate::{CHUNK_BYTES, Uploaded};
use crate::gram::Resident;
use crate::numbers::Arithmetic;
use crate::{batch, forward, gram, search};

/// An open adapter, and the precision asked of it.
#[derive(Clone)]
pub struct Gpu {
    context: Arc<Context>,
    precision: Precision,
    as_hardware: bool,
}

impl Gpu {
    /// Opens the adapter with this index in [`adapters`](crate::internal::adapters).
    pub fn open(index: usize, precision: Precision) -> Result<Self> {
        Ok(Self { context: Context::shared(index)?, precision, as_hardware: false })
    }

    /// As [`open`](Self::open), with `edit` applied to every shader, so that tests can plant a fault.
    pub fn open_with_edit(
        index: usize,
        precision: Precision,
        edit: fn(String) -> String,
    ) -> Result<Self> {
        Ok(Self {
            context: Arc::new(Context::open(index, Some(edit))?),
            precision,
            as_hardware: false,
        })
    }

    /// Gives a software adapter the large nodes of a hardware one, so that tests can cover them.
    #[must_use]
    pub fn tuned_as_hardware(self) -> Self {
        Self { as_hardware: true, ..self }
    }

    /// Compiles and tests every kernel in this precision.
    pub fn self_test(&self) -> Result<()> {
        self.context.guarded(|| {
            Kernel::all()
                .try_for_each(|kernel| self.context.pipeline(kernel, self.screen_real()).map(drop))
        })
    }

    /// A screen on a Gram matrix that exists already.
    pub fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen> {
        Box::new(GpuScreen { gpu: self.clone(), gram, buffer: OnceLock::new() })
    }

    /// The most precise arithmetic that is allowed. The Gram matrix is always summed in it.
    fn wide_real(&self) -> Real {
        if self.context.info.has_f64 && self.precision != Precision::Df64 {
            Real::F64
        } else {
            Real::Df64
        }
    }

    /// The arithmetic of batches and greedy steps, which are too small for `auto` to gain by f32.
    fn screen_real(&self) -> Real {
        if self.precision == Precision::F32 { Real::F32 } else { self.wide_real() }
    }

    /// Runs `work` with a kernel, as a stage of the fit.
    fn run<T>(
        &self,
        stage: &'static str,
        kernel: Kernel,
        real: Real,
        monitor: &Monitor,
        work: impl FnOnce(&Pipeline) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        let result = self.context.guarded(|| work(&self.context.pipeline(kernel, real)?));
        monitor.record(stage, &self.context.label, real.precision(), started);
        result
    }

    fn warn_if_without_f64(&self, monitor: &Monitor) {
        if self.precision == Precision::F64 && !self.context.info.has_f64 {
            monitor.warn(
                self.context.error("the adapter has no f64, so it screens in df64").to_string(),
            );
        }
    }
}

impl Backend for Gpu {
    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        self.warn_if_without_f64(monitor);
        let (products, error) =
            self.run("gram", Kernel::Gram, self.wide_real(), monitor, |pipeline| {
                gram::products(&self.context, pipeline, &projection.columns)
            })?;
        Ok(self.screen(Arc::new(projection.gram(products, error))))
    }

    fn correlator<'a>(
        &self,
        products: &'a Products<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        self.warn_if_without_f64(monitor);
        Ok(Box::new(GpuCorrelator { gpu: self.clone(), products, uploads: Default::default() }))
    }
}

struct GpuCorrelator<'a> {
    gpu: Gpu,
    products: &'a Products<'a>,
    /// In f32, and in the arithmetic of [`Gpu::wide_real`].
    uploads: [OnceLock<Result<Uploaded>>; 2],
}

impl Correlator for GpuCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let Self { gpu, products, uploads } = self;
        let may_be_rough = matches!(gpu.precision, Precision::Auto | Precision::F32);
        let (real, uploaded) = match pass.accuracy {
            Accuracy::Rough if may_be_rough => (Real::F32, &uploads[0]),
            _ => (gpu.wide_real(), &uploads[1]),
        };
        gpu.run("forward", Kernel::Correlate, real, monitor, |pipeline| {
            let upload = || Uploaded::new(&gpu.context, real, products, CHUNK_BYTES);
            let library = uploaded.get_or_init(upload).as_ref().map_err(Clone::clone)?;
            library.correlate(&gpu.context, pipeline, pass, monitor)
        })
    }
}

struct GpuScreen {
    gpu: Gpu,
    gram: Arc<Gram>,
    /// In the arithmetic of [`Gpu::screen_real`].
    buffer: OnceLock<Result<Buffer>>,
}

impl GpuScreen {
    fn run<T>(
        &self,
        stage: &'static str,
        kernel: Kernel,
        monitor: &Monitor,
        work: impl FnOnce(&Context, &Pipeline, Resident<'_>) -> Result<T>,
    ) -> Result<T> {
        let (context, real) = (&*self.gpu.context, self.gpu.screen_real());
        self.gpu.run(stage, kernel, real, monitor, |pipeline| {
            let buffer = self
                .buffer
                .get_or_init(|| gram::upload(context, real, &self.gram))
                .as_ref()
                .map_err(Clone::clone)?;
            work(context, pipeline, Resident { gram: &self.gram, buffer })
        })
    }
}

impl Screen for GpuScreen {
    fn gram(&self) -> &Arc<Gram> {
        &self.gram
    }

    fn score(
        &self,
        batch: Batch<'_>,
        side: Side,
        threshold: f64,
        monitor: &Monitor,
    ) -> Result<Vec<Survivor>> {
        match Kernel::batch(batch.size()) {
            Some(kernel) => self.run("batch", kernel, monitor, |context, pipeline, resident| {
                batch::score(context, pipeline, resident, batch, side, threshold)
            }),
            // Such a subset does not fit a thread's memory. The report shows where it ran.
            None => Ok(monitor.on_cpu("batch", || score_batch(&self.gram, batch, side, threshold))),
        }
    }

    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>> {
        self.run("forward", Kernel::Forward, monitor, |context, pipeline, resident| {
            forward::forward(context, pipeline, resident, start, steps)
        })
    }

    fn search(&self, search: &Search<'_>) -> Result<()> {
        let Gpu { context, precision, as_hardware } = &self.gpu;
        let tuning =
            if context.info.software && !as_hardware { search::SOFTWARE } else { search::HARDWARE };
        self.gpu.warn_if_without_f64(search.monitor());
        let wide = self.gpu.screen_real();
        context.guarded(|| {
            search::search(
                context,
                search,
                tuning,
                if *precision == Precision::Auto { Real::F32 } else { wide },
                wide,
            )
        })
    }
}

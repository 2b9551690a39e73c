//! The backend's operations on a GPU.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, Cut, FactoredLibrary, ForwardStep, Gram,
    Matrix, Member, Mixing, Monitor, Node, Normal, Optimiser, Pass, Projection, RawColumns,
    Scanned, Scanner, Screen, Search, Side, Starts, Subset, Survivor, Tiles, Triangle,
    VarProProblem, score_batch,
};
use sr_model::Result;
use sr_model::diagnostic;
use sr_model::internal::Term;
use sr_shaders::{Kernel, Real};
use wgpu::Buffer;

use crate::context::{Context, Pipeline};
use crate::correlate::{CHUNK_BYTES, Uploaded};
use crate::device::Gpu;
use crate::evaluate::Columns;
use crate::gram::Resident;
use crate::numbers::{Arithmetic, triangle};
use crate::tiles::DeviceTiles;
use crate::{batch, forward, gram, optimise, search};

/// One value for each arithmetic, made when it is first needed.
struct PerReal<T>([OnceLock<Result<T>>; Real::ALL.len()]);

impl<T> PerReal<T> {
    fn new() -> Self {
        Self(Default::default())
    }

    fn get(&self, real: Real, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0[real as usize].get_or_init(make).as_ref().map_err(Clone::clone)
    }
}

impl Member for Gpu {
    fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen> {
        Box::new(GpuScreen { gpu: self.clone(), gram, buffers: PerReal::new() })
    }

    fn tiles(&self, cut: Cut) -> Result<Box<dyn Tiles>> {
        self.context.guarded(|| {
            let pipeline = self.context.pipeline(Kernel::Gram, self.wide_real())?;
            Ok(Box::new(DeviceTiles::new(self.context.clone(), pipeline, cut)?) as _)
        })
    }

    fn holds_gram(&self, columns: usize) -> bool {
        triangle(columns) * self.screen_real().bytes() <= self.context.largest_buffer()
    }
}

impl Backend for Gpu {
    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle> {
        self.warn_if_without_f64(monitor);
        let cut = Cut { size: normal.rows.columns(), side: self.preferences.tile_side };
        self.timed("solve", self.wide_real(), monitor, || {
            normal.factorise(&mut *self.tiles(cut)?, cut.side, monitor)
        })
    }

    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        self.warn_if_without_f64(monitor);
        let (columns, side) = (&projection.columns, self.preferences.tile_side);
        let form = |pipeline: &Pipeline| gram::products(&self.context, pipeline, columns, side);
        let (products, error) = self.run("gram", Kernel::Gram, self.wide_real(), monitor, form)?;
        Ok(self.screen(Arc::new(projection.gram(products, error))))
    }

    fn correlator<'a>(
        &self,
        products: &'a FactoredLibrary<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        self.warn_if_without_f64(monitor);
        Ok(Box::new(GpuCorrelator { gpu: self.clone(), products, uploads: PerReal::new() }))
    }

    fn optimiser<'a>(
        &self,
        varpro: &'a VarProProblem,
        most_plain: usize,
        monitor: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        self.warn_if_without_f64(monitor);
        let residents = PerReal::new();
        Ok(Box::new(GpuOptimiser { gpu: self.clone(), varpro, most_plain, residents }))
    }

    fn scanner(&self, raw: &dyn Fn() -> RawColumns, _: bool) -> Result<Option<Box<dyn Scanner>>> {
        let raw = Some(raw()).filter(|raw| !matches!(raw.mixing, Mixing::Windows(_)));
        Ok(raw.map(|raw| {
            Box::new(GpuScanner { gpu: self.clone(), raw, uploads: PerReal::new() }) as _
        }))
    }
}

struct GpuOptimiser<'a> {
    gpu: Gpu,
    varpro: &'a VarProProblem,
    most_plain: usize,
    residents: PerReal<Result<optimise::Resident<'a>, &'static str>>,
}

impl Optimiser for GpuOptimiser<'_> {
    fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        let (gpu, context) = (&self.gpu, &*self.gpu.context);
        // f32 can rank starting points, but cannot locate a minimum accurately.
        let is_rough = steps == 0 && gpu.precision == Precision::F32;
        let real = gpu.pass_real(if is_rough { Accuracy::Rough } else { Accuracy::Full });
        let prepare = || {
            context.guarded(|| optimise::Resident::new(context, real, self.varpro, self.most_plain))
        };
        let started = Instant::now();
        let reason = match self.residents.get(real, prepare)? {
            Ok(resident) => {
                monitor.record("optimise", &gpu.label, real.precision(), started);
                let work = || resident.optimise(context, subsets, starts, steps, monitor);
                if gpu.timed("optimise", real, monitor, work)? {
                    return Ok(());
                }
                "its results were not accurate enough"
            }
            Err(reason) => reason,
        };
        starts.objectives.fill(None);
        let message = format!("the CPU searched parameters in its place, since {reason}");
        monitor.warn(diagnostic!(DeviceFallback, "{}", context.error(message)));
        Ok(())
    }
}

struct GpuScanner {
    gpu: Gpu,
    raw: RawColumns,
    uploads: PerReal<Columns>,
}

impl GpuScanner {
    fn run<T>(
        &self,
        accuracy: Accuracy,
        monitor: &Monitor,
        work: impl FnOnce(&Columns) -> Result<T>,
    ) -> Result<T> {
        let real = self.gpu.pass_real(accuracy);
        self.gpu.run("scan", Kernel::Evaluate, real, monitor, |pipeline| {
            let upload = || Columns::new(&self.gpu.context, pipeline, &self.raw);
            work(self.uploads.get(real, upload)?)
        })
    }
}

impl Scanner for GpuScanner {
    fn scan(
        &self,
        terms: &[Term],
        vectors: &Matrix,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Option<Vec<Scanned>>> {
        self.run(accuracy, monitor, |columns| {
            columns.scan(&self.gpu.context, terms, vectors, monitor).map(Some)
        })
    }

    fn values(
        &self,
        term: &Term,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Vec<(f64, f64)>> {
        self.run(accuracy, monitor, |columns| columns.values(&self.gpu.context, term))
    }
}

struct GpuCorrelator<'a> {
    gpu: Gpu,
    products: &'a FactoredLibrary<'a>,
    uploads: PerReal<Uploaded>,
}

impl Correlator for GpuCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let Self { gpu, products, uploads } = self;
        let real = gpu.pass_real(pass.accuracy);
        gpu.run("forward", Kernel::Correlate, real, monitor, |pipeline| {
            let upload = || Uploaded::new(&gpu.context, real, products, CHUNK_BYTES);
            let library = uploads.get(real, upload)?;
            library.correlate(&gpu.context, pipeline, pass, monitor)
        })
    }
}

struct GpuScreen {
    gpu: Gpu,
    gram: Arc<Gram>,
    buffers: PerReal<Buffer>,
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
            let buffer = self.buffers.get(real, || gram::upload(context, real, &self.gram))?;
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

    fn search(&self, search: &Search<'_>, node: Node) -> Result<()> {
        self.gpu.warn_if_without_f64(search.monitor());
        self.gpu.context.guarded(|| search::search(&self.gpu, search, node))
    }
}

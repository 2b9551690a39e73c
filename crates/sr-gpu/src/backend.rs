//! The backend's operations on a GPU.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, Cut, ForwardStep, Gram, Landscape, Matrix,
    Member, Mixing, Monitor, Node, Normal, Optimiser, Pass, Products, Projection, RawColumns,
    Scanned, Scanner, Screen, Search, Side, Starts, Subset, Survivor, Tiles, Triangle, score_batch,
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

impl Member for Gpu {
    fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen> {
        Box::new(GpuScreen { gpu: self.clone(), gram, buffer: OnceLock::new() })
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
        let (products, error) =
            self.run("gram", Kernel::Gram, self.wide_real(), monitor, |pipeline| {
                gram::products(
                    &self.context,
                    pipeline,
                    &projection.columns,
                    self.preferences.tile_side,
                )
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

    fn optimiser<'a>(
        &self,
        landscape: &'a Landscape,
        most_plain: usize,
        monitor: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        self.warn_if_without_f64(monitor);
        Ok(Box::new(GpuOptimiser {
            gpu: self.clone(),
            landscape,
            most_plain,
            residents: Default::default(),
        }))
    }

    fn scanner(&self, raw: &dyn Fn() -> RawColumns, _: bool) -> Result<Option<Box<dyn Scanner>>> {
        let raw = Some(raw()).filter(|raw| !matches!(raw.mixing, Mixing::Windows(_)));
        Ok(raw.map(|raw| {
            Box::new(GpuScanner { gpu: self.clone(), raw, uploads: Default::default() }) as _
        }))
    }
}

struct GpuOptimiser<'a> {
    gpu: Gpu,
    landscape: &'a Landscape,
    most_plain: usize,
    /// In f32, and in the arithmetic of [`Gpu::wide_real`].
    residents: [OnceLock<Result<Result<optimise::Resident<'a>, &'static str>>>; 2],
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
        // f32 can find a basin, but not its floor.
        let is_rough = steps == 0 && gpu.precision == Precision::F32;
        let (real, place) = gpu.pass_real(if is_rough { Accuracy::Rough } else { Accuracy::Full });
        let prepare = || {
            context
                .guarded(|| optimise::Resident::new(context, real, self.landscape, self.most_plain))
        };
        let started = Instant::now();
        let objection =
            match self.residents[place].get_or_init(prepare).as_ref().map_err(Clone::clone)? {
                Ok(resident) => {
                    monitor.record("optimise", &gpu.label, real.precision(), started);
                    let work = || resident.optimise(context, (subsets, starts), steps, monitor);
                    if gpu.timed("optimise", real, monitor, work)? {
                        return Ok(());
                    }
                    "its results were not accurate enough"
                }
                Err(objection) => objection,
            };
        starts.objectives.fill(f64::NAN);
        let message = format!("the CPU searched parameters in its place, since {objection}");
        monitor.warn(diagnostic!(DeviceFallback, "{}", context.error(message)));
        Ok(())
    }
}

struct GpuScanner {
    gpu: Gpu,
    raw: RawColumns,
    /// In f32, and in the arithmetic of [`Gpu::wide_real`].
    uploads: [OnceLock<Result<Columns>>; 2],
}

impl GpuScanner {
    fn run<T>(
        &self,
        accuracy: Accuracy,
        monitor: &Monitor,
        work: impl FnOnce(&Columns, &Pipeline) -> Result<T>,
    ) -> Result<T> {
        let (real, place) = self.gpu.pass_real(accuracy);
        self.gpu.run("scan", Kernel::Evaluate, real, monitor, |pipeline| {
            let upload = || Columns::new(&self.gpu.context, real, &self.raw);
            work(self.uploads[place].get_or_init(upload).as_ref().map_err(Clone::clone)?, pipeline)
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
    ) -> Result<Vec<Scanned>> {
        self.run(accuracy, monitor, |columns, pipeline| {
            columns.scan((&self.gpu.context, pipeline), terms, vectors, monitor)
        })
    }

    fn values(
        &self,
        term: &Term,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Vec<(f64, f64)>> {
        self.run(accuracy, monitor, |columns, pipeline| {
            columns.values(&self.gpu.context, pipeline, term)
        })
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
        let (real, place) = gpu.pass_real(pass.accuracy);
        gpu.run("forward", Kernel::Correlate, real, monitor, |pipeline| {
            let upload = || Uploaded::new(&gpu.context, real, products, CHUNK_BYTES);
            let library = uploads[place].get_or_init(upload).as_ref().map_err(Clone::clone)?;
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

    fn search(&self, search: &Search<'_>, node: Node) -> Result<()> {
        let Gpu { context, precision, as_hardware, .. } = &self.gpu;
        let tuning = search::Tuning::of(context.info.software && !as_hardware);
        self.gpu.warn_if_without_f64(search.monitor());
        let wide = self.gpu.screen_real();
        context.guarded(|| {
            search::search(
                (context, &self.gpu.label),
                (search, node),
                tuning,
                if *precision == Precision::Auto { Real::F32 } else { wide },
                wide,
            )
        })
    }
}

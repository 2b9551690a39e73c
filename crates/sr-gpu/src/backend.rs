//! The backend's operations on a GPU.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, Cut, FactoredLibrary, FormFitter,
    ForwardStep, Gram, GramSplit, Matrix, Member, Mixing, Monitor, Node, Normal, Optimiser, Pass,
    Projection, RawColumns, Relaxation, Scanned, Scanner, Screen, Search, Side, Starts, Subset,
    Survivor, Tiles, Triangle, VarProProblem, get_or_make, score_batch,
};
use sr_forms::internal::{Program, Sample};
use sr_model::internal::Term;
use sr_model::{Result, diagnostic};
use sr_shaders::{Kernel, Real};
use wgpu::Buffer;

use crate::correlate::{CHUNK_BYTES, Uploaded};
use crate::device::Gpu;
use crate::evaluate::Columns;
use crate::forms::ResidentSamples;
use crate::gram::Resident;
use crate::numbers::{Arithmetic, triangle};
use crate::relax::ResidentSplit;
use crate::tiles::DeviceTiles;
use crate::{gram, optimise, search};

/// One value for each arithmetic, made when it is first needed.
struct PerReal<T>([OnceLock<T>; Real::ALL.len()]);

impl<T> PerReal<T> {
    fn get(&self, real: Real, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        get_or_make(&self.0[real as usize], make)
    }
}

impl Member for Gpu {
    fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen> {
        Box::new(GpuScreen {
            gpu: self.clone(),
            gram,
            buffers: PerReal(Default::default()),
            split: OnceLock::new(),
        })
    }

    fn tiles(&self, cut: Cut) -> Result<Box<dyn Tiles>> {
        let tiles = || DeviceTiles::new(self.pipeline(Kernel::Gram, self.wide_real())?, cut);
        Ok(Box::new(self.context.guarded(tiles)?))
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
        let (real, side) = (self.wide_real(), self.preferences.tile_side);
        let form = || gram::products(&projection.columns, side, self.pipeline(Kernel::Gram, real)?);
        let (products, error) = self.timed("gram", real, monitor, form)?;
        Ok(self.screen(Arc::new(projection.gram(products, error))))
    }

    fn correlator<'a>(
        &self,
        library: &'a FactoredLibrary<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        self.warn_if_without_f64(monitor);
        let uploads = PerReal(Default::default());
        Ok(Box::new(GpuCorrelator { gpu: self.clone(), library, uploads }))
    }

    fn optimiser<'a>(
        &self,
        varpro: &'a VarProProblem,
        most_plain: usize,
        monitor: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        self.warn_if_without_f64(monitor);
        let residents = PerReal(Default::default());
        Ok(Box::new(GpuOptimiser { gpu: self.clone(), varpro, most_plain, residents }))
    }

    fn form_fitter(&self, samples: Arc<[Sample]>) -> Result<Box<dyn FormFitter>> {
        let upload = || ResidentSamples::new(self.pipeline(Kernel::Forms, Real::F32)?, &samples);
        Ok(Box::new(GpuFormFitter {
            resident: self.context.guarded(upload)?,
            gpu: self.clone(),
            samples,
        }))
    }

    fn scanner(&self, raw: &dyn Fn() -> RawColumns, _: bool) -> Result<Option<Box<dyn Scanner>>> {
        let raw = Some(raw()).filter(|raw| !matches!(raw.mixing, Mixing::Windows(_)));
        let uploads = PerReal(Default::default());
        Ok(raw.map(|raw| Box::new(GpuScanner { gpu: self.clone(), raw, uploads }) as _))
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
        let (gpu, context) = (&self.gpu, &self.gpu.context);
        // f32 can rank starting points, but cannot locate a minimum accurately.
        let is_rough = steps == 0 && gpu.precision == Precision::F32;
        let real = gpu.pass_real(if is_rough { Accuracy::Rough } else { Accuracy::Full });
        let prepare =
            || context.guarded(|| optimise::Resident::new(gpu, real, self.varpro, self.most_plain));
        let started = Instant::now();
        let reason = match self.residents.get(real, prepare)? {
            Ok(resident) => {
                monitor.record("optimise", &gpu.label, real.precision(), started);
                let work = || resident.optimise(subsets, starts, steps, monitor);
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

struct GpuFormFitter {
    gpu: Gpu,
    samples: Arc<[Sample]>,
    resident: ResidentSamples,
}

impl FormFitter for GpuFormFitter {
    fn fit(&self, programs: &mut [Program], monitor: &Monitor) -> Result<()> {
        self.gpu.timed("forms", Real::F32, monitor, || self.resident.fit(&self.samples, programs))
    }
}

struct GpuScanner {
    gpu: Gpu,
    raw: RawColumns,
    uploads: PerReal<Columns>,
}

impl GpuScanner {
    fn columns(&self, real: Real) -> Result<&Columns> {
        let upload = || Columns::new(self.gpu.pipeline(Kernel::Evaluate, real)?, &self.raw);
        self.uploads.get(real, upload)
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
        let real = self.gpu.pass_real(accuracy);
        let scan = || self.columns(real)?.scan(terms, vectors, monitor);
        self.gpu.timed("scan", real, monitor, scan).map(Some)
    }

    fn values(
        &self,
        term: &Term,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Vec<(f64, f64)>> {
        let real = self.gpu.pass_real(accuracy);
        self.gpu.timed("scan", real, monitor, || self.columns(real)?.values(term))
    }
}

struct GpuCorrelator<'a> {
    gpu: Gpu,
    library: &'a FactoredLibrary<'a>,
    uploads: PerReal<Uploaded>,
}

impl Correlator for GpuCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let Self { gpu, library, uploads } = self;
        let real = gpu.pass_real(pass.accuracy);
        let upload =
            || Uploaded::new(&gpu.pipeline(Kernel::Correlate, real)?, library, CHUNK_BYTES);
        gpu.timed("forward", real, monitor, || uploads.get(real, upload)?.correlate(pass, monitor))
    }
}

struct GpuScreen {
    gpu: Gpu,
    gram: Arc<Gram>,
    buffers: PerReal<Buffer>,
    split: OnceLock<ResidentSplit>,
}

impl GpuScreen {
    fn run<T>(
        &self,
        stage: &'static str,
        kernel: Kernel,
        monitor: &Monitor,
        work: impl FnOnce(Resident<'_>) -> Result<T>,
    ) -> Result<T> {
        let (gram, real) = (&*self.gram, self.gpu.screen_real());
        self.gpu.timed(stage, real, monitor, || {
            let pipeline = &self.gpu.pipeline(kernel, real)?;
            let buffer = self.buffers.get(real, || gram::upload(pipeline, gram))?;
            work(Resident { pipeline, gram, buffer })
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
            Some(kernel) => {
                self.run("batch", kernel, monitor, |gram| gram.score(batch, side, threshold))
            }
            // Such a subset does not fit a thread's memory. The report shows where it ran.
            None => Ok(monitor.on_cpu("batch", || score_batch(&self.gram, batch, side, threshold))),
        }
    }

    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>> {
        self.run("forward", Kernel::Forward, monitor, |gram| gram.forward(start, steps))
    }

    fn relax(
        &self,
        split: &GramSplit,
        ranges: &mut [Relaxation],
        _: f64,
        monitor: &Monitor,
    ) -> Result<()> {
        if !ResidentSplit::fits(&self.gpu.context, split) {
            return Ok(());
        }
        self.gpu.timed("bounds", Real::F32, monitor, || {
            let [multiply, step] =
                [Kernel::Gram, Kernel::Relax].map(|kernel| self.gpu.pipeline(kernel, Real::F32));
            let resident =
                get_or_make(&self.split, || ResidentSplit::new(&self.gpu.context, split))?;
            resident.relax(split, Some(&multiply?), &step?, ranges, monitor)
        })
    }

    fn search(&self, search: &Search<'_>, node: Node) -> Result<()> {
        self.gpu.warn_if_without_f64(search.monitor());
        self.gpu.context.guarded(|| search::search(&self.gpu, search, node))
    }
}

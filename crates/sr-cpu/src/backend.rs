//! The backend's operations, and the threads that they run on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use rayon::prelude::*;
use sr_core::internal::{
    Backend, Batch, Correlator, Cut, FactoredLibrary, FormFitter, ForwardStep, Gram, Member,
    Monitor, Node, Normal, Optimiser, Projection, Screen, Search, Side, Survivor, Tiles, Triangle,
    VarProProblem, Walker, lock, score_batch,
};
use sr_forms::internal::Sample;
use sr_model::Result;

use crate::correlate::CpuCorrelator;
use crate::dense::CpuTiles;
use crate::forms::CpuFormFitter;
use crate::optimise::CpuOptimiser;
use crate::pool::Pool;
use crate::{forward, gram};

/// Subsets that one thread scores at a time.
pub const BATCH_PART: usize = 4096;
const TILE_SIDE: usize = 256;

/// The processor. Its threads start with the first job that is large enough to need them.
#[derive(Clone, Debug, Default)]
pub struct Cpu {
    threads: Option<usize>,
    pool: Arc<Pool>,
    pub(crate) f64_only: bool,
}

impl Cpu {
    /// Uses `threads` threads, or one for each core.
    pub fn new(threads: Option<usize>) -> Self {
        Self { threads, ..Self::default() }
    }

    /// Never screens in f32, so that the f64 kernel can be measured and tested.
    #[must_use]
    pub fn f64_only(self) -> Self {
        Self { f64_only: true, ..self }
    }

    /// The number of threads that a large job uses.
    pub fn threads(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        self.threads.unwrap_or_else(|| *CORES)
    }

    /// Runs `job`, on the pool if it will use rayon.
    pub(crate) fn run<T: Send>(&self, parallel: bool, job: impl FnOnce() -> T + Send) -> Result<T> {
        Ok(if parallel { self.pool.get(self.threads())?.install(job) } else { job() })
    }

    /// Shares `parts` among this thread and the pool's, each with its own scratch memory `S`. This
    /// thread takes part so that a short job need not wait for another to wake.
    pub(crate) fn for_each_part<P, S: Default>(
        &self,
        parts: impl ExactSizeIterator<Item = P> + Send,
        work: impl Fn(&mut S, P) + Sync,
    ) -> Result<()> {
        let (threads, parts) = (parts.len().min(self.threads()), Mutex::new(parts));
        let next = || lock(&parts).next();
        let take_parts = || {
            let mut scratch = S::default();
            std::iter::from_fn(next).for_each(|part| work(&mut scratch, part));
        };
        if threads <= 1 {
            take_parts();
            return Ok(());
        }
        self.pool.get(self.threads())?.in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| take_parts()));
            take_parts();
        });
        Ok(())
    }

    /// The same for parts of which none is of use without the others, unless the fit must end.
    pub(crate) fn for_each_part_until<P: Send>(
        &self,
        parts: impl ExactSizeIterator<Item = P> + Send,
        monitor: &Monitor,
        work: impl Fn(P) + Sync,
    ) -> Result<()> {
        let is_cut = AtomicBool::new(false);
        self.for_each_part(parts, |(): &mut (), part| match monitor.must_abort() {
            true => is_cut.store(true, Ordering::Relaxed),
            false => work(part),
        })?;
        if is_cut.into_inner() { monitor.check() } else { Ok(()) }
    }
}

impl Member for Cpu {
    fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen> {
        Box::new(CpuScreen { cpu: self.clone(), gram })
    }

    fn tiles(&self, cut: Cut) -> Result<Box<dyn Tiles>> {
        Ok(Box::new(CpuTiles { cpu: self.clone(), cut, tiles: Default::default() }))
    }
}

impl Backend for Cpu {
    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        Ok(self.screen(Arc::new(monitor.on_cpu("gram", || gram::gram(self, projection, monitor))?)))
    }

    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle> {
        let mut tiles = self.tiles(Cut { size: normal.rows.columns(), side: TILE_SIDE })?;
        monitor.on_cpu("solve", || normal.factorise(&mut *tiles, TILE_SIDE, monitor))
    }

    fn correlator<'a>(
        &self,
        library: &'a FactoredLibrary<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        Ok(Box::new(monitor.on_cpu("forward", || CpuCorrelator::new(self.clone(), library))))
    }

    fn optimiser<'a>(
        &self,
        varpro: &'a VarProProblem,
        _: usize,
        _: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        Ok(Box::new(CpuOptimiser { cpu: self.clone(), varpro }))
    }

    fn form_fitter(&self, samples: Arc<[Sample]>) -> Result<Box<dyn FormFitter>> {
        Ok(Box::new(CpuFormFitter { cpu: self.clone(), samples }))
    }
}

struct CpuScreen {
    cpu: Cpu,
    gram: Arc<Gram>,
}

impl Screen for CpuScreen {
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
        let part = |start: usize| {
            let survivors = score_batch(&self.gram, batch.part(start, BATCH_PART), side, threshold);
            survivors.into_iter().map(move |kept| Survivor { index: start + kept.index, ..kept })
        };
        monitor.on_cpu("batch", || match batch.count() {
            ..=BATCH_PART => Ok(part(0).collect()),
            count => self.cpu.run(true, || {
                (0..count).into_par_iter().step_by(BATCH_PART).flat_map_iter(part).collect()
            }),
        })
    }

    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>> {
        Ok(monitor.on_cpu("forward", || forward::forward(&self.gram, start, steps)))
    }

    fn search(&self, search: &Search<'_>, root: Node) -> Result<()> {
        self.cpu.walk(search, root, Vec::new())
    }
}

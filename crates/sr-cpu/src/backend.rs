//! The backend's operations, and the threads that they run on.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use rayon::ThreadPool;
use rayon::prelude::*;
use sr_core::Precision;
use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, Cut, Factor, FactoredLibrary, ForwardStep,
    Gram, Matrix, Member, Monitor, Node, Normal, Optimiser, Pass, Processor, Projection, RowBlocks,
    Screen, Search, Side, Starts, Subset, Survivor, Tiles, Triangle, VarProProblem, lock,
    score_batch,
};
use sr_model::Result;

use crate::correlate::Plan;
use crate::dense::CpuTiles;
use crate::optimise::optimise;
use crate::pool::Pool;
use crate::{dense, factor, forward, gram, search};

/// Subsets that one thread scores at a time.
pub const BATCH_PART: usize = 4096;
const TILE_SIDE: usize = 256;

/// The processor. Its threads start with the first job that is large enough to need them.
#[derive(Clone, Debug, Default)]
pub struct Cpu {
    threads: Option<usize>,
    pool: Arc<Pool>,
    f64_only: bool,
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

    /// Runs `work`, on the pool if it will use rayon.
    fn run<T: Send>(&self, parallel: bool, work: impl FnOnce() -> T + Send) -> Result<T> {
        Ok(if parallel { self.pool()?.install(work) } else { work() })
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
        self.pool()?.in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| take_parts()));
            take_parts();
        });
        Ok(())
    }

    fn pool(&self) -> Result<&ThreadPool> {
        self.pool.get(self.threads())
    }
}

impl Member for Cpu {
    fn screen(&self, gram: Arc<Gram>) -> Box<dyn Screen> {
        Box::new(CpuScreen { cpu: self.clone(), gram })
    }

    fn tiles(&self, cut: Cut) -> Result<Box<dyn Tiles>> {
        Ok(Box::new(CpuTiles::new(self.clone(), cut)))
    }
}

impl Processor for Cpu {
    fn factor(&self, rows: &dyn RowBlocks, monitor: &Monitor) -> Result<Factor> {
        monitor.on_cpu("moments", || {
            self.run(factor::is_parallel(rows), || factor::factor(rows, true, monitor))?
        })
    }

    fn factor_alone(&self, rows: &dyn RowBlocks) -> Result<Factor> {
        factor::factor(rows, false, &Monitor::default())
    }

    fn eliminate(&self, rows: &mut Matrix) -> Result<Option<usize>> {
        dense::eliminate(self, rows)
    }

    fn invert(&self, factor: &Matrix) -> Result<Matrix> {
        Ok(dense::invert(factor))
    }

    fn add_outer(&self, sum: &mut Matrix, a: &Matrix, sign: f64) -> Result<()> {
        dense::add_outer(self, sum, a, sign)
    }

    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()> {
        self.for_each_part(0..count, |(): &mut (), part| work(part))
    }
}

impl Backend for Cpu {
    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        let gram = monitor.on_cpu("gram", || {
            self.run(gram::is_parallel(projection), || gram::gram(projection))
        })?;
        Ok(self.screen(Arc::new(gram)))
    }

    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle> {
        let mut tiles = self.tiles(Cut { size: normal.rows.columns(), side: TILE_SIDE })?;
        monitor.on_cpu("solve", || normal.factorise(&mut *tiles, TILE_SIDE, monitor))
    }

    fn correlator<'a>(
        &self,
        products: &'a FactoredLibrary<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        let plan = monitor.on_cpu("forward", || Plan::new(products));
        Ok(Box::new(CpuCorrelator { cpu: self.clone(), plan }))
    }

    fn optimiser<'a>(
        &self,
        varpro: &'a VarProProblem,
        _: usize,
        _: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        Ok(Box::new(CpuOptimiser { cpu: self.clone(), varpro }))
    }
}

struct CpuOptimiser<'a> {
    cpu: Cpu,
    varpro: &'a VarProProblem,
}

impl Optimiser for CpuOptimiser<'_> {
    fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        let Self { cpu, varpro } = self;
        monitor.on_cpu("optimise", || optimise(cpu, varpro, subsets, starts, steps, monitor))
    }
}

struct CpuCorrelator<'a> {
    cpu: Cpu,
    plan: Plan<'a>,
}

impl Correlator for CpuCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let accuracy = if self.cpu.f64_only { Accuracy::Full } else { pass.accuracy };
        let (pass, started) = (Pass { accuracy, ..pass }, Instant::now());
        let result = self.cpu.run(Plan::is_parallel(pass), || self.plan.correlate(pass, monitor));
        let precision = if accuracy == Accuracy::Rough { Precision::F32 } else { Precision::F64 };
        monitor.record("forward", "cpu", precision, started);
        result?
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
            survivors
                .into_iter()
                .map(move |survivor| Survivor { index: start + survivor.index, ..survivor })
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
        self.cpu
            .run(search::is_parallel(&root), || search::search(search, root, self.cpu.f64_only))?
    }
}

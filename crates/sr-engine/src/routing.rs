//! `auto`: the CPU, and a hardware GPU for the searches that repay starting it.

use std::sync::{Arc, OnceLock};

use sr_core::internal::{
    Backend, Batch, Correlator, ForwardStep, Gram, Landscape, Monitor, Optimiser, Products,
    Projection, Screen, Search, Side, Survivor,
};
use sr_core::{Precision, Result};
use sr_cpu::internal::Cpu;
use sr_gpu::internal::{Gpu, adapters};

/// The counted work that one CPU thread does while a GPU starts and compiles: about a second.
const START_UP_WORK: f64 = 8e9;

/// Narrower or deeper searches spend their time on bounds, which a GPU leaves to one host thread.
const FEWEST_CANDIDATES: usize = 128;
const LARGEST_SIZE: usize = 8;

#[derive(Clone)]
pub(crate) struct Router {
    cpu: Cpu,
    precision: Precision,
}

impl Router {
    pub(crate) fn new(cpu: Cpu, precision: Precision) -> Self {
        Self { cpu, precision }
    }
}

impl Backend for Router {
    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        let cpu = self.cpu.prepare(projection, monitor)?;
        Ok(Box::new(RoutedScreen { router: self.clone(), cpu, gpu: OnceLock::new() }))
    }

    fn correlator<'a>(
        &self,
        products: &'a Products<'a>,
        monitor: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        self.cpu.correlator(products, monitor)
    }

    fn optimiser<'a>(
        &self,
        landscape: &'a Landscape,
        most_plain: usize,
        monitor: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        self.cpu.optimiser(landscape, most_plain, monitor)
    }
}

struct RoutedScreen {
    router: Router,
    cpu: Box<dyn Screen>,
    /// `None` where the machine has no hardware GPU.
    gpu: OnceLock<Option<Result<Box<dyn Screen>>>>,
}

impl RoutedScreen {
    fn suits_a_gpu(&self, search: &Search<'_>) -> bool {
        let candidates = self.gram().candidates();
        candidates >= FEWEST_CANDIDATES
            && search.size() <= LARGEST_SIZE
            && search.expected_work() > START_UP_WORK * self.router.cpu.threads() as f64
            && !search.holds_dependent_set(&(0..candidates as u32).collect::<Vec<_>>())
    }
}

impl Screen for RoutedScreen {
    fn gram(&self) -> &Arc<Gram> {
        self.cpu.gram()
    }

    fn score(
        &self,
        batch: Batch<'_>,
        side: Side,
        threshold: f64,
        monitor: &Monitor,
    ) -> Result<Vec<Survivor>> {
        self.cpu.score(batch, side, threshold, monitor)
    }

    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>> {
        self.cpu.forward(start, steps, monitor)
    }

    fn search(&self, search: &Search<'_>) -> Result<()> {
        let open = || {
            let is_hardware = adapters().first().is_some_and(|adapter| !adapter.software);
            is_hardware
                .then(|| Ok(Gpu::open(0, self.router.precision)?.screen(self.gram().clone())))
        };
        if self.suits_a_gpu(search)
            && let Some(gpu) = self.gpu.get_or_init(open)
        {
            // What the GPU offered before a fault was refitted by the judge, and so can stay.
            match gpu.as_ref().map_err(Clone::clone).and_then(|gpu| gpu.search(search)) {
                Ok(()) => return Ok(()),
                Err(fault) => search
                    .monitor()
                    .warn(format!("searched on the CPU instead of the GPU: {fault}")),
            }
            search.restart();
        }
        self.cpu.search(search)
    }
}

//! Each operation of a backend: what it demands, and how it moves to another device.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, FactoredLibrary, FormFitter, ForwardStep,
    Gram, GramSplit, Matrix, Member, Monitor, Node, Normal, Optimiser, PANEL_ROWS, PART_WORK, Pass,
    Projection, RawColumns, Relaxation, Scanned, Scanner, Screen, Search, Side, Starts, Subset,
    Survivor, Triangle, VarProProblem, Workers, get_or_make,
};
use sr_cpu::internal::{BATCH_PART, GRAM_PANEL, LEAF_ROWS};
use sr_forms::internal::Sample;
use sr_model::Result;
use sr_model::internal::Term;
use sr_shaders::{Kernel, MAX_BATCH_SIZE, RELAX_STEPS, STRIPE, TILE_SIDES};

use super::costs::{Demand, Estimate, Operation};
use super::forms::RoutedFormFitter;
use super::{Decision, DeviceId, DeviceSlot, MOST_SLOTS, Scheduler, grid, ranges};

/// The passes that a wide library is expected to need.
const EXPECTED_PASSES: f64 = 8.0;
/// The multiplications in f32 that the CPU could do in the time that a device's start saves it, for each unit of a
/// relaxation's counted work.
const SAVED_BY_RELAXING: f64 = 2.0;

/// One value for each device, made when it is first needed.
pub(super) struct PerDevice<T>([OnceLock<T>; 1 + MOST_SLOTS]);

impl<T> PerDevice<T> {
    pub(super) fn new() -> Self {
        Self(std::array::from_fn(|_| OnceLock::new()))
    }

    pub(super) fn has(&self, slot: usize) -> bool {
        self.0[1 + slot].get().is_some()
    }

    pub(super) fn on(
        &self,
        scheduler: &Scheduler,
        id: DeviceId,
        make: impl FnOnce(&dyn Member) -> Result<T>,
    ) -> Result<&T> {
        get_or_make(&self.0[id.map_or(0, |slot| 1 + slot)], || make(scheduler.device(id)?))
    }
}

/// A scheduler as a backend.
pub(crate) struct Routed {
    pub(crate) scheduler: Arc<Scheduler>,
}

impl Routed {
    /// Forming the products of so many `columns` in tiles, and `more` multiplications.
    fn gram_demand(rows: usize, columns: usize, more: f64) -> Demand {
        let (panels, side, rows) = (rows.div_ceil(PANEL_ROWS) as f64, columns as f64, rows as f64);
        let across = side / TILE_SIDES[0] as f64;
        let tiles = across.ceil() * (across + 1.0).ceil() / 2.0;
        // Each product is also stored twice, and a small matrix is no full tile.
        let work = (rows + (side / 4.0).min(100.0)) * (side + 16.0) * side / 2.0 + more;
        Demand {
            parts: (side / GRAM_PANEL as f64).max(1.0),
            launches: panels * (1.0 + tiles / 2.0) + tiles,
            bytes: 8.0 * side * (rows + 2.0 * side),
            ..Demand::new(Operation::Gram, work)
        }
    }

    /// The GPUs that are nearly as fast as the best one, where a call can use several.
    fn choose_several(&self, demand: &Demand) -> Decision {
        let mut decision =
            self.scheduler.decide(demand, |_, slot| slot.estimate(demand, true), Estimate::beats);
        if self.scheduler.is_auto() {
            let limit = 2.0 * decision.estimates[0].total();
            decision.truncate(decision.estimates.partition_point(|cost| cost.total() <= limit));
        }
        decision
    }
}

impl Backend for Routed {
    fn workers(&self) -> Option<&Workers> {
        self.scheduler.engine.workers.as_ref()
    }

    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        let (scheduler, columns) = (&self.scheduler, &projection.columns);
        let demand = Self::gram_demand(columns.rows(), columns.columns(), 0.0);
        let form = |ids: &[DeviceId]| match *ids {
            [id] => Ok(scheduler.device(id)?.prepare(projection, monitor)?.gram().clone()),
            _ => grid::gram_by_rows(scheduler, ids, projection, monitor).map(Arc::new),
        };
        let mut decision = self.choose_several(&demand);
        decision.truncate(columns.rows().div_ceil(PANEL_ROWS).max(1));
        let gram = scheduler.execute("gram", &demand, &decision, monitor, form)?;
        let (screens, uploads, splits) = (PerDevice::new(), PerDevice::new(), PerDevice::new());
        Ok(Box::new(RoutedScreen { scheduler: scheduler.clone(), gram, screens, uploads, splits }))
    }

    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle> {
        let (scheduler, size) = (&self.scheduler, normal.rows.columns());
        let demand = Self::gram_demand(normal.rows.rows(), size, (size as f64).powi(3) / 6.0);
        let factorise = |ids: &[DeviceId]| match *ids {
            [id] => scheduler.device(id)?.factorise(normal, monitor),
            _ => grid::factorise(scheduler, ids, normal, monitor),
        };
        scheduler.execute("solve", &demand, &self.choose_several(&demand), monitor, factorise)
    }

    fn correlator<'a>(
        &self,
        library: &'a FactoredLibrary<'a>,
        _: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        // All passes stay on one device, since the first one's error bound must hold for the rest.
        let one = pass_demand(library, library.times.len(), Accuracy::Rough);
        let all = Demand {
            work: EXPECTED_PASSES * one.work,
            launches: EXPECTED_PASSES * one.launches,
            bytes: EXPECTED_PASSES * one.bytes,
            ..one
        };
        let id = self.scheduler.choose(&all, |_| false).ids[0];
        let (scheduler, correlators) = (self.scheduler.clone(), PerDevice::new());
        let has_moved = AtomicBool::new(false);
        Ok(Box::new(RoutedCorrelator { scheduler, library, id, has_moved, correlators }))
    }

    fn optimiser<'a>(
        &self,
        varpro: &'a VarProProblem,
        most_plain: usize,
        _: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        let (scheduler, optimisers) = (self.scheduler.clone(), PerDevice::new());
        Ok(Box::new(RoutedOptimiser { scheduler, varpro, most_plain, optimisers }))
    }

    fn form_fitter(&self, samples: Arc<[Sample]>) -> Result<Box<dyn FormFitter>> {
        Ok(Box::new(RoutedFormFitter {
            scheduler: self.scheduler.clone(),
            samples,
            fitters: PerDevice::new(),
        }))
    }

    fn scanner(
        &self,
        raw: &dyn Fn() -> RawColumns,
        may_decline: bool,
    ) -> Result<Option<Box<dyn Scanner>>> {
        let scheduler = &self.scheduler;
        match scheduler.named.iter().find(|id| id.is_some()) {
            None if !(scheduler.is_auto() && may_decline) => Ok(None),
            Some(&id) if !may_decline => scheduler.device(id)?.scanner(raw, false),
            _ => {
                let (scheduler, scanners) = (scheduler.clone(), PerDevice::new());
                Ok(Some(Box::new(RoutedScanner { scheduler, raw: raw(), scanners })))
            }
        }
    }
}

pub(super) struct RoutedScreen {
    pub(super) scheduler: Arc<Scheduler>,
    gram: Arc<Gram>,
    screens: PerDevice<Box<dyn Screen>>,
    /// The devices whose batches or greedy steps have needed the matrix.
    uploads: PerDevice<()>,
    /// Those that have been sent its split.
    splits: PerDevice<()>,
}

impl RoutedScreen {
    pub(super) fn on(&self, id: DeviceId) -> Result<&dyn Screen> {
        self.screens
            .on(&self.scheduler, id, |device| Ok(device.screen(self.gram.clone())))
            .map(AsRef::as_ref)
    }

    /// Does `work` on a device that reads the whole matrix. One that cannot hold it leaves that to the CPU.
    fn run<T>(
        &self,
        stage: &'static str,
        demand: Demand,
        monitor: &Monitor,
        work: impl Fn(&dyn Screen) -> Result<T>,
    ) -> Result<T> {
        let (scheduler, columns) = (&self.scheduler, self.gram.candidates() + 1);
        let demand = Demand { resident_bytes: 4.0 * (columns * columns) as f64, ..demand };
        let mut decision = scheduler.choose(&demand, |slot| self.uploads.has(slot));
        if scheduler.device(decision.ids[0]).is_ok_and(|device| !device.holds_gram(columns)) {
            decision = Decision::single(None, scheduler.on_cpu(&demand), None);
        }
        scheduler.execute(stage, &demand, &decision, monitor, |ids| {
            self.uploads.on(scheduler, ids[0], |_| Ok(()))?;
            work(self.on(ids[0])?)
        })
    }
}

impl Screen for RoutedScreen {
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
        let (count, size) = (batch.count() as f64, batch.size());
        let listed =
            if matches!(batch, Batch::Listed { .. }) { 4.0 * count * size as f64 } else { 0.0 };
        let demand = Demand {
            variant: match Kernel::batch(size) {
                Some(Kernel::Batch(capacity)) => capacity,
                _ => MAX_BATCH_SIZE,
            },
            parts: (count / BATCH_PART as f64).ceil(),
            bytes: listed + if threshold.is_finite() { 0.0 } else { 16.0 * count },
            ..Demand::new(Operation::Batch, count * (size + 3).pow(2) as f64)
        };
        self.run("batch", demand, monitor, |screen| screen.score(batch, side, threshold, monitor))
    }

    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>> {
        let (candidates, size) = (self.gram.candidates() as f64, (start.len() + steps) as f64);
        let demand = Demand {
            launches: 1.0 + size / 4.0,
            bytes: 8.0 * candidates * (size + 2.0),
            ..Demand::new(Operation::Forward, size * (candidates + 16.0) * (size / 2.0 + 8.0))
        };
        self.run("forward", demand, monitor, |screen| screen.forward(start, steps, monitor))
    }

    fn relax(
        &self,
        split: &GramSplit,
        ranges: &mut [Relaxation],
        node_work: f64,
        monitor: &Monitor,
    ) -> Result<()> {
        let (scheduler, nodes, side) =
            (&self.scheduler, ranges.len() as f64, split.candidates() as f64);
        let work = SAVED_BY_RELAXING * node_work * nodes;
        let demand = Demand {
            variant: Demand::RELAX,
            parts: nodes,
            gpu_factor: RELAX_STEPS as f64 * nodes * side * (side + 200.0) / work,
            launches: 1.0 + RELAX_STEPS as f64 / 8.0,
            bytes: 16.0 * nodes * side,
            resident_bytes: 4.0 * side * side,
            ..Demand::new(Operation::Correlate, work)
        };
        match scheduler.choose(&demand, |slot| self.splits.has(slot)) {
            decision if decision.ids == [None] => Ok(()),
            decision => scheduler.execute("bounds", &demand, &decision, monitor, |ids| {
                self.splits.on(scheduler, ids[0], |_| Ok(()))?;
                self.on(ids[0])?.relax(split, ranges, node_work, monitor)
            }),
        }
    }

    fn search(&self, search: &Search<'_>, node: Node) -> Result<()> {
        ranges::search(self, search, node)
    }
}

fn pass_demand(library: &FactoredLibrary<'_>, rows: usize, accuracy: Accuracy) -> Demand {
    let (terms, rows) = (library.terms.len() as f64, rows as f64);
    Demand {
        variant: Demand::variant_of(accuracy),
        parts: (rows / LEAF_ROWS as f64).ceil(),
        launches: 2.0 + terms * rows / 5e8,
        bytes: 8.0 * (terms + rows),
        resident_bytes: 8.0 * (library.series_and_history().0 * library.times.len()) as f64
            + 40.0 * terms,
        ..Demand::new(Operation::Correlate, terms * (rows + 100.0))
    }
}

struct RoutedCorrelator<'a> {
    scheduler: Arc<Scheduler>,
    library: &'a FactoredLibrary<'a>,
    id: DeviceId,
    has_moved: AtomicBool,
    correlators: PerDevice<Box<dyn Correlator + 'a>>,
}

impl Correlator for RoutedCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let Self { scheduler, library, correlators, .. } = self;
        let id = self.id.filter(|_| !self.has_moved.load(Ordering::Relaxed));
        let demand = pass_demand(library, pass.vector.len(), pass.accuracy);
        let on_gpu = |at, slot: &DeviceSlot| slot.estimate(&demand, correlators.has(at));
        let decision = Decision::single(id, scheduler.estimate(id, &demand, on_gpu), None);
        scheduler.execute("forward", &demand, &decision, monitor, |ids| {
            // In f64 the CPU errs no more than the GPU that it replaces, in whatever precision.
            let has_moved = ids[0] != self.id;
            self.has_moved.store(has_moved, Ordering::Relaxed);
            let pass =
                Pass { accuracy: if has_moved { Accuracy::Full } else { pass.accuracy }, ..pass };
            correlators
                .on(scheduler, ids[0], |device| device.correlator(library, monitor))?
                .correlate(pass, monitor)
        })
    }
}

struct RoutedOptimiser<'a> {
    scheduler: Arc<Scheduler>,
    varpro: &'a VarProProblem,
    most_plain: usize,
    optimisers: PerDevice<Box<dyn Optimiser + 'a>>,
}

impl Optimiser for RoutedOptimiser<'_> {
    fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        let Self { scheduler, varpro, most_plain, optimisers } = self;
        let (raw, count) = (&varpro.raw, starts.subsets.len() as f64);
        let Some(last) = starts.subsets.last().map(|&index| &subsets[index as usize]) else {
            return Ok(());
        };
        let (step_work, rows) = (last.work(raw), last.rows.len() as f64);
        // An evaluation without derivatives costs half, and most descents end early.
        let work = count * step_work * if steps == 0 { 0.5 } else { 1.0 + steps as f64 / 6.0 };
        let demand = Demand {
            // Every form is a kernel of its own.
            variant: varpro.form.fingerprint(),
            parts: (work / PART_WORK).ceil(),
            threads: count,
            // The CPU's count allows for what each evaluation costs besides its rows.
            gpu_factor: (rows + 8.0) / (rows + 128.0),
            launches: 2.0 + (1 + steps / 4) as f64 * rows / 2000.0,
            bytes: 100.0 * count,
            resident_bytes: 8.0 * (raw.rows * (raw.values.len() + varpro.plain.columns())) as f64,
            ..Demand::new(Operation::Optimise, work)
        };
        let decision = scheduler.choose(&demand, |slot| optimisers.has(slot));
        let before =
            (scheduler.is_auto() && decision.ids != [None]).then(|| starts.positions.clone());
        scheduler.execute("optimise", &demand, &decision, monitor, |ids| {
            before.iter().for_each(|before| starts.positions.clone_from(before));
            let make = |device: &dyn Member| device.optimiser(varpro, *most_plain, monitor);
            optimisers.on(scheduler, ids[0], make)?.optimise(subsets, starts, steps, monitor)
        })
    }
}

/// It declines the scans that the CPU should do, which the host then makes in its own way.
struct RoutedScanner {
    scheduler: Arc<Scheduler>,
    raw: RawColumns,
    scanners: PerDevice<Option<Box<dyn Scanner>>>,
}

impl Scanner for RoutedScanner {
    fn scan(
        &self,
        terms: &[Term],
        vectors: &Matrix,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Option<Vec<Scanned>>> {
        let Self { scheduler, raw, scanners } = self;
        let (count, width) = (terms.len() as f64, vectors.columns() as f64);
        let stripes = raw.rows.div_ceil(STRIPE as usize) as f64;
        let demand = Demand {
            variant: Demand::variant_of(accuracy),
            parts: count,
            gpu_factor: stripes * f64::from(STRIPE) / raw.rows as f64,
            launches: 1.0 + count * raw.rows as f64 / 4e6,
            // The host compiles each term.
            bytes: count * (600.0 + 8.0 * width * stripes),
            ..Demand::new(Operation::Scan, count * raw.rows as f64 * (8.0 + width))
        };
        let decision = scheduler.choose(&demand, |_| true);
        if decision.ids == [None] {
            return Ok(None);
        }
        scheduler.execute("scan", &demand, &decision, monitor, |ids| {
            match scanners.on(scheduler, ids[0], |device| device.scanner(&|| raw.clone(), true))? {
                Some(scanner) => scanner.scan(terms, vectors, accuracy, monitor),
                None => Ok(None),
            }
        })
    }

    fn values(&self, _: &Term, _: Accuracy, _: &Monitor) -> Result<Vec<(f64, f64)>> {
        Ok(vec![(0.0, f64::INFINITY); self.raw.rows])
    }
}

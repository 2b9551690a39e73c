//! The devices of one fit, and the choice among them for each call.

pub(crate) mod cache;
pub(crate) mod costs;
mod forms;
mod grid;
mod operations;
mod ranges;
pub(crate) mod slot;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use sr_core::internal::{Member, Monitor, Patience, choice, lock};
use sr_model::{Error, ErrorKind, Result, diagnostic};

use self::cache::CostFile;
use self::costs::{Costs, Demand, Estimate, Operation};
pub(crate) use self::operations::Routed;
use self::slot::DeviceSlot;
use crate::device::no_such_adapter;
use crate::{Device, Engine, adapters, rehearsal};

/// wgpu is not started until a fit has cost so many seconds, since no GPU could repay that sooner.
const DISCOVERY_SECONDS: f64 = 0.25;
/// Under `auto`, a call that cannot be shared waits for its kernel for this share of the time that the CPU would take.
const WAITING_SHARE: f64 = 0.5;
/// The most GPUs in one fit.
pub(crate) const MOST_SLOTS: usize = 16;
/// A rate is corrected only by calls that took so many seconds in all.
const LEAST_LEARNING_SECONDS: f64 = 0.02;
/// It is multiplied by this power of its measured ratio.
const LEARNING_RATE: f64 = 0.25;

/// A device slot's index, or `None` for the CPU.
type DeviceId = Option<usize>;

/// How one call went on a device that was ready for it.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    id: DeviceId,
    operation: Operation,
    estimate: Estimate,
    seconds: f64,
}

/// The calls of one operation together.
pub(crate) struct Measurement {
    pub(crate) seconds: f64,
    /// How many times its assumed rate the device reached.
    pub(crate) speed: f64,
}

pub(crate) fn measure(samples: &[Sample], operation: Operation) -> Measurement {
    let (mut seconds, mut overhead, mut arithmetic) = (0.0, 0.0, 0.0);
    for sample in samples.iter().filter(|sample| sample.operation == operation) {
        seconds += sample.seconds;
        overhead += sample.estimate.setup + sample.estimate.overhead;
        arithmetic += sample.estimate.arithmetic;
    }
    Measurement { seconds, speed: arithmetic / f64::max(seconds - overhead, seconds / 4.0) }
}

/// The calls so far, in seconds.
#[derive(Default)]
struct Ledger {
    spent: f64,
    /// For each operation, what a GPU that was ready would have saved.
    forgone: [f64; Operation::ALL.len()],
}

/// Where a call goes, and why.
struct Decision {
    /// There are several only where they were all asked for, or share a search.
    ids: Vec<DeviceId>,
    estimates: Vec<Estimate>,
    alternative: Option<(DeviceId, Estimate)>,
}

impl Decision {
    fn single(id: DeviceId, estimate: Estimate, alternative: Option<(DeviceId, Estimate)>) -> Self {
        Self { ids: vec![id], estimates: vec![estimate], alternative }
    }

    /// Leaves out the devices beyond the first `count`.
    fn truncate(&mut self, count: usize) {
        self.ids.truncate(count);
        self.estimates.truncate(count);
    }
}

/// Sends each call of one fit to the CPU or to GPUs, and records how it went.
pub(crate) struct Scheduler {
    engine: Engine,
    /// The devices that were asked for. There are none under `auto`.
    named: Vec<DeviceId>,
    slots: OnceLock<Vec<DeviceSlot>>,
    cpu_costs: OnceLock<Costs>,
    ledger: Mutex<Ledger>,
    patience: Arc<Patience>,
    pub(crate) samples: Mutex<Vec<Sample>>,
}

impl Scheduler {
    /// GPUs that were asked for are opened at once, so that a missing one is an error at once.
    pub(crate) fn new(engine: &Engine, monitor: &Monitor) -> Result<Arc<Self>> {
        let patience = Arc::new(Patience::new(monitor));
        let (wanted, mut named, mut slots) = (engine.device.members()?, Vec::new(), Vec::new());
        for (position, &gpu) in wanted.iter().enumerate() {
            named.push(gpu.map(|_| slots.len()));
            let Some(index) = gpu else { continue };
            let adapters = adapters();
            let adapter =
                adapters.get(index).ok_or_else(|| no_such_adapter(index, adapters.len()))?;
            let copy = wanted[..position].iter().filter(|&&earlier| earlier == gpu).count();
            let slot = rehearsal::named_slot(engine, slots.len(), adapter, copy)
                .unwrap_or_else(|| DeviceSlot::new(engine, adapter, copy, None))
                .with_patience(&patience);
            slot.device(engine)?;
            slots.push(slot);
        }
        Ok(Arc::new(Self {
            engine: engine.clone(),
            slots: if named.is_empty() { OnceLock::new() } else { slots.into() },
            named,
            cpu_costs: OnceLock::new(),
            ledger: Mutex::default(),
            patience,
            samples: Mutex::default(),
        }))
    }

    fn is_auto(&self) -> bool {
        self.engine.device == Device::Auto
    }

    /// The device that was named first, or under `auto` the CPU.
    fn first_device(&self) -> DeviceId {
        self.named.first().copied().flatten()
    }

    fn slots(&self) -> &[DeviceSlot] {
        self.slots.get_or_init(|| {
            let (engine, adapters) = (&self.engine, adapters());
            let stand_ins = rehearsal::auto_slots(engine, &adapters).into_iter();
            let is_rehearsed = rehearsal::cpu_costs(engine).is_some();
            let hardware = adapters.iter().filter(|gpu| gpu.is_candidate() && !is_rehearsed);
            let hardware = hardware.map(|gpu| DeviceSlot::new(engine, gpu, 0, None));
            stand_ins
                .chain(hardware)
                .take(MOST_SLOTS)
                .map(|slot| slot.with_patience(&self.patience))
                .collect()
        })
    }

    fn device(&self, id: DeviceId) -> Result<&dyn Member> {
        id.map_or(Ok(&self.engine.cpu), |slot| self.slots()[slot].device(&self.engine))
    }

    fn label(&self, id: DeviceId) -> String {
        id.map_or("cpu", |slot| &self.slots()[slot].label).to_owned()
    }

    fn cpu_costs(&self) -> &Costs {
        let load = || CostFile::new(&self.engine, None).load();
        self.cpu_costs
            .get_or_init(|| rehearsal::cpu_costs(&self.engine).or_else(load).unwrap_or(Costs::CPU))
    }

    fn on_cpu(&self, demand: &Demand) -> Estimate {
        self.cpu_costs().on_cpu(demand, self.engine.cpu.threads())
    }

    /// Whether estimates are wanted even where there is nothing to choose.
    fn wants_estimates(&self) -> bool {
        self.engine.explains || self.engine.learns
    }

    /// The estimate for a device that is already chosen, or zero if none is wanted.
    fn estimate(
        &self,
        id: DeviceId,
        demand: &Demand,
        on_gpu: impl Fn(usize, &DeviceSlot) -> Estimate,
    ) -> Estimate {
        match id {
            _ if !self.wants_estimates() => Estimate::default(),
            None => self.on_cpu(demand),
            Some(slot) => on_gpu(slot, &self.slots()[slot]),
        }
    }

    /// Whether `auto` might give a call to a GPU. It neither starts wgpu nor reads a file.
    fn may_need_gpu(&self, demand: &Demand) -> bool {
        let known = self.cpu_costs.get().copied().or(rehearsal::cpu_costs(&self.engine));
        let seconds = known.unwrap_or(Costs::CPU).on_cpu(demand, self.engine.cpu.threads()).total();
        self.is_auto()
            && self.slots.get().is_none_or(|slots| !slots.is_empty())
            && (lock(&self.ledger).spent + seconds > DISCOVERY_SECONDS || slot::any_is_open())
    }

    /// `on_gpu` estimates the call for a slot, and `wins` says whether that repays taking it.
    fn decide(
        &self,
        demand: &Demand,
        on_gpu: impl Fn(usize, &DeviceSlot) -> Estimate,
        wins: fn(Estimate, f64, f64) -> bool,
    ) -> Decision {
        let estimate = |&id: &DeviceId| self.estimate(id, demand, &on_gpu);
        if !self.is_auto() {
            let alternative = (self.wants_estimates() && !self.named.contains(&None))
                .then(|| (None, self.on_cpu(demand)));
            let estimates = self.named.iter().map(estimate).collect();
            return Decision { ids: self.named.clone(), estimates, alternative };
        }
        if !self.may_need_gpu(demand) {
            return Decision::single(None, estimate(&None), None);
        }
        let healthy = self.slots().iter().enumerate().filter(|(_, slot)| slot.is_healthy());
        let mut gpus: Vec<(DeviceId, Estimate)> =
            healthy.map(|(at, slot)| (Some(at), on_gpu(at, slot))).collect();
        gpus.sort_by(|(_, a), (_, b)| a.total().total_cmp(&b.total()));
        let (cpu, best, mut ledger) =
            (self.on_cpu(demand), gpus.first().copied(), lock(&self.ledger));
        let forgone = &mut ledger.forgone[demand.operation as usize];
        gpus.retain(|&(_, gpu)| wins(gpu, cpu.total(), *forgone));
        if gpus.is_empty() {
            *forgone += best.map_or(0.0, |(_, gpu)| (cpu.total() - gpu.warm()).max(0.0));
            return Decision::single(None, cpu, best);
        }
        *forgone = 0.0;
        let (ids, estimates) = gpus.into_iter().unzip();
        Decision { ids, estimates, alternative: Some((None, cpu)) }
    }

    /// The one device for a call. `is_resident` says whether a slot has its data.
    fn choose(&self, demand: &Demand, is_resident: impl Fn(usize) -> bool) -> Decision {
        let Decision { ids, estimates, alternative } =
            self.decide(demand, |at, slot| slot.estimate(demand, is_resident(at)), Estimate::beats);
        let first = ids.iter().position(Option::is_some).unwrap_or(0);
        Decision::single(ids[first], estimates[first], alternative)
    }

    /// Under `auto`, turns a device's `fault` into a warning, so that the CPU can do its work.
    fn recover(&self, ids: &[DeviceId], fault: Error, monitor: &Monitor) -> Result<()> {
        if fault.kind() != ErrorKind::Device || ids == [None] {
            return Err(fault);
        }
        ids.iter().flatten().for_each(|&slot| self.slots()[slot].mark_failed());
        if !self.is_auto() {
            return Err(fault);
        }
        monitor
            .warn(diagnostic!(DeviceFallback, "the CPU took over from a GPU that failed: {fault}"));
        Ok(())
    }

    /// Does `work` where it was decided. After a fault, or if its kernel is not ready in time, the CPU does it.
    fn execute<T>(
        &self,
        stage: &'static str,
        demand: &Demand,
        decision: &Decision,
        monitor: &Monitor,
        mut work: impl FnMut(&[DeviceId]) -> Result<T>,
    ) -> Result<T> {
        let is_on_gpu = decision.ids != [None];
        if is_on_gpu {
            let seconds = self.is_auto().then(|| WAITING_SHARE * self.on_cpu(demand).total());
            self.patience
                .set_limit(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()));
        }
        let started = Instant::now();
        match work(&decision.ids) {
            Ok(result) => {
                self.record(stage, None, demand, decision, started, monitor);
                Ok(result)
            }
            Err(cause) if cause.kind() == ErrorKind::Cancelled && is_on_gpu => work(&[None]),
            Err(fault) => self.recover(&decision.ids, fault, monitor).and_then(|()| work(&[None])),
        }
    }

    fn record(
        &self,
        stage: &'static str,
        size: Option<usize>,
        demand: &Demand,
        Decision { ids, estimates, alternative }: &Decision,
        started: Instant,
        monitor: &Monitor,
    ) {
        let seconds = started.elapsed().as_secs_f64();
        lock(&self.ledger).spent += seconds;
        let slots = ids.iter().flatten().map(|&slot| &self.slots()[slot]);
        slots.filter(|slot| slot.is_healthy()).for_each(|slot| slot.mark_warm(demand));
        if self.engine.explains {
            // Devices share the work by speed, each from the end of its setup.
            let speed: f64 = estimates.iter().map(|cost| cost.warm().recip()).sum();
            let delays: f64 = estimates.iter().map(|cost| cost.setup / cost.warm()).sum();
            let setups = estimates.iter().map(|cost| cost.setup);
            let predicted = setups.fold((1.0 + delays) / speed, f64::max);
            let devices = ids.iter().map(|&id| self.label(id)).collect();
            let alternative = alternative.map(|(id, cost)| (self.label(id), cost.total()));
            monitor.explain(choice(stage, size, devices, predicted, seconds, alternative));
        }
        if let (&[id], &[estimate]) = (&ids[..], &estimates[..])
            && self.wants_estimates()
            && estimate.setup < estimate.warm()
        {
            let sample = Sample { id, operation: demand.operation, estimate, seconds };
            lock(&self.samples).push(sample);
        }
    }

    /// Moves each device's rates towards what its calls showed. A failure to store them is ignored.
    pub(crate) fn learn(&self) {
        let samples = std::mem::take(&mut *lock(&self.samples));
        let slots = self.slots.get().into_iter().flatten().enumerate();
        let slots = slots.map(|(at, slot)| (Some(at), slot.file.clone(), slot.costs));
        let cpu = (None, CostFile::new(&self.engine, None), *self.cpu_costs());
        for (id, file, before) in slots.chain([cpu]) {
            let calls: Vec<_> = samples.iter().copied().filter(|call| call.id == id).collect();
            let mut costs = before;
            for (operation, rate) in Operation::ALL.into_iter().zip(&mut costs.rates) {
                let Measurement { seconds, speed } = measure(&calls, operation);
                if seconds >= LEAST_LEARNING_SECONDS {
                    *rate *= speed.clamp(0.1, 10.0).powf(LEARNING_RATE);
                }
            }
            if costs != before && costs.is_sound() {
                drop(file.store(costs));
            }
        }
    }
}

//! The devices of one fit, and the choice among them for each call.

pub(crate) mod cache;
pub(crate) mod costs;
mod grid;
mod operations;
mod ranges;
pub(crate) mod seat;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use sr_core::internal::{Member, Monitor, choice, lock};
use sr_model::diagnostic;
use sr_model::{Error, ErrorKind, Result};

use self::cache::CostFile;
use self::costs::{Costs, Demand, Estimate, Operation};
pub(crate) use self::operations::Routed;
use self::seat::Seat;
use crate::device::no_such_adapter;
use crate::{Device, Engine, adapters};

/// Until a fit has cost the CPU so many seconds, no GPU could repay starting it, and wgpu is left alone.
const WORTH_LOOKING: f64 = 0.25;
/// The most GPUs in one fit.
pub(crate) const MOST_SEATS: usize = 16;
/// Learning takes calls of so many seconds together, and moves a rate by this power of its error.
const INSTRUCTIVE: f64 = 0.02;
const LEARNING_RATE: f64 = 0.25;

/// A seat's index, or `None` for the CPU.
type Place = Option<usize>;

/// How one call went on a device that was ready for it.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    place: Place,
    pub(crate) operation: Operation,
    estimate: Estimate,
    pub(crate) seconds: f64,
}

/// How many times as fast as its rate says a device did the arithmetic of `samples`.
pub(crate) fn speed_of(samples: &[Sample]) -> f64 {
    let sum = |part: fn(&Sample) -> f64| samples.iter().map(part).sum::<f64>();
    let (seconds, rest) =
        (sum(|own| own.seconds), sum(|own| own.estimate.setup + own.estimate.overhead));
    sum(|own| own.estimate.arithmetic) / (seconds - rest).max(seconds / 4.0)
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
    places: Vec<Place>,
    estimates: Vec<Estimate>,
    alternative: Option<(Place, Estimate)>,
}

impl Decision {
    /// Leaves out the devices beyond the first `count`.
    fn truncate(&mut self, count: usize) {
        self.places.truncate(count);
        self.estimates.truncate(count);
    }
}

pub(crate) struct Team {
    engine: Engine,
    /// The devices that were asked for. There are none under `auto`.
    named: Vec<Place>,
    seats: OnceLock<Vec<Seat>>,
    cpu_costs: OnceLock<Costs>,
    ledger: Mutex<Ledger>,
    pub(crate) samples: Mutex<Vec<Sample>>,
}

impl Team {
    /// GPUs that were asked for are opened at once, so that a missing one is an error at once.
    pub(crate) fn new(engine: &Engine) -> Result<Arc<Self>> {
        let wanted = engine.device.members()?;
        let (mut named, mut seats, mut indices) = (Vec::new(), Vec::new(), Vec::new());
        for index in &wanted {
            named.push(index.map(|_| seats.len()));
            if let Some(index) = *index {
                let adapters = adapters();
                let adapter =
                    adapters.get(index).ok_or_else(|| no_such_adapter(index, adapters.len()))?;
                let copy = indices.iter().filter(|&&own| own == index).count();
                let seat = Seat::new(
                    engine,
                    adapter,
                    copy,
                    engine.rehearsal.gpus.get(seats.len()).copied(),
                );
                seat.device(engine)?;
                seats.push(seat);
                indices.push(index);
            }
        }
        Ok(Arc::new(Self {
            engine: engine.clone(),
            seats: if named.is_empty() { OnceLock::new() } else { seats.into() },
            named,
            cpu_costs: OnceLock::new(),
            ledger: Mutex::default(),
            samples: Mutex::default(),
        }))
    }

    fn is_auto(&self) -> bool {
        self.engine.device == Device::Auto
    }

    fn seats(&self) -> &[Seat] {
        self.seats.get_or_init(|| {
            let (engine, adapters) = (&self.engine, adapters());
            let stand_ins = engine.rehearsal.gpus.iter().enumerate();
            let stand_ins = stand_ins.filter_map(|(copy, own)| {
                Some(Seat::new(engine, adapters.get(own.adapter)?, copy, Some(*own)))
            });
            let is_hardware =
                |own: &&crate::Adapter| !own.is_software() && engine.rehearsal.cpu.is_none();
            // A card that two interfaces reach is listed once for each.
            let hardware =
                adapters.iter().filter(is_hardware).filter(|own| own.api() == adapters[0].api());
            stand_ins
                .chain(hardware.map(|own| Seat::new(engine, own, 0, None)))
                .take(MOST_SEATS)
                .collect()
        })
    }

    fn device(&self, place: Place) -> Result<&dyn Member> {
        place.map_or(Ok(&self.engine.cpu), |seat| self.seats()[seat].device(&self.engine))
    }

    fn label(&self, place: Place) -> String {
        place.map_or("cpu", |seat| &self.seats()[seat].label).to_owned()
    }

    fn cpu_file(&self) -> CostFile {
        CostFile::new(self.engine.cache().as_deref(), None)
    }

    fn cpu_costs(&self) -> &Costs {
        self.cpu_costs.get_or_init(|| {
            self.engine.rehearsal.cpu.or_else(|| self.cpu_file().load()).unwrap_or(Costs::CPU)
        })
    }

    fn on_cpu(&self, demand: &Demand) -> Estimate {
        self.cpu_costs().on_cpu(demand, self.engine.cpu.threads())
    }

    /// Whether predictions are wanted even where there is nothing to choose.
    fn is_watched(&self) -> bool {
        self.engine.explains || self.engine.learns
    }

    /// Whether `auto` might give a call to a GPU. It neither starts wgpu nor reads a file.
    fn may_need_gpu(&self, demand: &Demand) -> bool {
        let costs =
            self.cpu_costs.get().or(self.engine.rehearsal.cpu.as_ref()).unwrap_or(&Costs::CPU);
        let seconds = costs.on_cpu(demand, self.engine.cpu.threads()).total();
        self.is_auto()
            && self.seats.get().is_none_or(|seats| !seats.is_empty())
            && (lock(&self.ledger).spent + seconds > WORTH_LOOKING || seat::any_is_open())
    }

    /// `on_gpu` estimates the call for a seat, and `wins` says whether that repays taking it.
    fn decide(
        &self,
        demand: &Demand,
        on_gpu: impl Fn(usize, &Seat) -> Estimate,
        wins: fn(Estimate, f64, f64) -> bool,
    ) -> Decision {
        let alone = |estimate, alternative| Decision {
            places: vec![None],
            estimates: vec![estimate],
            alternative,
        };
        if !self.is_auto() {
            let estimate = |place: &Place| match place {
                _ if !self.is_watched() => Estimate::default(),
                None => self.on_cpu(demand),
                Some(seat) => on_gpu(*seat, &self.seats()[*seat]),
            };
            let alternative = (self.is_watched() && !self.named.contains(&None))
                .then(|| (None, self.on_cpu(demand)));
            return Decision {
                places: self.named.clone(),
                estimates: self.named.iter().map(estimate).collect(),
                alternative,
            };
        }
        if !self.may_need_gpu(demand) {
            return alone(
                if self.is_watched() { self.on_cpu(demand) } else { Estimate::default() },
                None,
            );
        }
        let sound = self.seats().iter().enumerate().filter(|own| own.1.is_sound());
        let mut gpus: Vec<(Place, Estimate)> =
            sound.map(|(at, seat)| (Some(at), on_gpu(at, seat))).collect();
        gpus.sort_by(|a, b| a.1.total().total_cmp(&b.1.total()));
        let (cpu, best, mut ledger) =
            (self.on_cpu(demand), gpus.first().copied(), lock(&self.ledger));
        let forgone = &mut ledger.forgone[demand.operation as usize];
        gpus.retain(|own| wins(own.1, cpu.total(), *forgone));
        if gpus.is_empty() {
            *forgone += best.map_or(0.0, |best| (cpu.total() - best.1.warm()).max(0.0));
            return alone(cpu, best);
        }
        *forgone = 0.0;
        let (places, estimates) = gpus.into_iter().unzip();
        Decision { places, estimates, alternative: Some((None, cpu)) }
    }

    /// The one device for a call. `is_resident` says whether a seat has its data.
    fn choose(&self, demand: &Demand, is_resident: impl Fn(usize) -> bool) -> Decision {
        let mut decision =
            self.decide(demand, |at, seat| seat.estimate(demand, is_resident(at)), Estimate::beats);
        let first = decision.places.iter().position(Option::is_some).unwrap_or(0);
        (decision.places, decision.estimates) =
            (vec![decision.places[first]], vec![decision.estimates[first]]);
        decision
    }

    /// Under `auto`, turns a device's `fault` into a warning, so that the CPU can do its work.
    fn survive(&self, places: &[Place], fault: Error, monitor: &Monitor) -> Result<()> {
        if fault.kind() != ErrorKind::Device || places == [None] {
            return Err(fault);
        }
        places.iter().flatten().for_each(|&seat| self.seats()[seat].mark_failed());
        if !self.is_auto() {
            return Err(fault);
        }
        monitor
            .warn(diagnostic!(DeviceFallback, "the CPU took over from a GPU that failed: {fault}"));
        Ok(())
    }

    /// Does `work` where it was decided, or after a fault on the CPU.
    fn carry_out<T>(
        &self,
        (stage, demand): (&'static str, &Demand),
        decision: &Decision,
        monitor: &Monitor,
        mut work: impl FnMut(&[Place]) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        match work(&decision.places) {
            Ok(result) => {
                self.record((stage, None), demand, decision, started, monitor);
                Ok(result)
            }
            Err(fault) => {
                self.survive(&decision.places, fault, monitor).and_then(|()| work(&[None]))
            }
        }
    }

    fn record(
        &self,
        stage: (&'static str, Option<usize>),
        demand: &Demand,
        Decision { places, estimates, alternative }: &Decision,
        started: Instant,
        monitor: &Monitor,
    ) {
        let seconds = started.elapsed().as_secs_f64();
        lock(&self.ledger).spent += seconds;
        let seats = places.iter().flatten().map(|&seat| &self.seats()[seat]);
        seats.filter(|seat| seat.is_sound()).for_each(|seat| seat.mark_warm(demand));
        if self.engine.explains {
            // Each device does its share once it is ready, and the call ends no sooner than the last is.
            let speed: f64 = estimates.iter().map(|own| own.warm().recip()).sum();
            let delays: f64 = estimates.iter().map(|own| own.setup / own.warm()).sum();
            let predicted =
                estimates.iter().fold((1.0 + delays) / speed, |end, own| end.max(own.setup));
            let devices = places.iter().map(|&place| self.label(place)).collect();
            let alternative = alternative.map(|(place, own)| (self.label(place), own.total()));
            monitor.explain(choice(stage, devices, (predicted, seconds), alternative));
        }
        if let (&[place], &[estimate]) = (&places[..], &estimates[..])
            && self.is_watched()
            && estimate.setup < estimate.warm()
        {
            lock(&self.samples).push(Sample {
                place,
                operation: demand.operation,
                estimate,
                seconds,
            });
        }
    }

    /// Moves each device's rates towards what its calls showed. A cache that refuses costs only that.
    pub(crate) fn learn(&self) {
        let samples = std::mem::take(&mut *lock(&self.samples));
        let seats = self.seats.get().into_iter().flatten().enumerate();
        let seats = seats.map(|(at, seat)| (Some(at), seat.file.clone(), seat.costs));
        for (place, file, before) in seats.chain([(None, self.cpu_file(), *self.cpu_costs())]) {
            let mut costs = before;
            for (operation, rate) in Operation::ALL.into_iter().zip(&mut costs.rates) {
                let own =
                    samples.iter().filter(|own| (own.place, own.operation) == (place, operation));
                let own: Vec<Sample> = own.copied().collect();
                if own.iter().map(|own| own.seconds).sum::<f64>() >= INSTRUCTIVE {
                    *rate *= speed_of(&own).clamp(0.1, 10.0).powf(LEARNING_RATE);
                }
            }
            if costs != before && costs.is_sound() {
                drop(file.store(costs));
            }
        }
    }
}

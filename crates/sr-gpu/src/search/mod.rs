//! Exact search: the host walks the top of the tree, and keeps a few short dispatches in flight.

mod flight;
mod segment;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub(crate) use flight::flagged;
use flight::{CAPACITY, Flight, Parcel};
use segment::Segment;
use sr_core::internal::{LEAF_SIZE, Leaves, Node, Outlook, Search, Worker, binomial};
use sr_model::Result;
use sr_shaders::{Kernel, Real, SEARCH_SIZES, TILE};

use crate::context::{Context, Readback};
use crate::numbers::Arithmetic;
use crate::survivors::SurvivorBuffer;

const IN_FLIGHT: usize = 3;
/// Far below any driver's watchdog, and quick to tighten the threshold or to stop.
const DISPATCH_TIME: Duration = Duration::from_millis(10);
/// Keeps the number of workgroups, and 64 records a step, within 32 bits.
const MOST_STEPS: u64 = 1 << 25;
/// Matrix entries that are gathered before an upload.
const PARCEL_ENTRIES: usize = 1 << 18;
/// The host's time for finding that a record holds no survivor in f64.
const FALSE_ALARM_SECONDS: f64 = 1e-6;
const FORGIVEN_FALSE_ALARMS: usize = 128;
/// So many of a step's 64 records are too many at any speed of the device.
const HOPELESS_FALSE_ALARMS: u64 = 8;

/// What a workgroup costs before its first step, in steps.
const GROUP_STEPS: f64 = 8.0;
/// The counted work of preparing one entry of a node for upload.
const PACKING_WORK: f64 = 30.0;

/// Beyond this many candidates, the size of node that is swept whole grows.
const NARROW_NODE: f64 = 64.0;

/// What suits an adapter of one kind.
pub(crate) struct Tuning {
    /// The first dispatch is the pilot of both speed and precision.
    first_steps: u64,
    /// Larger nodes of up to [`NARROW_NODE`] candidates are split and bounded by the host.
    node_subsets: f64,
    /// The power of the candidates as which that size grows. Splitting costs the host their fourth,
    /// and wide nodes fill the kernel's tiles better; but a slow adapter needs all the pruning.
    node_growth: i32,
}

const HARDWARE: Tuning = Tuning { first_steps: 1 << 19, node_subsets: 1e7, node_growth: 6 };
const SOFTWARE: Tuning = Tuning { first_steps: 1 << 10, node_subsets: 2e4, node_growth: 2 };

impl Tuning {
    pub(crate) fn of(is_software: bool) -> Self {
        if is_software { SOFTWARE } else { HARDWARE }
    }

    /// Whether `node` is swept whole.
    fn wants(&self, search: &Search<'_>, node: &Node) -> bool {
        // The kernel ranks the members of a prefix above its last in 32 bits.
        let prefixes =
            binomial(node.candidates().len(), node.remaining().saturating_sub(LEAF_SIZE + 1));
        let growth = (node.candidates().len() as f64 / NARROW_NODE).powi(self.node_growth);
        let is_small = !search.is_pruning()
            || node.count() <= self.node_subsets
            || (node.count() <= self.node_subsets * growth
                && !search.holds_dependent_set(&[node.prefix(), node.candidates()].concat()));
        SEARCH_SIZES.contains(&node.remaining()) && prefixes < f64::from(u32::MAX) && is_small
    }
}

/// The work of sweeping `node`, if an adapter of this kind would take it whole. The device's is in
/// subsets, the idle places of its tiles included.
pub fn sweep_work(search: &Search<'_>, node: &Node, is_software: bool) -> Option<Outlook> {
    (node.remaining() == LEAF_SIZE || Tuning::of(is_software).wants(search, node)).then(|| {
        let segments = Segment::cover(0, node);
        let steps =
            segments.iter().map(|own| own.steps() as f64 + GROUP_STEPS * own.groups() as f64);
        Outlook {
            host: PACKING_WORK * (node.candidates().len().pow(2) / 2 + 20 * segments.len()) as f64,
            device: steps.sum::<f64>() * f64::from(TILE * TILE),
        }
    })
}

/// Searches in `first`, and goes on in `wide` if too much survives.
pub(crate) fn search(
    (context, label): (&Context, &str),
    (search, node): (&Search<'_>, Node),
    tuning: Tuning,
    first: Real,
    wide: Real,
) -> Result<()> {
    let mut dispatcher = Dispatcher {
        context,
        label,
        search,
        real: first,
        wide,
        steps: tuning.first_steps,
        tuning,
        gathered: (0..=*SEARCH_SIZES.end()).map(|_| Gathered::default()).collect(),
        ready: VecDeque::new(),
        flights: VecDeque::new(),
        spare_results: Vec::new(),
        last_landing: Instant::now(),
        recorded: Instant::now(),
    };
    let mut worker = Worker::default();
    search.walk(node, &mut worker, &mut dispatcher)?;
    dispatcher.finish(&mut worker)?;
    search.report(&mut worker);
    dispatcher.record_stage();
    Ok(())
}

/// Nodes that wait for enough company to fill a dispatch.
#[derive(Default)]
struct Gathered {
    parcel: Parcel,
    segments: VecDeque<Segment>,
    steps: u64,
}

struct InFlight {
    flight: Flight,
    readback: Readback,
    results: SurvivorBuffer,
    launched: Instant,
}

struct Dispatcher<'a> {
    context: &'a Context,
    label: &'a str,
    search: &'a Search<'a>,
    real: Real,
    wide: Real,
    tuning: Tuning,
    /// The size of the next dispatch.
    steps: u64,
    /// By the number of candidates that the nodes choose.
    gathered: Vec<Gathered>,
    ready: VecDeque<(Rc<Parcel>, VecDeque<Segment>)>,
    flights: VecDeque<InFlight>,
    spare_results: Vec<SurvivorBuffer>,
    last_landing: Instant,
    recorded: Instant,
}

impl Leaves for Dispatcher<'_> {
    fn wants(&self, node: &Node) -> bool {
        self.tuning.wants(self.search, node)
    }

    fn sweep(&mut self, node: &Node, worker: &mut Worker) -> Result<()> {
        let gathered = &mut self.gathered[node.remaining()];
        let segments = gathered.parcel.add(node.clone());
        gathered.steps += segments.iter().map(Segment::steps).sum::<u64>();
        gathered.segments.extend(segments);
        if gathered.steps >= self.steps || gathered.parcel.entries >= PARCEL_ENTRIES {
            self.release(node.remaining());
            self.launch_ready(worker)?;
        }
        Ok(())
    }
}

impl Dispatcher<'_> {
    fn release(&mut self, size: usize) {
        let Gathered { parcel, segments, .. } = std::mem::take(&mut self.gathered[size]);
        if !segments.is_empty() {
            self.ready.push_back((Rc::new(parcel), segments));
        }
    }

    fn finish(&mut self, worker: &mut Worker) -> Result<()> {
        SEARCH_SIZES.for_each(|size| self.release(size));
        self.launch_ready(worker)?;
        while !self.flights.is_empty() {
            self.land(worker)?;
            self.launch_ready(worker)?;
        }
        Ok(())
    }

    fn launch_ready(&mut self, worker: &mut Worker) -> Result<()> {
        while !self.ready.is_empty() && !self.search.should_stop(worker) {
            if self.flights.len() == IN_FLIGHT {
                self.land(worker)?;
            } else if let Some((parcel, mut waiting)) = self.ready.pop_front() {
                let segments = take(&mut waiting, self.steps);
                if !waiting.is_empty() {
                    self.ready.push_front((parcel.clone(), waiting));
                }
                let pipeline = self
                    .context
                    .pipeline(Kernel::Search(parcel.nodes[0].remaining()), self.real)?;
                let results = self
                    .spare_results
                    .pop()
                    .map_or_else(|| flight::survivor_buffer(self.context), Ok)?;
                let (flight, readback) = Flight::launch(
                    self.context,
                    &pipeline,
                    &results,
                    parcel,
                    segments,
                    self.search.threshold(),
                )?;
                self.flights.push_back(InFlight {
                    flight,
                    readback,
                    results,
                    launched: Instant::now(),
                });
            }
        }
        Ok(())
    }

    /// Waits for the oldest dispatch, and hands its survivors to the judge.
    fn land(&mut self, worker: &mut Worker) -> Result<()> {
        let Some(InFlight { flight, readback, results, launched }) = self.flights.pop_front()
        else {
            return Ok(());
        };
        let landing = flight.land(self.context, &results, readback)?;
        self.spare_results.push(results);
        let seconds = launched.max(self.last_landing).elapsed().as_secs_f64();
        self.last_landing = Instant::now();

        let (search, mut false_alarms) = (self.search, 0);
        for &record in &landing.records {
            let mut kept = false;
            flight.visit(record, |node, places| {
                if node.keeps(places, search.threshold()) {
                    kept = true;
                    search.offer(
                        node.prefix(),
                        places.iter().map(|&place| node.candidates()[place]),
                        worker,
                    );
                }
            });
            false_alarms += usize::from(!kept);
        }
        // A record also misses when the threshold has fallen since the launch.
        let false_alarms = false_alarms * landing.found / landing.records.len().max(1);
        let is_wasteful = false_alarms > FORGIVEN_FALSE_ALARMS
            && (false_alarms as f64 * FALSE_ALARM_SECONDS > seconds
                || false_alarms as u64 > flight.steps * HOPELESS_FALSE_ALARMS);
        if is_wasteful && flight.threshold == search.threshold() && self.real != self.wide {
            self.record_stage();
            self.real = self.wide;
        }

        let by_time = flight.steps as f64 * DISPATCH_TIME.as_secs_f64() / seconds;
        let by_survivors = flight.steps as f64 * (CAPACITY / 2) as f64 / landing.found as f64;
        // A dispatch that was not full says little about the time of a full one.
        let by_time = if seconds < DISPATCH_TIME.as_secs_f64() {
            by_time.max(self.steps as f64)
        } else {
            by_time.max(self.steps as f64 / 2.0)
        };
        self.steps = (by_time.min(by_survivors) as u64).clamp(1, MOST_STEPS.min(4 * self.steps));
        if landing.found > CAPACITY {
            // Nothing is ever cut off: the range is done again in smaller pieces.
            self.ready.push_front((flight.parcel, flight.segments.into()));
        } else {
            search.count_scored(flight.segments.iter().map(Segment::subsets).sum(), worker);
        }
        search.report(worker);
        Ok(())
    }

    fn record_stage(&mut self) {
        self.search.monitor().record("search", self.label, self.real.precision(), self.recorded);
        self.recorded = Instant::now();
    }
}

/// Removes segments of about `steps` in all from the front of `waiting`, and at least one.
fn take(waiting: &mut VecDeque<Segment>, steps: u64) -> Vec<Segment> {
    let (mut taken, mut room) = (Vec::new(), steps);
    while let Some(mut segment) = waiting.pop_front() {
        if segment.steps() > room
            && let Some(first) = segment.split_off(room)
        {
            waiting.push_front(segment);
            waiting.push_front(first);
            continue;
        }
        room = room.saturating_sub(segment.steps());
        taken.push(segment);
        if room <= steps / 16 {
            break;
        }
    }
    taken
}

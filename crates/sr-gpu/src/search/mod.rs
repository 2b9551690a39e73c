//! Exact search: the host walks the top of the tree, and keeps a few short dispatches in flight.

mod dispatch;
mod segment;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub(crate) use dispatch::flagged;
use dispatch::{CAPACITY, Dispatch, NodeBatch, RECORD_BYTES};
use segment::Segment;
use sr_core::Precision;
use sr_core::internal::{LEAF_SIZE, Leaves, Node, Outlook, Search, Worker, binomial};
use sr_model::Result;
use sr_shaders::{Kernel, Real, SEARCH_SIZES, TILE};

use crate::device::Gpu;
use crate::numbers::Arithmetic;
use crate::survivors::{Records, SurvivorBuffer};

const IN_FLIGHT: usize = 3;
/// Far below any driver's watchdog, and quick to tighten the threshold or to stop.
const DISPATCH_TIME: Duration = Duration::from_millis(10);
/// Keeps the number of workgroups, and 64 records a step, within 32 bits.
const MOST_STEPS: u64 = 1 << 25;
/// Matrix entries that are gathered before an upload.
const BATCH_ENTRIES: usize = 1 << 18;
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
#[derive(Clone, Copy)]
pub(crate) struct SearchProfile {
    /// The size of the first dispatch, which measures the speed and shows whether f32 will do.
    first_steps: u64,
    /// Larger nodes of up to [`NARROW_NODE`] candidates are split and bounded by the host.
    node_subsets: f64,
    /// The power of the candidates as which that size grows. Splitting costs the host their fourth,
    /// and wide nodes fill the kernel's tiles better; but a slow adapter needs all the pruning.
    node_growth: i32,
}

impl SearchProfile {
    pub(crate) fn of(is_software: bool) -> Self {
        match is_software {
            false => Self { first_steps: 1 << 19, node_subsets: 1e7, node_growth: 6 },
            true => Self { first_steps: 1 << 10, node_subsets: 2e4, node_growth: 2 },
        }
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
                && !search.holds_dependent_set(&[&node.prefix[..], node.candidates()].concat()));
        SEARCH_SIZES.contains(&node.remaining()) && prefixes < f64::from(u32::MAX) && is_small
    }
}

/// The work of sweeping `node`, if an adapter of this kind would take it whole. The device's is in
/// subsets, the idle places of its tiles included.
pub fn sweep_work(search: &Search<'_>, node: &Node, is_software: bool) -> Option<Outlook> {
    if node.remaining() != LEAF_SIZE && !SearchProfile::of(is_software).wants(search, node) {
        return None;
    }
    let segments = Segment::cover(0, node);
    let steps =
        segments.iter().map(|part| part.steps() as f64 + GROUP_STEPS * part.groups() as f64);
    let host = PACKING_WORK * (node.candidates().len().pow(2) / 2 + 20 * segments.len()) as f64;
    Some(Outlook { host, device: steps.sum::<f64>() * f64::from(TILE * TILE) })
}

/// Under `auto` precision, searches in f32 until too much survives.
pub(crate) fn search(gpu: &Gpu, search: &Search<'_>, node: Node) -> Result<()> {
    let mut dispatcher = Dispatcher {
        gpu,
        search,
        real: if gpu.precision == Precision::Auto { Real::F32 } else { gpu.screen_real() },
        steps: gpu.search_profile.first_steps,
        gathered: (0..=*SEARCH_SIZES.end()).map(|_| Gathered::default()).collect(),
        ready: VecDeque::new(),
        in_flight: VecDeque::new(),
        spare_results: Vec::new(),
        last_finished: Instant::now(),
        recorded: Instant::now(),
    };
    let mut worker = Worker::default();
    search.walk(node, &mut worker, &mut dispatcher)?;
    dispatcher.finish(&mut worker)?;
    search.report(&mut worker);
    dispatcher.record_stage();
    Ok(())
}

/// Nodes that do not yet fill a dispatch.
#[derive(Default)]
struct Gathered {
    batch: NodeBatch,
    segments: VecDeque<Segment>,
    steps: u64,
}

struct Dispatcher<'a> {
    gpu: &'a Gpu,
    search: &'a Search<'a>,
    real: Real,
    /// The size of the next dispatch.
    steps: u64,
    /// By the number of candidates that the nodes choose.
    gathered: Vec<Gathered>,
    ready: VecDeque<(Rc<NodeBatch>, VecDeque<Segment>)>,
    in_flight: VecDeque<Dispatch>,
    spare_results: Vec<SurvivorBuffer>,
    last_finished: Instant,
    recorded: Instant,
}

impl Leaves for Dispatcher<'_> {
    fn wants(&self, node: &Node) -> bool {
        self.gpu.search_profile.wants(self.search, node)
    }

    fn sweep(&mut self, node: &Node, worker: &mut Worker) -> Result<()> {
        let gathered = &mut self.gathered[node.remaining()];
        let segments = gathered.batch.add(node.clone());
        gathered.steps += segments.iter().map(Segment::steps).sum::<u64>();
        gathered.segments.extend(segments);
        if gathered.steps >= self.steps || gathered.batch.entries >= BATCH_ENTRIES {
            self.release(node.remaining());
            self.launch_ready(worker)?;
        }
        Ok(())
    }
}

impl Dispatcher<'_> {
    fn release(&mut self, size: usize) {
        let Gathered { batch, segments, .. } = std::mem::take(&mut self.gathered[size]);
        if !segments.is_empty() {
            self.ready.push_back((Rc::new(batch), segments));
        }
    }

    fn finish(&mut self, worker: &mut Worker) -> Result<()> {
        SEARCH_SIZES.for_each(|size| self.release(size));
        self.launch_ready(worker)?;
        while !self.in_flight.is_empty() {
            self.collect_oldest(worker)?;
            self.launch_ready(worker)?;
        }
        Ok(())
    }

    fn launch_ready(&mut self, worker: &mut Worker) -> Result<()> {
        while !self.ready.is_empty() && !self.search.should_stop(worker) {
            if self.in_flight.len() == IN_FLIGHT {
                self.collect_oldest(worker)?;
            } else if let Some((batch, mut waiting)) = self.ready.pop_front() {
                let segments = take(&mut waiting, self.steps);
                if !waiting.is_empty() {
                    self.ready.push_front((batch.clone(), waiting));
                }
                let kernel = Kernel::Search(batch.nodes[0].remaining());
                let (threshold, spare) = (self.search.threshold(), self.spare_results.pop());
                let pipeline = self.gpu.pipeline(kernel, self.real)?;
                let dispatch = Dispatch::launch(&pipeline, spare, batch, segments, threshold)?;
                self.in_flight.push_back(dispatch);
            }
        }
        Ok(())
    }

    /// Waits for the oldest dispatch, and hands its survivors to the judge.
    fn collect_oldest(&mut self, worker: &mut Worker) -> Result<()> {
        let Some(dispatch) = self.in_flight.pop_front() else { return Ok(()) };
        let Records { count, bytes } = dispatch.wait(&self.gpu.context)?;
        let seconds = dispatch.launched.max(self.last_finished).elapsed().as_secs_f64();
        self.last_finished = Instant::now();

        let (search, mut false_alarms) = (self.search, 0);
        let records = bytes.chunks_exact(RECORD_BYTES);
        for record in records.clone() {
            let mut kept = false;
            dispatch.visit(record, |node, places| {
                if node.keeps(places, search.threshold()) {
                    kept = true;
                    let members = places.iter().map(|&place| node.candidates()[place]);
                    search.offer(&node.prefix, members, worker);
                }
            });
            false_alarms += usize::from(!kept);
        }
        // A record also misses when the threshold has fallen since the launch.
        let false_alarms = false_alarms * count / records.len().max(1);
        let is_wasteful = false_alarms > FORGIVEN_FALSE_ALARMS
            && (false_alarms as f64 * FALSE_ALARM_SECONDS > seconds
                || false_alarms as u64 > dispatch.steps * HOPELESS_FALSE_ALARMS);
        let wide = self.gpu.screen_real();
        if is_wasteful && dispatch.threshold == search.threshold() && self.real != wide {
            self.record_stage();
            self.real = wide;
        }

        let by_time = dispatch.steps as f64 * DISPATCH_TIME.as_secs_f64() / seconds;
        let by_survivors = dispatch.steps as f64 * (CAPACITY / 2) as f64 / count as f64;
        // A dispatch that was not full says little about the time of a full one.
        let is_short = seconds < DISPATCH_TIME.as_secs_f64();
        let by_time = by_time.max(self.steps as f64 / if is_short { 1.0 } else { 2.0 });
        self.steps = (by_time.min(by_survivors) as u64).clamp(1, MOST_STEPS.min(4 * self.steps));
        self.spare_results.push(dispatch.results);
        if count > CAPACITY {
            // Nothing is ever cut off: the range is done again in smaller pieces.
            self.ready.push_front((dispatch.batch, dispatch.segments.into()));
        } else {
            search.count_scored(dispatch.segments.iter().map(Segment::subsets).sum(), worker);
        }
        search.report(worker);
        Ok(())
    }

    fn record_stage(&mut self) {
        let since = std::mem::replace(&mut self.recorded, Instant::now());
        self.search.monitor().record("search", &self.gpu.label, self.real.precision(), since);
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

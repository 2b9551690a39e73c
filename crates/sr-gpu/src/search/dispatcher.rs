//! The queue of one search's dispatches: their size, their precision and their survivors.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sr_core::Precision;
use sr_core::internal::{Search, Worker};
use sr_model::{ErrorKind, Result};
use sr_shaders::{Kernel, Real};

use super::dispatch::{CAPACITY, Dispatch, NodeBatch, RECORD_BYTES};
use super::segment::Segment;
use crate::context::Pipeline;
use crate::device::Gpu;
use crate::numbers::Arithmetic;
use crate::survivors::{Records, SurvivorBuffer};

const IN_FLIGHT: usize = 3;
/// Far below any driver's watchdog, and quick to tighten the threshold or to stop.
const DISPATCH_TIME: Duration = Duration::from_millis(10);
/// Keeps the number of workgroups, and 64 records a step, within 32 bits.
const MOST_STEPS: u64 = 1 << 25;
/// The host's time for finding that a record holds no survivor in f64.
const FALSE_ALARM_SECONDS: f64 = 1e-6;
const FORGIVEN_FALSE_ALARMS: usize = 128;
/// So many of a step's 64 records are too many at any speed of the device.
const HOPELESS_FALSE_ALARMS: u64 = 8;

/// The kernel that chooses `size` candidates, unless the fit will not wait for its compiler.
pub(super) fn ready_kernel(gpu: &Gpu, size: usize, real: Real) -> Result<Option<Pipeline>> {
    match gpu.pipeline(Kernel::Search(size), real) {
        Err(cause) if cause.kind() == ErrorKind::Cancelled => Ok(None),
        pipeline => pipeline.map(Some),
    }
}

/// Segments that wait for a dispatch, and a kernel that can sweep them.
pub(super) struct Waiting {
    pub(super) batch: Arc<NodeBatch>,
    pub(super) segments: VecDeque<Segment>,
    pub(super) pipeline: Pipeline,
}

pub(super) struct Dispatcher<'a> {
    gpu: &'a Gpu,
    search: &'a Search<'a>,
    /// Under `auto` precision it is f32, until too much survives.
    pub(super) real: Real,
    /// The size of the next dispatch.
    pub(super) steps: u64,
    waiting: VecDeque<Waiting>,
    in_flight: VecDeque<Dispatch>,
    spare_results: Vec<SurvivorBuffer>,
    last_finished: Instant,
    recorded: Instant,
}

impl<'a> Dispatcher<'a> {
    pub(super) fn new(gpu: &'a Gpu, search: &'a Search<'a>) -> Self {
        Self {
            gpu,
            search,
            real: if gpu.precision == Precision::Auto { Real::F32 } else { gpu.screen_real() },
            steps: gpu.search_profile.first_steps,
            waiting: VecDeque::new(),
            in_flight: VecDeque::new(),
            spare_results: Vec::new(),
            last_finished: Instant::now(),
            recorded: Instant::now(),
        }
    }

    /// Returns once all of `more` is in flight.
    pub(super) fn submit(&mut self, more: Waiting, worker: &mut Worker) -> Result<()> {
        self.waiting.push_back(more);
        self.launch_waiting(worker)
    }

    pub(super) fn finish(&mut self, worker: &mut Worker) -> Result<()> {
        while !self.in_flight.is_empty() {
            self.collect_oldest(worker)?;
            self.launch_waiting(worker)?;
        }
        Ok(())
    }

    fn launch_waiting(&mut self, worker: &mut Worker) -> Result<()> {
        while !self.waiting.is_empty() && !self.search.should_stop(worker) {
            if self.in_flight.len() == IN_FLIGHT {
                self.collect_oldest(worker)?;
            } else if let Some(mut next) = self.waiting.pop_front() {
                if next.pipeline.real != self.real {
                    next.pipeline = ready_kernel(self.gpu, next.batch.size(), self.real)?
                        .unwrap_or(next.pipeline);
                }
                let segments = take(&mut next.segments, self.steps);
                let (threshold, spare) = (self.search.threshold(), self.spare_results.pop());
                let dispatch = Dispatch::launch(
                    &next.pipeline,
                    spare,
                    next.batch.clone(),
                    segments,
                    threshold,
                )?;
                self.in_flight.push_back(dispatch);
                if !next.segments.is_empty() {
                    self.waiting.push_front(next);
                }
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
        if is_wasteful && dispatch.threshold == search.threshold() {
            self.real = wide;
        }
        let since = std::mem::replace(&mut self.recorded, Instant::now());
        search.monitor().record(
            "search",
            &self.gpu.label,
            dispatch.pipeline.real.precision(),
            since,
        );

        let by_time = dispatch.steps as f64 * DISPATCH_TIME.as_secs_f64() / seconds;
        let by_survivors = dispatch.steps as f64 * (CAPACITY / 2) as f64 / count as f64;
        // A dispatch that was not full says little about the time of a full one.
        let is_short = seconds < DISPATCH_TIME.as_secs_f64();
        let by_time = by_time.max(self.steps as f64 / if is_short { 1.0 } else { 2.0 });
        self.steps = (by_time.min(by_survivors) as u64).clamp(1, MOST_STEPS.min(4 * self.steps));
        self.spare_results.push(dispatch.results);
        if count > CAPACITY {
            // Nothing is ever cut off: the range is done again in smaller pieces.
            let Dispatch { batch, segments, pipeline, .. } = dispatch;
            self.waiting.push_front(Waiting { batch, segments: segments.into(), pipeline });
        } else {
            search.count_scored(dispatch.segments.iter().map(Segment::subsets).sum(), worker);
        }
        search.report(worker);
        Ok(())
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

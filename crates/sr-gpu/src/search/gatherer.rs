//! One thread's nodes, which it gathers and packs until they fill a dispatch.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use sr_core::internal::{Leaves, Node, Search, Worker, lock};
use sr_model::Result;
use sr_shaders::{Real, SEARCH_SIZES};

use super::dispatch::NodeBatch;
use super::dispatcher::{Dispatcher, Waiting, ready_kernel};
use super::segment::Segment;
use crate::context::Pipeline;
use crate::device::Gpu;

/// Matrix entries that are gathered before an upload.
const BATCH_ENTRIES: usize = 1 << 18;

/// Nodes that choose the same number of candidates, and their kernel.
struct Gathered {
    batch: NodeBatch,
    segments: VecDeque<Segment>,
    steps: u64,
    pipeline: Pipeline,
}

impl Gathered {
    fn add(&mut self, node: Node) {
        let segments = self.batch.add(node);
        self.steps += segments.iter().map(Segment::steps).sum::<u64>();
        self.segments.extend(segments);
    }
}

pub(super) struct Gatherer<'a, 'b> {
    gpu: &'a Gpu,
    search: &'a Search<'a>,
    dispatcher: &'b Mutex<Dispatcher<'a>>,
    /// The dispatcher's arithmetic and size, when it was last seen.
    real: Real,
    steps: u64,
    /// By the number of candidates that the nodes choose.
    gathered: Vec<Option<Gathered>>,
}

impl<'a, 'b> Gatherer<'a, 'b> {
    pub(super) fn new(
        gpu: &'a Gpu,
        search: &'a Search<'a>,
        dispatcher: &'b Mutex<Dispatcher<'a>>,
    ) -> Self {
        let Dispatcher { real, steps, .. } = *lock(dispatcher);
        let gathered = (0..=*SEARCH_SIZES.end()).map(|_| None).collect();
        Self { gpu, search, dispatcher, real, steps, gathered }
    }

    /// Takes the nodes that `other` has left over, so that they share its dispatches.
    pub(super) fn absorb(&mut self, other: Self) {
        for pair in self.gathered.iter_mut().zip(other.gathered) {
            match pair {
                (Some(own), Some(more)) => {
                    more.batch.nodes.into_iter().for_each(|node| own.add(node))
                }
                (own @ None, more) => *own = more,
                (Some(_), None) => {}
            }
        }
    }

    pub(super) fn flush(&mut self, worker: &mut Worker) -> Result<()> {
        SEARCH_SIZES.into_iter().try_for_each(|size| self.release(size, worker))
    }

    fn release(&mut self, size: usize, worker: &mut Worker) -> Result<()> {
        let Some(Gathered { batch, segments, pipeline, .. }) = self.gathered[size].take() else {
            return Ok(());
        };
        // Packed here, it does not hold up the other threads.
        batch.buffer(&pipeline.context, pipeline.real)?;
        let mut dispatcher = lock(self.dispatcher);
        dispatcher.submit(Waiting { batch: Arc::new(batch), segments, pipeline }, worker)?;
        (self.real, self.steps) = (dispatcher.real, dispatcher.steps);
        Ok(())
    }
}

impl Leaves for Gatherer<'_, '_> {
    fn take(&mut self, node: &Node, worker: &mut Worker) -> Result<bool> {
        if !self.gpu.search_profile.wants(self.search, node) {
            return Ok(false);
        }
        let (size, slot) = (node.remaining(), &mut self.gathered[node.remaining()]);
        if slot.is_none() {
            let empty = |pipeline| Gathered {
                batch: NodeBatch::default(),
                segments: VecDeque::new(),
                steps: 0,
                pipeline,
            };
            *slot = ready_kernel(self.gpu, size, self.real)?.map(empty);
        }
        let Some(gathered) = slot else { return Ok(false) };
        gathered.add(node.clone());
        if gathered.steps >= self.steps || gathered.batch.entries >= BATCH_ENTRIES {
            self.release(size, worker)?;
        }
        Ok(true)
    }
}

//! The buffer into which a kernel compacts its survivors.

use sr_model::Result;
use wgpu::{Buffer, CommandEncoder};

use crate::context::{Context, Pipeline, Readback};

/// The count of work done, and of survivors found.
const HEADER_BYTES: usize = 8;
/// Records that come back with the header. More take a second trip.
const EXPECTED_RECORDS: usize = 256;

pub(crate) struct SurvivorBuffer {
    pub(crate) buffer: Buffer,
    pub(crate) capacity: usize,
    record_bytes: usize,
}

/// What a dispatch kept.
pub(crate) struct Records {
    /// It can pass the capacity, and then `bytes` holds only a sample.
    pub(crate) count: usize,
    pub(crate) bytes: Vec<u8>,
}

impl SurvivorBuffer {
    pub(crate) fn new(context: &Context, capacity: usize, record_bytes: usize) -> Result<Self> {
        let buffer = context.zeroed(HEADER_BYTES + capacity * record_bytes)?;
        Ok(Self { buffer, capacity, record_bytes })
    }

    /// Empties it, and submits a dispatch that has it among its `buffers`.
    pub(crate) fn fill(&self, pipeline: &Pipeline, buffers: &[&Buffer], groups: usize) -> Readback {
        let mut commands = pipeline.context.commands();
        commands.clear_buffer(&self.buffer, 0, Some(HEADER_BYTES as u64));
        pipeline.record(&mut commands, buffers, groups, 1);
        self.read(&pipeline.context, commands, EXPECTED_RECORDS.min(self.capacity))
    }

    fn read(&self, context: &Context, commands: CommandEncoder, records: usize) -> Readback {
        context.submit(commands, &[(&self.buffer, HEADER_BYTES + records * self.record_bytes)])
    }

    /// Waits for a dispatch that was `given` so many units of work.
    pub(crate) fn wait(&self, context: &Context, copy: &Readback, given: u64) -> Result<Records> {
        let mut bytes = context.wait(copy)?;
        context.check_work(&bytes, given)?;
        let count = bytemuck::pod_read_unaligned::<u32>(&bytes[4..HEADER_BYTES]) as usize;
        if (EXPECTED_RECORDS + 1..=self.capacity).contains(&count) {
            bytes = context.wait(&self.read(context, context.commands(), count))?;
            // Metal does not report a failed copy, which leaves zeros.
            context.check_work(&bytes, given)?;
        }
        bytes.drain(..HEADER_BYTES);
        bytes.truncate(count.saturating_mul(self.record_bytes));
        Ok(Records { count, bytes })
    }
}

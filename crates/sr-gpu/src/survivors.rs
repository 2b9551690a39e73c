//! The buffer into which a kernel compacts its survivors.

use sr_model::Result;
use wgpu::{Buffer, CommandEncoder};

use crate::context::{Context, Readback};
use crate::numbers::words;

/// The count of work done, and of survivors found.
const HEADER_BYTES: usize = 8;
/// Records that come back with the header. More take a second trip.
const EXPECTED_RECORDS: usize = 256;

pub(crate) struct SurvivorBuffer {
    pub(crate) buffer: Buffer,
    pub(crate) capacity: usize,
    record_bytes: usize,
}

/// What a dispatch found.
pub(crate) struct Found {
    /// It can pass the capacity, and then `records` holds only a sample.
    pub(crate) count: usize,
    pub(crate) records: Vec<u8>,
}

impl SurvivorBuffer {
    pub(crate) fn new(context: &Context, capacity: usize, record_bytes: usize) -> Result<Self> {
        Ok(Self {
            buffer: context.zeroed(HEADER_BYTES + capacity * record_bytes)?,
            capacity,
            record_bytes,
        })
    }

    /// Commands that begin by emptying it.
    pub(crate) fn commands(&self, context: &Context) -> CommandEncoder {
        let mut commands = context.commands();
        commands.clear_buffer(&self.buffer, 0, Some(HEADER_BYTES as u64));
        commands
    }

    pub(crate) fn submit(&self, context: &Context, commands: CommandEncoder) -> Readback {
        self.read(context, commands, EXPECTED_RECORDS.min(self.capacity))
    }

    fn read(&self, context: &Context, commands: CommandEncoder, records: usize) -> Readback {
        context.submit(commands, &[(&self.buffer, HEADER_BYTES + records * self.record_bytes)])
    }

    /// Waits for a dispatch that was `given` so many units of work.
    pub(crate) fn collect(
        &self,
        context: &Context,
        readback: Readback,
        given: u64,
    ) -> Result<Found> {
        let mut bytes = context.wait(readback)?;
        let header: Vec<u32> = words(&bytes[..HEADER_BYTES]).collect();
        context.check_work(header[0], given)?;
        let count = header[1] as usize;
        if (EXPECTED_RECORDS + 1..=self.capacity).contains(&count) {
            bytes = context.wait(self.read(context, context.commands(), count))?;
        }
        bytes.drain(..HEADER_BYTES);
        bytes.truncate(count.saturating_mul(self.record_bytes));
        Ok(Found { count, records: bytes })
    }
}

//! Scoring a batch: one dispatch factorises every subset, and only survivors are read back.

use sr_core::internal::{Batch, Side, Survivor};
use sr_model::Result;

use crate::gram::Resident;
use crate::numbers::{Arithmetic, Encoder, words};
use crate::survivors::SurvivorBuffer;

/// Multiplies in one dispatch, so that it stays short on any adapter of the kind.
const HARDWARE_WORK: usize = 1 << 31;
const SOFTWARE_WORK: usize = 1 << 27;
const MOST_LISTED_INDICES: usize = 1 << 23;
const MOST_SURVIVORS: usize = 1 << 20;
const USUAL_SURVIVORS: usize = 1 << 14;
/// Above every bound, since the target has unit norm.
const KEEP_ALL: f64 = 1e6;

impl Resident<'_> {
    pub(crate) fn score(&self, batch: Batch, side: Side, threshold: f64) -> Result<Vec<Survivor>> {
        let Self { pipeline, gram, buffer } = self;
        let (context, real, size) = (&pipeline.context, pipeline.real, batch.size());
        let shift = gram.shift(side, size, size, real.roundoff());
        let limit = (threshold / shift.scale * (1.0 + 4.0 * real.roundoff())).min(KEEP_ALL);
        let binomials = context.binomials()?;
        let work = if context.info.software { SOFTWARE_WORK } else { HARDWARE_WORK };
        let mut most = work / ((size + 3).pow(3) / 6);
        if matches!(batch, Batch::Listed { .. }) {
            most = most.min(MOST_LISTED_INDICES / size);
        }
        let mut capacity = USUAL_SURVIVORS;
        if limit == KEEP_ALL {
            (most, capacity) = (most.min(MOST_SURVIVORS), MOST_SURVIVORS);
        }

        let (mut survivors, mut start) = (Vec::new(), 0);
        while start < batch.count() {
            let part = batch.part(start, most);
            let (listed, first): (&[u32], u64) = match part {
                Batch::Listed { subsets, .. } => (subsets, 0),
                Batch::Ranked { first, .. } => (&[], first),
            };
            let (count, is_listed) = (part.count(), usize::from(!listed.is_empty()));
            let results = SurvivorBuffer::new(context, capacity.min(count), 2 * real.bytes())?;
            let mut params = Encoder::new(real);
            params.reals([shift.base, shift.doubt_factor, limit]);
            params.words([0, results.capacity, count, size, gram.candidates(), is_listed]);
            params.words([first as u32 as usize, (first >> 32) as usize]);
            let (params, listed) = (context.upload(params.finish())?, context.upload(listed)?);

            let buffers = [&params, buffer, &results.buffer, &binomials, &listed];
            let groups = count.div_ceil(pipeline.batch_threads as usize);
            let readback = results.fill(pipeline, &buffers, groups);
            let records = results.wait(context, &readback, count as u64)?;
            if records.count > results.capacity {
                // Nothing is ever cut off: the part is done again, smaller and with more room.
                if capacity == MOST_SURVIVORS {
                    most = count / 2;
                }
                capacity = MOST_SURVIVORS;
                continue;
            }
            for record in records.bytes.chunks_exact(2 * real.bytes()) {
                let (bound, index) = record.split_at(real.bytes());
                for (bound, index) in real.decode(bound).zip(words(index)) {
                    let (index, bound) = (start + index as usize, bound * shift.scale);
                    survivors.push(Survivor { index, bound });
                }
            }
            start += count;
        }
        Ok(survivors)
    }
}

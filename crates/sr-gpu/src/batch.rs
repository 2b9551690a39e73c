//! Scoring a batch: one dispatch factorises every subset, and only survivors are read back.

use sr_core::internal::{Batch, Side, Survivor};
use sr_model::Result;

use crate::context::{Context, Pipeline};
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

pub(crate) fn score(
    context: &Context,
    pipeline: &Pipeline,
    resident: Resident<'_>,
    batch: Batch<'_>,
    side: Side,
    threshold: f64,
) -> Result<Vec<Survivor>> {
    let (real, size, candidates) = (pipeline.real, batch.size(), resident.gram.candidates());
    let shift = resident.gram.shift(side, size, size, real.roundoff());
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
        let results = SurvivorBuffer::new(context, capacity.min(part.count()), 2 * real.bytes())?;
        let mut params = Encoder::new(real);
        params.reals([shift.base, shift.doubt_factor, limit]);
        params.words([
            0,
            results.capacity,
            part.count(),
            size,
            candidates,
            usize::from(!listed.is_empty()),
        ]);
        params.words([first as u32 as usize, (first >> 32) as usize]);
        let (params, listed) =
            (context.upload(params.finish())?, context.upload(bytemuck::cast_slice(listed))?);

        let mut commands = results.commands(context);
        let buffers = [&params, resident.buffer, &results.buffer, &binomials, &listed];
        let groups = part.count().div_ceil(pipeline.batch_threads as usize);
        context.dispatch(&mut commands, pipeline, &buffers, groups, 1);
        let found =
            results.collect(context, results.submit(context, commands), part.count() as u64)?;
        if found.count > results.capacity {
            // Nothing is ever cut off: the part is done again, smaller and with more room.
            if capacity == MOST_SURVIVORS {
                most = part.count() / 2;
            }
            capacity = MOST_SURVIVORS;
            continue;
        }
        for record in found.records.chunks_exact(2 * real.bytes()) {
            let (bound, index) = record.split_at(real.bytes());
            let survivor = |(bound, index): (f64, u32)| Survivor {
                index: start + index as usize,
                bound: bound * shift.scale,
            };
            survivors.extend(real.decode(bound).zip(words(index)).map(survivor));
        }
        start += part.count();
    }
    Ok(survivors)
}

//! Passes over a factored library. The device holds only the raw series, and makes the terms.

use std::ops::Range;

use sr_core::internal::{
    Correlations, FactoredLibrary, Monitor, Pass, Power, Series, Tally, Tiling,
};
use sr_model::Result;
use sr_model::internal::cancelled_reading;
use sr_shaders::{GRAM_DEPTH, Real, STRIPE, TILE, TILE_THREADS};
use wgpu::Buffer;

use crate::context::{Context, Pipeline};
use crate::numbers::{Arithmetic, Encoder, words};

/// With the stripe's rows, this keeps a dispatch short on a slow adapter.
const GROUPS_PER_DISPATCH: usize = 2048;
/// More lanes fill a device better, but each is one more rounding.
const MOST_LANES: usize = 128;
/// The most bytes of series in one buffer.
pub(crate) const CHUNK_BYTES: usize = 64 << 20;

/// A library on the device.
pub(crate) struct Uploaded {
    plan: Buffer,
    chunks: Vec<Chunk>,
    terms: usize,
    tiles: usize,
    roundings: usize,
}

/// Some rows, and as much of each series as they read.
struct Chunk {
    rows: Range<usize>,
    extent: usize,
    series: Buffer,
    times: Buffer,
}

fn whole_steps(rows: usize) -> usize {
    rows.next_multiple_of(GRAM_DEPTH as usize)
}

impl Uploaded {
    pub(crate) fn new(
        context: &Context,
        real: Real,
        products: &FactoredLibrary<'_>,
        chunk_bytes: usize,
    ) -> Result<Self> {
        let tiling = products.tiling(TILE as usize, TILE as usize, |_| ());
        let (series, history) = products.series_and_history();
        let span =
            (chunk_bytes / real.bytes() / series).saturating_sub(history).max(history / 4 + 1);
        let (mut chunks, mut start) = (Vec::new(), 0);
        while let Some(first) = products.times.get(start) {
            let end = products.times.partition_point(|&time| time < first + span);
            chunks.push(Chunk::new(context, real, products, start..end)?);
            start = end;
        }
        Ok(Self {
            plan: context.upload(bytemuck::cast_slice(&plan(products, &tiling)))?,
            chunks,
            terms: products.terms.len(),
            tiles: tiling.corners.len(),
            roundings: products.roundings(),
        })
    }

    pub(crate) fn correlate(
        &self,
        context: &Context,
        pipeline: &Pipeline,
        pass: Pass<'_>,
        monitor: &Monitor,
    ) -> Result<Correlations> {
        let (real, stripe) = (pipeline.real, STRIPE as usize);
        let lanes = (GROUPS_PER_DISPATCH / self.tiles)
            .min(pass.vector.len().div_ceil(stripe))
            .clamp(1, MOST_LANES);
        let entries = self.terms + lanes * self.tiles * (TILE * TILE) as usize;
        let (results, done) = (context.zeroed(entries * real.bytes())?, context.zeroed(4)?);
        let (mut given, mut rounds) = (self.terms as u64, 0);
        let record = |chunk: &Chunk, vector: &Buffer, gathers: bool, place: [usize; 3], groups| {
            let flags = [false, gathers, pass.power == Power::Second].map(usize::from);
            let mut params = Encoder::new(real);
            params.words(flags).words([self.terms, self.tiles, lanes]).words(place);
            let params = context.upload(params.words([chunk.extent]).finish())?;
            let buffers =
                [&params, &self.plan, &chunk.series, &chunk.times, vector, &results, &done];
            let mut commands = context.commands();
            context.dispatch(&mut commands, pipeline, &buffers, groups, 1);
            Ok(commands)
        };

        // One submission is always waiting, so that the device does not idle and a stop is prompt.
        let mut running = None;
        for chunk in &self.chunks {
            let (start, end) =
                (chunk.rows.start.max(pass.first_row), chunk.rows.end.min(pass.rows().end));
            if start >= end {
                continue;
            }
            let rows = start - chunk.rows.start..end - chunk.rows.start;
            let mut padded = vec![0.0; whole_steps(rows.end)];
            padded[rows.clone()]
                .copy_from_slice(&pass.vector[start - pass.first_row..][..rows.len()]);
            let rows = rows.start - rows.start % GRAM_DEPTH as usize..padded.len();
            let part = context.upload(Encoder::new(real).reals(padded).finish())?;
            for first_row in rows.clone().step_by(lanes * stripe) {
                let end_row = rows.end.min(first_row + lanes * stripe);
                for first_tile in (0..self.tiles).step_by(GROUPS_PER_DISPATCH) {
                    if monitor.is_cancelled() {
                        return Err(cancelled_reading());
                    }
                    let tiles = GROUPS_PER_DISPATCH.min(self.tiles - first_tile);
                    let place = [first_tile, first_row, end_row];
                    let commands = record(chunk, &part, false, place, tiles * lanes)?;
                    if let Some(earlier) = running.replace(context.submit(commands, &[])) {
                        context.wait(earlier)?;
                    }
                    given += (tiles * (end_row - first_row)) as u64;
                }
                let count = (end_row - first_row) as f64;
                monitor.advance(Tally { scored: count, pruned: 0.0, work: count });
                rounds += 1;
            }
        }
        let (last, groups) = (&self.chunks[0], self.terms.div_ceil(TILE_THREADS as usize));
        let commands = record(last, &last.series, true, [0; 3], groups)?;
        let bytes = self.terms * real.bytes();
        let result = context.wait(context.submit(commands, &[(&results, bytes), (&done, 4)]))?;
        context.check_work(words(&result[bytes..]).sum(), given)?;
        Ok(Correlations {
            values: real.decode(&result[..bytes]).collect(),
            error: (stripe + rounds + lanes + self.roundings) as f64 * real.roundoff(),
            // A device may flush to zero what is too small for a normal number.
            underflow: if real == Real::F64 { 1e-300 } else { 1e-36 * self.roundings as f64 },
        })
    }
}

impl Chunk {
    fn new(
        context: &Context,
        real: Real,
        products: &FactoredLibrary<'_>,
        rows: Range<usize>,
    ) -> Result<Self> {
        let Series { values, extent, origin } = products.series(rows.clone(), |value| value);
        // The vector is zero on the rows of padding, so they may read any place.
        let times = products.times[rows.clone()].iter().cycle();
        let padded = times.map(|time| time - origin);
        Ok(Self {
            series: context.upload(Encoder::new(real).reals(values).finish())?,
            times: context
                .upload(Encoder::new(real).words(padded.take(whole_steps(rows.len()))).finish())?,
            rows,
            extent,
        })
    }
}

/// The kernel's `plan`.
fn plan(products: &FactoredLibrary<'_>, tiling: &Tiling) -> Vec<u32> {
    let first_atom = tiling.slots.len() + 2 * tiling.corners.len() * TILE_THREADS as usize;
    let mut atoms: Vec<u32> = Vec::new();
    let ranges = [&products.lefts, &products.rights].map(|halves| {
        let append = |half: &Vec<u32>| {
            let (start, taps) =
                (atoms.len(), half.iter().map(|&atom| products.taps[atom as usize]));
            atoms.extend(taps.flat_map(|tap| [tap.series as u32, tap.lag as u32]));
            [start, atoms.len()].map(|place| (first_atom + place) as u32)
        };
        halves.iter().map(append).collect::<Vec<[u32; 2]>>()
    });
    let mut plan = tiling.slots.clone();
    for corner in &tiling.corners {
        for (first, ranges) in corner.iter().zip(&ranges) {
            let range = |half: u32| ranges.get(half as usize).copied().unwrap_or_default();
            plan.extend((*first..first + TILE).flat_map(range));
        }
    }
    plan.extend(atoms);
    plan
}

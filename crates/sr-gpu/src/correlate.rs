//! Passes over a factored library. The device holds only the raw series, and makes the terms.

use std::ops::Range;

use sr_core::internal::{Correlations, FactoredLibrary, Monitor, Pass, Power, Series, Tally};
use sr_model::Result;
use sr_shaders::{GRAM_DEPTH, Real, STRIPE, TILE, TILE_THREADS};
use wgpu::Buffer;

use crate::context::Pipeline;
use crate::numbers::Arithmetic;

/// With the stripe's rows, this keeps a dispatch short on a slow adapter.
const GROUPS_PER_DISPATCH: usize = 2048;
/// More lanes fill a device better, but each is one more rounding.
const MOST_LANES: usize = 128;
/// The most bytes of series in one buffer.
pub(crate) const CHUNK_BYTES: usize = 64 << 20;

/// A library on the device, and the kernel that reads it.
pub(crate) struct Uploaded {
    pipeline: Pipeline,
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
    /// No chunk has many more than `bytes` of series.
    pub(crate) fn new(
        pipeline: &Pipeline,
        library: &FactoredLibrary,
        bytes: usize,
    ) -> Result<Self> {
        let tiling = library.tiling(TILE as usize, TILE as usize, usize::MAX);
        let (series, history) = library.series_and_history();
        let span =
            (bytes / pipeline.real.bytes() / series).saturating_sub(history).max(history / 4 + 1);
        let (mut chunks, mut start) = (Vec::new(), 0);
        while let Some(first) = library.times.get(start) {
            let rows = start..library.times.partition_point(|&time| time < first + span);
            start = rows.end;
            let Series { values, extent, origin } = library.series(rows.clone(), |value| value);
            // The vector is zero on the rows of padding, so they may read any place.
            let times = library.times[rows.clone()].iter().cycle().take(whole_steps(rows.len()));
            let series = pipeline.upload_reals(values)?;
            let times = pipeline.upload_words(times.map(|time| time - origin))?;
            chunks.push(Chunk { rows, extent, series, times });
        }
        Ok(Self {
            pipeline: pipeline.clone(),
            plan: pipeline.context.upload(&plan(library, &tiling.corners, &tiling.slots))?,
            chunks,
            terms: library.terms.len(),
            tiles: tiling.corners.len(),
            roundings: library.roundings(),
        })
    }

    pub(crate) fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let pipeline = &self.pipeline;
        let (context, real, stripe) = (&pipeline.context, pipeline.real, STRIPE as usize);
        let stripes = pass.vector.len().div_ceil(stripe);
        let lanes = (GROUPS_PER_DISPATCH / self.tiles).min(stripes).clamp(1, MOST_LANES);
        let entries = self.terms + lanes * self.tiles * (TILE * TILE) as usize;
        let (results, done) = (context.zeroed(entries * real.bytes())?, context.zeroed(4)?);
        let (mut given, mut rounds) = (self.terms as u64, 0);
        let record = |chunk: &Chunk, vector: &Buffer, gathers: bool, place: [usize; 3], groups| {
            let flags = [false, gathers, pass.power == Power::Second].map(usize::from);
            let sizes = [self.terms, self.tiles, lanes];
            let params =
                pipeline.upload_words([&flags[..], &sizes, &place, &[chunk.extent]].concat())?;
            let buffers =
                [&params, &self.plan, &chunk.series, &chunk.times, vector, &results, &done];
            Ok(pipeline.dispatch(&buffers, groups))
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
            let part = pipeline.upload_reals(padded)?;
            for first_row in rows.clone().step_by(lanes * stripe) {
                let end_row = rows.end.min(first_row + lanes * stripe);
                for first_tile in (0..self.tiles).step_by(GROUPS_PER_DISPATCH) {
                    monitor.check()?;
                    let tiles = GROUPS_PER_DISPATCH.min(self.tiles - first_tile);
                    let place = [first_tile, first_row, end_row];
                    let commands = record(chunk, &part, false, place, tiles * lanes)?;
                    if let Some(earlier) = running.replace(context.submit(commands, &[])) {
                        context.wait(&earlier)?;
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
        let result = context.run(commands, &[(&results, bytes), (&done, 4)])?;
        context.check_work(&result[bytes..], given)?;
        Ok(Correlations {
            values: real.decode(&result[..bytes]).collect(),
            error: (stripe + rounds + lanes + self.roundings) as f64 * real.roundoff(),
            // A device may flush to zero what is too small for a normal number.
            underflow: if real == Real::F64 { 1e-300 } else { 1e-36 * self.roundings as f64 },
        })
    }
}

/// The kernel's `plan`.
fn plan(library: &FactoredLibrary<'_>, corners: &[[u32; 2]], slots: &[u32]) -> Vec<u32> {
    let first_atom = slots.len() + 2 * corners.len() * TILE_THREADS as usize;
    let mut atoms: Vec<u32> = Vec::new();
    let ranges = [&library.lefts, &library.rights].map(|halves| {
        let append = |half: &Vec<u32>| {
            let (start, taps) = (atoms.len(), half.iter().map(|&atom| library.taps[atom as usize]));
            atoms.extend(taps.flat_map(|tap| [tap.series as u32, tap.lag as u32]));
            [start, atoms.len()].map(|place| (first_atom + place) as u32)
        };
        halves.iter().map(append).collect::<Vec<[u32; 2]>>()
    });
    let mut plan = slots.to_vec();
    for corner in corners {
        for (first, ranges) in corner.iter().zip(&ranges) {
            let range = |half: u32| ranges.get(half as usize).copied().unwrap_or_default();
            plan.extend((*first..first + TILE).flat_map(range));
        }
    }
    plan.extend(atoms);
    plan
}

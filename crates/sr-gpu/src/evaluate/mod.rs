//! Any terms, evaluated on the device from raw columns, each with a bound on its error.

mod code;
mod self_test;

use std::collections::HashMap;
use std::ops::Range;

use sr_core::internal::{Matrix, Mixing, Monitor, ROUNDOFF, RawColumns, Scanned};
use sr_model::Result;
use sr_model::internal::{Term, Variable};
use sr_shaders::{EVALUATE_THREADS, Real};
use wgpu::Buffer;

use self::code::{Code, representable};
pub(crate) use self::self_test::passes;
use crate::context::Pipeline;
use crate::numbers::{Arithmetic, Encoder};

const STRIPE: usize = sr_shaders::STRIPE as usize;
/// The most rows, and values, in one buffer.
const CHUNK_ROWS: usize = 64 * STRIPE;
const CHUNK_VALUES: usize = 4 << 20;
/// Workgroups times instructions, which keeps a dispatch short on a slow adapter.
const DISPATCH_WORK: usize = 1 << 17;
const MOST_GROUPS: usize = 1 << 14;
/// The terms whose code is uploaded together. An instruction has 24 bits for a constant's place.
const TERMS_PER_UPLOAD: usize = 8192;

/// Raw columns on the device, and the kernel that reads them.
pub(crate) struct Columns {
    pipeline: Pipeline,
    places: HashMap<Variable, usize>,
    chunks: Vec<Chunk>,
    rows: usize,
    /// The roots of the weights were divided by this, to be at most 1.
    weight_scale: f64,
}

/// The columns on some rows, and then the weights.
struct Chunk {
    rows: Range<usize>,
    buffer: Buffer,
}

/// The buffers of some terms.
struct Compiled {
    code: Buffer,
    constants: Buffer,
    longest: usize,
}

impl Columns {
    /// The rows are single samples.
    pub(crate) fn new(pipeline: Pipeline, raw: &RawColumns) -> Result<Self> {
        let real = pipeline.real;
        let roots = if let Mixing::Weighted(roots) = &raw.mixing { Some(roots) } else { None };
        let weight_scale =
            roots.map_or(1.0, |roots| roots.iter().copied().fold(f64::MIN_POSITIVE, f64::max));
        let length =
            (CHUNK_VALUES / (raw.values.len() + 1)).next_multiple_of(STRIPE).min(CHUNK_ROWS);
        let chunk = |start: usize| {
            let rows = start..raw.rows.min(start + length);
            let (mut encoder, padded) = (Encoder::new(real), rows.len().next_multiple_of(STRIPE));
            for values in &raw.values {
                let values = values[rows.clone()].iter().cycle().take(padded);
                encoder.reals(values.map(|&x| representable(real, x)));
            }
            let weights =
                rows.clone().map(|row| roots.map_or(1.0, |roots| roots[row] / weight_scale));
            encoder.reals(weights.chain(std::iter::repeat(0.0)).take(padded));
            Ok(Chunk { rows, buffer: pipeline.context.upload(encoder.finish())? })
        };
        Ok(Self {
            places: raw.variables.iter().cloned().zip(0..).collect(),
            chunks: (0..raw.rows).step_by(length).map(chunk).collect::<Result<_>>()?,
            pipeline,
            rows: raw.rows,
            weight_scale,
        })
    }

    fn compile(&self, terms: &[Term]) -> Result<Compiled> {
        let code = Code::new(self.pipeline.real, &self.places, terms);
        Ok(Compiled {
            code: self.pipeline.context.upload(&code.words())?,
            constants: self.pipeline.upload_reals(code.constants)?,
            longest: code.longest,
        })
    }

    /// One dispatch over a chunk, for the values of one term or for the sums of several.
    fn run(
        &self,
        compiled: &Compiled,
        terms: Range<usize>,
        chunk: &Chunk,
        vectors: Option<(&Buffer, usize)>,
    ) -> Result<Vec<f64>> {
        let (real, stripes) = (self.pipeline.real, chunk.rows.len().div_ceil(STRIPE));
        let (groups, gives_values) = (terms.len() * stripes, vectors.is_none());
        let (vectors, count) = vectors.unwrap_or((&chunk.buffer, 0));
        let bytes = groups * if gives_values { 2 * STRIPE } else { count + 2 } * real.bytes();
        let params = [0, gives_values.into(), stripes, terms.start, self.places.len(), count];
        let (params, context) = (self.pipeline.upload_words(params)?, &self.pipeline.context);
        let (results, done) = (context.zeroed(bytes)?, context.zeroed(4)?);

        let buffers =
            [&params, &compiled.code, &compiled.constants, &chunk.buffer, vectors, &results, &done];
        let commands = self.pipeline.dispatch(&buffers, groups);
        let result = context.run(commands, &[(&results, bytes), (&done, 4)])?;
        context.check_work(&result[bytes..], groups as u64 * u64::from(EVALUATE_THREADS))?;
        Ok(real.decode(&result[..bytes]).collect())
    }

    pub(crate) fn values(&self, term: &Term) -> Result<Vec<(f64, f64)>> {
        let compiled = self.compile(std::slice::from_ref(term))?;
        let mut values = Vec::with_capacity(self.rows);
        for chunk in &self.chunks {
            let results = self.run(&compiled, 0..1, chunk, None)?;
            let bounded = |&[value, error]: &[f64; 2]| (value, distance(self.pipeline.real, error));
            values.extend(results.as_chunks().0[..chunk.rows.len()].iter().map(bounded));
        }
        Ok(values)
    }

    pub(crate) fn scan(
        &self,
        terms: &[Term],
        vectors: &Matrix,
        monitor: &Monitor,
    ) -> Result<Vec<Scanned>> {
        let (real, width) = (self.pipeline.real, vectors.columns() + 2);
        let mut sums = vec![0.0; terms.len() * width];
        let chunks = if width <= EVALUATE_THREADS as usize { &self.chunks[..] } else { &[] };
        for (terms, sums) in
            terms.chunks(TERMS_PER_UPLOAD).zip(sums.chunks_mut(TERMS_PER_UPLOAD * width))
        {
            let compiled = self.compile(terms)?;
            for chunk in chunks {
                let (mut encoder, stripes) =
                    (Encoder::new(real), chunk.rows.len().div_ceil(STRIPE));
                for vector in 0..vectors.columns() {
                    let entries = vectors.column(vector)[chunk.rows.clone()].iter().copied();
                    encoder.reals(entries.chain(std::iter::repeat(0.0)).take(stripes * STRIPE));
                }
                let uploaded = self.pipeline.context.upload(encoder.finish())?;
                let vectors = Some((&uploaded, vectors.columns()));
                let count = ((DISPATCH_WORK / compiled.longest).min(MOST_GROUPS) / stripes).max(1);
                for (first, sums) in (0..).step_by(count).zip(sums.chunks_mut(count * width)) {
                    if monitor.is_cancelled() {
                        return Err(monitor.stop_error());
                    }
                    let range = first..first + sums.len() / width;
                    let results = self.run(&compiled, range, chunk, vectors)?;
                    for (group, parts) in results.chunks(width).enumerate() {
                        let sums = &mut sums[group / stripes * width..][..width];
                        sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
                        sums[1] = if parts[1] < 0.0 { f64::INFINITY } else { sums[1] };
                    }
                }
            }
        }
        Ok(sums.chunks(width).map(|sums| self.scanned(real, sums)).collect())
    }

    fn scanned(&self, real: Real, sums: &[f64]) -> Scanned {
        let is_sound = sums[0] >= self.rows as f64 * real.smallest_square();
        let evaluating = distance(real, (sums[1] / sums[0]).sqrt());
        let summing = (STRIPE + 8) as f64 * real.roundoff() + self.rows as f64 * ROUNDOFF;
        Scanned {
            norm: sums[0].sqrt() * self.weight_scale,
            products: sums[2..].iter().map(|product| product * self.weight_scale).collect(),
            error: if is_sound { evaluating + summing } else { f64::INFINITY },
        }
    }
}

/// Bounds the distance from the host's value, given the kernel's `error` in roundoffs. The host makes
/// no more roundoffs than the kernel.
fn distance(real: Real, error: f64) -> f64 {
    if error >= 0.0 { error * (real.roundoff() + 2.0 * ROUNDOFF) * 1.01 } else { f64::INFINITY }
}

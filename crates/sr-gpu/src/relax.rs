//! The relaxations of many nodes at once, by accelerated proximal gradient in f32.
//!
//! A step is one product of Q with all their weights, by the Gram kernel, and one dispatch that moves the weights. The
//! host takes them only as a start, so no rounding here can touch a proof.

use std::sync::Arc;

use sr_core::internal::{Gram, GramSplit, Matrix, Monitor, Relaxation};
use sr_model::Result;
use sr_model::internal::{dot, norm};
use sr_shaders::{GRAM_DEPTH, RELAX_STEPS, TILE};
use wgpu::Buffer;

use crate::context::{Context, Pipeline};

const POWER_STEPS: usize = 12;
/// The multiplications between two looks at the clock.
const SUBMISSION_WORK: usize = 1 << 30;
/// Larger weights show that the steps have diverged.
const MOST_WEIGHT: f32 = 1e6;
/// The kernel's roles. A dropped candidate has 0.
const OPEN: u32 = 1;
const TAKEN: u32 = 2;

/// Q and D on the device.
pub(crate) struct ResidentSplit {
    count: usize,
    matrix: Buffer,
    /// For each candidate, its product with the target and its entry of D.
    columns: Buffer,
    /// About the largest eigenvalue of Q, which limits the length of a step.
    curvature: f64,
}

/// The distance between columns, as the Gram kernel needs it.
fn stride(count: usize) -> usize {
    count.next_multiple_of(GRAM_DEPTH as usize)
}

fn curvature(split: &GramSplit) -> f64 {
    let mut vector = Vec::from_iter((0..split.candidates()).map(|at| (at as f64).sin() + 0.5));
    for _ in 0..POWER_STEPS {
        let length = norm(&vector).max(f64::MIN_POSITIVE);
        let entry = |at: usize| {
            let column = split.products(at);
            (dot(column, &vector) + (split.of_q[at] - column[at]) * vector[at]) / length
        };
        vector = (0..vector.len()).map(entry).collect();
    }
    // The power method errs on the low side.
    1.2 * norm(&vector).max(1e-3)
}

impl ResidentSplit {
    pub(crate) fn fits(context: &Context, split: &GramSplit) -> bool {
        4 * split.candidates().max(256) * stride(split.candidates()) <= context.largest_buffer()
    }

    pub(crate) fn new(context: &Context, split: &GramSplit) -> Result<Self> {
        let count = split.candidates();
        let mut matrix = vec![0.0_f32; count * stride(count)];
        for (at, column) in matrix.chunks_mut(stride(count)).enumerate() {
            column
                .iter_mut()
                .zip(split.products(at))
                .for_each(|(narrow, &entry)| *narrow = entry as f32);
            column[at] = split.of_q[at] as f32;
        }
        let pairs = split.with_target().iter().zip(&split.of_d);
        let columns =
            Vec::from_iter(pairs.map(|(&product, &d)| [product as f32, d.max(1e-12) as f32]));
        let (matrix, columns) = (context.upload(&matrix)?, context.upload(&columns)?);
        Ok(Self { count, matrix, columns, curvature: curvature(split) })
    }

    /// `split` is the one that it was made from. Without a kernel to `multiply`, it takes one step as if Qγ were 0.
    pub(crate) fn relax(
        &self,
        split: &GramSplit,
        multiply: Option<&Pipeline>,
        step: &Pipeline,
        ranges: &mut [Relaxation],
        monitor: &Monitor,
    ) -> Result<()> {
        let (context, count, stride, nodes) =
            (&step.context, self.count, stride(self.count), ranges.len());
        let (mut weights, mut roles) = (vec![0.0_f32; nodes * stride], vec![0; nodes * stride]);
        for (node, range) in ranges.iter().enumerate() {
            for (place, share) in range.shares.iter().enumerate() {
                let at = node * stride + share.candidate as usize;
                (weights[at], roles[at]) =
                    (share.weight as f32, if place < range.taken { TAKEN } else { OPEN });
            }
        }
        let sizes = step.upload_words([0, count, nodes, stride, 0, 0])?;
        let params =
            context.upload(&[count as u32, stride as u32, (self.curvature as f32).to_bits()])?;
        let state = |range: &Relaxation| {
            let sizes = range.shares[range.taken..].iter().map(|&share| split.size_of(share));
            let price = Some(sizes.sum::<f64>() / range.remaining as f64)
                .filter(|price| (1e-9..1e3).contains(price));
            [range.remaining as u32, 0, (price.unwrap_or(1.0).recip() as f32).to_bits()]
        };
        let states = context.upload(&Vec::from_iter(ranges.iter().map(state)))?;
        let (ahead, current, roles) =
            (context.upload(&weights)?, context.upload(&weights)?, context.upload(&roles)?);
        let (products, done) = (context.zeroed(4 * nodes * count)?, context.zeroed(4)?);

        let (mut commands, mut given) = (context.commands(), 0);
        let tiles = count.div_ceil(TILE as usize) * nodes.div_ceil(TILE as usize);
        let steps_at_once = (SUBMISSION_WORK / (nodes * count * count)).max(1);
        for done_steps in 0..if multiply.is_some() { RELAX_STEPS } else { 1 } {
            if done_steps > 0 && done_steps % steps_at_once == 0 {
                context.run(std::mem::replace(&mut commands, context.commands()), &[(&done, 4)])?;
                if monitor.is_stopped() {
                    break;
                }
            }
            if let Some(multiply) = multiply {
                multiply.record(
                    &mut commands,
                    &[&sizes, &self.matrix, &ahead, &products, &done],
                    tiles,
                    1,
                );
                given += tiles * stride;
            }
            let buffers =
                [&params, &self.columns, &roles, &states, &products, &ahead, &current, &done];
            step.record(&mut commands, &buffers, nodes, 1);
            given += nodes;
        }
        let bytes = context.run(commands, &[(&done, 4), (&current, size_of_val(&weights[..]))])?;
        context.check_work(&bytes, given as u64)?;
        let weights = bytemuck::pod_collect_to_vec::<u8, f32>(&bytes[4..]);
        for (range, weights) in ranges.iter_mut().zip(weights.chunks(stride)) {
            if weights.iter().all(|weight| weight.abs() < MOST_WEIGHT) {
                range.is_prepared = true;
                for share in &mut range.shares {
                    share.weight = weights[share.candidate as usize].into();
                }
            }
        }
        Ok(())
    }
}

/// Where Q and D are the identity, one step reaches the minimum. Of two places, one open candidate earns a whole
/// one, and two share the other.
pub(crate) fn passes(step: &Pipeline) -> Result<bool> {
    const COUNT: usize = 70;
    // The first is taken and the second dropped. Each has its product with the target, and its weight.
    let known = |candidate: usize| match candidate {
        0 => [0.4, 0.2],
        1 => [5.0, 0.0],
        2 => [-4.0, -2.0],
        3 | 69 => [0.3, 0.1],
        _ => [0.1, 0.0],
    };
    let entry = |row, column| if column == COUNT { known(row)[0] } else { 0.0 };
    let gram = Arc::new(Gram::exact(Matrix::from_fn(COUNT + 1, COUNT + 1, entry)));
    let split = GramSplit::trusted(gram, vec![1.0; COUNT], vec![1.0; COUNT]);
    let mut range = Relaxation::root(COUNT, 2);
    range.shares.remove(1);
    range.taken = 1;
    let mut ranges = [range.clone(), range];
    ResidentSplit { curvature: 1.0, ..ResidentSplit::new(&step.context, &split)? }.relax(
        &split,
        None,
        step,
        &mut ranges,
        &Monitor::default(),
    )?;
    let mut shares = ranges.iter().flat_map(|range| &range.shares);
    Ok(shares.all(|share| (share.weight - known(share.candidate as usize)[1]).abs() < 1e-3))
}

//! One dispatch of the search kernel, from upload to survivors.

use std::cell::OnceCell;
use std::rc::Rc;

use sr_core::internal::{Node, rounding_shift};
use sr_model::Result;
use sr_shaders::Real;
use wgpu::Buffer;

use super::segment::Segment;
use crate::context::{Context, Pipeline, Readback};
use crate::numbers::{Encoder, triangle, words};
use crate::survivors::SurvivorBuffer;

const RECORD_BYTES: usize = 8;
pub(super) const CAPACITY: usize = 1 << 16;

/// Nodes that choose the same number of candidates, and share one buffer.
#[derive(Default)]
pub(super) struct Parcel {
    pub(super) nodes: Vec<Node>,
    offsets: Vec<usize>,
    pub(super) entries: usize,
    /// For each arithmetic in which it has been needed.
    buffers: [OnceCell<Result<Buffer>>; Real::ALL.len()],
}

/// What a unit diagonal becomes, to allow for the kernel's rounding.
fn unit_diagonal(node: &Node, real: Real) -> f64 {
    1.0 - rounding_shift(node.remaining(), node.remaining(), real.roundoff())
}

/// What scales a column with this pivot to unit norm, or wipes it out if the pivot has failed.
fn unit_scale(pivot: f64) -> f64 {
    if pivot > 1e-30 { 1.0 / pivot.sqrt() } else { 0.0 }
}

impl Parcel {
    /// Adds a node, and returns the segments that cover it.
    pub(super) fn add(&mut self, node: Node) -> Vec<Segment> {
        let segments = Segment::cover(self.nodes.len(), &node);
        self.offsets.push(self.entries);
        self.entries += triangle(node.candidates().len() + 1);
        self.nodes.push(node);
        segments
    }

    /// Each node's matrix is scaled afresh to a unit diagonal, so that the prefix that the host
    /// eliminated in f64 costs the kernel no precision.
    fn buffer(&self, context: &Context, real: Real) -> Result<Buffer> {
        let upload = || {
            let (mut encoder, mut scales) = (Encoder::new(real), Vec::new());
            for node in &self.nodes {
                let (count, diagonal) = (node.candidates().len(), unit_diagonal(node, real));
                scales.clear();
                scales.extend(
                    node.pivots()[..count]
                        .iter()
                        .chain([&node.headroom(0.0)])
                        .map(|&pivot| unit_scale(pivot)),
                );
                for (row, &own) in scales.iter().enumerate() {
                    let products =
                        if row < count { node.products(row) } else { node.with_target() };
                    // Beyond ±1 a pair fails whatever the value.
                    encoder.reals(
                        products[..row]
                            .iter()
                            .zip(&scales)
                            .map(|(product, other)| (product * own * other).clamp(-2.0, 2.0)),
                    );
                    encoder.reals([if own > 0.0 { diagonal } else { 0.0 }]);
                }
            }
            context.upload(encoder.finish())
        };
        self.buffers[real as usize].get_or_init(upload).clone()
    }
}

/// A dispatch that has been submitted.
pub(super) struct Flight {
    pub(super) parcel: Rc<Parcel>,
    pub(super) segments: Vec<Segment>,
    pub(super) threshold: f64,
    pub(super) steps: u64,
    first_groups: Vec<usize>,
}

/// What a flight brings back.
pub(super) struct Landing {
    /// It can pass [`CAPACITY`], and then `records` holds only a sample.
    pub(super) found: usize,
    pub(super) records: Vec<[u32; 2]>,
}

pub(super) fn survivor_buffer(context: &Context) -> Result<SurvivorBuffer> {
    SurvivorBuffer::new(context, CAPACITY, RECORD_BYTES)
}

impl Flight {
    pub(super) fn launch(
        context: &Context,
        pipeline: &Pipeline,
        results: &SurvivorBuffer,
        parcel: Rc<Parcel>,
        segments: Vec<Segment>,
        threshold: f64,
    ) -> Result<(Self, Readback)> {
        let real = pipeline.real;
        let groups = segments.iter().map(Segment::groups).sum();
        let mut params = Encoder::new(real);
        params.words([0, results.capacity, groups, segments.len()]);
        let (mut first_groups, mut first_group) = (Vec::with_capacity(segments.len()), 0);
        for segment in &segments {
            let (node, Segment { ranks, tiles, firsts, .. }) =
                (&parcel.nodes[segment.node], segment);
            let headroom =
                node.headroom(threshold).max(0.0) * unit_scale(node.headroom(0.0)).powi(2);
            params.reals([headroom * unit_diagonal(node, real)]);
            params.words([
                first_group,
                parcel.offsets[segment.node],
                node.candidates().len(),
                segment.last_member,
            ]);
            params.words([ranks.start, tiles.start, tiles.len(), firsts.start, firsts.end]);
            first_groups.push(first_group);
            first_group += segment.groups();
        }
        let (params, matrices) = (context.upload(params.finish())?, parcel.buffer(context, real)?);
        let mut commands = results.commands(context);
        context.dispatch(
            &mut commands,
            pipeline,
            &[&params, &matrices, &results.buffer, &context.binomials()?],
            groups,
            1,
        );
        let steps = segments.iter().map(Segment::steps).sum();
        Ok((
            Self { parcel, segments, threshold, steps, first_groups },
            results.submit(context, commands),
        ))
    }

    pub(super) fn land(
        &self,
        context: &Context,
        results: &SurvivorBuffer,
        readback: Readback,
    ) -> Result<Landing> {
        let found = results.collect(context, readback, self.steps)?;
        Ok(Landing {
            found: found.count,
            records: words(&found.records).collect::<Vec<_>>().as_chunks().0.to_vec(),
        })
    }

    /// Calls `visit` with the node and the places of each subset behind a record.
    pub(super) fn visit(
        &self,
        [group, a_and_thread]: [u32; 2],
        mut visit: impl FnMut(&Node, &[usize]),
    ) {
        let index = self.first_groups.partition_point(|&first| first <= group as usize) - 1;
        let (segment, within) = (&self.segments[index], group as usize - self.first_groups[index]);
        let node = &self.parcel.nodes[segment.node];
        segment.visit(node, within, a_and_thread as usize, |places| visit(node, places));
    }
}

/// The subsets behind every record of one dispatch over all of `node`.
pub(crate) fn flagged(
    context: &Context,
    pipeline: &Pipeline,
    node: Node,
    threshold: f64,
) -> Result<Vec<Vec<Vec<usize>>>> {
    let (mut parcel, results) = (Parcel::default(), survivor_buffer(context)?);
    let segments = parcel.add(node);
    let (flight, readback) =
        Flight::launch(context, pipeline, &results, Rc::new(parcel), segments, threshold)?;
    let subsets = |record| {
        let mut subsets = Vec::new();
        flight.visit(record, |_, places| subsets.push(places.to_vec()));
        subsets
    };
    Ok(flight.land(context, &results, readback)?.records.into_iter().map(subsets).collect())
}

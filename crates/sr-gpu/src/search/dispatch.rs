//! One dispatch of the search kernel, from upload to survivors.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use sr_core::internal::{Node, rounding_shift};
use sr_model::Result;
use sr_shaders::Real;
use wgpu::Buffer;

use super::segment::Segment;
use crate::context::{Context, Pipeline, Readback};
use crate::numbers::{Encoder, triangle};
use crate::survivors::{Records, SurvivorBuffer};

pub(super) const RECORD_BYTES: usize = 8;
pub(super) const CAPACITY: usize = 1 << 16;

/// Nodes that choose the same number of candidates, and share one buffer.
#[derive(Default)]
pub(super) struct NodeBatch {
    pub(super) nodes: Vec<Node>,
    offsets: Vec<usize>,
    pub(super) entries: usize,
    /// For each arithmetic in which it has been needed.
    buffers: [OnceLock<Result<Buffer>>; Real::ALL.len()],
}

/// What a unit diagonal becomes, to allow for the kernel's rounding.
fn unit_diagonal(node: &Node, real: Real) -> f64 {
    1.0 - rounding_shift(node.remaining(), node.remaining(), real.roundoff())
}

/// What scales a column with this pivot to unit norm, or wipes it out if the pivot has failed.
fn unit_scale(pivot: f64) -> f64 {
    if pivot > 1e-30 { 1.0 / pivot.sqrt() } else { 0.0 }
}

impl NodeBatch {
    /// The number of candidates that its nodes choose.
    pub(super) fn size(&self) -> usize {
        self.nodes.first().map_or(0, Node::remaining)
    }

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
    pub(super) fn buffer(&self, context: &Context, real: Real) -> Result<Buffer> {
        let upload = || {
            let (mut encoder, mut scales) = (Encoder::new(real), Vec::new());
            for node in &self.nodes {
                let (count, diagonal) = (node.candidates().len(), unit_diagonal(node, real));
                scales.clear();
                let pivots = node.pivots[..count].iter().copied().chain([node.headroom(0.0)]);
                scales.extend(pivots.map(unit_scale));
                for (row, &scale) in scales.iter().enumerate() {
                    let products = if row < count { node.products(row) } else { &node.with_target };
                    let pairs = products[..row].iter().zip(&scales);
                    let scaled = pairs.map(|(product, other)| product * scale * other);
                    // Beyond ±1 a pair fails whatever the value.
                    encoder.reals(scaled.map(|product| product.clamp(-2.0, 2.0)));
                    encoder.reals([if scale > 0.0 { diagonal } else { 0.0 }]);
                }
            }
            context.upload(encoder.finish())
        };
        self.buffers[real as usize].get_or_init(upload).clone()
    }
}

/// A dispatch that has been submitted.
pub(super) struct Dispatch {
    pub(super) batch: Arc<NodeBatch>,
    pub(super) segments: Vec<Segment>,
    pub(super) pipeline: Pipeline,
    pub(super) threshold: f64,
    pub(super) steps: u64,
    first_groups: Vec<usize>,
    pub(super) results: SurvivorBuffer,
    readback: Readback,
    pub(super) launched: Instant,
}

impl Dispatch {
    /// It writes into the `spare` buffer of an earlier dispatch, if there is one.
    pub(super) fn launch(
        pipeline: &Pipeline,
        spare: Option<SurvivorBuffer>,
        batch: Arc<NodeBatch>,
        segments: Vec<Segment>,
        threshold: f64,
    ) -> Result<Self> {
        let (context, real) = (&pipeline.context, pipeline.real);
        let results =
            spare.map_or_else(|| SurvivorBuffer::new(context, CAPACITY, RECORD_BYTES), Ok)?;
        let groups = segments.iter().map(Segment::groups).sum();
        let mut params = Encoder::new(real);
        params.words([0, results.capacity, groups, segments.len()]);
        let (mut first_groups, mut first_group) = (Vec::with_capacity(segments.len()), 0);
        for segment in &segments {
            let Segment { node, last_member, ranks, tiles, firsts } = segment;
            let (node, offset) = (&batch.nodes[*node], batch.offsets[*node]);
            let headroom =
                node.headroom(threshold).max(0.0) * unit_scale(node.headroom(0.0)).powi(2);
            params.reals([headroom * unit_diagonal(node, real)]);
            params.words([first_group, offset, node.candidates().len(), *last_member]);
            params.words([ranks.start, tiles.start, tiles.len(), firsts.start, firsts.end]);
            first_groups.push(first_group);
            first_group += segment.groups();
        }
        let (params, matrices) = (context.upload(params.finish())?, batch.buffer(context, real)?);
        let buffers = [&params, &matrices, &results.buffer, &context.binomials()?];
        let (readback, launched) = (results.fill(pipeline, &buffers, groups), Instant::now());
        let steps = segments.iter().map(Segment::steps).sum();
        let pipeline = pipeline.clone();
        Ok(Self {
            batch,
            segments,
            pipeline,
            threshold,
            steps,
            first_groups,
            results,
            readback,
            launched,
        })
    }

    pub(super) fn wait(&self, context: &Context) -> Result<Records> {
        self.results.wait(context, &self.readback, self.steps)
    }

    /// Calls `visit` with the node and the places of each subset behind a record.
    pub(super) fn visit(&self, record: &[u8], mut visit: impl FnMut(&Node, &[usize])) {
        let [group, a_and_thread] = bytemuck::pod_read_unaligned::<[u32; 2]>(record);
        let index = self.first_groups.partition_point(|&first| first <= group as usize) - 1;
        let (segment, within) = (&self.segments[index], group as usize - self.first_groups[index]);
        let node = &self.batch.nodes[segment.node];
        segment.visit(node, within, a_and_thread as usize, |places| visit(node, places));
    }
}

/// The subsets behind every record of one dispatch over all of `node`.
pub(crate) fn flagged(pipeline: &Pipeline, node: Node, limit: f64) -> Result<Vec<Vec<Vec<usize>>>> {
    let mut batch = NodeBatch::default();
    let segments = batch.add(node);
    let dispatch = Dispatch::launch(pipeline, None, Arc::new(batch), segments, limit)?;
    let subsets = |record| {
        let mut subsets = Vec::new();
        dispatch.visit(record, |_, places| subsets.push(places.to_vec()));
        subsets
    };
    Ok(dispatch.wait(&pipeline.context)?.bytes.chunks_exact(RECORD_BYTES).map(subsets).collect())
}

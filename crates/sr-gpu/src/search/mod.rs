//! Exact search: the host's threads walk the top of the tree, and keep a few short dispatches in flight.

mod dispatch;
mod dispatcher;
mod gatherer;
mod segment;

use std::sync::Mutex;

use sr_core::internal::{LEAF_SIZE, Node, Outlook, Search, Worker, binomial, lock};
use sr_model::Result;
use sr_shaders::{SEARCH_SIZES, TILE};

pub(crate) use self::dispatch::flagged;
use self::dispatcher::Dispatcher;
use self::gatherer::Gatherer;
use self::segment::Segment;
use crate::device::Gpu;

/// What a workgroup costs before its first step, in steps.
const GROUP_STEPS: f64 = 8.0;
/// The counted work of preparing one entry of a node for upload.
const PACKING_WORK: f64 = 30.0;

/// Beyond this many candidates, the size of node that is swept whole grows.
const NARROW_NODE: f64 = 64.0;

/// What suits an adapter of one kind.
#[derive(Clone, Copy)]
pub(crate) struct SearchProfile {
    /// The size of the first dispatch, which measures the speed and shows whether f32 will do.
    first_steps: u64,
    /// Larger nodes of up to [`NARROW_NODE`] candidates are split and bounded by the host.
    node_subsets: f64,
    /// The power of the candidates as which that size grows. Splitting costs the host their fourth,
    /// and wide nodes fill the kernel's tiles better; but a slow adapter needs all the pruning.
    node_growth: i32,
}

impl SearchProfile {
    pub(crate) fn of(is_software: bool) -> Self {
        match is_software {
            false => Self { first_steps: 1 << 19, node_subsets: 1e7, node_growth: 6 },
            true => Self { first_steps: 1 << 10, node_subsets: 2e4, node_growth: 2 },
        }
    }

    /// Whether `node` is swept whole.
    fn wants(&self, search: &Search<'_>, node: &Node) -> bool {
        // The kernel ranks the members of a prefix above its last in 32 bits.
        let prefixes =
            binomial(node.candidates().len(), node.remaining().saturating_sub(LEAF_SIZE + 1));
        let growth = (node.candidates().len() as f64 / NARROW_NODE).powi(self.node_growth);
        let is_small = !search.is_pruning()
            || node.count() <= self.node_subsets
            || (node.count() <= self.node_subsets * growth
                && !search.holds_dependent_set(&[&node.prefix[..], node.candidates()].concat()));
        node.remaining() == LEAF_SIZE
            || (SEARCH_SIZES.contains(&node.remaining())
                && prefixes < f64::from(u32::MAX)
                && is_small)
    }
}

/// The work of sweeping `node`, if an adapter of this kind would take it whole. The device's is in
/// subsets, the idle places of its tiles included.
pub fn sweep_work(search: &Search<'_>, node: &Node, is_software: bool) -> Option<Outlook> {
    if !SearchProfile::of(is_software).wants(search, node) {
        return None;
    }
    let segments = Segment::cover(0, node);
    let steps =
        segments.iter().map(|part| part.steps() as f64 + GROUP_STEPS * part.groups() as f64);
    let host = PACKING_WORK * (node.candidates().len().pow(2) / 2 + 20 * segments.len()) as f64;
    Some(Outlook { host, device: steps.sum::<f64>() * f64::from(TILE * TILE) })
}

/// Settles `node`. While a kernel is being compiled that the fit will not wait for, the host sweeps its nodes.
pub(crate) fn search(gpu: &Gpu, search: &Search<'_>, node: Node) -> Result<()> {
    let dispatcher = &Mutex::new(Dispatcher::new(gpu, search));
    let (mut worker, mut last) = (Worker::default(), Gatherer::new(gpu, search, dispatcher));
    match &gpu.walker {
        Some(walker) => {
            let mut others = Vec::from_iter(
                (1..walker.threads()).map(|_| Gatherer::new(gpu, search, dispatcher)),
            );
            let all = [&mut last].into_iter().chain(&mut others);
            walker.walk(search, node, all.map(|gatherer| gatherer as _).collect())?;
            others.into_iter().for_each(|other| last.absorb(other));
        }
        None => search.walk(node, &mut worker, &mut last)?,
    }
    last.flush(&mut worker)?;
    lock(dispatcher).finish(&mut worker)?;
    search.report(&mut worker);
    Ok(())
}

//! Exact search for one size: branch and bound above a backend's kernel.
//!
//! A [`Node`] is a range of subsets. Nodes split into nodes, and their results merge in any order,
//! so a backend may hand them to threads or dispatches as it likes.

mod batch;
mod bound;
mod by_criterion;
mod diagonal;
mod forecast;
mod node;
mod remote;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use sr_model::Result;

pub use self::batch::{Batch, Survivor, score_batch};
pub(crate) use self::by_criterion::{Rivals, search_by_criterion};
pub use self::diagonal::{Relaxation, Share, Split};
pub use self::forecast::Outlook;
pub(crate) use self::forecast::{flat_forecast, refit_work};
pub use self::node::Node;
pub(crate) use self::remote::{RangeAnswer, RangeTask};
use crate::linalg::binomial;
use crate::problem::{DependentSets, Gram, Judge, Problem, Projection, Shortlist};
use crate::run::{Monitor, Tally, lock};

/// The kernels choose at least this many candidates; smaller sizes are scored as batches.
pub const LEAF_SIZE: usize = 3;

/// A pivot below this has lost half its digits, and its node is better rebuilt from the factor.
const WORN: f64 = 1e-7;

/// Work between two looks at the clock: well under a millisecond.
const REPORT_WORK: f64 = 2e6;

/// The search for the best subsets of one size, shared by all who work on it.
pub struct Search<'a> {
    problem: &'a Problem,
    gram: &'a Gram,
    dependent: &'a DependentSets,
    monitor: &'a Monitor,
    goal: Goal,
    shortlist: Mutex<Shortlist>,
    /// The bits of an f64, which order as the number does since it is never negative.
    threshold: AtomicU64,
    tally: Mutex<Tally>,
}

/// What a search has to establish.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Goal {
    pub(crate) size: usize,
    /// Objectives above this are of no interest.
    pub(crate) ceiling: f64,
    /// The largest weight of a leader for which ties are allowed.
    pub(crate) tie_weight: f64,
    pub(crate) pruning: bool,
    pub(crate) expected_work: f64,
}

/// One thread's scratch memory and unreported work.
#[derive(Default)]
pub struct Worker {
    judge: Judge,
    bounder: bound::Bounder,
    spare_nodes: Vec<Node>,
    subset: Vec<u32>,
    tally: Tally,
    stopped: bool,
}

/// The kernel under a walk of the tree.
pub trait Leaves {
    /// Whether it takes `node` whole. If so, it offers the subsets that survive, now or later, and counts them all as
    /// scored. The last kernel of a walk must take every node of [`LEAF_SIZE`].
    fn take(&mut self, node: &Node, worker: &mut Worker) -> Result<bool>;
}

/// The host's threads, as they walk a tree above another device's kernel.
pub trait Walker: Send + Sync {
    /// How many there are.
    fn threads(&self) -> usize;

    /// Settles `root`, with one of `kernels` on each thread. The host sweeps what they leave to it.
    fn walk(
        &self,
        search: &Search<'_>,
        root: Node,
        kernels: Vec<&mut (dyn Leaves + Send)>,
    ) -> Result<()>;
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        problem: &'a Problem,
        gram: &'a Gram,
        dependent: &'a DependentSets,
        monitor: &'a Monitor,
        goal: Goal,
        seeds: Shortlist,
    ) -> Self {
        let threshold = seeds.threshold(goal.tie_weight).min(goal.ceiling).to_bits().into();
        let (shortlist, tally) = (Mutex::new(seeds), Mutex::default());
        Self { problem, gram, dependent, monitor, goal, shortlist, threshold, tally }
    }

    pub(crate) fn finish(self) -> (Shortlist, Tally) {
        (lock(&self.shortlist).clone(), *lock(&self.tally))
    }

    /// Where stages and warnings are recorded.
    pub fn monitor(&self) -> &'a Monitor {
        self.monitor
    }

    /// The work that the CPU's kernel would be expected to need; see [`Tally::work`].
    pub fn expected_work(&self) -> f64 {
        self.goal.expected_work
    }

    /// All subsets.
    pub fn root(&self) -> Node {
        Node::root(self.gram, self.goal.size)
    }

    /// The number of free candidates in a subset.
    pub fn size(&self) -> usize {
        self.goal.size
    }

    /// Whether some of `candidates` are known to be dependent. No kernel can discard the subsets
    /// that hold them, so such a range is better split than swept.
    pub fn holds_dependent_set(&self, candidates: &[u32]) -> bool {
        self.dependent.rule_out(candidates)
    }

    /// Whether splitting a node can settle some of its subsets unseen.
    pub fn is_pruning(&self) -> bool {
        self.goal.pruning
    }

    /// A subset may be discarded only if its objective is provably above this. It only falls.
    #[inline]
    pub fn threshold(&self) -> f64 {
        f64::from_bits(self.threshold.load(Ordering::Relaxed))
    }

    /// Has the judge refit `prefix` with `more`.
    pub fn offer(&self, prefix: &[u32], more: impl IntoIterator<Item = u32>, worker: &mut Worker) {
        if !self.should_stop(worker) {
            self.judge(prefix, more, worker);
        }
    }

    /// The same even after a stop.
    fn judge(&self, prefix: &[u32], more: impl IntoIterator<Item = u32>, worker: &mut Worker) {
        worker.subset.clear();
        worker.subset.extend(prefix.iter().copied().chain(more));
        if !self.problem.allows(&worker.subset) {
            worker.tally.work += forecast::REFUSAL_WORK;
            return;
        }
        worker.subset.sort_unstable();
        worker.tally.work += refit_work(self.problem, self.goal.size);
        let Some(fit) = self.dependent.fit(&mut worker.judge, self.problem, &worker.subset) else {
            return;
        };
        if fit.residual * fit.residual <= self.threshold() {
            let mut shortlist = lock(&self.shortlist);
            shortlist.offer(fit);
            self.threshold
                .fetch_min(shortlist.threshold(self.goal.tie_weight).to_bits(), Ordering::Relaxed);
        }
    }

    /// Counts subsets that a kernel went through.
    #[inline]
    pub fn count_scored(&self, subsets: f64, worker: &mut Worker) {
        worker.tally += Tally { scored: subsets, pruned: 0.0, work: subsets };
    }

    /// Whether the fit was stopped. Reports the worker's progress now and then.
    #[inline]
    pub fn should_stop(&self, worker: &mut Worker) -> bool {
        if worker.tally.work >= REPORT_WORK {
            self.report(worker);
        }
        worker.stopped
    }

    /// Reports the worker's progress. A backend calls this last on each of its workers.
    pub fn report(&self, worker: &mut Worker) {
        let tally = std::mem::take(&mut worker.tally);
        *lock(&self.tally) += tally;
        self.monitor.advance(tally);
        worker.stopped = self.monitor.is_stopped();
    }

    /// Reorders `node` by importance and raises its floor, where that is worth the work.
    pub fn prune(&self, node: &mut Node, worker: &mut Worker) {
        if self.goal.pruning && !node.is_bounded && forecast::is_worth_bounding(node) {
            node.is_bounded = true;
            let before = node.count();
            worker.tally.work += worker.bounder.bound(node, self.threshold(), self.monitor);
            worker.tally.pruned += before - node.count();
        }
    }

    /// The subsets of `parent` whose last candidate is the one at `branch`.
    pub fn child(&self, parent: &Node, branch: usize, worker: &mut Worker) -> Node {
        let mut child = worker.spare_nodes.pop().unwrap_or_default();
        let smallest_pivot = child.descend(parent, branch);
        worker.tally.work += forecast::node_work(branch);
        if let Some(rules) = &self.problem.rules {
            worker.tally.work += forecast::REFUSAL_WORK * branch as f64;
            child.retain(&rules.can_join(&child.prefix, child.candidates(), self.goal.size));
        }
        let rebuilding = forecast::rebuild_work(self.problem, branch);
        if smallest_pivot <= 0.0 || (smallest_pivot < WORN && rebuilding < 8.0 * child.count()) {
            worker.tally.work += rebuilding;
            let (prefix, remaining) = (child.prefix.clone(), child.remaining());
            let after =
                Projection::after(self.problem, &mut worker.judge, &prefix, child.candidates());
            child = match after {
                Some(after) => Node::new(&after.plain_gram(), prefix, after.candidates, remaining),
                None => child.without_bounds(),
            };
        }
        worker.tally.pruned += binomial(branch, child.remaining()) - child.count();
        child
    }

    /// Settles every subset of `node`, on this thread.
    pub fn walk(
        &self,
        mut node: Node,
        worker: &mut Worker,
        kernel: &mut impl Leaves,
    ) -> Result<()> {
        self.prune(&mut node, worker);
        if !node.branches().is_empty() && !kernel.take(&node, worker)? {
            // The most important candidates come last, and their subsets tighten the threshold.
            for branch in node.branches().rev() {
                if self.should_stop(worker) {
                    break;
                }
                self.walk(self.child(&node, branch, worker), worker, kernel)?;
            }
        }
        self.recycle(node, worker);
        Ok(())
    }

    /// Keeps a settled node's memory for a later child.
    pub fn recycle(&self, node: Node, worker: &mut Worker) {
        if worker.spare_nodes.len() < self.goal.size {
            worker.spare_nodes.push(node);
        }
    }
}

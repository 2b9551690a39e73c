//! What a search will cost, in counted work: one unit is one subset in the CPU's kernel.
//!
//! The forecast depends on the problem alone, never on time, threads or device, so that `auto`
//! makes the same choices everywhere.

use std::ops::Range;

use fastrand::Rng;

use super::{Batch, LEAF_SIZE, Node, Search, Worker, score_batch};
use crate::linalg::{binomial, last_within};
use crate::problem::{Judge, Problem, Projection, Side};

const MOST_PROBES: usize = 64;
const FEWEST_PROBES: usize = 4;
/// Probing ends once it has cost about a millisecond.
const PROBING_WORK: f64 = 8e6;
/// Subsets tested at the end of a probe, to see how many would reach the judge.
const SAMPLES: usize = 64;
/// A forecast without the tree tests this many subsets, of a draw of this many candidates.
const FLAT_SAMPLES: usize = 20_000;
const FLAT_CANDIDATES: usize = 200;

/// Finding that a subset breaks a rule, without a fit.
pub(super) const REFUSAL_WORK: f64 = 400.0;

/// Making a node of `candidates`, and packing it for the kernel.
pub(super) fn node_work(candidates: usize) -> f64 {
    (1000 + 6 * candidates * candidates) as f64
}

pub(super) fn bounding_work(candidates: usize, steps: usize) -> f64 {
    (steps * (300 + candidates * (8 + steps / 3)) + 3 * candidates * candidates) as f64
}

pub(super) fn rebuild_work(problem: &Problem, candidates: usize) -> f64 {
    (20_000 + (problem.factor.rows() + 60) * candidates * (candidates + 16)) as f64
}

pub(crate) fn refit_work(problem: &Problem, size: usize) -> f64 {
    (4000 + 2 * (problem.factor.rows() + 50) * (size + 2) * (size + 2)) as f64
}

/// Whether bounding `node` costs little beside sweeping all of it.
pub(super) fn is_worth_bounding(node: &Node) -> bool {
    let (candidates, remaining) = (node.candidates().len(), node.remaining());
    if remaining == LEAF_SIZE || candidates <= remaining {
        return false;
    }
    let leaves = binomial(candidates - LEAF_SIZE, remaining - LEAF_SIZE);
    node.count() + leaves * node_work(candidates / 2) > bounding_work(candidates, candidates)
}

/// The work for all subsets of `size` if none is pruned, and a sample's share reach the judge.
pub(crate) fn flat_forecast(problem: &Problem, size: usize, threshold: f64) -> f64 {
    let (mut random, count) = (Rng::with_seed(0), binomial(problem.free, size));
    let drawn = random.choose_multiple(0..problem.free as u32, FLAT_CANDIDATES);
    let projection = Projection::after(problem, &mut Judge::default(), &[], &drawn);
    let gram = projection.map(|projection| projection.plain_gram());
    let Some(gram) = gram.filter(|gram| gram.candidates() >= size) else { return count };
    let mut order: Vec<u32> = (0..gram.candidates() as u32).collect();
    let mut subsets = Vec::with_capacity(FLAT_SAMPLES * size);
    for _ in 0..FLAT_SAMPLES {
        (0..size).for_each(|place| order.swap(place, random.usize(place..gram.candidates())));
        subsets.extend_from_slice(&order[..size]);
    }
    let survivors =
        score_batch(&gram, Batch::Listed { size, subsets: &subsets }, Side::Lower, threshold);
    count * (1.0 + survivors.len() as f64 / FLAT_SAMPLES as f64 * refit_work(problem, size))
}

/// The work that a search is expected to be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outlook {
    /// The counted work of the host.
    pub host: f64,
    /// That of a device that sweeps whole nodes, in its own units.
    pub device: f64,
}

/// The work of sweeping a node, if a device would take it whole.
type Sweep<'a> = &'a dyn Fn(&Node) -> Option<Outlook>;

impl Search<'_> {
    /// Estimates the work by Knuth's method: random paths from the root, each node's cost divided
    /// by the chance of having reached it.
    pub(crate) fn forecast(&self) -> f64 {
        let (mut worker, mut root) = (Worker::default(), self.root());
        self.prune(&mut root, &mut worker);
        let wants_more = |probes, spent, _| probes < MOST_PROBES && spent < PROBING_WORK;
        worker.tally.work + self.mean_probe(&root, &|_| None, wants_more).host
    }

    /// The same below a pruned `node`, for choosing a device. A long search gets more probes.
    pub fn outlook(&self, node: &Node, sweep: Sweep<'_>) -> Outlook {
        let wants_more = |probes, spent: f64, mean: Outlook| {
            let budget =
                PROBING_WORK.max((mean.host + mean.device) / 100.0).min(20.0 * PROBING_WORK);
            probes < 16 * MOST_PROBES && spent < budget
        };
        self.mean_probe(node, sweep, wants_more)
    }

    fn mean_probe(
        &self,
        node: &Node,
        sweep: Sweep<'_>,
        wants_more: impl Fn(usize, f64, Outlook) -> bool,
    ) -> Outlook {
        if let Some(whole) = sweep(node).filter(|_| !node.branches().is_empty()) {
            return whole;
        }
        let (mut worker, mut random) = (Worker::default(), Rng::with_seed(0));
        let (mut host, mut device, mut probes) = (0.0, 0.0, 0);
        loop {
            let probe = self.probe(node, sweep, &mut worker, &mut random);
            (host, device, probes) = (host + probe.host, device + probe.device, probes + 1);
            let mean = Outlook { host: host / probes as f64, device: device / probes as f64 };
            if probes >= FEWEST_PROBES && !wants_more(probes, worker.tally.work, mean) {
                return mean;
            }
        }
    }

    /// An estimate of the work below a pruned node.
    fn probe(
        &self,
        node: &Node,
        sweep: Sweep<'_>,
        worker: &mut Worker,
        random: &mut Rng,
    ) -> Outlook {
        let branches = node.branches();
        if branches.is_empty() {
            return Outlook::default();
        }
        if let Some(whole) = sweep(node) {
            return whole;
        }
        if node.remaining() == LEAF_SIZE {
            let refit = refit_work(self.problem, self.goal.size);
            let judging = |_| {
                let first = draw(branches.clone(), 2, random).0;
                let second = draw(1..first, 1, random).0;
                let places = [first, second, random.usize(..second)];
                let subset =
                    || [&node.prefix[..], &places.map(|place| node.candidates()[place])].concat();
                match node.keeps(&places, self.threshold()) {
                    false => 0.0,
                    true if self.problem.allows(&subset()) => refit,
                    true => REFUSAL_WORK,
                }
            };
            let mean = (0..SAMPLES).map(judging).sum::<f64>() / SAMPLES as f64;
            return Outlook { host: node.count() * (1.0 + mean), device: 0.0 };
        }
        let (branch, chance) = draw(branches, node.remaining() - 1, random);
        let before = worker.tally.work;
        let mut child = self.child(node, branch, worker);
        self.prune(&mut child, worker);
        let work = worker.tally.work - before;
        let below = self.probe(&child, sweep, worker, random);
        worker.spare_nodes.push(child);
        Outlook { host: (work + below.host) / chance, device: below.device / chance }
    }
}

/// A branch, drawn in proportion to its ways of choosing `below` more, and the chance of that.
fn draw(branches: Range<usize>, below: usize, random: &mut Rng) -> (usize, f64) {
    let before = |branch| binomial(branch, below + 1);
    let (start, total) = (before(branches.start), before(branches.end) - before(branches.start));
    let branch = last_within(branches, below + 1, start + random.f64() * total);
    (branch, binomial(branch, below) / total)
}

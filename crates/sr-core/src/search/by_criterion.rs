//! One tree for all sizes, which seeks only what the criterion could choose (Hofmann and others, 2020).
//!
//! A node holds its prefix with *any* number of its candidates. It is bounded against the most lenient limit of the
//! sizes below it, so the terms that every good model needs are settled once.

use super::bound::Bounder;
use super::forecast::{node_work, rebuild_work, refit_work};
use super::{LEAF_SIZE, Node, WORN};
use crate::problem::{Gram, Judge, Problem, Projection};
use crate::run::{Monitor, Tally};

/// Keeps the best subsets of each size.
pub(crate) trait Rivals {
    /// For each size from 0, the objective above which a subset cannot be chosen. It only falls.
    fn limits(&self) -> Vec<f64>;

    fn offer(&mut self, subset: &[u32]);
}

struct Walk<'a, R> {
    problem: &'a Problem,
    monitor: &'a Monitor,
    rivals: &'a mut R,
    limits: Vec<f64>,
    bounder: Bounder,
    judge: Judge,
    tally: Tally,
    budget: f64,
}

impl<R: Rivals> Walk<'_, R> {
    /// The child that adds the candidate at `branch`, unless rounding leaves it in doubt.
    fn child(&mut self, parent: &Node, branch: usize) -> Option<Node> {
        let mut child = Node::default();
        self.tally.work += node_work(branch);
        if child.descend(parent, branch) >= WORN {
            return Some(child);
        }
        self.tally.work += rebuild_work(self.problem, branch);
        let after =
            Projection::after(self.problem, &mut self.judge, &child.prefix, child.candidates())?;
        Some(Node::new(
            &after.plain_gram(),
            child.prefix.clone(),
            after.candidates,
            child.remaining(),
        ))
    }

    /// Offers each subset of `node` that is within its limit, unless it gives up.
    fn settle(&mut self, mut node: Node) -> Option<()> {
        let size = node.prefix.len() + 1;
        let has_children = size + 1 < self.limits.len();
        if has_children {
            let lenient = self.limits[size..].iter().copied().fold(0.0, f64::max);
            self.tally.work += self.bounder.bound(&mut node, lenient, self.monitor);
        }
        for branch in (node.floor..node.candidates().len()).rev() {
            self.tally += Tally { scored: 1.0, pruned: 0.0, work: 100.0 };
            if self.tally.work > self.budget || (has_children && self.monitor.is_stopped()) {
                return None;
            }
            if self.limits[size] > 0.0 && node.keeps(&[branch], self.limits[size]) {
                self.tally.work += refit_work(self.problem, size);
                self.rivals.offer(&[&node.prefix[..], &[node.candidates()[branch]]].concat());
                self.limits = self.rivals.limits();
            }
            if has_children && node.child_floors.get(branch).copied().unwrap_or(0) < branch {
                let child = self.child(&node, branch)?;
                self.settle(child)?;
            }
        }
        Some(())
    }
}

/// Offers to `rivals` every subset that the criterion could choose. Returns whether a `budget` of work sufficed.
pub(crate) fn search_by_criterion(
    problem: &Problem,
    gram: &Gram,
    rivals: &mut impl Rivals,
    budget: f64,
    monitor: &Monitor,
) -> (bool, Tally) {
    let (limits, (bounder, judge, tally)) = (rivals.limits(), Default::default());
    // No node may seem to be a leaf, which keeps only half of its matrix.
    let root = Node::root(gram, limits.len() + LEAF_SIZE);
    let mut walk = Walk { problem, monitor, rivals, limits, bounder, judge, tally, budget };
    (walk.limits.len() == 1 || walk.settle(root).is_some(), walk.tally)
}

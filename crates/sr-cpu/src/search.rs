//! Exact search over threads: large nodes split among them, and small ones are walked by one.

use std::sync::Mutex;
use std::time::Instant;

use rayon::prelude::*;
use sr_core::Precision;
use sr_core::internal::{LEAF_SIZE, Leaves, Node, Search, Worker, lock};
use sr_model::Result;

use crate::sweep::{Sweeper, Tile};

/// A node of fewer subsets is not worth handing to other threads.
pub const SHARED_NODE: f64 = 4e6;

pub(crate) fn is_parallel(node: &Node) -> bool {
    node.count() >= SHARED_NODE
}

pub(crate) fn search(search: &Search<'_>, root: Node, f64_only: bool) -> Result<()> {
    let started = Instant::now();
    let threads = if is_parallel(&root) { rayon::current_num_threads() } else { 1 };
    let executor = |_| Mutex::new((Worker::default(), Sweeper::new(search, f64_only)));
    let scheduler = Scheduler { search, executors: (0..threads).map(executor).collect() };
    scheduler.search_node(root)?;

    let (mut in_f32, mut in_f64) = (0.0, 0.0);
    for executor in &scheduler.executors {
        let (worker, sweeper) = &mut *lock(executor);
        search.report(worker);
        in_f32 += sweeper.single.swept;
        in_f64 += sweeper.double.swept;
    }
    let precision = if in_f32 > in_f64 { Precision::F32 } else { Precision::F64 };
    search.monitor().record("search", "cpu", precision, started);
    Ok(())
}

struct Scheduler<'a> {
    search: &'a Search<'a>,
    /// One for each thread, and never held across a call into rayon.
    executors: Vec<Mutex<(Worker, Sweeper<'a>)>>,
}

impl<'a> Scheduler<'a> {
    fn with_executor<T>(&self, work: impl FnOnce(&mut Worker, &mut Sweeper<'a>) -> T) -> T {
        let thread = rayon::current_thread_index().unwrap_or(0);
        let (worker, sweeper) = &mut *lock(&self.executors[thread % self.executors.len()]);
        work(worker, sweeper)
    }

    fn search_node(&self, mut node: Node) -> Result<()> {
        if !is_parallel(&node) {
            return self.with_executor(|worker, sweeper| self.search.walk(node, worker, sweeper));
        }
        if node.remaining() == LEAF_SIZE {
            let tiles: Vec<Tile> = Tile::all(&node).collect();
            tiles.par_iter().with_max_len(1).for_each(|tile| {
                self.with_executor(|worker, sweeper| sweeper.sweep_tile(&node, tile, worker))
            });
        } else {
            self.with_executor(|worker, _| self.search.prune(&mut node, worker));
            // The most important candidates come last, and their subsets tighten the threshold.
            node.branches().into_par_iter().rev().with_max_len(1).try_for_each(|branch| {
                let child = self.with_executor(|worker, _| {
                    (!self.search.should_stop(worker))
                        .then(|| self.search.child(&node, branch, worker))
                });
                child.map_or(Ok(()), |child| self.search_node(child))
            })?;
        }
        self.with_executor(|worker, _| self.search.recycle(node, worker));
        Ok(())
    }
}

impl Leaves for Sweeper<'_> {
    fn sweep(&mut self, node: &Node, worker: &mut Worker) -> Result<()> {
        Tile::all(node).for_each(|tile| self.sweep_tile(node, &tile, worker));
        Ok(())
    }
}

//! Exact search over threads: large nodes split among them, and small ones are walked by one.

use std::sync::Mutex;
use std::time::Instant;

use rayon::prelude::*;
use sr_core::Precision;
use sr_core::internal::{LEAF_SIZE, Leaves, Node, Search, Walker, Worker, lock};
use sr_model::Result;

use crate::backend::Cpu;
use crate::sweep::{Sweeper, Tile};

/// A node of fewer subsets is not worth handing to other threads.
pub const SHARED_NODE: f64 = 4e6;

fn is_parallel(node: &Node) -> bool {
    node.count() >= SHARED_NODE
}

impl Walker for Cpu {
    fn threads(&self) -> usize {
        Cpu::threads(self)
    }

    fn walk(
        &self,
        search: &Search<'_>,
        root: Node,
        kernels: Vec<&mut (dyn Leaves + Send)>,
    ) -> Result<()> {
        let (started, is_alone, mut devices) =
            (Instant::now(), kernels.is_empty(), kernels.into_iter());
        let threads = if is_parallel(&root) { self.threads() } else { 1 };
        let executor = |_| {
            let kernels =
                Kernels { device: devices.next(), sweeper: Sweeper::new(search, self.f64_only) };
            Mutex::new((Worker::default(), kernels))
        };
        let scheduler = Scheduler { search, executors: (0..threads).map(executor).collect() };
        self.run(is_parallel(&root), || scheduler.search_node(root))??;

        let (mut in_f32, mut in_f64) = (0.0, 0.0);
        for executor in &scheduler.executors {
            let (worker, Kernels { sweeper, .. }) = &mut *lock(executor);
            search.report(worker);
            in_f32 += sweeper.single.swept;
            in_f64 += sweeper.double.swept;
        }
        if is_alone || in_f32 + in_f64 > 0.0 {
            let precision = if in_f32 > in_f64 { Precision::F32 } else { Precision::F64 };
            search.monitor().record("search", "cpu", precision, started);
        }
        Ok(())
    }
}

/// Another device has the first choice of each node.
struct Kernels<'a, 'b, 'c> {
    device: Option<&'b mut (dyn Leaves + Send + 'c)>,
    sweeper: Sweeper<'a>,
}

impl Kernels<'_, '_, '_> {
    fn hand_over(&mut self, node: &Node, worker: &mut Worker) -> Result<bool> {
        self.device.as_mut().map_or(Ok(false), |device| device.take(node, worker))
    }
}

impl Leaves for Kernels<'_, '_, '_> {
    fn take(&mut self, node: &Node, worker: &mut Worker) -> Result<bool> {
        if self.hand_over(node, worker)? {
            return Ok(true);
        }
        let is_leaf = node.remaining() == LEAF_SIZE;
        if is_leaf {
            Tile::all(node).for_each(|tile| self.sweeper.sweep_tile(node, &tile, worker));
        }
        Ok(is_leaf)
    }
}

struct Scheduler<'a, 'b, 'c> {
    search: &'a Search<'a>,
    /// One for each thread, and never held across a call into rayon.
    executors: Vec<Mutex<(Worker, Kernels<'a, 'b, 'c>)>>,
}

impl<'a, 'b, 'c> Scheduler<'a, 'b, 'c> {
    fn with_executor<T>(&self, work: impl FnOnce(&mut Worker, &mut Kernels<'a, 'b, 'c>) -> T) -> T {
        let thread = rayon::current_thread_index().unwrap_or(0);
        let (worker, kernels) = &mut *lock(&self.executors[thread % self.executors.len()]);
        work(worker, kernels)
    }

    fn search_node(&self, mut node: Node) -> Result<()> {
        if !is_parallel(&node) {
            return self.with_executor(|worker, kernels| self.search.walk(node, worker, kernels));
        }
        let is_settled = self.with_executor(|worker, kernels| {
            self.search.prune(&mut node, worker);
            if node.branches().is_empty() { Ok(true) } else { kernels.hand_over(&node, worker) }
        })?;
        if is_settled {
            // Nothing is left of it.
        } else if node.remaining() == LEAF_SIZE {
            let tiles: Vec<Tile> = Tile::all(&node).collect();
            tiles.par_iter().with_max_len(1).for_each(|tile| {
                self.with_executor(|worker, kernels| {
                    kernels.sweeper.sweep_tile(&node, tile, worker)
                })
            });
        } else {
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

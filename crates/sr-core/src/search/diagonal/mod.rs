//! Branch and bound on the perspective relaxation (Liu, Rosen, Zhong and Rudin, 2023).
//!
//! Its bound knows how few candidates a subset takes, which that of the whole set does not. A node costs more, so it
//! pays where candidates are not nearly dependent. Nodes are tightened in batches, whose order and counted work do not
//! depend on the threads.

mod descent;
mod relaxation;
mod split;

use sr_model::Result;

use self::descent::Descent;
pub use self::relaxation::{Relaxation, Share};
pub use self::split::Split;
use super::{Search, Worker, refit_work};
use crate::linalg::binomial;
use crate::rows::{Processor, map_on};

const WIDEST_BATCH: usize = 256;
/// A batch of fewer nodes or of less work is not worth a device's round trip.
const NARROWEST_ON_DEVICE: usize = 32;
const LEAST_WORK_ON_DEVICE: f64 = 4e6;
/// While the waiting nodes hold more candidates than this, batches are narrow, and so reach the leaves sooner.
const MOST_WAITING: usize = 1 << 22;

impl Search<'_> {
    /// Settles subsets for about a `budget` of work. Unless that was all, it returns a floor under the objectives
    /// of the rest. `prepare` may move the weights of a large batch, and is told the work of a node.
    pub(crate) fn relax(
        &self,
        split: &Split,
        budget: f64,
        host: &dyn Processor,
        prepare: impl Fn(&mut [Relaxation], f64) -> Result<()>,
    ) -> Result<Option<f64>> {
        let mut pending = vec![Relaxation::root(split.candidates(), self.goal.size)];
        let (mut worker, mut spent, mut nodes, mut offered) = (Worker::default(), 0.0, 1.0, 0.0);
        while spent <= budget && !pending.is_empty() && !self.should_stop(&mut worker) {
            let node_work = spent / nodes;
            let waiting: usize = pending.iter().map(|range| range.shares.len()).sum();
            let widest = if waiting > MOST_WAITING { WIDEST_BATCH / 16 } else { WIDEST_BATCH };
            let width = (((budget - spent) / node_work) as usize).clamp(1, widest);
            let mut batch = pending.split_off(pending.len().saturating_sub(width));
            if batch.len() >= NARROWEST_ON_DEVICE
                && node_work * batch.len() as f64 >= LEAST_WORK_ON_DEVICE
            {
                prepare(&mut batch, node_work)?;
            }
            for (range, work) in self.tightened(split, &batch, node_work, host)? {
                worker.tally.work += work;
                spent += work;
                if range.floor > self.threshold() {
                    continue;
                }
                if range.is_one_subset() {
                    self.judge(&[], range.first_subset(), &mut worker);
                    spent += refit_work(self.problem, self.goal.size);
                    offered += 1.0;
                } else {
                    pending.extend(range.halves(split));
                }
            }
            nodes += batch.len() as f64;
        }
        let is_finished = pending.is_empty();
        if is_finished {
            worker.tally.scored += offered;
            worker.tally.pruned += binomial(split.candidates(), self.goal.size) - offered;
        }
        self.report(&mut worker);
        Ok((!is_finished)
            .then(|| pending.iter().map(|range| range.floor).fold(self.threshold(), f64::min)))
    }

    /// Each range of `batch` with a higher floor and fewer open candidates, and the work that took.
    fn tightened(
        &self,
        split: &Split,
        batch: &[Relaxation],
        node_work: f64,
        host: &dyn Processor,
    ) -> Result<Vec<(Relaxation, f64)>> {
        let threshold = self.threshold();
        let tighten = |part: std::ops::Range<usize>| {
            let mut descent = Descent::new(split);
            let one = |range: &Relaxation| {
                let (mut range, is_due) = (range.clone(), !self.monitor.is_stopped());
                let work = if is_due { descent.tighten(&mut range, threshold) } else { 0.0 };
                (range, work)
            };
            batch[part].iter().map(one).collect()
        };
        self.monitor.on_cpu("bounds", || map_on(host, batch.len(), node_work, tighten))
    }
}

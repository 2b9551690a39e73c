//! Branch and bound on the perspective relaxation (Liu, Rosen, Zhong and Rudin, 2023).
//!
//! Its bound knows how few candidates a subset takes, which that of the whole set does not. A node costs far more,
//! so it pays where candidates are many and not nearly dependent. It runs on one thread, and its work is counted, so
//! that it reaches as far on every device.

mod relaxation;
mod split;

use self::relaxation::{Quadratic, Relaxation, Role};
pub(crate) use self::split::Split;
use super::{Search, Worker};
use crate::linalg::binomial;

impl Search<'_> {
    /// Settles subsets for about a `budget` of work. Unless that was all, it returns a floor under the objectives
    /// of the rest.
    pub(crate) fn relax(&self, split: &Split, budget: f64) -> Option<f64> {
        let (quadratic, mut worker) =
            (Quadratic { split, products: &self.gram.products }, Worker::default());
        let (mut pending, mut spent, mut offered) =
            (vec![Relaxation::root(quadratic, self.goal.size)], 0.0, 0.0);
        while spent <= budget
            && !self.should_stop(&mut worker)
            && let Some(mut range) = pending.pop()
        {
            let before = worker.tally.work;
            if range.remaining > 0 && range.with_role(Role::Open).count() > range.remaining {
                range.tighten(quadratic, self.threshold());
            }
            let is_single =
                range.remaining == 0 || range.with_role(Role::Open).count() == range.remaining;
            if range.floor > self.threshold() {
                // All of it is discarded.
            } else if is_single {
                let subset = range
                    .with_role(Role::Taken)
                    .chain(range.with_role(Role::Open).take(range.remaining));
                self.offer(&[], subset.map(|at| at as u32), &mut worker);
                offered += 1.0;
            } else if let Some(favourite) = range.favourite(split) {
                let mut without = Relaxation { work: 0.0, ..range.clone() };
                without.drop_candidate(quadratic, favourite);
                let mut with =
                    Relaxation { remaining: range.remaining - 1, work: 0.0, ..range.clone() };
                with.roles[favourite] = Role::Taken;
                pending.extend([without, with]);
            }
            worker.tally.work += range.work + 100.0 * range.roles.len() as f64;
            spent += worker.tally.work - before;
        }
        let is_finished = pending.is_empty();
        if is_finished {
            worker.tally.scored += offered;
            worker.tally.pruned += binomial(self.gram.candidates(), self.goal.size) - offered;
        }
        self.report(&mut worker);
        (!is_finished)
            .then(|| pending.iter().map(|range| range.floor).fold(self.threshold(), f64::min))
    }
}

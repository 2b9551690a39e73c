//! Greedy moves under rules: a term comes with all that it needs, and goes with all that need it.

use sr_model::Result;

use super::Selection;
use crate::backend::Batch;
use crate::rules::Admission;

impl Selection<'_> {
    /// Considers `subsets`, of any sizes. Returns false if it was cut short.
    pub(super) fn consider_each(
        &mut self,
        subsets: impl Iterator<Item = Vec<u32>>,
    ) -> Result<bool> {
        let mut by_size = vec![Vec::new(); self.lists.len()];
        for subset in subsets.filter(|own| own.len() < self.lists.len()) {
            by_size[subset.len()].extend(subset);
        }
        let mut finished = true;
        for (size, subsets) in by_size.iter().enumerate().skip(1) {
            finished &= self.consider(Batch::Listed { size, subsets })?;
        }
        Ok(finished)
    }

    /// Forward selection: each addition to the best subset of each size in turn.
    pub(super) fn step_within(&mut self, rules: &Admission) -> Result<()> {
        let mut base = Vec::new();
        for size in 0..*self.sizes.end() {
            if size >= self.last_size() || (size > 0 && self.is_stopped()) {
                break;
            }
            match self.best(size) {
                Some(best) => base = best,
                // A wrong sign may come right once more terms are in, so the steps go on regardless.
                None if size > 0 => base.extend(self.steps_from(&base, 1)?[0].pick),
                None => {}
            }
            let others = (0..self.problem.free as u32).filter(|own| !base.contains(own));
            let larger = others.filter_map(|own| rules.completed([&base[..], &[own]].concat()));
            let finished = self.consider_each(larger)?;
            self.proved[1] |= size == 0 && finished;
            for added in self.best(size + 1).into_iter().flatten() {
                self.path.extend((!self.path.contains(&added)).then_some(added));
            }
        }
        Ok(())
    }
}

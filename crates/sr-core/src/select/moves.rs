//! The moves that strategies are made of: adding, dropping and swapping candidates.
//!
//! Under rules a term comes with all that it needs, and goes with all that need it.

use sr_model::Result;

use super::evaluator::{Proof, without};
use super::selection::Selection;
use crate::settings::distinct;

/// Each of `free` candidates that `excluded` lacks, appended to `base`.
pub(super) fn extensions(base: &[u32], excluded: &[u32], free: usize) -> Vec<u32> {
    let mut subsets = Vec::with_capacity(free * (base.len() + 1));
    for candidate in (0..free as u32).filter(|candidate| !excluded.contains(candidate)) {
        subsets.extend_from_slice(base);
        subsets.push(candidate);
    }
    subsets
}

impl Selection<'_> {
    /// Forward selection: the best addition to the best subset of each size in turn.
    pub(crate) fn step_forward(&mut self) -> Result<()> {
        let mut base: Vec<u32> = Vec::new();
        for size in 0..*self.sizes.end() {
            if size >= self.last_size() {
                break;
            }
            let is_finished = match self.rules {
                None => self.evaluator.consider_additions(&base, self.sizes.end() - size)?,
                Some(_) if size > 0 && self.stop.is_stopped() => break,
                Some(rules) => {
                    let others = (0..self.free as u32).filter(|other| !base.contains(other));
                    let additions = others.map(|other| [&base[..], &[other]].concat());
                    self.consider_each(additions.filter_map(|subset| rules.completed(subset)))?
                }
            };
            if !is_finished {
                break;
            }
            if size == 0 {
                self.proofs[1] = Proof::Proved;
            }
            match self.best(size + 1) {
                Some(best) => {
                    // The order of the additions is kept, since a device works ahead in it.
                    base.retain(|candidate| best.contains(candidate));
                    base = distinct([&base[..], &best].concat());
                    self.course.path = distinct([&self.course.path[..], &best].concat());
                }
                // A wrong sign may come right once more terms are in, so the steps go on regardless.
                None if self.rules.is_some() => {
                    base.extend(self.evaluator.unruled_addition(&base)?)
                }
                None => break,
            }
        }
        Ok(())
    }

    /// Considers `subsets`, of any sizes. Returns false if it was cut short.
    pub(crate) fn consider_each(
        &mut self,
        subsets: impl Iterator<Item = Vec<u32>>,
    ) -> Result<bool> {
        let mut by_size = vec![Vec::new(); self.proofs.len()];
        for subset in subsets.filter(|subset| subset.len() < self.proofs.len()) {
            by_size[subset.len()].extend(subset);
        }
        let mut is_finished = true;
        for (size, subsets) in by_size.iter().enumerate().skip(1) {
            is_finished &= self.evaluator.consider(size, subsets)?;
        }
        Ok(is_finished)
    }

    fn consider_unless_proved(&mut self, size: usize, subsets: &[u32]) -> Result<()> {
        if self.is_proved(size) { Ok(()) } else { self.evaluator.consider(size, subsets).map(drop) }
    }

    /// Tries `subset` with each other candidate.
    pub(crate) fn try_additions(&mut self, subset: &[u32]) -> Result<()> {
        self.consider_unless_proved(subset.len() + 1, &extensions(subset, subset, self.free))
    }

    /// Tries `subset` without each of its candidates.
    pub(crate) fn try_removals(&mut self, subset: &[u32]) -> Result<()> {
        let subsets = (0..subset.len()).rev().flat_map(|place| without(subset, place));
        self.consider_unless_proved(subset.len() - 1, &subsets.collect::<Vec<_>>())
    }

    /// Replaces one candidate of the best subset of `size` while that helps. `tried` holds the
    /// subsets whose neighbours have been seen.
    pub(crate) fn try_swaps(&mut self, size: usize, tried: &mut Vec<Vec<u32>>) -> Result<()> {
        while let Some(best) =
            self.best(size).filter(|best| !self.is_proved(size) && !tried.contains(best))
            && !self.stop.is_stopped()
        {
            let swaps = |place| extensions(&without(&best, place), &best, self.free);
            let subsets: Vec<Vec<u32>> = (0..size).rev().map(swaps).collect();
            self.evaluator.consider(size, &subsets.concat())?;
            tried.push(best);
        }
        Ok(())
    }

    /// The largest subset that is independent and lacks nothing that its terms need.
    pub(crate) fn start_from_all(&mut self) -> Result<Vec<u32>> {
        let all = self.evaluator.independent_candidates()?;
        let is_left_out = |candidate: &u32| all.binary_search(candidate).is_err();
        self.course.left_out = (0..self.free as u32).filter(is_left_out).collect();
        Ok(if let Some(rules) = self.rules { rules.attainable(all) } else { all })
    }
}

//! Local moves: adding, dropping and swapping one candidate.

use super::Selection;
use crate::backend::{Batch, ForwardStep, Survivor};
use crate::error::Result;

/// Each of `free` candidates that `excluded` lacks, appended to `base`.
fn push_extensions(subsets: &mut Vec<u32>, base: &[u32], excluded: &[u32], free: usize) {
    for candidate in (0..free as u32).filter(|candidate| !excluded.contains(candidate)) {
        subsets.extend_from_slice(base);
        subsets.push(candidate);
    }
}

fn without(subset: &[u32], place: usize) -> Vec<u32> {
    [&subset[..place], &subset[place + 1..]].concat()
}

impl Selection<'_> {
    /// Forward selection. The device runs ahead on its own choices; the judge confirms each, and
    /// where it chooses otherwise the device starts again from there.
    pub(super) fn step_forward(&mut self) -> Result<()> {
        let mut chosen: Vec<u32> = Vec::new();
        while chosen.len() < self.last_size() {
            let mut steps =
                self.screen.forward(&chosen, self.sizes.end() - chosen.len(), self.monitor)?;
            if steps.is_empty() {
                // The device could not factorise the start, so it has discarded nothing.
                steps.push(ForwardStep { bounds: vec![0.0; self.problem.free], pick: None });
            }
            for step in steps {
                let size = chosen.len() + 1;
                let open = step
                    .bounds
                    .iter()
                    .enumerate()
                    .filter(|&(index, _)| !chosen.contains(&(index as u32)));
                let survivors: Vec<Survivor> =
                    open.map(|(index, &bound)| Survivor { index, bound }).collect();
                self.tally.scored += survivors.len() as f64;
                let finished = self.refit_survivors(size, survivors, |index, subset| {
                    subset[..size - 1].copy_from_slice(&chosen);
                    subset[size - 1] = index as u32;
                });
                if !finished {
                    return Ok(());
                }
                self.proved[size] = size == 1;
                let added = self.lists[size]
                    .best()
                    .and_then(|fit| fit.subset.iter().find(|c| !chosen.contains(c)));
                let Some(&added) = added else { return Ok(()) };
                chosen.push(added);
                if step.pick != Some(added) || self.is_final(size) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Tries each addition to the best subset of one less than `size`.
    pub(super) fn try_additions(&mut self, size: usize) -> Result<()> {
        let Some(base) = self.best(size - 1) else { return Ok(()) };
        let mut subsets = Vec::new();
        push_extensions(&mut subsets, &base, &base, self.problem.free);
        self.consider(Batch::Listed { size, subsets: &subsets }).map(drop)
    }

    /// Tries `subset` without each of its candidates.
    pub(super) fn try_removals(&mut self, subset: &[u32]) -> Result<()> {
        let subsets: Vec<u32> =
            (0..subset.len()).rev().flat_map(|place| without(subset, place)).collect();
        self.consider(Batch::Listed { size: subset.len() - 1, subsets: &subsets }).map(drop)
    }

    /// Replaces one candidate of the best subset of `size` while that helps. `tried` holds the
    /// subsets whose neighbours have been seen.
    pub(super) fn try_swaps(&mut self, size: usize, tried: &mut Vec<Vec<u32>>) -> Result<()> {
        while let Some(best) =
            self.best(size).filter(|best| !self.proved[size] && !tried.contains(best))
        {
            if self.is_stopped() {
                break;
            }
            let mut subsets = Vec::new();
            for place in (0..size).rev() {
                push_extensions(&mut subsets, &without(&best, place), &best, self.problem.free);
            }
            self.consider(Batch::Listed { size, subsets: &subsets })?;
            tried.push(best);
        }
        Ok(())
    }
}

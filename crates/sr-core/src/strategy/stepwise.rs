//! Local moves: adding, dropping and swapping one candidate.

use sr_model::Result;

use super::Selection;
use crate::backend::{Batch, ForwardStep, Survivor};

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
        if let Some(rules) = &self.problem.rules {
            return self.step_within(rules);
        }
        let mut chosen: Vec<u32> = Vec::new();
        while chosen.len() < self.last_size() {
            for step in self.steps_from(&chosen, self.sizes.end() - chosen.len())? {
                let size = chosen.len() + 1;
                if !self.judge_step(&chosen, &step) {
                    return Ok(());
                }
                self.proved[size] = size == 1;
                let added = self.lists[size].best().and_then(|fit| fit.addition_to(&chosen));
                let Some(added) = added else { return Ok(()) };
                chosen.push(added);
                self.path.push(added);
                if step.pick != Some(added) || self.is_final(size) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The device's view of at least one, and at most `most`, greedy steps from `chosen`.
    pub(super) fn steps_from(&self, chosen: &[u32], most: usize) -> Result<Vec<ForwardStep>> {
        let mut steps = self.screen.forward(chosen, most, self.monitor)?;
        if steps.is_empty() {
            // The device could not factorise the start, so it has discarded nothing.
            steps.push(ForwardStep { bounds: vec![0.0; self.problem.free], pick: None });
        }
        Ok(steps)
    }

    /// Enters the best additions to `chosen` in their shortlist. Returns false if it was cut short.
    pub(super) fn judge_step(&mut self, chosen: &[u32], step: &ForwardStep) -> bool {
        let open =
            step.bounds.iter().enumerate().filter(|&(index, _)| !chosen.contains(&(index as u32)));
        let survivors: Vec<Survivor> =
            open.map(|(index, &bound)| Survivor { index, bound }).collect();
        self.tally.scored += survivors.len() as f64;
        self.refit_survivors(chosen.len() + 1, survivors, |index, subset| {
            subset[..chosen.len()].copy_from_slice(chosen);
            subset[chosen.len()] = index as u32;
        })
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

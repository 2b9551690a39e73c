//! The course of an exact search: good subsets first, then a proof for one size after another.

use sr_model::Result;

use super::evaluator::{Proof, SizeSearch};
use super::selection::Selection;
use crate::problem::Judge;
use crate::settings::Prove;

impl Selection<'_> {
    /// If it `is_budgeted`, a size whose proof would cost too much keeps its best subset so far.
    pub(crate) fn search_exactly(&mut self, is_budgeted: bool) -> Result<()> {
        self.step_forward()?;
        let greedy: Vec<_> = (0..self.proofs.len()).map(|size| self.best(size)).collect();
        let seeds = self.evaluator.consider_seeds(self.last_size())?;
        if self.settings.prove == Prove::Best && self.settle_by_criterion() {
            return Ok(());
        }
        let sizes = (*self.sizes.start()).max(1)..=*self.sizes.end();
        let smallest = *self.sizes.start();
        let search = |size, last| SizeSearch { size, rivals: smallest..=last, is_budgeted };
        for size in sizes.clone() {
            let search = search(size, self.last_size());
            let is_due = size <= *search.rivals.end() && self.is_open(size);
            if is_due && !self.evaluator.needs_seed(&search) && !self.stop.is_stopped() {
                self.proofs[size] = self.evaluator.search_size(&search)?;
            }
        }
        let mut tried = Vec::new();
        self.improve_seeds(&greedy, &seeds, &mut tried)?;
        let mut changed = false;
        for size in sizes {
            if size > self.last_size() || (!self.is_proved(size) && self.stop.is_stopped()) {
                break;
            }
            if changed {
                self.best(size - 1).iter().try_for_each(|smaller| self.try_additions(smaller))?;
                self.try_swaps(size, &mut tried)?;
            }
            let seed = self.best(size);
            // Without rules, that shows all subsets of this size to be dependent.
            if seed.is_none() && self.rules.is_none() {
                // Near the threshold of dependence, one basis can be shorter than another.
                if !self.has_independent(size) {
                    self.proofs[size..].fill(Proof::RuledOut);
                }
                break;
            }
            if self.is_open(size) {
                let search = search(size, self.last_size());
                self.proofs[size] = self.evaluator.search_size(&search)?;
            }
            changed |= self.best(size) != seed;
        }
        if is_budgeted && !self.problem.is_screened() && self.has_open_size() {
            self.settle_by_criterion();
        }
        Ok(())
    }

    fn is_open(&self, size: usize) -> bool {
        self.proofs[size] == Proof::Open
    }

    fn has_open_size(&self) -> bool {
        (*self.sizes.start()..=self.last_size()).any(|size| self.is_open(size))
    }

    /// Tries one tree for all sizes, and says whether none is left open.
    fn settle_by_criterion(&mut self) -> bool {
        let rivals = *self.sizes.start()..=self.last_size();
        let is_due = !self.settings.proves_every_size && !self.stop.is_stopped();
        let found = is_due.then(|| self.evaluator.search_by_criterion(&rivals)).flatten();
        for (known, proof) in
            self.proofs.iter_mut().zip(found.into_iter().flatten()).skip(*rivals.start())
        {
            if *known != Proof::Proved && proof != Proof::Open {
                *known = proof;
            }
        }
        !self.has_open_size()
    }

    /// Whether `size` plain candidates are independent, when they are taken in the library's order.
    fn has_independent(&self, size: usize) -> bool {
        let (mut judge, mut basis) = (Judge::default(), Vec::new());
        (0..self.problem.free as u32).any(|candidate| {
            basis.push(candidate);
            if judge.fit(self.problem, &basis).is_none() {
                basis.pop();
            }
            basis.len() == size
        })
    }

    /// Swaps at each size going up, then removals and swaps coming down: a term that greedy steps
    /// took too early is often shed only once its betters are in. `greedy` holds what those steps
    /// found of each size.
    fn improve_seeds(
        &mut self,
        greedy: &[Option<Vec<u32>>],
        seeds: &[Vec<u32>],
        tried: &mut Vec<Vec<u32>>,
    ) -> Result<()> {
        let first = (*self.sizes.start()).max(1);
        for size in first..=*self.sizes.end() {
            if size > self.last_size() || self.stop.is_stopped() {
                break;
            }
            let improved =
                self.best(size - 1).filter(|best| Some(best) != greedy[size - 1].as_ref());
            for smaller in improved.iter().chain(seeds.iter().find(|seed| seed.len() == size - 1)) {
                self.try_additions(smaller)?;
            }
            self.try_swaps(size, tried)?;
        }
        for size in (first.max(2)..self.last_size()).rev() {
            if let Some(larger) = self.best(size + 1).filter(|_| !self.stop.is_stopped()) {
                self.try_removals(&larger)?;
                self.try_swaps(size, tried)?;
            }
        }
        Ok(())
    }
}

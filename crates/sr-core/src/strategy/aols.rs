//! Accelerated orthogonal least squares (Hashemi and Vikalo, 2018).
//!
//! A round adds the L candidates that would each be the best single addition. The model of size k
//! is what k rounds took, cut down to the k terms with the largest raw coefficients.

use sr_model::Result;

use super::Selection;
use crate::judge::{Fit, Judge};
use crate::problem::Problem;
use crate::settings::Settings;
use crate::shortlist::Shortlist;

/// Appends to `chosen` each of `picks` that is independent, keeps the rules and leaves a row to spare.
pub(crate) fn join_independent(problem: &Problem, chosen: &mut Vec<u32>, picks: &[u32]) {
    let mut judge = Judge::default();
    for &pick in picks {
        let mut subset = [&chosen[..], &[pick]].concat();
        subset.sort_unstable();
        if problem.forced().len() + subset.len() < problem.rows
            && judge.fit_admissible(problem, &subset).is_some()
        {
            chosen.push(pick);
        }
    }
}

/// Whether rounds end at `fit`. They never end short of the smallest size that was asked for.
pub(crate) fn is_close_enough(problem: &Problem, fit: &Fit, settings: &Settings) -> bool {
    let residual = problem.in_target_units(fit.residual * fit.residual).sqrt();
    problem.forced().len() + fit.subset.len() >= settings.min_terms
        && (fit.is_exact(problem) || residual <= settings.aols_threshold)
}

impl Selection<'_> {
    pub(super) fn add_in_rounds(&mut self) -> Result<()> {
        let (mut chosen, mut rounds) = (Vec::new(), Vec::new());
        while rounds.len() < *self.sizes.end() {
            let (before, picks) = (chosen.len(), self.best_additions(&chosen)?);
            join_independent(self.problem, &mut chosen, &picks);
            if chosen.len() == before {
                break;
            }
            rounds.push(chosen.len());
            let fit = self.judge.fit_independent(self.problem, &chosen);
            if is_close_enough(self.problem, &fit, self.settings) {
                self.sizes = *self.sizes.start()..=chosen.len().min(*self.sizes.end());
                break;
            }
        }
        for size in 1..=chosen.len().min(*self.sizes.end()) {
            let kept = self.largest(&chosen[..rounds[size.min(rounds.len()) - 1]], size);
            self.refit(&kept);
            self.proved[size] = size == 1 && rounds[0] == 1 && self.settings.aols_picks == 1;
        }
        Ok(())
    }

    /// The best single additions to `chosen`, best first; none if the search was cut short.
    fn best_additions(&mut self, chosen: &[u32]) -> Result<Vec<u32>> {
        let empty = Shortlist::new(self.settings.aols_picks, self.problem.rounding());
        let reported = std::mem::replace(&mut self.lists, vec![empty; chosen.len() + 2]);
        let step = self.steps_from(chosen, 1)?.swap_remove(0);
        let finished = self.judge_step(chosen, &step);
        let lists = std::mem::replace(&mut self.lists, reported);
        let ranked = lists[chosen.len() + 1].ranked().filter(|_| finished);
        Ok(ranked.filter_map(|fit| fit.addition_to(chosen)).collect())
    }

    /// The `size` candidates of `taken` that have the largest raw coefficients in its fit.
    fn largest(&mut self, taken: &[u32], size: usize) -> Vec<u32> {
        self.judge.fit_independent(self.problem, taken);
        let own = &self.judge.coefficients[self.problem.forced().len()..];
        let raw = |(&candidate, coefficient): (&u32, &f64)| {
            let column = &self.problem.columns[candidate as usize];
            (candidate, coefficient.abs() / column.norm * column.scale)
        };
        let mut ranked: Vec<(u32, f64)> = taken.iter().zip(own).map(raw).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked[..size].iter().map(|&(candidate, _)| candidate).collect()
    }
}

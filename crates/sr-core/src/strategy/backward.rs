//! Backward elimination, by updating the inverse of the triangular factor.

use std::time::Instant;

use sr_model::Result;
use sr_model::internal::vectorized;

use super::{Selection, fit_all, stopped_too_early};
use crate::judge::Judge;
use crate::linalg::{Matrix, invert_upper};
use crate::problem::Problem;
use crate::rules::Admission;
use crate::settings::{Precision, Strategy};

/// Entries keep the rounding errors of their largest past, so they are computed afresh once the
/// squared norm of the inverse has shrunk by this much.
const REFRESH_RATIO: f64 = 1e-6;

/// A subset's least-squares fit in a form from which a candidate is cheaply removed.
struct Elimination {
    subset: Vec<u32>,
    forced: usize,
    /// R⁻¹, with a row for each forced column and candidate. It need not stay triangular.
    inverse: Matrix,
    /// The target in the orthonormal basis.
    target: Vec<f64>,
    first_norm: Option<f64>,
}

impl Elimination {
    fn new(problem: &Problem, judge: &mut Judge, subset: Vec<u32>) -> Self {
        judge.fit_independent(problem, &subset);
        let size = judge.columns.len() - 1;
        let (inverse, target) =
            (invert_upper(&judge.r, size), judge.r.column(size)[..size].to_vec());
        Self { subset, forced: problem.forced().len(), inverse, target, first_norm: None }
    }

    /// What the removal of each candidate would cost, or `None` if a refresh is due.
    fn costs(&mut self) -> Option<Vec<f64>> {
        let size = self.target.len();
        let (mut coefficients, mut variances) = (vec![0.0; size], vec![0.0; size]);
        vectorized(
            #[inline(always)]
            || {
                for (column, target) in self.target.iter().enumerate() {
                    let sums = coefficients.iter_mut().zip(&mut variances);
                    for ((coefficient, variance), entry) in sums.zip(self.inverse.column(column)) {
                        *coefficient += entry * target;
                        *variance += entry * entry;
                    }
                }
            },
        );
        let norm: f64 = variances.iter().sum();
        if norm < REFRESH_RATIO * *self.first_norm.get_or_insert(norm) {
            return None;
        }
        let pairs = coefficients.iter().zip(variances).skip(self.forced);
        Some(pairs.map(|(coefficient, variance)| coefficient.powi(2) / variance).collect())
    }

    /// Removes the candidate that costs least, and under rules those that need it.
    fn shed(&mut self, problem: &Problem, judge: &mut Judge) {
        let Some(costs) = self.costs() else {
            *self = Self::new(problem, judge, std::mem::take(&mut self.subset));
            return;
        };
        let subset = self.subset.clone();
        // Of equals, the one that comes later in the library goes.
        let mut places: Vec<usize> = (0..subset.len()).rev().collect();
        let by_cost = |a: &usize, b: &usize| costs[*a].total_cmp(&costs[*b]);
        let Some(rules) = &problem.rules else {
            return places.into_iter().min_by(by_cost).map_or((), |place| self.remove(place));
        };
        places.sort_by(by_cost);
        // A term stays while it is needed by one that costs more.
        let mut weaker = vec![false; subset.len()];
        let gone = places.into_iter().find_map(|place| {
            weaker[place] = true;
            let kept = rules.without(&subset, subset[place]);
            let gone = (0..subset.len()).filter(|&own| kept.binary_search(&subset[own]).is_err());
            Some(gone.collect::<Vec<_>>()).filter(|gone| gone.iter().all(|&own| weaker[own]))
        });
        gone.into_iter().flatten().rev().for_each(|place| self.remove(place));
    }

    /// Rotates the basis until only its last vector needs the candidate, and drops both.
    fn remove(&mut self, place: usize) {
        let (row, size, stride) = (self.forced + place, self.target.len(), self.inverse.stride());
        vectorized(
            #[inline(always)]
            || {
                for column in 0..size - 1 {
                    let (left, right) =
                        self.inverse.values_mut()[column * stride..].split_at_mut(stride);
                    if left[row] != 0.0 {
                        let length = left[row].hypot(right[row]);
                        let (cos, sin) = (right[row] / length, left[row] / length);
                        let (first, second) = self.target[column..].split_at_mut(1);
                        for (a, b) in left[..size].iter_mut().zip(right) {
                            (*a, *b) = (cos * *a - sin * *b, sin * *a + cos * *b);
                        }
                        (first[0], second[0]) =
                            (cos * first[0] - sin * second[0], sin * first[0] + cos * second[0]);
                    }
                    left.copy_within(row + 1..size, row);
                }
            },
        );
        self.target.pop();
        self.subset.remove(place);
    }
}

impl Selection<'_> {
    pub(super) fn eliminate_backward(&mut self) -> Result<()> {
        let started = Instant::now();
        let (all, left_out) = fit_all(self.problem, &mut self.judge, Strategy::Backward)?;
        self.left_out = left_out;
        let mut subset = all.subset;
        if let Some(rules) = &self.problem.rules {
            subset = rules.attainable(subset);
        }
        let mut elimination = Elimination::new(self.problem, &mut self.judge, subset);
        // The step down to the largest reported size is the judge's, like all after it.
        while elimination.subset.len() > self.sizes.end() + 1 {
            if self.is_stopped() {
                return Err(stopped_too_early(self.settings, self.monitor));
            }
            elimination.shed(self.problem, &mut self.judge);
        }
        self.monitor.record("backward", "cpu", Precision::F64, started);

        let mut subset = elimination.subset;
        while !subset.is_empty() {
            if subset.len() <= *self.sizes.end() {
                self.refit(&subset);
            }
            if subset.len() <= (*self.sizes.start()).max(1) {
                break;
            }
            self.try_removals(&subset)?;
            let is_within = |best: &Vec<u32>| best.iter().all(|own| subset.contains(own));
            subset = match (self.best(subset.len() - 1).filter(is_within), &self.problem.rules) {
                (Some(best), _) => best,
                (None, Some(rules)) => self.nearer_to_admissible(subset, rules),
                (None, None) => break,
            };
        }
        Ok(())
    }

    /// `subset` without a term of the wrong sign, or else without its weakest.
    fn nearer_to_admissible(&mut self, subset: Vec<u32>, rules: &Admission) -> Vec<u32> {
        let mut elimination = Elimination::new(self.problem, &mut self.judge, subset);
        match self.judge.wrong_sign(self.problem).filter(|&own| own < self.problem.free) {
            Some(wrong) => rules.without(&elimination.subset, wrong as u32),
            None => {
                elimination.shed(self.problem, &mut self.judge);
                elimination.subset
            }
        }
    }
}

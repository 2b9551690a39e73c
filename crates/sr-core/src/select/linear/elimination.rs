//! Backward elimination, by updating the inverse of the triangular factor.

use sr_model::internal::vectorized;

use crate::linalg::{Matrix, invert_upper};
use crate::problem::{Judge, Problem};

/// Entries keep the rounding errors of their largest past, so they are computed afresh once the
/// squared norm of the inverse has shrunk by this much.
const REFRESH_RATIO: f64 = 1e-6;

/// A subset's least-squares fit in a form from which a candidate is cheaply removed.
pub(super) struct Elimination {
    pub(super) subset: Vec<u32>,
    forced: usize,
    /// R⁻¹, with a row for each forced column and candidate. It need not stay triangular.
    inverse: Matrix,
    /// The target in the orthonormal basis.
    target: Vec<f64>,
    first_norm: Option<f64>,
}

impl Elimination {
    pub(super) fn new(problem: &Problem, judge: &mut Judge, subset: Vec<u32>) -> Self {
        judge.fit_independent(problem, &subset);
        let size = judge.columns.len() - 1;
        let inverse = invert_upper(&judge.r, size);
        let target = judge.r.column(size)[..size].to_vec();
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
    pub(super) fn shed(&mut self, problem: &Problem, judge: &mut Judge) {
        let Some(costs) = self.costs() else {
            *self = Self::new(problem, judge, std::mem::take(&mut self.subset));
            return self.shed(problem, judge);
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
            let gone = (0..subset.len()).filter(|&at| kept.binary_search(&subset[at]).is_err());
            Some(gone.collect::<Vec<_>>()).filter(|gone| gone.iter().all(|&at| weaker[at]))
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

//! The one place where a subset's fit is decided: Householder QR in f64.
//!
//! Backends only discard. Every subset that might win comes here, so every device and precision
//! returns the same model.

use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Serialize};
use sr_model::internal::norm;

use super::least_squares::Problem;
use crate::linalg::{Matrix, ROUNDOFF, absorb_with, padded, solve_upper, solve_within};

/// A column is dependent if its pivot, over the weight of regressing it on the earlier ones, is
/// no more than this. Measured, true dependencies stay under 2e-14 and a degree-10 polynomial
/// over 1e-10, where a plain threshold on the pivot cannot tell them apart.
pub const DEPENDENT: f64 = 1e-12;

/// Below this, every superset counts as dependent too, in whatever order its columns come.
pub(crate) const CLEARLY_DEPENDENT: f64 = DEPENDENT / 16.0;

/// A subset and how well it fits, on unit columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fit {
    pub(crate) subset: Vec<u32>,
    /// The norm of the residual, with the ridge's rows.
    pub(crate) residual: f64,
    /// One more than the sum of the coefficients' magnitudes: the factor by which rounding grows.
    pub(crate) weight: f64,
    pub(crate) complexity: u32,
}

impl Fit {
    /// The first of its candidates that `base` lacks.
    pub(crate) fn addition_to(&self, base: &[u32]) -> Option<u32> {
        self.subset.iter().copied().find(|candidate| !base.contains(candidate))
    }

    /// Whether rounding alone accounts for the residual. Terms that cancel heavily get no more than
    /// the rounding of their own values, or real noise and small terms would pass as rounding.
    pub(crate) fn is_exact(&self, problem: &Problem) -> bool {
        Self::is_rounding(self.residual, self.weight, problem.rounding())
    }

    pub(crate) fn is_rounding(residual: f64, weight: f64, rounding: f64) -> bool {
        residual <= (rounding * weight).min(rounding * 1e4 + 4.0 * ROUNDOFF * weight)
    }
}

/// Scratch memory for refits, and the triangle of the last one.
#[derive(Default)]
pub struct Judge {
    /// The problem's column for each of ours: the forced ones, the subset, others, the target.
    pub(crate) columns: Vec<usize>,
    pub(crate) r: Matrix,
    pub(crate) block: Matrix,
    /// The columns that were skipped, each with its measure of independence.
    pub(crate) dependent: Vec<(usize, f64)>,
    pub(crate) coefficients: Vec<f64>,
}

/// Regresses `column` on the first `count` columns of `r`, and returns the weight.
pub(crate) fn regress(r: &Matrix, count: usize, column: usize, coefficients: &mut Vec<f64>) -> f64 {
    coefficients.clear();
    coefficients.extend_from_slice(&r.column(column)[..count]);
    solve_upper(r, coefficients);
    weight_of(coefficients)
}

/// The factor by which a fit with these `coefficients` amplifies rounding in unit columns.
pub(crate) fn weight_of(coefficients: &[f64]) -> f64 {
    1.0 + coefficients.iter().map(|coefficient| coefficient.abs()).sum::<f64>()
}

impl Judge {
    /// Eliminates the forced columns and `subset`, skipping those that are dependent.
    /// The block keeps what is left of `others` and the target.
    pub(crate) fn eliminate(&mut self, problem: &Problem, subset: &[u32], others: &[u32]) {
        self.load(problem, subset, others, problem.factor.rows());
        self.factorise(problem, problem.forced().len() + subset.len(), 0.0);
    }

    /// Fits the target on the forced columns and those of `subset` that are not dependent.
    pub(crate) fn fit_independent(&mut self, problem: &Problem, subset: &[u32]) -> Fit {
        let columns = subset.iter().map(|&candidate| candidate as usize).chain(problem.forced());
        let columns = columns.map(|column| &problem.columns[column]);
        let height = columns.clone().map(|column| column.height).fold(1, usize::max);
        let complexity = columns.map(|column| column.complexity).fold(0, u32::saturating_add);
        // Below these rows only the target has entries, and their norm is all that matters.
        let rows = padded(height);
        self.load(problem, subset, &[], rows);
        let size = self.columns.len() - 1;
        self.factorise(problem, size + 1, problem.target_tails[rows]);
        let weight = regress(&self.r, size, size, &mut self.coefficients);
        Fit { subset: subset.to_vec(), residual: self.r[(size, size)].abs(), weight, complexity }
    }

    /// The fit of `subset`, unless its columns are dependent.
    pub(crate) fn fit(&mut self, problem: &Problem, subset: &[u32]) -> Option<Fit> {
        let fit = self.fit_independent(problem, subset);
        self.dependent.is_empty().then_some(fit)
    }

    /// Turns the last `fit` into the best within the bounds of its coefficients.
    pub(crate) fn bounded(&mut self, problem: &Problem, fit: Fit) -> Fit {
        let size = self.coefficients.len();
        let bounds = self.columns[..size].iter().map(|&column| problem.limits(column).bounds);
        let bounds: Vec<[f64; 2]> = bounds.collect();
        let Some(held) = solve_within(&self.r, size, &bounds, &mut self.coefficients) else {
            return fit;
        };
        let weight = weight_of(&self.coefficients);
        // Screens bound the plain fit, so rounding must not take this one below it.
        Fit { residual: norm(held.residual()).max(fit.residual), weight, ..fit }
    }

    /// The problem's column of the first coefficient of the last fit that has the wrong sign.
    pub(crate) fn wrong_sign(&self, problem: &Problem) -> Option<usize> {
        let weight = weight_of(&self.coefficients);
        let is_wrong = |&(&column, &value): &(&usize, &f64)| {
            let limits = problem.columns[column].limits;
            // Rounding must not lend a sign to a term that the data do not need.
            let is_zero = Fit::is_rounding(value.abs(), weight, problem.rounding())
                && (limits.bounds[0]..=limits.bounds[1]).contains(&0.0);
            !limits.has_sign_of(if is_zero { 0.0 } else { value })
        };
        self.columns.iter().zip(&self.coefficients).find(is_wrong).map(|(&column, _)| column)
    }

    /// The last `fit` as the rules have it, unless they do not admit it.
    pub(crate) fn admitted(&mut self, problem: &Problem, fit: Fit) -> Option<Fit> {
        if problem.rules.is_none() {
            return Some(fit);
        }
        let fit = problem.allows(&fit.subset).then(|| self.bounded(problem, fit))?;
        (fit.residual.is_finite()
            && self.wrong_sign(problem).is_none()
            && problem.has_shape(&self.columns, &self.coefficients))
        .then_some(fit)
    }

    /// The fit of `subset`, unless it is dependent or inadmissible.
    pub(crate) fn fit_admissible(&mut self, problem: &Problem, subset: &[u32]) -> Option<Fit> {
        let fit = problem.allows(subset).then(|| self.fit(problem, subset))??;
        self.admitted(problem, fit)
    }

    /// Whether the last subset is so dependent that all its supersets are.
    pub(crate) fn found_clear_dependence(&self) -> bool {
        self.dependent.first().is_some_and(|&(_, measure)| measure <= CLEARLY_DEPENDENT)
    }

    fn load(&mut self, problem: &Problem, subset: &[u32], others: &[u32], rows: usize) {
        self.columns.clear();
        self.columns.extend(problem.forced());
        self.columns.extend(subset.iter().chain(others).map(|&candidate| candidate as usize));
        self.columns.push(problem.target());
        self.block.reuse(rows, self.columns.len());
        for (place, &column) in self.columns.iter().enumerate() {
            let values = &problem.factor.column(column)[..padded(rows)];
            self.block.column_mut(place).copy_from_slice(values);
        }
    }

    fn factorise(&mut self, problem: &Problem, steps: usize, target_tail: f64) {
        let target = self.columns.len() - 1;
        self.r.reset(steps, self.columns.len());
        for (place, &column) in self.columns[..steps].iter().enumerate() {
            self.r[(place, place)] =
                if place == target { target_tail } else { problem.columns[column].ridge };
        }
        self.dependent.clear();
        absorb_with(&mut self.r, &mut self.block, |r, column, pivot| {
            if column == target {
                return true;
            }
            let measure = pivot / regress(r, column, column, &mut self.coefficients);
            if measure <= DEPENDENT {
                self.dependent.push((column, measure));
            }
            measure > DEPENDENT
        });
        for &(column, _) in &self.dependent {
            self.r[(column, column)] = 0.0;
        }
    }
}

/// Small sets of candidates that are known to be dependent, so that each is found once and not
/// once for every subset that holds it.
pub(crate) struct DependentSets {
    /// Filed under their last candidate.
    by_last: RwLock<Vec<Vec<Vec<u32>>>>,
}

impl DependentSets {
    /// Keeps memory and the cost of a look-up bounded.
    const MOST_PER_CANDIDATE: usize = 32;

    pub(crate) fn new(problem: &Problem) -> Self {
        Self { by_last: RwLock::new(vec![Vec::new(); problem.free]) }
    }

    /// Whether `subset`, in any order, holds a known dependent set.
    pub(crate) fn rule_out(&self, subset: &[u32]) -> bool {
        let by_last = self.by_last.read().unwrap_or_else(PoisonError::into_inner);
        let mut sets = subset.iter().flat_map(|&last| &by_last[last as usize]);
        sets.any(|set| set.iter().all(|candidate| subset.contains(candidate)))
    }

    /// As [`Judge::fit_admissible`], consulting and extending what is known.
    pub(crate) fn fit(&self, judge: &mut Judge, problem: &Problem, subset: &[u32]) -> Option<Fit> {
        if !problem.allows(subset) || self.rule_out(subset) {
            return None;
        }
        let fit = judge.fit(problem, subset);
        if judge.found_clear_dependence() {
            self.learn(judge, problem, subset);
        }
        judge.admitted(problem, fit?)
    }

    /// Remembers the candidates that take part in the dependence that `judge` has just found.
    fn learn(&self, judge: &mut Judge, problem: &Problem, subset: &[u32]) {
        let ((column, _), forced) = (judge.dependent[0], problem.forced().len());
        let Some(last) = column.checked_sub(forced) else { return };
        let weight = regress(&judge.r, column, column, &mut judge.coefficients);
        let takes_part =
            |&at: &usize| at == last || judge.coefficients[forced + at].abs() > 1e-9 * weight;
        let set: Vec<u32> = (0..=last).filter(takes_part).map(|at| subset[at]).collect();
        let mut second = Judge::default();
        if second.fit(problem, &set).is_none() && second.found_clear_dependence() {
            let mut by_last = self.by_last.write().unwrap_or_else(PoisonError::into_inner);
            let known = &mut by_last[subset[last] as usize];
            if known.len() < Self::MOST_PER_CANDIDATE {
                known.push(set);
            }
        }
    }
}

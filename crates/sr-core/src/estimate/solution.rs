//! The least-squares solution of one subset, on unit columns.

use sr_model::internal::{add_scaled, dot, norm};

use crate::linalg::{Matrix, ROUNDOFF, inverse_without, on_bounds, variances_of};
use crate::problem::{Fit, Judge, Problem, UnitColumn};

/// Coefficients are refined on the rows where QR may have left a larger relative error.
const WANTED_ACCURACY: f64 = 1e-11;

/// A least-squares solution on the problem's unit columns.
pub(super) struct Solution<'a> {
    pub(super) problem: &'a Problem,
    /// The problem's columns, the target last.
    pub(super) columns: Vec<usize>,
    pub(super) coefficients: Vec<f64>,
    /// A square root of the inverse Gram matrix of the columns whose coefficients are not fixed.
    pub(super) inverse: Matrix,
    /// Under rules: which coefficients lie on a bound, and the same root without those.
    pub(super) held: Option<(Vec<bool>, Matrix)>,
    /// Without the ridge's penalty.
    pub(super) residual: f64,
}

impl<'a> Solution<'a> {
    pub(super) fn new(problem: &'a Problem, fit: &Fit) -> Self {
        let mut judge = Judge::default();
        let (mut fit, mut held) = (judge.fit_independent(problem, &fit.subset), None);
        let fitted = judge.columns[..judge.coefficients.len()].to_vec();
        if problem.rules.is_some() {
            fit = judge.bounded(problem, fit);
            let bounds: Vec<_> = fitted.iter().map(|&at| problem.limits(at).bounds).collect();
            let on_bounds = on_bounds(&judge.coefficients, &bounds);
            held = Some((on_bounds.clone(), inverse_without(&judge.r, &on_bounds)));
        }
        let fixed = fitted.iter().map(|&column| problem.columns[column].limits.is_fixed());
        let inverse = inverse_without(&judge.r, &fixed.collect::<Vec<_>>());
        let (Judge { columns, coefficients, .. }, residual) = (judge, fit.residual);
        let mut solution = Self { problem, columns, coefficients, inverse, held, residual };
        if problem.has_ridge {
            let mut errors = solution.combination(&solution.coefficients);
            add_scaled(&mut errors, -1.0, problem.factor.column(problem.target()));
            solution.residual = norm(&errors);
        }
        solution
    }

    pub(super) fn column(&self, place: usize) -> &'a UnitColumn {
        &self.problem.columns[self.columns[place]]
    }

    /// What turns each coefficient of a unit column into that of the column as it was read.
    pub(super) fn units(&self) -> Vec<f64> {
        let norm = |column: usize| self.problem.columns[column].norm;
        self.columns.iter().map(|&column| norm(self.problem.target()) / norm(column)).collect()
    }

    fn combination(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut sum = vec![0.0; self.problem.factor.stride()];
        for (&column, &coefficient) in self.columns.iter().zip(coefficients) {
            add_scaled(&mut sum, coefficient, self.problem.factor.column(column));
        }
        sum
    }

    /// The step of the coefficients that no bound holds, for these `slopes` of the objective.
    pub(super) fn step(&self, slopes: &[f64]) -> Vec<f64> {
        solve_normal(self.held.as_ref().map_or(&self.inverse, |(_, inverse)| inverse), slopes)
    }

    /// The coefficients' standard deviations under unit noise, were there no ridge.
    pub(super) fn deviations(&self) -> Vec<f64> {
        let variances = variances_of(&self.inverse, self.coefficients.len());
        variances.into_iter().map(f64::sqrt).collect()
    }

    /// From the sandwich (G + A)⁻¹ G (G + A)⁻¹.
    pub(super) fn ridge_deviations(&self) -> Vec<f64> {
        let size = self.coefficients.len();
        let deviation = |place| {
            let unit: Vec<f64> = (0..size).map(|other| f64::from(other == place)).collect();
            norm(&self.combination(&solve_normal(&self.inverse, &unit)))
        };
        (0..size).map(deviation).collect()
    }

    /// By the first-order perturbation bound of least squares.
    pub(super) fn needs_refinement(&self, deviations: &[f64], weight: f64) -> bool {
        let error = ROUNDOFF * (weight + norm(deviations) * self.residual);
        let loses_digits = |(deviation, coefficient): (&f64, &f64)| {
            deviation * error > WANTED_ACCURACY * coefficient.abs()
        };
        ROUNDOFF * weight > WANTED_ACCURACY * self.residual
            || deviations.iter().zip(&self.coefficients).any(loses_digits)
    }
}

/// `root`·`root`ᵀ times `vector`.
fn solve_normal(root: &Matrix, vector: &[f64]) -> Vec<f64> {
    let mut solution = vec![0.0; vector.len()];
    for column in (0..vector.len()).map(|column| root.column(column)) {
        add_scaled(&mut solution, dot(vector, column), column);
    }
    solution
}

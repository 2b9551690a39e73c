//! A fitted set of terms, as an orthonormal basis qᵢ that grows term by term.

use sr_model::internal::{add_scaled, norm};

use crate::linalg::{Matrix, invert_upper};
use crate::problem::{Fit, Judge, Problem, UnitColumn};

pub(super) struct Base {
    /// The library's positions of the free terms.
    pub(super) chosen: Vec<u32>,
    pub(super) problem: Problem,
    pub(super) fit: Fit,
    pub(super) judge: Judge,
    inverse: Matrix,
}

impl Base {
    /// All candidates of `problem`: the forced ones, and then the others in their order.
    pub(super) fn new(chosen: Vec<u32>, problem: Problem) -> Self {
        let (mut judge, subset) = (Judge::default(), Vec::from_iter(0..problem.free as u32));
        let fit = judge.fit_independent(&problem, &subset);
        // With a positive diagonal, every set that begins with the same terms has the same qᵢ.
        let size = judge.coefficients.len();
        for row in 0..size {
            let sign = judge.r[(row, row)].signum();
            (row..=size).for_each(|column| judge.r[(row, column)] *= sign);
        }
        Self { inverse: invert_upper(&judge.r, size), chosen, problem, fit, judge }
    }

    /// The number of terms, forced ones included.
    pub(super) fn size(&self) -> usize {
        self.judge.coefficients.len()
    }

    /// The library's position of term `i`.
    pub(super) fn position(&self, i: usize) -> usize {
        self.problem.columns[self.judge.columns[i]].position
    }

    /// The columns of the first `count` terms.
    pub(super) fn columns(&self, count: usize) -> Vec<&UnitColumn> {
        self.judge.columns[..count].iter().map(|&column| &self.problem.columns[column]).collect()
    }

    /// The target's coordinates in the basis.
    pub(super) fn coordinates(&self) -> &[f64] {
        &self.judge.r.column(self.size())[..self.size()]
    }

    /// qᵢ, as coefficients of the terms up to `i`.
    pub(super) fn direction(&self, i: usize) -> &[f64] {
        &self.inverse.column(i)[..=i]
    }

    /// The coordinates of the unit direction that term `i` alone brings to the set.
    pub(super) fn unique_direction(&self, i: usize) -> Vec<f64> {
        let row: Vec<f64> = (0..self.size()).map(|column| self.inverse[(i, column)]).collect();
        let length = norm(&row);
        row.into_iter().map(|entry| entry / length).collect()
    }

    /// The coefficients and the residual of the fit on the first `count` terms.
    pub(super) fn fit_of_first(&self, count: usize) -> (Vec<f64>, f64) {
        let (used, unused) = self.coordinates().split_at(count);
        let mut coefficients = vec![0.0; count];
        for (i, &along) in used.iter().enumerate() {
            add_scaled(&mut coefficients, along, self.direction(i));
        }
        (coefficients, self.fit.residual.hypot(norm(unused)))
    }

    /// How far the judge's rounding can move a combination of unit columns.
    pub(super) fn rounding_of(&self, coefficients: &[f64]) -> f64 {
        2.0 * self.problem.rounding() * coefficients.iter().map(|value| value.abs()).sum::<f64>()
    }
}

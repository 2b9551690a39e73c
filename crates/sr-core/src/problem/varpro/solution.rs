//! A parametric subset at its best position.

use sr_model::internal::{Term, add_scaled, norm};

use super::problem::{Subset, VarProProblem};
use crate::linalg::{Matrix, SINGULAR, absorb, invert_upper, under_ridge};
use crate::problem::{Fit, rounding};
use crate::settings::Limits;

const UNDETERMINED: f64 = 1e-2 / SINGULAR;

/// A subset at its best position. Its *columns* are its plain terms and then its parametric ones.
#[derive(Clone)]
pub(crate) struct VarProSolution {
    pub(crate) subset: Subset,
    pub(crate) position: Vec<f64>,
    /// The parameters there.
    pub(crate) values: Vec<f64>,
    /// With the ridge's penalty, for a target of unit norm.
    pub(crate) objective: f64,
    /// The triangle of the columns, their derivatives and the target.
    pub(crate) r: Matrix,
    pub(crate) coefficients: Vec<f64>,
    /// What multiplies each parametric term there, or none.
    pub(crate) scales: Vec<f64>,
}

impl VarProSolution {
    pub(crate) fn parameters(&self) -> &[usize] {
        &self.subset.shape.parameters
    }

    /// The columns, and then the fit's derivative by each parameter, in the basis of the triangle.
    fn jacobian(&self) -> Matrix {
        let (shape, size) = (&self.subset.shape, self.subset.size());
        let mut jacobian = Matrix::zeros(self.r.rows(), size + shape.parameters.len());
        (0..size).for_each(|at| jacobian.column_mut(at).copy_from_slice(self.r.column(at)));
        for (slope, &(term, parameter)) in shape.slopes.iter().enumerate() {
            let coefficient = self.coefficients[self.subset.plain.len() + term];
            let derivative = self.r.column(size + slope);
            add_scaled(jacobian.column_mut(size + parameter), coefficient, derivative);
        }
        jacobian
    }

    /// Whether rounding alone accounts for the residual, that of the parameters included.
    pub(crate) fn is_exact(&self) -> bool {
        let jacobian = self.jacobian();
        let values = self.parameters().iter().map(|&parameter| &self.values[parameter]);
        let sizes = self.coefficients.iter().chain(values).enumerate();
        let weight: f64 = sizes.map(|(at, value)| value.abs() * norm(jacobian.column(at))).sum();
        Fit::is_rounding(self.objective.sqrt(), 1.0 + weight, rounding(self.subset.rows.len()))
    }

    /// Its plain terms, and then its parametric ones with their values.
    pub(crate) fn terms(&self, varpro: &VarProProblem) -> Vec<Term> {
        let plain = self.subset.plain.iter().map(|&term| varpro.plain_terms[term].clone());
        plain
            .chain(
                self.subset.terms().iter().map(|&term| varpro.form.bound_term(term, &self.values)),
            )
            .collect()
    }

    /// Whether it has the signs and the shape that the rules ask for.
    pub(crate) fn is_admissible(&self, varpro: &VarProProblem) -> bool {
        let limits = varpro.limits_of(&self.subset).into_iter().flatten();
        limits.zip(&self.coefficients).all(|(limits, &value)| limits.has_sign_of(value))
            && varpro.probes.as_ref().is_none_or(|probes| {
                probes.admit_sum(&self.terms(varpro), &self.raw_coefficients(varpro))
            })
    }

    /// Whether each of its coefficients is fixed. There may be none, if no term has limits.
    pub(crate) fn fixed(&self, varpro: &VarProProblem) -> Vec<bool> {
        varpro.limits_of(&self.subset).into_iter().flatten().map(Limits::is_fixed).collect()
    }

    /// A square root of the covariance of its coefficients and parameters under unit noise, from the
    /// whole Jacobian, and the standard deviation of each. That is infinite if the data leave it open.
    pub(crate) fn spread(&self, varpro: &VarProProblem) -> (Matrix, Vec<f64>) {
        let (mut jacobian, fixed) = (self.jacobian(), self.fixed(varpro));
        let width = jacobian.columns();
        let (mut r, mut norms) = (Matrix::zeros(width, width), Vec::with_capacity(width));
        for column in 0..width {
            let is_fixed = fixed.get(column) == Some(&true);
            let values = jacobian.column_mut(column);
            let length = Some(norm(values)).filter(|length| length.is_normal() && !is_fixed);
            values.iter_mut().for_each(|value| *value = length.map_or(0.0, |by| *value / by));
            norms.push(length.unwrap_or(1.0));
            r[(column, column)] = if is_fixed { 0.0 } else { SINGULAR };
        }
        absorb(&mut r, &mut jacobian);
        let mut root = invert_upper(&r, width);
        if varpro.ridge > 0.0 {
            let penalty = |column: usize| self.penalty(varpro, column) / norms[column];
            root = under_ridge(&root, &(0..self.subset.size()).map(penalty).collect::<Vec<_>>());
        }
        let deviation = |row: usize| {
            let deviation = (0..width).map(|at| root[(row, at)].powi(2)).sum::<f64>().sqrt();
            (0..width).for_each(|at| root[(row, at)] /= norms[row]);
            if deviation < UNDETERMINED { deviation / norms[row] } else { f64::INFINITY }
        };
        let deviations = (0..width).map(deviation).collect();
        (root, deviations)
    }

    /// For each column, about what the objective would gain without it.
    pub(crate) fn importances(&self, varpro: &VarProProblem) -> Vec<f64> {
        let pairs = self.coefficients.iter().zip(self.spread(varpro).1);
        pairs.map(|(coefficient, deviation)| (coefficient / deviation).powi(2)).collect()
    }

    /// What multiplied the raw values of one of its columns.
    fn scale(&self, varpro: &VarProProblem, column: usize) -> f64 {
        match self.subset.plain.get(column) {
            Some(&term) => varpro.scales[term],
            None => self.scales.get(column - self.subset.plain.len()).copied().unwrap_or(1.0),
        }
    }

    /// What turns the coefficient of a column into that of the raw term.
    pub(crate) fn unit(&self, varpro: &VarProProblem, column: usize) -> f64 {
        self.scale(varpro, column) * varpro.sets[self.subset.set].norm
    }

    /// A column's entry in the rows that a ridge appends.
    pub(crate) fn penalty(&self, varpro: &VarProProblem, column: usize) -> f64 {
        let is_constant = self.subset.plain.get(column) == Some(&0);
        if is_constant { 0.0 } else { varpro.ridge.sqrt() * self.scale(varpro, column) }
    }

    /// The bounds of each coefficient, unless no term has limits.
    pub(crate) fn bounds(&self, varpro: &VarProProblem) -> Option<Vec<[f64; 2]>> {
        let all = varpro.limits_of(&self.subset)?.enumerate();
        Some(all.map(|(at, limits)| limits.in_units_of(self.unit(varpro, at)).bounds).collect())
    }

    pub(crate) fn raw_coefficients(&self, varpro: &VarProProblem) -> Vec<f64> {
        let columns = self.coefficients.iter().enumerate();
        columns.map(|(column, coefficient)| coefficient * self.unit(varpro, column)).collect()
    }
}

//! The numbers that a parametric model reports.

use sr_model::internal::{Uncertainty, data_error, dot};
use sr_model::{Model, Parameter, Result};

use super::scoring::{Scoring, r_squared};
use crate::linalg::{Matrix, absorb, directions, on_bounds};
use crate::problem::{VarProProblem, VarProSolution};

impl VarProSolution {
    /// The share of the target that each column explains beyond those before it in `order`.
    pub(crate) fn error_reduction_ratios(&self, order: &[usize]) -> Vec<f64> {
        let size = order.len();
        let mut r = Matrix::zeros(size, size + 1);
        let columns = order.iter().copied().chain([self.r.columns() - 1]);
        let mut block = Matrix::from_columns(self.r.rows(), columns.map(|at| self.r.column(at)));
        absorb(&mut r, &mut block);
        let mut ratios = vec![0.0; size];
        order.iter().enumerate().for_each(|(place, &at)| ratios[at] = r[(place, size)].powi(2));
        ratios
    }

    /// It is never optimal, since a better minimum may have been missed.
    pub(crate) fn model(&self, varpro: &VarProProblem, scoring: Scoring<'_>) -> Result<Model> {
        let (form, subset, set) = (&varpro.form, &self.subset, &varpro.sets[self.subset.set]);
        let (size, rows) = (subset.size(), set.rows.len());
        let terms = self.terms(varpro);
        let coefficients = self.raw_coefficients(varpro);
        let is_lost =
            |(raw, scaled): (&f64, &f64)| !raw.is_finite() || (*raw == 0.0 && *scaled != 0.0);
        if coefficients.iter().zip(&self.coefficients).any(is_lost) {
            let message = "a coefficient is beyond the range of a double; rescale the columns";
            return Err(data_error(message));
        }

        let shrunk: Vec<f64> =
            (0..size).map(|at| self.coefficients[at] * self.penalty(varpro, at)).collect();
        let squares = (self.objective - dot(&shrunk, &shrunk)).max(0.0);
        let fixed = self.fixed(varpro).into_iter().filter(|&is_fixed| is_fixed).count();
        let estimated = (squares / (rows + fixed - size - self.parameters().len()) as f64).sqrt();
        let noise = if scoring.info.is_absolute { set.norm.recip() } else { estimated };
        let (root, mut errors) = self.spread(varpro);
        let unit = |at: usize| if at < size { self.unit(varpro, at) } else { 1.0 };
        let entries: Vec<_> = (0..errors.len()).map(|at| (at, noise * unit(at))).collect();
        let directions =
            directions(&root, &entries).filter(|_| errors.iter().all(|error| error.is_finite()));
        errors.iter_mut().filter(|error| error.is_finite()).for_each(|error| *error *= noise);
        let parameter = |(&at, &std_error): (&usize, &f64)| Parameter {
            bounds: form.bounds[at].clone(),
            value: self.values[at],
            std_error,
        };
        let parameters = self.parameters().iter().zip(&errors[size..]).map(parameter).collect();
        let uncertainty = Uncertainty::new(noise * set.norm, directions);
        let log_rss = squares.ln() + 2.0 * set.norm.ln();
        let mut model = Model {
            coefficients,
            std_errors: (0..size).map(|column| errors[column] * unit(column)).collect(),
            rss: (squares.sqrt() * set.norm).powi(2),
            r2: r_squared(squares.sqrt(), set.spread, rows),
            ..scoring.model(terms, parameters, uncertainty, rows, log_rss)
        };
        if let Some(bounds) = self.bounds(varpro) {
            let held = on_bounds(&self.coefficients, &bounds);
            model.mark_held(&held, |term| scoring.candidates.rules.limits_of_fitted(term).bounds);
        }
        Ok(model)
    }
}

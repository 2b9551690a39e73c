//! The numbers that a parametric model reports.

use sr_model::internal::{Term, Uncertainty, add_scaled, data_error, dot, norm, size_penalty};
use sr_model::{Criterion, Model, Parameter, Result};

use super::exact::{bounds, penalty, scale};
use super::landscape::{Landscape, Subset};
use crate::data::Dataset;
use crate::estimate::{directions, under_ridge};
use crate::judge::Fit;
use crate::linalg::{Matrix, absorb, invert_upper, on_bounds};
use crate::problem::rounding;
use crate::rules::Limits;

/// This much on the diagonal lets a singular Jacobian be inverted. What the data leave open then
/// has a deviation near its reciprocal, and the rest hardly change.
const SINGULAR: f64 = 1e-12;
const UNDETERMINED: f64 = 1e-2 / SINGULAR;

/// A subset at its best position. Its *columns* are its plain terms and then its parametric ones.
#[derive(Clone)]
pub(super) struct Solved {
    pub(super) subset: Subset,
    pub(super) position: Vec<f64>,
    /// The parameters there.
    pub(super) values: Vec<f64>,
    /// With the ridge's penalty, for a target of unit norm.
    pub(super) objective: f64,
    /// The triangle of the columns, their derivatives and the target.
    pub(super) r: Matrix,
    pub(super) coefficients: Vec<f64>,
    /// What multiplies each parametric term there, or none.
    pub(super) scales: Vec<f64>,
}

impl Solved {
    fn scaled(&self) -> (&Subset, &[f64]) {
        (&self.subset, &self.scales)
    }

    pub(super) fn parameters(&self) -> &[usize] {
        &self.subset.shape.parameters
    }

    /// The columns, and then the fit's derivative by each parameter, in the basis of the triangle.
    fn jacobian(&self) -> Matrix {
        let (shape, size) = (&self.subset.shape, self.subset.size());
        let mut jacobian = Matrix::zeros(self.r.rows(), size + shape.parameters.len());
        (0..size).for_each(|own| jacobian.column_mut(own).copy_from_slice(self.r.column(own)));
        for (slope, &(term, parameter)) in shape.slopes.iter().enumerate() {
            let coefficient = self.coefficients[self.subset.plain.len() + term];
            add_scaled(
                jacobian.column_mut(size + parameter),
                coefficient,
                self.r.column(size + slope),
            );
        }
        jacobian
    }

    /// Whether rounding alone accounts for the residual, that of the parameters included.
    pub(super) fn is_exact(&self) -> bool {
        let (jacobian, values) =
            (self.jacobian(), self.parameters().iter().map(|&at| &self.values[at]));
        let sizes = self.coefficients.iter().chain(values).enumerate();
        let weight: f64 = sizes.map(|(own, value)| value.abs() * norm(jacobian.column(own))).sum();
        Fit::is_rounding(self.objective.sqrt(), 1.0 + weight, rounding(self.subset.rows.len()))
    }

    pub(super) fn keeps_signs(&self, landscape: &Landscape) -> bool {
        let limits = landscape.limits_of(&self.subset).into_iter().flatten();
        limits.zip(&self.coefficients).all(|(limits, &value)| limits.has_sign_of(value))
    }

    /// Whether each of its coefficients is fixed. There may be none, if no term has limits.
    fn fixed(&self, landscape: &Landscape) -> Vec<bool> {
        landscape.limits_of(&self.subset).into_iter().flatten().map(Limits::is_fixed).collect()
    }

    /// A square root of the covariance of its coefficients and parameters under unit noise, from the
    /// whole Jacobian, and the standard deviation of each. That is infinite if the data leave it open.
    fn spread(&self, landscape: &Landscape) -> (Matrix, Vec<f64>) {
        let (mut jacobian, fixed) = (self.jacobian(), self.fixed(landscape));
        let width = jacobian.columns();
        let (mut r, mut norms) = (Matrix::zeros(width, width), Vec::with_capacity(width));
        for own in 0..width {
            let is_fixed = fixed.get(own) == Some(&true);
            let length =
                Some(norm(jacobian.column(own))).filter(|own| own.is_normal() && !is_fixed);
            jacobian.column_mut(own).iter_mut().for_each(|x| *x = length.map_or(0.0, |by| *x / by));
            norms.push(length.unwrap_or(1.0));
            r[(own, own)] = if is_fixed { 0.0 } else { SINGULAR };
        }
        absorb(&mut r, &mut jacobian);
        let mut root = invert_upper(&r, width);
        if landscape.ridge > 0.0 {
            let penalty = |own: usize| penalty(landscape, self.scaled(), own) / norms[own];
            root = under_ridge(&root, &(0..self.subset.size()).map(penalty).collect::<Vec<_>>());
        }
        let deviation = |own: usize| {
            let deviation = (0..width).map(|at| root[(own, at)].powi(2)).sum::<f64>().sqrt();
            (0..width).for_each(|at| root[(own, at)] /= norms[own]);
            if deviation < UNDETERMINED { deviation / norms[own] } else { f64::INFINITY }
        };
        let deviations = (0..width).map(deviation).collect();
        (root, deviations)
    }

    /// For each column, about what the objective would gain without it.
    pub(super) fn importances(&self, landscape: &Landscape) -> Vec<f64> {
        let pairs = self.coefficients.iter().zip(self.spread(landscape).1);
        pairs.map(|(coefficient, deviation)| (coefficient / deviation).powi(2)).collect()
    }

    /// What turns each of its coefficients into that of the raw term.
    fn unit(&self, landscape: &Landscape, column: usize) -> f64 {
        scale(landscape, self.scaled(), column) * landscape.sets[self.subset.set].norm
    }

    pub(super) fn raw_coefficients(&self, landscape: &Landscape) -> Vec<f64> {
        let columns = self.coefficients.iter().enumerate();
        columns.map(|(own, coefficient)| coefficient * self.unit(landscape, own)).collect()
    }

    /// The share of the target that each column explains beyond those before it in `order`.
    pub(super) fn err(&self, order: &[usize]) -> Vec<f64> {
        let size = order.len();
        let (mut r, mut block) =
            (Matrix::zeros(size, size + 1), Matrix::zeros(self.r.rows(), size + 1));
        for (own, &column) in order.iter().chain([&(self.r.columns() - 1)]).enumerate() {
            block.column_mut(own).copy_from_slice(self.r.column(column));
        }
        absorb(&mut r, &mut block);
        let mut ratios = vec![0.0; size];
        order.iter().enumerate().for_each(|(own, &at)| ratios[at] = r[(own, size)].powi(2));
        ratios
    }

    /// The model, scored as one of `candidates`.
    pub(super) fn model(
        &self,
        landscape: &Landscape,
        data: &Dataset<'_>,
        (criterion, candidates): (Criterion, usize),
    ) -> Result<Model> {
        let (form, subset, set) = (&landscape.form, &self.subset, &landscape.sets[self.subset.set]);
        let (size, rows) = (subset.size(), set.rows.len());
        let plain = subset.plain.iter().map(|&own| landscape.plain_terms[own].clone());
        let moving = subset.terms().iter().map(|&own| form.bound_term(own, &self.values));
        let terms: Vec<Term> = plain.chain(moving).collect();
        let coefficients = self.raw_coefficients(landscape);
        let is_lost = |(raw, own): (&f64, &f64)| !raw.is_finite() || (*raw == 0.0 && *own != 0.0);
        if coefficients.iter().zip(&self.coefficients).any(is_lost) {
            return Err(data_error(
                "a coefficient is beyond the range of a double; rescale the columns",
            ));
        }

        let shrunk: Vec<f64> = (0..size)
            .map(|own| self.coefficients[own] * penalty(landscape, self.scaled(), own))
            .collect();
        let squares = (self.objective - dot(&shrunk, &shrunk)).max(0.0);
        let fixed = self.fixed(landscape).into_iter().filter(|&own| own).count();
        let noise = (squares / (rows + fixed - size - self.parameters().len()) as f64).sqrt();
        let (root, mut errors) = self.spread(landscape);
        let unit = |own: usize| if own < size { self.unit(landscape, own) } else { 1.0 };
        let entries: Vec<_> = (0..errors.len()).map(|own| (own, noise * unit(own))).collect();
        let directions =
            directions(&root, &entries).filter(|_| errors.iter().all(|own| own.is_finite()));
        errors.iter_mut().filter(|error| error.is_finite()).for_each(|error| *error *= noise);
        let parameter = |(&own, &std_error): (&usize, &f64)| Parameter {
            bounds: form.bounds[own].clone(),
            value: self.values[own],
            std_error,
        };
        let (n, counts) = (rows as f64, (size, self.parameters().len()));
        let mut model = Model {
            target: data.explained.0.clone(),
            left: data.explained.1,
            levels: data.levels(&terms),
            terms,
            coefficients,
            std_errors: (0..size).map(|own| errors[own] * self.unit(landscape, own)).collect(),
            parameters: self.parameters().iter().zip(&errors[size..]).map(parameter).collect(),
            error_reduction_ratios: None,
            validation_rrse: None,
            cv_rmse: None,
            uncertainty: Uncertainty::new(noise * set.norm, directions),
            ranges: Vec::new(),
            rows,
            rss: (squares.sqrt() * set.norm).powi(2),
            r2: if set.spread > rounding(rows) {
                1.0 - squares / set.spread.powi(2)
            } else {
                f64::NAN
            },
            criterion,
            score: n * (squares.ln() + 2.0 * set.norm.ln() - n.ln())
                + size_penalty(criterion, counts, rows, candidates),
            optimal: false,
        };
        if let Some(bounds) = bounds(landscape, self.scaled()) {
            let held = on_bounds(&self.coefficients, &bounds);
            model.mark_held(&held, |term| data.knowledge.limits_of_fitted(term).bounds);
        }
        Ok(model)
    }
}

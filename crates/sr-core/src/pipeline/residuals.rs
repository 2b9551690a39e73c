//! What a model leaves of the target, from the values of its terms and then of the target.

use sr_forms::internal::relative_residual;
use sr_model::Model;
use sr_model::internal::add_scaled;

use crate::linalg::Matrix;

pub(super) fn fitted_values(model: &Model, values: &Matrix) -> Vec<f64> {
    let mut fitted = vec![0.0; values.rows()];
    for (term, &coefficient) in model.coefficients.iter().enumerate() {
        add_scaled(&mut fitted, coefficient, &values.column(term)[..values.rows()]);
    }
    fitted
}

/// The residuals whose squares the fit minimised.
pub(super) fn residuals(model: &Model, values: &Matrix, fitted: &[f64]) -> Vec<f64> {
    let pairs = values.column(model.size()).iter().zip(fitted);
    // The rows of any other model with relative errors are weighted already.
    match model.discovered.and(model.uncertainty.relative_floor) {
        Some(floor) => pairs.map(|(&y, &fit)| relative_residual(y, fit, floor)[0]).collect(),
        None => pairs.map(|(y, fit)| y - fit).collect(),
    }
}

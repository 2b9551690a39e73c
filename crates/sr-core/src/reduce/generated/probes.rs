//! What a term would gain beside each of a few models, from its products with some vectors.

use std::ops::Range;

use sr_model::internal::{add_scaled, dot, largest_magnitude, norm};

use crate::backend::Scanned;
use crate::linalg::Matrix;

/// A term of which less than this share of the square is left beside a model adds nothing to it.
const LEAST_LEFT: f64 = 1e-9;
/// Inner products lose a smaller remainder to cancellation.
const NEARLY_EXACT: f64 = 1e-5;

/// For each model, an orthonormal basis of its terms, and then its unit residual.
pub(super) struct Probes {
    pub(super) vectors: Matrix,
    /// Each model's basis among the vectors, and its objective over that of the first.
    models: Vec<(Range<usize>, f64)>,
}

/// Takes `basis` out of `vector`, scales that to unit norm, and returns the share of it that was left.
fn orthonormalise<'a>(vector: &mut [f64], basis: impl Iterator<Item = &'a [f64]> + Clone) -> f64 {
    let largest = largest_magnitude(vector).max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|x| *x /= largest);
    let before = norm(vector);
    // A second sweep removes the first one's rounding.
    for other in basis.clone().chain(basis) {
        add_scaled(vector, -dot(vector, other), other);
    }
    let after = norm(vector).max(f64::MIN_POSITIVE);
    vector.iter_mut().for_each(|x| *x /= after);
    after / before
}

/// The columns that are independent of the earlier ones, each with its orthonormal vector.
pub(super) fn orthonormal(columns: &Matrix) -> Vec<(usize, Vec<f64>)> {
    let mut basis: Vec<(usize, Vec<f64>)> = Vec::new();
    for column in 0..columns.columns() {
        let finite = |&x: &f64| if x.is_finite() { x } else { 0.0 };
        let mut vector: Vec<f64> =
            columns.column(column)[..columns.rows()].iter().map(finite).collect();
        let left = orthonormalise(&mut vector, basis.iter().map(|(_, vector)| &vector[..]));
        if left.is_finite() && left > LEAST_LEFT {
            basis.push((column, vector));
        }
    }
    basis
}

impl Probes {
    /// Each of `models` holds the values of one model's terms.
    pub(super) fn new(models: impl Iterator<Item = Matrix>, target: &[f64]) -> Self {
        let (mut all, mut places, mut first) = (Vec::new(), Vec::new(), None);
        for columns in models {
            let (start, mut residual) = (all.len(), target.to_vec());
            all.extend(orthonormal(&columns).into_iter().map(|(_, vector)| vector));
            let left = orthonormalise(&mut residual, all[start..].iter().map(Vec::as_slice));
            places.push((start..all.len(), (left / *first.get_or_insert(left)).powi(2)));
            all.push(residual);
        }
        let vectors = Matrix::from_columns(target.len(), all.iter().map(Vec::as_slice));
        Self { vectors, models: places }
    }

    /// The residual of the first model.
    pub(super) fn residual(&self) -> &[f64] {
        &self.vectors.column(self.models[0].0.end)[..self.vectors.rows()]
    }

    /// The least objective that the term with these `values` leaves beside any model, as a share of
    /// the first model's own. It is infinite for a useless term.
    pub(super) fn remainder(&self, values: &[f64]) -> f64 {
        let square = dot(values, values);
        let beside = |(basis, objective): &(Range<usize>, f64)| {
            let share = |at: usize| dot(values, self.vectors.column(at)).powi(2) / square;
            let left = 1.0 - basis.clone().map(share).sum::<f64>();
            match 1.0 - share(basis.end) / left {
                _ if left <= LEAST_LEFT || left.is_nan() => f64::INFINITY,
                remainder if remainder > NEARLY_EXACT => objective * remainder,
                _ => objective * self.small_remainder(values, basis.clone()),
            }
        };
        let remainders = self.models.iter().filter(|_| square.is_normal()).map(beside);
        remainders.fold(f64::INFINITY, f64::min)
    }

    /// The squared sine between the residual and what is left of `values` beside `basis`.
    fn small_remainder(&self, values: &[f64], basis: Range<usize>) -> f64 {
        let (mut left, column) = (values.to_vec(), |at| &self.vectors.column(at)[..values.len()]);
        orthonormalise(&mut left, basis.clone().map(column));
        orthonormalise(&mut left, [column(basis.end)].into_iter()).powi(2)
    }

    /// A lower bound on [`remainder`](Self::remainder), from what a device found.
    pub(super) fn least_remainder(&self, Scanned { norm, products, error }: &Scanned) -> f64 {
        let beside = |(basis, objective): &(Range<usize>, f64)| {
            let share = |at: usize| ((products[at].abs() / norm + error) / (1.0 - error)).powi(2);
            let left = 1.0 - basis.clone().map(share).sum::<f64>();
            let is_bounded = left > 0.0 && *error < 0.5;
            if is_bounded { objective * (1.0 - share(basis.end) / left) } else { 0.0 }
        };
        self.models.iter().map(beside).fold(f64::INFINITY, f64::min)
    }
}

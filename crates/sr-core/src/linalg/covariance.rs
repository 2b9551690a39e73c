//! Square roots of a covariance, in the form that a model keeps.

use sr_model::internal::{MOST_COVARYING, add_scaled, dot};

use super::matrix::Matrix;

/// The columns of `root`, of which each of `entries` takes one row times a factor.
pub fn directions(root: &Matrix, entries: &[(usize, f64)]) -> Option<Vec<f64>> {
    if entries.len() > MOST_COVARYING {
        return None;
    }
    let mut all = Vec::with_capacity(entries.len() * root.columns());
    for column in (0..root.columns()).map(|index| root.column(index)) {
        all.extend(entries.iter().map(|&(row, factor)| column[row] * factor));
    }
    all.iter().all(|entry| entry.is_finite()).then_some(all)
}

/// The diagonal of the covariance of `size` coefficients that has this square `root`.
pub fn variances_of(root: &Matrix, size: usize) -> Vec<f64> {
    let mut variances = vec![0.0; size];
    for column in 0..size {
        variances
            .iter_mut()
            .zip(root.column(column))
            .for_each(|(sum, entry)| *sum += entry * entry);
    }
    variances
}

/// Turns `root`, a square root of S = (G + A)⁻¹, into one of S·G·S. A is the square of `penalties`.
pub fn under_ridge(root: &Matrix, penalties: &[f64]) -> Matrix {
    let size = root.columns();
    let penalised = |column: usize| penalties.iter().zip(root.column(column)).map(|(a, b)| a * b);
    let shares: Vec<Vec<f64>> = (0..size).map(|column| penalised(column).collect()).collect();
    // S·G·S = root·(I − sharesᵀ·shares)·rootᵀ, and Cholesky's method takes the root of the middle.
    let (mut lower, mut result) = (vec![vec![0.0; size]; size], Matrix::zeros(root.rows(), size));
    for j in 0..size {
        for i in j..size {
            let entry =
                f64::from(i == j) - dot(&shares[i], &shares[j]) - dot(&lower[i][..j], &lower[j]);
            lower[i][j] = match lower[j][j] {
                _ if i == j => entry.max(0.0).sqrt(),
                0.0 => 0.0,
                pivot => entry / pivot,
            };
            add_scaled(result.column_mut(j), lower[i][j], root.column(i));
        }
    }
    result
}

//! Least squares within bounds, by the active sets of Stark and Parker (1995).

use sr_model::internal::{add_scaled, dot, norm};

use super::householder::{absorb, invert_upper, solve_upper};
use super::matrix::Matrix;

/// A fit of some columns of a triangle, with the others held at given values.
pub struct Partial {
    /// The values of all, those that were held included.
    values: Vec<f64>,
    /// What is left of each column of the triangle beside the free ones, and last the residual.
    pub(crate) rest: Matrix,
}

impl Partial {
    /// Fits the column `target` of `r` by its first columns, of which the `held` keep their `values`.
    pub(crate) fn new(r: &Matrix, target: usize, values: &[f64], held: &[bool]) -> Self {
        let free: Vec<usize> = (0..values.len()).filter(|&column| !held[column]).collect();
        let (count, all) = (free.len(), r.columns());
        let sources = free.iter().copied().chain(0..all).chain([target]);
        let mut block = Matrix::from_columns(r.rows(), sources.map(|column| r.column(column)));
        for column in (0..values.len()).filter(|&column| held[column]) {
            add_scaled(block.column_mut(count + all), -values[column], r.column(column));
        }
        let mut triangle = Matrix::zeros(count, block.columns());
        absorb(&mut triangle, &mut block);
        let mut solved = triangle.column(count + all)[..count].to_vec();
        solve_upper(&triangle, &mut solved);
        let mut values = values.to_vec();
        free.iter().zip(solved).for_each(|(&column, value)| values[column] = value);
        let rest = (count..block.columns()).map(|column| block.column(column));
        Self { values, rest: Matrix::from_columns(r.rows(), rest) }
    }

    pub(crate) fn residual(&self) -> &[f64] {
        self.rest.column(self.rest.columns() - 1)
    }
}

/// Which of `values` lie on one of their `bounds`.
pub fn on_bounds(values: &[f64], bounds: &[[f64; 2]]) -> Vec<bool> {
    values.iter().zip(bounds).map(|(value, ends)| ends.contains(value)).collect()
}

/// Turns `values`, the plain fit of the column `target` of the triangle `r` by its first columns,
/// into the best fit within `bounds`. Returns that fit, unless they were all inside already.
pub fn solve_within(
    r: &Matrix,
    target: usize,
    bounds: &[[f64; 2]],
    values: &mut [f64],
) -> Option<Partial> {
    if values.iter().zip(bounds).all(|(value, [low, high])| low < value && value < high) {
        return None;
    }
    for (value, &[low, high]) in values.iter_mut().zip(bounds) {
        *value = value.max(low).min(high);
    }
    let mut held = on_bounds(values, bounds);
    let mut best = descend(r, target, bounds, values, &mut held);
    // Each release lowers the residual, so no set of held values can come twice.
    loop {
        let pull = |at: usize| {
            let (column, [low, high]) = (best.rest.column(at), bounds[at]);
            let inward = f64::from(values[at] < high) - f64::from(values[at] > low);
            inward * dot(column, best.residual()) / norm(column)
        };
        let pulls = (0..values.len()).filter(|&at| held[at]).map(|at| (pull(at), at));
        let strongest = pulls.filter(|&(pull, _)| pull > 0.0).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, released)) = strongest else { return Some(best) };
        held[released] = false;
        let next = descend(r, target, bounds, values, &mut held);
        if norm(next.residual()) >= norm(best.residual()) || norm(next.residual()).is_nan() {
            values.copy_from_slice(&best.values);
            return Some(best);
        }
        best = next;
    }
}

/// Moves `values` towards the fit of those that are free, holding each that meets a bound on the way.
fn descend(
    r: &Matrix,
    target: usize,
    bounds: &[[f64; 2]],
    values: &mut [f64],
    held: &mut [bool],
) -> Partial {
    loop {
        let fit = Partial::new(r, target, values, held);
        let obstacle = |column: usize| {
            let (goal, [low, high]) = (fit.values[column], bounds[column]);
            let end = if goal < low { low } else { Some(high).filter(|&high| goal > high)? };
            Some(((end - values[column]) / (goal - values[column]), column, end))
        };
        let first = (0..values.len()).filter_map(obstacle).min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((share, stopped, end)) = first else {
            values.copy_from_slice(&fit.values);
            return fit;
        };
        for ((value, goal), &[low, high]) in values.iter_mut().zip(&fit.values).zip(bounds) {
            *value = (*value + share * (goal - *value)).max(low).min(high);
        }
        (values[stopped], held[stopped]) = (end, true);
    }
}

/// A square root of the inverse Gram matrix of the first columns of the triangle `r`, as if the `held`
/// were not among them. Their rows are zero.
pub fn inverse_without(r: &Matrix, held: &[bool]) -> Matrix {
    let free: Vec<usize> = (0..held.len()).filter(|&column| !held[column]).collect();
    if free.len() == held.len() {
        return invert_upper(r, held.len());
    }
    let mut block = Matrix::from_columns(r.rows(), free.iter().map(|&column| r.column(column)));
    let mut triangle = Matrix::zeros(free.len(), free.len());
    absorb(&mut triangle, &mut block);
    let small = invert_upper(&triangle, free.len());
    let mut inverse = Matrix::zeros(held.len(), held.len());
    for (j, &column) in free.iter().enumerate() {
        free.iter().enumerate().for_each(|(i, &row)| inverse[(row, column)] = small[(i, j)]);
    }
    inverse
}

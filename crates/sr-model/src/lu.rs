//! Small square systems of equations.

use crate::vector::dot;

/// The factors of Gaussian elimination with partial pivoting.
pub struct Lu {
    size: usize,
    /// By rows.
    entries: Vec<f64>,
    pivots: Vec<usize>,
}

impl Lu {
    /// Of the matrix with this `entry` at each row and column, unless it is singular.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut entries: Vec<f64> =
            (0..size * size).map(|at| entry(at / size, at % size)).collect();
        let mut pivots = Vec::with_capacity(size);
        for step in 0..size {
            let magnitude = |row: &usize| entries[row * size + step].abs();
            let pivot = (step..size)
                .max_by(|a, b| magnitude(a).total_cmp(&magnitude(b)))
                .filter(|row| magnitude(row).is_normal())?;
            (0..size).for_each(|column| entries.swap(step * size + column, pivot * size + column));
            pivots.push(pivot);
            let (above, below) = entries.split_at_mut((step + 1) * size);
            let leader = &above[step * size + step..];
            for row in below.chunks_mut(size) {
                let factor = row[step] / leader[0];
                row[step..]
                    .iter_mut()
                    .zip(leader)
                    .for_each(|(entry, known)| *entry -= factor * known);
                row[step] = factor;
            }
        }
        Some(Self { size, entries, pivots })
    }

    /// Turns a right side into its solution.
    pub fn solve(&self, values: &mut [f64]) {
        let row = |at: usize| &self.entries[at * self.size..][..self.size];

        self.pivots.iter().enumerate().for_each(|(step, &pivot)| values.swap(step, pivot));
        (0..self.size).for_each(|at| values[at] -= dot(&row(at)[..at], values));
        for at in (0..self.size).rev() {
            values[at] = (values[at] - dot(&row(at)[at + 1..], &values[at + 1..])) / row(at)[at];
        }
    }

    /// The damped Gauss–Newton step that brings `residuals` towards zero, given the `columns` of their Jacobian.
    pub fn descent(columns: &[Vec<f64>], residuals: &[f64], damping: f64) -> Option<Vec<f64>> {
        let entry = |row: usize, column: usize| match dot(&columns[row], &columns[column]) {
            product if row != column => product,
            0.0 => 1.0,
            square => square * (1.0 + damping),
        };
        let mut step: Vec<f64> = columns.iter().map(|column| -dot(column, residuals)).collect();
        Self::new(columns.len(), entry)?.solve(&mut step);
        Some(step)
    }
}

//! Whether residuals are noise, or vary smoothly with the columns.

use super::Data;
use crate::fit::{Fitter, Program};
use crate::form::{Factor, Sum};

/// The most rows whose neighbours are sought.
const MOST_ROWS: usize = 512;
/// The standard deviations by which neighbours' residuals must agree more than chance has it.
const SIGNIFICANT: f64 = 4.0;

/// The share of `values` that lie below each.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let rank = |value: &f64| {
        sorted.partition_point(|other| other < value)
            + sorted.partition_point(|other| other <= value)
    };
    values.iter().map(|value| rank(value) as f64 / (2 * values.len()) as f64).collect()
}

/// The rank correlation of the `residuals` of rows that are neighbours in these `columns`, if it is
/// beyond chance. It is about the share of the residuals that is misfit, and no noise. Rows with the
/// same values count as no neighbours, since they may be copies.
fn pattern(columns: &[Vec<f64>], residuals: &[f64]) -> Option<f64> {
    let count = residuals.len().min(MOST_ROWS);
    let columns: Vec<Vec<f64>> = columns.iter().map(|column| ranks(&column[..count])).collect();
    let residuals = ranks(&residuals[..count]);
    let agreement = |row: usize| {
        let mut distances = vec![0.0; count];
        for column in &columns {
            distances
                .iter_mut()
                .zip(column)
                .for_each(|(sum, value)| *sum += (value - column[row]).powi(2));
        }
        let nearest = (0..count)
            .filter(|&other| distances[other] > 0.0)
            .min_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        nearest.map_or(0.0, |other| 12.0 * (residuals[row] - 0.5) * (residuals[other] - 0.5))
    };
    // About two in three neighbours are mutual, and so count twice.
    let sum: f64 = (0..count).map(agreement).sum();
    (sum > SIGNIFICANT * (1.7 * count as f64).sqrt()).then_some(sum / count as f64)
}

impl Data {
    /// The [`pattern`] that `form` leaves under one of the losses.
    pub(crate) fn misfit(&self, form: &Sum, loss: usize) -> Option<f64> {
        let (program, sample) =
            (Program::new(form, self.columns())?, &self.samples[self.sample_at(1, loss)]);
        let mut used: Vec<usize> = form.factors().filter_map(Factor::as_column).collect();
        used.sort_unstable();
        used.dedup();
        let columns: Vec<Vec<f64>> = used
            .into_iter()
            .map(|column| self.points.iter().map(|point| point[column]).collect())
            .collect();
        pattern(
            &columns,
            &Fitter::<f64>::default().evaluate(&program, sample, false).residual[..sample.count],
        )
    }
}

//! The rows of a model's terms beside monomials of its past residuals.

use std::ops::Range;

use sr_core::internal::{Blocks, HeldRows, Matrix, TableRows, blocks, unit_scale};
use sr_model::internal::{Term, add_scaled, largest_magnitude, norm};

/// Weighted blocks of [terms noise y], with every column scaled to about 1.
pub(super) struct ExtendedRows<'a> {
    terms: Blocks<'a>,
    root_weights: Option<&'a [f64]>,
    /// The power of two by which each term is multiplied, and then the target.
    pub(super) scales: Vec<f64>,
    pub(super) target_norm: f64,
    /// Each noise term, as its factors' lags.
    pub(super) noise: Vec<Vec<usize>>,
    /// The residual of each row, without its weight.
    pub(super) residuals: Vec<f64>,
    /// The residuals' first magnitude, in which the noise terms count them. Until then, 0.
    pub(super) noise_unit: f64,
    /// For each row, how many fitted rows come straight before it. Earlier residuals count as 0.
    pub(super) history: Vec<usize>,
}

impl<'a> ExtendedRows<'a> {
    pub(super) fn new(source: &'a TableRows<'_>, terms: &[Term], noise: Vec<Vec<usize>>) -> Self {
        let raw = source.blocks(terms, vec![1.0; terms.len() + 1]);
        let (mut magnitudes, mut block) = (vec![0.0; terms.len() + 1], Matrix::default());
        let mut target = Vec::with_capacity(raw.rows());
        for part in blocks(0..raw.rows()) {
            raw.load(part.start, part.len(), &mut block);
            for (column, magnitude) in magnitudes.iter_mut().enumerate() {
                *magnitude = largest_magnitude(block.column(column)).max(*magnitude);
            }
            target.extend_from_slice(&block.column(terms.len())[..block.rows()]);
        }
        let scales: Vec<f64> = magnitudes.into_iter().map(unit_scale).collect();
        target.iter_mut().for_each(|value| *value *= scales[terms.len()]);
        Self {
            terms: source.blocks(terms, scales.clone()),
            root_weights: source.root_weights(),
            scales,
            target_norm: norm(&target),
            noise,
            residuals: vec![0.0; raw.rows()],
            noise_unit: 0.0,
            history: source.spans().iter().flat_map(|span| 0..span.len).collect(),
        }
    }

    /// The number of terms and noise terms.
    pub(super) fn width(&self) -> usize {
        self.scales.len() - 1 + self.noise.len()
    }

    /// What turns the coefficient of each scaled term into that of the term itself.
    pub(super) fn units(&self) -> Vec<f64> {
        let (terms, target) = self.scales.split_at(self.scales.len() - 1);
        terms.iter().map(|scale| scale / target[0]).collect()
    }

    pub(super) fn root_weight(&self, row: usize) -> f64 {
        self.root_weights.map_or(1.0, |weights| weights[row])
    }

    /// Makes `block` hold a `part` of the rows.
    pub(super) fn load(&self, part: &Range<usize>, block: &mut Matrix) {
        let (size, start, rows) = (self.scales.len() - 1, part.start, part.len());
        self.terms.load(start, rows, block);
        block.reuse(rows, self.width() + 1);
        let stride = block.stride();
        block.values_mut().copy_within(size * stride..(size + 1) * stride, self.width() * stride);
        for (term, lags) in self.noise.iter().enumerate() {
            let (values, padding) = block.column_mut(size + term).split_at_mut(rows);
            padding.fill(0.0);
            match self.root_weights {
                Some(weights) => values.copy_from_slice(&weights[start..][..rows]),
                None => values.fill(1.0),
            }
            let per_unit = if self.noise_unit > 0.0 { 1.0 / self.noise_unit } else { 0.0 };
            for &lag in lags {
                for (row, value) in (start..).zip(values.iter_mut()) {
                    let earlier =
                        if lag <= self.history[row] { self.residuals[row - lag] } else { 0.0 };
                    *value *= earlier * per_unit;
                }
            }
        }
    }

    /// Replaces the residuals by those of `coefficients`, which may stop short of the noise terms.
    /// Returns their weighted norm.
    pub(super) fn update_residuals(&mut self, coefficients: &[f64]) -> f64 {
        let (mut residuals, mut block) =
            (Vec::with_capacity(self.residuals.len()), Matrix::default());
        for part in blocks(0..self.residuals.len()) {
            self.load(&part, &mut block);
            residuals.extend_from_slice(&block.column(self.width())[..block.rows()]);
            for (column, coefficient) in coefficients.iter().enumerate() {
                add_scaled(&mut residuals[part.start..], -coefficient, block.column(column));
            }
        }
        let norm = norm(&residuals);
        residuals.iter_mut().enumerate().for_each(|(row, value)| *value /= self.root_weight(row));
        if self.noise_unit == 0.0 {
            self.noise_unit = largest_magnitude(&residuals);
        }
        self.residuals = residuals;
        norm
    }
}

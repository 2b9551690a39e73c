//! A term with a fixed coefficient is only an offset of the target, and so depends on no other.

use sr_model::internal::{add_scaled, dot, norm};

use super::least_squares::{Problem, tails};
use crate::linalg::Matrix;

impl Problem {
    /// Takes each fixed term out of the target, and leaves its column a row of its own in which
    /// least squares finds just that coefficient. Screens, which know no rules, are then tight too.
    pub(crate) fn with_offsets(mut self) -> Self {
        let (target, rows) = (self.target(), self.factor.rows());
        let fixed = self.forced().filter(|&own| self.columns[own].limits.is_fixed());
        let fixed: Vec<(usize, f64)> = fixed.map(|own| (own, self.limits(own).bounds[0])).collect();
        if fixed.is_empty() {
            return self;
        }
        let mut factor = Matrix::zeros(rows + fixed.len(), target + 1);
        for own in 0..=target {
            factor.column_mut(own)[..rows].copy_from_slice(&self.factor.column(own)[..rows]);
        }
        let (mut rest, mut explained) = (self.factor.column(target).to_vec(), Vec::new());
        for (place, &(own, coefficient)) in fixed.iter().enumerate() {
            let (column, before) = (self.factor.column(own), dot(&rest, &rest));
            add_scaled(&mut rest, -coefficient, column);
            explained.push((own, before - dot(&rest, &rest)));
            factor.column_mut(own).fill(0.0);
            factor[(rows + place, own)] = norm(column);
            factor[(rows + place, target)] = coefficient * norm(column);
        }
        factor.column_mut(target)[..rows].copy_from_slice(&rest[..rows]);
        let growth = norm(factor.column(target));
        // The judge refuses a coefficient that is out of all proportion.
        if !growth.is_normal() {
            return self;
        }
        factor.column_mut(target).iter_mut().for_each(|value| *value /= growth);
        for own in fixed.iter().map(|own| own.0).chain([target]) {
            self.columns[own].height = factor.rows();
        }
        self.columns[target].norm *= growth;
        Self {
            target_tails: tails(factor.column(target)),
            spread: self.spread / growth,
            offsets: Some((growth, explained)),
            factor,
            ..self
        }
    }
}

//! Passes over the library, in terms of its weighted columns at unit norm.

use super::factored::{Factored, SAFE_EXPONENT};
use crate::backend::Correlator;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::ROUNDOFF;
use crate::monitor::Monitor;
use crate::products::Power;

pub(super) struct Passes<'a> {
    correlator: Box<dyn Correlator + 'a>,
    monitor: &'a Monitor,
    /// Scaled to at most 1.
    root_weights: Option<Vec<f64>>,
    /// The reciprocal of each term's norm in the backend's scaling; 0 for a suspect.
    units: Vec<f64>,
    /// What a ridge leaves of each unit column in the rows: 1 where there is none.
    pub(super) shrinkage: Vec<f64>,
    /// The error of a unit column's product with a unit vector.
    pub(super) error: f64,
}

impl<'a> Passes<'a> {
    /// Makes the first pass, which finds the norms.
    pub(super) fn new(
        data: &Dataset<'_>,
        factored: &Factored<'_>,
        correlator: Box<dyn Correlator + 'a>,
        ridge: f64,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let weights = data.root_weights.as_deref();
        let heaviest = weights.map_or(1.0, |roots| roots.iter().fold(0.0, |a, &b| b.max(a)));
        let weight_exponent = heaviest.log2().ceil() as i32;
        let scaled = |root: &f64| root * 2f64.powi(-weight_exponent);
        let root_weights: Option<Vec<f64>> =
            weights.map(|roots| roots.iter().map(scaled).collect());
        let weights = root_weights
            .as_ref()
            .map_or_else(|| vec![1.0; data.rows], |roots| roots.iter().map(|r| r * r).collect());
        let squares = correlator.correlate(&weights, Power::Second, monitor)?;

        let smallest = data.rows as f64 * squares.underflow / squares.error;
        let (mut units, mut shrinkage) = (Vec::new(), Vec::new());
        for (position, square) in squares.values.into_iter().enumerate() {
            let exponents = || factored.exponents(position).chain([weight_exponent]);
            let range = f64::from(exponents().map(i32::abs).sum::<i32>()) - square.log2().min(0.0);
            let is_sound = square >= smallest && range <= f64::from(SAFE_EXPONENT);
            let unit = if is_sound { square.sqrt().recip() } else { 0.0 };
            let penalised = is_sound && ridge > 0.0 && position != 0;
            let penalty = || ridge.sqrt() * 2f64.powi(-exponents().sum::<i32>()) * unit;
            shrinkage.push(if penalised { penalty().hypot(1.0).recip() } else { 1.0 });
            units.push(unit);
        }
        // The pass and the norm each round and each underflow; then come a few more roundings.
        let error = 4.0 * squares.error + 8.0 * ROUNDOFF;
        Ok(Self { correlator, monitor, root_weights, units, shrinkage, error })
    }

    /// Whether the term is so near to zero, or to the ends of the range of a double, that passes
    /// tell nothing of it.
    pub(super) fn is_suspect(&self, position: usize) -> bool {
        self.units[position] == 0.0
    }

    /// The product of each unit column, without a ridge, with `vector`, of norm 1 or less.
    pub(super) fn correlate(&self, mut vector: Vec<f64>) -> Result<Vec<f64>> {
        if let Some(roots) = &self.root_weights {
            vector.iter_mut().zip(roots).for_each(|(value, root)| *value *= root);
        }
        let mut values = self.correlator.correlate(&vector, Power::First, self.monitor)?.values;
        values.iter_mut().zip(&self.units).for_each(|(value, unit)| *value *= unit);
        Ok(values)
    }
}

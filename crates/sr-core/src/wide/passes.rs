//! Passes over the library, in terms of its weighted columns at unit norm.

use sr_model::Result;

use super::factored::{Factored, SAFE_EXPONENT};
use super::formulas::{Formulas, weight_exponent};
use super::reader::Reader;
use crate::backend::Correlator;
use crate::products::{Accuracy, Correlations, Pass, Power};

/// Passes with a larger error are worth making again in full accuracy.
const LEAST_ROUGH_ERROR: f64 = 1e-8;

/// A number for each term, and a bound on the error of any.
#[derive(Clone)]
pub(super) struct Estimates {
    pub(super) values: Vec<f64>,
    pub(super) error: f64,
}

pub(super) struct Passes<'a> {
    reader: Reader<'a>,
    factored: &'a Factored<'a>,
    correlator: Box<dyn Correlator + 'a>,
    formulas: Option<Formulas>,
    accuracy: Accuracy,
    /// The roots of the weights were divided by two to this power, to be at most 1.
    weight_exponent: i32,
    /// The reciprocal of each term's norm in the backend's scaling; 0 for a suspect.
    units: Vec<f64>,
    /// The same with the ridge.
    shrunk_units: Vec<f64>,
    /// The error of a unit column's product with a unit vector.
    pub(super) error: f64,
}

impl<'a> Passes<'a> {
    /// Makes the first pass, which finds the norms.
    pub(super) fn new(
        reader: Reader<'a>,
        factored: &'a Factored<'a>,
        correlator: Box<dyn Correlator + 'a>,
        formulas: Option<Formulas>,
    ) -> Result<Self> {
        let mut passes = Self {
            reader,
            factored,
            correlator,
            formulas,
            accuracy: Accuracy::Rough,
            weight_exponent: weight_exponent(reader.data),
            units: Vec::new(),
            shrunk_units: Vec::new(),
            error: 0.0,
        };
        passes.find_norms()?;
        Ok(passes)
    }

    pub(super) fn is_rough(&self) -> bool {
        self.accuracy == Accuracy::Rough && self.error > LEAST_ROUGH_ERROR
    }

    /// Makes all later passes in full accuracy.
    pub(super) fn sharpen(&mut self) -> Result<()> {
        self.accuracy = Accuracy::Full;
        self.find_norms()
    }

    fn find_norms(&mut self) -> Result<()> {
        let (rows, ridge) = (self.reader.data.rows, self.reader.settings.ridge);
        let weights = self.weighted(0, vec![1.0; rows]);
        let squares = self.pass(0, weights, Power::Second, self.accuracy)?;
        let smallest = rows as f64 * squares.underflow / squares.error;
        (self.units, self.shrunk_units) = (Vec::new(), Vec::new());
        for (position, square) in squares.values.into_iter().enumerate() {
            let exponents = || self.factored.exponents(position).chain([self.weight_exponent]);
            let range = f64::from(exponents().map(i32::abs).sum::<i32>()) - square.log2().min(0.0);
            let is_sound = square >= smallest && range <= f64::from(SAFE_EXPONENT);
            let unit = if is_sound { square.sqrt().recip() } else { 0.0 };
            let penalised = is_sound && ridge > 0.0 && position != 0;
            let penalty = || ridge.sqrt() * 2f64.powi(-exponents().sum::<i32>()) * unit;
            self.shrunk_units.push(if penalised { unit / penalty().hypot(1.0) } else { unit });
            self.units.push(unit);
        }
        // The pass and the norm each round, and each underflow.
        self.error = 4.0 * squares.error;
        Ok(())
    }

    /// `vector`, which begins at `first_row`, times the scaled roots of the weights.
    fn weighted(&self, first_row: usize, mut vector: Vec<f64>) -> Vec<f64> {
        if let Some(roots) = &self.reader.data.root_weights {
            let scale = 2f64.powi(-self.weight_exponent);
            vector.iter_mut().zip(&roots[first_row..]).for_each(|(own, root)| *own *= root * scale);
        }
        vector
    }

    fn pass(
        &self,
        first_row: usize,
        vector: Vec<f64>,
        power: Power,
        accuracy: Accuracy,
    ) -> Result<Correlations> {
        let unweighted = self.formulas.as_ref().map(|formulas| (formulas, vector.clone()));
        let (vector, monitor) = (&self.weighted(first_row, vector), self.reader.monitor);
        let pass = Pass { first_row, vector, power, accuracy };
        let mut found = self.correlator.correlate(pass, monitor)?;
        if let Some((formulas, vector)) = &unweighted {
            formulas.complete(
                &mut found,
                Pass { vector, ..pass },
                |at| self.is_suspect(at),
                monitor,
            )?;
        }
        Ok(found)
    }

    /// Whether the term is so near to zero, or to the ends of the range of a double, that passes
    /// tell nothing of it.
    pub(super) fn is_suspect(&self, position: usize) -> bool {
        self.units[position] == 0.0
    }

    /// The product of each unit column, whose norm counts the ridge, with `vector` of norm 1 or less.
    pub(super) fn correlate(&self, vector: Vec<f64>) -> Result<Vec<f64>> {
        Ok(times(self.pass(0, vector, Power::First, self.accuracy)?.values, &self.shrunk_units))
    }

    /// The products with a unit `vector` that begins at `first_row`, in full accuracy and with no
    /// ridge. Each term's may be off by a factor near 1 besides, the same for every vector.
    pub(super) fn shadows(&self, first_row: usize, vector: Vec<f64>) -> Result<Estimates> {
        let found = self.pass(first_row, vector, Power::First, Accuracy::Full)?;
        Ok(Estimates { values: times(found.values, &self.units), error: 2.0 * found.error })
    }
}

fn times(mut values: Vec<f64>, factors: &[f64]) -> Vec<f64> {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    values
}

//! Passes over the library, in terms of its weighted columns at unit norm.

use std::ops::Range;

use sr_model::Result;
use sr_model::internal::dot;

use super::factored::{SAFE_EXPONENT, ScaledLibrary};
use super::formulas::Formulas;
use super::reader::Reader;
use super::weights::Weights;
use crate::backend::{Accuracy, Correlations, Correlator, Devices, PART_WORK, Pass, Power};
use crate::linalg::Matrix;
use crate::problem::UnitColumn;
use crate::rows::blocks;

/// Passes with a larger error are worth making again in full accuracy.
const LEAST_ROUGH_ERROR: f64 = 1e-8;

/// A term whose norm on windows is under its envelope's by more than this factor is left to the judge.
const MOST_CANCELLATION: f64 = 64.0;
/// The terms whose norms on windows are read together.
const NORM_BATCH: usize = 128;

/// A number for each term, and a bound on the error of any.
#[derive(Clone)]
pub(super) struct Approximations {
    pub(super) values: Vec<f64>,
    pub(super) error: f64,
}

pub(super) struct LibraryPasses<'a> {
    pub(super) reader: Reader<'a>,
    factored: &'a ScaledLibrary<'a>,
    correlator: Box<dyn Correlator + 'a>,
    formulas: Option<Formulas>,
    accuracy: Accuracy,
    weights: Weights,
    /// Each term's squared norm in the backend's scaling, where no pass can give it.
    window_squares: Option<Vec<f64>>,
    /// The largest ratio of a sound term's envelope to its norm.
    cancellation: f64,
    /// The reciprocal of each term's norm in the backend's scaling; 0 for a suspect.
    units: Vec<f64>,
    /// The same with the ridge.
    shrunk_units: Vec<f64>,
    /// The error of a unit column's product with a unit vector.
    pub(super) error: f64,
}

impl<'a> LibraryPasses<'a> {
    /// Makes the first pass, which finds the norms.
    pub(super) fn new(
        reader: Reader<'a>,
        factored: &'a ScaledLibrary<'a>,
        formulas: Option<Formulas>,
        weights: Weights,
    ) -> Result<Self> {
        let Devices { backend, monitor, .. } = reader.devices;
        let mut passes = Self {
            reader,
            factored,
            correlator: backend.correlator(&factored.library, monitor)?,
            formulas,
            accuracy: Accuracy::Rough,
            weights,
            window_squares: None,
            cancellation: 1.0,
            units: Vec::new(),
            shrunk_units: Vec::new(),
            error: 0.0,
        };
        if passes.weights.window_error().is_some() {
            passes.window_squares = Some(monitor.on_cpu("moments", || passes.read_squares())?);
        }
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

    /// The exponents of two by which the backend's values of the term at `position` were divided.
    fn exponents(&self, position: usize) -> impl Iterator<Item = i32> {
        let ScaledLibrary { library, exponents } = self.factored;
        library.atoms_of(position).map(|atom| exponents[atom]).chain([self.weights.exponent])
    }

    /// The squared norm of a sum is no sum over samples, so the host reads the rows of every term.
    fn read_squares(&self) -> Result<Vec<f64>> {
        let Reader { rows, candidates, devices: devices @ Devices { monitor, .. }, .. } =
            self.reader;
        let scale = |position| 2f64.powi(-self.exponents(position).sum::<i32>());
        let scales: Vec<f64> = (0..candidates.terms.len()).map(scale).collect();
        let read = |part: Range<usize>| {
            let scales = [&scales[part.clone()], &[1.0]].concat();
            let source = rows.blocks(&candidates.terms[part.clone()], scales);
            let (mut squares, mut block) = (vec![0.0; part.len()], Matrix::default());
            for rows in blocks(0..source.rows()).take_while(|_| !monitor.must_abort()) {
                source.load(rows.start, rows.len(), &mut block);
                for (column, square) in squares.iter_mut().enumerate() {
                    *square += dot(block.column(column), block.column(column));
                }
            }
            squares
        };
        let squares = devices.map(scales.len(), PART_WORK / NORM_BATCH as f64, read)?;
        monitor.check().map(|()| squares)
    }

    fn find_norms(&mut self) -> Result<()> {
        let (envelope, ridge) = (&self.weights.envelope, self.reader.settings.ridge);
        let pass =
            Pass { first_row: 0, vector: envelope, power: Power::Second, accuracy: self.accuracy };
        let envelopes = self.pass(pass, pass)?;
        let smallest = envelope.len() as f64 * envelopes.underflow / envelopes.error;
        let (mut units, mut shrunk_units, mut worst) = (Vec::new(), Vec::new(), 1.0f64);
        for (position, envelope) in envelopes.values.into_iter().enumerate() {
            let square = self.window_squares.as_ref().map_or(envelope, |squares| squares[position]);
            let exponents = || self.exponents(position);
            let range = f64::from(exponents().map(i32::abs).sum::<i32>()) - square.log2().min(0.0);
            let is_sound = square >= smallest
                && range <= f64::from(SAFE_EXPONENT)
                && envelope <= MOST_CANCELLATION.powi(2) * square
                && envelope >= smallest;
            worst = if is_sound { worst.max(envelope / square) } else { worst };
            let unit = if is_sound { square.sqrt().recip() } else { 0.0 };
            let penalised = is_sound && ridge > 0.0 && position != 0;
            let penalty = || ridge.sqrt() * 2f64.powi(-exponents().sum::<i32>()) * unit;
            shrunk_units.push(if penalised { unit / penalty().hypot(1.0) } else { unit });
            units.push(unit);
        }
        (self.units, self.shrunk_units, self.cancellation) = (units, shrunk_units, worst.sqrt());
        // The pass and the norm each round, and each underflow.
        self.error = 4.0 * self.unit_error(envelopes.error);
        Ok(())
    }

    /// The error of a unit column's product with a unit vector, in a pass of this relative `error`.
    fn unit_error(&self, error: f64) -> f64 {
        self.cancellation * (error + self.weights.window_error().unwrap_or(0.0))
    }

    /// One pass, with its vector as it is `on_samples` and as it is `on_rows`.
    fn pass(&self, on_samples: Pass<'_>, on_rows: Pass<'_>) -> Result<Correlations> {
        let monitor = self.reader.devices.monitor;
        let mut correlations = self.correlator.correlate(on_samples, monitor)?;
        if let Some(formulas) = &self.formulas {
            formulas.complete(&mut correlations, on_rows, |at| self.is_suspect(at), monitor)?;
        }
        Ok(correlations)
    }

    /// Each term's product with `vector`, which begins at the row `first`.
    fn multiply(&self, first: usize, vector: Vec<f64>, accuracy: Accuracy) -> Result<Correlations> {
        let unmixed = if self.formulas.is_some() { vector.clone() } else { Vec::new() };
        let (first_sample, spread) = self.weights.spread(first, vector);
        let on_rows = Pass { first_row: first, vector: &unmixed, power: Power::First, accuracy };
        self.pass(Pass { first_row: first_sample, vector: &spread, ..on_rows }, on_rows)
    }

    /// Whether the term is so near to zero, or to the ends of the range of a double, that passes
    /// tell nothing of it.
    pub(super) fn is_suspect(&self, position: usize) -> bool {
        self.units[position] == 0.0
    }

    /// The product of each unit column, whose norm counts the ridge, with a combination of
    /// `columns` that has a norm of 1 or less.
    pub(super) fn correlate(&self, columns: &[&UnitColumn], factors: &[f64]) -> Result<Vec<f64>> {
        let combine = || self.reader.combination(columns, factors);
        let vector = self.reader.devices.monitor.on_cpu("refit", combine);
        Ok(times(self.multiply(0, vector, self.accuracy)?.values, &self.shrunk_units))
    }

    /// The products with a unit `vector` that begins at `first_row`, in full accuracy and with no
    /// ridge. Each term's may be off by a factor near 1 besides, the same for every vector.
    pub(super) fn projections(&self, first_row: usize, vector: Vec<f64>) -> Result<Approximations> {
        let Correlations { values, error, .. } =
            self.multiply(first_row, vector, Accuracy::Full)?;
        let error = 2.0 * self.unit_error(error);
        Ok(Approximations { values: times(values, &self.units), error })
    }
}

fn times(mut values: Vec<f64>, factors: &[f64]) -> Vec<f64> {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    values
}

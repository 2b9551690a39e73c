//! The terms of a wide library that are no product, where a device evaluates them in every pass.

use sr_model::Result;
use sr_model::internal::{Term, norm};

use super::factored::is_formula;
use super::reader::Reader;
use super::weights::Weights;
use crate::backend::{Correlations, Pass, Power, Scanner};
use crate::linalg::Matrix;
use crate::rows::{RawColumns, variables_of};
use crate::run::Monitor;

/// A term whose error is over this many times that of the products is left to the judge.
const TOLERATED_GROWTH: f64 = 64.0;

pub(super) struct Formulas {
    scanner: Box<dyn Scanner>,
    terms: Vec<Term>,
    positions: Vec<usize>,
    rows: usize,
}

impl Formulas {
    /// `None` if there are none, or if the host is to evaluate them, as it does under windows.
    pub(super) fn new(reader: Reader<'_>, weights: &Weights) -> Result<Option<Self>> {
        let Reader { rows, candidates, devices, .. } = reader;
        let positions: Vec<usize> =
            (0..candidates.terms.len()).filter(|&at| is_formula(&candidates.terms[at])).collect();
        let terms: Vec<Term> = positions.iter().map(|&at| candidates.terms[at].clone()).collect();
        let raw =
            || RawColumns { mixing: weights.mixing.clone(), ..rows.raw(variables_of(&terms)) };
        if terms.is_empty() || weights.window_error().is_some() {
            return Ok(None);
        }
        let scanner = devices.backend.scanner(&raw, false)?;
        Ok(scanner.map(|scanner| Self { scanner, terms, positions, rows: reader.row_count() }))
    }

    /// Writes their part of a pass, whose vector is on the rows, and adds their error to its own.
    /// The pass for the norms gives 0 for a term that the device cannot evaluate well enough, and
    /// `is_suspect` tells the later passes of those.
    pub(super) fn complete(
        &self,
        result: &mut Correlations,
        pass: Pass<'_>,
        is_suspect: impl Fn(usize) -> bool,
        monitor: &Monitor,
    ) -> Result<()> {
        let length = norm(pass.vector).max(1.0);
        let mut vector = Matrix::zeros(self.rows, 1);
        let entries = vector.column_mut(0)[pass.rows()].iter_mut().zip(pass.vector);
        entries.for_each(|(out, value)| *out = value / length);
        let mut worst: f64 = 0.0;
        let scanned = self.scanner.scan(&self.terms, &vector, pass.accuracy, monitor)?;
        for (&position, scan) in self.positions.iter().zip(scanned.expect("it may not decline")) {
            let (is_known, value) = match pass.power {
                Power::Second => (scan.error <= TOLERATED_GROWTH * result.error, scan.norm.powi(2)),
                Power::First => (!is_suspect(position), scan.products[0] * length),
            };
            result.values[position] = if is_known { value } else { 0.0 };
            worst = if is_known { worst.max(scan.error) } else { worst };
        }
        result.error += 2.0 * worst;
        Ok(())
    }
}

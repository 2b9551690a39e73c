//! The terms of a wide library that are no product, where a device evaluates them in every pass.

use sr_model::Result;
use sr_model::internal::{Term, norm};

use super::factored::is_formula;
use crate::backend::{Backend, Scanner};
use crate::data::Dataset;
use crate::estimate::Evidence;
use crate::linalg::Matrix;
use crate::monitor::Monitor;
use crate::products::{Correlations, Pass, Power};
use crate::raw::{Mixing, RawColumns, variables_of};

/// A term whose error is over this many times that of the products is left to the judge.
const TOLERATED_GROWTH: f64 = 64.0;

pub(super) struct Formulas {
    scanner: Box<dyn Scanner>,
    terms: Vec<Term>,
    positions: Vec<usize>,
    rows: usize,
}

/// The roots of the weights are divided by two to this power, to be at most 1.
pub(super) fn weight_exponent(data: &Dataset<'_>) -> i32 {
    let roots = data.root_weights.iter().flatten().copied();
    roots.reduce(f64::max).map_or(0, |top| top.log2().ceil() as i32)
}

impl Formulas {
    /// `None` if there are none, or if the backend leaves their evaluation to the host.
    pub(super) fn new(data: &Dataset<'_>, backend: &dyn Backend) -> Result<Option<Self>> {
        let positions: Vec<usize> =
            (0..data.terms.len()).filter(|&at| is_formula(&data.terms[at])).collect();
        let terms: Vec<Term> = positions.iter().map(|&at| data.terms[at].clone()).collect();
        let raw = || {
            let scale = 2f64.powi(-weight_exponent(data));
            let scaled = |roots: &Vec<f64>| {
                Mixing::Weighted(roots.iter().map(|root| root * scale).collect())
            };
            let mixing = data.root_weights.as_ref().map_or(Mixing::Plain, scaled);
            RawColumns { mixing, ..data.raw(variables_of(&terms)) }
        };
        let scanner = if terms.is_empty() { None } else { backend.scanner(&raw, false)? };
        Ok(scanner.map(|scanner| Self { scanner, terms, positions, rows: data.rows }))
    }

    /// Writes their part of a pass over unweighted `vector`, and adds their error to its own.
    /// The pass for the norms gives 0 for a term that the device cannot evaluate well enough, and
    /// `is_suspect` tells the later passes of those.
    pub(super) fn complete(
        &self,
        found: &mut Correlations,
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
        for (&position, own) in self.positions.iter().zip(scanned) {
            let (is_known, value) = match pass.power {
                Power::Second => (own.error <= TOLERATED_GROWTH * found.error, own.norm.powi(2)),
                Power::First => (!is_suspect(position), own.products[0] * length),
            };
            found.values[position] = if is_known { value } else { 0.0 };
            worst = if is_known { worst.max(own.error) } else { worst };
        }
        found.error += 2.0 * worst;
        Ok(())
    }
}

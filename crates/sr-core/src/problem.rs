//! The least-squares problem that is left when the rows have been read.

use crate::backend::Host;
use crate::candidates::{distance, offset_warning, usable_candidates};
use crate::data::{Dataset, TermRows};
use crate::error::{Result, data_error, setting_error};
use crate::linalg::{Matrix, ROUNDOFF, add_scaled, norm};
use crate::monitor::Monitor;
use crate::settings::Intercept;
use crate::term::Term;
use crate::text::quoted;

/// One column of the problem, scaled to unit norm.
pub(crate) struct Column {
    /// Its place in the library; the target comes after all terms.
    pub(crate) position: usize,
    pub(crate) complexity: u32,
    /// The power of two by which its raw values were multiplied.
    pub(crate) scale: f64,
    /// The norm after that, with the ridge.
    pub(crate) norm: f64,
    /// Its entry in the rows that a ridge appends.
    pub(crate) ridge: f64,
    /// Rows of the factor from here on are zero.
    pub(crate) height: usize,
}

/// The usable candidates and the target, compressed to a few rows of unit columns.
///
/// Columns are numbered: the free candidates in library order, the forced ones, the target.
/// A *subset* is a rising list of free candidates; the forced ones join every subset.
pub struct Problem {
    pub(crate) factor: Matrix,
    pub(crate) columns: Vec<Column>,
    pub(crate) free: usize,
    pub(crate) rows: usize,
    /// The target's norm about its mean, as a share of its whole norm.
    pub(crate) spread: f64,
    /// The norm of the target's entries from each row on.
    pub(crate) target_tails: Vec<f64>,
    pub(crate) has_ridge: bool,
    pub(crate) warnings: Vec<String>,
}

impl Problem {
    /// Reads the rows, and leaves out the candidates that are of no use, with a warning.
    pub fn new(
        data: &Dataset<'_>,
        intercept: Intercept,
        ridge: f64,
        host: &dyn Host,
        monitor: &Monitor,
    ) -> Result<Self> {
        let target = data.terms.len();
        let pass = |scales: &[f64]| {
            host.factor(&TermRows::new(data, &data.terms, scales.to_vec()), monitor)
        };
        let mut factor = pass(&vec![1.0; target + 1])?;
        let scales = factor.survey.scales();
        if scales.iter().any(|&scale| scale != 1.0) {
            factor = pass(&scales)?;
        }
        let norms = normalise(&mut factor.matrix);
        if norms[target] == 0.0 || factor.survey.first_fault[target].is_some() {
            let problem = if norms[target] == 0.0 {
                "is zero in every row"
            } else {
                "overflows when weighted"
            };
            return Err(data_error(format!(
                "{}: the target {} {problem}",
                data.table.title(),
                quoted(&data.target)
            )));
        }

        let mut warnings = data.warnings.clone();
        let usable = usable_candidates(data, &factor, &norms, ridge > 0.0, &mut warnings);
        warnings.extend(offset_warning(data, &factor.matrix, &usable));
        let positions = match intercept {
            Intercept::Auto => [&[0], &usable[..], &[target]].concat(),
            Intercept::Always => [&usable[..], &[0, target]].concat(),
            Intercept::Never if usable.is_empty() => {
                let reasons =
                    warnings[data.warnings.len()..].iter().map(|warning| format!("; {warning}"));
                return Err(setting_error(
                    "intercept",
                    format!(
                        "there is no candidate but the constant{}",
                        reasons.collect::<String>()
                    ),
                ));
            }
            Intercept::Never => [&usable[..], &[target]].concat(),
        };

        let mut matrix = Matrix::zeros(factor.matrix.rows(), positions.len());
        let mut columns = Vec::with_capacity(positions.len());
        for (column, &position) in positions.iter().enumerate() {
            let penalised = position != 0 && position != target;
            let penalty = if penalised { ridge.sqrt() * scales[position] } else { 0.0 };
            let norm = norms[position].hypot(penalty);
            let values = factor.matrix.column(position);
            add_scaled(matrix.column_mut(column), norms[position] / norm, values);
            columns.push(Column {
                position,
                complexity: data.terms.get(position).map_or(0, Term::complexity),
                scale: scales[position],
                norm,
                ridge: if norm.is_finite() { penalty / norm } else { 1.0 },
                height: values.iter().rposition(|&value| value != 0.0).map_or(0, |row| row + 1),
            });
        }
        let mut target_tails = vec![0.0f64; matrix.stride() + 1];
        for (row, value) in factor.matrix.column(target).iter().enumerate().rev() {
            target_tails[row] = (target_tails[row + 1].powi(2) + value * value).sqrt();
        }
        Ok(Self {
            free: positions.len() - 1 - usize::from(intercept == Intercept::Always),
            spread: distance(&factor.matrix, 0, target),
            factor: matrix,
            columns,
            rows: data.rows,
            target_tails,
            has_ridge: ridge > 0.0,
            warnings,
        })
    }

    /// The number of free candidates.
    pub fn free(&self) -> usize {
        self.free
    }

    /// The library's position of a free candidate.
    pub(crate) fn position(&self, candidate: u32) -> usize {
        self.columns[candidate as usize].position
    }

    pub(crate) fn forced(&self) -> std::ops::Range<usize> {
        self.free..self.target()
    }

    /// The target's column, and so the number of candidates, forced ones included.
    pub(crate) fn target(&self) -> usize {
        self.columns.len() - 1
    }

    /// The error that rounding leaves in a unit column of the factor.
    pub(crate) fn rounding(&self) -> f64 {
        4.0 * (self.rows.max(16) as f64).sqrt() * ROUNDOFF
    }

    /// An objective on unit columns, in the target's own units.
    pub(crate) fn in_target_units(&self, objective: f64) -> f64 {
        let target = &self.columns[self.target()];
        (objective.sqrt() * target.norm / target.scale).powi(2)
    }
}

/// Scales each column that is not zero to unit norm, and returns the norms.
fn normalise(matrix: &mut Matrix) -> Vec<f64> {
    let columns = 0..matrix.columns();
    let normalise = |column| {
        let values = matrix.column_mut(column);
        let norm = norm(values);
        if norm > 0.0 {
            values.iter_mut().for_each(|value| *value /= norm);
        }
        norm
    };
    columns.map(normalise).collect()
}

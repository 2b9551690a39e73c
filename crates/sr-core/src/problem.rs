//! The least-squares problem that is left when the rows have been read.

use serde::{Deserialize, Serialize};

use crate::backend::Devices;
use crate::candidates::{distance, free_candidates, offset_warning, usable_candidates};
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::{Matrix, ROUNDOFF, add_scaled};
use crate::moments::Moments;
use crate::settings::Intercept;
use crate::term::Term;

/// The most candidates whose factor and Gram matrix are stored.
pub const MAX_STORED: usize = 8192;

/// One column of the problem, scaled to unit norm.
#[derive(Serialize, Deserialize)]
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

impl Column {
    /// Column `source` of `moments`.
    pub(crate) fn new(data: &Dataset<'_>, moments: &Moments, source: usize, ridge: f64) -> Self {
        let (position, scale) = (moments.positions[source], moments.scales[source]);
        let term = data.terms.get(position);
        let penalty = if position != 0 && term.is_some() { ridge.sqrt() * scale } else { 0.0 };
        let norm = moments.norms[source].hypot(penalty);
        let values = moments.factor.matrix.column(source);
        Self {
            position,
            complexity: term.map_or(0, Term::complexity),
            scale,
            norm,
            ridge: if norm.is_finite() { penalty / norm } else { 1.0 },
            height: values.iter().rposition(|&value| value != 0.0).map_or(0, |row| row + 1),
        }
    }
}

/// The usable candidates and the target, compressed to a few rows of unit columns.
///
/// Columns are numbered: the free candidates in library order, the forced ones, the target.
/// A *subset* is a rising list of free candidates; the forced ones join every subset.
#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub(crate) factor: Matrix,
    pub(crate) columns: Vec<Column>,
    pub(crate) free: usize,
    /// The library's usable candidates, forced ones included. More than the columns if the library
    /// was screened.
    pub(crate) candidates: usize,
    pub(crate) rows: usize,
    /// The target's norm about its mean, as a share of its whole norm.
    pub(crate) spread: f64,
    /// The norm of the target's entries from each row on.
    pub(crate) target_tails: Vec<f64>,
    pub(crate) has_ridge: bool,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

impl Problem {
    /// Reads the rows, and leaves out the candidates that are of no use, with a warning.
    pub fn new(
        data: &Dataset<'_>,
        intercept: Intercept,
        ridge: f64,
        devices: Devices<'_>,
    ) -> Result<Self> {
        Self::of_moments(data, &Moments::of_library(data, data, devices)?, intercept, ridge)
    }

    /// As [`new`](Self::new), from the moments of the whole library.
    pub(crate) fn of_moments(
        data: &Dataset<'_>,
        moments: &Moments,
        intercept: Intercept,
        ridge: f64,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let usable = usable_candidates(data, moments, ridge > 0.0, &mut warnings);
        warnings.extend(offset_warning(data, &usable, |position| {
            distance(&moments.factor.matrix, 0, position)
        }));
        let may_be_empty = intercept == Intercept::Never && !data.parametric.is_empty();
        let free =
            if may_be_empty { usable } else { free_candidates(&usable, intercept, &warnings)? };
        let problem = Self::assemble(data, moments, &free, intercept, ridge);
        let candidates = data.before_screening.max(problem.candidates);
        Ok(Self { candidates, warnings: [&data.warnings[..], &warnings].concat(), ..problem })
    }

    /// The problem whose free candidates are these columns of `moments`, in rising order.
    pub(crate) fn assemble(
        data: &Dataset<'_>,
        moments: &Moments,
        free: &[usize],
        intercept: Intercept,
        ridge: f64,
    ) -> Self {
        let Moments { factor, norms, positions, .. } = moments;
        let target = positions.len() - 1;
        let forced: &[usize] = if intercept == Intercept::Always { &[0] } else { &[] };
        let sources = [free, forced, &[target]].concat();

        let mut matrix = Matrix::zeros(factor.matrix.rows(), sources.len());
        let mut columns = Vec::with_capacity(sources.len());
        for (column, &source) in sources.iter().enumerate() {
            let own = Column::new(data, moments, source, ridge);
            add_scaled(
                matrix.column_mut(column),
                norms[source] / own.norm,
                factor.matrix.column(source),
            );
            columns.push(own);
        }
        let mut target_tails = vec![0.0f64; matrix.stride() + 1];
        for (row, value) in factor.matrix.column(target).iter().enumerate().rev() {
            target_tails[row] = (target_tails[row + 1].powi(2) + value * value).sqrt();
        }
        Self {
            free: free.len(),
            candidates: sources.len() - 1,
            spread: distance(&factor.matrix, 0, target),
            factor: matrix,
            columns,
            rows: data.rows,
            target_tails,
            has_ridge: ridge > 0.0,
            warnings: Vec::new(),
        }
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

    /// The target's column, and so the number of candidates here, forced ones included.
    pub(crate) fn target(&self) -> usize {
        self.columns.len() - 1
    }

    /// Whether the library has usable candidates that are not here.
    pub(crate) fn is_screened(&self) -> bool {
        self.target() < self.candidates
    }

    /// The error that rounding leaves in a unit column of the factor.
    pub(crate) fn rounding(&self) -> f64 {
        rounding(self.rows)
    }

    /// An objective on unit columns, in the target's own units.
    pub(crate) fn in_target_units(&self, objective: f64) -> f64 {
        let target = &self.columns[self.target()];
        (objective.sqrt() * target.norm / target.scale).powi(2)
    }
}

/// The error that rounding leaves in a unit column of the factor of `rows` rows.
pub(crate) fn rounding(rows: usize) -> f64 {
    4.0 * (rows.max(16) as f64).sqrt() * ROUNDOFF
}

//! The least-squares problem that is left when the rows have been read.

use serde::{Deserialize, Serialize};
use sr_forms::internal::Shape;
use sr_model::Diagnostic;
use sr_model::internal::{Term, add_scaled, dot, norm};

use crate::library::{Admission, Candidates, has_shape};
use crate::linalg::{Matrix, ROUNDOFF};
use crate::rows::TermFactor;
use crate::settings::{Intercept, Limits, Settings};

/// One column of the problem, scaled to unit norm.
#[derive(Serialize, Deserialize)]
pub(crate) struct UnitColumn {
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
    pub(crate) limits: Limits,
}

impl UnitColumn {
    /// Column `source` of `factor`.
    pub(crate) fn new(
        candidates: &Candidates,
        factor: &TermFactor,
        source: usize,
        ridge: f64,
    ) -> Self {
        let (position, scale) = (factor.positions[source], factor.scales[source]);
        let term = candidates.terms.get(position);
        let penalty = if position != 0 && term.is_some() { ridge.sqrt() * scale } else { 0.0 };
        let norm = factor.norms[source].hypot(penalty);
        let values = factor.factor.matrix.column(source);
        Self {
            position,
            complexity: term.map_or(0, Term::complexity),
            scale,
            norm,
            ridge: if norm.is_finite() { penalty / norm } else { 1.0 },
            height: values.iter().rposition(|&value| value != 0.0).map_or(0, |row| row + 1),
            limits: term.map_or(Limits::NONE, |term| candidates.rules.limits(term)),
        }
    }
}

/// How much of the library a problem stands for, and so what a search of it can prove.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Coverage {
    Whole,
    /// It holds the best addition to the forced terms, and maybe not the best of any larger size.
    FirstStep,
    /// A better candidate may have been missed at any size.
    Partial,
}

/// The usable candidates and the target, compressed to a few rows of unit columns.
///
/// Columns are numbered: the free candidates in library order, the forced ones, the target.
/// A *subset* is a rising list of free candidates; the forced ones join every subset.
#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub(crate) factor: Matrix,
    pub(crate) columns: Vec<UnitColumn>,
    pub(crate) free: usize,
    /// The library's usable candidates, forced ones included. More than the columns if the library
    /// was screened.
    pub(crate) candidates: usize,
    pub(crate) rows: usize,
    pub(crate) coverage: Coverage,
    /// Subsets that are known to be good, for an exact search to start from.
    pub(crate) seeds: Vec<Vec<u32>>,
    /// The target's norm about its mean, as a share of its whole norm.
    pub(crate) spread: f64,
    /// The norm of the target's entries from each row on.
    pub(crate) target_tails: Vec<f64>,
    pub(crate) has_ridge: bool,
    /// There is none where every subset is admissible as it is.
    pub(crate) rules: Option<Admission>,
    /// What the rules ask of the shape, and the raw value of each candidate at its points.
    pub(crate) shape: Option<(Shape, Matrix)>,
    /// Where fixed terms were taken out of the target: the factor by which its norm grew, and the
    /// share of its squares that each of those columns explained.
    #[serde(skip)]
    pub(crate) offsets: Option<(f64, Vec<(usize, f64)>)>,
    #[serde(skip)]
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Problem {
    /// The term of a column.
    pub(crate) fn term<'a>(&self, candidates: &'a Candidates, column: usize) -> &'a Term {
        &candidates.terms[self.columns[column].position]
    }

    /// The problem whose free candidates are these columns of `factor`, in rising order. Those
    /// hold the forced terms too.
    pub(crate) fn assemble(
        candidates: &Candidates,
        factor: &TermFactor,
        free: &[usize],
        settings: &Settings,
    ) -> Self {
        let Settings { intercept, ridge, .. } = *settings;
        let (TermFactor { norms, positions, .. }, r) = (factor, &factor.factor.matrix);
        let target = positions.len() - 1;
        let source = |at: usize| positions.iter().position(|&known| known == at);
        let forced = candidates.forced_positions().into_iter().filter_map(source);
        let forced = (intercept == Intercept::Always).then_some(0).into_iter().chain(forced);
        let sources: Vec<usize> = free.iter().copied().chain(forced).chain([target]).collect();
        let rules = candidates.rules.tests_subsets().then(|| {
            let terms = sources.iter().filter_map(|&at| candidates.terms.get(positions[at]));
            Admission::new(&candidates.rules, &terms.collect::<Vec<_>>(), |at| at >= free.len())
        });

        let shape = candidates.rules.probes.as_ref().map(|probes| {
            let terms = sources.iter().filter_map(|&at| candidates.terms.get(positions[at]));
            (probes.shape.clone(), probes.evaluate(&terms.collect::<Vec<_>>()))
        });
        let mut matrix = Matrix::zeros(r.rows(), sources.len());
        let mut columns = Vec::with_capacity(sources.len());
        for (column, &source) in sources.iter().enumerate() {
            let unit = UnitColumn::new(candidates, factor, source, ridge);
            add_scaled(matrix.column_mut(column), norms[source] / unit.norm, r.column(source));
            columns.push(unit);
        }
        Self {
            free: free.len(),
            candidates: sources.len() - 1,
            spread: distance(r, 0, target),
            factor: matrix,
            columns,
            rows: factor.rows,
            coverage: Coverage::Whole,
            seeds: Vec::new(),
            target_tails: tails(r.column(target)),
            offsets: None,
            has_ridge: ridge > 0.0,
            rules,
            shape,
            warnings: Vec::new(),
        }
    }

    /// The number of free candidates.
    pub fn free(&self) -> usize {
        self.free
    }

    /// Whether all of these are free candidates.
    pub(crate) fn has(&self, candidates: &[u32]) -> bool {
        candidates.iter().all(|&candidate| (candidate as usize) < self.free)
    }

    /// Whether its parts agree, as those of one that came in bytes need not.
    pub(crate) fn is_sound(&self) -> bool {
        let suits = |(shape, values): &(Shape, Matrix)| {
            shape.line.checked_mul(shape.signs.len()) == Some(values.rows())
                && values.columns() + 1 == self.columns.len()
        };
        self.factor.columns() == self.columns.len()
            && self.free < self.columns.len()
            && self.shape.as_ref().is_none_or(suits)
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

    /// The same problem as the part of a library of so many `candidates` that a first step has chosen from.
    pub(crate) fn narrowed_from(self, candidates: usize) -> Self {
        let coverage =
            if self.target() < candidates { Coverage::FirstStep } else { Coverage::Whole };
        Self { candidates, coverage, ..self }
    }

    /// Whether the library has usable candidates that are not here.
    pub(crate) fn is_screened(&self) -> bool {
        self.target() < self.candidates
    }

    /// The part of the target's squares that no candidate reaches, less rounding.
    pub(crate) fn least_objective(&self) -> f64 {
        let reach =
            self.columns[..self.target()].iter().map(|column| column.height).max().unwrap_or(0);
        (1.0 - 1e-12) * norm(&self.factor.column(self.target())[reach..]).powi(2)
    }

    /// The error that rounding leaves in a unit column of the factor.
    pub(crate) fn rounding(&self) -> f64 {
        rounding(self.rows)
    }

    /// Whether `subset`, in any order, keeps the rules that need no fit.
    #[inline]
    pub(crate) fn allows(&self, subset: &[u32]) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.allows(subset))
    }

    /// What turns the coefficient of a unit column into that of its term.
    fn unit(&self, column: usize) -> f64 {
        let (unit, target) = (&self.columns[column], &self.columns[self.target()]);
        target.norm / unit.norm * (unit.scale / target.scale)
    }

    /// Those of the coefficient of a unit column.
    pub(crate) fn limits(&self, column: usize) -> Limits {
        self.columns[column].limits.in_units_of(self.unit(column))
    }

    /// Whether these unit `columns` with their `coefficients` have the shape that the rules ask for.
    pub(crate) fn has_shape(&self, columns: &[usize], coefficients: &[f64]) -> bool {
        let parts = columns
            .iter()
            .zip(coefficients)
            .map(|(&column, value)| (column, value * self.unit(column)));
        self.shape.as_ref().is_none_or(|(shape, values)| has_shape(shape, values, parts))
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

/// The norm of the entries of `column` from each on, and then 0.
pub(crate) fn tails(column: &[f64]) -> Vec<f64> {
    let mut tails = vec![0.0f64; column.len() + 1];
    for (row, value) in column.iter().enumerate().rev() {
        tails[row] = (tails[row + 1].powi(2) + value * value).sqrt();
    }
    tails
}

/// What is left of the unit column `b` when the unit column `a` is projected out.
pub(crate) fn distance(matrix: &Matrix, a: usize, b: usize) -> f64 {
    let (a, mut rest) = (matrix.column(a), matrix.column(b).to_vec());
    // A second projection removes the first one's rounding along `a`.
    for _ in 0..2 {
        let along = dot(a, &rest);
        add_scaled(&mut rest, -along, a);
    }
    norm(&rest)
}

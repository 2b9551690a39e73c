//! The least-squares problem that is left when the rows have been read.

use serde::{Deserialize, Serialize};
use sr_model::diagnostic;
use sr_model::internal::{Term, add_scaled, counted, data_error, listed, printable, quoted};
use sr_model::{Diagnostic, Result};

use crate::backend::Devices;
use crate::candidates::{distance, free_candidates, offset_warning, usable_candidates};
use crate::data::Dataset;
use crate::judge::Judge;
use crate::linalg::{Matrix, ROUNDOFF};
use crate::moments::Moments;
use crate::rules::{Admission, Limits};
use crate::settings::Intercept;

/// The most candidates whose factor and Gram matrix are stored.
pub const MAX_STORED: usize = 8192;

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
    /// UnitColumn `source` of `moments`.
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
            limits: term.map_or(Limits::NONE, |term| data.knowledge.limits(term)),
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
    pub(crate) columns: Vec<UnitColumn>,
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
    /// There is none where every subset is admissible as it is.
    pub(crate) rules: Option<Admission>,
    /// Where fixed terms were taken out of the target: the factor by which its norm grew, and the
    /// share of its squares that each of those columns explained.
    #[serde(skip)]
    pub(crate) offsets: Option<(f64, Vec<(usize, f64)>)>,
    #[serde(skip)]
    pub(crate) warnings: Vec<Diagnostic>,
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
        let free = free_candidates(data, &usable, intercept, &warnings)?;
        let mut problem = Self::assemble(data, moments, &free, intercept, ridge);
        // Parametric and screened terms are weighed against the target as it was read.
        if data.parametric.is_empty() && data.before_screening == 0 {
            problem = problem.with_offsets();
        }
        problem.check_forced(data)?;
        warnings.extend(problem.orphan_warning(data));
        let candidates = data.before_screening.max(problem.candidates);
        Ok(Self { candidates, warnings: [&data.warnings[..], &warnings].concat(), ..problem })
    }

    /// Refuses forced terms that no model can have together.
    pub(crate) fn check_forced(&self, data: &Dataset<'_>) -> Result<()> {
        if self.forced().len() < 2 {
            return Ok(());
        }
        if self.forced().len() >= self.rows {
            let (terms, rows) = (self.forced().len(), counted(self.rows, "row"));
            return Err(data_error(format!("{terms} forced terms are too many for {rows}")));
        }
        let mut judge = Judge::default();
        judge.fit_independent(self, &[]);
        let name = |own: usize| quoted(&self.term(data, self.free + own).to_string());
        judge.dependent.first().map_or(Ok(()), |&(own, _)| {
            let (term, others) = (name(own), listed((0..own).map(name)));
            Err(data_error(format!("the forced term {term} is a combination of {others}")))
        })
    }

    /// Beside parametric or screened terms, what is needed may be elsewhere.
    fn orphan_warning(&self, data: &Dataset<'_>) -> Option<Diagnostic> {
        let is_whole = data.parametric.is_empty() && data.before_screening == 0;
        let orphans = self.rules.as_ref().filter(|_| is_whole)?.orphans(0..self.free as u32);
        let name = |own: u32| printable(&self.term(data, own as usize).to_string());
        let names: Vec<String> = orphans.map(name).collect();
        (!names.is_empty()).then(|| {
            let candidates = counted(names.len(), "candidate");
            let names = listed(names.into_iter());
            diagnostic!(
                UnusedCandidates,
                "the rules leave out {candidates} for want of another term: {names}"
            )
        })
    }

    /// The term of a column.
    pub(crate) fn term<'a>(&self, data: &'a Dataset<'_>, column: usize) -> &'a Term {
        &data.terms[self.columns[column].position]
    }

    /// The problem whose free candidates are these columns of `moments`, in rising order. Those
    /// hold the forced terms too.
    pub(crate) fn assemble(
        data: &Dataset<'_>,
        moments: &Moments,
        free: &[usize],
        intercept: Intercept,
        ridge: f64,
    ) -> Self {
        let Moments { factor, norms, positions, .. } = moments;
        let target = positions.len() - 1;
        let source = |at: usize| positions.iter().position(|&own| own == at);
        let forced = data.forced_positions().into_iter().filter_map(source);
        let forced = (intercept == Intercept::Always).then_some(0).into_iter().chain(forced);
        let sources: Vec<usize> = free.iter().copied().chain(forced).chain([target]).collect();
        let rules = data.knowledge.tests_subsets().then(|| {
            let terms = sources.iter().filter_map(|&own| data.terms.get(positions[own]));
            Admission::new(&data.knowledge, &terms.collect::<Vec<_>>(), |own| own >= free.len())
        });

        let mut matrix = Matrix::zeros(factor.matrix.rows(), sources.len());
        let mut columns = Vec::with_capacity(sources.len());
        for (column, &source) in sources.iter().enumerate() {
            let own = UnitColumn::new(data, moments, source, ridge);
            add_scaled(
                matrix.column_mut(column),
                norms[source] / own.norm,
                factor.matrix.column(source),
            );
            columns.push(own);
        }
        Self {
            free: free.len(),
            candidates: sources.len() - 1,
            spread: distance(&factor.matrix, 0, target),
            factor: matrix,
            columns,
            rows: data.rows,
            target_tails: tails(factor.matrix.column(target)),
            offsets: None,
            has_ridge: ridge > 0.0,
            rules,
            warnings: Vec::new(),
        }
    }

    /// The number of free candidates.
    pub fn free(&self) -> usize {
        self.free
    }

    /// Whether all of these are free candidates.
    pub(crate) fn has(&self, candidates: &[u32]) -> bool {
        candidates.iter().all(|&own| (own as usize) < self.free)
    }

    /// Whether its parts agree, as those of one that came in bytes need not.
    pub(crate) fn is_sound(&self) -> bool {
        self.factor.columns() == self.columns.len() && self.free < self.columns.len()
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

    /// Whether `subset`, in any order, keeps the rules that need no fit.
    #[inline]
    pub(crate) fn allows(&self, subset: &[u32]) -> bool {
        self.rules.as_ref().is_none_or(|rules| rules.allows(subset))
    }

    /// Those of the coefficient of a unit column.
    pub(crate) fn limits(&self, column: usize) -> Limits {
        let (own, target) = (&self.columns[column], &self.columns[self.target()]);
        own.limits.in_units_of(target.norm / own.norm * (own.scale / target.scale))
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

//! All that a search needs of some rows, in a form that merges and travels.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::internal::{PortableTerms, Term, counted, data_error, error, quoted, widened};
use sr_model::{Diagnostic, DiagnosticCode, ErrorKind, Result, Table};

use crate::data::{Dataset, Factor, Gaps, Levels, Ranges, RowBlocks, Survey, TermRows};
use crate::linalg::{Matrix, absorb};
use crate::moments::{Moments, scaled_pass};
use crate::wire;

const KIND: &str = "moments";

/// What the columns of some moments are.
#[derive(Debug, PartialEq)]
pub(super) struct Columns {
    pub(super) target: String,
    pub(super) terms: Vec<Term>,
    pub(super) levels: Levels,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sums {
    rows: usize,
    /// It has the rows' column products: their triangular factor, or a few rows themselves.
    matrix: Matrix,
    is_triangle: bool,
    scales: Vec<f64>,
    /// The name of the first row on which each column is not finite.
    faults: Vec<Option<String>>,
    gaps: Gaps,
    ranges: Ranges,
    /// The column of weights.
    weights: Option<String>,
    warnings: Vec<Recurring>,
}

/// The first warning about one subject.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Recurring {
    #[serde(with = "crate::wire::by_name")]
    code: DiagnosticCode,
    message: String,
    subject: String,
    /// The later parts that had another.
    repeats: usize,
}

impl Recurring {
    fn new(warning: &Diagnostic) -> Self {
        let (message, subject) = (warning.to_string(), warning.subject().to_owned());
        Self { code: warning.code(), message, subject, repeats: 0 }
    }

    fn diagnostic(&self) -> Diagnostic {
        let later = match self.repeats {
            0 => String::new(),
            parts => format!(", and likewise in {}", counted(parts, "later part")),
        };
        Diagnostic::new(self.code, format!("{}{later}", self.message))
    }
}

/// A table reduced for one library. Its size grows with the square of the candidates, and not with
/// the rows. The moments of several tables merge into those of all their rows.
#[derive(Clone, Debug)]
pub struct RowMoments {
    pub(super) columns: Arc<Columns>,
    sums: Sums,
}

impl Sums {
    fn warn(&mut self, warnings: impl IntoIterator<Item = Recurring>) {
        for later in warnings {
            match self.warnings.iter_mut().find(|first| first.subject == later.subject) {
                Some(first) => {
                    first.repeats += later.repeats + usize::from(first.message != later.message)
                }
                None => self.warnings.push(later),
            }
        }
    }

    fn is_zero(&self, column: usize) -> bool {
        self.matrix.column(column).iter().all(|&value| value == 0.0)
    }

    /// Brings a column to a `scale` that is no larger than its own, unless it is zero.
    fn rescale(&mut self, column: usize, scale: f64) {
        let factor = (scale / std::mem::replace(&mut self.scales[column], scale)).min(1.0);
        self.matrix.column_mut(column).iter_mut().for_each(|value| *value *= factor);
    }

    fn add(&mut self, mut later: Self) {
        let count = self.scales.len();
        for column in 0..count {
            let (own, other) = (self.scales[column], later.scales[column]);
            if own != other {
                let scale = match (self.is_zero(column), later.is_zero(column)) {
                    (true, _) => other,
                    (_, true) => own,
                    _ => own.min(other),
                };
                self.rescale(column, scale);
                later.rescale(column, scale);
            }
            self.faults[column] = self.faults[column].take().or(later.faults[column].take());
        }
        if !std::mem::replace(&mut self.is_triangle, true) {
            let mut rows = std::mem::replace(&mut self.matrix, Matrix::zeros(count, count));
            absorb(&mut self.matrix, &mut rows);
        }
        absorb(&mut self.matrix, &mut later.matrix);
        self.rows += later.rows;
        self.gaps.add(later.gaps);
        for (column, range) in later.ranges {
            self.ranges
                .entry(column)
                .and_modify(|own| *own = widened(*own, range))
                .or_insert(range);
        }
        self.warn(later.warnings);
    }
}

impl RowMoments {
    /// The rows of `data`, as `factor` reads them.
    pub(super) fn new(
        columns: Arc<Columns>,
        data: &Dataset<'_>,
        factor: impl Fn(&dyn RowBlocks) -> Result<Factor>,
    ) -> Result<Self> {
        let count = columns.terms.len() + 1;
        let pass = |scales| match data.rows {
            0 => Ok(Factor { matrix: Matrix::zeros(1, count), survey: Survey::new(count) }),
            _ => factor(&TermRows::new(data, &columns.terms, scales)),
        };
        let (Factor { matrix, survey }, scales) = scaled_pass(count, pass)?;
        let ends_at_diagonal = |own: usize| matrix.column(own)[own + 1..].iter().all(|&x| x == 0.0);
        let mut sums = Sums {
            rows: data.rows,
            is_triangle: matrix.rows() == count && (0..count).all(ends_at_diagonal),
            matrix,
            scales,
            faults: survey
                .first_fault
                .iter()
                .map(|row| row.map(|row| data.row_name(row)))
                .collect(),
            gaps: data.gaps.clone(),
            ranges: data.all_ranges(),
            weights: data.weights.clone(),
            warnings: Vec::new(),
        };
        sums.warn(data.table.diagnostics().iter().map(Recurring::new));
        Ok(Self { columns, sums })
    }

    pub(super) fn warn(&mut self, warnings: Vec<Diagnostic>) {
        self.sums.warn(warnings.iter().map(Recurring::new));
    }

    /// The number of usable rows.
    pub fn rows(&self) -> usize {
        self.sums.rows
    }

    /// Adds the rows of `other`. Both must have the same target, candidates and levels, or else
    /// this is left as it was. Another order of merging changes only the rounding.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        let (own, others) = (&self.columns, &other.columns);
        if !Arc::ptr_eq(own, others) && own != others {
            let differs = |name: &&String| own.levels.get(*name) != others.levels.get(*name);
            let cause = match own.levels.keys().chain(others.levels.keys()).find(differs) {
                Some(name) => format!("levels of column {}", quoted(name)),
                None => "targets or candidates".to_owned(),
            };
            return Err(error(
                ErrorKind::Usage,
                format!("cannot merge moments with different {cause}"),
            ));
        }
        self.sums.add(other.sums);
        Ok(())
    }

    /// For another process of the same version of `sr`. It is no format for storage.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Columns { target, terms, levels } = &*self.columns;
        wire::encode(KIND, &(target, PortableTerms::new(terms), levels, &self.sums))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) made. Damage, or another version, is an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (target, terms, levels, sums): (_, PortableTerms, _, Sums) = wire::decode(KIND, bytes)?;
        let terms = terms.parsed()?;
        if [sums.matrix.columns(), sums.scales.len(), sums.faults.len()] != [terms.len() + 1; 3] {
            return Err(data_error("the moments do not match their terms"));
        }
        Ok(Self { columns: Arc::new(Columns { target, terms, levels }), sums })
    }

    /// What stands for the rows in a fit. `table` is empty.
    pub(super) fn unpacked<'a>(&self, table: &'a Table<'a>) -> Result<(Dataset<'a>, Moments)> {
        let (Columns { target, terms, levels }, sums) = (&*self.columns, &self.sums);
        if let Some(shortage) = sums.gaps.shortage(&table.title(), sums.rows) {
            return Err(data_error(shortage));
        }
        let mut data = Dataset::without_rows(table, target, levels);
        (data.rows, data.terms) = (sums.rows, terms.clone());
        (data.ranges, data.weights) = (sums.ranges.clone(), sums.weights.clone());
        data.warnings.extend(sums.warnings.iter().map(Recurring::diagnostic));
        data.warnings.extend(sums.gaps.incomplete_warning());
        data.warnings.extend(sums.gaps.weightless_warning());
        let mut survey = Survey::new(terms.len() + 1);
        for (fault, name) in survey.first_fault.iter_mut().zip(&sums.faults) {
            *fault = name.is_some().then_some(data.row_names.len());
            data.row_names.extend(name.clone());
        }
        let factor = Factor { matrix: sums.matrix.clone(), survey };
        let moments = Moments::of_factor(factor, sums.scales.clone()).checked(&data)?;
        Ok((data, moments))
    }
}

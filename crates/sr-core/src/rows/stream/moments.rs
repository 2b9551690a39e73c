//! All that a search needs of some rows, in a form that merges and travels.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_model::internal::{PortableTerms, Term, counted, data_error, error, quoted, widened};
use sr_model::{Diagnostic, DiagnosticCode, ErrorKind, Result, Table};

use crate::linalg::{Matrix, absorb};
use crate::rows::gaps::Gaps;
use crate::rows::info::Levels;
use crate::rows::{
    Factor, FactoredRows, HeldRows, Ranges, Refinement, RowBlocks, RowInfo, RowSource, Survey,
    TableRows, TermFactor, scaled_pass,
};
use crate::run::{decode, encode};

const KIND: &str = "moments";

/// What the columns of some moments are.
#[derive(Debug, PartialEq)]
pub(crate) struct MomentColumns {
    pub(crate) target: String,
    pub(crate) terms: Vec<Term>,
    pub(crate) levels: Levels,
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
    #[serde(with = "crate::run::by_name")]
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
    pub(crate) columns: Arc<MomentColumns>,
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
            let (earlier, other) = (self.scales[column], later.scales[column]);
            if earlier != other {
                let scale = match (self.is_zero(column), later.is_zero(column)) {
                    (true, _) => other,
                    (_, true) => earlier,
                    _ => earlier.min(other),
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
            let known = self.ranges.entry(column);
            known.and_modify(|known| *known = widened(*known, range)).or_insert(range);
        }
        self.warn(later.warnings);
    }
}

impl RowMoments {
    /// The moments of `rows`, as `factor` reads them.
    pub(crate) fn new(
        columns: Arc<MomentColumns>,
        rows: &TableRows<'_>,
        factor: impl Fn(&dyn RowBlocks) -> Result<Factor>,
    ) -> Result<Self> {
        let count = columns.terms.len() + 1;
        let pass = |scales| match rows.info().count {
            0 => Ok(Factor { matrix: Matrix::zeros(1, count), survey: Survey::new(count) }),
            _ => factor(&*rows.blocks(&columns.terms, scales)),
        };
        let (Factor { matrix, survey }, scales) = scaled_pass(count, pass)?;
        let ends_at_diagonal = |at: usize| matrix.column(at)[at + 1..].iter().all(|&x| x == 0.0);
        let row_name = |row| rows.row_name(row);
        let mut sums = Sums {
            rows: rows.info().count,
            is_triangle: matrix.rows() == count && (0..count).all(ends_at_diagonal),
            matrix,
            scales,
            faults: survey.first_fault.iter().map(|row| row.map(row_name)).collect(),
            gaps: rows.gaps.clone(),
            ranges: rows.ranges(),
            weights: rows.info().weights.clone(),
            warnings: Vec::new(),
        };
        sums.warn(rows.table().diagnostics().iter().map(Recurring::new));
        Ok(Self { columns, sums })
    }

    pub(crate) fn warn(&mut self, warnings: Vec<Diagnostic>) {
        self.sums.warn(warnings.iter().map(Recurring::new));
    }

    /// The number of usable rows.
    pub fn rows(&self) -> usize {
        self.sums.rows
    }

    /// Adds the rows of `other`. Both must have the same target, candidates, levels and weights,
    /// or else this is left as it was. Another order of merging changes only the rounding.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        let (columns, others) = (&self.columns, &other.columns);
        if !Arc::ptr_eq(columns, others) && columns != others {
            let differs = |name: &&String| columns.levels.get(*name) != others.levels.get(*name);
            let cause = match columns.levels.keys().chain(others.levels.keys()).find(differs) {
                Some(name) => format!("levels of column {}", quoted(name)),
                None => "targets or candidates".to_owned(),
            };
            let message = format!("cannot merge moments with different {cause}");
            return Err(error(ErrorKind::Usage, message));
        }
        if self.sums.weights != other.sums.weights {
            return Err(error(ErrorKind::Usage, "cannot merge moments with different weights"));
        }
        self.sums.add(other.sums);
        Ok(())
    }

    /// For another process of the same version of `sr`. It is no format for storage.
    pub fn to_bytes(&self) -> Vec<u8> {
        let MomentColumns { target, terms, levels } = &*self.columns;
        encode(KIND, &(target, PortableTerms::new(terms), levels, &self.sums))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) made. Damage, or another version, is an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (target, terms, levels, sums): (_, PortableTerms, _, Sums) = decode(KIND, bytes)?;
        let terms = terms.parsed()?;
        if [sums.matrix.columns(), sums.scales.len(), sums.faults.len()] != [terms.len() + 1; 3] {
            return Err(data_error("the moments do not match their terms"));
        }
        Ok(Self { columns: Arc::new(MomentColumns { target, terms, levels }), sums })
    }

    /// Does `work` on what stands for the rows in a fit. `gradients` reads them again, if it can.
    pub(crate) fn as_rows<T>(
        &self,
        gradients: &Refinement<'_>,
        work: impl FnOnce(&dyn RowSource) -> Result<T>,
    ) -> Result<T> {
        let (MomentColumns { target, terms, levels }, sums) = (&*self.columns, &self.sums);
        let mut info = RowInfo {
            weights: sums.weights.clone(),
            levels: levels.clone(),
            ..RowInfo::new(&Table::new(), target, sums.rows)
        };
        sums.gaps.check_enough(&info.title, sums.rows)?;
        info.warnings.extend(sums.warnings.iter().map(Recurring::diagnostic));
        info.warnings.extend(sums.gaps.incomplete_warning());
        info.warnings.extend(sums.gaps.weightless_warning());
        // The rows are gone, so a fault is known by its column.
        let mut survey = Survey::new(terms.len() + 1);
        survey.first_fault =
            (0..=terms.len()).map(|column| sums.faults[column].as_ref().map(|_| column)).collect();
        let place_of_fault =
            &|_: &Term, column: usize| sums.faults[column].clone().unwrap_or_default();
        let factor = &|| {
            let factor = Factor { matrix: sums.matrix.clone(), survey: survey.clone() };
            TermFactor::new(sums.rows, factor, sums.scales.clone())
        };
        work(&FactoredRows { info, factor, ranges: &sums.ranges, place_of_fault, gradients })
    }
}

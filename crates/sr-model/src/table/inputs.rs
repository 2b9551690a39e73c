//! A table's columns, bound to the variables of a program.

use std::borrow::Cow;

use super::columns::{Categories, Table};
use crate::error::Result;
use crate::term::Variable;

/// Fitted rows that are consecutive in the table too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The first one's place among the fitted rows.
    pub start: usize,
    /// The first one's place in the table. It is at least the largest lag.
    pub table_row: usize,
    /// The number of rows.
    pub len: usize,
}

impl Span {
    /// The spans of the rising table rows `rows`.
    pub fn covering(rows: &[usize]) -> Vec<Self> {
        let mut start = 0;
        let span = |run: &[usize]| {
            start += run.len();
            Self { start: start - run.len(), table_row: run[0], len: run.len() }
        };
        rows.chunk_by(|a, b| a + 1 == *b).map(span).collect()
    }
}

/// The values of one variable, row by row.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// One value for each row.
    Numbers(&'a [f64]),
    /// A whole column of the table, read `lag` rows before each row of `spans`.
    Lagged {
        /// The column.
        values: &'a [f64],
        /// How many rows earlier.
        lag: usize,
        /// The rows.
        spans: &'a [Span],
    },
    /// 1 where a categorical column has one level, and else 0.
    Indicator {
        /// The column.
        cells: &'a Categories,
        /// `None` where the table never holds it.
        level: Option<u32>,
    },
}

impl<'a> Input<'a> {
    /// The indicator `variable` on its column's cells.
    pub fn indicator(cells: &'a Categories, variable: &Variable) -> Self {
        let level = match variable {
            Variable::Indicator { level, .. } => find_level(&cells.levels, level),
            Variable::Column(_) | Variable::Lag { .. } => None,
        };
        Self::Indicator { cells, level: level.map(|level| level as u32) }
    }

    /// `variable` on every row of `table`, whatever its lag.
    pub fn bind(
        table: &'a Table<'_>,
        categorical: &'a CategoricalColumns<'_>,
        variable: &Variable,
    ) -> Result<Self> {
        match categorical.iter().find(|(name, _)| name == variable.column()) {
            Some((_, cells)) => Ok(Self::indicator(cells, variable)),
            None => table.numbers(variable.column()).map(Self::Numbers),
        }
    }

    /// The values of the first `rows` rows.
    pub fn all(self, rows: usize) -> Vec<f64> {
        let mut values = vec![0.0; rows];
        self.load(0, &mut values);
        values
    }

    /// Writes the values from row `start` on, with NaN for a missing cell.
    #[inline(always)]
    pub fn load(self, start: usize, out: &mut [f64]) {
        match self {
            Self::Numbers(values) => out.copy_from_slice(&values[start..][..out.len()]),
            Self::Lagged { values, lag, spans } => {
                let first = spans.partition_point(|span| span.start + span.len <= start);
                let mut filled = 0;
                for span in &spans[first..] {
                    if filled == out.len() {
                        break;
                    }
                    let skipped = start + filled - span.start;
                    let len = (span.len - skipped).min(out.len() - filled);
                    let from = span.table_row + skipped - lag;
                    out[filled..][..len].copy_from_slice(&values[from..][..len]);
                    filled += len;
                }
            }
            Self::Indicator { cells, level } => {
                for (out, &code) in out.iter_mut().zip(&cells.codes[start..]) {
                    *out = if code.is_none() { f64::NAN } else { f64::from(code == level) };
                }
            }
        }
    }
}

/// The position of `level` among `levels`: by its text, or else by its value, so that a column
/// coded 1, 2, 3 matches whether it was read as numbers or as text.
pub fn find_level(levels: &[String], level: &str) -> Option<usize> {
    levels.iter().position(|known| known == level).or_else(|| {
        let value: f64 = level.parse().ok()?;
        levels.iter().position(|known| known.parse() == Ok(value))
    })
}

/// Categorical columns by name.
pub(crate) type CategoricalColumns<'a> = Vec<(String, Cow<'a, Categories>)>;

//! A table's columns, bound to the variables of a program.

use std::borrow::Cow;

use crate::table::Categories;
use crate::term::Variable;

/// The values of one variable, row by row.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Numbers(&'a [f64]),
    /// `level` is `None` where the table never holds the indicator's level.
    Indicator {
        cells: &'a Categories,
        level: Option<u32>,
    },
}

impl<'a> Input<'a> {
    /// The indicator `variable` on its column's cells.
    pub(crate) fn indicator(cells: &'a Categories, variable: &Variable) -> Self {
        let level = match variable {
            Variable::Indicator { level, .. } => find_level(&cells.levels, level),
            Variable::Column(_) => None,
        };
        Self::Indicator { cells, level: level.map(|level| level as u32) }
    }

    /// Writes the values from row `start` on, with NaN for a missing cell.
    #[inline(always)]
    pub(crate) fn load(self, start: usize, out: &mut [f64]) {
        match self {
            Self::Numbers(values) => out.copy_from_slice(&values[start..][..out.len()]),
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
pub(crate) fn find_level(levels: &[String], level: &str) -> Option<usize> {
    levels.iter().position(|known| known == level).or_else(|| {
        let value: f64 = level.parse().ok()?;
        levels.iter().position(|known| known.parse() == Ok(value))
    })
}

/// Categorical columns by name.
pub(crate) type CategoricalColumns<'a> = Vec<(String, Cow<'a, Categories>)>;

//! The rows of a fit as plain arrays, group after group, for work that passes over them many times.

use std::ops::Range;

use sr_model::internal::{Term, Variable};

use super::raw::{Mixing, RawColumns};
use super::source::HeldRows;

pub(crate) struct Observations {
    pub(crate) raw: RawColumns,
    /// Times the root of each row's weight, as all terms are.
    pub(crate) target: Vec<f64>,
    /// The rows of each group.
    pub(crate) sets: Vec<Range<usize>>,
    /// The place of each row in its source.
    pub(crate) sources: Vec<usize>,
}

impl Observations {
    /// These `variables` on `rows`, with a set for each level of the column `per`, or else just one.
    pub(crate) fn read(rows: &dyn HeldRows, variables: Vec<Variable>, per: Option<&str>) -> Self {
        let count = rows.info().count;
        let target = rows.matrix(&[]).column(0)[..count].to_vec();
        let sets = std::iter::once(0..count).collect();
        let all = Self { raw: rows.raw(variables), target, sets, sources: (0..count).collect() };
        let Some(cells) = per.and_then(|column| rows.categories(column)) else { return all };
        let mut members = vec![Vec::new(); cells.levels.len()];
        cells
            .codes
            .iter()
            .enumerate()
            .for_each(|(row, code)| members[code.unwrap_or(0) as usize].push(row));
        all.picked(&members)
    }

    /// These `sets` of its rows.
    pub(crate) fn picked(&self, sets: &[Vec<usize>]) -> Self {
        let (rows, mut end) = (sets.concat(), 0);
        let range = |set: &Vec<usize>| {
            end += set.len();
            end - set.len()..end
        };
        Self {
            raw: self.raw.of_rows(&rows),
            target: rows.iter().map(|&row| self.target[row]).collect(),
            sets: sets.iter().map(range).collect(),
            sources: rows.iter().map(|&row| self.sources[row]).collect(),
        }
    }

    /// The root of the weight of a row that is one sample.
    #[inline]
    pub(crate) fn root_weight(&self, row: usize) -> f64 {
        if let Mixing::Weighted(roots) = &self.raw.mixing { roots[row] } else { 1.0 }
    }

    /// The constant term on each row.
    pub(crate) fn constant(&self) -> Vec<f64> {
        self.raw.evaluate(&[Term::ONE]).column(0)[..self.raw.rows].to_vec()
    }
}

//! Columns that count time. They are no inputs, and they betray skipped samples.

use std::ops::Range;

use crate::table::Table;
use crate::text::{counted, quoted};

/// Times are rounded when they are saved, so steps within this share of each other are equal.
const TOLERANCE: f64 = 0.05;

/// A column of which at least nine steps in ten are one and the same rise.
pub(super) struct Clock<'a> {
    pub(super) name: &'a str,
    /// The rows that any other step leads to.
    jumps: Vec<usize>,
}

impl<'a> Clock<'a> {
    /// The column `name` as a clock, if it is one within `recordings`.
    pub(super) fn find(
        table: &Table<'_>,
        name: &'a str,
        recordings: &[Range<usize>],
    ) -> Option<Self> {
        let values = table.numbers(name).ok()?;
        let rows = recordings.iter().flat_map(|rows| rows.start + 1..rows.end);
        let steps = rows
            .filter(|row| table.rows_after_blanks().binary_search(row).is_err())
            .map(|row| (row, values[row] - values[row - 1]))
            .filter(|(_, step)| !step.is_nan());
        let mut sizes: Vec<f64> = steps.clone().map(|(_, step)| step).collect();
        let count = Some(sizes.len()).filter(|&count| count > 0)?;
        let usual = *sizes.select_nth_unstable_by(count / 2, f64::total_cmp).1;
        let odd = steps.filter(|(_, step)| (step - usual).abs() > TOLERANCE * usual);
        let jumps: Vec<usize> = odd.map(|(row, _)| row).take(count / 10 + 1).collect();
        (usual > 0.0 && jumps.len() <= count / 10).then_some(Self { name, jumps })
    }

    pub(super) fn jump_warning(&self, table: &Table<'_>) -> Option<String> {
        let first = table.row_name(*self.jumps.first()?);
        Some(format!(
            "column {} looks like a time, but has {} (first at {first}); lags cross a skipped sample or \
             a new recording unless a row of missing values or the run column marks it",
            quoted(self.name),
            counted(self.jumps.len(), "uneven step")
        ))
    }
}

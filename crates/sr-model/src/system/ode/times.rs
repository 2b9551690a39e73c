//! Checks on the column of times.

use std::ops::Range;

use crate::error::{Result, data_error};
use crate::table::Table;

/// A column of numbers, of which some may be missing but none infinite.
pub fn finite_numbers<'t>(table: &'t Table<'_>, name: &str) -> Result<&'t [f64]> {
    let values = table.numbers(name)?;
    match values.iter().position(|value| value.is_infinite()) {
        Some(row) => Err(data_error(format!("{}: the value is infinite", table.place(row, name)))),
        None => Ok(values),
    }
}

/// The times, once every row has one and they rise within each recording.
pub fn check_times<'t>(
    table: &'t Table<'_>,
    name: &str,
    recordings: &[Range<usize>],
) -> Result<&'t [f64]> {
    let times = finite_numbers(table, name)?;
    let refuse =
        |row, problem: String| Err(data_error(format!("{}: {problem}", table.place(row, name))));
    if let Some(row) = times.iter().position(|time| time.is_nan()) {
        return refuse(row, "the time is missing".to_owned());
    }
    let mut later_rows = recordings.iter().flat_map(|rows| rows.start + 1..rows.end);
    match later_rows.find(|&row| times[row] <= times[row - 1]) {
        None => Ok(times),
        Some(row) => {
            let fault = if times[row] == times[row - 1] { "repeats" } else { "is earlier than" };
            let problem = format!(
                "the time {} {fault} that of {}; times must rise within a recording, so sort the \
                 rows or name a run column",
                times[row],
                table.row_name(row - 1)
            );
            refuse(row, problem)
        }
    }
}

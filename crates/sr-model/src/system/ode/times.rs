//! The column of times: checks on it, and where a recording was interrupted.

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
    match recordings.iter().flat_map(later_rows).find(|&row| times[row] <= times[row - 1]) {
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

/// An interval this many times the mean of its neighbours is a pause.
const OVER_MEAN: f64 = 8.0;
/// So is one this many times their median: between short bursts, other pauses inflate the mean.
const OVER_MEDIAN: f64 = 32.0;
/// The neighbours on each side.
const REACH: usize = 8;

/// The rows that follow a blank row, or none if the file is merely double-spaced.
pub(super) fn blanks<'t>(table: &'t Table<'_>) -> &'t [usize] {
    Some(table.rows_after_blanks()).filter(|rows| 2 * rows.len() < table.rows()).unwrap_or_default()
}

/// The rows within `spans` that follow a blank row, or an interval far longer than those around it.
pub fn pauses(table: &Table<'_>, times: &[f64], spans: &[Range<usize>]) -> Vec<usize> {
    let blanks = blanks(table);
    let within = |span| {
        later_rows(span)
            .filter(move |row| is_long(times, span, *row) || blanks.binary_search(row).is_ok())
    };
    spans.iter().flat_map(within).collect()
}

/// The rows of `span` but its first. Each stands for the interval that leads to it.
pub fn later_rows(span: &Range<usize>) -> Range<usize> {
    span.start + 1..span.end
}

/// `spans`, cut before each of the rising `rows`.
pub fn cut(spans: &[Range<usize>], rows: &[usize]) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    for span in spans {
        let mut start = span.start;
        while start < span.end {
            let next = rows.get(rows.partition_point(|&row| row <= start));
            let end = next.map_or(span.end, |&row| row.min(span.end));
            parts.push(start..end);
            start = end;
        }
    }
    parts
}

fn is_long(times: &[f64], span: &Range<usize>, row: usize) -> bool {
    let first = row.saturating_sub(REACH + 1).max(span.start);
    let last = (row + REACH).min(span.end - 1);
    let (interval, others) = (times[row] - times[row - 1], last - first - 1);
    let dwarfed =
        times[first..=last].windows(2).filter(|two| interval > OVER_MEDIAN * (two[1] - two[0]));
    (others >= 4 && interval > OVER_MEAN * (times[last] - times[first] - interval) / others as f64)
        || (others >= 2 && 2 * dwarfed.count() > others)
}

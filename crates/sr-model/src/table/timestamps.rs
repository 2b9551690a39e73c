//! Dates and times of day as a column of seconds.

use std::borrow::Cow;

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};

use super::columns::{Column, Table};
use crate::error::{Result, data_error};
use crate::text::quoted;

/// The last is a time of day alone.
const DATES: [&str; 8] =
    ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%Y", "%d %b %Y", ""];
const TIMES: [&str; 4] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// In UTC, if the `cell` names a zone.
fn moment(cell: &str, date_format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = match date_format {
        "" => (NaiveDate::default(), cell),
        // A year of two digits could be a day.
        _ => NaiveDate::parse_and_remainder(cell, date_format)
            .ok()
            .filter(|(date, _)| date.year() >= 1000)?,
    };
    if rest.is_empty() && !date_format.is_empty() {
        return Some(date.into());
    }
    let rest = rest.trim_start_matches(['T', ' ']);
    let (time, zone) =
        TIMES.iter().find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?;
    match zone.trim() {
        "" | "Z" | "UTC" => Some(date.and_time(time)),
        offset => date.and_time(time).checked_sub_offset(offset.parse::<FixedOffset>().ok()?),
    }
}

#[doc(hidden)]
impl Table<'_> {
    /// The same table, in which the column `name` holds numbers. Timestamps become seconds since the first.
    pub fn timed<'t>(&'t self, name: &str) -> Result<Cow<'t, Table<'t>>> {
        let (Column::Text(cells) | Column::Mistyped { cells, .. }) = self.column(name)? else {
            return Ok(Cow::Borrowed(self));
        };
        let first = (0..self.rows).find_map(|row| cells.cell(row)).unwrap_or_default();
        let reading = |format: &str| {
            let origin = moment(first, format)?;
            let seconds = |row: usize| match cells.cell(row) {
                Some(cell) => {
                    moment(cell, format).map(|at| (at - origin).as_seconds_f64()).ok_or(row)
                }
                None => Ok(f64::NAN),
            };
            Some((0..self.rows).map(seconds).collect::<Result<Vec<f64>, usize>>())
        };
        let readings: Vec<_> = DATES.into_iter().filter_map(reading).collect();
        let complain = |row: usize, problem: &str| {
            Err(data_error(format!(
                "{}: {} {problem}",
                self.place(row, name),
                quoted(cells.cell(row).unwrap_or_default())
            )))
        };
        let whole: Vec<&Vec<f64>> = readings.iter().flatten().collect();
        let Some(&seconds) = whole.first() else {
            return match readings.iter().filter_map(|reading| reading.as_ref().err()).max() {
                Some(&row) => complain(row, "is no timestamp like those above it"),
                None => Err(data_error(format!(
                    "{}; a time is a number, or a timestamp such as 2024-03-01 12:30:00",
                    self.numbers(name).err().map(|cause| cause.to_string()).unwrap_or_default()
                ))),
            };
        };
        match (0..self.rows)
            .find(|&row| whole.iter().any(|other| other[row].total_cmp(&seconds[row]).is_ne()))
        {
            Some(row) => {
                complain(row, "may have its day or its month first; write dates as 2024-03-01")
            }
            None => self.replacing(name, seconds.clone()).map(Cow::Owned),
        }
    }
}

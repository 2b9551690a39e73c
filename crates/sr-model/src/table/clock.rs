//! Columns of times. They are left out as inputs, and checked for skipped or reversed samples.

use std::ops::Range;

use crate::text::{counted, quoted};
use crate::vector::medians;
use crate::{Diagnostic, Table};

/// Times are rounded when they are saved, so steps within this share of each other are equal.
const TOLERANCE: f64 = 0.05;
/// Coarse rounding or jitter may make a step this much longer or shorter. A skipped sample doubles it.
const COARSE: f64 = 1.6;
/// Over this many steps, rounding and jitter cancel. In fewer, a signal may be monotone by chance.
const STRETCH: usize = 16;

/// A column that moves in equal steps nine times in ten, or in one direction 19 times in 20.
pub struct Clock<'a> {
    /// The column.
    pub name: &'a str,
    falls: bool,
    /// The rows that an uneven step leads to.
    jumps: Vec<usize>,
}

/// The clocks among the columns that have no other use, with a warning of each fault.
pub fn find_clocks<'a>(
    table: &'a Table<'_>,
    is_used: impl Fn(&str) -> bool,
    recordings: &[Range<usize>],
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Clock<'a>> {
    let unused = table.names().filter(|name| !is_used(name));
    let clocks: Vec<_> = unused.filter_map(|name| Clock::find(table, name, recordings)).collect();
    clocks.iter().for_each(|clock| clock.warn(table, warnings));
    clocks
}

impl<'a> Clock<'a> {
    fn find(table: &Table<'_>, name: &'a str, recordings: &[Range<usize>]) -> Option<Self> {
        let values = table.numbers(name).ok()?;
        let step = |row: usize| values[row] - values[row - 1];
        let rows: Vec<usize> = (recordings.iter().flat_map(|rows| rows.start + 1..rows.end))
            .filter(|row| table.rows_after_blanks().binary_search(row).is_err())
            .filter(|&row| !step(row).is_nan())
            .collect();
        let count = Some(rows.len()).filter(|&count| count > 1)?;
        let mut sizes: Vec<f64> = rows.iter().map(|&row| step(row)).collect();
        let [_, usual] = medians(&mut sizes)?;
        if !usual.is_normal() {
            return None;
        }
        let outside = |shares: Range<f64>| -> Vec<usize> {
            rows.iter().copied().filter(|&row| !shares.contains(&(step(row) / usual))).collect()
        };
        let mut jumps = outside(1.0 - TOLERANCE..1.0 + TOLERANCE);
        if jumps.len() > count / 10 {
            if count < STRETCH || outside(f64::MIN_POSITIVE..f64::INFINITY).len() > count / 20 {
                return None;
            }
            jumps = outside(COARSE.recip()..COARSE);
            if jumps.is_empty() {
                jumps = off_pace(&rows, step);
            }
        }
        Some(Self { name, falls: usual < 0.0, jumps })
    }

    fn warn(&self, table: &Table<'_>, warnings: &mut Vec<Diagnostic>) {
        let name = quoted(self.name);
        if self.falls {
            warnings.push(diagnostic!(
                UnevenSampling,
                "column {name} looks like a time, but falls; lags take each row to be later than \
                 the one above, so sort the rows if the newest comes first"
            ));
        }
        if let Some(&first) = self.jumps.first() {
            warnings.push(diagnostic!(UnevenSampling, "column {name} looks like a time, but has {} (first at {}); lags cross a skipped \
                 sample or a new recording unless a row of missing values or the run column marks it",
                counted(self.jumps.len(), "uneven step"),
                table.row_name(first)
            ));
        }
    }
}

/// Of `rows`, those in stretches that were sampled at another rate than the first.
fn off_pace(rows: &[usize], step: impl Fn(usize) -> f64) -> Vec<usize> {
    let length = |rows: &[usize]| rows.iter().map(|&row| step(row)).sum::<f64>();
    let first = length(&rows[..STRETCH]);
    let differs = |rows: &&[usize]| (length(rows) / first - 1.0).abs() > 2.0 * TOLERANCE;
    rows.chunks_exact(STRETCH).filter(differs).flatten().copied().collect()
}

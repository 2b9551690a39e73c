//! The stretches of a table that were sampled without a break.

use std::collections::HashSet;
use std::ops::Range;

use crate::text::{counted, quoted};
use crate::{Diagnostic, Result, Table};

/// The runs of consecutive rows with one value in the column `run`, or else the whole table.
/// A row with no value there belongs to none.
pub fn recordings(
    table: &Table<'_>,
    run: Option<&str>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Range<usize>>> {
    let Some(run) = run else { return Ok(std::iter::once(0..table.rows()).collect()) };
    let cells = table.categories(run)?;
    let (mut recordings, mut seen, mut resumed) = (Vec::new(), HashSet::new(), None);
    let (mut end, mut previous) = (0, None);
    for codes in cells.codes.chunk_by(|a, b| a == b) {
        let start = end;
        end += codes.len();
        let Some(code) = codes[0] else { continue };
        if previous.replace(code) != Some(code) && !seen.insert(code) {
            resumed = resumed.or(Some(start));
        }
        recordings.push(start..end);
    }
    if let Some(row) = resumed {
        warnings.push(diagnostic!(
            UnevenSampling,
            "{}: {} comes back after another recording, and counts as a new one",
            table.place(row, run),
            quoted(cells.cell(row).unwrap_or_default())
        ));
    }
    Ok(recordings)
}

/// `recordings`, cut at each blank row of the file and at each row that `is_gap`.
pub fn unbroken_stretches(
    table: &Table<'_>,
    recordings: &[Range<usize>],
    is_gap: impl Fn(usize) -> bool,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Range<usize>> {
    let (mut stretches, mut blanks) = (Vec::new(), Vec::new());
    for recording in recordings {
        let (mut start, after_blanks) = (recording.start, table.rows_after_blanks());
        let is_notable = |&row: &usize| !after_blanks.is_empty() || is_gap(row);
        for row in recording.clone().filter(is_notable) {
            if row > start && after_blanks.binary_search(&row).is_ok() {
                stretches.push(start..row);
                blanks.push(row);
                start = row;
            }
            if is_gap(row) {
                stretches.push(start..row);
                start = row + 1;
            }
        }
        stretches.push(start..recording.end);
    }
    if let Some(&first) = blanks.first() {
        warnings.push(diagnostic!(UnevenSampling, "a blank or commented row may be a missing sample, so no lag crosses one: {}, the first before {}",
            counted(blanks.len(), "break"),
            table.row_name(first)
        ));
    }
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}

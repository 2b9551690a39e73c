//! The usable rows of a table, cut wherever the states cannot be taken as smooth.

use std::ops::Range;

use super::columns::Columns;
use super::times::{check_times, finite_numbers};
use crate::data::recordings;
use crate::error::{Result, data_error};
use crate::settings::Missing;
use crate::table::Table;
use crate::text::{counted, listed, quoted};

/// An interval this many times as long as its neighbours is a pause in the recording.
const PAUSE: f64 = 8.0;
/// Magnitudes between this and its reciprocal leave room for products of variances.
const SAFE_MAGNITUDE: f64 = 1e60;

/// One column at each sample.
pub(super) struct Signal {
    pub(super) name: String,
    pub(super) values: Vec<f64>,
    /// Whether it is free of noise, like the time and a held input.
    pub(super) is_exact: bool,
}

impl Signal {
    pub(super) fn magnitude(&self) -> f64 {
        self.values.iter().fold(0.0, |largest, value| value.abs().max(largest))
    }

    /// The variance of its values.
    pub(super) fn spread(&self) -> f64 {
        let count = self.values.len() as f64;
        let mean = self.values.iter().sum::<f64>() / count;
        self.values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count
    }
}

/// A row at which a held input changes makes two samples: one with the old input, which ends a
/// piece, and one with the new.
pub(super) struct Samples {
    pub(super) times: Vec<f64>,
    /// The table's row behind each sample.
    pub(super) rows: Vec<usize>,
    /// The states, the inputs, the time.
    pub(super) columns: Vec<Signal>,
    states: usize,
    /// Runs over which the states are continuous, each of at least two samples.
    pub(super) stretches: Vec<Range<usize>>,
    /// Runs over which they are smooth too.
    pub(super) pieces: Vec<Range<usize>>,
    pub(super) warnings: Vec<String>,
}

/// Whether an input moves in steps: after many of its changes it rests.
pub(super) fn moves_in_steps(values: &[f64], recordings: &[Range<usize>]) -> bool {
    let changes = || {
        let threes = recordings.iter().flat_map(|rows| values[rows.clone()].windows(3));
        threes.filter(|three| (three[0] - three[1]).abs() > 0.0)
    };
    3 * changes().filter(|three| three[1] == three[2]).count() > changes().count()
}

impl Samples {
    pub(super) fn read(table: &Table<'_>, roles: &Columns, missing: Missing) -> Result<Self> {
        let names: Vec<&String> =
            roles.states.iter().chain(&roles.inputs).chain([&roles.time]).collect();
        let read = |name: &&String| finite_numbers(table, name);
        let values = names.iter().map(read).collect::<Result<Vec<_>>>()?;
        let times = values[values.len() - 1];
        let mut warnings = Vec::new();
        let recordings = recordings(table, roles.run.as_deref(), &mut warnings)?;
        check_times(table, &roles.time, &recordings)?;
        check_recorded(table, roles, &recordings, missing, &mut warnings)?;
        let complete = complete_rows(table, &names, &values, missing, &mut warnings)?;

        let inputs = roles.states.len()..names.len() - 1;
        let (declared, others): (Vec<usize>, Vec<usize>) =
            inputs.partition(|&column| roles.held.contains(names[column]));
        let stepping: Vec<usize> =
            others.into_iter().filter(|&at| moves_in_steps(values[at], &recordings)).collect();
        let changes = |columns: &[usize], row: usize| {
            columns.iter().any(|&column| values[column][row] != values[column][row - 1])
        };
        // In a double-spaced file, a blank row stands for no missing sample.
        let blanks = Some(table.rows_after_blanks()).filter(|rows| 2 * rows.len() < table.rows());
        let blanks = blanks.unwrap_or_default();
        // For each sample, the rows of its states and of its held inputs.
        let mut sources: Vec<(usize, usize)> = Vec::new();
        let (mut stretches, mut pieces, mut pauses) = (Vec::new(), Vec::new(), Vec::new());
        for recording in recordings {
            let rows: Vec<usize> = recording.collect();
            for unbroken in rows.chunk_by(|&a, &b| complete[a] && complete[b]) {
                let span = unbroken[0]..unbroken[0] + unbroken.len();
                pauses.extend(unbroken[1..].iter().filter(|&&row| {
                    is_pause(times, &span, row) || blanks.binary_search(&row).is_ok()
                }));
                // Nothing says when between two rows an undeclared input made its step.
                let joined = |_: &usize, &row: &usize| {
                    !changes(&stepping, row) && pauses.binary_search(&row).is_err()
                };
                for stretch in unbroken.chunk_by(joined).filter(|rows| rows.len() > 1) {
                    let (start, mut piece) = (sources.len(), sources.len());
                    sources.push((stretch[0], stretch[0]));
                    for &row in &stretch[1..] {
                        sources.push((row, row - 1));
                        if changes(&declared, row) && row != stretch[stretch.len() - 1] {
                            pieces.push(piece..sources.len());
                            piece = sources.len();
                            sources.push((row, row));
                        }
                    }
                    pieces.push(piece..sources.len());
                    stretches.push(start..sources.len());
                }
            }
        }
        if !pauses.is_empty() {
            warnings.push(format!(
                "nothing was derived across {} in the recording, before {}",
                counted(pauses.len(), "pause"),
                listed(pauses.iter().map(|&row| table.row_name(row)))
            ));
        }
        let is_held = |column: &usize| declared.contains(column) || stepping.contains(column);
        let signal = |column: usize| {
            let row = |&(own, before): &(usize, usize)| if is_held(&column) { before } else { own };
            Signal {
                name: names[column].clone(),
                values: sources.iter().map(|source| values[column][row(source)]).collect(),
                is_exact: is_held(&column) || column + 1 == names.len(),
            }
        };
        let samples = Self {
            times: sources.iter().map(|&(row, _)| times[row]).collect(),
            rows: sources.iter().map(|&(row, _)| row).collect(),
            columns: (0..names.len()).map(signal).collect(),
            states: roles.states.len(),
            stretches,
            pieces,
            warnings,
        };
        samples.check_values(table)?;
        Ok(samples)
    }

    fn check_values(&self, table: &Table<'_>) -> Result<()> {
        let refuse = |signal: &Signal, problem: &str| {
            Err(data_error(format!("{}: column {} {problem}", table.title(), quoted(&signal.name))))
        };
        for signal in &self.columns {
            let largest = signal.magnitude();
            if largest != 0.0 && !(1.0 / SAFE_MAGNITUDE..=SAFE_MAGNITUDE).contains(&largest) {
                return refuse(signal, "is too large or too small to differentiate; rescale it");
            }
        }
        for state in self.states().iter().filter(|_| self.len() > 0) {
            let moves = |stretch: &Range<usize>| {
                state.values[stretch.clone()].windows(2).any(|pair| pair[0] != pair[1])
            };
            if !self.stretches.iter().any(moves) {
                let problem = "never changes within a recording; make it an input, or ignore it";
                return refuse(state, problem);
            }
        }
        Ok(())
    }

    pub(super) fn len(&self) -> usize {
        self.times.len()
    }

    /// The number of intervals between neighbouring rows.
    pub(super) fn intervals(&self) -> usize {
        self.len() - self.pieces.len()
    }

    pub(super) fn states(&self) -> &[Signal] {
        &self.columns[..self.states]
    }

    /// Whether the sample comes from the same row as the one before, and so shares its noise.
    pub(super) fn repeats(&self, sample: usize) -> bool {
        sample > 0 && self.rows[sample] == self.rows[sample - 1]
    }

    /// The variance of Σ `effect`(sample)·e over `range`, where each row's e has unit variance.
    pub(super) fn variance(&self, range: Range<usize>, effect: impl Fn(usize) -> f64) -> f64 {
        let (mut sum, mut of_row) = (0.0, 0.0f64);
        for sample in range {
            if !self.repeats(sample) {
                sum += std::mem::take(&mut of_row).powi(2);
            }
            of_row += effect(sample);
        }
        sum + of_row * of_row
    }
}

/// Whether the interval before `row` is far longer than those around it, within `span`.
fn is_pause(times: &[f64], span: &Range<usize>, row: usize) -> bool {
    let (first, last) = (row.saturating_sub(9).max(span.start), (row + 8).min(span.end - 1));
    let (own, others) = (times[row] - times[row - 1], last - first - 1);
    others >= 4 && own > PAUSE * (times[last] - times[first] - own) / others as f64
}

/// Deals with the rows that belong to no recording.
fn check_recorded(
    table: &Table<'_>,
    roles: &Columns,
    recordings: &[Range<usize>],
    missing: Missing,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let strays = table.rows() - recordings.iter().map(Range::len).sum::<usize>();
    let Some(run) = roles.run.as_ref().filter(|_| strays > 0) else { return Ok(()) };
    let first =
        recordings.iter().fold(0, |end, rows| if rows.start == end { rows.end } else { end });
    drop_rows(table, strays, (first, run), missing, warnings)
}

fn drop_rows(
    table: &Table<'_>,
    count: usize,
    (row, column): (usize, &str),
    missing: Missing,
    warnings: &mut Vec<String>,
) -> Result<()> {
    if missing == Missing::Error {
        return Err(data_error(format!("{}: the value is missing", table.place(row, column))));
    }
    warnings.push(format!(
        "dropped {} with missing values (first in {} at {}); nothing was derived across them",
        counted(count, "row"),
        quoted(column),
        table.row_name(row)
    ));
    Ok(())
}

fn complete_rows(
    table: &Table<'_>,
    names: &[&String],
    values: &[&[f64]],
    missing: Missing,
    warnings: &mut Vec<String>,
) -> Result<Vec<bool>> {
    let gap = |row: usize| values.iter().position(|values| values[row].is_nan());
    let complete: Vec<bool> = (0..table.rows()).map(|row| gap(row).is_none()).collect();
    if let Some((row, column)) = (0..table.rows()).find_map(|row| Some((row, gap(row)?))) {
        let count = complete.iter().filter(|&&complete| !complete).count();
        drop_rows(table, count, (row, names[column]), missing, warnings)?;
    }
    Ok(complete)
}

//! The usable rows of a table, cut wherever the states cannot be taken as smooth.

use std::ops::Range;

use sr_core::Missing;
use sr_model::internal::{
    Steps, check_times, counted, cut, data_error, finite_numbers, largest_magnitude, later_rows,
    listed, pauses, quoted, recordings, velocities,
};
use sr_model::{Diagnostic, Result, Table, diagnostic};

use super::columns::OdeColumns;

/// With fewer steps from one row to the next, noise cannot be told from motion.
const FEWEST_INTERVALS: usize = 10;
/// Magnitudes between this and its reciprocal leave room for products of variances.
const SAFE_MAGNITUDE: f64 = 1e60;

/// One column at each sample.
pub(super) struct Signal {
    pub(super) name: String,
    pub(super) values: Vec<f64>,
    /// Whether it is free of noise, like the time and a held input.
    pub(super) is_exact: bool,
    /// The standard deviation of its noise at each sample, once that is estimated.
    pub(super) noise: Vec<f64>,
}

impl Signal {
    /// One whose noise is not traced.
    pub(super) fn exact(name: &str, values: Vec<f64>) -> Self {
        Self { name: name.to_owned(), noise: vec![0.0; values.len()], values, is_exact: true }
    }

    pub(super) fn magnitude(&self) -> f64 {
        largest_magnitude(&self.values)
    }

    pub(super) fn variance(&self) -> f64 {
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
    /// The states, the inputs, the time, and any velocities.
    pub(super) columns: Vec<Signal>,
    states: usize,
    /// In a system of the second order, the names of the velocities, whose slopes are those of the states' slopes.
    pub(super) velocities: Vec<String>,
    /// Runs over which the states are continuous, each of at least two samples.
    pub(super) stretches: Vec<Range<usize>>,
    /// Runs over which they are smooth too.
    pub(super) pieces: Vec<Range<usize>>,
    /// The inputs that were seen to rest between steps.
    pub(super) stepping: Vec<String>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Samples {
    /// `held_out` marks rows that are not to be read, if there are any.
    pub(super) fn read(table: &Table<'_>, roles: &OdeColumns, held_out: &[bool]) -> Result<Self> {
        let names: Vec<&String> =
            roles.states.iter().chain(&roles.inputs).chain([&roles.time]).collect();
        let read = |name: &&String| finite_numbers(table, name);
        let values = names.iter().map(read).collect::<Result<Vec<_>>>()?;
        let times = values[values.len() - 1];
        let mut warnings = Vec::new();
        let unbroken = complete_spans(table, roles, &names, &values, held_out, &mut warnings)?;
        let pauses = pauses(table, times, &unbroken);
        if !pauses.is_empty() {
            warnings.push(diagnostic!(
                UnevenSampling,
                "nothing was derived across {} in the recording, before {}",
                counted(pauses.len(), "pause"),
                listed(pauses.iter().map(|&row| table.row_name(row)))
            ));
        }
        let spans = cut(&unbroken, &pauses);

        let inputs = roles.states.len()..names.len() - 1;
        let (declared, others): (Vec<usize>, Vec<usize>) =
            inputs.partition(|&column| roles.held.contains(names[column]));
        // Nothing says when between two rows an undeclared input made its step.
        let (mut parts, mut stepping) = (spans.clone(), Vec::new());
        for column in others {
            let steps = Steps::find(values[column], times, &spans);
            warnings.extend(step_warning(table, names[column], &steps));
            stepping.extend(steps.rests.then(|| names[column].clone()));
            parts = cut(&parts, &steps.rows);
        }
        let changes =
            |row: usize| declared.iter().any(|&at| values[at][row] != values[at][row - 1]);
        // For each sample, the rows of its states and of its held inputs.
        let mut sources: Vec<(usize, usize)> = Vec::new();
        let (mut stretches, mut pieces) = (Vec::new(), Vec::new());
        for stretch in parts.iter().filter(|rows| rows.len() > 1) {
            let (start, mut piece) = (sources.len(), sources.len());
            sources.push((stretch.start, stretch.start));
            for row in later_rows(stretch) {
                sources.push((row, row - 1));
                if changes(row) && row + 1 < stretch.end {
                    pieces.push(piece..sources.len());
                    piece = sources.len();
                    sources.push((row, row));
                }
            }
            pieces.push(piece..sources.len());
            stretches.push(start..sources.len());
        }
        let is_held = |column: &usize| declared.contains(column);
        let signal = |column: usize| {
            let row = |&(row, before): &(usize, usize)| if is_held(&column) { before } else { row };
            Signal {
                name: names[column].clone(),
                values: sources.iter().map(|source| values[column][row(source)]).collect(),
                is_exact: is_held(&column) || column + 1 == names.len(),
                noise: Vec::new(),
            }
        };
        let mut samples = Self {
            velocities: roles.velocities.clone(),
            times: sources.iter().map(|&(row, _)| times[row]).collect(),
            rows: sources.iter().map(|&(row, _)| row).collect(),
            columns: (0..names.len()).map(signal).collect(),
            states: roles.states.len(),
            stretches,
            pieces,
            stepping,
            warnings,
        };
        samples.check_values(table)?;
        for (name, positions) in roles.velocities.iter().zip(&values) {
            let slopes = velocities(positions, times, &spans);
            samples
                .columns
                .push(Signal::exact(name, samples.rows.iter().map(|&row| slopes[row]).collect()));
        }
        Ok(samples)
    }

    /// Refuses samples that are too few to differentiate.
    pub(super) fn checked(self, table: &Table<'_>) -> Result<Self> {
        if self.intervals() < FEWEST_INTERVALS {
            return Err(data_error(format!(
                "{} has {} from one complete row to the next, and a fit needs at least {FEWEST_INTERVALS}",
                table.title(),
                counted(self.intervals(), "usable step")
            )));
        }
        let triples = self.stretches.iter().map(|stretch| stretch.len().saturating_sub(2));
        if triples.sum::<usize>() < FEWEST_INTERVALS / 2 {
            return Err(data_error(format!(
                "{} seldom has 3 rows in a row without a missing value, a pause or a step of an input \
             that is not declared held, so noise cannot be told from motion",
                table.title()
            )));
        }
        Ok(self)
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

    /// What the rule of the slopes reads for the equation of `target`.
    pub(super) fn left_side(&self, target: &str) -> Option<&[f64]> {
        match self.velocities.iter().position(|name| name == target) {
            Some(state) => Some(&self.columns[state].values),
            None => self.values(target),
        }
    }

    /// The values of a column.
    pub(super) fn values(&self, column: &str) -> Option<&[f64]> {
        self.columns.iter().find(|signal| signal.name == column).map(|signal| &signal.values[..])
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

fn step_warning(table: &Table<'_>, name: &str, steps: &Steps) -> Option<Diagnostic> {
    let (name, first) = (quoted(name), table.row_name(*steps.rows.first()?));
    Some(match steps.rests {
        true => diagnostic!(
            InputBetweenRows,
            "the input {name} moves in steps: nothing was derived across them, and a run holds \
             it; declare it held if each step takes effect exactly at its row"
        ),
        false => diagnostic!(
            InputBetweenRows,
            "the input {name} makes {} (first at {first}), across which nothing was derived",
            counted(steps.rows.len(), "step")
        ),
    })
}

/// The runs of rows of one recording that have all `values` and are not `held_out`.
fn complete_spans(
    table: &Table<'_>,
    roles: &OdeColumns,
    names: &[&String],
    values: &[&[f64]],
    held_out: &[bool],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Range<usize>>> {
    let recordings = recordings(table, roles.run.as_deref(), warnings)?;
    check_times(table, &roles.time, &recordings)?;
    let mut drop_rows = |count: usize, first: usize, column: &str| {
        if roles.missing == Missing::Error {
            return Err(data_error(format!(
                "{}: the value is missing",
                table.place(first, column)
            )));
        }
        warnings.push(diagnostic!(
            DroppedRows,
            "dropped {} with missing values (first in {} at {}); nothing was derived across them",
            counted(count, "row"),
            quoted(column),
            table.row_name(first)
        ));
        Ok(())
    };
    let strays = table.rows() - recordings.iter().map(Range::len).sum::<usize>();
    if let Some(run) = roles.run.as_ref().filter(|_| strays > 0) {
        let first =
            recordings.iter().fold(0, |end, rows| if rows.start == end { rows.end } else { end });
        drop_rows(strays, first, run)?;
    }
    let gap = |row: usize| values.iter().position(|values| values[row].is_nan());
    let mut gaps = (0..table.rows()).filter_map(|row| Some((row, gap(row)?)));
    if let Some((first, column)) = gaps.next() {
        drop_rows(1 + gaps.count(), first, names[column])?;
    }
    let is_left_out = |&row: &usize| gap(row).is_some() || held_out.get(row) == Some(&true);
    let mut spans = Vec::new();
    for recording in recordings {
        let rows: Vec<usize> = recording.collect();
        let parts = rows.split(is_left_out).filter(|rows| !rows.is_empty());
        spans.extend(parts.map(|rows| rows[0]..rows[0] + rows.len()));
    }
    Ok(spans)
}

//! The times of the samples of difference equations.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ode::{check_times, cut, later_rows};
use crate::error::{Result, data_error};
use crate::text::{counted, quoted, significant};
use crate::vector::medians;
use crate::{Diagnostic, Table};

/// Rounding or jitter may make one step so many times longer or shorter. A skipped sample doubles it.
const COARSE: f64 = 1.6;
/// Two tables' steps agree within this share.
const SAME_STEP: f64 = 0.01;

/// A column of times, and its step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// Its name.
    pub time: String,
    /// In seconds, if it holds timestamps.
    pub step: f64,
}

impl Sampling {
    /// That of the column `time`, and the `recordings`, cut wherever a step is uneven.
    pub fn read(
        table: &Table<'_>,
        time: &str,
        recordings: &[Range<usize>],
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(Self, Vec<Range<usize>>)> {
        let timed = table.timed(time)?;
        let times = check_times(&timed, time, recordings)?;
        let (rows, step) =
            (|| recordings.iter().flat_map(later_rows), |row: usize| times[row] - times[row - 1]);
        let mut steps: Vec<f64> = rows().map(step).collect();
        let Some([usual, _]) = medians(&mut steps) else {
            return Err(data_error(format!(
                "{} has too few rows for {} to have a step",
                table.title(),
                quoted(time)
            )));
        };

        let (even, jumps): (Vec<usize>, Vec<usize>) =
            rows().partition(|&row| (COARSE.recip()..COARSE).contains(&(step(row) / usual)));
        if let Some(&first) = jumps.first() {
            warnings.push(diagnostic!(
                UnevenSampling,
                "column {} has {} (first at {}), which no lag crosses",
                quoted(time),
                counted(jumps.len(), "uneven step"),
                table.row_name(first)
            ));
        }
        // The rounding of the times cancels in their mean, but for its last digits.
        let mean = even.iter().map(|&row| step(row)).sum::<f64>() / even.len() as f64;
        let step = format!("{mean:.9e}").parse().unwrap_or(mean);
        Ok((Self { time: time.to_owned(), step }, cut(recordings, &jumps)))
    }

    /// The same cuts for a run on `table`, with a warning if that has another step.
    pub(super) fn check(
        &self,
        table: &Table<'_>,
        recordings: Vec<Range<usize>>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Range<usize>>> {
        let title = table.title();
        let step = || significant(self.step, 4);
        if table.position(&self.time).is_none() {
            warnings.push(diagnostic!(
                MissingColumn,
                "{title} has no column {}, so its rows are taken to be {} apart",
                quoted(&self.time),
                step()
            ));
            return Ok(recordings);
        }
        let (found, recordings) = Self::read(table, &self.time, &recordings, warnings)?;
        if (found.step / self.step - 1.0).abs() > SAME_STEP {
            warnings.push(diagnostic!(
                SampleTime,
                "the rows of {title} are {} apart, and the model holds only for a step of {}; resample the table",
                significant(found.step, 4), step()
            ));
        }
        Ok(recordings)
    }
}

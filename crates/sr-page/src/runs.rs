//! A system's runs on one table.

use std::borrow::Cow;

use serde_json::Value;
use sr_model::internal::{data_error, quoted};
use sr_model::{Prediction, Result, Simulation, System, Table};

use crate::text::label;

/// How a system advances.
pub(crate) enum Clock {
    /// By rows, after this many that are copied from the measurements.
    Steps(usize),
    /// By the times in this column.
    Time(String),
}

impl Clock {
    /// As the system's model file states it.
    pub(crate) fn of(system: &System) -> Self {
        let file: Value = serde_json::from_str(&system.to_json()).unwrap_or_default();
        match file["time"].as_str() {
            Some(column) => Self::Time(column.to_owned()),
            None => Self::Steps(file["max_lag"].as_u64().unwrap_or(0) as usize),
        }
    }
}

pub(crate) struct Runs<'a> {
    /// "fitted" or "test".
    pub(crate) role: &'static str,
    pub(crate) table: &'a Table<'a>,
    clock: &'a Clock,
    pub(crate) one_step: Result<Simulation>,
    pub(crate) free: Result<Simulation>,
}

impl<'a> Runs<'a> {
    pub(crate) fn fitted(system: &System, clock: &'a Clock, table: &'a Table<'a>) -> Self {
        let (one_step, free) = (system.predict(table, 1), system.simulate(table));
        Self { role: "fitted", table, clock, one_step, free }
    }

    /// Fails unless the table can score every output. A run that diverges is a score of a kind.
    pub(crate) fn test(system: &System, clock: &'a Clock, table: &'a Table<'a>) -> Result<Self> {
        let runs = Self { role: "test", ..Self::fitted(system, clock, table) };
        let one_step = runs.one_step.as_ref().map_err(Clone::clone)?;
        let free = runs.free.as_ref().map_err(Clone::clone)?;
        for output in system.equations().iter().map(|equation| equation.target()) {
            table.numbers(output)?;
            let is_scored = |run: &Simulation| {
                run.diverged_at().is_some()
                    || run.output(output).and_then(Prediction::rmse).is_some()
            };
            if !is_scored(one_step) && !is_scored(free) {
                let output = quoted(output);
                return Err(data_error(format!(
                    "the test table has no value of {output} to score"
                )));
            }
        }
        Ok(runs)
    }

    /// An axis's title, and the place of each row on it. Times serve if they rise throughout,
    /// which those of several recordings need not.
    pub(crate) fn times(&self) -> (String, Cow<'a, [f64]>) {
        if let Clock::Time(column) = self.clock
            && let Ok(times) = self.table.numbers(column)
            && times.is_sorted()
        {
            return (label(column), times.into());
        }
        ("row".to_owned(), (1..=self.table.rows()).map(|row| row as f64).collect())
    }

    /// The measurements of an output, and its predictions one step ahead.
    pub(crate) fn predictions(&self, output: &str) -> Result<(&'a [f64], Vec<f64>)> {
        let run = self.one_step.as_ref().map_err(Clone::clone)?;
        if let Some(divergence) = run.divergence() {
            return Err(data_error(divergence.message()));
        }
        let measured = self.table.numbers(output)?;
        let mut predicted = run.output(output).map(Prediction::values).unwrap_or_default().to_vec();
        let copied = if let Clock::Steps(lag) = self.clock { *lag } else { 1 };
        blank_copies(&mut predicted, measured, copied);
        Ok((measured, predicted))
    }
}

/// Each run starts with `copied` measurements, which would pass for perfect predictions. They show
/// as that many exact matches in a row. A longer streak is a system at rest, or an exact fit.
fn blank_copies(predicted: &mut [f64], measured: &[f64], copied: usize) {
    let matches: Vec<bool> = predicted.iter().zip(measured).map(|(a, b)| a == b).collect();
    let mut start = 0;
    for streak in matches.chunk_by(|a, b| a == b) {
        if streak[0] && (start == 0 || streak.len() == copied) {
            predicted[start..start + copied.min(streak.len())].fill(f64::NAN);
        }
        start += streak.len();
    }
}

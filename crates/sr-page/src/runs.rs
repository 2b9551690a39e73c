//! A system's runs on one table.

use std::borrow::Cow;

use sr_model::internal::{SystemKind, data_error, quoted};
use sr_model::{Prediction, Result, Simulation, System, Table};

use crate::text::label;

pub(crate) struct Runs<'a> {
    /// "fitted" or "test".
    pub(crate) role: &'static str,
    pub(crate) table: &'a Table<'a>,
    kind: &'a SystemKind,
    pub(crate) one_step: Result<Simulation>,
    pub(crate) free: Result<Simulation>,
}

impl<'a> Runs<'a> {
    pub(crate) fn fitted(system: &'a System, table: &'a Table<'a>) -> Self {
        let (one_step, free) = (system.predict(table, 1), system.simulate(table));
        Self { role: "fitted", table, kind: &system.kind, one_step, free }
    }

    /// Fails unless the table can score every output. A run that diverges is a score of a kind.
    pub(crate) fn test(system: &'a System, table: &'a Table<'a>) -> Result<Self> {
        let runs = Self { role: "test", ..Self::fitted(system, table) };
        let one_step = runs.one_step.as_ref().map_err(Clone::clone)?;
        let free = runs.free.as_ref().map_err(Clone::clone)?;
        for output in system.equations().iter().map(|equation| equation.target()) {
            table.numbers(output)?;
            let is_scored = |run: &Simulation| {
                run.diverged_at().is_some()
                    || run.output(output).and_then(Prediction::rmse).is_some()
            };
            if !is_scored(one_step) && !is_scored(free) {
                let message = format!("the test table has no value of {} to score", quoted(output));
                return Err(data_error(message));
            }
        }
        Ok(runs)
    }

    /// An axis's title, and the place of each row on it. Times serve if they rise throughout,
    /// which those of several recordings need not.
    pub(crate) fn times(&self) -> (String, Cow<'a, [f64]>) {
        if let SystemKind::Differential(ode) = self.kind
            && let Ok(times) = self.table.numbers(&ode.time)
            && times.is_sorted()
        {
            return (label(&ode.time), times.into());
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
        Ok((measured, run.output(output).map(Prediction::without_copies).unwrap_or_default()))
    }
}

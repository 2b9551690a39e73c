//! Free runs and n-step predictions of difference equations.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::recurrence::Recurrence;
use super::sampling::Sampling;
use super::simulation::{Divergence, Trajectories};
use crate::error::data_error;
use crate::model::variables;
use crate::table::{find_clocks, recordings, unbroken_stretches};
use crate::text::{counted, quoted};
use crate::{Diagnostic, Result, Simulation, System, Table};

/// What difference equations keep of their fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The largest lag that was configured, whether or not a term has it.
    pub max_lag: usize,
    /// The numeric inputs that were offered, whether or not a term has them.
    pub inputs: Vec<String>,
    /// Each output's largest magnitude.
    pub magnitudes: Vec<f64>,
    /// The times of the samples, if they were named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sampling: Option<Sampling>,
}

impl Difference {
    /// Predicts in blocks of `steps_ahead` rows, or with `None` runs freely. `known` holds for each
    /// output, or for none, its predictions one step ahead, with NaN for those still to be made.
    pub(super) fn run(
        &self,
        system: &System,
        table: &Table<'_>,
        steps_ahead: Option<usize>,
        known: &[Vec<f64>],
    ) -> Result<Simulation> {
        let max_lag = self.max_lag;
        let mut recurrence = Recurrence::new(&system.equations, table)?;
        let mut warnings = table.diagnostics().to_vec();
        let stretches = self.stretches(system, table, &recurrence.gaps(), &mut warnings)?;
        let measured: Vec<Vec<f64>> =
            (0..system.equations.len()).map(|output| recurrence.output(output).to_vec()).collect();
        let mut values = vec![vec![f64::NAN; table.rows()]; measured.len()];
        let mut failure = None;
        for stretch in &stretches {
            let first = stretch.end.min(stretch.start + max_lag);
            for (values, measured) in values.iter_mut().zip(&measured) {
                values[stretch.start..first].copy_from_slice(&measured[stretch.start..first]);
            }
            if steps_ahead.is_none() && first < stretch.end {
                check_initial_values(system, table, &measured, stretch.start..first)?;
            }
            let steps = steps_ahead.unwrap_or(usize::MAX);
            for start in (first..stretch.end).step_by(steps) {
                if !known.is_empty() && known.iter().all(|output| !output[start].is_nan()) {
                    for ((values, known), model) in
                        values.iter_mut().zip(known).zip(&system.equations)
                    {
                        values[start] = model
                            .response
                            .limits
                            .map_or(known[start], |[low, high]| known[start].clamp(low, high));
                    }
                    continue;
                }
                let block = start..stretch.end.min(start.saturating_add(steps));
                let stop = recurrence.run(block.clone());
                failure = failure.or(stop);
                let reached = start..stop.map_or(block.end, |(row, _)| row);
                for (output, values) in values.iter_mut().enumerate() {
                    let signal = recurrence.output(output);
                    values[reached.clone()].copy_from_slice(&signal[reached.clone()]);
                    signal[block.clone()].copy_from_slice(&measured[output][block.clone()]);
                }
            }
        }

        let divergence = failure.map(|(row, output)| Divergence {
            row,
            message: format!(
                "{}: the run diverged at {}, where the equation of {} is no longer finite",
                table.title(),
                table.row_name(row),
                quoted(&system.equations[output].target)
            ),
        });
        let run = Trajectories { values, measured, stretches, copied: max_lag, divergence };
        Ok(run.into_simulation(system, &self.magnitudes, table, warnings))
    }

    /// The rows through which a run can go without a break. At least one is longer than `max_lag`.
    pub(super) fn stretches(
        &self,
        system: &System,
        table: &Table<'_>,
        gaps: &[bool],
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Range<usize>>> {
        let max_lag = self.max_lag;
        let recordings = recordings(table, system.run_column(table, warnings), warnings)?;
        let is_used = |name: &str| {
            system.equation(name).is_some() || self.inputs.iter().any(|input| input == name)
        };
        let recordings = match &self.sampling {
            Some(sampling) => sampling.check(table, recordings, warnings)?,
            None => {
                find_clocks(table, is_used, &recordings, warnings);
                recordings
            }
        };
        let stretches = unbroken_stretches(table, &recordings, |row| gaps[row], warnings);
        if let Some(row) = gaps.iter().position(|&gap| gap) {
            warnings.push(diagnostic!(UnevenSampling, "an input is missing in {} (first at {}); after each, the run starts afresh from measurements",
                counted(gaps.iter().filter(|&&gap| gap).count(), "row"),
                table.row_name(row)
            ));
        }
        let longest = stretches.iter().map(Range::len).max().unwrap_or(0);
        if longest <= max_lag {
            return Err(data_error(format!(
                "{} has too few rows for a lag of {max_lag}: a prediction needs {} in a row with every input, and it has {longest}",
                table.title(),
                max_lag + 1
            )));
        }
        Ok(stretches)
    }
}

/// Refuses a free run that lacks one of the measurements that it reads from `history`.
fn check_initial_values(
    system: &System,
    table: &Table<'_>,
    measured: &[Vec<f64>],
    history: Range<usize>,
) -> Result<()> {
    for variable in variables(&system.equations) {
        let name = variable.column();
        let Some(output) = system.equations.iter().position(|model| model.target == name) else {
            continue;
        };
        let mut needed = history.end - variable.lag()..history.end;
        if let Some(row) = needed.find(|&row| measured[output][row].is_nan()) {
            let cause = match history.start {
                0 => String::new(),
                start => format!(
                    ", since a new recording or a gap starts it afresh at {}",
                    table.row_name(start)
                ),
            };
            let place = table.place(row, name);
            return Err(data_error(format!("{place}: the run needs this initial value{cause}")));
        }
    }
    Ok(())
}

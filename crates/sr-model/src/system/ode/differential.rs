//! What differential equations keep of their fit, and their free runs and n-step predictions.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::drive::Drive;
use super::integrator::Breakdown;
use super::stepper::Stepper;
use super::steps::Steps;
use super::times::{blanks, check_times, cut, finite_numbers, later_rows, pauses};
use crate::error::data_error;
use crate::model::variables;
use crate::system::simulation::{Divergence, Trajectories};
use crate::table::recordings;
use crate::term::Variable;
use crate::text::{counted, listed, quoted};
use crate::{Diagnostic, Model, Result, Simulation, System, Table};

/// The parts of a system of differential equations besides the equations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Differential {
    /// The column of times.
    pub time: String,
    /// The inputs that were offered, in the table's order, whether or not a term has them.
    pub inputs: Vec<String>,
    /// Those that keep each row's value until the next row, as declared or as seen in the fit.
    pub held: Vec<String>,
    /// Each state's largest magnitude.
    pub magnitudes: Vec<f64>,
    /// The standard deviation of each state's measurements.
    pub noise: Vec<f64>,
    /// The dead time of each input that has one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub delays: BTreeMap<String, f64>,
    /// In a system of the second order, each position and its velocity.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub velocities: Vec<(String, String)>,
}

impl Differential {
    /// Refuses a file whose parts disagree.
    pub(crate) fn check(&self, equations: &[Model]) -> Result<(), String> {
        if [self.magnitudes.len(), self.noise.len()] != [equations.len(); 2] {
            return Err("magnitudes, noise and equations must have one length".to_owned());
        }
        if equations.iter().any(|model| model.target == self.time || !model.levels.is_empty()) {
            return Err("an ODE has no equation for its time, and no categorical column".to_owned());
        }
        let is_state = |name: &String| equations.iter().any(|model| model.target == *name);
        if self.delays.iter().any(|(name, &delay)| delay < 0.0 || !self.inputs.contains(name))
            || !self.velocities.iter().all(|(a, b)| is_state(a) && is_state(b))
        {
            return Err(
                "delays must be of inputs and not negative, and velocities must be of states"
                    .to_owned(),
            );
        }
        let arguments = self.arguments(equations);
        let is_amiss = |variable: &&Variable| {
            arguments.iter().filter(|argument| argument == variable).count() != 1
        };
        match variables(equations).into_iter().chain(&arguments).find(is_amiss) {
            Some(variable) => Err(format!(
                "{} must be exactly one of the states, the inputs and the time",
                quoted(&variable.to_string())
            )),
            None => Ok(()),
        }
    }

    /// Every state, every input, and the time if a term reads it. A solver passes them by
    /// position, so their order must not depend on the terms.
    pub(crate) fn arguments(&self, equations: &[Model]) -> Vec<Variable> {
        let time = self.time.as_str();
        let reads_time = equations.iter().any(|equation| equation.columns().contains(&time));
        let (states, inputs) =
            (equations.iter().map(Model::target), self.inputs.iter().map(String::as_str));
        let names = states.chain(inputs).chain(reads_time.then_some(time));
        names.map(|name| Variable::Column(name.into())).collect()
    }

    /// Predicts in blocks of `steps_ahead` rows, or with `None` runs freely.
    pub(crate) fn run(
        &self,
        system: &System,
        table: &Table<'_>,
        steps_ahead: Option<usize>,
    ) -> Result<Simulation> {
        let mut warnings = table.diagnostics().to_vec();
        let recordings = recordings(table, system.run_column(table, &mut warnings), &mut warnings)?;
        let times = check_times(table, &self.time, &recordings)?;
        let mut stepper = Stepper::new(&system.equations, &self.magnitudes, &self.time, times);
        let read = |name: &String| Ok((name.clone(), finite_numbers(table, name)?));
        let inputs = stepper.inputs.iter().map(read).collect::<Result<Vec<_>>>()?;
        let read = |equation: &Model| finite_numbers(table, &equation.target).map(<[f64]>::to_vec);
        let measured = system.equations.iter().map(read).collect::<Result<Vec<_>>>()?;
        let stretches = stretches(table, &recordings, &inputs, &measured, &mut warnings)?;
        stepper.drives = self.drives(table, times, &inputs, &stretches, &mut warnings);
        for (drive, (name, _)) in stepper.drives.iter_mut().zip(&inputs) {
            drive.delay = system.delay(name);
        }
        let mut values = vec![vec![f64::NAN; table.rows()]; measured.len()];
        let (mut failure, steps) = (None, steps_ahead.unwrap_or(usize::MAX));
        'all: for stretch in &stretches {
            for (values, measured) in values.iter_mut().zip(&measured) {
                values[stretch.start] = measured[stretch.start];
            }
            for start in (stretch.start..stretch.end - 1).step_by(steps) {
                let mut state: Vec<f64> = measured.iter().map(|values| values[start]).collect();
                match state.iter().position(|value| value.is_nan()) {
                    Some(_) if steps_ahead.is_some() => continue,
                    Some(lacking) => {
                        let place = table.place(start, &system.equations[lacking].target);
                        let message = format!("{place}: the run needs this initial value");
                        return Err(data_error(message));
                    }
                    None => stepper.integrator.restart(),
                }
                for row in (start + 1..stretch.end).take(steps) {
                    if let Err(breakdown) = stepper.advance(&mut state, stretch.start..row + 1) {
                        failure = failure.or(Some((row, breakdown)));
                        match breakdown {
                            Breakdown::Stiff => break 'all,
                            Breakdown::Diverged => break,
                        }
                    }
                    values.iter_mut().zip(&state).for_each(|(values, &value)| values[row] = value);
                }
            }
        }
        let divergence = failure.map(|(row, breakdown)| {
            let (title, place) = (table.title(), table.row_name(row));
            let message = match breakdown {
                Breakdown::Diverged => format!(
                    "{title}: the run diverged at {place}, before which a state or its derivative is no longer finite"
                ),
                Breakdown::Stiff => format!(
                    "{title}: the run gave up at {place}: the equations need too many steps from one row to the next"
                ),
            };
            Divergence { row, message }
        });
        let run = Trajectories { values, measured, stretches, copied: 1, divergence };
        Ok(run.into_simulation(system, &self.magnitudes, table, warnings))
    }

    fn drives<'a>(
        &self,
        table: &Table<'_>,
        times: &'a [f64],
        inputs: &[(String, &'a [f64])],
        stretches: &[Range<usize>],
        warnings: &mut Vec<Diagnostic>,
    ) -> Vec<Drive<'a>> {
        let pauses = if inputs.is_empty() { Vec::new() } else { pauses(table, times, stretches) };
        if !pauses.is_empty() {
            warnings.push(diagnostic!(
                InputBetweenRows,
                "the inputs are unknown during {} in the recording, before {}; each is \
                 interpolated linearly there, unless it is held",
                counted(pauses.len(), "pause"),
                listed(pauses.iter().map(|&row| table.row_name(row)))
            ));
        }
        let spans = cut(stretches, &pauses);
        let drive = |(name, values): &(String, &'a [f64])| {
            if self.held.contains(name) {
                return Drive::new(values, times, &spans, None);
            }
            let Steps { rows, rests } = Steps::find(values, times, &spans);
            if let Some(&first) = rows.first() {
                let (name, first) = (quoted(name), table.row_name(first));
                warnings.push(match rests {
                    true => diagnostic!(InputBetweenRows, "the input {name} moves in steps; each row's value is held until the next row"),
                    false => diagnostic!(InputBetweenRows, "the input {name} makes {} (first at {first}); each takes effect at its row",
                        counted(rows.len(), "step")
                    ),
                });
            }
            Drive::new(values, times, &spans, (!rests).then_some(rows))
        };
        inputs.iter().map(drive).collect()
    }
}

/// The rows through which a run can go without a break. At least one has two rows.
fn stretches(
    table: &Table<'_>,
    recordings: &[Range<usize>],
    inputs: &[(String, &[f64])],
    measured: &[Vec<f64>],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Range<usize>>> {
    let is_gap = |&row: &usize| inputs.iter().any(|(_, values)| values[row].is_nan());
    let gaps: Vec<usize> = (0..table.rows()).filter(is_gap).collect();
    if let Some(&first) = gaps.first() {
        warnings.push(diagnostic!(UnevenSampling, "no run passes {} with a missing input (first at {}); after each, it starts afresh from measurements",
            counted(gaps.len(), "row"),
            table.row_name(first)
        ));
    }
    let mut stretches = Vec::new();
    for recording in recordings {
        let rows: Vec<usize> = recording.clone().collect();
        let unbroken = rows.split(is_gap).filter(|rows| !rows.is_empty());
        stretches.extend(unbroken.map(|rows| rows[0]..rows[0] + rows.len()));
    }

    let (restarts, passed): (Vec<usize>, Vec<usize>) = (stretches.iter().flat_map(later_rows))
        .filter(|row| blanks(table).binary_search(row).is_ok())
        .partition(|&row| measured.iter().all(|state| !state[row].is_nan()));
    for (rows, outcome) in [
        (&restarts, "starts afresh from measurements after"),
        (&passed, "lacks a state to start afresh from, and goes straight through"),
    ] {
        if let Some(&first) = rows.first() {
            let (count, first) = (counted(rows.len(), "blank row"), table.row_name(first));
            warnings.push(diagnostic!(
                UnevenSampling,
                "the run {outcome} {count} (first before {first})"
            ));
        }
    }
    let stretches = cut(&stretches, &restarts);
    if stretches.iter().all(|stretch| stretch.len() < 2) {
        let title = table.title();
        return Err(data_error(format!(
            "{title} has too few rows: a run needs 2 in a row with every input"
        )));
    }
    Ok(stretches)
}

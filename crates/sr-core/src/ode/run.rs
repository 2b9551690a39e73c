//! Free runs and n-step predictions of differential equations.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::field::Field;
use super::integrator::{Breakdown, Integrator};
use super::polynomials::Polynomials;
use super::samples::moves_in_steps;
use super::times::{check_times, finite_numbers};
use crate::data::recordings;
use crate::error::{Result, data_error};
use crate::linalg::dot;
use crate::model::Model;
use crate::system::{Divergence, Simulation, System, Trajectories};
use crate::table::Table;
use crate::text::{counted, quoted};

/// The rows through which a smooth input is interpolated.
const POINTS: usize = 4;

/// What differential equations keep of their fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Differential {
    /// The column of times.
    pub(crate) time: String,
    /// The inputs that were declared to keep each row's value until the next row.
    pub(crate) held: Vec<String>,
    /// Each state's largest magnitude.
    pub(crate) magnitudes: Vec<f64>,
}

/// Moves the states from one row to the next.
struct Stepper<'a> {
    field: Field<'a>,
    integrator: Integrator,
    times: &'a [f64],
    /// Each input, and whether it is held.
    inputs: Vec<(&'a [f64], bool)>,
    basis: Polynomials,
    /// For each input, its coefficients in the basis.
    curves: Vec<[f64; POINTS]>,
    point: Vec<f64>,
}

impl Differential {
    /// Refuses a file whose parts disagree.
    pub(crate) fn check(&self, equations: &[Model]) -> Result<(), String> {
        if self.magnitudes.len() != equations.len() {
            return Err("magnitudes and equations must have one length".to_owned());
        }
        if equations.iter().any(|own| own.target == self.time || !own.levels.is_empty()) {
            return Err("an ODE has no equation for its time, and no categorical column".to_owned());
        }
        Ok(())
    }

    /// Predicts in blocks of `steps_ahead` rows, or with `None` runs freely.
    pub(crate) fn run(
        &self,
        system: &System,
        table: &Table<'_>,
        steps_ahead: Option<usize>,
    ) -> Result<Simulation> {
        let mut warnings = table.warnings().to_vec();
        let recordings = recordings(table, system.run_column(table, &mut warnings), &mut warnings)?;
        let mut stepper = self.stepper(system, table, &recordings, &mut warnings)?;
        let stretches = stepper.stretches(table, &recordings, &mut warnings)?;
        let read = |equation: &Model| finite_numbers(table, &equation.target).map(<[f64]>::to_vec);
        let measured = system.equations.iter().map(read).collect::<Result<Vec<_>>>()?;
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
                        return Err(data_error(format!(
                            "{place}: the run needs this initial value"
                        )));
                    }
                    None => stepper.integrator.restart(),
                }
                for row in (start + 1..stretch.end).take(steps) {
                    if let Err(breakdown) = stepper.advance(&mut state, row, stretch) {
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
                    "{title}: the run gave up at {place}: the equations are too stiff, or the rows too far apart"
                ),
            };
            Divergence { row, message }
        });
        let run = Trajectories { values, measured, stretches, copied: 1, divergence };
        Ok(run.into_simulation(system, &self.magnitudes, table, warnings))
    }

    fn stepper<'a>(
        &self,
        system: &'a System,
        table: &'a Table<'_>,
        recordings: &[Range<usize>],
        warnings: &mut Vec<String>,
    ) -> Result<Stepper<'a>> {
        let times = check_times(table, &self.time, recordings)?;
        let field = Field::new(&system.equations, &self.time);
        let mut inputs = Vec::new();
        for name in &field.inputs {
            let (values, is_declared) = (finite_numbers(table, name)?, self.held.contains(name));
            let steps = !is_declared && moves_in_steps(values, recordings);
            if steps {
                warnings.push(format!(
                    "the input {} moves in steps; each row's value is held until the next row",
                    quoted(name)
                ));
            }
            inputs.push((values, is_declared || steps));
        }
        Ok(Stepper {
            field,
            integrator: Integrator::new(system.equations.len()),
            times,
            basis: Polynomials::default(),
            curves: vec![[0.0; POINTS]; inputs.len()],
            point: Vec::new(),
            inputs,
        })
    }
}

impl Stepper<'_> {
    /// The rows through which a run can go without a break. At least one has two rows.
    fn stretches(
        &self,
        table: &Table<'_>,
        recordings: &[Range<usize>],
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Range<usize>>> {
        let is_gap = |&row: &usize| self.inputs.iter().any(|(values, _)| values[row].is_nan());
        let gaps: Vec<usize> = (0..table.rows()).filter(is_gap).collect();
        if let Some(&first) = gaps.first() {
            warnings.push(format!(
                "no run passes {} with a missing input (first at {}); after each, it starts afresh from measurements",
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
        if stretches.iter().all(|stretch| stretch.len() < 2) {
            let title = table.title();
            return Err(data_error(format!(
                "{title} has too few rows: a run needs 2 in a row with every input"
            )));
        }
        Ok(stretches)
    }

    /// Moves `state` from the row before `row` to `row`.
    fn advance(
        &mut self,
        state: &mut [f64],
        row: usize,
        stretch: &Range<usize>,
    ) -> Result<(), Breakdown> {
        let Self { field, integrator, times, inputs, basis, curves, point } = self;
        let count = stretch.len().min(POINTS);
        let first = row.saturating_sub(count / 2).clamp(stretch.start, stretch.end - count);
        if inputs.iter().any(|&(_, is_held)| !is_held) {
            basis.build(&times[first..first + count], count - 1);
            for (curve, (values, _)) in curves.iter_mut().zip(&*inputs) {
                for (degree, coefficient) in curve[..count].iter_mut().enumerate() {
                    *coefficient = dot(basis.of_degree(degree), &values[first..]);
                }
            }
        }
        let start = times[row - 1];
        integrator.advance(state, times[row] - start, |elapsed, state, slopes| {
            let input =
                |(&(values, is_held), curve): (&(&[f64], bool), &[f64; POINTS])| match is_held {
                    true => values[row - 1],
                    false => {
                        basis.at(start, elapsed).zip(curve).map(|((value, _), c)| value * c).sum()
                    }
                };
            point.clear();
            point.extend(state);
            point.extend(inputs.iter().zip(&*curves).map(input).chain([start + elapsed]));
            field.evaluate(point, slopes);
        })
    }
}

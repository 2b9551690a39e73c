//! The values of a finished run, checked and scored.

use std::ops::Range;

use super::System;
use super::simulation::{Divergence, Simulation};
use crate::diagnostic;
use crate::diagnostic::Diagnostic;
use crate::model::{Model, Prediction};
use crate::table::{Table, range_of};
use crate::text::quoted;

/// A run that is still finite draws a warning at this multiple of all that was measured.
const FAR_OUTSIDE: f64 = 1000.0;
/// A run overshoots a little even on the fitted rows, so an output may leave its range by this share.
const RUN_MARGIN: f64 = 0.1;

/// One list of values for each output, as predicted and as measured.
pub(crate) struct Trajectories {
    pub(crate) values: Vec<Vec<f64>>,
    pub(crate) measured: Vec<Vec<f64>>,
    pub(crate) stretches: Vec<Range<usize>>,
    /// The rows at the start of each stretch that were copied from the measurements.
    pub(crate) copied: usize,
    pub(crate) divergence: Option<Divergence>,
}

impl Trajectories {
    /// `magnitudes` are the outputs' largest in the fit.
    pub(crate) fn into_simulation(
        self,
        system: &System,
        magnitudes: &[f64],
        table: &Table<'_>,
        mut warnings: Vec<Diagnostic>,
    ) -> Simulation {
        let Self { values, measured, stretches, copied, divergence } = self;
        let mut outputs = Vec::new();
        for equation in &system.equations {
            warnings.extend(equation.range_warnings(table, |name| system.equation(name).is_none()));
        }
        for (output, (values, measured)) in values.into_iter().zip(&measured).enumerate() {
            let name = &system.equations[output].target;
            let outside = |model: &Model| model.range_warning(table, name, &values, RUN_MARGIN);
            let far = range_warning(name, &values, measured, magnitudes[output], table)
                .or_else(|| system.equations.iter().find_map(outside));
            // Copied rows alone would score as a perfect run.
            let mut predicted = stretches.iter().flat_map(|rows| rows.clone().skip(copied));
            let has_answers = predicted.any(|row| !(values[row] - measured[row]).is_nan());
            let mut prediction = Prediction::new(values, far.into_iter().collect());
            prediction.copied =
                stretches.iter().flat_map(|rows| rows.clone().take(copied)).collect();
            if divergence.is_none() {
                prediction.warn_of_blanks(table, "an input or an earlier output is missing");
                if has_answers || table.numbers(name).is_err() {
                    prediction.score(table, name);
                }
            }
            outputs.push((name.clone(), prediction));
        }
        Simulation::new(outputs, warnings, divergence)
    }
}

/// An unstable run can stay finite for thousands of rows.
fn range_warning(
    name: &str,
    values: &[f64],
    measured: &[f64],
    fitted_magnitude: f64,
    table: &Table<'_>,
) -> Option<Diagnostic> {
    let magnitude = |values| {
        let [least, greatest] = range_of(values);
        greatest.max(-least)
    };
    let limit = FAR_OUTSIDE * fitted_magnitude.max(magnitude(measured));
    let values = (magnitude(values) > limit).then_some(values)?;
    let row = values.iter().position(|value| value.abs() > limit)?;
    Some(diagnostic!(
        Diverged,
        "the run is diverging: at {}, {} is over {FAR_OUTSIDE} times its largest measured value",
        table.row_name(row),
        quoted(name)
    ))
}

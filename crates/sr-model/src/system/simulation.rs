//! A system's outputs on a table, checked and scored.

use std::ops::Range;

use crate::diagnostic::Warnings;
use crate::text::quoted;
use crate::vector::largest_magnitude;
use crate::{Diagnostic, Model, Prediction, System, Table};

/// The predictions of each output of a [`System`](super::System).
#[derive(Clone, Debug)]
pub struct Simulation {
    pub(crate) outputs: Vec<(String, Prediction)>,
    /// Those of the whole run, and those of each output.
    warnings: Warnings,
    pub(crate) divergence: Option<Divergence>,
    /// The rows through which it went without a break.
    pub(super) stretches: Vec<Range<usize>>,
}

/// Where a run stopped being finite.
#[derive(Clone, Debug)]
pub(crate) struct Divergence {
    pub(crate) row: usize,
    /// It names the row as the table does.
    pub(crate) message: String,
}

impl Simulation {
    /// Gathers the outputs' warnings, and the divergence, after `warnings`.
    pub(crate) fn new(
        outputs: Vec<(String, Prediction)>,
        general: Vec<Diagnostic>,
        divergence: Option<Divergence>,
    ) -> Self {
        let of_outputs =
            outputs.iter().flat_map(|(_, prediction)| prediction.diagnostics()).cloned();
        let diverged = divergence.iter().map(|end| diagnostic!(Diverged, "{}", end.message));
        let warnings = general.into_iter().chain(of_outputs).chain(diverged).collect();
        Self { outputs, warnings, divergence, stretches: Vec::new() }
    }

    /// Each output's name and predictions, in the order of the equations.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, &Prediction)> {
        self.outputs.iter().map(|(name, prediction)| (name.as_str(), prediction))
    }

    /// The predictions of one output.
    pub fn output(&self, name: &str) -> Option<&Prediction> {
        self.outputs().find(|(output, _)| *output == name).map(|(_, prediction)| prediction)
    }

    /// What was assumed or left without a value. If the run diverged, the last one says where.
    pub fn warnings(&self) -> &[String] {
        self.warnings.messages()
    }

    /// The same, each with its code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.warnings.diagnostics()
    }

    /// The first row, counted from 0, at which the run was no longer finite. From there the
    /// values are NaN until the run next starts from measurements, and no output is scored.
    pub fn diverged_at(&self) -> Option<usize> {
        self.divergence.as_ref().map(|divergence| divergence.row)
    }

    /// The warning of that row. An earlier one with its code says only that the run grew large.
    #[doc(hidden)]
    pub fn divergence(&self) -> Option<&Diagnostic> {
        self.divergence.as_ref().and(self.diagnostics().last())
    }
}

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
            let far = blow_up_warning(name, &values, measured, magnitudes[output], table)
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
                    prediction.score(table.position(name).map(|_| table.numbers(name)));
                }
            }
            outputs.push((name.clone(), prediction));
        }
        Simulation { stretches, ..Simulation::new(outputs, warnings, divergence) }
    }
}

/// An unstable run can stay finite for thousands of rows.
fn blow_up_warning(
    name: &str,
    values: &[f64],
    measured: &[f64],
    fitted_magnitude: f64,
    table: &Table<'_>,
) -> Option<Diagnostic> {
    let limit = FAR_OUTSIDE * fitted_magnitude.max(largest_magnitude(measured));
    let values = (largest_magnitude(values) > limit).then_some(values)?;
    let row = values.iter().position(|value| value.abs() > limit)?;
    Some(diagnostic!(
        Diverged,
        "the run is diverging: at {}, {} is over {FAR_OUTSIDE} times its largest measured value",
        table.row_name(row),
        quoted(name)
    ))
}

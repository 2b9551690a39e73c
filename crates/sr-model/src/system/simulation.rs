//! A system's outputs on a table.

use crate::diagnostic;
use crate::diagnostic::{Diagnostic, Warnings};
use crate::model::Prediction;

/// The predictions of each output of a [`System`](super::System).
#[derive(Clone, Debug)]
pub struct Simulation {
    pub(crate) outputs: Vec<(String, Prediction)>,
    /// Those of the whole run, and those of each output.
    warnings: Warnings,
    pub(crate) divergence: Option<Divergence>,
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
        Self { outputs, warnings, divergence }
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

//! Equations that evolve together in time.

mod bands;
mod difference;
mod digits;
mod file;
mod free_run;
mod initial;
pub(crate) mod ode;
mod recurrence;
mod residuals;
mod sampling;
mod sensitivity;
mod simulation;

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::difference::Difference;
pub use self::file::Saved;
pub use self::free_run::FreeRun;
use self::ode::Differential;
pub use self::recurrence::Recurrence;
pub use self::residuals::ResidualTest;
pub use self::sampling::Sampling;
pub use self::sensitivity::Sensitivities;
pub use self::simulation::Simulation;
use crate::diagnostic::Diagnostic;
use crate::error::{Result, setting_error};
use crate::model::{Export, Exported, Format, Model, export, variables, with_delays};
use crate::table::Table;
use crate::term::Variable;
use crate::text::quoted;

/// How a system's equations advance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
pub enum SystemKind {
    /// From row to row.
    #[serde(rename = "narx")]
    Difference(Difference),
    /// In continuous time.
    #[serde(rename = "ode")]
    Differential(Differential),
}

impl SystemKind {
    /// The numeric inputs that the fit of these `equations` was offered, and any others that they read.
    pub fn inputs<'a>(&'a self, equations: &'a [Model]) -> Vec<&'a str> {
        let (offered, time) = match self {
            Self::Difference(difference) => (&difference.inputs, None),
            Self::Differential(ode) => (&ode.inputs, Some(&*ode.time)),
        };
        let mut inputs: Vec<&str> = offered.iter().map(String::as_str).collect();
        for name in equations.iter().flat_map(Model::columns) {
            if !inputs.contains(&name)
                && Some(name) != time
                && equations.iter().all(|model| model.target != name)
            {
                inputs.push(name);
            }
        }
        inputs
    }

    /// The time from one sample of difference equations to the next, if it is known.
    pub fn step(&self) -> Option<f64> {
        if let Self::Difference(difference) = self {
            Some(difference.sampling.as_ref()?.step)
        } else {
            None
        }
    }

    /// Says which inputs act late, if any do.
    pub fn delay_note(&self) -> Option<String> {
        let Self::Differential(ode) = self else { return None };
        let phrase =
            |(name, delay): (&String, &f64)| format!("{name:?} acts after a dead time of {delay}");
        (!ode.delays.is_empty())
            .then(|| Vec::from_iter(ode.delays.iter().map(phrase)).join(", and "))
    }

    /// The lowest version of a file that holds it.
    fn format(&self) -> u64 {
        let is_plain = match self {
            Self::Difference(difference) => difference.sampling.is_none(),
            Self::Differential(ode) => ode.delays.is_empty() && ode.velocities.is_empty(),
        };
        if is_plain { 1 } else { 3 }
    }
}

/// A dynamic model: one difference or differential equation for each output.
///
/// It displays as its equations, one a line.
#[derive(Clone, Debug, PartialEq)]
pub struct System {
    #[doc(hidden)]
    pub equations: Vec<Model>,
    #[doc(hidden)]
    pub kind: SystemKind,
    /// The column that separates recordings.
    #[doc(hidden)]
    pub run: Option<String>,
}

impl System {
    /// One equation an output.
    pub fn equations(&self) -> &[Model] {
        &self.equations
    }

    /// The equation of one output.
    pub fn equation(&self, output: &str) -> Option<&Model> {
        self.equations.iter().find(|equation| equation.target == output)
    }

    /// The time from one sample of difference equations to the next, if their fit knew the times.
    pub fn step(&self) -> Option<f64> {
        self.kind.step()
    }

    /// The dead time of an input of differential equations. It is 0 if there is none.
    pub fn delay(&self, input: &str) -> f64 {
        match &self.kind {
            SystemKind::Differential(ode) => ode.delays.get(input).copied().unwrap_or(0.0),
            SystemKind::Difference(_) => 0.0,
        }
    }

    /// `table` as a run reads it: with seconds for timestamps, and with the velocities that it lacks.
    #[doc(hidden)]
    pub fn completed<'t>(&self, table: &'t Table<'t>) -> Result<Cow<'t, Table<'t>>> {
        match &self.kind {
            SystemKind::Difference(_) => Ok(Cow::Borrowed(table)),
            SystemKind::Differential(ode) => ode.completed(self, table),
        }
    }

    /// Runs freely from the first rows of each recording, driven by the table's inputs.
    /// Later cells of the outputs may be missing; they serve only to score the run.
    ///
    /// A run that diverges is no error: see [`Simulation::diverged_at`].
    pub fn simulate(&self, table: &Table<'_>) -> Result<Simulation> {
        self.run(table, None)
    }

    /// Predicts in disjoint blocks of `steps_ahead` rows, each of which starts from the measured
    /// outputs before it.
    pub fn predict(&self, table: &Table<'_>, steps_ahead: usize) -> Result<Simulation> {
        self.run(table, Some(steps_ahead))
    }

    /// As [`predict`](Self::predict) one step ahead, where some values of each equation are `known`
    /// already. The others are NaN.
    #[doc(hidden)]
    pub fn predict_one_step_with(
        &self,
        table: &Table<'_>,
        known: impl Fn(&Model) -> Result<Vec<f64>>,
    ) -> Result<Simulation> {
        let SystemKind::Difference(difference) = &self.kind else {
            let message = "differential equations are integrated on the CPU only";
            return Err(setting_error("device", message));
        };
        let known: Vec<_> = self.equations.iter().map(known).collect::<Result<_>>()?;
        difference.run(self, table, Some(1), &known)
    }

    /// Predicts in blocks of `steps_ahead` rows, or with `None` runs freely.
    fn run(&self, table: &Table<'_>, steps_ahead: Option<usize>) -> Result<Simulation> {
        if steps_ahead == Some(0) {
            return Err(setting_error("steps-ahead", "must be at least 1"));
        }
        match &self.kind {
            SystemKind::Difference(difference) => difference.run(self, table, steps_ahead, &[]),
            SystemKind::Differential(differential) => {
                differential.run(self, &*self.completed(table)?, steps_ahead)
            }
        }
    }

    /// The equations in `format`, as [`Model::export`] writes one.
    ///
    /// Several become the functions `predict_x`, `predict_y` and so on, which take the same
    /// arguments, or SymPy's dictionary `expressions`. Those of differential equations are every
    /// state in the equations' order, then every input, then the time if a term reads it.
    pub fn export(&self, format: Format) -> String {
        with_delays(
            export(&self.equations, &Vec::from_iter(&self.arguments()), format, None),
            format,
            Some(&self.kind),
        )
    }

    /// The same with fewer digits, or with another name for the functions.
    pub fn export_with(&self, options: &Export) -> Result<Exported> {
        options.write(&self.equations, &Vec::from_iter(&self.arguments()), Some(&self.kind))
    }

    fn arguments(&self) -> Vec<Variable> {
        match &self.kind {
            SystemKind::Difference(_) => variables(&self.equations).into_iter().cloned().collect(),
            SystemKind::Differential(differential) => differential.arguments(&self.equations),
        }
    }

    /// The run column, if `table` has it. A table without it is one recording.
    pub(crate) fn run_column(
        &self,
        table: &Table<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<&str> {
        let run = self.run.as_deref()?;
        if table.position(run).is_none() {
            let (title, run) = (table.title(), quoted(run));
            warnings.push(diagnostic!(
                MissingColumn,
                "{title} has no column {run}, so it counts as one recording"
            ));
            return None;
        }
        Some(run)
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, equation) in self.equations.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            equation.fmt(f)?;
        }
        self.kind.delay_note().map_or(Ok(()), |note| write!(f, "\n{note}"))
    }
}

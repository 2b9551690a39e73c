//! How well a system runs on the record that it was fitted to.

use super::{Simulation, System};
use crate::diagnostic::Diagnostic;
use crate::table::Table;
use crate::text::quoted;
use crate::vector::range_of;

/// A run that strays by so many widths of the measured range has diverged.
const ASTRAY: f64 = 10.0;
/// A run of a lower RRSE has kept to the record, chaotic or not.
const CLOSE: f64 = 0.3;
/// Chaos magnifies a change of the start by at least the first, and its rate is measured up to the second.
const MAGNIFIED: [f64; 2] = [300.0, 1e5];
/// That change, as a share of the range.
const NUDGE: f64 = 1e-7;

/// The error of one output when the chosen system runs freely on the fitted table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FreeRun {
    #[doc(hidden)]
    pub errors: (f64, f64),
    #[doc(hidden)]
    pub steps_ahead: Option<usize>,
}

impl FreeRun {
    /// The root mean squared error. It is infinite if the run diverged.
    pub fn rmse(&self) -> f64 {
        self.errors.0
    }

    /// That over the output's standard deviation.
    pub fn rrse(&self) -> f64 {
        self.errors.1
    }

    /// For a chaotic system, which no long run can follow: the rows of each of the short runs that were scored instead.
    pub fn steps_ahead(&self) -> Option<usize> {
        self.steps_ahead
    }
}

#[doc(hidden)]
impl System {
    /// The rows in which a change of the start grows e-fold, if it grows as in chaos.
    fn lyapunov_rows(&self, table: &Table<'_>, run: &Simulation, widths: &[f64]) -> Option<usize> {
        let pairs = self.equations.iter().zip(widths);
        let nudged = pairs.fold(table.view(), |table, (model, width)| {
            table.shifted(&model.target, NUDGE * width)
        });
        let (other, rows) =
            (self.simulate(&nudged).ok()?, run.stretches.iter().max_by_key(|rows| rows.len())?);
        let growth = |row: usize| {
            let outputs = run.outputs().zip(other.outputs()).zip(widths);
            outputs
                .map(|(((_, a), (_, b)), width)| {
                    (a.values()[row] - b.values()[row]).abs() / (NUDGE * width)
                })
                .fold(0.0, f64::max)
        };
        let most = rows.clone().map(growth).fold(0.0, f64::max).min(MAGNIFIED[1]);
        let reached =
            rows.clone().position(|row| growth(row) >= most).filter(|_| most >= MAGNIFIED[0])?;
        // The drift of an integrator is large too, but has come halfway on a log scale almost at once.
        let halfway = rows.clone().position(|row| growth(row) >= most.sqrt())?;
        (6 * halfway >= reached).then(|| (reached as f64 / most.ln()).ceil().max(1.0) as usize)
    }

    /// The figures of each output for the `run` on the fitted `table`, and the warning if it is unstable.
    pub fn judge_run(
        &self,
        table: &Table<'_>,
        run: &Simulation,
    ) -> (Vec<Option<FreeRun>>, Option<Diagnostic>) {
        let range = |(name, _)| table.numbers(name).map_or([f64::NAN; 2], range_of);
        let ranges: Vec<[f64; 2]> = run.outputs().map(range).collect();
        let astray = run.outputs().zip(&ranges).filter_map(|((name, prediction), &[low, high])| {
            let margin = ASTRAY * (high - low).max(1e-6 * high.abs());
            Some((
                prediction
                    .values()
                    .iter()
                    .position(|&value| value < low - margin || value > high + margin)?,
                name,
            ))
        });
        let fault = match astray.min() {
            Some((row, name)) => Some(format!(
                "{} leaves its range over {ASTRAY} times at {}",
                quoted(name),
                table.row_name(row)
            )),
            None => run
                .diverged_at()
                .map(|row| format!("the run breaks down at {}", table.row_name(row))),
        };
        if let Some(fault) = fault {
            let diverged = FreeRun { errors: (f64::INFINITY, f64::INFINITY), steps_ahead: None };
            let remedy = match self.kind {
                super::SystemKind::Difference(_) => {
                    "; --auto or --validate chooses a model by free runs"
                }
                super::SystemKind::Differential(_) => "",
            };
            let warning = diagnostic!(
                Unstable,
                "the model diverges when it runs freely on its own record: {fault}; do not simulate or control with it{remedy}"
            );
            return (vec![Some(diverged); ranges.len()], Some(warning));
        }
        let is_far =
            run.outputs().any(|(_, prediction)| prediction.rrse().is_some_and(|rrse| rrse > CLOSE));
        let widths: Vec<f64> = ranges.iter().map(|[low, high]| high - low).collect();
        let steps = is_far.then(|| self.lyapunov_rows(table, run, &widths)).flatten();
        let short = steps.and_then(|steps| {
            self.predict(table, steps).ok().filter(|run| run.divergence.is_none())
        });
        let steps_ahead = short.as_ref().and(steps);
        let figures = short
            .as_ref()
            .unwrap_or(run)
            .outputs()
            .map(|(_, prediction)| Some(FreeRun { errors: prediction.errors()?, steps_ahead }));
        (figures.collect(), None)
    }
}

//! Intervals around the runs of a system.
//!
//! The classical ones follow small changes of the coefficients, and of a starting state, through the run.

use super::SystemKind;
use crate::error::{data_error, setting_error};
use crate::text::counted;
use crate::{Band, Result, Simulation, System, Table};

/// The finite-difference step, in standard deviations: small enough to be linear, and large enough
/// to stand out from an integrator's error.
const NUDGE: f64 = 0.01;

impl System {
    /// As [`predict`](Self::predict), with a `band` that holds its value with the probability `level`.
    ///
    /// Difference equations have a prediction band only one step ahead. A conformal band is for the
    /// steps that the system was [`calibrated`](Self::calibrated) for.
    pub fn predict_interval(
        &self,
        table: &Table<'_>,
        steps_ahead: usize,
        band: Band,
        level: f64,
    ) -> Result<Simulation> {
        self.run_with_band(table, Some(steps_ahead), band, level)
    }

    /// As [`simulate`](Self::simulate), with a confidence band, or for differential equations a
    /// prediction band.
    pub fn simulate_interval(
        &self,
        table: &Table<'_>,
        band: Band,
        level: f64,
    ) -> Result<Simulation> {
        self.run_with_band(table, None, band, level)
    }

    /// The same system with its errors on `table`, so many steps ahead, from which
    /// [`Band::Conformal`] is made. The fit must not have seen those rows.
    pub fn calibrated(&self, table: &Table<'_>, steps_ahead: usize) -> Result<Self> {
        self.calibrated_on(table, |_| true, steps_ahead)
    }

    #[doc(hidden)]
    pub fn calibrated_on(
        &self,
        table: &Table<'_>,
        counts: impl Fn(usize) -> bool,
        steps_ahead: usize,
    ) -> Result<Self> {
        let table = &*self.completed(table)?;
        let (run, mut system) = (self.predict(table, steps_ahead)?, self.clone());
        // Errors that are missing because they were huge would narrow the band.
        if let Some(divergence) = run.divergence {
            return Err(data_error(format!("cannot calibrate: {}", divergence.message)));
        }
        for (equation, (_, prediction)) in system.equations.iter_mut().zip(&run.outputs) {
            let counts = |row| counts(row) && prediction.copied.binary_search(&row).is_err();
            equation.calibrate(table, prediction.values(), counts, Some(steps_ahead))?;
        }
        Ok(system)
    }

    fn check_band(&self, steps_ahead: Option<usize>, band: Band) -> Result<()> {
        let calibrations =
            self.equations.iter().filter_map(|model| model.uncertainty.calibration.as_ref());
        let other = calibrations.map(|kept| kept.steps_ahead).find(|&steps| steps != steps_ahead);
        let message = match (band, &self.kind, other) {
            (Band::Conformal, _, _) if steps_ahead.is_none() => {
                "a free run has no conformal band, since its errors grow along it".to_owned()
            }
            (Band::Conformal, _, Some(steps)) => {
                let steps = counted(steps.unwrap_or(0), "step");
                format!("the model was calibrated for {steps} ahead")
            }
            (Band::Prediction, SystemKind::Difference(_), _) if steps_ahead != Some(1) => {
                "difference equations have a prediction band only one step ahead; further ahead, \
                 take confidence or conformal"
                    .to_owned()
            }
            _ => return Ok(()),
        };
        Err(setting_error("band", message))
    }

    #[doc(hidden)]
    pub fn run_with_band(
        &self,
        table: &Table<'_>,
        steps_ahead: Option<usize>,
        band: Band,
        level: f64,
    ) -> Result<Simulation> {
        let table = &*self.completed(table)?;
        let mut run = self.run(table, steps_ahead)?;
        self.check_band(steps_ahead, band)?;
        let mut deviations = vec![vec![0.0f64; table.rows()]; self.equations.len()];
        let mut add = |other: Simulation| {
            let pairs = run.outputs().zip(other.outputs());
            for (totals, ((_, before), (_, after))) in deviations.iter_mut().zip(pairs) {
                for ((total, a), b) in totals.iter_mut().zip(before.values()).zip(after.values()) {
                    *total = total.hypot((b - a) / NUDGE);
                }
            }
        };
        let mut noise: Vec<f64> =
            self.equations.iter().map(|model| model.uncertainty.noise).collect();
        for (place, equation) in self.equations.iter().enumerate() {
            let mut moved = self.clone();
            for direction in equation.directions(band)? {
                moved.equations[place] = equation.moved(direction, NUDGE);
                add(moved.run(table, steps_ahead)?);
            }
            if let (SystemKind::Differential(ode), Band::Prediction) = (&self.kind, band) {
                noise[place] = ode.noise[place];
                add(self.run(&table.shifted(&equation.target, NUDGE * noise[place]), steps_ahead)?);
            }
        }
        for (place, (_, prediction)) in run.outputs.iter_mut().enumerate() {
            let equation = &self.equations[place];
            equation.add_band(prediction, table, band, level, &deviations[place], noise[place])?;
        }
        // A divergence stays the last warning.
        let mut warnings = run.diagnostics().to_vec();
        warnings.truncate(warnings.len() - usize::from(run.divergence.is_some()));
        Ok(Simulation::new(run.outputs, warnings, run.divergence))
    }
}

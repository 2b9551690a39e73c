//! The fit of a system of difference equations.

mod extended;
mod noise;
mod rows;
mod validation;

use std::time::Instant;

use sr_model::internal::{Difference, SystemKind, setting_error};
use sr_model::{Result, Table};

pub use self::noise::NoiseModel;
use crate::data::{Dataset, Lags, Library, Roles};
use crate::report::{Report, SystemReport};
use crate::settings::Settings;

/// What is asked of an identification, besides the search of each equation.
pub struct Identification<'a> {
    /// The columns' roles, but for the target and the lags.
    pub roles: &'a Roles,
    /// The outputs, and the lags of every column.
    pub lags: &'a Lags,
    /// The candidates over those lags.
    pub library: &'a Library,
    /// Asks for extended least squares.
    pub noise: Option<&'a NoiseModel>,
    /// Those of the search. Extended least squares keeps its ridge and rules.
    pub settings: &'a Settings,
}

impl Identification<'_> {
    /// Finds each output's models by `fit`. All see the same rows and candidates.
    /// Free runs on `validation` choose among them, if it is given.
    pub fn run(
        &self,
        table: &Table<'_>,
        validation: Option<&Table<'_>>,
        fit: impl Fn(&Dataset<'_>, &Settings) -> Result<Report>,
    ) -> Result<SystemReport> {
        if self.lags.outputs.is_empty() {
            return Err(setting_error("target", "name at least one column"));
        }
        if self.noise.is_some() && !self.library.parameters().is_empty() {
            return Err(setting_error(
                "els",
                "extended least squares cannot fit nonlinear parameters",
            ));
        }
        let noise =
            self.noise.map(|noise| noise.terms(self.library.monomial_degree())).transpose()?;
        let (mut equations, mut difference) = (Vec::new(), Difference::default());
        let mut outcomes = Vec::new();
        for output in &self.lags.outputs {
            let (target, lags) = (output.clone(), Some(self.lags.clone()));
            let mut data =
                Dataset::new(table, &Roles { target, lags, ..self.roles.clone() }, self.library)?;
            // A wrong table should not cost a whole search.
            validation.map(|table| table.numbers(&data.target)).transpose()?;
            let settings = data.learn(self.settings, &self.lags.outputs)?;
            let mut report = fit(&data, &settings)?;
            if let Some((noise, terms)) = self.noise.zip(noise.as_ref()) {
                let (started, plan) = (Instant::now(), (&terms[..], noise.iterations));
                outcomes.push(extended::reestimate_all(&data, &mut report, plan, settings.ridge)?);
                report.seconds += started.elapsed().as_secs_f64();
            }
            equations.push(report);
            let values = table.numbers(&data.target)?.iter();
            difference.magnitudes.push(values.fold(0.0, |largest, value| value.abs().max(largest)));
            difference.max_lag = data.max_lag.unwrap_or(0);
            difference.inputs = data.lagged_inputs;
        }
        let run = self.roles.run.as_ref().and_then(|name| table.resolve(name));
        let mut report = SystemReport { equations, kind: SystemKind::Difference(difference), run };
        if let Some(table) = validation {
            validation::choose_sizes(&mut report, table)?;
        }
        if let Some(noise) = self.noise {
            for (own, outcomes) in report.equations.iter_mut().zip(outcomes) {
                own.warnings.extend(extended::warnings(
                    own.best(),
                    outcomes[own.best],
                    noise.iterations,
                ));
            }
        }
        Ok(report)
    }
}

//! One difference equation for each output.

use sr_core::internal::{
    Devices, Recipe, RowSource, Settings, SharedFactor, fit_equation, held_out,
};
use sr_model::internal::{Difference, SystemKind, largest_magnitude, setting_error};
use sr_model::{Result, Table};

use super::extended::ExtendedLeastSquares;
use super::lags::Lags;
use super::noise::NoiseModel;
use super::rows::read_rows;
use super::validation::choose_by_free_runs;
use crate::report::{PendingSystem, SystemReport};

/// What a fit of difference equations needs beyond the settings of any fit.
#[derive(Clone, Debug)]
pub struct NarxSettings {
    /// The outputs, and the lags of every column.
    pub lags: Lags,
    /// Asks for extended least squares.
    pub noise: Option<NoiseModel>,
}

/// Finds each output's models. All share the rows, the candidates and one factor of those.
/// Free runs on `validation` choose the sizes, if it is given.
pub fn fit_narx(
    table: &Table<'_>,
    validation: Option<&Table<'_>>,
    narx: &NarxSettings,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<SystemReport> {
    if narx.lags.outputs.is_empty() {
        return Err(setting_error("target", "name at least one column"));
    }
    let held_out = held_out(table, &recipe.roles, settings, true)?;
    let degree = recipe.library.monomial_degree();
    let noise_terms = narx.noise.as_ref().map(|noise| noise.terms(degree)).transpose()?;
    let (mut rows, mut candidates, inputs) = read_rows(table, recipe, &narx.lags, &held_out)?;
    if narx.noise.is_some()
        && (candidates.have_parameters() || candidates.have_forms() || candidates.have_formula())
    {
        return Err(setting_error(
            "els",
            "extended least squares cannot fit nonlinear parameters or discover",
        ));
    }
    let (outputs, max_lag) = (rows.info().outputs.clone(), rows.info().history.unwrap_or(0));
    // A wrong table should not cost a whole search.
    for (table, output) in validation.iter().cycle().zip(&outputs) {
        table.numbers(output)?;
    }
    let (mut equations, mut els_warnings, mut magnitudes) = (Vec::new(), Vec::new(), Vec::new());
    let mut shared = SharedFactor::default();
    for output in &outputs {
        rows.set_target(output);
        let mut pending = fit_equation(&rows, &mut candidates, settings, devices, &mut shared)?;
        if let (&Some(NoiseModel { iterations, .. }), Some(noise)) = (&narx.noise, &noise_terms) {
            let (rows, candidates, ridge, monitor) =
                (&rows, &candidates, settings.ridge, devices.monitor);
            let estimator =
                ExtendedLeastSquares { rows, candidates, noise, iterations, ridge, monitor };
            els_warnings.push(estimator.reestimate_all(&mut pending.result)?);
            pending.seconds += devices.monitor.lap();
        }
        let choice = pending.favourite()?;
        equations.push((pending, choice));
        magnitudes.push(largest_magnitude(table.numbers(output)?));
    }
    let kind = SystemKind::Difference(Difference { max_lag, inputs, magnitudes });
    let run = recipe.roles.run.as_ref().and_then(|name| table.resolve(name));
    let mut system = PendingSystem { equations, kind, run };
    if let Some(table) = validation {
        choose_by_free_runs(&mut system, table, devices.monitor)?;
    }
    for (pending, choice) in system.equations.iter_mut().filter(|_| settings.pick.is_some()) {
        *choice = pending.favourite()?;
    }
    for ((_, choice), mut of_models) in system.equations.iter_mut().zip(els_warnings) {
        choice.warnings.append(&mut of_models[choice.best]);
    }
    system.finish(table, &held_out, devices.monitor)
}

//! One difference equation for each output.

use sr_core::internal::{
    Devices, Recipe, RowSource, Settings, SharedFactor, fit_equation, held_out,
};
use sr_model::internal::{Difference, SystemKind, largest_magnitude, setting_error};
use sr_model::{Result, Table};

use super::extended::ExtendedLeastSquares;
use super::lags::Lags;
use super::noise::NoiseModel;
use super::rows::LaggedRows;
use super::validation::choose_by_free_runs;
use crate::report::SystemReport;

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
    let extension = narx
        .noise
        .as_ref()
        .map(|noise| Ok((noise.terms(recipe.library.monomial_degree())?, noise.iterations)))
        .transpose()?;
    let LaggedRows { mut rows, mut candidates, inputs } =
        LaggedRows::read(table, recipe, &narx.lags, &held_out)?;
    if extension.is_some() && candidates.have_parameters() {
        return Err(setting_error("els", "extended least squares cannot fit nonlinear parameters"));
    }
    let (outputs, max_lag) = (rows.info().outputs.clone(), rows.info().history.unwrap_or(0));
    // A wrong table should not cost a whole search.
    for (table, output) in validation.iter().cycle().zip(&outputs) {
        table.numbers(output)?;
    }
    let (mut equations, mut convergence, mut magnitudes) = (Vec::new(), Vec::new(), Vec::new());
    let mut shared = SharedFactor::default();
    for output in &outputs {
        rows.set_target(output);
        let mut pending = fit_equation(&rows, &mut candidates, settings, devices, &mut shared)?;
        if let Some((noise, iterations)) = &extension {
            let estimator = ExtendedLeastSquares {
                rows: &rows,
                candidates: &candidates,
                noise,
                iterations: *iterations,
                ridge: settings.ridge,
            };
            convergence.push(estimator.reestimate_all(&mut pending.result)?);
            pending.seconds += devices.monitor.lap();
        }
        let choice = pending.favourite();
        equations.push((pending, choice));
        magnitudes.push(largest_magnitude(table.numbers(output)?));
    }
    let kind = SystemKind::Difference(Difference { max_lag, inputs, magnitudes });
    let run = recipe.roles.run.as_ref().and_then(|name| table.resolve(name));
    if let Some(table) = validation {
        choose_by_free_runs(&mut equations, &kind, run.as_ref(), table)?;
    }
    for ((pending, choice), convergence) in equations.iter_mut().zip(convergence) {
        choice
            .warnings
            .extend(convergence[choice.best].warnings(&pending.result.models[choice.best]));
    }
    SystemReport::new(equations, kind, run, table, &held_out)
}

//! One difference equation for each output.

use sr_core::Prove;
use sr_core::internal::{
    Candidates, Devices, PendingReport, Recipe, RowSource, Settings, SharedFactor, SizeChoice,
    fit_equation, held_out,
};
use sr_model::internal::{Difference, Sampling, SystemKind, largest_magnitude, setting_error};
use sr_model::{Diagnostic, Result, Table};

use super::auto;
use super::extended::ExtendedLeastSquares;
use super::hints::Evidence;
use super::lags::Lags;
use super::noise::NoiseModel;
use super::record::Record;
use super::refinement::{limits_of, recount, refine, set_limits};
use super::rows::{LaggedRows, read_rows};
use super::validation::{choose_by_free_runs, free_run_errors};
use crate::report::{PendingSystem, SystemReport};

/// What a fit of difference equations needs beyond the settings of any fit.
#[derive(Clone, Debug)]
pub struct NarxSettings {
    /// The outputs, and the lags of every column.
    pub lags: Lags,
    /// Asks for extended least squares.
    pub noise: Option<NoiseModel>,
    /// Whether free runs choose the lags and the terms.
    pub is_auto: bool,
    /// Whether the chosen constants are to minimise the error of a free run.
    pub refines: bool,
    /// The least and the greatest value of an output, or with no name of all.
    pub limits: Vec<(Option<String>, [f64; 2])>,
    /// The column of times.
    pub time: Option<String>,
    /// The last share of the rows, whose free run chooses the size.
    pub validation_share: Option<f64>,
}

impl NarxSettings {
    /// The defaults for these `outputs`.
    pub fn new(outputs: Vec<String>) -> Self {
        let (noise, is_auto, refines, limits, time, validation_share) = Default::default();
        Self { lags: Lags::new(outputs), noise, is_auto, refines, limits, time, validation_share }
    }
}

/// The models of every output, before a validation or a refinement.
pub(super) struct Searched<'a> {
    pub(super) equations: Vec<(PendingReport, SizeChoice)>,
    /// Those of each equation.
    pub(super) rules: Vec<Candidates>,
    pub(super) record: Record<'a>,
    /// The rows from which a run starts, if its terms need no more.
    pub(super) max_lag: usize,
    pub(super) inputs: Vec<String>,
    pub(super) sampling: Option<Sampling>,
    /// For each equation and model, if there are any: what it calls for once it is chosen.
    pub(super) warnings: Vec<Vec<Vec<Diagnostic>>>,
}

/// With the given lags. All outputs share the rows, the candidates and one factor of those.
fn search<'a>(
    table: &'a Table<'a>,
    narx: &NarxSettings,
    recipe: &Recipe,
    settings: &Settings,
    held_out: &[bool],
    devices: Devices<'_>,
) -> Result<Searched<'a>> {
    let degree = recipe.library.monomial_degree();
    let noise_terms = narx.noise.as_ref().map(|noise| noise.terms(degree)).transpose()?;
    let LaggedRows { mut rows, mut candidates, inputs, sampling } =
        read_rows(table, recipe, &narx.lags, narx.time.as_deref(), held_out)?;
    if narx.noise.is_some()
        && (candidates.have_parameters() || candidates.have_forms() || candidates.have_formula())
    {
        return Err(setting_error(
            "els",
            "extended least squares cannot fit nonlinear parameters or discover",
        ));
    }
    let (outputs, record) = (rows.info().outputs.clone(), Record::new(table, &rows));
    let (mut equations, mut warnings, mut rules) = (Vec::new(), Vec::new(), Vec::new());
    let mut shared = SharedFactor::default();
    for (output, limits) in outputs.iter().zip(limits_of(table, &outputs, &narx.limits)?) {
        rows.set_target(output);
        let mut pending = fit_equation(&rows, &mut candidates, settings, devices, &mut shared)?;
        if let (&Some(NoiseModel { iterations, .. }), Some(noise)) = (&narx.noise, &noise_terms) {
            let (rows, candidates, ridge, monitor) =
                (&rows, &candidates, settings.ridge, devices.monitor);
            let estimator =
                ExtendedLeastSquares { rows, candidates, noise, iterations, ridge, monitor };
            warnings.push(estimator.reestimate_all(&mut pending.result)?);
            pending.seconds += devices.monitor.lap();
        }
        for model in pending.result.models.iter_mut().filter(|_| limits.is_some()) {
            set_limits(model, limits);
            recount(&record, model);
            pending.result.conclusive = false;
        }
        let choice = pending.favourite()?;
        equations.push((pending, choice));
        rules.push(candidates.rules_only());
    }
    Ok(Searched { equations, rules, max_lag: record.history, record, inputs, sampling, warnings })
}

/// The rows of the last `share` of `table`.
fn last_rows(table: &Table<'_>, share: f64, has_rival: bool) -> Result<std::ops::Range<usize>> {
    let message = match share {
        _ if has_rival => {
            "a share cannot be kept beside a validation table or a calibration".to_owned()
        }
        share if share > 0.0 && share < 1.0 => {
            return Ok((table.rows() as f64 * (1.0 - share)) as usize..table.rows());
        }
        _ => format!("{share} is not a share between 0 and 1"),
    };
    Err(setting_error("validate", message))
}

/// Finds each output's models. Free runs on `validation` choose among them, if it is given.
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
    let uses =
        [("auto", narx.is_auto), ("refine", narx.refines), ("limits", !narx.limits.is_empty())];
    if let Some((setting, _)) = uses
        .into_iter()
        .find(|&(_, is_used)| is_used && (recipe.roles.weights.is_some() || settings.ridge > 0.0))
    {
        return Err(setting_error(setting, "a free run has no weights and no ridge"));
    }
    let (held_out, monitor) = (held_out(table, &recipe.roles, settings, true)?, devices.monitor);
    let last = narx
        .validation_share
        .map(|share| last_rows(table, share, validation.is_some() || !held_out.is_empty()))
        .transpose()?;
    let unfitted = last.as_ref().map_or(held_out.clone(), |last| {
        (0..table.rows()).map(|row| last.contains(&row)).collect()
    });
    let last = last.map(|rows| table.picked(&Vec::from_iter(rows)));
    let validation = validation.or(last.as_ref());
    let outputs = narx.lags.resolve(table)?.outputs;
    // A wrong table should not cost a whole search.
    for (table, output) in validation.iter().cycle().zip(&outputs) {
        table.numbers(output)?;
    }
    // Free runs may choose a size that the criterion would not.
    let proves_every_size = validation.is_some() && settings.prove == Prove::Best;
    let settings = &Settings { proves_every_size, ..settings.clone() };
    let search = if narx.is_auto { auto::search } else { search };
    let Searched { equations, rules, record, max_lag, inputs, sampling, warnings } =
        search(table, narx, recipe, settings, &unfitted, devices)?;
    let magnitudes =
        outputs.iter().map(|output| largest_magnitude(record.column(output))).collect();
    let kind = SystemKind::Difference(Difference {
        max_lag,
        inputs: inputs.clone(),
        magnitudes,
        sampling,
    });
    let run = recipe.roles.run.as_ref().and_then(|name| table.resolve(name));
    let mut system = PendingSystem { equations, kind, run };
    match validation {
        Some(table) => choose_by_free_runs(&mut system, table, narx.is_auto, monitor)?,
        None if narx.is_auto && outputs.len() > 1 => auto::reconcile(&mut system, &record, monitor),
        None => {}
    }
    for (pending, choice) in system.equations.iter_mut().filter(|_| settings.pick.is_some()) {
        *choice = pending.favourite()?;
    }
    for ((_, choice), mut of_models) in system.equations.iter_mut().zip(warnings) {
        choice.warnings.append(&mut of_models[choice.best]);
    }
    if narx.refines && !narx.is_auto {
        let mut refined = system.system(&system.chosen());
        let warning = refine(&record, &mut refined.equations, &Vec::from_iter(&rules), monitor);
        let errors = validation
            .map(|table| free_run_errors(&refined, table))
            .transpose()?
            .unwrap_or_default();
        for (place, ((pending, choice), mut model)) in
            system.equations.iter_mut().zip(refined.equations).enumerate()
        {
            model.validation_rrse = errors.get(place).copied();
            (pending.result.models[choice.best], pending.result.conclusive) = (model, false);
            choice.warnings.extend(warning.clone());
        }
    }
    for ((pending, choice), rules) in system.equations.iter_mut().zip(&rules) {
        let evidence =
            Evidence { record: &record, model: &pending.result.models[choice.best], rules };
        choice.warnings.extend(evidence.hints(&inputs, monitor));
    }
    system.finish(table, &held_out, monitor)
}

//! One equation for each state, from one pass over the rows.

use sr_core::internal::{
    Devices, Recipe, RowInfo, Settings, SharedFactor, fit_equation, held_out, most_unknowns,
};
use sr_model::internal::{Differential, LeftSide, SystemKind, counted, data_error, dot, quoted};
use sr_model::{Diagnostic, Result, Table, diagnostic};

use super::columns::{OdeColumns, OdeSettings};
use super::derivative::Design;
use super::samples::{Samples, Signal};
use super::size_choice::SlopeChooser;
use super::source::SlopeRows;
use crate::report::{PendingSystem, SystemReport};

/// With fewer steps from one row to the next, noise cannot be told from motion.
const FEWEST_INTERVALS: usize = 10;
/// The models of each size among which a simpler one may fit as well as the first.
const RIVALS: usize = 8;

/// Finds the equations of the states, in the table's order.
pub fn fit_ode(
    table: &Table<'_>,
    ode: &OdeSettings,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<SystemReport> {
    let held_out = held_out(table, &recipe.roles, settings, true)?;
    let columns = OdeColumns::new(table, recipe, ode)?;
    let mut candidates = columns.candidates(table, &recipe.library)?;
    let samples = Samples::read(table, &columns, &held_out)?;
    if samples.intervals() < FEWEST_INTERVALS {
        return Err(data_error(format!(
            "{} has {} from one complete row to the next, and a fit needs at least {FEWEST_INTERVALS}",
            table.title(),
            counted(samples.intervals(), "usable step")
        )));
    }
    let triples = samples.stretches.iter().map(|stretch| stretch.len().saturating_sub(2));
    if triples.sum::<usize>() < FEWEST_INTERVALS / 2 {
        return Err(data_error(format!(
            "{} seldom has 3 rows in a row without a missing value, a pause or a step of an input \
             that is not declared held, so noise cannot be told from motion",
            table.title()
        )));
    }
    let unknowns = most_unknowns(&candidates, settings);
    let design = || Design::new(samples, ode.derivative, unknowns, devices.monitor);
    let design = &devices.monitor.on_cpu("derivatives", design)?;
    let samples = &design.samples;
    let inputs = samples.columns.iter().filter(|signal| columns.inputs.contains(&signal.name));
    let rough: Vec<Diagnostic> = inputs.filter_map(roughness_warning).collect();
    let info = RowInfo {
        left: LeftSide::Derivative,
        outputs: columns.states.clone(),
        split_by: columns.split_by.clone(),
        warnings: [table.diagnostics(), &columns.warnings, &samples.warnings, &rough].concat(),
        ..RowInfo::new(table, &columns.states[0], design.scheme.rows())
    };
    // The stop rule may choose a size that the criterion would not.
    let top = if candidates.have_forms() { settings.top } else { settings.top.max(RIVALS) };
    let search = &Settings { proves_every_size: true, top, ..settings.clone() };
    let powers = candidates.have_forms().then(|| design.scheme.powers(samples));
    let (mut equations, mut shared) = (Vec::new(), SharedFactor::default());
    for (state, name) in columns.states.iter().enumerate() {
        let known_error = powers.as_ref().map_or(0.0, |powers| powers[state].error());
        let rows = SlopeRows::new(
            table,
            design,
            RowInfo { target: name.clone(), known_error, ..info.clone() },
        );
        let mut pending = fit_equation(&rows, &mut candidates, search, devices, &mut shared)?;
        let chooser = SlopeChooser { design, state, settings, monitor: devices.monitor };
        let choice = chooser.choose(&mut pending.result)?;
        pending.seconds += devices.monitor.lap();
        equations.push((pending, choice));
    }
    let magnitudes = samples.states().iter().map(Signal::magnitude).collect();
    let noise =
        equations.iter().filter_map(|(_, choice)| Some(choice.derivative?.noise())).collect();
    let held = [&columns.held[..], &samples.stepping].concat();
    let OdeColumns { time, inputs, run, .. } = columns;
    let kind = SystemKind::Differential(Differential { time, inputs, held, magnitudes, noise });
    PendingSystem { equations, kind, run }.finish(table, &held_out, devices.monitor)
}

fn roughness_warning(input: &Signal) -> Option<Diagnostic> {
    let Signal { name, noise, .. } = input;
    (dot(noise, noise) > 0.1 * input.variance() * noise.len() as f64).then(|| {
        diagnostic!(
            InputBetweenRows,
            "the input {} is too rough to interpolate; declare it held if it keeps each row's \
             value until the next",
            quoted(name)
        )
    })
}

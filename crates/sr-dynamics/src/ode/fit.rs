//! One equation for each state, from one pass over the rows.

use sr_core::internal::{
    Candidates, Devices, Recipe, RowInfo, Settings, SharedFactor, fit_equation, held_out,
    most_unknowns,
};
use sr_model::internal::{Differential, LeftSide, SystemKind, dot, quoted};
use sr_model::{Diagnostic, Result, Table, diagnostic};

use super::columns::{OdeColumns, OdeSettings};
use super::delay::Delays;
use super::derivative::Design;
use super::samples::{Samples, Signal};
use super::size_choice::SlopeChooser;
use super::source::SlopeRows;
use crate::report::{PendingSystem, SystemReport};

/// The models of each size among which a simpler one may fit as well as the first.
const RIVALS: usize = 8;
/// The most times that dead times are fitted again with the terms that were found.
const DELAY_ROUNDS: usize = 3;

/// Finds the equations of the states, in the table's order.
pub fn fit_ode(
    table: &Table<'_>,
    ode: &OdeSettings,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<SystemReport> {
    let held_out = held_out(table, &recipe.roles, settings, true)?;
    let recorded = &*table.timed(&table.find("time", &ode.time)?)?;
    let columns = OdeColumns::new(recorded, recipe, ode)?;
    // Terms and rules find the velocities as columns.
    let table = &columns.velocities.iter().try_fold(recorded.view(), |table, name| {
        table.replaced(name, vec![0.0; recorded.rows()])
    })?;
    let mut candidates = columns.candidates(table, &recipe.library)?;
    let mut delays = Delays::new(table, ode, &columns)?;
    let mut warnings = delays.fit(table, &columns, &candidates, None, &held_out, devices)?;
    let search = |candidates: &mut Candidates, delays: &Delays<'_>, warnings: Vec<Diagnostic>| {
        let mut columns = columns.clone();
        columns.warnings.extend(warnings);
        search(table, ode, columns, (delays, &held_out), candidates, settings, devices)
    };
    let mut system = search(&mut candidates, &delays, warnings.clone())?;
    for _ in 0..DELAY_ROUNDS {
        if delays.are_unsettled && !devices.monitor.is_stopped() {
            let found = system.system(&system.chosen());
            let chosen = Vec::from_iter(found.equations.iter().flat_map(|model| &model.terms));
            let before = (delays.by_name(), warnings);
            warnings =
                delays.fit(table, &columns, &candidates, Some(&chosen), &held_out, devices)?;
            if before != (delays.by_name(), warnings.clone()) {
                system = search(&mut candidates, &delays, warnings.clone())?;
            }
        }
    }
    system.finish(recorded, &held_out, devices.monitor)
}

/// The models of each state, under these dead times.
fn search(
    table: &Table<'_>,
    ode: &OdeSettings,
    columns: OdeColumns,
    (delays, held_out): (&Delays<'_>, &[bool]),
    candidates: &mut Candidates,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<PendingSystem> {
    let (delayed, unfitted) = delays.applied(table, held_out)?;
    let samples = Samples::read(&delayed, &columns, &unfitted)?.checked(table)?;
    let targets = if columns.velocities.is_empty() { &columns.states } else { &columns.velocities };
    let unknowns = most_unknowns(candidates, settings);
    let design = || Design::new(samples, ode.derivative, unknowns, devices.monitor);
    let design = &devices.monitor.on_cpu("derivatives", design)?;
    let samples = &design.samples;
    let inputs = samples.columns.iter().filter(|signal| columns.inputs.contains(&signal.name));
    let rough: Vec<Diagnostic> = inputs.filter_map(roughness_warning).collect();
    let info = RowInfo {
        left: LeftSide::Derivative,
        outputs: targets.clone(),
        split_by: columns.split_by.clone(),
        warnings: [table.diagnostics(), &columns.warnings, &samples.warnings, &rough].concat(),
        ..RowInfo::new(table, &columns.states[0], design.scheme.rows())
    };
    // The stop rule may choose a size that the criterion would not.
    let top = if candidates.have_forms() { settings.top } else { settings.top.max(RIVALS) };
    let search = &Settings { proves_every_size: true, top, ..settings.clone() };
    let powers = candidates.have_forms().then(|| design.scheme.powers(samples));
    let (mut equations, mut shared) = (Vec::new(), SharedFactor::default());
    for (state, name) in targets.iter().enumerate() {
        let known_error = powers.as_ref().map_or(0.0, |powers| powers[state].error());
        let rows = SlopeRows::new(
            table,
            design,
            RowInfo { target: name.clone(), known_error, ..info.clone() },
        );
        let mut pending = fit_equation(&rows, candidates, search, devices, &mut shared)?;
        let chooser = SlopeChooser { design, state, settings, monitor: devices.monitor };
        let choice = chooser.choose(&mut pending.result)?;
        pending.seconds += devices.monitor.lap();
        equations.push((pending, choice));
    }
    let derived = samples.columns.iter().filter(|signal| columns.velocities.contains(&signal.name));
    let magnitudes: Vec<f64> =
        samples.states().iter().chain(derived).map(Signal::magnitude).collect();
    let mut noise: Vec<f64> =
        equations.iter().filter_map(|(_, choice)| Some(choice.derivative?.noise())).collect();
    noise.resize(magnitudes.len(), 0.0);
    let held = [&columns.held[..], &samples.stepping].concat();
    let OdeColumns { time, inputs, run, states, velocities, .. } = columns;
    let (delays, velocities) = (delays.by_name(), states.into_iter().zip(velocities).collect());
    let kind = SystemKind::Differential(Differential {
        time,
        inputs,
        held,
        magnitudes,
        noise,
        delays,
        velocities,
    });
    Ok(PendingSystem { equations, kind, run })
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

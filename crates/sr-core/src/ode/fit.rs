//! One equation for each state, from one pass over the rows.

use std::time::Instant;

use sr_model::diagnostic;
use sr_model::internal::{Differential, LeftSide, SystemKind, counted, data_error, dot, quoted};
use sr_model::{Criterion, Derivative, Diagnostic, Result, Table};

use super::OdeSettings;
use super::columns::Columns;
use super::derivative::Design;
use super::rows::SchemeRows;
use super::samples::{Samples, Signal};
use super::slopes::Slopes;
use crate::backend::Devices;
use crate::data::{Library, Roles};
use crate::job::Job;
use crate::moments::Moments;
use crate::report::{Report, SystemReport};
use crate::resample;
use crate::settings::{Settings, Strategy};

/// With fewer steps from one row to the next, noise cannot be told from motion.
const FEWEST_INTERVALS: usize = 10;
/// The models of each size among which a simpler one may fit as well as the first.
const RIVALS: usize = 8;

/// Finds the equations of the states, in the table's order.
pub fn fit_ode(
    table: &Table<'_>,
    ode: &OdeSettings,
    roles: &Roles,
    library: &Library,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<SystemReport> {
    let (mut started, monitor) = (Instant::now(), devices.monitor);
    let columns = Columns::new(table, roles, ode)?;
    let mut data = columns.candidates(table, library)?;
    let samples = Samples::read(table, &columns, roles.missing, &roles.held_out)?;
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
    let starts_from_all = matches!(settings.strategy, Strategy::Full | Strategy::Backward);
    let largest =
        if starts_from_all { data.terms.len() + data.parametric.len() } else { settings.max_terms }
            + data.parameters.len();
    let design = monitor.on_cpu("derivatives", || Design::new(samples, ode.derivative, largest))?;
    let (samples, states) = (&design.samples, columns.states.len());
    let evidence = |state| Slopes {
        design: &design,
        state,
        ridge: settings.ridge,
        top: settings.top,
        candidates: 0,
        monitor,
    };
    // All states share one pass, unless each has candidates or folds of its own.
    let mut shared = None;
    if data.is_fixed_and_linear() && settings.criterion != Criterion::Cv {
        let rows =
            |scales| SchemeRows::new(samples, &design.scheme, &data.terms, 0..states, scales);
        let pass = |scales| devices.host.factor(&rows(scales), monitor);
        shared
            .insert(Moments::of_passes(data.terms.len() + states, pass)?)
            .place_faults(&evidence(0), &data.terms);
    }

    // The stop rule may choose a size that the criterion would not.
    let settings =
        &Settings { proves_every_size: true, top: settings.top.max(RIVALS), ..settings.clone() };
    data.rows = design.scheme.rows();
    data.warnings.extend(samples.warnings.iter().cloned().chain(input_warnings(&design, &columns)));
    let mut reports: Vec<Report> = Vec::new();
    for (state, name) in columns.states.iter().enumerate() {
        (data.target, data.explained) = (name.clone(), (name.clone(), LeftSide::Derivative));
        let settings = &data.learn(settings, &columns.states)?;
        let job = Job { evidence: &evidence(state), data: &data, settings, devices };
        let found = resample::find(job, |job| match &shared {
            Some(shared) => job.find_from(&shared.for_target(&data, state)?),
            None => job.find(),
        })?;
        let evidence = Slopes { candidates: found.candidates, ..evidence(state) };
        let mut report = Report::new(Job { evidence: &evidence, ..job }, found, started);
        evidence.account(&mut report);
        reports.push(report);
        started = Instant::now();
    }
    let magnitudes = samples.states().iter().map(Signal::magnitude).collect();
    let noise = reports.iter().filter_map(Report::derivative).map(Derivative::noise).collect();
    let held = [&columns.held[..], &samples.stepping].concat();
    let Columns { time, inputs, run, .. } = columns;
    let kind = SystemKind::Differential(Differential { time, inputs, held, magnitudes, noise });
    Ok(SystemReport { equations: reports, kind, run })
}

fn input_warnings(design: &Design, columns: &Columns) -> Vec<Diagnostic> {
    let samples = &design.samples;
    let warning = |(signal, noise): (&Signal, &Vec<f64>)| {
        let is_rough = dot(noise, noise) > 0.1 * signal.spread() * noise.len() as f64;
        (is_rough && columns.inputs.contains(&signal.name)).then(|| {
            diagnostic!(
                InputBetweenRows,
                "the input {} is too rough to interpolate; declare it held if it keeps each \
                 row's value until the next",
                quoted(&signal.name)
            )
        })
    };
    samples.columns.iter().zip(&design.noise).filter_map(warning).collect()
}

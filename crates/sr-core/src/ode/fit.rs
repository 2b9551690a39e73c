//! One equation for each state, from one pass over the rows.

use std::time::Instant;

use super::columns::Columns;
use super::derivative::Design;
use super::rows::{Evaluator, SchemeRows};
use super::samples::{Samples, Signal};
use super::slopes::Slopes;
use super::{Differential, OdeSettings};
use crate::backend::{Backend, Host};
use crate::data::{Dataset, Library, Roles};
use crate::error::{Result, data_error};
use crate::linalg::dot;
use crate::model::LeftSide;
use crate::moments::Moments;
use crate::monitor::Monitor;
use crate::problem::Problem;
use crate::report::conclude_on;
use crate::settings::{Settings, Strategy};
use crate::strategy::select;
use crate::system::{Kind, SystemReport};
use crate::table::Table;
use crate::term::Term;
use crate::text::{counted, quoted};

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
    (host, backend): (&dyn Host, &dyn Backend),
    monitor: &Monitor,
) -> Result<SystemReport> {
    let mut started = Instant::now();
    let columns = Columns::new(table, roles, ode)?;
    let terms = columns.terms(table, library)?;
    let samples = Samples::read(table, &columns, roles.missing)?;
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
    let largest = if starts_from_all { terms.len() } else { settings.max_terms };
    let design = monitor.on_cpu("derivatives", || Design::new(samples, ode.derivative, largest))?;
    let (samples, states) = (&design.samples, columns.states.len());
    let pass = |scales| {
        host.factor(&SchemeRows::new(samples, &design.scheme, &terms, 0..states, scales), monitor)
    };
    let mut shared = Moments::of_passes(terms.len() + states, pass)?;
    for (term, fault) in terms.iter().zip(&mut shared.factor.survey.first_fault) {
        *fault = fault.map(|row| samples.rows[first_fault(&design, term, row)]);
    }

    // The stop rule may choose a size that the criterion would not.
    let top = settings.top;
    let settings = &Settings { proves_every_size: true, top: top.max(RIVALS), ..settings.clone() };
    let mut data = Dataset::derived(table, terms, design.scheme.rows());
    data.warnings.extend(samples.warnings.iter().cloned().chain(input_warnings(&design, &columns)));
    let mut reports = Vec::new();
    for (state, name) in columns.states.iter().enumerate() {
        (data.target, data.explained) = (name.clone(), (name.clone(), LeftSide::Derivative));
        let moments = shared.for_target(&data, state)?;
        let problem = Problem::of_moments(&data, &moments, settings.intercept, settings.ridge)?;
        let outcome = select(&problem, settings, backend, monitor)?;
        let evidence = Slopes {
            design: &design,
            state,
            ridge: settings.ridge,
            top,
            candidates: problem.candidates,
            monitor,
        };
        let mut report =
            conclude_on(&evidence, &data, &problem, outcome, settings, monitor, started)?;
        evidence.account(&mut report);
        reports.push(report);
        started = Instant::now();
    }
    let magnitudes = samples.states().iter().map(Signal::magnitude).collect();
    let held = [&columns.held[..], &samples.stepping].concat();
    let Columns { time, inputs, run, .. } = columns;
    let kind = Kind::Differential(Differential { time, inputs, held, magnitudes });
    Ok(SystemReport { equations: reports, kind, run })
}

/// The first sample on which `term` is not finite, or else the first of the row that overflowed.
fn first_fault(design: &Design, term: &Term, row: usize) -> usize {
    let values = Evaluator::new(&design.samples, std::slice::from_ref(term)).sum(&[1.0], None);
    let first = design.scheme.spans[row].samples.start;
    first + values[first..].iter().position(|value| !value.is_finite()).unwrap_or(0)
}

fn input_warnings(design: &Design, columns: &Columns) -> Vec<String> {
    let samples = &design.samples;
    let warning = |(signal, noise): (&Signal, &Vec<f64>)| {
        let is_rough = dot(noise, noise) > 0.1 * signal.spread() * noise.len() as f64;
        (is_rough && columns.inputs.contains(&signal.name)).then(|| {
            format!(
                "the input {} is too rough to interpolate; declare it held if it keeps each \
                 row's value until the next",
                quoted(&signal.name)
            )
        })
    };
    samples.columns.iter().zip(&design.noise).filter_map(warning).collect()
}

//! A search over forms with constants inside them, seeded by the searches among candidates.

mod islands;

use std::sync::Mutex;

use sr_forms::internal::{Archipelago, Brief, Discovery, Loss, ShapeCheck};
use sr_model::internal::{LeftSide, Term, Variable, data_error, range_of};
use sr_model::{Diagnostic, DiagnosticCode, ErrorKind, Errors, Model, Result};

use self::islands::Voyage;
pub(crate) use self::islands::serve_islands;
use super::sampled::{form_rows, some_rows};
use crate::backend::Devices;
use crate::estimate::{SearchResult, constant_names, estimate_laws, leaders};
use crate::library::{Buckingham, Candidates, FormSpace, Generation};
use crate::run::lock;
use crate::select::Job;
use crate::settings::{Intercept, Rule, Screening, Settings, Strategy};

/// The share of the usual budget after which a search that has no exact law asks the generator.
const PRELUDE: f64 = 0.15;
/// Under a smaller effort, that request would take far longer than the search.
const LEAST_EFFORT_TO_GENERATE: f64 = 0.035;
/// The rows, the largest model, and the samples times terms of a pass, of that request.
const GENERATOR_ROWS: usize = 200;
const GENERATOR_TERMS: usize = 4;
const GENERATOR_WORK: usize = 10_000_000;
/// Under `auto`, a target whose sizes differ by no greater factor has absolute errors, since the
/// likelihood could hardly tell.
const NARROW_TARGET: f64 = 2.0;

/// The rows on which the dominant group is sought.
const DOMINANT_ROWS: usize = 256;

/// A search among candidates.
type Seeder<'a> = &'a (dyn Fn(Job<'_>) -> Result<SearchResult> + Sync);

/// The best law of each complexity that is the scale of `groups` times a function of them, unless none varies.
pub(crate) fn discover_similar(
    job: Job<'_>,
    space: &FormSpace,
    groups: &Buckingham,
) -> Result<Option<SearchResult>> {
    let Job { rows, settings, devices, .. } = job;
    let terms = [vec![Term::ONE, groups.scale()], groups.groups()].concat();
    let suited = groups.suited_to(&some_rows(job, DOMINANT_ROWS)?.matrix(&terms));
    let groups = suited.as_ref().unwrap_or(groups);
    let (sample, columns) = form_rows(job, &groups.groups(), &[], &groups.scale())?;
    if columns.is_empty() {
        return Ok(None);
    }
    // A term that is forbidden is known only once it is multiplied out.
    let brief = Brief {
        forbidden: Vec::new(),
        ..brief(job, space, &columns, &groups.scale(), &sample.target)
    };
    let mut discovery =
        Discovery::new(Archipelago::new(sample, brief, settings.effort.min(1.0), settings.seed));
    let mut voyage = Voyage::new(devices, None);
    voyage.sail(&mut discovery, 1.0)?;
    voyage.explore(&mut discovery, settings)?;
    let front = voyage.front(discovery, rows.info().count, settings)?;
    devices
        .monitor
        .on_cpu("refit", || estimate_laws(job, front, &columns, Some(groups), voyage.tally))
        .map(Some)
}

/// The best law of each complexity. The `known` ones are among its starts.
pub(crate) fn discover(
    job: Job<'_>,
    space: &FormSpace,
    seeder: Seeder<'_>,
    known: &[Model],
) -> Result<SearchResult> {
    let Job { rows, candidates, settings, devices } = job;
    let plain =
        &Candidates { forms: None, rules: candidates.rules.relaxed(), ..candidates.clone() };
    let for_seeds = &Settings { min_terms: 1, proves_every_size: false, ..settings.clone() };
    let seeding = Job { candidates: plain, settings: for_seeds, ..job };
    let first = seeder(seeding)?;
    let constant = (settings.intercept == Intercept::Always).then_some(Term::ONE);
    let forced: Vec<Term> =
        constant.into_iter().chain(candidates.rules.forced.iter().cloned()).collect();
    let (sample, columns) = form_rows(
        job,
        &Vec::from_iter(space.variables.iter().cloned().map(Term::Variable)),
        &forced,
        &Term::ONE,
    )?;
    if columns.len() == forced.len() {
        return Err(data_error(format!(
            "{} has no feature that varies, and so no law to discover",
            rows.info().title
        )));
    }
    let brief = brief(job, space, &columns, &Term::ONE, &sample.target);
    let mut discovery =
        Discovery::new(Archipelago::new(sample, brief, settings.effort.min(1.0), settings.seed));
    discovery.seed(&[sums(&first.models), sums(known)].concat(), &columns);
    let names = constant_names(job)?;
    let mut voyage = Voyage::new(devices, Some((&columns, &names)));
    voyage.sail(&mut discovery, PRELUDE)?;
    let may_generate =
        candidates.generation.is_none() && settings.effort >= LEAST_EFFORT_TO_GENERATE;
    if may_generate && !discovery.is_exact() {
        // Much of the generator's work is for one thread, so the search goes on beside it.
        let held = job.held()?;
        let (sailing, found) =
            (Mutex::new((&mut voyage, &mut discovery, Ok(()))), Mutex::new(Ok(Vec::new())));
        devices.host.spread(2, &|task| match task {
            0 => {
                let (voyage, discovery, outcome) = &mut *lock(&sailing);
                *outcome = voyage.sail(discovery, 2.0 * PRELUDE);
            }
            _ => {
                let job = Job { rows: held, candidates: plain, settings: for_seeds, devices };
                *lock(&found) = generated(job, space, seeder);
            }
        })?;
        lock(&sailing).2.clone()?;
        discovery.seed(&lock(&found).clone()?, &columns);
    }
    voyage.sail(&mut discovery, 1.0)?;
    voyage.explore(&mut discovery, settings)?;
    let front = voyage.front(discovery, rows.info().count, settings)?;
    let mut result = devices
        .monitor
        .on_cpu("refit", || estimate_laws(job, front, &columns, None, voyage.tally))?;
    let is_of_columns = |warning: &Diagnostic| warning.code() == DiagnosticCode::UnusedColumn;
    result.warnings.extend(first.warnings.into_iter().filter(is_of_columns));
    Ok(result)
}

fn brief<'a>(
    job: Job<'_>,
    space: &'a FormSpace,
    columns: &'a [Term],
    scale: &Term,
    target: &[f64],
) -> Brief<'a> {
    let (Job { candidates, settings, .. }, info) = (job, job.rows.info());
    let [least, most] = range_of(&target.iter().map(|y| y.abs()).collect::<Vec<_>>());
    let may_be_relative =
        info.left == LeftSide::Value && info.weights.is_none() && most > NARROW_TARGET * least;
    let losses = match settings.errors {
        Errors::Relative => vec![Loss::Relative],
        Errors::Auto if may_be_relative => vec![Loss::Absolute, Loss::Relative],
        _ => vec![Loss::Absolute],
    };
    // A constant that is forced is a column of its own.
    let mut forbidden: Vec<Term> =
        (settings.intercept != Intercept::Auto).then_some(Term::ONE).into_iter().collect();
    let mut most_complexity = u32::MAX;
    for rule in &candidates.rules.rules {
        match rule {
            Rule::Forbid(term) => forbidden.push(term.clone()),
            Rule::MaxComplexity(most) => most_complexity = most_complexity.min(*most),
            _ => {}
        }
    }
    let shape = candidates.rules.probes.as_ref().map(|probes| {
        let values = probes.evaluate(&Vec::from_iter(columns.iter().chain([scale])));
        let point =
            |row: usize| (0..values.columns()).map(|column| values[(row, column)]).collect();
        ShapeCheck { shape: probes.shape.clone(), points: (0..values.rows()).map(point).collect() }
    });
    Brief {
        shape,
        columns,
        functions: &space.functions,
        extremes: &space.extremes,
        losses,
        forbidden,
        most_terms: settings.max_terms,
        most_complexity,
    }
}

/// The right side of the best model of each size.
fn sums(models: &[Model]) -> Vec<Term> {
    let sum = |model: &Model| {
        Term::combination(model.coefficients.iter().copied().zip(model.terms.iter().cloned()))
    };
    leaders(models).map(|at| sum(&models[at])).collect()
}

/// What a short run of the generator finds: long products and differences, which have no constants
/// that could lead a search over forms to them.
fn generated(job: Job<'_>, space: &FormSpace, seeder: Seeder<'_>) -> Result<Vec<Term>> {
    let Job { candidates, settings, devices, .. } = job;
    let has_numbers =
        space.variables.iter().any(|variable| !matches!(variable, Variable::Indicator { .. }));
    if !has_numbers || devices.monitor.is_stopped() {
        return Ok(Vec::new());
    }
    let generation = Generation {
        pass_work: GENERATOR_WORK,
        ..Generation::new(2, Screening::Sis, &space.variables, Vec::new())?
    };
    let candidates = &Candidates {
        generation: Some(generation),
        parametric: Vec::new(),
        parameters: Vec::new(),
        ..candidates.clone()
    };
    let max_terms = settings.max_terms.min(GENERATOR_TERMS).max(candidates.forced(settings));
    let (rows, settings) = (
        &*some_rows(job, GENERATOR_ROWS)?,
        &Settings { max_terms, strategy: Strategy::Auto, ..settings.clone() },
    );
    let found = devices.monitor.aside(|monitor| {
        seeder(Job { rows, candidates, settings, devices: Devices { monitor, ..devices } })
    });
    // A few rows may hold nothing to fit, and the search then does without.
    let mut sums = match found {
        Err(cause) if matches!(cause.kind(), ErrorKind::Data | ErrorKind::Cancelled) => Vec::new(),
        found => sums(&found?.models),
    };
    sums.retain(|sum| has_only(sum, space));
    Ok(sums)
}

/// Whether `term` has no function that the user has left out.
fn has_only(term: &Term, space: &FormSpace) -> bool {
    use sr_model::internal::Unary::{Neg, Sqrt};
    match term {
        Term::Unary(function, x) => {
            (matches!(function, Neg | Sqrt) || space.functions.contains(function))
                && has_only(x, space)
        }
        Term::Binary(_, a, b) => has_only(a, space) && has_only(b, space),
        _ => true,
    }
}

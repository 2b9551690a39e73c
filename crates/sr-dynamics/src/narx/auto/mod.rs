//! The choice of lags, dead time, terms and size by free runs of the record itself.

mod contest;
mod scoring;
mod settings;
mod trials;

use sr_core::Intercept;
use sr_core::internal::{
    Devices, Monitor, PendingReport, Recipe, RowSource, Settings, SharedFactor, SizeChoice,
    fit_parts,
};
use sr_model::internal::{Term, Variable, norm, range_of, setting_error, size_penalty};
use sr_model::{Criterion, Model, Result, Table, diagnostic};

use self::contest::Contest;
use self::scoring::Entry;
use self::settings::Signals;
use super::coupling::Coupling;
use super::dead_time::dead_times;
use super::fit::{NarxSettings, Searched};
use super::lags::{LagList, Lags};
use super::record::{Record, moments};
use super::refinement::{describe_refined, limits_of, recount};
use super::rows::{LaggedRows, read_rows};
use crate::report::PendingSystem;

/// The default of `max_terms` under `auto`.
pub const AUTO_MAX_TERMS: usize = 40;
/// The outputs and the numeric inputs together.
const MOST_SIGNALS: usize = 12;

fn check(narx: &NarxSettings, recipe: &Recipe, settings: &Settings) -> Result<()> {
    let usual = Lags::new(narx.lags.outputs.clone());
    let refusals = [
        (
            narx.lags != usual || recipe.library.monomial_degree() != 2,
            "it chooses the lags and the degree itself",
        ),
        (
            !recipe.library.is_fixed_and_linear(),
            "it takes no formula, parameters, generated terms or discovery",
        ),
        (narx.noise.is_some(), "it refines on the free run, in place of extended least squares"),
        (
            settings.criterion == Criterion::Cv || settings.bootstrap > 0,
            "it holds rows out by itself, and takes no cv or bootstrap",
        ),
    ];
    refusals
        .into_iter()
        .find(|(is_refused, _)| *is_refused)
        .map_or(Ok(()), |(_, message)| Err(setting_error("auto", message)))
}

/// The signals of the equation of `output`.
fn signals<'a>(
    record: &Record<'_>,
    output: &'a str,
    outputs: &'a [String],
    inputs: &'a [String],
    devices: Devices<'_>,
) -> Result<Signals<'a>> {
    let starts = |(input, dead_time): (&'a String, usize)| {
        let first = usize::from(!Coupling::of(record, output, input).allows_present());
        (input.as_str(), [if dead_time > 2 { dead_time } else { first }, first])
    };
    let inputs =
        inputs.iter().zip(dead_times(record, output, inputs, devices)?).map(starts).collect();
    // Lags must leave most of each recording.
    let longest =
        record.spans.iter().map(|rows| rows.len().pow(2)).sum::<usize>() / record.len().max(1) / 4;
    let others = outputs.iter().map(String::as_str).filter(|&other| other != output).collect();
    Ok(Signals { output, others, inputs, rows: record.len(), longest })
}

/// Makes the `finalists` the models of `pending`, and chooses the first.
fn report(
    pending: &mut PendingReport,
    finalists: Vec<Entry>,
    contest: &Contest<'_>,
    criterion: Criterion,
) -> SizeChoice {
    let (record, result) = (contest.record, &mut pending.result);
    let finished = |Entry { mut model, is_refined, held_out, .. }: Entry| {
        match is_refined {
            true => describe_refined(record, std::slice::from_mut(&mut model), &[contest.rules]),
            false => recount(record, &mut model),
        }
        let rows = model.rows as f64;
        model.score = rows * (model.rss / rows).ln()
            + size_penalty(criterion, model.size(), 0, model.rows, result.candidates);
        model.validation_rrse = Some(held_out.sqrt() / moments(&record.values(&model.target))[1])
            .filter(|rrse| !rrse.is_nan());
        let range =
            |name: &str| record.table.numbers(name).ok().map(|_| range_of(record.column(name)));
        model.ranges = model.columns().into_iter().map(range).collect();
        model
    };
    let mut models: Vec<(usize, Model)> = finalists.into_iter().map(finished).enumerate().collect();
    models.sort_by_key(|(rank, model)| (model.size(), *rank));
    let mut warnings = Vec::new();
    if contest.devices.monitor.is_stopped() {
        result.interrupt(diagnostic!(
            Interrupted,
            "not every setting was fitted and run, so a better model may exist"
        ));
    } else if models.is_empty() {
        warnings.push(diagnostic!(NoModel, "no model could be run"));
    }
    let best = models.iter().position(|(rank, _)| *rank == 0).unwrap_or_else(|| result.favourite());
    if !models.is_empty() {
        result.replace(models.into_iter().map(|(_, model)| model).collect());
    }
    SizeChoice { best, overrules: true, warnings, ..SizeChoice::default() }
}

/// Finds the equation of each output among those of many settings, which share one pass over the rows.
pub(super) fn search<'a>(
    table: &'a Table<'a>,
    narx: &NarxSettings,
    recipe: &Recipe,
    settings: &Settings,
    held_out: &[bool],
    devices: Devices<'_>,
) -> Result<Searched<'a>> {
    check(narx, recipe, settings)?;
    let (recipe, one) = (
        &Recipe { library: recipe.library.clone().degree(1), ..recipe.clone() },
        LagList::new([1]),
    );
    let mut lags = Lags { of_outputs: one.clone(), of_inputs: one, ..narx.lags.clone() };
    let LaggedRows { rows, inputs, .. } =
        read_rows(table, recipe, &lags, narx.time.as_deref(), held_out)?;
    let (record, outputs) = (Record::new(table, &rows), &rows.info().outputs);
    if outputs.len() + inputs.len() > MOST_SIGNALS {
        let count = outputs.len() + inputs.len();
        return Err(setting_error(
            "auto",
            format!("there are {count} outputs and inputs, and it takes at most {MOST_SIGNALS}"),
        ));
    }
    let all = outputs
        .iter()
        .map(|output| signals(&record, output, outputs, &inputs, devices))
        .collect::<Result<Vec<_>>>()?;

    let order = all[0].orders().last().unwrap_or(1);
    lags.of_outputs = LagList::new(1..=order);
    for (place, input) in inputs.iter().enumerate() {
        let windows = all
            .iter()
            .flat_map(|signals| signals.inputs[place].1)
            .flat_map(|start| settings::window(start, order));
        lags.of_columns.push((input.clone(), LagList::new(windows)));
    }
    let mut read = read_rows(table, recipe, &lags, narx.time.as_deref(), held_out)?;
    let is_given = |&at: &usize| {
        !matches!(read.candidates.plain_terms()[at], Term::Variable(Variable::Lag { .. }))
    };
    let given: Vec<usize> = (1..read.candidates.plain_terms().len()).filter(is_given).collect();
    let parts = Vec::from_iter(
        all.iter().map(|signals| signals.parts(&mut read.candidates, &given, settings.strategy)),
    );
    let (record, limits) =
        (Record::new(table, &read.rows), limits_of(table, outputs, &narx.limits)?);
    let (mut equations, mut rules, mut shared) = (Vec::new(), Vec::new(), SharedFactor::default());
    for ((output, parts), limits) in outputs.iter().zip(&parts).zip(limits) {
        read.rows.set_target(output);
        let (models, mut pending) =
            fit_parts(&read.rows, &mut read.candidates, parts, settings, devices, &mut shared)?;
        let is_ruled = read.candidates.have_rules() || settings.intercept == Intercept::Always;
        let fewest_terms = if is_ruled { usize::MAX } else { settings.min_terms };
        let contest = Contest {
            record: &record,
            output,
            inputs: &inputs,
            rules: &read.candidates,
            limits,
            must_refine: narx.refines,
            fewest_terms,
            variance: moments(&record.values(output))[1].powi(2),
            devices,
        };
        let choice = report(&mut pending, contest.run(&models)?, &contest, settings.criterion);
        pending.seconds += devices.monitor.lap();
        equations.push((pending, choice));
        rules.push(read.candidates.rules_only());
    }

    Ok(Searched {
        equations,
        rules,
        record,
        max_lag: 0,
        inputs: read.inputs,
        sampling: read.sampling,
        warnings: Vec::new(),
    })
}

/// Each equation was chosen with the other outputs as measured. This takes other finalists wherever the
/// equations then run clearly better together.
pub(super) fn reconcile(system: &mut PendingSystem, record: &Record<'_>, monitor: &Monitor) {
    const CLEARLY: f64 = 0.7;
    let error = |choice: &[usize]| {
        let models = system.system(choice).equations;
        let share = |(errors, model): (&Vec<f64>, &Model)| {
            (norm(errors) / moments(&record.values(&model.target))[1]).powi(2)
        };
        record
            .free_errors(&models)
            .map_or(f64::INFINITY, |all| all.iter().zip(&models).map(share).sum())
    };
    let rivals = |output: usize| &system.equations[output].0.result.models;
    let (outputs, mut choice) = (system.equations.len(), system.chosen());
    // Equations that read no other output cannot upset each other.
    let alone = |output: usize| {
        let is_alone = |&at: &usize| {
            (0..outputs).all(|other| {
                other == output
                    || !rivals(output)[at]
                        .terms
                        .iter()
                        .any(|term| term.reads(&rivals(other)[0].target))
            })
        };
        let error = |at: &usize| rivals(output)[*at].validation_rrse.unwrap_or(f64::INFINITY);
        (0..rivals(output).len())
            .filter(is_alone)
            .min_by(|a, b| error(a).total_cmp(&error(b)))
            .unwrap_or(choice[output])
    };
    let (apart, mut least) = (Vec::from_iter((0..outputs).map(alone)), error(&choice));
    let changes = (0..2 * outputs).flat_map(|turn| {
        (0..rivals(turn % outputs).len()).map(move |at| Some((turn % outputs, at)))
    });
    for change in [None].into_iter().chain(changes).take_while(|_| !monitor.is_stopped()) {
        let mut trial = if change.is_some() { choice.clone() } else { apart.clone() };
        change.into_iter().for_each(|(output, at)| trial[output] = at);
        if let error @ ..f64::INFINITY = error(&trial)
            && error < CLEARLY * least
        {
            (choice, least) = (trial, error);
        }
    }
    system.equations.iter_mut().zip(choice).for_each(|((_, chosen), best)| chosen.best = best);
}

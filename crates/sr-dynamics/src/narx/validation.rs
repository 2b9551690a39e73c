//! The choice of sizes by free runs on a second table.

use sr_core::internal::{Monitor, SizeChoice, leaders};
use sr_model::internal::{data_error, quoted};
use sr_model::{Diagnostic, ErrorKind, Model, Prediction, Result, System, Table, diagnostic};

use crate::report::PendingSystem;

/// Errors that agree this closely are a tie, which the smaller model wins.
const TIE: f64 = 1e-9;

/// Makes each equation's choice the model that runs best on `table`. Only the leader of each size is a
/// rival, unless the models are `finalists`.
///
/// The outputs run together, so their mean squared RRSE decides. From the best of the
/// criterion's choice and of equal sizes, one equation changes at a time until none gains.
pub(super) fn choose_by_free_runs(
    system: &mut PendingSystem,
    table: &Table<'_>,
    finalists: bool,
    monitor: &Monitor,
) -> Result<()> {
    match run_all_sizes(system, table, finalists, monitor) {
        Err(stop) if stop.kind() == ErrorKind::Cancelled => {
            let warning = diagnostic!(
                Interrupted,
                "the free runs were not finished, so the criterion chose the size"
            );
            system
                .equations
                .iter_mut()
                .for_each(|(pending, _)| pending.result.interrupt(warning.clone()));
            Ok(())
        }
        outcome => outcome,
    }
}

fn run_all_sizes(
    system: &mut PendingSystem,
    table: &Table<'_>,
    finalists: bool,
    monitor: &Monitor,
) -> Result<()> {
    let models = system.equations.iter().map(|(pending, _)| &pending.result.models);
    let rivals_among = |models: &Vec<Model>| match finalists {
        true => (0..models.len()).collect(),
        false => leaders(models).collect(),
    };
    let rivals: Vec<Vec<usize>> = models.map(rivals_among).collect();
    let errors = |choice: &[usize]| {
        monitor.check().and_then(|()| free_run_errors(&system.system(choice), table))
    };
    let total = |errors: &[f64]| errors.iter().map(|error| error * error).sum::<f64>().sqrt();
    let improves = |error: f64, least: f64| error * (1.0 + TIE) + TIE * 1e-3 < least;

    let (mut choice, mut least) = (system.chosen(), f64::INFINITY);
    let equal_sizes = (0..rivals.iter().map(Vec::len).max().unwrap_or(0))
        .map(|rank| rivals.iter().map(|places| places[rank.min(places.len() - 1)]).collect());
    for start in equal_sizes.chain([choice.clone()]) {
        let error = total(&errors(&start)?);
        if improves(error, least) {
            (choice, least) = (start, error);
        }
    }
    // The last round changes nothing, so it tries each model beside the others' final ones.
    let (mut tried, mut changed) = (Vec::new(), true);
    while std::mem::take(&mut changed) {
        tried.clear();
        for (output, places) in rivals.iter().enumerate() {
            for &at in places {
                let mut trial = choice.clone();
                trial[output] = at;
                let errors = errors(&trial)?;
                tried.push((output, at, errors[output]));
                if improves(total(&errors), least) {
                    (choice, least, changed) = (trial, total(&errors), true);
                }
            }
        }
    }
    if least.is_infinite() {
        return Err(data_error(format!("{}: the free run of every size diverges", table.title())));
    }

    let run = system.system(&choice).simulate(table)?;
    let reworded = |warning: &Diagnostic| warning.reworded(format!("in validation: {warning}"));
    for (output, at, error) in tried {
        let (pending, _) = &mut system.equations[output];
        pending.result.models[at].validation_rrse = Some(error);
    }
    for ((pending, chosen), best) in system.equations.iter_mut().zip(choice) {
        let warnings = run.diagnostics().iter().map(reworded).collect();
        *chosen = SizeChoice { best, overrules: true, warnings, ..SizeChoice::default() };
        pending.result.conclusive = false;
    }
    Ok(())
}

/// Each output's RRSE, which is infinite if the run diverges.
pub(super) fn free_run_errors(system: &System, table: &Table<'_>) -> Result<Vec<f64>> {
    let simulation = system.simulate(table)?;
    let error = |(name, prediction): (&str, &Prediction)| match prediction.rrse() {
        _ if simulation.diverged_at().is_some() => Ok(f64::INFINITY),
        Some(rrse) if !rrse.is_nan() => Ok(rrse),
        _ => Err(data_error(format!(
            "{} cannot validate: it needs measurements of {} that vary, beyond the initial values",
            table.title(),
            quoted(name)
        ))),
    };
    simulation.outputs().map(error).collect()
}

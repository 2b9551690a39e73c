//! What a finalist does where it was not fitted: on rows that are held out, under other inputs, and from another start.

use sr_core::internal::{Candidates, Monitor};
use sr_model::internal::{dot, medians};
use sr_model::{Result, Table};

use super::scoring::Entry;
use crate::narx::output_error::OutputError;
use crate::narx::record::{Record, moments};

const FOLDS: usize = 4;
/// The steps of refinement without each fold.
const STEPS: usize = 4;
/// A fold with the record's only large excursion fails most models, and must not decide alone. So its squared
/// error counts up to this multiple of the whole record's.
const WORST_FOLD: f64 = 30.0;
/// How much larger the other inputs are.
const ENLARGEMENT: f64 = 1.1;
/// How far the other start lies towards the mean, in deviations of the output.
const SHIFT: f64 = 0.5;

/// The mean squared error of the runs on each fold, with the coefficients of the others.
pub(super) fn held_out(
    record: &Record<'_>,
    entry: &Entry,
    rules: &Candidates,
    monitor: &Monitor,
) -> f64 {
    let (models, rules, rows) =
        (std::slice::from_ref(&entry.model), [rules], Vec::from_iter(record.rows()));
    let of_fold = |fold: usize| {
        let places = rows.len() * fold / FOLDS..rows.len() * (fold + 1) / FOLDS;
        let problem = OutputError::new(record, models, &rules)
            .blind_to(rows[places.start]..rows[places.end.max(1) - 1] + 1);
        let refitted = match entry.is_refined {
            true => problem.refined(models, STEPS, monitor),
            false => problem.least_squares(models),
        };
        let errors = refitted.and_then(|models| record.free_errors(&models));
        errors.map_or(f64::INFINITY, |all| {
            dot(&all[0][places.clone()], &all[0][places.clone()]) / places.len().max(1) as f64
        })
    };
    (0..FOLDS).map(|fold| of_fold(fold).min(WORST_FOLD * entry.own)).sum::<f64>() / FOLDS as f64
}

/// The table with another start of the `output`.
pub(super) fn other_start<'a>(record: &Record<'a>, output: &str) -> Result<Table<'a>> {
    let given = record.values(output);
    let [mean, deviation] = moments(&given);
    let shift = (SHIFT * deviation).copysign(mean - given.first().unwrap_or(&mean));
    record
        .table
        .view()
        .replaced(output, record.column(output).iter().map(|value| value + shift).collect())
}

/// By how much the last error of a run differs if it has `another` start.
///
/// A model can hide an offset in an integrator that the plant lacks. It then keeps the difference, and others forget it.
pub(super) fn memory(record: &Record<'_>, another: &Record<'_>, entry: &Entry) -> Option<Vec<f64>> {
    let last_error =
        |record: &Record<'_>| record.free_errors(std::slice::from_ref(&entry.model))?.pop()?.pop();
    Some(vec![last_error(another)? - last_error(record)?])
}

/// The table with each input reversed in time, and a little larger.
pub(super) fn other_inputs<'a>(record: &Record<'a>, inputs: &[String]) -> Result<Table<'a>> {
    let mut table = record.table.view();
    for name in inputs {
        let (given, mut values) = (record.values(name), record.column(name).to_vec());
        let [mean, _] = moments(&given);
        for (row, value) in record.rows().zip(given.iter().rev()) {
            values[row] = mean + ENLARGEMENT * (value - mean);
        }
        table = table.replaced(name, values)?;
    }
    Ok(table)
}

/// The mean squared distance of each run from the median of all. A run that diverged is `None`.
pub(super) fn dissent(runs: &[Option<Vec<f64>>], rows: usize) -> Vec<f64> {
    let median = |row: usize| {
        let mut values = Vec::from_iter(runs.iter().flatten().map(|run| run[row]));
        medians(&mut values).map_or(0.0, |[lower, upper]| lower.midpoint(upper))
    };
    let consensus = Vec::from_iter((0..rows).map(median));
    let distance = |run: &Vec<f64>| {
        run.iter().zip(&consensus).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / rows as f64
    };
    runs.iter().map(|run| run.as_ref().map_or(f64::INFINITY, distance)).collect()
}

/// The place of the criterion's favourite, if it leaves white noise and runs about as well as the first of `ranked`
/// with no more terms. Under such noise one step tells terms apart far better than a run does.
pub(super) fn sufficient(record: &Record<'_>, ranked: &[Entry]) -> Option<usize> {
    let plain = ranked.iter().enumerate().filter(|(_, entry)| !entry.is_refined);
    let (place, entry) = plain.min_by(|a, b| a.1.model.score().total_cmp(&b.1.model.score()))?;
    let errors = record.step_errors(&entry.model);
    let limit = 3.0 * dot(&errors, &errors) / (errors.len() as f64).sqrt();
    let is_white = (1..errors.len().min(11))
        .all(|lag| dot(&errors[lag..], &errors[..errors.len() - lag]).abs() < limit);
    (is_white
        && entry.model.size() <= ranked[0].model.size()
        && entry.error() < 1.5 * ranked[0].error())
    .then_some(place)
}

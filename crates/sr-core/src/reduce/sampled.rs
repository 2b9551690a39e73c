//! Some of the rows in random order, for work whose cost must not grow with the table.

use fastrand::Rng;
use sr_forms::internal::{MOST_ROWS, Rows};
use sr_model::Result;
use sr_model::internal::{Term, range_of};

use crate::rows::{HeldRows, Mixing, RawColumns, variables_of};
use crate::select::Job;

/// A window of more samples is summed in this many blocks, which costs less than its noise does.
const WIDEST_EXACT: usize = 12;
const BLOCKS: usize = 6;
/// The most points of all rows together.
const MOST_POINTS: usize = 3 * MOST_ROWS;

/// At most `count` of the rows of `job`.
pub(super) fn some_rows(job: Job<'_>, count: usize) -> Result<Box<dyn HeldRows + '_>> {
    let all = job.rows.info().count as u32;
    let mut rows = Rng::with_seed(job.settings.seed).choose_multiple(0..all, count);
    rows.sort_unstable();
    Ok(job.held()?.pick(&rows))
}

/// A weight, and the samples whose mean by these shares stands for a part of a row.
type Part = (f64, Vec<(usize, f64)>);

/// The parts of each row.
fn parts(raw: &RawColumns) -> Vec<Vec<Part>> {
    let window = |(first, weights): &(usize, Vec<f64>)| {
        let used: Vec<(usize, f64)> =
            (*first..).zip(weights.iter().copied()).filter(|&(_, weight)| weight != 0.0).collect();
        let count = if used.len() > WIDEST_EXACT { BLOCKS } else { used.len() };
        // The quadrature adds slight weights at the ends, so blocks are cut by weight too.
        let total: f64 = used.iter().map(|(_, weight)| weight.abs().sqrt()).sum();
        let (mut blocks, mut passed) = (vec![Vec::new(); count], 0.0);
        for (place, &(sample, weight)) in used.iter().enumerate() {
            let by_weight = ((passed + weight.abs().sqrt() / 2.0) / total * count as f64) as usize;
            blocks[if count == used.len() { place } else { by_weight.min(count - 1) }]
                .push((sample, weight));
            passed += weight.abs().sqrt();
        }
        let part = |block: Vec<(usize, f64)>| {
            let (sum, size): (f64, f64) = (
                block.iter().map(|(_, weight)| weight).sum(),
                block.iter().map(|(_, weight)| weight.abs()).sum(),
            );
            let share = |weight: f64| {
                if sum.abs() > size / 2.0 { weight / sum } else { weight.abs() / size }
            };
            (sum, block.iter().map(|&(sample, weight)| (sample, share(weight))).collect())
        };
        blocks.into_iter().filter(|block| !block.is_empty()).map(part).collect()
    };
    match &raw.mixing {
        Mixing::Plain => (0..raw.rows).map(|row| vec![(1.0, vec![(row, 1.0)])]).collect(),
        Mixing::Weighted(roots) => {
            roots.iter().enumerate().map(|(row, &root)| vec![(root, vec![(row, 1.0)])]).collect()
        }
        Mixing::Windows(windows) => windows.iter().map(window).collect(),
    }
}

/// The rows that forms are fitted to, and what their columns hold: those of the `features` that
/// vary there, and then the `forced` terms. Every form is multiplied by the `scale`.
pub(super) fn form_rows(
    job: Job<'_>,
    features: &[Term],
    forced: &[Term],
    scale: &Term,
) -> Result<(Rows, Vec<Term>)> {
    let source = some_rows(job, MOST_ROWS)?;
    let raw = source.raw(variables_of(features.iter().chain(forced).chain([scale])));
    let mut rows: Vec<_> = parts(&raw)
        .into_iter()
        .zip(source.matrix(&[]).column(0).to_vec())
        .filter(|(parts, _)| !parts.is_empty())
        .collect();
    Rng::with_seed(job.settings.seed).shuffle(&mut rows);
    let depth = rows.iter().map(|(parts, _)| parts.len()).max().unwrap_or(1);
    rows.truncate(MOST_POINTS / depth);
    // A row of fewer parts repeats its last, without weight.
    let points = || {
        rows.iter().flat_map(|(parts, _)| {
            (0..depth).map(|at| {
                (parts.get(at).map_or(0.0, |part| part.0), &parts[at.min(parts.len() - 1)].1)
            })
        })
    };
    let column = |values: &Vec<f64>| {
        points()
            .map(|(_, shares)| shares.iter().map(|&(sample, share)| share * values[sample]).sum())
            .collect()
    };
    let on_points = RawColumns {
        values: raw.values.iter().map(column).collect(),
        variables: raw.variables.clone(),
        rows: rows.len() * depth,
        mixing: Mixing::Plain,
    };

    let (mut terms, mut columns, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
    let values = on_points.evaluate(&[features, forced, std::slice::from_ref(scale)].concat());
    for (place, term) in features.iter().chain(forced).enumerate() {
        let mut values = values.column(place)[..on_points.rows].to_vec();
        let variable = match term {
            Term::Variable(variable) if place < features.len() => Some(variable),
            _ => None,
        };
        let [low, high] = variable
            .and_then(|variable| job.rows.range(variable.column()))
            .unwrap_or_else(|| range_of(&values));
        values.iter_mut().for_each(|value| *value = value.max(low).min(high));
        // A product that should be constant varies by its rounding.
        let slack = if variable.is_some() { 0.0 } else { 1e-12 * values[0].abs() };
        if place >= features.len() || values.iter().any(|value| (value - values[0]).abs() > slack) {
            terms.push(term.clone());
            columns.push(values);
            ranges.push([low, high]);
        }
    }
    let (weights, target) = (
        points()
            .zip(values.column(values.columns() - 1))
            .map(|((weight, _), scale)| weight * scale)
            .collect(),
        rows.iter().map(|(_, y)| *y).collect(),
    );
    Ok((
        Rows {
            columns,
            ranges,
            weights,
            target,
            depth,
            forced: forced.len(),
            error: job.rows.info().known_error,
        },
        terms,
    ))
}

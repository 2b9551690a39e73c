//! Whether a model's residuals follow a pattern, so that its law is not in the library.
//!
//! The residuals are put in the order of each column, and tested for runs and for slow waves. Each
//! statistic is scaled by the residuals behind it, so noise may vary in size and be skewed.

use std::f64::consts::PI;

use fastrand::Rng;
use sr_model::internal::{LeftSide, Variable, add_scaled, norm, normal_tail, quoted, range_of};
use sr_model::{Diagnostic, Errors, Model, diagnostic};

use crate::estimate::SearchResult;
use crate::library::Candidates;
use crate::rows::{HeldRows, variables_of};
use crate::settings::Settings;

/// The rows that are drawn. They show a misfit of about a twentieth of the residual's squares.
const MOST_ROWS: usize = 512;
const MOST_COLUMNS: usize = 32;
/// The chances that noise passes for runs, and for a wave, in any order.
const RUNS_LEVEL: f64 = 0.007;
const WAVES_LEVEL: f64 = 0.004;
const MOST_WAVES: usize = 12;
/// A smaller residual, as a share of the target, may owe its pattern to rounding.
const ROUNDED: f64 = 1e-10;

/// The sum of `parts` in standard deviations, if each is as likely to be of either sign.
fn z_score(parts: impl Iterator<Item = f64>) -> f64 {
    let (sum, squares) = parts.fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
    if squares > 0.0 { sum / squares.sqrt() } else { 0.0 }
}

/// The first cosines over so many `rows`, by the recurrence of Chebyshev.
fn waves(rows: usize) -> Vec<Vec<f64>> {
    let first = (0..rows).map(|row| (PI * (row as f64 + 0.5) / rows as f64).cos());
    let mut waves = vec![vec![1.0; rows], first.collect()];
    for last in 1..(rows / 4).clamp(2, MOST_WAVES) {
        let next = |row: usize| 2.0 * waves[1][row] * waves[last][row] - waves[last - 1][row];
        waves.push((0..rows).map(next).collect());
    }
    waves.split_off(1)
}

/// Keys by which rows that are near in all `columns` mostly follow one another: Morton's order.
fn morton_keys(columns: &[Vec<f64>]) -> Vec<f64> {
    let bits = (48 / columns.len()).clamp(1, 8);
    let ranges: Vec<[f64; 2]> = columns.iter().map(|column| range_of(column)).collect();
    let key = |row: usize| {
        let cell = |(column, [low, high]): (&Vec<f64>, &[f64; 2])| {
            ((column[row] - low) / (high - low) * 256.0) as u8
        };
        let digits = (0..bits).flat_map(|bit| {
            columns.iter().zip(&ranges).map(cell).map(move |cell| cell >> (7 - bit) & 1)
        });
        digits.fold(0.0, |key, digit| 2.0 * key + f64::from(digit))
    };
    (0..columns[0].len()).map(key).collect()
}

/// Whether the `residuals` have runs or a wave in the order of any of the `keys`.
fn has_pattern(residuals: &[f64], keys: &[Vec<f64>], random: &mut Rng) -> bool {
    // Copies of a row would be a run, and so would replicates that drift in time.
    let mut rows: Vec<usize> = (0..residuals.len()).collect();
    rows.sort_unstable_by(|&a, &b| residuals[a].total_cmp(&residuals[b]));
    rows.dedup_by(|a, b| {
        residuals[*a] == residuals[*b] && keys.iter().all(|key| key[*a] == key[*b])
    });
    random.shuffle(&mut rows);
    let mean = rows.iter().map(|&row| residuals[row]).sum::<f64>() / rows.len() as f64;
    let (waves, orders) = (waves(rows.len()), keys.len() as f64);
    keys.iter().any(|key| {
        let mut pairs: Vec<(f64, f64)> =
            rows.iter().map(|&row| (key[row], residuals[row] - mean)).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let runs = z_score(pairs.windows(2).map(|pair| pair[0].1 * pair[1].1));
        let along =
            |wave: &Vec<f64>| z_score(pairs.iter().zip(wave).map(|(pair, x)| pair.1 * x)).abs();
        let strongest = waves.iter().map(along).fold(0.0, f64::max);
        normal_tail(runs) * orders < RUNS_LEVEL
            || 2.0 * normal_tail(strongest) * orders * (waves.len() as f64) < WAVES_LEVEL
    })
}

/// The variables of `model`, and then others of the library.
fn variables(model: &Model, candidates: &Candidates) -> (Vec<Variable>, usize) {
    let mut all = variables_of(&model.terms);
    let used = all.len().min(MOST_COLUMNS);
    let generated = candidates.generation.iter().flat_map(|generation| &generation.variables);
    let others =
        generated.chain(candidates.forms.iter().flat_map(|space| &space.variables)).cloned();
    for variable in variables_of(candidates.terms.iter().take(MOST_COLUMNS + 1))
        .into_iter()
        .chain(others.take(MOST_COLUMNS))
    {
        all.extend((!all.contains(&variable)).then_some(variable));
    }
    all.truncate(MOST_COLUMNS);
    (all, used)
}

fn leaves_pattern(rows: &dyn HeldRows, model: &Model, candidates: &Candidates, seed: u64) -> bool {
    let (count, mut random) = (rows.info().count as u32, Rng::with_seed(seed));
    let sample = (count as usize > MOST_ROWS).then(|| {
        // One from each stretch of the table, which costs nothing for the rest.
        let end = |part: usize| (part as u64 * u64::from(count) / MOST_ROWS as u64) as u32;
        rows.pick(&Vec::from_iter((0..MOST_ROWS).map(|part| random.u32(end(part)..end(part + 1)))))
    });
    let rows = sample.as_deref().unwrap_or(rows);
    // The first rows of a stream may lack a column.
    let is_held =
        |name: &&str| rows.range(name).is_some() || rows.info().levels.contains_key(*name);
    if !model.columns().iter().all(is_held) {
        return false;
    }
    let values = rows.matrix(&model.terms);
    let target = &values.column(model.size())[..values.rows()];
    let mut fitted = vec![0.0; target.len()];
    for (term, &coefficient) in model.coefficients.iter().enumerate() {
        add_scaled(&mut fitted, coefficient, &values.column(term)[..target.len()]);
    }
    let mut residuals: Vec<f64> = target.iter().zip(&fitted).map(|(y, fit)| y - fit).collect();
    if norm(&residuals) <= ROUNDED * norm(target) {
        return false;
    }
    // The rows of any other model with relative errors are weighted already.
    if let Some(floor) = model.discovered.and(model.uncertainty.relative_floor) {
        residuals.iter_mut().zip(&fitted).for_each(|(residual, fit)| *residual /= fit.hypot(floor));
    }
    let size = norm(&residuals);
    residuals.iter_mut().for_each(|residual| *residual /= size);
    let (variables, used) = variables(model, candidates);
    let mut keys = rows.raw(variables).values;
    if used > 1 {
        keys.push(morton_keys(&keys[..used]));
        // Relative weights hold the noise, and so would these values.
        keys.extend(
            (model.errors() == Errors::Absolute || model.discovered.is_some()).then_some(fitted),
        );
    }
    has_pattern(&residuals, &keys, &mut random)
}

/// Warns if the choice of `result` leaves a pattern on `rows`, whose library has these `candidates`. The
/// rows of a dynamic system have tests of their own, since neighbours there share their noise.
pub(super) fn lack_of_fit(
    rows: &dyn HeldRows,
    candidates: &Candidates,
    result: &SearchResult,
    settings: &Settings,
) -> Option<Diagnostic> {
    let picked = settings.pick.and_then(|row| result.picked(row).ok());
    let model = &result.models[picked.unwrap_or_else(|| result.favourite())];
    let is_testable = model.left == LeftSide::Value && !result.interrupted;
    (is_testable && leaves_pattern(rows, model, candidates, settings.seed)).then(|| {
        let advice = match model.discovered {
            Some(_) => "the law is an approximation; a higher --effort or other --functions may find a better one",
            None if candidates.generation.is_some() => "its law is not among these terms; --discover also fits constants inside them",
            None => "its law is not in this library, of which alone a proof speaks; try --discover, a higher --degree, or --functions",
        };
        let target = quoted(model.target());
        diagnostic!(LackOfFit, "the residuals of {target} follow a pattern, so {advice}").about(model.target())
    })
}

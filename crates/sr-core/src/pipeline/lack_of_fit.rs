//! Whether a model's residuals follow a pattern, so that its law is not in the library.

use fastrand::Rng;
use sr_model::internal::{LeftSide, Variable, norm, quoted};
use sr_model::{Diagnostic, Errors, Model, diagnostic};

use super::pattern::{MOST_RESIDUALS, has_pattern, morton_keys, shuffled_rows};
use super::residuals::{fitted_values, residuals};
use crate::estimate::SearchResult;
use crate::library::Candidates;
use crate::rows::{HeldRows, variables_of};
use crate::settings::Settings;

/// The test draws one row in so many, and no fewer than `FEWEST_ROWS`, so that it costs little beside the fit.
const ROWS_FOR_EACH: usize = 64;
const FEWEST_ROWS: usize = 256;
const MOST_COLUMNS: usize = 32;

/// A smaller residual, as a share of the target, may owe its pattern to rounding.
const ROUNDED: f64 = 1e-10;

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
    let drawn = (count as usize / ROWS_FOR_EACH).clamp(FEWEST_ROWS, MOST_RESIDUALS);
    let sample = (count as usize > drawn).then(|| {
        // One from each stretch of the table, which costs nothing for the rest.
        let end = |part: usize| (part as u64 * u64::from(count) / drawn as u64) as u32;
        rows.pick(&Vec::from_iter((0..drawn).map(|part| random.u32(end(part)..end(part + 1)))))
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
    let fitted = fitted_values(model, &values);
    let left: Vec<f64> = target.iter().zip(&fitted).map(|(y, fit)| y - fit).collect();
    if norm(&left) <= ROUNDED * norm(target) {
        return false;
    }
    let mut residuals = residuals(model, &values, &fitted);
    let size = norm(&residuals);
    residuals.iter_mut().for_each(|residual| *residual /= size);
    let (variables, used) = variables(model, candidates);
    let mut keys = rows.raw(variables).values;
    let distinct = shuffled_rows(target, &keys);
    if used > 1 {
        keys.push(morton_keys(&keys[..used]));
        // Relative weights hold the noise, and so would these values.
        keys.extend(
            (model.errors() == Errors::Absolute || model.discovered.is_some()).then_some(fitted),
        );
    }
    has_pattern(&residuals, &distinct, &keys)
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

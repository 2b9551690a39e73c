//! Whether a model's residuals follow a pattern, so that its law is not in the library.

use fastrand::Rng;
use sr_model::internal::{LeftSide, Variable, norm, quoted};
use sr_model::{Diagnostic, Errors, Loss, Model, Result, diagnostic};

use super::outliers::outliers;
use super::pattern::{MOST_RESIDUALS, has_pattern, morton_keys, shuffled_rows};
use crate::backend::Devices;
use crate::estimate::{Residuals, RowFit, RowLoss, SearchResult};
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

pub(super) fn leaves_pattern(
    rows: &dyn HeldRows,
    model: &Model,
    candidates: &Candidates,
    seed: u64,
) -> bool {
    let (count, mut random) = (rows.info().count as u32, Rng::with_seed(seed));
    let drawn = (count as usize / ROWS_FOR_EACH).clamp(FEWEST_ROWS, MOST_RESIDUALS);
    let sample = (count as usize > drawn).then(|| {
        // One from each stretch of the table, which costs nothing for the rest.
        let end = |part: usize| (part as u64 * u64::from(count) / drawn as u64) as u32;
        rows.pick(&Vec::from_iter((0..drawn).map(|part| random.u32(end(part)..end(part + 1)))))
    });
    let rows = sample.as_deref().unwrap_or(rows);
    let fit = Residuals::new(rows, model);
    // An outlier counts as much as the loss lets it.
    let pull =
        |fit: RowFit| if model.loss().has_link() { fit.residual } else { fit.residual * fit.slope };
    let mut residuals: Vec<f64> = fit.under(RowLoss::of(model)).map(pull).collect();
    let size = norm(&residuals);
    if size <= ROUNDED * fit.whole() {
        return false;
    }
    residuals.iter_mut().for_each(|residual| *residual /= size);
    let (variables, used) = variables(model, candidates);
    let mut keys = rows.raw(variables).values;
    // Rows of outcomes or counts are alike by chance, and are no copies.
    let labels = if model.loss().has_link() {
        (0..residuals.len()).map(|row| row as f64).collect()
    } else {
        fit.target
    };
    let distinct = shuffled_rows(&labels, &keys);
    if used > 1 {
        keys.push(morton_keys(&keys[..used]));
        // Relative weights hold the noise, and so would these values.
        keys.extend(
            (model.errors() == Errors::Absolute || model.discovered.is_some())
                .then_some(fit.fitted),
        );
    }
    has_pattern(&residuals, &distinct, &keys)
}

/// What the residuals on `rows` say against the choice of `result`. The rows of a dynamic system have
/// tests of their own, since neighbours there share their noise.
pub(super) fn residual_doubts(
    rows: &dyn HeldRows,
    candidates: &Candidates,
    result: &SearchResult,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Vec<Diagnostic>> {
    let place =
        settings.pick.and_then(|row| result.picked(row).ok()).unwrap_or_else(|| result.favourite());
    let model = &result.models[place];
    // The first rows of a stream may lack a column.
    let is_held = |name: &&str| rows.has_numbers(name) || rows.info().levels.contains_key(*name);
    let is_spotless = result.exact[place] && model.loss() != Loss::Huber;
    if model.left != LeftSide::Value
        || result.interrupted
        || is_spotless
        || model.uncertainty.is_separated
        || !model.columns().iter().all(is_held)
    {
        return Ok(Vec::new());
    }
    let test = |which: usize| match which {
        0 => Ok(lack_of_fit(rows, model, candidates, settings.seed)),
        _ => outliers(rows, model, settings.seed, devices),
    };
    // On a tall table they run side by side.
    let found = devices.map(2, 10.0 * rows.info().count as f64, |part| part.map(test).collect())?;
    found.into_iter().filter_map(Result::transpose).collect()
}

fn lack_of_fit(
    rows: &dyn HeldRows,
    model: &Model,
    candidates: &Candidates,
    seed: u64,
) -> Option<Diagnostic> {
    leaves_pattern(rows, model, candidates, seed).then(|| {
        let advice = match model.discovered {
            _ if model.is_formula => "the formula is not their law; --discover seeks one",
Some(_) => "the law is an approximation; a higher --effort or other --functions may find a better one",
            None if candidates.generation.is_some() => "its law is not among these terms; --discover also fits constants inside them",
            None => "its law is not in this library, of which alone a proof speaks; try --discover, a higher --degree, or --functions",
        };
        let target = quoted(model.target());
        diagnostic!(LackOfFit, "the residuals of {target} follow a pattern, so {advice}").about(model.target())
    })
}

//! Which reducer serves a fit, and which fits are refused. No answer here depends on a device.

use sr_model::internal::{LeftSide, Term, error, setting_error};
use sr_model::{Criterion, ErrorKind, Errors, Loss, Result, Table};

use crate::library::{Candidates, FormSpace, Generation, Library, RuleLimits};
use crate::reduce::{gathered_per_step, likelihood_work};
use crate::rows::Recipe;
use crate::select::{Approach, Definition, Job, MOST_PLAIN_VALUES, PROOF_WORK};
use crate::settings::{Intercept, MAX_TERMS, Settings, Strategy};

/// The most candidates whose factor and Gram matrix are stored.
pub const MAX_STORED: usize = 8192;
/// The most that are solved in tiles. The host holds two square matrices of them.
const MAX_TILED: usize = 16_384;
/// A library of more candidates is wide whatever its rows. It is also the most that passes gather.
const WIDEST_NARROW: usize = 2048;
/// One of no more is narrow whatever its rows.
const NARROWEST_WIDE: usize = 256;
/// The multiplications that a factor of the whole library may cost. A search with a budget pays
/// more for it, since it proves nothing beyond one term without.
const GREEDY_FACTOR_WORK: f64 = 1e9;
const BUDGETED_FACTOR_WORK: f64 = 1e11;
/// Beside parametric terms, a library of more plain terms is screened. So is one of over
/// `FEW_BESIDE_PARAMETERS` that has more values than `MOST_VALUES_BESIDE_PARAMETERS`.
const MOST_BESIDE_PARAMETERS: usize = 512;
const FEW_BESIDE_PARAMETERS: usize = 64;
const MOST_VALUES_BESIDE_PARAMETERS: usize = 1 << 25;
/// With fewer rows for each, some generated terms fit anything.
const ROWS_PER_GENERATED_TERM: usize = 4;
/// The most values of the folds' factors that are kept. Beyond, each search reads its rows.
const MOST_FOLD_VALUES: usize = 1 << 27;
/// The searches of a larger library use every thread themselves, and would together need much memory.
const LARGEST_REPEATED_AT_ONCE: usize = 256;
/// A large file is streamed unasked only for so many candidates. More may be quicker as a wide library.
const MOST_STREAMED_UNASKED: usize = 256;

/// How a library becomes a problem that a strategy can search.
#[derive(Clone, Copy)]
pub(super) enum Reducer<'a> {
    /// One factor holds all plain terms.
    Stored,
    /// Passes gather the few candidates that the strategy could take.
    Wide,
    /// The normal equations, in tiles.
    Tiled { may_use_qr: bool },
    /// Screens fill a pool, in which models of up to `max_terms` are sought.
    Generated { generation: &'a Generation, max_terms: usize },
    /// A search of the plain terms alone fills a pool, which the parametric ones join.
    BesideParameters,
    /// A search over forms, which searches among the candidates seed.
    Forms(&'a FormSpace),
    /// A search of the constants of this one form.
    Formula(&'a Term),
    /// Each subset of a listed library is fitted by itself: under a likelihood, or to each group.
    Refitted,
    /// Rounds of least squares, under the weights that match another loss.
    Reweighted,
    /// Forms that other searches find, each fitted to the groups of this column.
    Grouped(&'a str),
}

/// The reducer for `job`, unless none can serve it.
pub(super) fn plan(job: Job<'_>) -> Result<Reducer<'_>> {
    let Job { rows, candidates, settings, .. } = job;
    let (strategy, info, count) = (settings.strategy, rows.info(), candidates.terms.len());
    let Definition { approach, fits_parameters, .. } = *strategy.definition();
    let refuse = |message: String| Err(setting_error("strategy", message));
    if candidates.have_parameters() && !fits_parameters {
        return refuse(format!(
            "{strategy} cannot fit nonlinear parameters; choose another strategy"
        ));
    }
    if settings.loss != Loss::Squared {
        return Ok(if refits_subsets(job) { Reducer::Refitted } else { Reducer::Reweighted });
    }
    if let Some(formula) = &candidates.formula {
        return Ok(Reducer::Formula(formula));
    }
    if let Some(column) = job.per() {
        return if candidates.is_fixed_and_linear() {
            stored(count).and(Ok(Reducer::Refitted))
        } else {
            Ok(Reducer::Grouped(column))
        };
    }
    if let Some(space) = &candidates.forms {
        return check_discovery(job).map(|()| Reducer::Forms(space));
    }
    if let Some(generation) = &candidates.generation {
        if approach == Approach::Full {
            return refuse(format!(
                "{strategy} fits every candidate, and so takes no generated or screened library"
            ));
        }
        let affordable =
            if generation.depth > 0 { info.count / ROWS_PER_GENERATED_TERM } else { usize::MAX };
        let max_terms = settings.max_terms.min(affordable.max(candidates.forced(settings)));
        return Ok(Reducer::Generated { generation, max_terms: max_terms.max(settings.min_terms) });
    }
    let factor_work = match approach {
        Approach::Stepwise | Approach::Rounds => Some(GREEDY_FACTOR_WORK),
        Approach::Budgeted => Some(BUDGETED_FACTOR_WORK),
        Approach::WholeGram | Approach::Shrinking | Approach::Full => None,
    };
    let has_many_values =
        count > FEW_BESIDE_PARAMETERS && count * info.count > MOST_VALUES_BESIDE_PARAMETERS;
    // The states of a differential equation share one factor, and a pass over windows costs more.
    let prefers_factor = info.left == LeftSide::Derivative && count <= MAX_STORED;
    let is_large = count > MOST_BESIDE_PARAMETERS || has_many_values;
    Ok(match factor_work {
        Some(_) if candidates.have_parameters() && is_large => Reducer::BesideParameters,
        _ if candidates.have_parameters() || prefers_factor || rows.held().is_none() => {
            stored(count)?
        }
        Some(most_work) if is_wide(job, most_work)? => Reducer::Wide,
        None if starts_from_all(approach) && is_tiled(job) => {
            Reducer::Tiled { may_use_qr: count <= MAX_STORED }
        }
        _ => stored(count)?,
    })
}

/// Whether a strategy can run on a likelihood itself, which alone can prove anything of it.
fn refits_subsets(job: Job<'_>) -> bool {
    let Job { rows, candidates, settings, .. } = job;
    let (count, approach) = (candidates.terms.len(), settings.strategy.definition().approach);
    let size = settings.max_terms.min(count);
    let steps_and_swaps =
        (count * size * (size + 1)) as f64 * likelihood_work(rows.info().count, size);
    let is_due = settings.strategy == Strategy::Exhaustive
        || approach == Approach::Full
        || steps_and_swaps <= 2.0 * PROOF_WORK;
    settings.loss.has_link()
        && candidates.is_fixed_and_linear()
        && count <= MAX_STORED
        && approach != Approach::Rounds
        && is_due
}

/// Refuses what a search over forms cannot do.
fn check_discovery(Job { candidates, settings, .. }: Job<'_>) -> Result<()> {
    let strategy = settings.strategy;
    let mut ruled = candidates.rules.rules.iter().map(|rule| (rule.setting(), rule.terms()));
    let parametric =
        ruled.find(|(_, terms)| terms.iter().any(|term| !term.parameters().is_empty()));
    let (setting, message) = match parametric {
        Some((rule, _)) => {
            (rule, "with discover, a rule cannot name a term that has a parameter".to_owned())
        }
        _ if settings.ridge > 0.0 => {
            ("ridge", "discover has no ridge, since a law must not depend on the units".to_owned())
        }
        _ if settings.top > 1 => {
            ("top", "discover keeps the best law of each complexity, and no runners-up".to_owned())
        }
        _ if strategy.definition().approach == Approach::Full => {
            ("strategy", format!("{strategy} fits every candidate, and so cannot seed discover"))
        }
        _ => return Ok(()),
    };
    Err(setting_error(setting, message))
}

/// Refuses settings that only a discovery, or only the unweighted rows of a plain fit, can have.
pub(super) fn check_equation(Job { rows, candidates, settings, .. }: Job<'_>) -> Result<()> {
    let (per, loss) = (rows.info().per.is_some(), settings.loss);
    let refusals = [
        (
            settings.effort != 1.0 && !candidates.have_forms() && !candidates.have_formula(),
            "effort",
            "only discover and a formula have an effort",
        ),
        (
            !settings.shared.is_empty() && !per,
            "shared",
            "only the groups of per can share a constant",
        ),
        (
            settings.ridge > 0.0 && (per || loss != Loss::Squared || candidates.have_formula()),
            "ridge",
            "only least squares on a library, without groups, has a ridge",
        ),
        (
            per && settings.criterion == Criterion::Cv,
            "criterion",
            "a fold would leave some groups too few rows",
        ),
        (
            per && settings.bootstrap > 0,
            "bootstrap",
            "a sample would leave some groups too few rows",
        ),
        (
            loss.has_link() && settings.errors == Errors::Relative,
            "errors",
            "the loss sets the size of each error",
        ),
        (
            loss.has_link() && settings.calibration > 0.0,
            "calibration",
            "outcomes and counts have no conformal band",
        ),
    ];
    if let Some((_, setting, message)) = refusals.into_iter().find(|(is_refused, ..)| *is_refused) {
        return Err(setting_error(setting, message));
    }
    let message = match rows.info() {
        _ if settings.errors != Errors::Relative => return Ok(()),
        info if info.left != LeftSide::Value => "a dynamic system has only absolute errors",
        info if info.weights.is_some() => {
            "relative contradicts weights, which give each row's error already"
        }
        _ => return Ok(()),
    };
    Err(setting_error("errors", message))
}

fn starts_from_all(approach: Approach) -> bool {
    matches!(approach, Approach::Shrinking | Approach::Full)
}

fn stored(count: usize) -> Result<Reducer<'static>> {
    if count > MAX_STORED {
        let message = format!(
            "the library has {count} candidates, and only auto, forward, frols and aols can take more than {MAX_STORED}, or full and backward up to {MAX_TILED} on more rows than that and under no rule but forbid"
        );
        return Err(setting_error("strategy", message));
    }
    Ok(Reducer::Stored)
}

/// A factor may cost `most_work`.
fn is_wide(Job { rows, candidates, settings, .. }: Job<'_>, most_work: f64) -> Result<bool> {
    let (rows, count) = (rows.info().count, candidates.terms.len());
    if gathered_per_step(settings) * settings.max_terms > WIDEST_NARROW {
        let message = format!(
            "with more than {MAX_STORED} candidates, top times max-terms may be at most {WIDEST_NARROW}"
        );
        return if count > MAX_STORED { Err(setting_error("top", message)) } else { Ok(false) };
    }
    let work = rows as f64 * count as f64 * rows.min(count) as f64;
    // Passes heed only some of the rules, so a factor is worth more where there are any.
    let is_costly = work > most_work && !candidates.rules.tests_subsets();
    Ok(count > WIDEST_NARROW || (count > NARROWEST_WIDE && is_costly))
}

fn is_tiled(Job { rows, candidates, settings, .. }: Job<'_>) -> bool {
    (settings.largest_untiled + 1..=MAX_TILED).contains(&candidates.terms.len())
        && rows.info().count > candidates.terms.len()
        && candidates.rules.forced.is_empty()
        && !candidates.rules.tests_subsets()
}

/// Whether one reading of the rows can serve the searches of so many `folds`.
pub(super) fn folds_share_factors(job: Job<'_>, folds: usize) -> Result<bool> {
    let values = folds.saturating_mul((job.candidates.terms.len() + 1).pow(2));
    let is_stored = matches!(plan(job)?, Reducer::Stored) && !job.candidates.have_parameters();
    Ok(is_stored && values <= MOST_FOLD_VALUES)
}

/// Whether the searches of folds or samples run side by side.
pub(super) fn repeats_at_once(candidates: &Candidates) -> bool {
    candidates.terms.len() <= LARGEST_REPEATED_AT_ONCE
}

/// The most coefficients and parameters in a model that the strategy may fit.
pub fn most_unknowns(candidates: &Candidates, settings: &Settings) -> usize {
    let takes_all = starts_from_all(settings.strategy.definition().approach);
    let all = candidates.terms.len() + candidates.parametric.len();
    candidates.parameters.len() + if takes_all { all } else { settings.max_terms }
}

/// What `settings` leave to the rules.
pub(super) fn rule_limits(settings: &Settings) -> RuleLimits {
    let approach = settings.strategy.definition().approach;
    RuleLimits {
        intercept: settings.intercept,
        max_terms: (approach != Approach::Full).then_some(settings.max_terms),
        picks_singly: (approach == Approach::Rounds).then_some(settings.strategy),
    }
}

/// Refuses settings that no table could satisfy.
pub fn check_settings(settings: &Settings) -> Result<()> {
    settings.check_ranges()?;
    let Settings { min_terms, max_terms, aols_picks, strategy, .. } = *settings;
    let approach = strategy.definition().approach;
    if min_terms > max_terms && approach != Approach::Full {
        let message = format!("{min_terms} is more than max-terms, {max_terms}");
        return Err(setting_error("min-terms", message));
    }
    if approach == Approach::Rounds && max_terms * aols_picks > MAX_TERMS {
        let message = format!(
            "{max_terms} rounds (max-terms) of {aols_picks} terms make more than {MAX_TERMS} terms"
        );
        return Err(setting_error("aols-picks", message));
    }
    Ok(())
}

/// The setting that needs the rows themselves and not just their factor, and that need in words.
fn need_for_rows(settings: &Settings) -> Option<(&'static str, &'static str)> {
    let uses = [
        (settings.criterion == Criterion::Cv, ("criterion", "resampling needs")),
        (settings.bootstrap > 0, ("bootstrap", "resampling needs")),
        (settings.calibration > 0.0, ("calibration", "resampling needs")),
        (settings.errors != Errors::Absolute, ("errors", "relative errors need")),
    ];
    uses.into_iter().find_map(|(is_used, need)| is_used.then_some(need))
}

/// Refuses the options that only a plain fit of a `table` in memory has. `fit` says what this one is instead.
pub fn check_plain(
    table: Option<&Table<'_>>,
    recipe: &Recipe,
    settings: &Settings,
    fit: &str,
) -> Result<()> {
    let uses =
        [("loss", settings.loss != Loss::Squared), ("unit", recipe.library.units.are_given())];
    let used = uses.into_iter().find_map(|(setting, is_used)| is_used.then_some(setting));
    let Some(setting) = recipe.roles.deriving_option(table).or(used) else { return Ok(()) };
    let what = if matches!(setting, "target" | "weights") { "an expression" } else { "it" };
    Err(setting_error(
        setting,
        format!("{what} needs a plain fit of a table in memory, and not {fit}"),
    ))
}

/// Refuses `settings` for rows that are not held.
pub(super) fn check_unheld(settings: &Settings) -> Result<()> {
    let Some((setting, need)) = need_for_rows(settings) else { return Ok(()) };
    Err(setting_error(setting, format!("{need} the table in memory, and not a stream or moments")))
}

/// Refuses to stream a `library` that has so many plain `terms`.
pub(super) fn check_streamed(library: &Library, terms: usize) -> Result<()> {
    let message = match terms {
        _ if !library.is_fixed_and_linear() => {
            "formulas, discovery, parameters, generated terms and screens need the table in memory"
                .to_owned()
        }
        ..=MAX_STORED => return Ok(()),
        _ => format!(
            "the library has {terms} candidates, and over {MAX_STORED} need the table in memory"
        ),
    };
    Err(setting_error("stream", message))
}

/// Whether a large file is best streamed for a `library` that has so many plain `terms`.
pub(super) fn prefers_stream(library: &Library, terms: usize, settings: &Settings) -> bool {
    library.is_fixed_and_linear()
        && !settings.rules.limit_shape()
        && terms <= MOST_STREAMED_UNASKED
        && need_for_rows(settings).is_none()
}

/// Refuses `candidates` that have no one Gram matrix to keep.
pub(super) fn check_prepared(candidates: &Candidates) -> Result<()> {
    if !candidates.is_fixed_and_linear() {
        let message = "only a library with no formula, parameters, generated terms, screen or discovery has one Gram matrix";
        return Err(error(ErrorKind::Usage, message));
    }
    stored(candidates.terms.len()).map(drop)
}

/// Refuses `settings` that would weigh the rows of a Gram matrix anew.
pub(super) fn check_reuse(settings: &Settings) -> Result<()> {
    let message = "the Gram matrix of a prepared library has absolute errors";
    if settings.errors == Errors::Absolute { Ok(()) } else { Err(setting_error("errors", message)) }
}

/// Refuses a batch of data sets with so many `rows` in all.
pub(super) fn check_batch(candidates: &Candidates, rows: usize, settings: &Settings) -> Result<()> {
    if !candidates.have_parameters() || candidates.generation.is_some() || candidates.have_forms() {
        let message =
            "a batch needs a parametric term, and takes no discovered, generated or screened ones";
        return Err(setting_error("param", message));
    }
    if let Some(setting) = candidates
        .rules
        .choosing_rule()
        .or(need_for_rows(settings).map(|(setting, _)| setting))
        .or(settings.pick.map(|_| "pick"))
    {
        return Err(setting_error(setting, "a batch fits every candidate to all rows of each set"));
    }
    let plain = candidates.terms.len() - usize::from(settings.intercept == Intercept::Never);
    if rows.saturating_mul(plain) > MOST_PLAIN_VALUES {
        let terms = plain + candidates.parametric.len();
        let message = format!("{terms} terms are too many for a batch of this size");
        return Err(setting_error("degree", message));
    }
    Ok(())
}

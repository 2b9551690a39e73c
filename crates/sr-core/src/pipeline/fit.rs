//! The pipeline of one equation, from its rows to the choice of a size.

use sr_forms::internal::RELATIVE_NATS;
use sr_model::internal::{Term, Variable};
use sr_model::{Criterion, Diagnostic, DiagnosticCode, Errors, Loss, Result, Table};

use super::lack_of_fit::residual_doubts;
use super::plan::{check_equation, rule_limits};
use super::report::Report;
use super::resample::{bootstrap, cross_validate, held_out};
use super::search::search_with;
use super::size_choice::PendingReport;
use super::unused_options::unused_options;
use crate::backend::Devices;
use crate::estimate::SearchResult;
use crate::library::{Candidates, Library, Quantity, similar_names};
use crate::rows::{Derived, HeldRows, Recipe, RowSource, TableRows, TermFactor};
use crate::select::Job;
use crate::settings::Settings;

/// Finds the best models of a `table`.
pub fn fit_table(
    table: &Table<'_>,
    recipe: &Recipe,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Report> {
    let derived = Derived::new(table, recipe, settings.loss)?;
    let (table, recipe) = (&*derived.table, &*derived.recipe);
    let held_out = held_out(table, &recipe.roles, settings, false)?;
    let (mut rows, mut candidates) = TableRows::read(table, recipe, &held_out)?;
    derived.describe(&mut rows.info);
    if recipe.library.units.are_given() {
        let warnings = apply_units(&rows, &recipe.library, &mut candidates)?;
        // The reader's offer of its units has been taken up.
        rows.info.warnings.retain(|offer| {
            !recipe.library.units.from_table || offer.code() != DiagnosticCode::Units
        });
        rows.info.warnings.extend(warnings);
    }
    let mut pending = fit_likelier(&mut rows, &mut candidates, settings, devices)?;
    for model in pending.result.models.iter_mut().filter(|_| !held_out.is_empty()) {
        model.calibrate(table, &model.values_where_known(table)?, |row| held_out[row], None)?;
    }
    pending.by_criterion()
}

/// Holds `candidates` to the units of `library`, and returns what the user should know.
fn apply_units(
    rows: &TableRows<'_>,
    library: &Library,
    candidates: &mut Candidates,
) -> Result<Vec<Diagnostic>> {
    let (info, written) = (rows.info(), library.parsed_terms(rows.table())?);
    let read = candidates.features.iter().chain(written.iter().flat_map(Term::variables));
    let numeric: Vec<&str> =
        read.map(Variable::column).filter(|name| !info.levels.contains_key(*name)).collect();
    let target = info.response.expression.clone().unwrap_or_else(|| Term::column(&info.target));
    let units = library.units.resolved(
        rows.table(),
        &numeric,
        Some(&target).filter(|_| !info.response.loss.has_link()),
    )?;
    let quantity = |variable: &Variable| Quantity {
        variable: variable.clone(),
        range: rows.range(variable.column()).unwrap_or([0.0, 1.0]),
    };
    let quantities: Vec<Quantity> = candidates.features.iter().map(quantity).collect();
    candidates.apply_units(units, &quantities, &written, library)
}

/// Fits under the errors that are asked for, or else under the likelier of absolute and relative ones.
fn fit_likelier(
    rows: &mut TableRows<'_>,
    candidates: &mut Candidates,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<PendingReport> {
    // A search over forms compares the errors itself, and weights leave no choice.
    let is_plain = settings.loss == Loss::Squared && rows.info().per.is_none();
    let is_settled = rows.info().weights.is_some()
        || settings.loss.has_link()
        || (candidates.have_forms() && (is_plain || settings.errors == Errors::Auto));
    let errors = if is_settled { Errors::Absolute } else { settings.errors };
    let mut fit = |rows: &TableRows<'_>| {
        fit_equation(rows, candidates, settings, devices, &mut SharedFactor::default())
    };
    let absolute = match (errors != Errors::Relative).then(|| fit(rows)).transpose()? {
        Some(absolute)
            if errors == Errors::Absolute
                || absolute.result.is_exact()
                || absolute.result.interrupted =>
        {
            return Ok(absolute);
        }
        rival => rival,
    };
    let (logarithms, relative) = (rows.weigh_relatively(), fit(rows)?);
    let score = |pending: &PendingReport| pending.result.models[pending.result.favourite()].score();
    let is_likelier = |absolute: &PendingReport| {
        score(absolute) <= score(&relative) + 2.0 * (logarithms + RELATIVE_NATS)
    };
    let seconds = relative.seconds + absolute.as_ref().map_or(0.0, |absolute| absolute.seconds);
    let mut likelier = absolute.filter(is_likelier).unwrap_or(relative);
    likelier.seconds = seconds;
    Ok(likelier)
}

/// The factor of a library and all outputs, once the equation of any has needed it.
#[derive(Default)]
pub struct SharedFactor(Option<TermFactor>);

impl SharedFactor {
    pub(super) fn of_target(&mut self, job: Job<'_>) -> Result<TermFactor> {
        let (info, terms, Devices { host, monitor, .. }) =
            (job.rows.info(), &job.candidates.terms, job.devices);
        let all = match &mut self.0 {
            _ if info.outputs.len() == 1 => return job.factor(),
            Some(all) => all,
            unread => {
                let pass = |scales| {
                    host.factor(&*job.held()?.blocks_with(terms, &info.outputs, scales), monitor)
                };
                let columns = terms.len() + info.outputs.len();
                unread.insert(TermFactor::of_passes(info.count, columns, pass)?)
            }
        };
        let place = info.outputs.iter().take_while(|output| **output != info.target).count();
        all.for_target(terms.len(), place).checked(info)
    }
}

/// Puts the rules of the target of `rows` in force among `candidates`, and finds its best models.
/// The equations of all outputs pass the same `shared` factor.
pub fn fit_equation(
    rows: &dyn RowSource,
    candidates: &mut Candidates,
    settings: &Settings,
    devices: Devices<'_>,
    shared: &mut SharedFactor,
) -> Result<PendingReport> {
    let settings = &apply_rules(rows, candidates, settings)?;
    let job = Job { rows, candidates, settings, devices };
    resampled(job, |job| search_with(job, |job| shared.of_target(job)))
}

/// Puts the rules of the target of `rows` in force, and returns the settings as they leave them.
pub(super) fn apply_rules(
    rows: &dyn RowSource,
    candidates: &mut Candidates,
    settings: &Settings,
) -> Result<Settings> {
    let (info, table) = (rows.info(), rows.held().map(HeldRows::table));
    let column =
        |name: &str| table.and_then(|table| table.resolve(name)).unwrap_or_else(|| name.to_owned());
    let rules = settings.rules.of_equation(&info.target, &info.outputs, column)?;
    let intercept =
        candidates.resolve_rules(&rules, info.history.is_some(), rule_limits(settings))?;
    let intercept = candidates
        .units
        .as_ref()
        .filter(|_| !candidates.have_formula())
        .map_or(Ok(intercept), |units| units.intercept(intercept))?;
    candidates.resolve_shape(rows)?;
    if info.per.is_some() {
        candidates.share(&settings.shared)?;
    }
    Ok(Settings { intercept, ..settings.clone() })
}

/// What `search` finds, with the folds and the bootstrap samples that the settings ask for.
pub(super) fn resampled(
    job: Job<'_>,
    search: impl FnOnce(Job<'_>) -> Result<SearchResult>,
) -> Result<PendingReport> {
    check_equation(job)?;
    let mut result =
        if job.settings.criterion == Criterion::Cv { cross_validate(job)? } else { search(job)? };
    let misfit = match job.rows.held() {
        Some(rows) => residual_doubts(rows, job.candidates, &result, job.settings, job.devices)?,
        None => Vec::new(),
    };
    if let Some((formula, rows)) = job.candidates.formula.as_ref().zip(job.rows.held()) {
        let is_input = |name: &&str| {
            *name != rows.info().target && Some(*name) != rows.info().weights.as_deref()
        };
        let columns = Vec::from_iter(
            rows.table().names().filter(|name| rows.info().history.is_some() || is_input(name)),
        );
        result.warnings.splice(..0, similar_names(formula, &columns));
    }
    if let Some(units) = &job.candidates.units {
        result.models.iter_mut().for_each(|model| units.label(model));
    }
    let draws = if job.settings.bootstrap > 0 { bootstrap(job, &mut result)? } else { None };
    let mut pending = PendingReport::new(job, result, draws);
    pending.doubts.extend(unused_options(job).into_iter().chain(misfit));
    Ok(pending)
}

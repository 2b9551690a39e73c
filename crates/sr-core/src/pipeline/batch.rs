//! One form fitted to many data sets at once.

use std::ops::Range;
use std::sync::Arc;

use sr_model::internal::{Warnings, counted, data_error, error, listed, range_of};
use sr_model::{Diagnostic, ErrorKind, Model, Result, Table, diagnostic};

use super::fit::apply_rules;
use super::plan::check_batch;
use crate::backend::Devices;
use crate::estimate::{Scoring, power_warning, unsettled_warning};
use crate::problem::{Polisher, Subset, VarProProblem};
use crate::rows::{HeldRows, Recipe, RowSource, TableRows};
use crate::run::{Choice, Stage};
use crate::select::{Basin, Effort, Swarm, no_fit};
use crate::settings::{Intercept, Settings};

/// The models of many data sets, all with the same terms.
#[derive(Clone, Debug)]
pub struct BatchFit {
    models: Vec<Result<Model>>,
    warnings: Warnings,
    stages: Vec<Stage>,
    choices: Vec<Choice>,
}

impl BatchFit {
    /// Each data set's model, or why it has none.
    pub fn models(&self) -> &[Result<Model>] {
        &self.models
    }

    /// What was left out, and which data sets have doubtful parameters. Those count from 0.
    pub fn warnings(&self) -> &[String] {
        self.warnings.messages()
    }

    /// The same, each with its code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.warnings.diagnostics()
    }

    /// What ran where.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// As [`Report::choices`](crate::Report::choices).
    pub fn choices(&self) -> &[Choice] {
        &self.choices
    }
}

/// Fits every candidate to each data set. Those follow one another in the table, with `lengths` rows.
pub fn fit_batch(
    table: &Table<'_>,
    recipe: &Recipe,
    lengths: &[usize],
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<BatchFit> {
    let (source, mut candidates) = TableRows::read(table, recipe, &[])?;
    let settings = &apply_rules(&source, &mut candidates, settings)?;
    let (candidates, info, sets) = (&candidates, source.info(), fitted_rows(&source, lengths)?);
    check_batch(candidates, info.count, settings)?;
    let plain: Vec<usize> =
        (usize::from(settings.intercept == Intercept::Never)..candidates.terms.len()).collect();
    let terms = plain.len() + candidates.parametric.len();
    let scoring = Scoring { info, candidates, criterion: settings.criterion, library_size: terms };
    let varpro = devices.monitor.on_cpu("moments", || {
        VarProProblem::of(&source, candidates, settings.ridge, candidates.terms.clone(), sets)
    });
    let shape =
        Arc::new(varpro.form.shape(&varpro.raw, (0..candidates.parametric.len()).collect()));

    let prepare = |set: usize| {
        let (rows, needed) = (varpro.sets[set].rows.len(), terms + candidates.parameters.len() + 1);
        if rows < needed {
            let rows = counted(rows, "usable row");
            let message = format!("data set {set} has {rows}, and the fit needs {needed}");
            return Err(data_error(message));
        }
        let fault = |cause: &str| data_error(format!("data set {set}: {cause}"));
        if !varpro.sets[set].norm.is_normal() {
            return Err(fault("the target is zero in every row, or overflows"));
        }
        let subset = varpro.subset(&shape, set, plain.clone());
        subset.ok_or_else(|| fault("the terms without parameters are dependent or not finite"))
    };
    let work = (info.count / lengths.len() * terms * terms) as f64;
    let prepared = devices.map(lengths.len(), work, |sets| sets.map(prepare).collect())?;
    let mut subsets: Vec<Subset> = Vec::with_capacity(prepared.len());
    let faults: Vec<Result<()>> =
        prepared.into_iter().map(|prepared| prepared.map(|subset| subsets.push(subset))).collect();

    let mut swarm = Swarm::new(&varpro, plain.len(), settings.seed, devices)?;
    let basins = swarm.search(&subsets, &[], Effort::THOROUGH)?;
    let finish = |part: Range<usize>| {
        let mut polisher = Polisher::default();
        let model = |(subset, basin): (&Subset, &Basin)| {
            let solved = polisher.polish(&varpro, subset, &basin.position).ok_or_else(no_fit);
            let named = |cause| data_error(format!("data set {}: {cause}", subset.set));
            let mut model =
                solved.and_then(|solved| solved.model(&varpro, scoring)).map_err(named)?;
            let range = |column| Some(range_of(&source.numbers(column)?[subset.rows.clone()]));
            model.ranges = model.columns().into_iter().map(range).collect();
            Ok(model)
        };
        subsets[part.clone()].iter().zip(&basins[part]).map(model).collect()
    };
    let fitted = devices
        .monitor
        .on_cpu("refit", || devices.map(subsets.len(), 1e4 + 20.0 * work, finish))?;

    let mut warnings = info.warnings.clone();
    warnings.extend(power_warning(&candidates.parametric, &varpro.raw));
    warnings.extend(doubts(&subsets, &basins, &fitted));
    let models = with_faults(fitted, faults);
    let failures = models.iter().filter(|model| model.is_err()).count();
    if failures > 0 {
        warnings.push(diagnostic!(
            NoModel,
            "there is no model of {}",
            counted(failures, "data set")
        ));
    }
    warnings.extend(devices.monitor.take_warnings());
    Ok(BatchFit {
        models,
        warnings: warnings.into_iter().collect(),
        stages: devices.monitor.take_stages(),
        choices: devices.monitor.take_choices(),
    })
}

/// Puts each fault in the place of its data set. Models are large, so they move only if they must.
fn with_faults(fitted: Vec<Result<Model>>, faults: Vec<Result<()>>) -> Vec<Result<Model>> {
    if fitted.len() == faults.len() {
        return fitted;
    }
    let mut fitted = fitted.into_iter();
    let next = |check: Result<()>| check.map_or_else(|fault| Some(Err(fault)), |()| fitted.next());
    faults.into_iter().filter_map(next).collect()
}

/// The fitted rows of each data set.
fn fitted_rows(source: &TableRows<'_>, lengths: &[usize]) -> Result<Vec<Range<usize>>> {
    let (spans, rows) = (source.spans(), source.table().rows());
    let total = lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length));
    if total != rows {
        let message = format!("the data sets have {total} rows, and the table {rows}");
        return Err(error(ErrorKind::Usage, message));
    }
    let fitted_before = |table_row: usize| {
        let next = spans.partition_point(|span| span.table_row + span.len <= table_row);
        spans.get(next).map_or(source.info().count, |span| {
            span.start + table_row.saturating_sub(span.table_row)
        })
    };
    let mut end = 0;
    let rows = |length: &usize| {
        end += length;
        fitted_before(end - length)..fitted_before(end)
    };
    Ok(lengths.iter().map(rows).collect())
}

/// Each kind of doubt once, with the data sets that raise it.
fn doubts(subsets: &[Subset], basins: &[Basin], models: &[Result<Model>]) -> Vec<Diagnostic> {
    let mut doubts: Vec<(Diagnostic, Vec<usize>)> = Vec::new();
    for ((subset, basin), model) in subsets.iter().zip(basins).zip(models) {
        let Ok(model) = model else { continue };
        let unsettled = (!basin.is_settled()).then(unsettled_warning);
        for doubt in model.doubts().chain(unsettled) {
            match doubts.iter_mut().find(|(known, _)| *known == doubt) {
                Some((_, sets)) => sets.push(subset.set),
                None => doubts.push((doubt, vec![subset.set])),
            }
        }
    }
    let line = |(doubt, sets): (Diagnostic, Vec<usize>)| {
        let numbers = listed(sets.iter().map(usize::to_string));
        doubt.reworded(format!("in {} ({numbers}), {doubt}", counted(sets.len(), "data set")))
    };
    doubts.into_iter().map(line).collect()
}

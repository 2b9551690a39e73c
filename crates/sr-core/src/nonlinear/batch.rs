//! One form fitted to many data sets at once.

use std::ops::Range;
use std::sync::Arc;

use sr_model::diagnostic;
use sr_model::internal::{Warnings, counted, data_error, error, listed, range_of, setting_error};
use sr_model::{Diagnostic, ErrorKind, Model, Result};

use super::domain::power_warning;
use super::exact::Polisher;
use super::landscape::{Landscape, Subset};
use super::swarm::{Basin, Effort, Swarm};
use super::{MOST_PLAIN_VALUES, no_fit, unsettled_warning};
use crate::backend::Devices;
use crate::choice::Choice;
use crate::data::Dataset;
use crate::job::Job;
use crate::monitor::Stage;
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
    data: &Dataset<'_>,
    lengths: &[usize],
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<BatchFit> {
    let sets = fitted_rows(data, lengths)?;
    if data.parametric.is_empty() || data.generation.is_some() {
        return Err(setting_error(
            "param",
            "a batch needs a parametric term, and takes no generated or screened ones",
        ));
    }
    if let Some(setting) = data.knowledge.choosing_rule().or(settings.needs_rows()) {
        return Err(setting_error(setting, "a batch fits every candidate to all rows of each set"));
    }
    let plain: Vec<usize> =
        (usize::from(settings.intercept == Intercept::Never)..data.terms.len()).collect();
    let terms = plain.len() + data.parametric.len();
    if data.rows.saturating_mul(plain.len()) > MOST_PLAIN_VALUES {
        return Err(setting_error(
            "degree",
            format!("{terms} terms are too many for a batch of this size"),
        ));
    }
    let job = Job { evidence: data, data, settings, devices };
    let landscape =
        devices.monitor.on_cpu("moments", || Landscape::of(job, data.terms.clone(), sets));
    let shape =
        Arc::new(landscape.form.shape(&landscape.raw, (0..data.parametric.len()).collect()));

    let prepare = |set: usize| {
        let (rows, needed) = (landscape.sets[set].rows.len(), terms + data.parameters.len() + 1);
        if rows < needed {
            let rows = counted(rows, "usable row");
            return Err(data_error(format!(
                "data set {set} has {rows}, and the fit needs {needed}"
            )));
        }
        if !landscape.sets[set].norm.is_normal() {
            return Err(data_error(format!(
                "data set {set}: the target is zero in every row, or overflows"
            )));
        }
        landscape.subset(&shape, set, plain.clone()).ok_or_else(|| {
            data_error(format!(
                "data set {set}: the terms without parameters are dependent or not finite"
            ))
        })
    };
    let work = (data.rows / lengths.len() * terms * terms) as f64;
    let prepared = devices.map(lengths.len(), work, |sets| sets.map(prepare).collect())?;
    let mut subsets: Vec<Subset> = Vec::with_capacity(prepared.len());
    let faults: Vec<Result<()>> =
        prepared.into_iter().map(|own| own.map(|own| subsets.push(own))).collect();

    let mut swarm = Swarm::new(&landscape, plain.len(), settings.seed, devices)?;
    let basins = swarm.search(&subsets, &[], Effort::THOROUGH)?;
    let finish = |part: Range<usize>| {
        let mut polisher = Polisher::default();
        let model = |(subset, basin): (&Subset, &Basin)| {
            let solved = polisher.polish(&landscape, subset, &basin.position).ok_or_else(no_fit);
            let model =
                solved.and_then(|own| own.model(&landscape, data, (settings.criterion, terms)));
            let model = model.map(|mut model| {
                let range = |column| Some(range_of(&data.numbers(column)?[subset.rows.clone()]));
                model.ranges = model.columns().into_iter().map(range).collect();
                model.uncertainty.weights.clone_from(&data.weights);
                model
            });
            model.map_err(|cause| data_error(format!("data set {}: {cause}", subset.set)))
        };
        subsets[part.clone()].iter().zip(&basins[part]).map(model).collect()
    };
    let fitted = devices
        .monitor
        .on_cpu("refit", || devices.map(subsets.len(), 1e4 + 20.0 * work, finish))?;

    let mut warnings = data.warnings.clone();
    warnings.extend(power_warning(&data.parametric, &landscape.raw));
    warnings.extend(doubts(&subsets, &basins, &fitted));
    let models = with_faults(fitted, faults);
    let failures = models.iter().filter(|model| model.is_err()).count();
    warnings.extend(
        (failures > 0).then(|| {
            diagnostic!(NoModel, "there is no model of {}", counted(failures, "data set"))
        }),
    );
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
    let next = |own: Result<()>| own.map_or_else(|fault| Some(Err(fault)), |()| fitted.next());
    faults.into_iter().filter_map(next).collect()
}

/// The fitted rows of each data set.
fn fitted_rows(data: &Dataset<'_>, lengths: &[usize]) -> Result<Vec<Range<usize>>> {
    let total = lengths.iter().fold(0usize, |sum, &length| sum.saturating_add(length));
    if total != data.table.rows() {
        let rows = data.table.rows();
        return Err(error(
            ErrorKind::Usage,
            format!("the data sets have {total} rows, and the table {rows}"),
        ));
    }
    let fitted_before = |table_row: usize| {
        let next = data.spans.partition_point(|span| span.table_row + span.len <= table_row);
        data.spans
            .get(next)
            .map_or(data.rows, |span| span.start + table_row.saturating_sub(span.table_row))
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

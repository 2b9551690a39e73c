//! Cross-validation. Each fold is predicted by models that were searched for without it.

use fastrand::Rng;

use sr_model::internal::{data_error, listed};
use sr_model::{Criterion, Error, ErrorKind, Loss, Model, Result, diagnostic};

use super::fold_factors::FoldFactors;
use super::partition::Partition;
use super::repeat::repeat;
use crate::estimate::{Residuals, RowFit, RowLoss, SearchResult, fit_problem, leaders};
use crate::linalg::Matrix;
use crate::pipeline::plan::folds_share_factors;

use crate::pipeline::search::search;
use crate::rows::{FactoredRows, Ranges, TermFactor};
use crate::run::Tally;
use crate::select::{Approach, Job};
use crate::settings::{Settings, Strategy};

/// What the search without one fold found.
struct Fold {
    /// The rising sizes, each with the norm of its best model's residual on the fold.
    errors: Vec<(usize, f64)>,
    conclusive: bool,
    interrupted: bool,
    tally: Tally,
}

impl Fold {
    /// `error` gives the norm of a model's residual on the fold.
    fn new(result: SearchResult, error: impl Fn(&Model) -> f64) -> Self {
        let SearchResult { ref models, conclusive, interrupted, tally, .. } = result;
        let errors = leaders(models).map(|at| (models[at].level(), error(&models[at]))).collect();
        Self { errors, conclusive, interrupted, tally }
    }

    /// The next smaller model stands in for a size that the fold lacks, as it does after an exact
    /// fit or where a rare level is missing.
    fn error(&self, size: usize, strategy: Strategy) -> f64 {
        let is_full = strategy.definition().approach == Approach::Full;
        let nearest = self.errors.iter().rfind(|(terms, _)| *terms <= size || is_full);
        nearest.map(|&(_, error)| error).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY)
    }
}

/// The models of all rows, each scored by the folds' errors at its size.
pub(crate) fn cross_validate(job: Job<'_>) -> Result<SearchResult> {
    let settings = &Settings { proves_every_size: true, ..job.settings.clone() };
    let job = Job { settings, ..job };
    let (source, candidates) = (job.held()?, job.candidates);
    let rows = Partition::new(source, settings)?
        .folds(settings.folds, &mut Rng::with_seed(settings.seed))?;
    let factors =
        folds_share_factors(job, rows.len())?.then(|| FoldFactors::read(job, &rows)).transpose()?;
    let mut result = match &factors {
        Some(factors) => fit_problem(job, &job.problem(&factors.whole)?)?,
        None => search(job)?,
    };
    let factors =
        factors.map(|factors| Ok((factors.after_each(job.devices)?, factors))).transpose();
    let in_fold = &Settings { top: 1, errors: result.models[0].errors(), ..settings.clone() };
    let folds = repeat(job, "folds", rows.len(), true, |fold, devices| {
        let job = Job { rows: source, candidates, settings: in_fold, devices };
        let count = source.info().count - rows[fold].len();
        match factors.as_ref().map_err(Error::clone)? {
            _ if devices.monitor.is_stopped() => Err(devices.monitor.stop_error()),
            _ if count < 2 => Err(data_error("one row is left, and a fit needs at least 2")),
            Some((after, factors)) => search_factor(job, factors, after, fold, count),
            None => search_rows(job, &rows[fold]),
        }
    })?;
    let is_cut = |fold: &Result<Fold>| match fold {
        Ok(fold) => fold.interrupted,
        Err(cause) => cause.kind() == ErrorKind::Cancelled,
    };
    if folds.iter().any(is_cut) {
        result.models.iter_mut().for_each(|model| model.criterion = Criterion::Ebic);
        let warning =
            diagnostic!(Interrupted, "the folds were not finished, so ebic chose the size");
        result.warnings.push(warning);
        return Ok(SearchResult { interrupted: true, conclusive: false, ..result });
    }
    let named = |(at, fold): (usize, Result<Fold>)| fold.map_err(|cause| without_fold(at, cause));
    let folds = folds.into_iter().enumerate().map(named).collect::<Result<Vec<_>>>()?;
    let count = source.info().count as f64;
    for model in &mut result.models {
        let errors = folds.iter().map(|fold| fold.error(model.level(), settings.strategy));
        let rmse = errors.fold(0.0, f64::hypot) / count.sqrt();
        (model.cv_rmse, model.score) = (Some(rmse), 2.0 * count * rmse.ln());
    }
    if result.models.iter().all(|model| model.score == f64::INFINITY) {
        return Err(data_error(
            "no size has a model with finite predictions in every fold; take other folds",
        ));
    }
    let unscored = leaders(&result.models).map(|at| &result.models[at]);
    let unscored: Vec<&Model> = unscored.filter(|model| model.score == f64::INFINITY).collect();
    let unscored = listed(unscored.iter().map(|model| model.level().to_string()));
    if !unscored.is_empty() {
        result.warnings.push(diagnostic!(NoModel, "cv cannot choose a size for which some fold has no model with finite predictions: {unscored}"));
    }
    for fold in folds {
        result.tally += fold.tally;
        result.conclusive &= fold.conclusive;
    }
    Ok(result)
}

fn without_fold(fold: usize, cause: Error) -> Error {
    match cause.kind() {
        ErrorKind::Usage | ErrorKind::Data => {
            data_error(format!("without fold {}: {cause}", fold + 1))
        }
        _ => cause,
    }
}

/// For a library that no one factor describes: the whole search, on the rows but those `held_out`.
fn search_rows(job: Job<'_>, held_out: &[u32]) -> Result<Fold> {
    let (source, count) = (job.held()?, job.rows.info().count as u32);
    let rest: Vec<u32> = (0..count).filter(|row| held_out.binary_search(row).is_err()).collect();
    let (result, fold) =
        (search(Job { rows: &*source.pick(&rest), ..job })?, source.pick(held_out));
    // Huber's loss compares the sizes at one scale.
    let loss = RowLoss::of(&result.models[result.favourite()]);
    Ok(Fold::new(result, |model| {
        let size = |fit: RowFit| {
            if loss.loss == Loss::Squared { fit.residual } else { fit.objective.sqrt() }
        };
        Residuals::new(&*fold, model).under(loss).map(size).fold(0.0, f64::hypot)
    }))
}

/// The search on the merged `factors` of the `count` rows that are not in `fold`.
fn search_factor(
    job: Job<'_>,
    factors: &FoldFactors,
    after: &[Matrix],
    fold: usize,
    count: usize,
) -> Result<Fold> {
    let rest = factors.without(fold, after, job.devices)?;
    let rows = &FactoredRows {
        info: job.rows.info().resampled(count),
        factor: &|| TermFactor::new(count, rest.clone(), factors.whole.scales.clone()),
        ranges: &Ranges::new(),
        place_of_fault: &|term, row| job.rows.place_of_fault(term, row),
        // The error of a fold needs no more digits than the factor gives.
        gradients: &|_| Ok(None),
    };
    Ok(Fold::new(search(Job { rows, ..job })?, |model| factors.error(fold, job.candidates, model)))
}

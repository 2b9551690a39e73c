//! Cross-validation. Each fold is predicted by models that were searched for without it.

use fastrand::Rng;
use sr_model::diagnostic;
use sr_model::internal::{add_scaled, cancelled_reading, data_error, listed};
use sr_model::{Criterion, Error, ErrorKind, Result};

use super::plan::Plan;
use super::repeat;
use super::sample::Sample;
use crate::backend::Devices;
use crate::data::{Factor, RowBlocks, Survey};
use crate::estimate::Draft;
use crate::found::Found;
use crate::job::Job;
use crate::linalg::Matrix;
use crate::moments::Moments;
use crate::monitor::Tally;
use crate::problem::{MAX_STORED, Problem};
use crate::report::leaders;
use crate::settings::{Settings, Strategy};
use crate::strategy::select;

/// The most values of the folds' factors that are kept. Beyond, each search reads its rows.
const MOST_VALUES: usize = 1 << 27;

/// What the search without one fold found.
struct Fold {
    /// The rising sizes, each with the norm of its best model's residual on the fold.
    errors: Vec<(usize, f64)>,
    conclusive: bool,
    interrupted: bool,
    tally: Tally,
}

impl Fold {
    /// The next smaller model stands in for a size that the fold lacks, as it does after an exact
    /// fit or where a rare level is missing.
    fn error(&self, size: usize, strategy: Strategy) -> f64 {
        let own = self.errors.iter().rfind(|own| own.0 <= size || strategy == Strategy::Full);
        own.map(|own| own.1).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY)
    }
}

/// The models of all rows, each scored by the folds' errors at its size.
pub(super) fn cross_validate(job: Job<'_>) -> Result<Found> {
    let settings = &Settings { proves_every_size: true, ..job.settings.clone() };
    let (job, in_fold) = (Job { settings, ..job }, &Settings { top: 1, ..settings.clone() });
    let rows = Plan::new(job)?.folds(settings.folds, &mut Rng::with_seed(settings.seed))?;
    let columns = job.data.terms.len() + 1;
    let (mut found, folds) = if job.is_narrow()?
        && columns <= MAX_STORED
        && rows.len() * columns * columns <= MOST_VALUES
    {
        let factors = Factors::read(job, &rows)?;
        let search = |own, devices: Devices<'_>| {
            factors.search(Job { settings: in_fold, devices, ..job }, own)
        };
        (job.find_from(&factors.whole)?, repeat(job, ("folds", rows.len()), search)?)
    } else {
        let search = |own: usize, devices: Devices<'_>| {
            search_rows(Job { settings: in_fold, devices, ..job }, &rows[own])
        };
        (job.find()?, repeat(job, ("folds", rows.len()), search)?)
    };

    let is_cut = |own: &Result<Fold>| {
        own.as_ref().map_or_else(|own| own.kind() == ErrorKind::Cancelled, |own| own.interrupted)
    };
    if folds.iter().any(is_cut) {
        found.models.iter_mut().for_each(|model| model.criterion = Criterion::Ebic);
        found
            .warnings
            .push(diagnostic!(Interrupted, "the folds were not finished, so ebic chose the size"));
        return Ok(Found { interrupted: true, conclusive: false, ..found });
    }
    let named = |(own, fold): (usize, Result<Fold>)| fold.map_err(|cause| without_fold(own, cause));
    let folds = folds.into_iter().enumerate().map(named).collect::<Result<Vec<_>>>()?;
    let count = job.data.rows as f64;
    for model in &mut found.models {
        let errors = folds.iter().map(|fold| fold.error(model.size(), settings.strategy));
        let rmse = errors.fold(0.0, f64::hypot) / count.sqrt();
        (model.cv_rmse, model.score) = (Some(rmse), 2.0 * count * rmse.ln());
    }
    if found.models.iter().all(|model| model.score == f64::INFINITY) {
        return Err(data_error(
            "no size has a model with finite predictions in every fold; take other folds",
        ));
    }
    let unscored = leaders(&found.models).map(|at| &found.models[at]);
    let unscored =
        unscored.filter(|own| own.score == f64::INFINITY).map(|own| own.size().to_string());
    let unscored = listed(unscored.collect::<Vec<_>>().into_iter());
    if !unscored.is_empty() {
        found.warnings.push(diagnostic!(NoModel, "cv cannot choose a size for which some fold has no model with finite predictions: {unscored}"
        ));
    }
    for fold in folds {
        found.tally += fold.tally;
        found.conclusive &= fold.conclusive;
    }
    Ok(found)
}

fn without_fold(fold: usize, cause: Error) -> Error {
    match cause.kind() {
        ErrorKind::Usage | ErrorKind::Data => {
            data_error(format!("without fold {}: {cause}", fold + 1))
        }
        _ => cause,
    }
}

fn check_rows(rows: usize) -> Result<()> {
    if rows < 2 { Err(data_error("one row is left, and a fit needs at least 2")) } else { Ok(()) }
}

/// For a library that no one factor describes: the whole search, on the rows but those `held`.
fn search_rows(job @ Job { settings, devices, .. }: Job<'_>, held: &[u32]) -> Result<Fold> {
    if devices.monitor.is_stopped() {
        return Err(cancelled_reading());
    }
    let rest: Vec<u32> =
        (0..job.data.rows as u32).filter(|row| held.binary_search(row).is_err()).collect();
    check_rows(rest.len())?;
    let (found, held) =
        (Sample::new(job, &rest).job(settings, devices).find()?, Sample::new(job, held));
    let error = |at: usize| {
        let model = &found.models[at];
        let rows = held.evidence().all_rows(&model.terms);
        let mut residual = rows.column(model.size()).to_vec();
        for (own, coefficient) in model.coefficients.iter().enumerate() {
            add_scaled(&mut residual, -coefficient, rows.column(own));
        }
        (model.size(), residual.into_iter().fold(0.0, f64::hypot))
    };
    Ok(Fold {
        errors: leaders(&found.models).map(error).collect(),
        conclusive: found.conclusive,
        interrupted: found.interrupted,
        tally: found.tally,
    })
}

/// The factor of each fold, from one reading of the rows.
struct Factors {
    rows: Vec<usize>,
    own: Vec<Matrix>,
    /// Of the folds before each, and of those after it.
    before: Vec<Matrix>,
    after: Vec<Matrix>,
    whole: Moments,
}

/// Two factors, as the rows of one.
struct Stack<'a>([&'a Matrix; 2]);

impl RowBlocks for Stack<'_> {
    fn rows(&self) -> usize {
        self.0[0].rows() + self.0[1].rows()
    }

    fn columns(&self) -> usize {
        self.0[0].columns()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        let [upper, lower] = self.0;
        block.reset(rows, self.columns());
        for own in 0..self.columns() {
            let all =
                upper.column(own)[..upper.rows()].iter().chain(&lower.column(own)[..lower.rows()]);
            block.column_mut(own)[..rows]
                .iter_mut()
                .zip(all.skip(start))
                .for_each(|(a, b)| *a = *b);
        }
    }
}

fn merged(Job { devices, .. }: Job<'_>, parts: [&Matrix; 2]) -> Result<Matrix> {
    match parts {
        [empty, other] | [other, empty] if empty.rows() == 0 => Ok(other.clone()),
        _ => Ok(devices.host.factor_alone(&Stack(parts))?.matrix),
    }
}

impl Factors {
    fn read(
        job @ Job { evidence, data, devices, .. }: Job<'_>,
        folds: &[Vec<u32>],
    ) -> Result<Self> {
        let columns = data.terms.len() + 1;
        let (mut own, mut before) = (Vec::new(), Vec::new());
        let pass = |scales: Vec<f64>| {
            let read = |fold: usize, devices: Devices<'_>| {
                let sample = Sample::new(job, &folds[fold]);
                let rows = sample.evidence().rows(&data.terms, scales.clone());
                devices.host.factor(&*rows, devices.monitor)
            };
            let (mut survey, mut matrix) = (Survey::new(columns), Matrix::zeros(0, columns));
            (own, before) = Default::default();
            for (factor, rows) in
                repeat(job, ("moments", folds.len()), read)?.into_iter().zip(folds)
            {
                let factor = factor?;
                survey.merge_picked(&factor.survey, rows);
                let all = merged(job, [&matrix, &factor.matrix])?;
                before.push(std::mem::replace(&mut matrix, all));
                own.push(factor.matrix);
            }
            Ok(Factor { matrix, survey })
        };
        let mut whole = Moments::of_passes(columns, pass)?;
        whole.place_faults(evidence, &data.terms);
        let mut after = vec![Matrix::zeros(0, columns)];
        for factor in own[1..].iter().rev() {
            after.push(
                devices
                    .monitor
                    .on_cpu("moments", || merged(job, [factor, &after[after.len() - 1]]))?,
            );
        }
        after.reverse();
        let rows = folds.iter().map(Vec::len).collect();
        Ok(Self { rows, own, before, after, whole: whole.checked(data)? })
    }

    fn search(
        &self,
        job @ Job { data, settings, devices, .. }: Job<'_>,
        fold: usize,
    ) -> Result<Fold> {
        let rows = data.rows - self.rows[fold];
        check_rows(rows)?;
        let matrix = merged(job, [&self.before[fold], &self.after[fold]])?;
        let factor = Factor { matrix, survey: self.whole.factor.survey.clone() };
        let moments = Moments::of_factor(factor, self.whole.scales.clone()).checked(data)?;
        let problem = Problem::of_moments(data, &moments, settings.intercept, settings.ridge)?;
        let problem = Problem { rows, ..problem };
        problem.check_forced(data)?;
        let outcome = select(&problem, settings, devices.backend, devices.monitor)?;
        let error = |(fit, _): &(_, bool)| {
            let draft = Draft::new(data, &problem, fit);
            (draft.size(), draft.residual_on(&self.own[fold]))
        };
        Ok(Fold {
            errors: outcome.fits.iter().map(error).collect(),
            conclusive: outcome.conclusive,
            interrupted: outcome.interrupted,
            tally: outcome.tally,
        })
    }
}

//! A search under another loss than squares.
//!
//! Near a model, the loss is a weighted least squares. The usual search runs on that, what it finds is refitted
//! under the loss itself, and the best of those gives the next weights.

use sr_model::{Errors, Loss, Model, Result};

use super::search::search;
use crate::estimate::{
    Curve, FormFitter, Refitted, Residuals, RowLoss, SearchResult, none_admissible,
};
use crate::library::Candidates;
use crate::rows::HeldRows;
use crate::select::{Approach, Job};
use crate::settings::Settings;

const MOST_ROUNDS: usize = 6;
/// A discovery runs so often, each time with this share of the effort, after one search of its library.
const DISCOVERIES: usize = 2;
const DISCOVERY_EFFORT: f64 = 0.7;
/// The models of each size that are refitted, since weights rank close rivals only roughly.
const RIVALS: usize = 3;
/// Under Huber's loss a far row still repays a spike, and a discovery can build one. So there a row beyond so many
/// scales counts only by the logarithm of its error, which is what describing it as an outlier takes.
const FAR: f64 = 3.0;

/// Twice the negative log-likelihood of an `error` in scales, as laws are compared.
fn misfit_of_law(error: f64) -> f64 {
    let (loss, size) = (RowLoss { scale: 1.0, ..RowLoss::new(Loss::Huber) }, error.abs());
    loss.at(0.0, size.min(FAR), 1.0).objective + 2.0 * (size / FAR).max(1.0).ln()
}

/// The rows whose least squares match the loss at `model`, or with none at the target itself. If it `mutes_far_rows`,
/// no row keeps a greater weighted residual than one at `FAR`.
fn working_rows<'a>(
    rows: &'a dyn HeldRows,
    loss: Loss,
    model: Option<&Model>,
    mutes_far_rows: bool,
) -> Result<Box<dyn HeldRows + 'a>> {
    let (count, start) = (rows.info().count, RowLoss::new(loss));
    let values = rows.matrix(&[sr_model::internal::Term::ONE]);
    let (roots, target) = (&values.column(0)[..count], &values.column(1)[..count]);
    let (sums, loss) = match model {
        Some(model) => (Residuals::new(rows, model).fitted, RowLoss::of(model)),
        None => (target.iter().zip(roots).map(|(&y, &root)| start.start(y, root)).collect(), start),
    };
    let working = |row: usize| {
        let fit = loss.at(sums[row], target[row], roots[row]);
        let error = fit.residual / fit.slope;
        let muting = if mutes_far_rows {
            (FAR * loss.scale / error.abs()).clamp(1e-12, 1.0).sqrt()
        } else {
            1.0
        };
        ((sums[row] + error) / roots[row], muting * fit.slope * roots[row])
    };
    let (target, roots) = (0..count).map(working).unzip();
    rows.reweighted(target, roots)
}

/// Scores Huber's `fits` at one scale, since each one's own would favour the fit that happens to have a
/// small median. The scale is that of the fit which is then the best.
fn score_at_common_scale(fitter: &FormFitter<'_>, fits: &mut [Refitted], library_size: usize) {
    let data = &fitter.data;
    let scale_of = |fit: &Refitted| {
        fit.model.uncertainty.noise * (fit.model.rows as f64 / fit.model.freedom() as f64).sqrt()
    };
    let mut scale = fits.iter().map(scale_of).fold(f64::INFINITY, f64::min);
    for _ in 0..3 {
        let loss = RowLoss { scale, ..RowLoss::new(Loss::Huber) };
        for fit in fits.iter_mut() {
            let sums = Curve::new(&fit.model, data).sums(&fit.model);
            let misfit = |(&sum, &y): (&f64, &f64)| match fit.model.discovered {
                Some(_) => misfit_of_law((y - sum) / scale),
                None => loss.at(sum, y, 1.0).objective / scale / scale,
            };
            let misfit: f64 = sums.iter().zip(&data.target).map(misfit).sum();
            fitter.score(fit, Some(misfit + 2.0 * data.raw.rows as f64 * scale.ln()), library_size);
        }
        let next = favourite(fits).map_or(scale, scale_of);
        if std::mem::replace(&mut scale, next) == next {
            break;
        }
    }
}

fn favourite(fits: &[Refitted]) -> Option<&Refitted> {
    let key = |fit: &Refitted| {
        if fit.is_exact { (false, fit.model.level() as f64) } else { (true, fit.model.score()) }
    };
    fits.iter().min_by(|a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal))
}

/// Refits those models of `result` that are new, and scores all `fits`.
fn take_in(job: Job<'_>, result: &SearchResult, fits: &mut Vec<Refitted>) -> Result<()> {
    let is_new = |model: &&Model| {
        !model.parameters.is_empty() || fits.iter().all(|fit| fit.model.terms != model.terms)
    };
    let new: Vec<&Model> = result.models.iter().filter(is_new).collect();
    let fitter = FormFitter::new(
        job,
        fits.iter().map(|fit| &fit.model).chain(new.iter().copied()).flat_map(|model| &model.terms),
    )?;
    let devices = job.devices;
    let refit = |found: &&Model| {
        let template = fitter.template_of(found);
        fitter.refit(&template, true).run(Some(Curve::values_of(found)), Some(devices))
    };
    let refitted = devices.monitor.on_cpu("refit", || {
        devices.map(new.len(), 1e3 * fitter.data.raw.rows as f64, |part| {
            new[part].iter().map(refit).collect()
        })
    })?;
    for fit in refitted {
        fits.extend(fit?.filter(|fit| fitter.admits(&fit.model)));
    }
    match job.settings.loss {
        Loss::Huber => score_at_common_scale(&fitter, fits, result.candidates),
        _ => fits.iter_mut().for_each(|fit| fitter.score(fit, None, result.candidates)),
    }
    Ok(())
}

pub(super) fn search_reweighted(job: Job<'_>) -> Result<SearchResult> {
    let (Job { candidates, settings, devices, .. }, rows) = (job, job.held()?);
    let has_rivals =
        !candidates.have_forms() && settings.strategy.definition().approach != Approach::Full;
    let squared = &Settings {
        loss: Loss::Squared,
        errors: Errors::Absolute,
        top: if has_rivals { settings.top.max(RIVALS) } else { settings.top },
        effort: settings.effort * if candidates.have_forms() { DISCOVERY_EFFORT } else { 1.0 },
        ..settings.clone()
    };
    let (mut fits, mut results, mut centre): (Vec<Refitted>, Vec<SearchResult>, Option<Model>) =
        Default::default();
    let mut rounds = MOST_ROUNDS;
    if candidates.have_forms() {
        let library =
            &Candidates { forms: None, rules: candidates.rules.relaxed(), ..candidates.clone() };
        let mut first = search_reweighted(Job {
            candidates: library,
            settings: &Settings { min_terms: 1, ..settings.clone() },
            ..job
        })?;
        (centre, rounds) = (Some(first.models.swap_remove(first.favourite())), DISCOVERIES);
    }
    for round in 0..rounds {
        // The second discovery sees far rows again, in case they are a peak that the library has missed.
        let mutes_far_rows = round == 0 && candidates.have_forms() && settings.loss == Loss::Huber;
        let working = working_rows(rows, settings.loss, centre.as_ref(), mutes_far_rows)?;
        let result = match search(Job { rows: &*working, settings: squared, ..job }) {
            Err(cause) if cause.kind() == sr_model::ErrorKind::Cancelled && !fits.is_empty() => {
                break;
            }
            result => result?,
        };
        take_in(job, &result, &mut fits)?;
        results.push(result);
        let Some(best) = favourite(&fits) else { return Err(none_admissible(job, false)) };
        let is_settled =
            !mutes_far_rows && centre.is_some_and(|centre| centre.terms() == best.model.terms());
        if is_settled || best.is_exact || devices.monitor.is_stopped() {
            break;
        }
        centre = Some(best.model.clone());
    }
    results.reverse();
    Ok(SearchResult::of_refits(job, fits, results[0].candidates).after(results))
}

//! Extended least squares: coefficients that coloured noise does not bias.

use sr_model::diagnostic;
use sr_model::internal::{Term, counted, data_error, listed, norm, printable, quoted, significant};
use sr_model::{Diagnostic, Model, Result};

use super::rows::{BLOCK_ROWS, ExtendedRows};
use crate::data::Dataset;
use crate::estimate::directions;
use crate::judge::DEPENDENT;
use crate::linalg::{Matrix, absorb, invert_upper, on_bounds, solve_upper, solve_within};
use crate::report::Report;
use crate::rules::Limits;

/// A residual this small beside the target is rounding, which has no colour.
const EXACT: f64 = 1e-12;
/// The share of its standard error by which the last iteration may still move a coefficient.
const SETTLED: f64 = 0.1;
/// Unbiased coefficients leave a somewhat larger RSS than least squares, but seldom this many times.
const FAR_WORSE: f64 = 3.0;

/// How one model's new estimate went.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    settled: bool,
    /// Its RSS over that of least squares.
    growth: f64,
}

/// Estimates every model again, and drops those that then break a sign.
pub(super) fn reestimate_all(
    data: &Dataset<'_>,
    report: &mut Report,
    (noise, iterations): (&[Vec<usize>], usize),
    ridge: f64,
) -> Result<Vec<Outcome>> {
    let again = |model| reestimate(data, model, noise, iterations, ridge);
    let mut outcomes = report.models.iter_mut().map(again).collect::<Result<Vec<_>>>()?;
    report.conclusive = false;
    if !data.knowledge.tests_subsets() {
        return Ok(outcomes);
    }
    let keeps_signs = |model: &Model| {
        let mut pairs = model.terms.iter().zip(&model.coefficients);
        pairs.all(|(term, &value)| data.knowledge.limits(term).has_sign_of(value))
    };
    let kept: Vec<bool> = report.models.iter().map(keeps_signs).collect();
    let dropped = kept.iter().filter(|&&own| !own).count();
    if dropped == kept.len() {
        let target = quoted(&data.target);
        return Err(data_error(format!(
            "extended least squares gives every model of {target} a wrong sign"
        )));
    }
    if dropped > 0 {
        let models = counted(dropped, "model");
        report.warnings.push(diagnostic!(
            NoModel,
            "left out {models} to which extended least squares gives a wrong sign"
        ));
    }
    report.retain(&kept);
    if data.knowledge.bounds_any(&report.best().terms) {
        report.renew_doubts(report.best);
    }
    let mut marks = kept.iter();
    outcomes.retain(|_| marks.next() == Some(&true));
    Ok(outcomes)
}

/// Estimates the coefficients of `model` again beside those of `noise`, which are discarded.
fn reestimate(
    data: &Dataset<'_>,
    model: &mut Model,
    noise: &[Vec<usize>],
    iterations: usize,
    ridge: f64,
) -> Result<Outcome> {
    let size = model.size();
    let mut rows = ExtendedRows::new(data, &model.terms, noise.to_vec());
    let units = rows.units();
    let mut coefficients: Vec<f64> =
        model.coefficients.iter().zip(&units).map(|(value, unit)| value / unit).collect();
    let plain_residual = rows.update_residuals(&coefficients);
    if plain_residual <= EXACT * rows.target_norm {
        return Ok(Outcome { settled: true, growth: 1.0 });
    }
    if data.rows <= size + noise.len() {
        return Err(data_error(format!(
            "{} has {} to fit, too few for {} beside {}; lower max-terms, or take fewer noise terms",
            data.table.title(),
            counted(data.rows, "row"),
            counted(size, "term"),
            counted(noise.len(), "noise term")
        )));
    }
    let penalty =
        |(term, scale): (&Term, &f64)| f64::from(*term != Term::ONE) * ridge.sqrt() * scale;
    let penalties: Vec<f64> = model.terms.iter().zip(&rows.scales).map(penalty).collect();

    let bounds =
        |(term, unit): (&Term, &f64)| data.knowledge.limits(term).in_units_of(*unit).bounds;
    let bounds: Vec<[f64; 2]> = model.terms.iter().zip(&units).map(bounds).collect();

    let (mut previous, mut innovations) = (Vec::new(), 0.0);
    let mut used = rows.residuals.clone();
    for _ in 0..iterations {
        previous = std::mem::replace(&mut coefficients, solve(&mut rows, &penalties, &bounds));
        used.copy_from_slice(&rows.residuals);
        innovations = rows.update_residuals(&coefficients);
    }
    rows.residuals = used;
    let fixed = &model.uncertainty.fixed;
    let noise_level = innovations / ((data.rows + fixed.len() - coefficients.len()) as f64).sqrt();
    let root = covariance_root(&rows, &coefficients, &penalties, fixed);
    let error = |own: usize| {
        let variance: f64 = (0..root.columns()).map(|other| root[(own, other)].powi(2)).sum();
        // An unstable filter leaves nothing to go by.
        if variance.is_normal() || fixed.contains(&own) {
            noise_level * variance.sqrt()
        } else {
            f64::NAN
        }
    };
    let errors: Vec<f64> = (0..size).map(error).collect();
    let settled =
        (0..size).all(|own| (coefficients[own] - previous[own]).abs() <= SETTLED * errors[own]);

    let growth = (rows.update_residuals(&coefficients[..size]) / plain_residual).powi(2);
    let in_units = |values: &[f64]| values.iter().zip(&units).map(|(a, b)| a * b).collect();
    model.coefficients = in_units(&coefficients);
    model.std_errors = in_units(&errors);
    let entries: Vec<_> = (0..size).map(|own| (own, noise_level * units[own])).collect();
    model.uncertainty.directions =
        directions(&root, &entries).filter(|_| errors.iter().all(|error| error.is_finite()));
    model.uncertainty.noise *= growth.sqrt();
    model.mark_held(&on_bounds(&coefficients, &bounds), |term| data.knowledge.limits(term).bounds);
    model.rss *= growth;
    model.r2 = 1.0 - (1.0 - model.r2) * growth;
    model.optimal = false;
    Ok(Outcome { settled, growth })
}

/// What a user should know of the chosen model, once it is estimated again.
pub(super) fn warnings(model: &Model, outcome: Outcome, iterations: usize) -> Vec<Diagnostic> {
    let Outcome { settled, growth } = outcome;
    let mut warnings = Vec::new();
    if !settled {
        warnings.push(diagnostic!(
            NotConverged,
            "extended least squares had not settled after {}; try more, or other noise terms",
            counted(iterations, "iteration")
        ));
    }
    if growth > FAR_WORSE || growth.is_nan() {
        warnings.push(diagnostic!(
            LackOfFit,
            "extended least squares left {} times the RSS of least squares: the noise terms may \
             have taken the place of the model's own, so compare free runs with and without it",
            significant(growth, 3)
        ));
    }
    let is_idle = |&own: &usize| model.coefficients[own].abs() < 2.0 * model.std_errors[own];
    let name = |own: usize| printable(&model.terms[own].to_string());
    let idle: Vec<String> = (0..model.size()).filter(is_idle).map(name).collect();
    if !idle.is_empty() {
        warnings.push(diagnostic!(
            AmbiguousTerms,
            "these terms are within two standard errors of 0 after extended least squares, and may \
             only have stood in for the noise: {}",
            listed(idle.into_iter())
        ));
    }
    warnings
}

/// The least-squares coefficients of the terms and then the noise terms. A noise term that the
/// columns before it make up is removed.
fn solve(rows: &mut ExtendedRows<'_>, penalties: &[f64], bounds: &[[f64; 2]]) -> Vec<f64> {
    let mut block = Matrix::default();
    loop {
        let width = rows.width();
        let mut r = Matrix::zeros(width, width + 1);
        penalties.iter().enumerate().for_each(|(own, &penalty)| r[(own, own)] = penalty);
        for start in (0..rows.residuals.len()).step_by(BLOCK_ROWS) {
            rows.load(start, &mut block);
            absorb(&mut r, &mut block);
        }
        let is_dependent = |&own: &usize| r[(own, own)].abs() <= DEPENDENT * norm(r.column(own));
        match (penalties.len()..width).find(is_dependent) {
            Some(own) => drop(rows.noise.remove(own - penalties.len())),
            None => {
                let mut coefficients = r.column(width)[..width].to_vec();
                solve_upper(&r, &mut coefficients);
                let mut bounds = bounds.to_vec();
                bounds.resize(width, Limits::NONE.bounds);
                if coefficients.iter().all(|own| own.is_finite()) {
                    solve_within(&r, width, &bounds, &mut coefficients);
                }
                return coefficients;
            }
        }
    }
}

/// A square root of the coefficients' covariance under unit noise.
///
/// (ΦᵀΦ)⁻¹ would be wrong, because the noise columns of Φ move with the coefficients. The residual's
/// gradient is Ψ, which is Φ filtered by the inverse of the noise's linear part. The estimate solves
/// Φᵀe = 0, so its covariance is that of instrumental variables, (ΨᵀΦ(ΦᵀΦ)⁻¹ΦᵀΨ)⁻¹.
fn covariance_root(
    rows: &ExtendedRows<'_>,
    coefficients: &[f64],
    penalties: &[f64],
    fixed: &[usize],
) -> Matrix {
    let (size, width) = (penalties.len(), rows.width());
    let linear = |(lags, coefficient): (&Vec<usize>, &f64)| match lags[..] {
        [lag] => Some((lag, coefficient / rows.noise_unit)),
        _ => None,
    };
    let filter: Vec<_> = rows.noise.iter().zip(&coefficients[size..]).filter_map(linear).collect();
    let memory = filter.iter().map(|&(lag, _)| lag).fold(1, usize::max).min(rows.residuals.len());
    let mut past = Matrix::zeros(memory, width);

    let mut r = Matrix::zeros(width, 2 * width);
    for (own, &penalty) in penalties.iter().enumerate().filter(|own| !fixed.contains(&own.0)) {
        (r[(own, own)], r[(own, width + own)]) = (penalty, penalty);
    }
    let (mut block, mut both) = (Matrix::default(), Matrix::default());
    for start in (0..rows.residuals.len()).step_by(BLOCK_ROWS) {
        rows.load(start, &mut block);
        both.reset(block.rows(), 2 * width);
        for column in (0..width).filter(|own| !fixed.contains(own)) {
            both.column_mut(column).copy_from_slice(block.column(column));
            for row in start..start + block.rows() {
                let known = filter.iter().filter(|&&(lag, _)| lag <= rows.history[row]);
                let echo: f64 =
                    known.map(|&(lag, share)| share * past[((row - lag) % memory, column)]).sum();
                let weight = rows.root_weight(row);
                let filtered = block[(row - start, column)] - weight * echo;
                past[(row % memory, column)] = filtered / weight;
                both[(row - start, width + column)] = filtered;
            }
        }
        absorb(&mut r, &mut both);
    }
    let (mut projected, mut triangle) = (Matrix::zeros(width, width), Matrix::zeros(width, width));
    projected.values_mut().copy_from_slice(&r.values()[width * r.stride()..]);
    absorb(&mut triangle, &mut projected);
    invert_upper(&triangle, width)
}

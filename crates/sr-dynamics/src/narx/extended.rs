//! Extended least squares: coefficients that coloured noise does not bias.

use sr_core::internal::{
    Candidates, DEPENDENT, Limits, Matrix, Monitor, RowSource, SearchResult, TableRows, absorb,
    blocks, directions, invert_upper, on_bounds, solve_upper, solve_within,
};
use sr_model::internal::{Term, counted, data_error, listed, norm, printable, quoted, significant};
use sr_model::{Diagnostic, ErrorKind, Model, Result, diagnostic};

use super::extended_rows::ExtendedRows;

/// A residual this small beside the target is rounding, which has no colour.
const EXACT: f64 = 1e-12;
/// The share of its standard error by which the last iteration may still move a coefficient.
const SETTLED: f64 = 0.1;
/// Unbiased coefficients leave a somewhat larger RSS than least squares, but seldom this many times.
const FAR_WORSE: f64 = 3.0;

/// The estimator of one equation's coefficients beside those of its noise.
#[derive(Clone, Copy)]
pub(super) struct ExtendedLeastSquares<'a> {
    pub(super) rows: &'a TableRows<'a>,
    pub(super) candidates: &'a Candidates,
    /// Each noise term, as its factors' lags.
    pub(super) noise: &'a [Vec<usize>],
    pub(super) iterations: usize,
    pub(super) ridge: f64,
    pub(super) monitor: &'a Monitor,
}

impl ExtendedLeastSquares<'_> {
    /// Estimates every model again, and drops those that then break a sign. Returns the warnings
    /// that each of the rest calls for if it is chosen.
    pub(super) fn reestimate_all(&self, result: &mut SearchResult) -> Result<Vec<Vec<Diagnostic>>> {
        let (count, favourite, mut unfinished) = (result.models.len(), result.favourite(), 0);
        let mut all = vec![Vec::new(); count];
        // A stop is least likely to catch the first.
        for place in [favourite].into_iter().chain((0..count).filter(|&place| place != favourite)) {
            let model = &mut result.models[place];
            all[place] = match self.reestimate(model) {
                Err(stop) if stop.kind() == ErrorKind::Cancelled => {
                    unfinished += 1;
                    vec![diagnostic!(
                        Interrupted,
                        "the best model is among those, so coloured noise may bias its coefficients"
                    )]
                }
                warnings => warnings?.into_iter().chain(insignificant_terms(model)).collect(),
            };
        }
        if unfinished > 0 {
            let models = counted(unfinished, "model");
            result.interrupt(diagnostic!(Interrupted, "extended least squares was stopped, and left {models} as least squares had fitted them"));
        }
        let mut kept = Vec::new();
        for warnings in all {
            let model = &result.models[kept.len()];
            let mut pairs = model.terms.iter().zip(&model.coefficients);
            if pairs.all(|(term, &value)| self.candidates.limits(term).has_sign_of(value)) {
                kept.push(warnings);
            } else {
                result.remove(kept.len());
            }
        }
        if kept.is_empty() {
            let target = quoted(&self.rows.info().target);
            let message =
                format!("extended least squares gives every model of {target} a wrong sign");
            return Err(data_error(message));
        }
        if kept.len() < count {
            let models = counted(count - kept.len(), "model");
            result.warnings.push(diagnostic!(
                NoModel,
                "left out {models} to which extended least squares gives a wrong sign"
            ));
        }
        result.conclusive = false;
        Ok(kept)
    }

    /// Estimates the coefficients of `model` again beside those of `noise`, which are discarded.
    fn reestimate(&self, model: &mut Model) -> Result<Vec<Diagnostic>> {
        let (Self { candidates, noise, iterations, ridge, monitor, .. }, info) =
            (*self, self.rows.info());
        monitor.check()?;
        let size = model.size();
        let mut rows = ExtendedRows::new(self.rows, &model.terms, noise.to_vec());
        let units = rows.units();
        let mut coefficients: Vec<f64> =
            model.coefficients.iter().zip(&units).map(|(value, unit)| value / unit).collect();
        let plain_residual = rows.update_residuals(&coefficients);
        if plain_residual <= EXACT * rows.target_norm {
            return Ok(Vec::new());
        }
        if info.count <= size + noise.len() {
            return Err(data_error(format!(
                "{} has {} to fit, too few for {} beside {}; lower max-terms, or take fewer noise terms",
                info.title,
                counted(info.count, "row"),
                counted(size, "term"),
                counted(noise.len(), "noise term")
            )));
        }
        let penalty =
            |(term, scale): (&Term, &f64)| f64::from(*term != Term::ONE) * ridge.sqrt() * scale;
        let penalties: Vec<f64> = model.terms.iter().zip(&rows.scales).map(penalty).collect();

        let bounds =
            |(term, unit): (&Term, &f64)| candidates.limits(term).in_units_of(*unit).bounds;
        let bounds: Vec<[f64; 2]> = model.terms.iter().zip(&units).map(bounds).collect();

        let (mut previous, mut innovations) = (Vec::new(), 0.0);
        let mut used = rows.residuals.clone();
        for _ in 0..iterations {
            previous = std::mem::replace(
                &mut coefficients,
                solve(&mut rows, &penalties, &bounds, monitor)?,
            );
            used.copy_from_slice(&rows.residuals);
            innovations = rows.update_residuals(&coefficients);
        }
        rows.residuals = used;
        let fixed = &model.uncertainty.fixed;
        let noise_level =
            innovations / ((info.count + fixed.len() - coefficients.len()) as f64).sqrt();
        let root = covariance_root(&rows, &coefficients, &penalties, fixed, monitor)?;
        let error = |term: usize| {
            let variance: f64 = (0..root.columns()).map(|other| root[(term, other)].powi(2)).sum();
            // An unstable filter leaves nothing to go by.
            let is_known = variance.is_normal() || fixed.contains(&term);
            if is_known { noise_level * variance.sqrt() } else { f64::NAN }
        };
        let errors: Vec<f64> = (0..size).map(error).collect();
        let settled =
            (0..size).all(|at| (coefficients[at] - previous[at]).abs() <= SETTLED * errors[at]);

        let rss_ratio = (rows.update_residuals(&coefficients[..size]) / plain_residual).powi(2);
        let in_units = |values: &[f64]| values.iter().zip(&units).map(|(a, b)| a * b).collect();
        model.coefficients = in_units(&coefficients);
        model.std_errors = in_units(&errors);
        let entries: Vec<_> = (0..size).map(|term| (term, noise_level * units[term])).collect();
        model.uncertainty.directions =
            directions(&root, &entries).filter(|_| errors.iter().all(|error| error.is_finite()));
        model.uncertainty.noise *= rss_ratio.sqrt();
        model.mark_held(&on_bounds(&coefficients, &bounds), |term| candidates.limits(term).bounds);
        model.rss *= rss_ratio;
        model.r2 = 1.0 - (1.0 - model.r2) * rss_ratio;
        model.optimal = false;
        model.keep_digits_of_biased_fit();

        let mut warnings = Vec::new();
        if !settled {
            warnings.push(diagnostic!(
                NotConverged,
                "extended least squares had not settled after {}; try more, or other noise terms",
                counted(iterations, "iteration")
            ));
        }
        if rss_ratio > FAR_WORSE || rss_ratio.is_nan() {
            warnings.push(diagnostic!(
                LackOfFit,
                "extended least squares left {} times the RSS of least squares: the noise terms may \
                 have taken the place of the model's own, so compare free runs with and without it",
                significant(rss_ratio, 3)
            ));
        }
        Ok(warnings)
    }
}

fn insignificant_terms(model: &Model) -> Option<Diagnostic> {
    let is_idle = |&term: &usize| model.coefficients[term].abs() < 2.0 * model.std_errors[term];
    let name = |term: usize| printable(&model.terms[term].to_string());
    let idle: Vec<String> = (0..model.size()).filter(is_idle).map(name).collect();
    (!idle.is_empty()).then(|| {
        diagnostic!(
            AmbiguousTerms,
            "these terms are within two standard errors of 0 after extended least squares, and may \
             only have stood in for the noise: {}",
            listed(idle.into_iter())
        )
    })
}

/// The least-squares coefficients of the terms and then the noise terms. A noise term that the
/// columns before it make up is removed.
fn solve(
    rows: &mut ExtendedRows<'_>,
    penalties: &[f64],
    bounds: &[[f64; 2]],
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let mut block = Matrix::default();
    loop {
        let width = rows.width();
        let mut r = Matrix::zeros(width, width + 1);
        penalties.iter().enumerate().for_each(|(term, &penalty)| r[(term, term)] = penalty);
        for part in blocks(0..rows.residuals.len()) {
            monitor.check()?;
            rows.load(&part, &mut block);
            absorb(&mut r, &mut block);
        }
        let is_dependent = |&at: &usize| r[(at, at)].abs() <= DEPENDENT * norm(r.column(at));
        if let Some(column) = (penalties.len()..width).find(is_dependent) {
            rows.noise.remove(column - penalties.len());
            continue;
        }
        let mut coefficients = r.column(width)[..width].to_vec();
        solve_upper(&r, &mut coefficients);
        let mut bounds = bounds.to_vec();
        bounds.resize(width, Limits::NONE.bounds);
        if coefficients.iter().all(|value| value.is_finite()) {
            solve_within(&r, width, &bounds, &mut coefficients);
        }
        return Ok(coefficients);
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
    monitor: &Monitor,
) -> Result<Matrix> {
    let (size, width) = (penalties.len(), rows.width());
    let linear = |(lags, coefficient): (&Vec<usize>, &f64)| match lags[..] {
        [lag] => Some((lag, coefficient / rows.noise_unit)),
        _ => None,
    };
    let filter: Vec<_> = rows.noise.iter().zip(&coefficients[size..]).filter_map(linear).collect();
    let memory = filter.iter().map(|&(lag, _)| lag).fold(1, usize::max).min(rows.residuals.len());
    let mut past = Matrix::zeros(memory, width);

    let mut r = Matrix::zeros(width, 2 * width);
    for (term, &penalty) in penalties.iter().enumerate().filter(|(term, _)| !fixed.contains(term)) {
        (r[(term, term)], r[(term, width + term)]) = (penalty, penalty);
    }
    let (mut block, mut both) = (Matrix::default(), Matrix::default());
    for part in blocks(0..rows.residuals.len()) {
        monitor.check()?;
        rows.load(&part, &mut block);
        both.reset(block.rows(), 2 * width);
        for column in (0..width).filter(|column| !fixed.contains(column)) {
            both.column_mut(column).copy_from_slice(block.column(column));
            for (offset, row) in part.clone().enumerate() {
                let known = filter.iter().filter(|&&(lag, _)| lag <= rows.history[row]);
                let echo: f64 =
                    known.map(|&(lag, share)| share * past[((row - lag) % memory, column)]).sum();
                let weight = rows.root_weight(row);
                let filtered = block[(offset, column)] - weight * echo;
                past[(row % memory, column)] = filtered / weight;
                both[(offset, width + column)] = filtered;
            }
        }
        absorb(&mut r, &mut both);
    }
    let (mut projected, mut triangle) = (Matrix::zeros(width, width), Matrix::zeros(width, width));
    projected.values_mut().copy_from_slice(&r.values()[width * r.stride()..]);
    absorb(&mut triangle, &mut projected);
    Ok(invert_upper(&triangle, width))
}

//! The constants of one given law on all rows, by Levenberg–Marquardt on its whole Jacobian.

use sr_forms::internal::relative_residual;
use sr_model::internal::{Uncertainty, norm, significant};
use sr_model::{Model, Result};

use super::scoring::Scoring;
use crate::linalg::{
    Matrix, SINGULAR, absorb, directions, invert_upper, solve_upper, solve_within,
};
use crate::problem::{Fit, rounding};
use crate::rows::{Blocks, RowBlocks, TermFactor};
use crate::run::Monitor;
use crate::select::Job;

const MOST_PASSES: usize = 30;
/// A constant that is within rounding of one with so few digits is that.
const SHORT_DIGITS: usize = 7;
/// A fit has settled once its next step would gain less than this share of one row's variance.
const SETTLED: f64 = 1e-6;

/// The Jacobian of a model and its residual, as rows.
struct Linearised<'a> {
    /// The terms, the derivatives by the parameters, and the target.
    rows: Blocks<'a>,
    model: &'a Model,
    scales: Vec<f64>,
}

impl RowBlocks for Linearised<'_> {
    fn rows(&self) -> usize {
        self.rows.rows()
    }

    fn columns(&self) -> usize {
        self.scales.len()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        self.rows.load(start, rows, block);
        let (last, Model { coefficients, uncertainty, .. }) = (self.scales.len() - 1, self.model);
        for row in 0..rows {
            let fitted: f64 = coefficients
                .iter()
                .enumerate()
                .map(|(term, value)| value * block[(row, term)])
                .sum();
            let [residual, slope] = match uncertainty.relative_floor {
                Some(floor) => relative_residual(block[(row, last)], fitted, floor),
                None => [block[(row, last)] - fitted, 1.0],
            };
            for column in 0..last {
                // At a zero of its base, a power has no derivative by its exponent but the limit 0.
                let value = block[(row, column)];
                let is_limit = column >= coefficients.len() && !value.is_finite();
                block[(row, column)] =
                    if is_limit { 0.0 } else { value * slope * self.scales[column] };
            }
            block[(row, last)] = residual * self.scales[last];
        }
    }
}

/// A model at one point of its descent.
pub(super) struct Descent {
    pub(super) model: Model,
    /// The bounds of each coefficient and parameter.
    bounds: Vec<[f64; 2]>,
    /// The triangle of the Jacobian and the residual, each at unit norm.
    triangle: Matrix,
    /// The norm of each column of the Jacobian. It is 0 for a constant that is fixed.
    norms: Vec<f64>,
    /// The norm of the residual.
    pub(super) residual: f64,
}

impl Descent {
    /// One pass over the rows, unless `model` is not finite on all.
    fn at(job: Job<'_>, model: Model, bounds: Vec<[f64; 2]>) -> Result<Option<Self>> {
        let (rows, terms, width) = (job.held()?, model.jacobian(), bounds.len());
        let pass = |scales| {
            let rows = rows.blocks(&terms, vec![1.0; width + 1]);
            // A stop ends the search, and must not keep its laws from being fitted.
            job.devices
                .host
                .factor(&Linearised { rows, model: &model, scales }, &Monitor::default())
        };
        let TermFactor { mut factor, norms, scales, .. } =
            TermFactor::of_passes(rows.info().count, width + 1, pass)?;
        if factor.survey.first_fault.iter().any(Option::is_some) {
            return Ok(None);
        }
        let mut norms: Vec<f64> =
            norms.iter().zip(scales).map(|(norm, scale)| norm / scale).collect();
        let mut triangle = Matrix::zeros(width + 1, width + 1);
        for (column, [low, high]) in bounds.iter().enumerate() {
            triangle[(column, column)] = SINGULAR;
            if low == high {
                factor.matrix.column_mut(column).fill(0.0);
                norms[column] = 0.0;
            }
        }
        absorb(&mut triangle, &mut factor.matrix);
        Ok(norms.pop().map(|residual| Self { model, bounds, triangle, norms, residual }))
    }

    /// `model` at its least RSS, with each coefficient within its `bounds`.
    pub(super) fn new(
        job: Job<'_>,
        mut model: Model,
        mut bounds: Vec<[f64; 2]>,
    ) -> Result<Option<Self>> {
        model
            .coefficients
            .iter_mut()
            .zip(&bounds)
            .for_each(|(value, [low, high])| *value = value.clamp(*low, *high));
        bounds.resize(model.size() + model.parameters.len(), [f64::NEG_INFINITY, f64::INFINITY]);
        let Some(mut best) = Self::at(job, model, bounds)? else { return Ok(None) };
        let mut damping: f64 = 0.0;
        for _ in 0..MOST_PASSES {
            let (change, promise) = best.step(damping);
            let is_lost_in_rounding =
                |(change, value): (&f64, f64)| change.abs() <= 8.0 * f64::EPSILON * value.abs();
            if promise * (best.model.rows as f64) < SETTLED
                || change.iter().zip(best.values()).all(is_lost_in_rounding)
                || job.devices.monitor.is_stopped()
            {
                break;
            }
            let mut moved = best.model.moved(&change, 1.0);
            // A step to a bound may pass it by a rounding.
            moved
                .coefficients
                .iter_mut()
                .zip(&best.bounds)
                .for_each(|(value, [low, high])| *value = value.clamp(*low, *high));
            match Self::at(job, moved, best.bounds.clone())? {
                Some(next) if next.residual < best.residual => {
                    (best, damping) = (next, damping / 30.0)
                }
                _ if damping > 1.0 => break,
                _ => damping = damping.sqrt().max(1e-6).max(3.0 * damping),
            }
        }
        Ok(Some(best))
    }

    /// An exact fit with 3.6 for 3.599999999999999, if it is then still exact. See [`is_exact`](Self::is_exact).
    pub(super) fn rounded(self, job: Job<'_>, whole: f64) -> Result<Self> {
        if !self.is_exact(whole) {
            return Ok(self);
        }
        let short = |value: f64| {
            let digits = significant(value, SHORT_DIGITS).parse::<f64>().ok();
            digits.filter(|short| (short / value - 1.0).abs() < 1e-11).unwrap_or(value)
        };
        let change: Vec<f64> = self.values().map(|value| short(value) - value).collect();
        let rounded = Self::at(job, self.model.moved(&change, 1.0), self.bounds.clone())?;
        Ok(rounded.filter(|rounded| rounded.is_exact(whole)).unwrap_or(self))
    }

    /// The coefficients, and then the parameters.
    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        self.model
            .coefficients
            .iter()
            .copied()
            .chain(self.model.parameters.iter().map(|parameter| parameter.value))
    }

    /// What turns a step on the unit columns into one of a constant.
    fn unit(&self, column: usize) -> f64 {
        if self.norms[column] > 0.0 { self.residual / self.norms[column] } else { 0.0 }
    }

    /// The change of each constant, and the share of the RSS that it should gain.
    fn step(&self, damping: f64) -> (Vec<f64>, f64) {
        let (width, mut damped) = (self.norms.len(), self.triangle.clone());
        absorb(
            &mut damped,
            &mut Matrix::from_fn(
                width,
                width + 1,
                |row, column| if row == column { damping } else { 0.0 },
            ),
        );
        let mut step = damped.column(width)[..width].to_vec();
        solve_upper(&damped, &mut step);
        let room = |(column, value): (usize, f64)| match self.unit(column) {
            0.0 => [f64::NEG_INFINITY, f64::INFINITY],
            unit => self.bounds[column].map(|end| (end - value) / unit),
        };
        solve_within(
            &damped,
            width,
            &self.values().enumerate().map(room).collect::<Vec<_>>(),
            &mut step,
        );
        let gain = |row: usize| {
            let moved: f64 =
                (row..width).map(|column| self.triangle[(row, column)] * step[column]).sum();
            moved * (2.0 * self.triangle[(row, width)] - moved)
        };
        let promise = (0..width).map(gain).sum();
        (step.iter().enumerate().map(|(column, step)| step * self.unit(column)).collect(), promise)
    }

    /// Whether rounding alone accounts for the residual, where an error of 100% has the norm `whole`.
    pub(super) fn is_exact(&self, whole: f64) -> bool {
        let weight: f64 =
            self.values().zip(&self.norms).map(|(value, norm)| value.abs() * norm / whole).sum();
        Fit::is_rounding(self.residual / whole, 2.0 + weight, rounding(self.model.rows))
    }

    /// The standard deviation of a row's error, the standard error of each constant, and the
    /// directions of their covariance.
    pub(super) fn errors(&self) -> (f64, Vec<f64>, Option<Vec<f64>>) {
        let (width, fitted) =
            (self.norms.len(), self.bounds.iter().filter(|[low, high]| low < high).count());
        let estimated = self.residual / (self.model.rows.saturating_sub(fitted) as f64).sqrt();
        let noise = if self.model.uncertainty.is_absolute { 1.0 } else { estimated };
        let root = invert_upper(&self.triangle, width);
        let entries: Vec<(usize, f64)> = (0..width)
            .map(|column| {
                (column, if self.norms[column] > 0.0 { noise / self.norms[column] } else { 0.0 })
            })
            .collect();
        let error = |&(row, unit): &(usize, f64)| {
            let deviation = norm(&(0..width).map(|column| root[(row, column)]).collect::<Vec<_>>());
            let [low, high] = self.bounds[row];
            if low == high || deviation < 1e-2 / SINGULAR {
                deviation * unit
            } else {
                f64::INFINITY
            }
        };
        let errors: Vec<f64> = entries.iter().map(error).collect();
        let directions =
            directions(&root, &entries).filter(|_| errors.iter().all(|error| error.is_finite()));
        (noise, errors, directions)
    }

    /// Its model with every figure but R². `scoring` gives the score of one that was chosen from no library.
    pub(super) fn finished(&self, scoring: Scoring<'_>) -> Model {
        let (noise, errors, directions) = self.errors();
        let Model { terms, coefficients, mut parameters, rows, uncertainty, .. } =
            self.model.clone();
        let (of_terms, of_parameters) = errors.split_at(terms.len());
        parameters
            .iter_mut()
            .zip(of_parameters)
            .for_each(|(parameter, &error)| parameter.std_error = error);
        let mut traced = Uncertainty::new(noise, directions);
        traced.relative_floor = uncertainty.relative_floor;
        for (place, (value, [low, high])) in coefficients.iter().zip(&self.bounds).enumerate() {
            if value == low || value == high {
                if low == high { &mut traced.fixed } else { &mut traced.on_bound }.push(place);
            }
        }
        let (std_errors, rss) = (of_terms.to_vec(), self.residual * self.residual);
        let log_rss = 2.0 * self.residual.max(f64::MIN_POSITIVE).ln();
        Model {
            coefficients,
            std_errors,
            rss,
            ..scoring.model(terms, parameters, traced, rows, log_rss)
        }
    }
}

//! The errors of difference equations on a record, and the constants that minimise them.

use std::ops::Range;

use sr_core::internal::{
    BLOCK_ROWS, Candidates, Matrix, Monitor, absorb, invert_upper, solve_upper,
};
use sr_model::Model;
use sr_model::internal::{Recurrence, Sensitivities, Term, dot, norm};

use super::record::{Record, moments};

/// Steps end once one gains less than this share of the squares.
const SETTLED: f64 = 1e-3;
/// The weight of a step's effect one row ahead, beside that on the free run: at first, and at most.
const DAMPING: [f64; 2] = [0.3, 1e9];

/// The coefficients and then the parameters of each model.
fn constants(models: &[Model]) -> Vec<f64> {
    let of_model = |model: &Model| {
        Vec::from_iter(
            model.coefficients.iter().copied().chain(model.parameters.iter().map(|it| it.value)),
        )
    };
    models.iter().flat_map(of_model).collect()
}

/// The rows over which errors are correlated: the variance of their mean, in units of that under white noise.
pub(super) fn correlation_rows(errors: &[f64]) -> f64 {
    let whole = dot(errors, errors);
    let (mut rows, mut lag) = (1.0, 1);
    while lag < errors.len() / 2 {
        let (share, stride) =
            (dot(&errors[lag..], &errors[..errors.len() - lag]) / whole, lag.div_ceil(8));
        if share < 2.0 / (errors.len() as f64).sqrt() || share.is_nan() {
            break;
        }
        (rows, lag) = (rows + 2.0 * share * stride as f64, lag + stride);
    }
    rows
}

impl Record<'_> {
    /// Runs `models` freely on each span, and shows `visit` the signals. Fails if they diverge.
    fn run(
        &self,
        models: &[Model],
        mut visit: impl FnMut(&mut Recurrence, Range<usize>),
    ) -> Option<()> {
        let mut recurrence = Recurrence::new(models, self.table).ok()?;
        for rows in &self.spans {
            recurrence.run(rows.clone()).is_none().then(|| visit(&mut recurrence, rows.clone()))?;
            for (output, model) in models.iter().enumerate() {
                recurrence.output(output)[rows.clone()]
                    .copy_from_slice(&self.column(&model.target)[rows.clone()]);
            }
        }
        Some(())
    }

    /// The errors of each output in a free run, unless it diverges. Any other output is read as measured.
    pub(super) fn free_errors(&self, models: &[Model]) -> Option<Vec<Vec<f64>>> {
        let mut all = vec![Vec::with_capacity(self.len()); models.len()];
        self.run(models, |recurrence, rows| {
            for (output, errors) in all.iter_mut().enumerate() {
                let pairs = self.column(&models[output].target)[rows.clone()]
                    .iter()
                    .zip(&recurrence.output(output)[rows.clone()]);
                errors.extend(pairs.map(|(measured, value)| measured - value));
            }
        })?;
        Some(all)
    }

    /// The mean square of those of one `model`, which is infinite if it diverges.
    pub(super) fn mean_square(&self, model: &Model) -> f64 {
        let errors = self.free_errors(std::slice::from_ref(model));
        errors
            .map(|all| dot(&all[0], &all[0]) / self.len() as f64)
            .filter(|square| !square.is_nan())
            .unwrap_or(f64::INFINITY)
    }

    /// The errors of `model` one step ahead.
    pub(super) fn step_errors(&self, model: &Model) -> Vec<f64> {
        let (models, measured, mut errors) = (
            std::slice::from_ref(model),
            self.column(&model.target),
            Vec::with_capacity(self.len()),
        );
        let sensitivities = Sensitivities::new(models, false);
        for recurrence in Recurrence::new(models, self.table).iter() {
            self.spans.iter().for_each(|rows| {
                sensitivities.trace(recurrence, rows.clone(), |row, _, value, _| {
                    errors.push(measured[row] - value)
                })
            });
        }
        errors
    }
}

/// The least squares of some equations' errors on a record.
pub(super) struct OutputError<'a> {
    record: &'a Record<'a>,
    /// They hold the rules on the coefficients of each equation.
    rules: &'a [&'a Candidates],
    /// The reciprocal of each output's deviation.
    weights: Vec<f64>,
    /// The rows of the table that a run passes through, but whose errors do not count.
    blind: Range<usize>,
}

impl<'a> OutputError<'a> {
    pub(super) fn new(
        record: &'a Record<'a>,
        models: &[Model],
        rules: &'a [&'a Candidates],
    ) -> Self {
        let weight = |model: &Model| {
            Some(moments(&record.values(&model.target))[1].recip())
                .filter(|weight| weight.is_normal())
                .unwrap_or(1.0)
        };
        Self { record, rules, weights: models.iter().map(weight).collect(), blind: 0..0 }
    }

    /// The same without the errors on these `rows` of the table.
    pub(super) fn blind_to(self, rows: Range<usize>) -> Self {
        Self { blind: rows, ..self }
    }

    pub(super) fn weight(&self, output: usize) -> f64 {
        self.weights[output]
    }

    fn squares(&self, models: &[Model]) -> Option<f64> {
        let mut all = self.record.free_errors(models)?;
        for errors in all.iter_mut().filter(|_| !self.blind.is_empty()) {
            errors
                .iter_mut()
                .zip(self.record.rows())
                .filter(|(_, row)| self.blind.contains(row))
                .for_each(|(error, _)| *error = 0.0);
        }
        Some(
            all.iter()
                .zip(&self.weights)
                .map(|(errors, weight)| (norm(errors) * weight).powi(2))
                .sum(),
        )
    }

    /// The triangle of the derivatives by all constants and of the errors: in a free run, or else one step ahead.
    pub(super) fn triangle(&self, models: &[Model], is_free: bool) -> Option<Matrix> {
        let sensitivities = Sensitivities::new(models, is_free);
        let (width, mut filled) = (sensitivities.width(), 0);
        let (mut triangle, mut block) =
            (Matrix::zeros(width + 1, width + 1), Matrix::zeros(BLOCK_ROWS, width + 1));
        let (mut held, mut first) = (Vec::new(), 0);
        for model in models {
            held.extend(model.uncertainty.fixed.iter().map(|place| first + place));
            first += model.size() + model.parameters.len();
        }
        let mut flush = |block: &mut Matrix| {
            held.iter().for_each(|&place| block.column_mut(place).fill(0.0));
            absorb(&mut triangle, block);
            block.reset(BLOCK_ROWS, width + 1);
        };
        let measured = Vec::from_iter(models.iter().map(|model| self.record.column(&model.target)));
        let mut trace = |recurrence: &mut Recurrence, rows| {
            sensitivities.trace(recurrence, rows, |row, output, value, slopes| {
                if self.blind.contains(&row) {
                    return;
                }
                let (stride, error) = (block.stride(), measured[output][row] - value);
                let entries = block.values_mut()[filled..].iter_mut().step_by(stride);
                entries
                    .zip(slopes.iter().chain([&error]))
                    .for_each(|(entry, value)| *entry = value * self.weights[output]);
                filled = (filled + 1) % BLOCK_ROWS;
                if filled == 0 {
                    flush(&mut block);
                }
            });
        };
        if is_free {
            self.record.run(models, trace)?;
        } else {
            let mut recurrence = Recurrence::new(models, self.record.table).ok()?;
            self.record.spans.iter().for_each(|rows| trace(&mut recurrence, rows.clone()));
        }
        flush(&mut block);
        // What the record leaves open then stays as it is.
        let mut ridge = Matrix::zeros(width.max(1), width + 1);
        (0..width).for_each(|at| ridge[(at, at)] = (1e-12 * norm(triangle.column(at))).max(1e-150));
        absorb(&mut triangle, &mut ridge);
        triangle.values().iter().all(|entry| entry.is_finite()).then_some(triangle)
    }

    /// `models` after the step that solves `triangle`, within their bounds, unless that breaks a sign.
    fn stepped(&self, models: &[Model], triangle: &Matrix) -> Option<Vec<Model>> {
        let known = constants(models);
        let mut step = triangle.column(known.len())[..known.len()].to_vec();
        solve_upper(triangle, &mut step);
        let mut values = known.iter().zip(step).map(|(value, step)| value + step);
        let moved = |(model, rules): (&Model, &&Candidates)| {
            let limits = Vec::from_iter(model.terms.iter().map(|term| rules.limits(term)));
            let bounds = limits
                .iter()
                .map(|limits| limits.bounds)
                .chain(model.parameters.iter().map(|it| [it.bounds.low, it.bounds.high]));
            let kept = Vec::from_iter(
                bounds.zip(&mut values).map(|([low, high], value)| value.clamp(low, high)),
            );
            limits
                .iter()
                .zip(&kept)
                .all(|(limits, &value)| value.is_finite() && limits.has_sign_of(value))
                .then(|| model.with_constants(kept.into_iter()))
        };
        models.iter().zip(self.rules).map(moved).collect()
    }

    /// For each term of one `model` without parameters: about the share by which its loss would raise the free run's
    /// squares, the term, and the model in which the others make up for it.
    pub(super) fn removals(&self, model: &Model) -> Vec<(f64, Term, Model)> {
        let Some(triangle) = self.triangle(std::slice::from_ref(model), true) else {
            return Vec::new();
        };
        let (size, root) = (model.size(), invert_upper(&triangle, model.size()));
        let rows = Vec::from_iter(
            (0..size).map(|row| Vec::from_iter((0..size).map(|column| root[(row, column)]))),
        );
        let without = |place: usize| {
            let (value, variance, mut smaller) =
                (model.coefficients[place], dot(&rows[place], &rows[place]), model.clone());
            smaller
                .coefficients
                .iter_mut()
                .zip(&rows)
                .for_each(|(other, row)| *other -= value * dot(row, &rows[place]) / variance);
            smaller.coefficients.remove(place);
            smaller.std_errors.remove(place);
            let term = smaller.terms.remove(place);
            smaller.levels.retain(|column, _| smaller.terms.iter().any(|term| term.reads(column)));
            ((value / norm(triangle.column(size))).powi(2) / variance, term, smaller)
        };
        (0..size).map(without).collect()
    }

    /// `models`, which have no parameters, with the coefficients of least squares one step ahead.
    pub(super) fn least_squares(&self, models: &[Model]) -> Option<Vec<Model>> {
        self.stepped(models, &self.triangle(models, false)?)
    }

    /// `models` after up to so many `steps` down their free run's error, unless they diverge from the start.
    ///
    /// A step is damped by its effect one row ahead. Unlike its length, that does not depend on how alike the lags are.
    pub(super) fn refined(
        &self,
        models: &[Model],
        steps: usize,
        monitor: &Monitor,
    ) -> Option<Vec<Model>> {
        let (mut best, mut least, mut damping) =
            (models.to_vec(), self.squares(models)?, DAMPING[0]);
        let mut metric = self.triangle(models, false)?;
        let width = metric.columns() - 1;
        metric.column_mut(width).fill(0.0);
        for _ in (0..steps).take_while(|_| !monitor.is_stopped()) {
            let Some(triangle) = self.triangle(&best, true) else { break };
            let promise = norm(&triangle.column(width)[..width]).powi(2);
            let before = least;
            while promise > 0.1 * SETTLED * least && least == before && damping < DAMPING[1] {
                let (mut damped, mut penalty) = (triangle.clone(), metric.clone());
                penalty.values_mut().iter_mut().for_each(|entry| *entry *= damping);
                absorb(&mut damped, &mut penalty);
                match self
                    .stepped(&best, &damped)
                    .and_then(|next| Some((self.squares(&next)?, next)))
                {
                    Some((squares, next)) if squares < least => {
                        (best, least, damping) = (next, squares, damping / 4.0)
                    }
                    _ => damping = (5.0 * damping).max(0.05),
                }
            }
            if least > (1.0 - SETTLED) * before {
                break;
            }
        }
        Some(best)
    }
}

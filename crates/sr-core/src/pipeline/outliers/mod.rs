//! The rows that lie far from a robust fit of a model's own terms.
//!
//! A cluster of outliers pulls a least-squares fit to itself, and hides in its residuals. So the model's
//! Jacobian is fitted anew to those residuals, by a method that the cluster cannot pull.

mod trimmed;

use std::ops::Range;

use fastrand::Rng;
use sr_model::internal::{
    Term, add_scaled, counted, largest_magnitude, listed, norm, quoted, relative_floor, vectorized,
};
use sr_model::{Diagnostic, Loss, Model, Result, diagnostic};

use self::trimmed::Trimmed;
use crate::backend::Devices;
use crate::estimate::{Residuals, RowLoss, robust_scale};
use crate::linalg::Matrix;
use crate::rows::{BLOCK_ROWS, HeldRows, unit_scale};

/// The chance that normal errors give any outlier, before the scale's own error.
const LEVEL: f64 = 1e-3;
/// The rows of the robust fit.
const SAMPLE: usize = 192;
/// With more constants, or too few rows for them, the model's own residuals are judged.
const MOST_CONSTANTS: usize = 24;
const SPARE_ROWS: usize = 5;
/// A smaller error, as a share of the target, is the rounding of its digits.
const ROUNDED: f64 = 1e-7;

/// The deviations beyond which one of so many `rows` falls with the chance `LEVEL`.
fn cutoff(rows: usize) -> f64 {
    let square = 2.0 * (rows as f64 / LEVEL).ln();
    (square - square.ln() - std::f64::consts::FRAC_PI_2.ln()).sqrt()
}

/// A model's Jacobian and residual, where errors are absolute, or else relative above a `floor`.
struct Design<'a> {
    model: &'a Model,
    jacobian: Vec<Term>,
    floor: Option<f64>,
}

/// Passes most blocks of a tall table at a fraction of the full test's cost.
struct Shortcut {
    coefficients: Vec<f64>,
    limit: f64,
}

impl Shortcut {
    fn clears(&self, block: &Matrix) -> bool {
        let mut residuals = block.column(self.coefficients.len()).to_vec();
        vectorized(
            #[inline(always)]
            || {
                for (term, value) in self.coefficients.iter().enumerate() {
                    add_scaled(&mut residuals, -value, block.column(term));
                }
                residuals
                    .iter()
                    .fold(true, |is_clear, residual| is_clear & (residual.abs() < self.limit))
            },
        )
    }
}

impl Design<'_> {
    /// Makes it of a `block` of its terms and the target. Returns the sum of the logarithms of the errors' sizes.
    fn finish(&self, block: &mut Matrix) -> f64 {
        let (rows, width) = (block.rows(), self.jacobian.len());
        let mut residuals = block.column(width).to_vec();
        self.model
            .coefficients
            .iter()
            .enumerate()
            .for_each(|(term, value)| add_scaled(&mut residuals, -value, block.column(term)));
        let sizes: Option<Vec<f64>> = self.floor.map(|floor| {
            block.column(width)[..rows]
                .iter()
                .zip(&residuals)
                .map(|(y, residual)| (y - residual).hypot(floor).max(y.abs() / 1e3))
                .collect()
        });
        block.column_mut(width).copy_from_slice(&residuals);
        self.model.uncertainty.fixed.iter().for_each(|&term| block.column_mut(term).fill(0.0));
        for column in self.model.size()..width {
            block
                .column_mut(column)
                .iter_mut()
                .filter(|value| !value.is_finite())
                .for_each(|value| *value = 0.0);
        }
        let Some(sizes) = sizes else { return 0.0 };
        (0..=width).for_each(|column| {
            block.column_mut(column).iter_mut().zip(&sizes).for_each(|(value, size)| *value /= size)
        });
        sizes.iter().map(|size| size.ln()).sum()
    }

    /// The robust `fit` of columns in these `units`, where it is just other coefficients of the model's terms.
    fn shortcut(&self, fit: &Trimmed, units: &[f64]) -> Option<Shortcut> {
        let (model, unit) = (self.model, units[self.jacobian.len()]);
        let changes = fit.coefficients.iter().zip(units).map(|(change, own)| change * own / unit);
        (self.floor.is_none() && model.parameters.is_empty() && model.uncertainty.fixed.is_empty())
            .then(|| Shortcut {
                coefficients: model
                    .coefficients
                    .iter()
                    .zip(changes)
                    .map(|(value, change)| value + change)
                    .collect(),
                // The margin covers the rounding of this other way to the residuals.
                limit: 0.95 * fit.limit() / unit,
            })
    }

    /// The outliers among `rows`, and the negative log-likelihood of the usual error of the `sample`, which
    /// holds the terms and the target of some.
    fn outliers(
        &self,
        rows: &dyn HeldRows,
        mut sample: Matrix,
        random: &mut Rng,
        devices: Devices<'_>,
    ) -> Result<(Vec<usize>, f64)> {
        let (count, width) = (rows.info().count, self.jacobian.len());
        let size = if self.floor.is_some() {
            1.0
        } else {
            norm(sample.column(width)) / (sample.rows() as f64).sqrt()
        };
        let logarithms = self.finish(&mut sample);
        // Squares must stay within range.
        let units = Vec::from_iter(
            (0..width)
                .map(|column| largest_magnitude(sample.column(column)))
                .chain([size])
                .map(unit_scale),
        );
        let rescale = |block: &mut Matrix| {
            units.iter().enumerate().for_each(|(column, unit)| {
                block.column_mut(column).iter_mut().for_each(|value| *value *= unit)
            })
        };
        rescale(&mut sample);
        let fit = Trimmed::new(&sample, cutoff(count), ROUNDED * size * units[width], random);
        let misfit = (fit.scale / units[width]).ln() + logarithms / sample.rows() as f64;
        if count == sample.rows() && fit.outliers(&sample).is_empty() {
            return Ok((Vec::new(), misfit));
        }
        let shortcut = self.shortcut(&fit, &units);
        let scan = |part: Range<usize>| {
            let (source, mut block) =
                (rows.blocks(&self.jacobian, vec![1.0; width + 1]), Matrix::default());
            let of_block = |number: usize| {
                let first = number * BLOCK_ROWS;
                source.load(first, BLOCK_ROWS.min(count - first), &mut block);
                if shortcut.as_ref().is_some_and(|shortcut| shortcut.clears(&block)) {
                    return Vec::new();
                }
                self.finish(&mut block);
                rescale(&mut block);
                Vec::from_iter(fit.outliers(&block).into_iter().map(|row| first + row))
            };
            part.map(of_block).collect()
        };
        Ok((
            devices
                .map(count.div_ceil(BLOCK_ROWS), (2 * BLOCK_ROWS * width) as f64, scan)?
                .concat(),
            misfit,
        ))
    }
}

fn of_robust_refit(
    rows: &dyn HeldRows,
    model: &Model,
    random: &mut Rng,
    devices: Devices<'_>,
) -> Result<Vec<usize>> {
    let (info, jacobian) = (rows.info(), model.jacobian());
    let end = |part: usize| (part as u64 * info.count as u64 / SAMPLE as u64) as u32;
    let picked = (info.count > SAMPLE).then(|| {
        rows.pick(&Vec::from_iter((0..SAMPLE).map(|part| random.u32(end(part)..end(part + 1)))))
    });
    let ordered = picked.as_deref().unwrap_or(rows).matrix(&jacobian);
    let mut order: Vec<usize> = (0..ordered.rows()).collect();
    random.shuffle(&mut order);
    let sample = Matrix::from_fn(order.len(), ordered.columns(), |row, column| {
        ordered[(order[row], column)]
    });
    let floor = model.uncertainty.relative_floor.filter(|_| info.relative_floor.is_none());
    let mut design = Design { model, jacobian, floor };
    let (far, misfit) = design.outliers(rows, sample.clone(), random, devices)?;
    if far.is_empty() || floor.is_some() || info.weights.is_some() || info.relative_floor.is_some()
    {
        return Ok(far);
    }
    // Errors that grow with the value make its largest rows look like outliers.
    design.floor = Some(relative_floor(&sample.column(sample.columns() - 1)[..sample.rows()]));
    let (also_far, relative_misfit) = design.outliers(rows, sample, random, devices)?;
    let is_relative = relative_misfit < misfit;
    Ok(far.into_iter().filter(|row| !is_relative || also_far.binary_search(row).is_ok()).collect())
}

fn of_own_residuals(rows: &dyn HeldRows, model: &Model) -> Vec<usize> {
    let loss = if model.loss().has_link() { RowLoss::of(model) } else { RowLoss::SQUARED };
    let residuals = Residuals::new(rows, model);
    let sizes: Vec<f64> = residuals.under(loss).map(|fit| fit.objective.sqrt()).collect();
    let (count, freedom) = (sizes.len() as f64, model.freedom().max(1) as f64);
    // Half of the deviances of a yes or no can be tiny, and say nothing of the rest.
    let floor = if model.loss().has_link() {
        1.0
    } else {
        ROUNDED * norm(&residuals.target) / count.sqrt()
    };
    let scale = (robust_scale(sizes.iter().copied()) * count / freedom).max(floor);
    let limit = scale * cutoff(sizes.len()) * (1.0 + 12.0 / freedom);
    (0..sizes.len()).filter(|&row| sizes[row] > limit).collect()
}

/// Names the outliers of `model` among `rows`.
pub(super) fn outliers(
    rows: &dyn HeldRows,
    model: &Model,
    seed: u64,
    devices: Devices<'_>,
) -> Result<Option<Diagnostic>> {
    let width = model.size() + model.parameters.len();
    let far = match model.groups.is_none() && !model.loss().has_link() && width <= MOST_CONSTANTS {
        true if rows.info().count < width + SPARE_ROWS => Vec::new(),
        true => of_robust_refit(rows, model, &mut Rng::with_seed(seed), devices)?,
        false => of_own_residuals(rows, model),
    };
    Ok((!far.is_empty()).then(|| {
        let (count, target) = (counted(far.len(), "outlier"), quoted(model.target()));
        let lines = listed(far.iter().map(|&row| rows.table().row_name(rows.table_row(row))));
        let advice = match model.loss() {
            Loss::Squared => "check them and the form, or fit with --loss huber",
            Loss::Huber => "the loss has weighed them down",
            _ => "check them",
        };
        diagnostic!(Outliers, "{target} has {count} far from a robust fit: {lines}; {advice}")
            .about(model.target())
    }))
}

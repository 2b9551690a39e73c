//! A linear fit that up to half of the rows cannot pull: least trimmed squares, and then every row that agrees.

use fastrand::Rng;
use sr_model::internal::{add_scaled, norm};

use crate::linalg::{Matrix, absorb, solve_upper};

/// The rows on which starts are compared, unless the terms need more.
const FEW_ROWS: usize = 48;
const STARTS: usize = 12;
const CONCENTRATIONS: usize = 2;
const MOST_EXPANSIONS: usize = 12;
/// It makes a triangle invertible. A row outside its span then has a huge leverage, and is no outlier.
const SINGULAR: f64 = 1e-9;
/// The nearer half of normal errors has this share of their deviation.
const HALF_DEVIATION: f64 = 0.378;

/// The first scale is rough, and a wide net would take in the edge of a cluster, and by that all of it.
const FIRST_DEVIATIONS: f64 = 2.5;

/// A fit of the last column of some rows by the others.
pub(super) struct Trimmed {
    triangle: Matrix,
    pub(super) coefficients: Vec<f64>,
    pub(super) scale: f64,
    /// A residual of more scales than this, at no leverage, is an outlier's.
    cutoff: f64,
}

struct Fitter<'a> {
    rows: &'a Matrix,
    ridge: Vec<f64>,
    block: Matrix,
}

impl Fitter<'_> {
    fn fit(&mut self, subset: &[usize]) -> Trimmed {
        let width = self.ridge.len();
        let mut triangle = Matrix::zeros(width + 1, width + 1);
        self.block.reset(subset.len(), width + 1);
        for column in 0..=width {
            let values = self.rows.column(column);
            self.block
                .column_mut(column)
                .iter_mut()
                .zip(subset)
                .for_each(|(entry, &row)| *entry = values[row]);
            triangle[(column, column)] = self.ridge.get(column).copied().unwrap_or(0.0);
        }
        absorb(&mut triangle, &mut self.block);
        let mut coefficients = triangle.column(width)[..width].to_vec();
        solve_upper(&triangle, &mut coefficients);
        let scale = triangle[(width, width)].abs()
            / (subset.len().saturating_sub(width).max(1) as f64).sqrt();
        Trimmed { triangle, coefficients, scale, cutoff: 0.0 }
    }

    /// The `half` of the first `count` rows that are nearest to `fit`, and their sum of squares.
    fn nearest(&self, fit: &Trimmed, count: usize, half: usize) -> (f64, Vec<usize>) {
        let residuals = fit.residuals(self.rows, count);
        // Whole numbers are ordered as these sizes are, and much more quickly.
        let mut keys: Vec<u64> = residuals
            .iter()
            .zip(0..)
            .map(|(residual, row)| residual.abs().to_bits() >> 16 << 16 | row)
            .collect();
        keys.select_nth_unstable(half - 1);
        let rows: Vec<usize> = keys[..half].iter().map(|key| (key & 0xffff) as usize).collect();
        (rows.iter().map(|&row| residuals[row].powi(2)).sum(), rows)
    }
}

impl Trimmed {
    /// Of `rows` in random order, of which there are at most 2¹⁶. A row is an outlier if normal errors would put
    /// it beyond `z` deviations. No scale is below `floor`.
    pub(super) fn new(rows: &Matrix, z: f64, floor: f64, random: &mut Rng) -> Self {
        let (count, width) = (rows.rows(), rows.columns() - 1);
        let ridge = (0..width).map(|column| SINGULAR * norm(rows.column(column))).collect();
        let mut fitter = Fitter { rows, ridge, block: Matrix::default() };
        let few = count.min(FEW_ROWS.max(6 * width));
        let (half, mut order): (_, Vec<usize>) = ((few + width).div_ceil(2), (0..few).collect());
        let given = Trimmed {
            coefficients: vec![0.0; width],
            triangle: Matrix::default(),
            scale: 0.0,
            cutoff: 0.0,
        };
        let mut best = fitter.nearest(&given, few, half);
        for _ in 0..if width == 0 { 0 } else { STARTS + 2 * width } {
            (0..width).for_each(|place| order.swap(place, random.usize(place..few)));
            let start = fitter.fit(&order[..width]);
            best = Some(fitter.nearest(&start, few, half))
                .filter(|next| next.0 < best.0)
                .unwrap_or(best);
        }
        let mut kept = best.1;
        for _ in 0..CONCENTRATIONS {
            let fit = fitter.fit(&kept);
            kept = fitter.nearest(&fit, few, half).1;
        }
        let mut widening = 1.0 / HALF_DEVIATION;
        for expansion in 0.. {
            let mut fit = fitter.fit(&kept);
            let z = if expansion == 0 { FIRST_DEVIATIONS } else { z };
            // Wallace's approximation of Student's quantile.
            let freedom = kept.len().saturating_sub(width).max(1) as f64;
            fit.cutoff = (freedom * (z * z / (freedom - 0.5)).exp_m1()).sqrt();
            fit.scale = (fit.scale * std::mem::replace(&mut widening, 1.0)).max(floor);
            let far = fit.outliers(rows);
            let is_closed =
                far.len() == count || (expansion > 0 && count - far.len() <= kept.len());
            if is_closed || expansion == MOST_EXPANSIONS {
                return fit;
            }
            kept = (0..count).filter(|row| far.binary_search(row).is_err()).collect();
        }
        unreachable!("the loop ends by its count")
    }

    /// Those of the first `count` of `rows`.
    fn residuals(&self, rows: &Matrix, count: usize) -> Vec<f64> {
        let mut residuals = rows.column(self.coefficients.len())[..count].to_vec();
        self.coefficients
            .iter()
            .enumerate()
            .for_each(|(column, value)| add_scaled(&mut residuals, -value, rows.column(column)));
        residuals
    }

    fn leverage(&self, rows: &Matrix, row: usize) -> f64 {
        let mut solved: Vec<f64> = Vec::with_capacity(self.coefficients.len());
        for column in 0..self.coefficients.len() {
            let (entries, known) = (self.triangle.column(column), &solved);
            let rest =
                rows[(row, column)] - entries.iter().zip(known).map(|(a, b)| a * b).sum::<f64>();
            solved.push(if rest == 0.0 { 0.0 } else { rest / entries[column] });
        }
        solved.iter().map(|entry| entry * entry).sum()
    }

    /// No smaller residual is an outlier's.
    pub(super) fn limit(&self) -> f64 {
        self.cutoff * self.scale
    }

    /// The rising places of those of `rows` that it predicts much worse than it should.
    pub(super) fn outliers(&self, rows: &Matrix) -> Vec<usize> {
        let (residuals, limit) = (self.residuals(rows, rows.rows()), self.limit());
        let is_far = |&row: &usize| {
            residuals[row].abs() > limit
                && residuals[row].abs() > limit * (1.0 + self.leverage(rows, row)).sqrt()
        };
        (0..rows.rows()).filter(is_far).collect()
    }
}

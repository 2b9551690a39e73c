//! How much of a form's error is owed to a few stray rows.
//!
//! Under least squares, a spike that meets one misprint in a precise table looks like a great gain.
//! The plainer account, a short law and a misprint or a value of few digits, must be among its rivals.

use super::Data;
use crate::fit::{Fitter, Program, Sample, dot};
use crate::form::Sum;

/// So many rows are always tried as outliers, since one may mask another. More follow while each pays.
const USUAL_OUTLIERS: usize = 3;
const ROWS_FOR_EACH_FURTHER: usize = 10;
const MOST_OUTLIERS: usize = 16;
/// At most one in so many degrees of freedom may go to an outlier.
const ROWS_FOR_EACH: usize = 5;
/// The nats for the claim that rows stray, beside an outlier's place and size.
const STRAY_NATS: f64 = 2.0;
/// No form can memorise the rounding of more rows.
const MOST_ROUNDED_ROWS: usize = 200;
/// A row of a higher leverage decides a constant by itself.
const LONE_LEVERAGE: f64 = 0.9;

/// A linearised fit.
struct Projection {
    /// Orthonormal columns.
    basis: Vec<Vec<f64>>,
    residual: Vec<f64>,
    leverages: Vec<f64>,
}

fn remove_projection(vector: &mut [f64], direction: &[f64]) {
    let length = dot(direction, vector);
    vector.iter_mut().zip(direction).for_each(|(value, along)| *value -= length * along);
}

impl Projection {
    fn new(residual: Vec<f64>, columns: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut fit = Self { basis: Vec::new(), leverages: vec![0.0; residual.len()], residual };
        columns.for_each(|column| fit.extend(column));
        fit
    }

    fn rss(&self) -> f64 {
        dot(&self.residual, &self.residual)
    }

    /// Adds a regressor, unless the others span it.
    fn extend(&mut self, mut column: Vec<f64>) {
        let whole = dot(&column, &column);
        // A second pass mends what cancellation left.
        for direction in self.basis.iter().chain(&self.basis) {
            remove_projection(&mut column, direction);
        }
        let rest = dot(&column, &column);
        if rest > 1e-20 * whole {
            column.iter_mut().for_each(|value| *value /= rest.sqrt());
            remove_projection(&mut self.residual, &column);
            self.leverages.iter_mut().zip(&column).for_each(|(sum, value)| *sum += value * value);
            self.basis.push(column);
        }
    }

    /// Sets aside the row whose loss lowers the RSS most, and returns it with that fall.
    fn drop_worst(&mut self) -> (usize, f64) {
        let fall = |row: usize| self.residual[row].powi(2) / (1.0 - self.leverages[row]).max(1e-9);
        let rows = self.residual.len();
        let worst = (0..rows).max_by(|&a, &b| fall(a).total_cmp(&fall(b))).unwrap_or(0);
        let fall = fall(worst);
        self.extend((0..rows).map(|row| f64::from(row == worst)).collect());
        (worst, fall)
    }
}

/// The deviation of the error of rounding `value` to the digits that it has, as a share of it.
pub(super) fn rounding_error(value: f64) -> f64 {
    let written = format!("{:e}", value.abs());
    let digits = written.bytes().take_while(|&byte| byte != b'e').filter(u8::is_ascii_digit);
    let whole = digits.fold(0.0, |sum, digit| 10.0 * sum + f64::from(digit - b'0'));
    (whole.max(1.0) * 12f64.sqrt()).recip()
}

/// The worst rows of `fit`, at `most` so many, and the nats saved by describing them as outliers.
fn outliers(
    mut fit: Projection,
    sample: &Sample,
    freedom: usize,
    most: usize,
) -> (Vec<usize>, f64) {
    let rss = |fit: &Projection| fit.rss().max(sample.exact_rss);
    let (whole, rows) = (rss(&fit), sample.count as f64);
    let (mut dropped, mut count, mut relief) = (Vec::new(), 0, 0.0);
    for _ in 0..most.min(freedom / ROWS_FOR_EACH) {
        dropped.push(fit.drop_worst());
        let rest = rss(&fit);
        let cost = |(_, fall): &(usize, f64)| {
            STRAY_NATS + rows.ln() + (rows * fall / rest).ln().max(0.0) / 2.0
        };
        let gain = freedom as f64 / 2.0 * (whole / rest).ln();
        let saved = gain - dropped.iter().map(cost).sum::<f64>();
        if saved > relief {
            (count, relief) = (dropped.len(), saved);
        } else if dropped.len() >= USUAL_OUTLIERS {
            break;
        }
    }
    (dropped[..count].iter().map(|&(row, _)| row).collect(), relief)
}

/// The nats saved by letting each row of `fit` err by its own `rounding`, beside a smaller noise.
fn rounding_relief(fit: &Projection, rounding: &[f64], freedom: usize) -> f64 {
    let rows = rounding.len() as f64;
    let variance = fit.rss() / rows;
    let relief = |quarterings: i32| {
        let noise = variance * 0.25f64.powi(quarterings);
        let weights: Vec<f64> =
            rounding.iter().map(|error| (noise + error * error).sqrt().recip()).collect();
        // The padding must stay, for `dot`.
        let padded = || weights.iter().chain(std::iter::repeat(&0.0));
        let weighted = |values: &[f64]| values.iter().zip(padded()).map(|(a, b)| a * b).collect();
        let refit =
            Projection::new(weighted(&fit.residual), fit.basis.iter().map(|along| weighted(along)));
        let sharpness: f64 = weights.iter().map(|weight| (weight * variance.sqrt()).ln()).sum();
        (sharpness + (rows - refit.rss()) / 2.0) * freedom as f64 / rows - STRAY_NATS
    };
    (1..8).map(relief).fold(0.0, f64::max)
}

/// The nats against `fit` for constants that rest on one row each, and that no other row can confirm.
fn lone_rows(fit: &Projection) -> f64 {
    let charge =
        |leverage: &f64| ((1.0 - LONE_LEVERAGE) / (1.0 - leverage).max(1e-6)).ln().max(0.0);
    fit.leverages.iter().map(charge).sum()
}

/// What single rows mean to a form.
#[derive(Default)]
pub(crate) struct Strays {
    /// Those that are better described as outliers, and the nats that this saves.
    pub(crate) rows: Vec<usize>,
    pub(crate) relief: f64,
    /// Whether a constant rests on one row.
    pub(crate) has_lone_row: bool,
}

impl Data {
    /// `form` on `sample` and its degrees of freedom, unless it fits exactly.
    fn linearised(&self, form: &Sum, sample: &Sample) -> Option<(Projection, usize)> {
        let program = Program::new(form, self.columns())?;
        let (mut fitter, unknowns) = (Fitter::<f64>::default(), program.unknowns.len());
        let machine = fitter.evaluate(&program, sample, true);
        let columns = (0..unknowns).map(|unknown| machine.column(unknown).to_vec());
        let fit = Projection::new(machine.residual.clone(), columns);
        (fit.rss() > sample.exact_rss).then(|| (fit, sample.count.saturating_sub(unknowns)))
    }

    pub(crate) fn strays(&self, form: &Sum, sample: &Sample) -> Strays {
        let Some((fit, freedom)) = self.linearised(form, sample) else { return Strays::default() };
        let has_lone_row = lone_rows(&fit) > 1.0;
        let (rows, relief) = outliers(fit, sample, freedom, MOST_OUTLIERS);
        Strays { rows, relief, has_lone_row }
    }

    /// The nats that `form` pays for resting on single rows of `sample`, less those that it saves if a few
    /// are described as outliers, or as coarsely rounded. Each row is `worth` so many independent ones. Under
    /// Gaussian noise it is nearly always 0.
    pub(crate) fn stray_nats(&self, form: &Sum, sample: &Sample, worth: f64) -> f64 {
        let Some((fit, freedom)) = self.linearised(form, sample) else { return 0.0 };
        let lone = lone_rows(&fit);
        // The errors of derivatives are no misprints.
        if self.has_slopes() {
            return lone;
        }
        let rounded = (sample.count <= MOST_ROUNDED_ROWS).then(|| {
            let errors = self.rounding.iter().zip(&sample.exact.target);
            let errors: Vec<f64> = errors.map(|(share, value)| share * value).collect();
            rounding_relief(&fit, &errors, freedom)
        });
        let most = (freedom / ROWS_FOR_EACH_FURTHER).clamp(USUAL_OUTLIERS, MOST_OUTLIERS);
        lone - outliers(fit, sample, freedom, most).1.max(rounded.unwrap_or(0.0)) * worth
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::fixtures::{line, power};
    use crate::fit::Loss;

    #[test]
    fn a_law_pays_for_a_constant_that_rests_on_one_row() {
        let data = line(0.05, &[Loss::Absolute]);
        let with = |exponent: f64| {
            Sum::from(power(1.0, 1.0)).plus(power(1.5f64.powf(-exponent), exponent))
        };
        let stray = |exponent| data.stray_nats(&with(exponent), &data.samples[0], 0.0);
        assert!(stray(3.0) == 0.0 && stray(300.0) > 5.0);
    }
}

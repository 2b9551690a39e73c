//! The rows of a search, in units of their own medians, and the samples that are made of them.

#[cfg(test)]
pub(crate) mod fixtures;
mod guard;
mod pattern;
mod scrutiny;
mod shape;
mod stray;

use std::sync::Arc;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use sr_model::internal::{Unary, relative_floor};

use self::guard::Guard;
pub use self::guard::handicap;
pub use self::shape::{Shape, ShapeCheck};
use crate::fit::{Loss, Sample};
use crate::form::{Base, Factor, Product, Sum, fixed, free, is_near};

/// The rows of the smallest sample. Each further one has four times as many.
const FEWEST_ROWS: usize = 128;
/// A fit within a known error of less than this share of the squares counts as exact.
const NEGLIGIBLE_ERROR: f64 = 1e-12;
/// The most rows that a search reads.
pub const MOST_ROWS: usize = 2048;

/// Rows in random order. Each is the weighted sum of a law's values at `depth` points.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rows {
    /// The values of each column at every point, row after row.
    pub columns: Vec<Vec<f64>>,
    /// The least and the greatest value of each column, on these rows and all others.
    pub ranges: Vec<[f64; 2]>,
    /// One for each point.
    pub weights: Vec<f64>,
    /// One for each row, times its weight.
    pub target: Vec<f64>,
    /// The points of a row.
    pub depth: usize,
    /// So many of the last columns hold terms that every law must have, and are no features.
    pub forced: usize,
    /// The share of the target's squares that is known to be error.
    pub error: f64,
}

impl Rows {
    /// The value of each column at one `layer` of a `row`.
    fn point(&self, row: usize, layer: usize) -> Vec<f64> {
        self.columns.iter().map(|column| column[row * self.depth + layer]).collect()
    }

    /// Takes the weight from a `row`. It stays, so that the columns keep their medians.
    pub(crate) fn set_aside(&mut self, row: usize) {
        self.weights[row * self.depth..][..self.depth].fill(0.0);
        self.target[row] = 0.0;
    }

    /// Whether its parts agree, as those of a message may not.
    pub(crate) fn is_sound(&self) -> bool {
        let points = self.target.len().checked_mul(self.depth).filter(|&points| points > 0);
        let mut lists = self.columns.iter().chain([&self.weights]);
        lists.all(|list| Some(list.len()) == points)
            && self.ranges.len() == self.columns.len()
            && self.forced < self.columns.len()
    }
}

/// Which powers a column has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    /// All.
    Positive,
    /// The positive ones.
    WithZero,
    /// The whole ones.
    Signed,
    /// It is 0 or 1, and so its own power.
    Indicator,
}

/// What the rules ask of every form.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// The shapes of the products that may not be terms.
    pub(crate) forbidden: Vec<u64>,
    pub(crate) most_terms: usize,
    pub(crate) most_complexity: u32,
    pub(crate) shape: Option<ShapeCheck>,
}

pub(crate) struct Data {
    /// What each column was divided by. It is negative for a column that is.
    pub(crate) scales: Vec<f64>,
    pub(crate) target_scale: f64,
    /// What the weighted target was divided by.
    pub(crate) target_size: f64,
    /// The number of columns that forms are made of. The rest are forced terms.
    pub(crate) features: usize,
    pub(crate) limits: Limits,
    /// See [`Rows::error`].
    pub(crate) error: f64,
    pub(crate) domains: Vec<Domain>,
    /// The central point of each row, as a value for each column.
    pub(crate) points: Vec<Vec<f64>>,
    pub(crate) losses: Vec<Loss>,
    /// Below this, the target's relative errors no longer shrink.
    pub(crate) floor: f64,
    /// By rising rows, and then by loss.
    pub(crate) samples: Arc<[Sample]>,
    /// The error of each row's target from the digits it is written with, as a share of it.
    rounding: Vec<f64>,
    guard: Guard,
}

/// The size that this `share` of the nonzero `values` stay below.
fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sizes: Vec<f64> =
        values.iter().map(|value| value.abs()).filter(|&size| size > 0.0).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get((share * sizes.len() as f64) as usize).copied().unwrap_or(1.0)
}

impl Data {
    pub(crate) fn new(mut rows: Rows, losses: Vec<Loss>) -> Self {
        let (mut scales, mut domains, depth) = (Vec::new(), Vec::new(), rows.depth);
        for (column, range) in rows.columns.iter_mut().zip(&mut rows.ranges) {
            let scale = quantile(column, 0.5) * if range[1] <= 0.0 { -1.0 } else { 1.0 };
            column.iter_mut().for_each(|value| *value /= scale);
            let [a, b] = range.map(|end| end / scale);
            *range = [a.min(b), a.max(b)];
            domains.push(match range[0] {
                low if low > 0.0 => Domain::Positive,
                low if low < 0.0 => Domain::Signed,
                _ if column.iter().all(|&value| value == 0.0 || value == 1.0) => Domain::Indicator,
                _ => Domain::WithZero,
            });
            scales.push(scale);
        }
        let weight = quantile(
            &rows.weights.chunks(depth).map(|row| row.iter().sum()).collect::<Vec<_>>(),
            0.5,
        );
        // A target that is mostly next to nothing must not overflow single precision.
        let size = quantile(&rows.target, 0.5).max(1e-9 * quantile(&rows.target, 0.999));
        let rounding = rows.target.iter().copied().map(stray::rounding_error).collect();
        rows.weights.iter_mut().for_each(|value| *value /= weight);
        rows.target.iter_mut().for_each(|value| *value /= size);
        let floor = relative_floor(&rows.target);

        let (mut samples, mut count) =
            (Vec::new(), if depth > 3 { FEWEST_ROWS / 2 } else { FEWEST_ROWS });
        loop {
            // A sample of nearly all rows takes them all.
            let taken = if 3 * count > 2 * rows.target.len() { rows.target.len() } else { count };
            let sample = |&loss| {
                Sample::new(
                    &rows.columns,
                    &rows.weights,
                    &rows.target[..taken],
                    depth,
                    (loss == Loss::Relative).then_some(floor),
                )
            };
            samples.extend(losses.iter().map(sample));
            count *= 4;
            if taken == rows.target.len() {
                break;
            }
        }
        if rows.error < NEGLIGIBLE_ERROR {
            samples.iter_mut().for_each(|sample: &mut Sample| {
                sample.exact_rss = sample.exact_rss.max(2.0 * rows.error * sample.total)
            });
        }
        let points: Vec<Vec<f64>> =
            (0..rows.target.len()).map(|row| rows.point(row, depth / 2)).collect();
        let guard = Guard::new(&rows, &points, &domains);
        let limits = Limits {
            forbidden: Vec::new(),
            most_terms: usize::MAX,
            most_complexity: u32::MAX,
            shape: None,
        };
        Self {
            features: domains.len() - rows.forced,
            limits,
            error: rows.error,
            target_size: size,
            scales,
            target_scale: size / weight,
            domains,
            points,
            losses,
            floor,
            samples: samples.into(),
            rounding,
            guard,
        }
    }

    /// Whether the targets are estimated derivatives, whose error is known.
    pub(crate) fn has_slopes(&self) -> bool {
        self.error > 0.0
    }

    pub(crate) fn columns(&self) -> usize {
        self.domains.len()
    }

    /// The number of sizes of sample.
    pub(crate) fn levels(&self) -> usize {
        self.samples.len() / self.losses.len()
    }

    /// The place of the sample of one of `losses`, on the `level` or else the last.
    pub(crate) fn sample_at(&self, level: usize, loss: usize) -> usize {
        level.min(self.levels() - 1) * self.losses.len() + loss
    }

    pub(crate) fn any_point(&self, random: &mut Rng) -> &[f64] {
        &self.points[random.usize(..self.points.len())]
    }

    /// Puts brackets in the place of each `abs` whose argument keeps its sign on the rows.
    pub(crate) fn drop_idle_abs(&self, form: &mut Sum) {
        form.visit_mut(&mut |sum| {
            let factors = sum.0.iter_mut().flat_map(|product| &mut product.factors);
            for factor in factors.filter(|factor| factor.base == Base::Call(Unary::Abs)) {
                let argument = &mut factor.arguments[0];
                let sign = argument.value(&self.points[0]).signum();
                if self.points.iter().all(|point| sign * argument.value(point) >= 0.0) {
                    (*argument, factor.base) =
                        (std::mem::take(argument).scaled(fixed(sign)), Base::Group);
                }
            }
        });
    }

    /// The coefficient that makes `part` once, twice or half its column as an angle in radians, if its
    /// own differs from that by at most this `share`.
    pub(crate) fn in_radians(&self, part: &Product, share: f64) -> Option<f64> {
        let unit = self.scales[part.lone_column()?].abs().copysign(part.coefficient.value);
        [1.0, 2.0, 0.5]
            .map(|multiple| multiple * unit)
            .into_iter()
            .find(|&simple| is_near(simple, part.coefficient.value, share))
    }

    /// Whether it is one of the forced terms.
    pub(crate) fn is_forced(&self, product: &Product) -> bool {
        product.lone_column() >= Some(self.features)
    }

    /// The normal shape of `form` with the forced terms, if it keeps the rules, and each of its columns
    /// has the power that it takes.
    pub(crate) fn admitted(&self, form: Sum) -> Option<Sum> {
        let (mut form, mut is_defined) = (form.tidied()?, true);
        form.visit_mut(&mut |sum| {
            for factor in sum.0.iter_mut().flat_map(|product| &mut product.factors) {
                let phase = factor
                    .arguments
                    .iter_mut()
                    .filter(|_| factor.base.is_periodic())
                    .flat_map(|sum| &mut sum.0);
                for part in
                    phase.filter(|part| part.coefficient.is_fixed() && part.lone_column().is_some())
                {
                    part.coefficient =
                        self.in_radians(part, 1e-12).map_or(free(part.coefficient.value), fixed);
                }
                match factor
                    .as_column()
                    .filter(|&column| column < self.features)
                    .map(|column| self.domains[column])
                {
                    None | Some(Domain::Positive) => {}
                    Some(Domain::Signed) => is_defined &= factor.exponent.is_whole(),
                    Some(Domain::WithZero) => is_defined &= factor.exponent.value > 0.0,
                    Some(Domain::Indicator) => {
                        is_defined &= factor.exponent.value > 0.0;
                        factor.exponent = fixed(1.0);
                    }
                }
            }
        });
        if self.features < self.columns() {
            let mentions =
                form.factors().filter(|factor| factor.as_column() >= Some(self.features)).count();
            is_defined &=
                mentions == form.0.iter().filter(|product| self.is_forced(product)).count();
            for term in (self.features..self.columns())
                .map(|column| vec![Factor::column(column, fixed(1.0))])
            {
                if form.0.iter().all(|product| product.factors != term) {
                    form.0.push(Product::new(free(1e-3), term));
                }
            }
        }
        let Limits { forbidden, most_terms, most_complexity, .. } = &self.limits;
        let is_forbidden =
            |product: &Product| !forbidden.is_empty() && forbidden.contains(&product.shape());
        let is_short = form.0.len() <= *most_terms
            && (*most_complexity == u32::MAX || form.complexity() <= *most_complexity);
        (is_defined && is_short && !form.0.iter().any(is_forbidden)).then_some(form)
    }
}

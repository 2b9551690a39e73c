//! The reported numbers of a refit.

use sr_model::internal::{Member, dot, norm};
use sr_model::{Loss, Model};

use super::descent::{Descended, Descent};
use super::{MOST_STEPS, Refit, Refitted};
use crate::estimate::loss::{HUBER_BEND, RowLoss};
use crate::linalg::{Matrix, SINGULAR, directions, invert_upper};
use crate::problem::{Fit, rounding};

/// Where the likelihood has no maximum, some row's weight is below the square of this when steps end,
/// and the next would still move a constant by more than this share.
const VANISHING_SLOPE: f64 = 1e-4;
const DRIFT: f64 = 1e-4;

/// Huber's standard error of unit weight, as R's `rlm` has it.
fn huber_deviation(residuals: &[f64], scale: f64, unknowns: usize) -> f64 {
    let (count, bend) = (residuals.len() as f64, HUBER_BEND * scale);
    let clipped: f64 = residuals.iter().map(|residual| residual.clamp(-bend, bend).powi(2)).sum();
    let inside = residuals.iter().filter(|residual| residual.abs() <= bend).count() as f64 / count;
    let correction = 1.0 + unknowns as f64 * (1.0 - inside) / (inside * (count - 1.0));
    (clipped / (count - unknowns as f64)).sqrt() * correction / inside
}

impl Descent<'_> {
    fn is_separated(&self, unit: &Descended, loss: RowLoss) -> bool {
        let drifts = |(next, value): (&f64, &f64)| (next - value).abs() > DRIFT * value.abs();
        loss.loss.has_link()
            && unit.least_slope < VANISHING_SLOPE
            && self
                .step(unit, SINGULAR)
                .0
                .iter()
                .flatten()
                .zip(unit.values.iter().flatten())
                .any(drifts)
    }

    /// Each group of `unit` with its errors, where one of unit weight is `noise`. The sum is that of each
    /// constant's share in the fit, by which rounding grows.
    fn members(&self, unit: Descended, noise: f64) -> (Vec<Member>, f64) {
        let (width, places, mut shares) = (self.places().count(), self.bounds.len(), 0.0f64);
        let (triangles, norms) = (self.merged(&unit, SINGULAR, false), self.norms(&unit));
        let member = |((triangle, norms), values): ((&Matrix, &Vec<f64>), Vec<f64>)| {
            let (inverse, mut root) = (invert_upper(triangle, width), Matrix::zeros(places, width));
            let mut std_errors = vec![0.0; places];
            for (row, place) in self.places().enumerate() {
                (0..width).for_each(|column| root[(place, column)] = inverse[(row, column)]);
                let deviation =
                    (0..width).map(|column| inverse[(row, column)].powi(2)).sum::<f64>().sqrt();
                let is_determined =
                    norms[row].is_normal() && deviation * norms[row] < 1e-2 / SINGULAR;
                std_errors[place] = if is_determined { deviation * noise } else { f64::INFINITY };
                shares += (values[place] * norms[row]).powi(2);
            }
            let entries: Vec<(usize, f64)> = (0..places).map(|place| (place, noise)).collect();
            let directions = directions(&root, &entries)
                .filter(|_| std_errors.iter().all(|error| error.is_finite()));
            Member { values, std_errors, directions }
        };
        (triangles.iter().zip(&norms).zip(unit.values).map(member).collect(), shares)
    }
}

impl Refit<'_> {
    /// The objective of the best constant.
    fn null_objective(&self, loss: RowLoss) -> f64 {
        let (constant, target) = (self.data.constant(), &self.data.target);
        let sum = loss.link(dot(&constant, target) / dot(&constant, &constant));
        constant.iter().zip(target).map(|(&root, &y)| loss.at(root * sum, y, root).objective).sum()
    }

    pub(super) fn finished(
        &self,
        descent: &Descent<'_>,
        mut units: Vec<Descended>,
        loss: RowLoss,
    ) -> Option<Refitted> {
        let (data, mut template) = (self.data, self.template.clone());
        let (least, is_converged) = (
            units.iter().map(|unit| unit.objective).sum::<f64>(),
            units.iter().all(|unit| unit.is_converged),
        );
        // Huber's errors and figures are those of the unweighted rows.
        let reported =
            RowLoss::new(if self.loss == Loss::Huber { Loss::Squared } else { self.loss });
        for unit in &mut units {
            if self.loss == Loss::Huber {
                *unit = descent.look(unit.sets.clone(), unit.values.clone(), reported, false)?;
            } else if descent.is_separated(unit, loss) {
                // Firth's correction, with the mean leverage for every row.
                let unknowns = descent.shared.len() + descent.own.len() * unit.sets.len();
                let smoothing = unknowns as f64
                    / (data.sets[unit.sets.end - 1].end - data.sets[unit.sets.start].start) as f64;
                let starts = self.tame_starts(unit);
                let smoothed = descent.run(
                    unit.sets.clone(),
                    &starts,
                    RowLoss { smoothing, ..loss },
                    MOST_STEPS,
                )?;
                *unit = descent.look(smoothed.sets, smoothed.values, loss, false)?;
                template.uncertainty.is_separated = true;
            }
        }
        let (rows, rss) = (data.raw.rows, units.iter().map(|unit| unit.objective).sum::<f64>());
        let unknowns = descent.shared.len() + descent.own.len() * data.sets.len();
        let (noise, deviation) = match self.loss {
            Loss::Huber => {
                let sums = descent
                    .curve
                    .sums_at(&Vec::from_iter(units.iter().flat_map(|unit| unit.values.clone())));
                let residuals: Vec<f64> =
                    data.target.iter().zip(sums).map(|(y, sum)| y - sum).collect();
                (
                    loss.scale,
                    if template.uncertainty.is_absolute {
                        1.0 / 0.95f64.sqrt()
                    } else {
                        huber_deviation(&residuals, loss.scale, unknowns)
                    },
                )
            }
            _ if template.uncertainty.is_absolute => (1.0, 1.0),
            _ => [(rss / rows.checked_sub(unknowns)? as f64).sqrt(); 2].into(),
        };
        let (mut members, mut shares) = (Vec::with_capacity(data.sets.len()), 0.0);
        for (of_unit, share) in units.into_iter().map(|unit| descent.members(unit, deviation)) {
            members.extend(of_unit);
            shares += share;
        }
        let (whole, null) = (norm(&data.target), self.null_objective(reported));
        let left =
            if self.loss == Loss::Huber { loss.scale * (rows as f64).sqrt() } else { rss.sqrt() };
        let weight = 2.0 + (shares * descent.bounds.len() as f64).sqrt() / whole;
        let is_exact =
            !self.loss.has_link() && Fit::is_rounding(left / whole, weight, rounding(rows));
        (template.rows, template.rss, template.uncertainty.noise) = (rows, rss, noise);
        template.r2 =
            if null.sqrt() > rounding(rows) * whole { 1.0 - rss / null } else { f64::NAN };
        Some(Refitted {
            model: self.model(template, members),
            objective: if self.loss.has_link() { least } else { rss },
            is_exact,
            is_converged,
        })
    }

    /// The values of a `unit` whose constants have run away, shrunk to where its rows have weight again.
    fn tame_starts(&self, unit: &Descended) -> Vec<Vec<f64>> {
        let shrunk =
            |(place, value): (usize, &f64)| if place < self.template.size() { 0.0 } else { *value };
        let is_linear = self.template.parameters.is_empty();
        unit.values
            .iter()
            .map(|values| {
                if is_linear {
                    values.iter().enumerate().map(shrunk).collect()
                } else {
                    values.clone()
                }
            })
            .collect()
    }

    fn model(&self, mut template: Model, members: Vec<Member>) -> Model {
        let places = |test: &dyn Fn([f64; 2], f64) -> bool| {
            Vec::from_iter((0..self.limits.len()).filter(|&at| {
                members.iter().any(|member| test(self.limits[at].bounds, member.values[at]))
            }))
        };
        template.uncertainty.fixed = places(&|[low, high], _| low == high);
        template.uncertainty.on_bound =
            places(&|[low, high], value| low < high && (value == low || value == high));
        match self.groups {
            Some((column, levels)) => {
                template.grouped(column.to_owned(), levels.to_vec(), self.own.clone(), members)
            }
            None => template.with_member(&members[0]),
        }
    }
}

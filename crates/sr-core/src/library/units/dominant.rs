//! The group on which a law turns.
//!
//! Any product of groups is a group, and most laws are a power law times a function of just one. In
//! logarithms such a law bends in one direction only, which a few small regressions find.

use sr_model::internal::{add_scaled, norm};

use super::groups::{Buckingham, usual_power};
use super::products::{Powers, are_finite, length, scaled};
use crate::linalg::{Matrix, absorb, solve_upper};

/// The groups that are combined, each with an exponent from -2 to 2.
const MOST_GROUPS: usize = 4;
/// That of the polynomial in the group's logarithm.
const DEGREE: usize = 4;
/// The group must leave no greater share of what a power law leaves.
const LEFT: f64 = 0.5;
/// An exponent that is so near a multiple of a half is taken for it.
const NEAR: f64 = 0.06;

/// The coefficients of `target` on a constant and the `columns`, and the residual's norm.
fn regression(columns: &[&[f64]], target: &[f64]) -> (Vec<f64>, f64) {
    let (ones, width) = (vec![1.0; target.len()], columns.len() + 1);
    let mut rows =
        Matrix::from_columns(target.len(), columns.iter().copied().chain([&ones[..], target]));
    let mut triangle = Matrix::zeros(width + 1, width + 1);
    absorb(&mut triangle, &mut rows);
    let mut coefficients = triangle.column(width)[..width].to_vec();
    solve_upper(&triangle, &mut coefficients);
    (coefficients, triangle[(width, width)].abs())
}

fn combined<'a>(parts: impl Iterator<Item = (f64, &'a Vec<f64>)>, size: usize) -> Vec<f64> {
    let mut sum = vec![0.0; size];
    parts.for_each(|(weight, part)| add_scaled(&mut sum, weight, part));
    sum
}

/// A trial of one group.
struct Trial {
    group: Powers,
    /// The exponent of each group in the power law beside it.
    exponents: Vec<f64>,
    residual: f64,
}

/// The logarithms of the groups and of the target over its scale.
struct Logarithms<'a> {
    groups: Vec<&'a Powers>,
    columns: Vec<Vec<f64>>,
    target: Vec<f64>,
}

impl Logarithms<'_> {
    /// Of the product of the groups to these `weights`, of which one must be 1.
    fn trial(&self, weights: &[f64]) -> Option<Trial> {
        let (pivot, rows) = (weights.iter().position(|&weight| weight == 1.0)?, self.target.len());
        let mut along = combined(weights.iter().copied().zip(&self.columns), rows);
        let mean = along.iter().sum::<f64>() / rows as f64;
        along.iter_mut().for_each(|value| *value -= mean);
        let powers: Vec<Vec<f64>> = (1..=DEGREE as i32)
            .map(|power| along.iter().map(|value| value.powi(power)).collect())
            .collect();
        let others = self
            .columns
            .iter()
            .enumerate()
            .filter(|(place, _)| *place != pivot)
            .map(|(_, column)| column);
        let (mut exponents, residual) =
            regression(&Vec::from_iter(others.chain(&powers).map(Vec::as_slice)), &self.target);
        exponents.truncate(weights.len() - 1);
        exponents.insert(pivot, 0.0);
        let group = combined(
            weights.iter().copied().zip(self.groups.iter().copied()),
            self.groups[0].len(),
        );
        residual.is_normal().then_some(Trial { group: scaled(&group, 1.0), exponents, residual })
    }
}

impl Buckingham {
    /// The same, led by the group on which the target turns, if there is one. The columns of `values` hold
    /// the constant, the scale, the groups and the target.
    pub(crate) fn suited_to(&self, values: &Matrix) -> Option<Self> {
        let logarithms = |above: usize, below: usize| {
            let ratios = Vec::from_iter(
                (0..values.rows()).map(|row| values[(row, above)] / values[(row, below)]),
            );
            let all = Vec::from_iter(ratios.iter().map(|ratio| (ratio * ratios[0].signum()).ln()));
            (norm(&all).is_finite() && all.iter().any(|value| (value - all[0]).abs() > 1e-9))
                .then_some(all)
        };
        let usable =
            (0..self.rank).filter_map(|at| Some((&self.groups[at], logarithms(2 + at, 0)?)));
        let (groups, columns): (Vec<_>, Vec<_>) = usable.take(MOST_GROUPS).unzip();
        let (count, target) = (groups.len(), logarithms(values.columns() - 1, 1)?);
        if values.rows() < 3 * (count + DEGREE) {
            return None;
        }
        let of_power_law =
            regression(&Vec::from_iter(columns.iter().map(Vec::as_slice)), &target).1;
        let data = Logarithms { groups, columns, target };
        let weights = |code: u32| {
            Vec::from_iter((0..count as u32).map(|at| f64::from(code / 5u32.pow(at) % 5) - 2.0))
        };
        let nats =
            |trial: &Trial| values.rows() as f64 * trial.residual.ln() + length(&trial.group);
        let best = (0..5u32.pow(count as u32))
            .filter_map(|code| data.trial(&weights(code)))
            .min_by(|a, b| nats(a).total_cmp(&nats(b)))
            .filter(|best| best.residual < LEFT * of_power_law && of_power_law > 1e-9)?;

        let group = usual_power(&self.quantities, &best.group)?;
        let halves = best.exponents.iter().map(|&exponent| {
            Some((2.0 * exponent).round() / 2.0)
                .filter(|half| (half - exponent).abs() < NEAR)
                .unwrap_or(0.0)
        });
        let scale = combined(
            halves.zip(data.groups.iter().copied()).chain([(1.0, &self.scale)]),
            group.len(),
        );
        let scales = (-8..=8).map(|halves| {
            scaled(
                &combined(
                    [(1.0, &scale), (f64::from(halves) / 2.0, &group)].into_iter(),
                    group.len(),
                ),
                1.0,
            )
        });
        let scale = scales
            .filter(|scale| are_finite(&self.quantities, scale))
            .min_by(|a, b| length(a).total_cmp(&length(b)))?;
        // A column that is squared in it may enter the law by itself.
        let root = Some(scaled(&group, 0.5)).filter(|root| {
            root.iter().any(|power| power.abs() == 1.0) && are_finite(&self.quantities, root)
        });
        let others = self.groups[..self.rank].iter().filter(|other| **other != group).cloned();
        let groups = [group.clone()].into_iter().chain(root).chain(others).collect();
        Some(Self { scale, groups, ..self.clone() })
    }
}

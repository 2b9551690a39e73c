//! Levenberg–Marquardt steps for groups that may share some constants.
//!
//! Each group's own constants are eliminated on its rows, and what is left merges into one small triangle
//! of the shared ones. So a step costs no more than a pass, however many groups there are.

use std::ops::Range;

use sr_model::internal::{dot, norm};

use super::curve::{Curve, Linearised};
use crate::estimate::loss::RowLoss;
use crate::linalg::{Matrix, SINGULAR, absorb, solve_upper};
use crate::rows::blocks;

/// A step that promises a smaller share of the objective is the last.
const SETTLED: f64 = 1e-14;
/// The damping of a constant that presses on its bound.
const PINNED: f64 = 1e12;

pub(super) struct Descent<'a> {
    pub(super) curve: &'a Curve<'a>,
    /// Of each place.
    pub(super) bounds: Vec<[f64; 2]>,
    /// The places that are fitted. Triangles have the own ones, the shared ones, and the residual.
    pub(super) own: Vec<usize>,
    pub(super) shared: Vec<usize>,
}

/// Some groups at one point.
pub(super) struct Descended {
    pub(super) sets: Range<usize>,
    /// Of all places, for each group.
    pub(super) values: Vec<Vec<f64>>,
    pub(super) objective: f64,
    triangles: Vec<Matrix>,
    /// The least weight that the loss gives a row.
    pub(super) least_slope: f64,
    pub(super) is_converged: bool,
}

impl Descent<'_> {
    pub(super) fn places(&self) -> impl Iterator<Item = usize> + Clone {
        self.own.iter().chain(&self.shared).copied()
    }

    /// One pass over the rows of `sets`. If it `is_start`, the loss is linearised at the target itself.
    pub(super) fn look(
        &self,
        sets: Range<usize>,
        values: Vec<Vec<f64>>,
        loss: RowLoss,
        is_start: bool,
    ) -> Option<Descended> {
        let (data, width) = (self.curve.data, self.own.len() + self.shared.len());
        let (mut out, mut block, mut slopes) =
            (Linearised::default(), Matrix::default(), Vec::new());
        let (mut objective, mut least_slope, mut triangles) =
            (0.0, f64::INFINITY, Vec::with_capacity(sets.len()));
        for (set, values) in data.sets[sets.clone()].iter().zip(&values) {
            let mut triangle = Matrix::zeros(width + 1, width + 1);
            for rows in blocks(set.clone()) {
                self.curve.linearise(values, rows.clone(), &mut out);
                block.reset(rows.len(), width + 1);
                slopes.clear();
                for ((row, &sum), residual) in rows.zip(&out.sums).zip(block.column_mut(width)) {
                    let (target, root) = (data.target[row], data.root_weight(row));
                    let at = if is_start { loss.start(target, root) } else { sum };
                    let fit = loss.at(at, target, root);
                    *residual = fit.residual + fit.slope * (at - sum);
                    (objective, least_slope) =
                        (objective + fit.objective, least_slope.min(fit.slope));
                    slopes.push(fit.slope);
                }
                for (column, place) in self.places().enumerate() {
                    let entries = out.jacobian.column(place).iter().zip(&slopes);
                    block
                        .column_mut(column)
                        .iter_mut()
                        .zip(entries)
                        .for_each(|(entry, (value, slope))| *entry = value * slope);
                }
                absorb(&mut triangle, &mut block);
            }
            (objective + dot(triangle.values(), triangle.values()))
                .is_finite()
                .then(|| triangles.push(triangle))?;
        }
        Some(Descended { sets, values, objective, triangles, least_slope, is_converged: false })
    }

    /// The norm of each column of the Jacobian of one `group` of `point`. A shared one spans all groups.
    pub(super) fn norms(&self, point: &Descended) -> Vec<Vec<f64>> {
        let of_group = |triangle: &Matrix| {
            Vec::from_iter((0..triangle.columns() - 1).map(|column| norm(triangle.column(column))))
        };
        let mut norms: Vec<Vec<f64>> = point.triangles.iter().map(of_group).collect();
        for column in self.own.len()..self.own.len() + self.shared.len() {
            let whole = norms.iter().map(|norms| norms[column]).fold(0.0, f64::hypot);
            norms.iter_mut().for_each(|norms| norms[column] = whole);
        }
        norms
    }

    /// For each group the damped triangle, whose rows for the shared constants are those of all groups.
    /// If it `pins`, a constant that presses on its bound cannot move.
    pub(super) fn merged(&self, point: &Descended, damping: f64, pins: bool) -> Vec<Matrix> {
        let (own, shared, norms) = (self.own.len(), self.shared.len(), self.norms(point));
        let (width, places): (_, Vec<usize>) = (own + shared, self.places().collect());
        let entry = |groups: Range<usize>, column: usize| {
            let ([low, high], value) =
                (self.bounds[places[column]], point.values[groups.start][places[column]]);
            let pull = || {
                point.triangles[groups.clone()]
                    .iter()
                    .map(|triangle| dot(triangle.column(column), triangle.column(width)))
                    .sum::<f64>()
            };
            let is_pinned =
                pins && ((value <= low && pull() < 0.0) || (value >= high && pull() > 0.0));
            let norm =
                Some(norms[groups.start][column]).filter(|norm| norm.is_normal()).unwrap_or(1.0);
            norm * if is_pinned { PINNED } else { damping }
        };
        let (mut common, mut block) = (Matrix::zeros(shared + 1, shared + 1), Matrix::default());
        (0..shared).for_each(|at| common[(at, at)] = entry(0..norms.len(), own + at));
        let mut all = point.triangles.clone();
        for (group, triangle) in all.iter_mut().enumerate() {
            block.reset(own.max(1), width + 1);
            (0..own).for_each(|at| block[(at, at)] = entry(group..group + 1, at));
            absorb(triangle, &mut block);
            if shared > 0 {
                absorb(
                    &mut common,
                    &mut Matrix::from_fn(shared + 1, shared + 1, |row, column| {
                        triangle[(own + row, own + column)]
                    }),
                );
            }
        }
        for triangle in all.iter_mut().filter(|_| shared > 0) {
            (0..=shared).for_each(|column| {
                triangle.column_mut(own + column)[own..=width]
                    .copy_from_slice(&common.column(column)[..=shared])
            });
        }
        all
    }

    /// The values after a step, and about what it should gain.
    pub(super) fn step(&self, point: &Descended, damping: f64) -> (Vec<Vec<f64>>, f64) {
        let (width, mut values, mut promise) =
            (self.own.len() + self.shared.len(), point.values.clone(), 0.0);
        for (group, (triangle, values)) in
            self.merged(point, damping, true).iter().zip(&mut values).enumerate()
        {
            let mut step = triangle.column(width)[..width].to_vec();
            let counted = &step[..if group == 0 { width } else { self.own.len() }];
            promise += dot(counted, counted);
            solve_upper(triangle, &mut step);
            for (place, step) in self.places().zip(step) {
                values[place] =
                    (values[place] + step).clamp(self.bounds[place][0], self.bounds[place][1]);
            }
        }
        (values, promise)
    }

    fn within_bounds(&self, values: &[f64]) -> Vec<f64> {
        values
            .iter()
            .zip(&self.bounds)
            .map(|(value, [low, high])| value.clamp(*low, *high))
            .collect()
    }

    /// The coefficients of a form without parameters, by one weighted least squares.
    pub(super) fn linear_starts(&self, loss: RowLoss) -> Vec<Vec<f64>> {
        let count = self.curve.data.sets.len();
        let zeros = vec![self.within_bounds(&vec![0.0; self.bounds.len()]); count];
        self.look(0..count, zeros.clone(), loss, true)
            .map_or(zeros, |point| self.step(&point, SINGULAR).0)
    }

    /// Takes up to so many `steps` downhill from `starts`, unless the form is not finite there.
    pub(super) fn run(
        &self,
        sets: Range<usize>,
        starts: &[Vec<f64>],
        loss: RowLoss,
        steps: usize,
    ) -> Option<Descended> {
        let starts = starts.iter().map(|start| self.within_bounds(start)).collect();
        let (mut best, mut damping, mut taken) =
            (self.look(sets.clone(), starts, loss, false)?, SINGULAR, 0);
        // A deviance can fall towards zero for ever.
        let floor = f64::from(loss.loss.has_link());
        while taken < steps && !best.is_converged {
            let (values, promise) = self.step(&best, damping);
            let is_rounding = |(a, b): (&f64, &f64)| (a - b).abs() <= 4.0 * f64::EPSILON * b.abs();
            if promise <= SETTLED * SETTLED.sqrt() * best.objective.max(floor)
                || values.iter().flatten().zip(best.values.iter().flatten()).all(is_rounding)
            {
                best.is_converged = true;
                break;
            }
            let is_last = promise <= SETTLED * best.objective.max(floor);
            match self.look(sets.clone(), values, loss, false) {
                // The gain of the last step is below the rounding of the objective.
                Some(next)
                    if next.objective
                        < best.objective * if is_last { 1.0 + 100.0 * SETTLED } else { 1.0 } =>
                {
                    (best, damping, taken) = (next, (damping / 10.0).max(SINGULAR), taken + 1);
                }
                _ => damping = (4.0 * damping).max(damping.sqrt().min(1e-3)),
            }
            best.is_converged = is_last || damping > 1e9;
        }
        Some(best)
    }
}

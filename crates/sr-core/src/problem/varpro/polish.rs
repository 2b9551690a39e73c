//! The last steps of a descent, by QR.

use sr_model::internal::dot;

use super::descent::{Descent, FIRST_DAMPING, Local};
use super::form::is_moderate;
use super::problem::{Subset, VarProProblem, independence};
use super::solution::VarProSolution;
use crate::linalg::{Matrix, ROUNDOFF, absorb, solve_within};
use crate::problem::regress;
use crate::rows::{Block, blocks};

const POLISH_STEPS: usize = 300;
const POLISH_DAMPING: f64 = 1e-10;

/// Scratch memory for the last steps.
#[derive(Default)]
pub(crate) struct Polisher {
    descent: Descent,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    block: Block,
    rows: Matrix,
    squares: Vec<f64>,
}

impl Polisher {
    /// `None` if the terms are dependent or not finite at `start`.
    pub(crate) fn polish(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        start: &[f64],
    ) -> Option<VarProSolution> {
        self.descend(varpro, subset, start, POLISH_STEPS, POLISH_DAMPING)
    }

    /// The same in at most so many `steps`, of which the first has this `damping`.
    pub(crate) fn descend(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        start: &[f64],
        steps: usize,
        damping: f64,
    ) -> Option<VarProSolution> {
        let Self { descent, scratch } = self;
        let mut fit = VarProSolution {
            subset: subset.clone(),
            position: Vec::new(),
            values: Vec::new(),
            objective: f64::INFINITY,
            r: Matrix::default(),
            coefficients: Vec::new(),
            scales: Vec::new(),
        };
        let mut position = start.to_vec();
        let look = |at: &[f64], local: &mut Local| scratch.look(varpro, &mut fit, at, local);
        let objective =
            descent.run(&varpro.form, &subset.shape, &mut position, steps, damping, look);
        if fit.position != position {
            scratch.look(varpro, &mut fit, &position, &mut Local::default());
        }
        objective.is_finite().then_some(VarProSolution { position, objective, ..fit })
    }
}

/// The parameters after some `steps` from `start`.
pub(crate) fn values_after(
    steps: usize,
    varpro: &VarProProblem,
    subset: &Subset,
    start: &[f64],
) -> Option<Vec<f64>> {
    Some(Polisher::default().descend(varpro, subset, start, steps, FIRST_DAMPING)?.values)
}

impl Scratch {
    /// Makes the triangle of `fit`. Returns whether every parametric term was moderate.
    fn factorise(&mut self, varpro: &VarProProblem, fit: &mut VarProSolution) -> bool {
        let (Self { block, rows, squares }, subset) = (self, &fit.subset);
        let (shape, size) = (&*subset.shape, subset.size());
        let target = size + shape.slopes.len();
        squares.clear();
        squares.resize(shape.terms.len(), 0.0);
        fit.r.reset(target + 1, target + 1);
        for column in 0..size {
            fit.r[(column, column)] = fit.penalty(varpro, column);
        }
        for part in blocks(subset.rows.clone()) {
            shape.with_slopes.fill(&varpro.raw, &fit.values, part.clone(), block);
            shape.apply(&fit.scales, target - subset.plain.len(), block);
            for (term, square) in squares.iter_mut().enumerate() {
                *square += dot(block.column(term), block.column(term));
            }
            let plain = subset.plain.iter().map(|&term| &varpro.plain.column(term)[part.clone()]);
            let moving = (0..target - subset.plain.len()).map(|column| block.column(column));
            let columns = plain.chain(moving).chain([varpro.target(part.clone())]);
            rows.reset(part.len(), target + 1);
            for (place, column) in columns.enumerate() {
                rows.column_mut(place)[..part.len()].copy_from_slice(column);
            }
            absorb(&mut fit.r, rows);
        }
        squares.iter().copied().all(is_moderate)
    }

    /// Solves `fit` at `position`, and describes the objective there. Returns false if there is no fit.
    fn look(
        &mut self,
        varpro: &VarProProblem,
        fit: &mut VarProSolution,
        position: &[f64],
        out: &mut Local,
    ) -> bool {
        position.clone_into(&mut fit.position);
        fit.values.clear();
        fit.values.extend(position.iter().enumerate().map(|(i, &at)| varpro.form.value(i, at)));
        fit.scales.clear();
        if !self.factorise(varpro, fit) {
            fit.scales = fit.subset.shape.scales(&varpro.raw, &fit.values, fit.subset.rows.clone());
            self.factorise(varpro, fit);
        }
        let (r, subset, size) = (&fit.r, &fit.subset, fit.subset.size());
        let target = size + subset.shape.slopes.len();
        // A column that overflows would swallow the target's residual.
        if !dot(r.values(), r.values()).is_finite() || independence(r, size).is_none() {
            return false;
        }
        regress(r, size, target, &mut fit.coefficients);
        let bounds = fit.bounds(varpro);
        let bounded = bounds.and_then(|all| solve_within(r, target, &all, &mut fit.coefficients));
        let beside = |slope: usize| match &bounded {
            None => &r.column(size + slope)[size..],
            Some(bounded) if size + slope == target => bounded.residual(),
            Some(bounded) => bounded.rest.column(size + slope),
        };
        let product = |a, b| beside(a).iter().zip(beside(b)).map(|(a, b)| a * b).sum::<f64>();
        out.objective = beside(target - size).iter().map(|entry| entry * entry).sum();
        out.floor = 8.0 * ROUNDOFF * (out.objective.sqrt() + ROUNDOFF);
        let moving = &fit.coefficients[subset.plain.len()..];
        out.set_slopes(&varpro.form, &subset.shape, &fit.values, moving, product);
        out.objective.is_finite()
    }
}

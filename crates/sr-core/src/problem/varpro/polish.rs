//! The last steps of a descent, by QR.

use sr_model::internal::dot;

use super::descent::{Descent, FIRST_DAMPING, Local};
use super::form::is_moderate;
use super::problem::{Subset, VarProProblem, independence};
use super::solution::{VarProSolution, column_bounds, column_penalty};
use crate::linalg::{Matrix, ROUNDOFF, absorb, solve_within};
use crate::problem::judge::regress;
use crate::rows::{Block, blocks};

/// The most steps, and the first damping.
const POLISH: (usize, f64) = (300, 1e-10);

/// Scratch memory for the last steps.
#[derive(Default)]
pub(crate) struct Polisher {
    descent: Descent,
    triangle: Triangle,
}

#[derive(Default)]
struct Triangle {
    block: Block,
    rows: Matrix,
    r: Matrix,
    values: Vec<f64>,
    coefficients: Vec<f64>,
    scales: Vec<f64>,
    squares: Vec<f64>,
    /// Where the rest was made.
    position: Vec<f64>,
}

impl Polisher {
    /// `None` if the terms are dependent or not finite at `start`.
    pub(crate) fn polish(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        start: &[f64],
    ) -> Option<VarProSolution> {
        self.descend(POLISH, varpro, subset, start)
    }

    /// The fit at `position` itself.
    pub(crate) fn look(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        position: &[f64],
    ) -> Option<VarProSolution> {
        self.descend((0, FIRST_DAMPING), varpro, subset, position)
    }

    fn descend(
        &mut self,
        plan: (usize, f64),
        varpro: &VarProProblem,
        subset: &Subset,
        start: &[f64],
    ) -> Option<VarProSolution> {
        let (Self { descent, triangle }, mut position) = (self, start.to_vec());
        let mut look = |at: &[f64], local: &mut Local| triangle.look(varpro, subset, at, local);
        let objective = descent.run((&varpro.form, &subset.shape), &mut position, plan, &mut look);
        if triangle.position != position {
            triangle.look(varpro, subset, &position, &mut Local::default());
        }
        let Triangle { r, values, coefficients, scales, .. } = triangle;
        objective.is_finite().then(|| VarProSolution {
            subset: subset.clone(),
            position,
            values: values.clone(),
            objective,
            r: r.clone(),
            coefficients: coefficients.clone(),
            scales: scales.clone(),
        })
    }
}

/// The parameters after some `steps` from `start`.
pub(crate) fn values_after(
    steps: usize,
    varpro: &VarProProblem,
    subset: &Subset,
    start: &[f64],
) -> Option<Vec<f64>> {
    Some(Polisher::default().descend((steps, FIRST_DAMPING), varpro, subset, start)?.values)
}

impl Triangle {
    /// Returns whether every parametric term was moderate.
    fn factorise(&mut self, varpro: &VarProProblem, subset: &Subset) -> bool {
        let Self { block, rows, r, values, scales, squares, .. } = self;
        let (shape, size) = (&*subset.shape, subset.size());
        let target = size + shape.slopes.len();
        squares.clear();
        squares.resize(shape.terms.len(), 0.0);
        r.reset(target + 1, target + 1);
        (0..size).for_each(|own| r[(own, own)] = column_penalty(varpro, (subset, scales), own));
        for part in blocks(subset.rows.clone()) {
            shape.with_slopes.fill(&varpro.raw, values, part.clone(), block);
            shape.apply(scales, target - subset.plain.len(), block);
            for (own, square) in squares.iter_mut().enumerate() {
                *square += dot(block.column(own), block.column(own));
            }
            let plain = subset.plain.iter().map(|&own| &varpro.plain.column(own)[part.clone()]);
            let moving = (0..target - subset.plain.len()).map(|own| block.column(own));
            rows.reset(part.len(), target + 1);
            for (own, column) in
                plain.chain(moving).chain([varpro.target(part.clone())]).enumerate()
            {
                rows.column_mut(own)[..part.len()].copy_from_slice(column);
            }
            absorb(r, rows);
        }
        squares.iter().copied().all(is_moderate)
    }

    fn look(
        &mut self,
        varpro: &VarProProblem,
        subset: &Subset,
        at: &[f64],
        out: &mut Local,
    ) -> bool {
        let (shape, size) = (&*subset.shape, subset.size());
        let target = size + shape.slopes.len();
        at.clone_into(&mut self.position);
        self.values.clear();
        self.values.extend(at.iter().enumerate().map(|(own, &at)| varpro.form.value(own, at)));
        self.scales.clear();
        if !self.factorise(varpro, subset) {
            self.scales = shape.scales(&varpro.raw, &self.values, subset.rows.clone());
            self.factorise(varpro, subset);
        }
        let Self { r, values, coefficients, scales, .. } = self;
        // A column that overflows would swallow the target's residual.
        if !dot(r.values(), r.values()).is_finite() {
            return false;
        }
        if independence(r, size).is_none() {
            return false;
        }
        regress(r, size, target, coefficients);
        let bounded = column_bounds(varpro, (subset, scales))
            .and_then(|bounds| solve_within(r, target, &bounds, coefficients));
        let beside = |own: usize| match &bounded {
            None => &r.column(size + own)[size..],
            Some(bounded) if size + own == target => bounded.residual(),
            Some(bounded) => bounded.rest.column(size + own),
        };
        let product = |a, b| beside(a).iter().zip(beside(b)).map(|(a, b)| a * b).sum::<f64>();
        out.objective = beside(target - size).iter().map(|entry| entry * entry).sum();
        out.floor = 8.0 * ROUNDOFF * (out.objective.sqrt() + ROUNDOFF);
        let moving = &coefficients[subset.plain.len()..];
        out.set_slopes((&varpro.form, shape), values, moving, product);
        out.objective.is_finite()
    }
}

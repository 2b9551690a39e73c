//! Lower bounds on the residual of each addition to a set of terms, and of each swap in it.
//!
//! The set's orthonormal basis qᵢ comes from the judge's triangle, and each qᵢ costs one pass:
//! cᵢ = Φᵀqᵢ. Of a unit candidate, d = 1 − Σcᵢ² is left beside the set, and adding it lowers the
//! objective by e²/d, where e is its product with the residual. The bounds allow for the rounding
//! of the passes and of the judge, so that a candidate that could win or tie is never discarded.

use super::passes::Passes;
use super::reader::Reader;
use crate::backend::Survivor;
use crate::error::Result;
use crate::judge::{Fit, Judge};
use crate::linalg::{Matrix, add_scaled, dot, invert_upper, norm};
use crate::problem::Problem;

/// Products with the residual get a pass of their own where subtracting would lose more than this
/// share of it.
const TOLERABLE_LOSS: f64 = 1e-6;

/// A set of terms, fitted, with its basis in the order in which they were given.
pub(super) struct Base {
    pub(super) problem: Problem,
    pub(super) fit: Fit,
    judge: Judge,
    inverse: Matrix,
}

impl Base {
    pub(super) fn new(reader: Reader<'_>, positions: &[u32]) -> Result<Self> {
        let (problem, mut judge) = (reader.problem(positions)?, Judge::default());
        let subset: Vec<u32> = (0..positions.len() as u32).collect();
        let fit = judge.fit_independent(&problem, &subset);
        // With a positive diagonal, every set that begins with the same terms has the same qᵢ.
        let size = judge.coefficients.len();
        for row in 0..size {
            let sign = judge.r[(row, row)].signum();
            (row..=size).for_each(|column| judge.r[(row, column)] *= sign);
        }
        Ok(Self { inverse: invert_upper(&judge.r, size), problem, fit, judge })
    }

    /// The number of terms, forced ones included.
    fn size(&self) -> usize {
        self.judge.coefficients.len()
    }

    fn position(&self, own: usize) -> usize {
        self.problem.columns[self.judge.columns[own]].position
    }

    /// The target's coordinates in the basis.
    fn coordinates(&self) -> &[f64] {
        &self.judge.r.column(self.size())[..self.size()]
    }

    /// How far rounding can move the judge's residual, and so the width of a tie.
    pub(super) fn doubt(&self) -> f64 {
        2.0 * self.problem.rounding() * self.fit.weight
    }
}

/// The passes' results, kept while the sets that are asked about begin with the same terms.
pub(super) struct Bounds<'a> {
    reader: Reader<'a>,
    passes: Passes<'a>,
    to_target: Vec<f64>,
    /// A term's position, and the products with the qᵢ that it added.
    basis: Vec<(usize, Vec<f64>)>,
}

/// For each candidate, d and e, and what bounds their errors.
#[derive(Clone)]
pub(super) struct Remainders {
    left: Vec<f64>,
    left_errors: Vec<f64>,
    to_residual: Vec<f64>,
    to_residual_error: f64,
    residual: f64,
    /// The error of each cᵢ.
    errors: Vec<f64>,
}

impl<'a> Bounds<'a> {
    pub(super) fn new(reader: Reader<'a>, passes: Passes<'a>, to_target: Vec<f64>) -> Self {
        let to_target = shrunk(&passes, to_target);
        Self { reader, passes, to_target, basis: Vec::new() }
    }

    /// `positions` in the order that needs the fewest new passes.
    pub(super) fn cheapest_order(&self, positions: &[u32]) -> Vec<u32> {
        let mut ordered = positions.to_vec();
        let before =
            |own: &u32| self.basis.iter().take_while(|(at, _)| *at != *own as usize).count();
        ordered.sort_by_key(before);
        ordered
    }

    /// The products with a combination, of norm 1 or less, of `base`'s first columns.
    fn pass(&self, base: &Base, coefficients: &[f64]) -> Result<Vec<f64>> {
        let columns = &base.judge.columns[..coefficients.len()];
        let combine = || self.reader.combination(&base.problem, columns, coefficients);
        let vector = self.reader.monitor.on_cpu("refit", combine);
        Ok(shrunk(&self.passes, self.passes.correlate(vector)?))
    }

    /// What is left of each candidate beside `base`.
    pub(super) fn beside(&mut self, base: &Base) -> Result<Remainders> {
        let (size, rounding, device) = (base.size(), base.problem.rounding(), self.passes.error);
        let shared = self.basis.iter().zip(0..size).take_while(|(a, b)| a.0 == base.position(*b));
        self.basis.truncate(shared.count());
        for own in self.basis.len()..size {
            let products = self.pass(base, &base.inverse.column(own)[..=own])?;
            self.basis.push((base.position(own), products));
        }
        let weight = |own: usize| base.inverse.column(own).iter().map(|x| x.abs()).sum::<f64>();
        let errors: Vec<f64> = (0..size).map(|own| device + 2.0 * rounding * weight(own)).collect();

        let count = self.to_target.len();
        let mut found = Remainders {
            left: vec![1.0; count],
            left_errors: vec![2.0 * device + 4.0 * rounding; count],
            to_residual: self.to_target.clone(),
            to_residual_error: device + base.doubt(),
            residual: base.fit.residual,
            errors: errors.clone(),
        };
        for (((_, products), error), &along) in
            self.basis.iter().zip(errors).zip(base.coordinates())
        {
            found.shift(products, error, along, -1.0);
        }
        let fresh_error = device * found.residual + base.doubt();
        if found.to_residual_error > (TOLERABLE_LOSS * found.residual).max(4.0 * fresh_error) {
            let scale = 0.5 / (found.residual + base.doubt());
            let negated = base.judge.coefficients.iter().map(|coefficient| -coefficient);
            let coefficients: Vec<f64> = negated.chain([1.0]).map(|own| own * scale).collect();
            found.to_residual = self.pass(base, &coefficients)?;
            found.to_residual.iter_mut().for_each(|product| *product /= scale);
            found.to_residual_error = fresh_error + device * base.doubt();
        }
        Ok(found)
    }

    /// `beside`, which must be the last that was asked for, once `base` has lost its free
    /// candidate at `place`.
    pub(super) fn without(&self, base: &Base, beside: &Remainders, place: usize) -> Remainders {
        // The direction that this term alone brings to the set.
        let own = base.problem.forced().len() + place;
        let mut direction: Vec<f64> = (0..base.size()).map(|i| base.inverse[(own, i)]).collect();
        let length = norm(&direction);
        direction.iter_mut().for_each(|entry| *entry /= length);

        let (mut products, mut error) = (vec![0.0; self.to_target.len()], 0.0);
        for ((&entry, (_, basis)), own_error) in
            direction.iter().zip(&self.basis).zip(&beside.errors)
        {
            add_scaled(&mut products, entry, basis);
            error += entry.abs() * own_error;
        }
        let along = dot(&direction, base.coordinates());
        let mut found = Remainders { residual: beside.residual.hypot(along), ..beside.clone() };
        found.shift(&products, error, along, 1.0);
        found
    }

    /// A lower bound on the judge's residual with each of `candidates` added.
    pub(super) fn survivors(
        &self,
        base: &Base,
        found: &Remainders,
        candidates: impl Iterator<Item = u32>,
    ) -> Vec<Survivor> {
        let survivor = |candidate: u32| {
            let index = candidate as usize;
            let (left, left_error) = (found.left[index], found.left_errors[index]);
            // Rounding moves the candidate itself by less than `left_error`.
            let product = found.to_residual[index].abs()
                + found.to_residual_error
                + left_error * found.residual;
            let is_known = left > left_error && !self.passes.is_suspect(index);
            let objective = found.residual.powi(2) - product * product / (left - left_error);
            let bound = if is_known { objective.max(0.0).sqrt() - base.doubt() } else { 0.0 };
            Survivor { index, bound }
        };
        candidates.map(survivor).collect()
    }
}

impl Remainders {
    /// Takes a direction out of every candidate (`sign` −1), or gives it back. They have these
    /// `products` with it, each off by up to `error`, and the target has `along`.
    fn shift(&mut self, products: &[f64], error: f64, along: f64, sign: f64) {
        for ((left, left_error), product) in
            self.left.iter_mut().zip(&mut self.left_errors).zip(products)
        {
            *left += sign * product * product;
            *left_error += (2.0 * product.abs() + error) * error;
        }
        add_scaled(&mut self.to_residual, sign * along, products);
        self.to_residual_error += along.abs() * error;
    }
}

fn shrunk(passes: &Passes<'_>, mut products: Vec<f64>) -> Vec<f64> {
    products.iter_mut().zip(&passes.shrinkage).for_each(|(product, share)| *product *= share);
    products
}

//! The matrix on which subsets are screened, and the shift that makes screening safe.
//!
//! Cholesky's method in floating point is exact for a slightly different matrix. Subtracting a
//! little more than that difference from the diagonal makes the computed objective a *lower bound*
//! on the judge's, at no cost per subset. A pivot that is not positive means: keep the subset.

use sr_model::internal::{dot, norm};

use super::judge::{CLEARLY_DEPENDENT, Judge, regress};
use super::least_squares::Problem;
use crate::linalg::{Matrix, ROUNDOFF};

/// Candidates and the target, with the forced terms and a prefix projected out, at unit norm.
pub struct Projection {
    /// The last column is the target. A ridge's rows are left out: they only add to the diagonal.
    pub columns: Matrix,
    pub(crate) candidates: Vec<u32>,
    scaling: Scaling,
}

#[derive(Clone, Debug)]
struct Scaling {
    /// What rounding in the projection and in the judge may cost each diagonal entry.
    doubt: Vec<f64>,
    /// The objective before any candidate is added.
    objective: f64,
    /// The relative part of that rounding error.
    slack: f64,
}

impl Projection {
    /// Every free candidate.
    pub fn of_all(problem: &Problem) -> Self {
        Self::of(problem, &(0..problem.free as u32).collect::<Vec<_>>())
    }

    pub(crate) fn of(problem: &Problem, candidates: &[u32]) -> Self {
        let mut judge = Judge::default();
        judge.eliminate(problem, &[], candidates);
        Self::new(problem, &mut judge, candidates, 0.0)
    }

    /// Those of `candidates` that can join `prefix`. There are none if it is clearly dependent,
    /// and the projection is `None` if that is in doubt.
    pub(crate) fn after(
        problem: &Problem,
        judge: &mut Judge,
        prefix: &[u32],
        candidates: &[u32],
    ) -> Option<Self> {
        judge.eliminate(problem, prefix, candidates);
        if judge.found_clear_dependence() {
            return Some(Self::new(problem, judge, candidates, f64::INFINITY));
        }
        judge.dependent.is_empty().then(|| Self::new(problem, judge, candidates, CLEARLY_DEPENDENT))
    }

    /// Keeps the candidates whose independence of the eliminated columns is at least `least`.
    fn new(problem: &Problem, judge: &mut Judge, candidates: &[u32], least: f64) -> Self {
        let eliminated = judge.r.rows();
        // The columns move up within the block, which for a large library saves a copy of the whole factor.
        let mut columns = std::mem::take(&mut judge.block);
        let stride = columns.stride();
        let (mut kept, mut errors, mut length) = (Vec::new(), Vec::new(), 0.0);
        for place in eliminated..judge.columns.len() {
            let values = columns.column_mut(place);
            let ridge = problem.columns[judge.columns[place]].ridge;
            length = norm(values).hypot(ridge).max(ROUNDOFF * ROUNDOFF);
            let independence =
                length / regress(&judge.r, eliminated, place, &mut judge.coefficients);
            match candidates.get(place - eliminated) {
                Some(_) if independence < least => continue,
                Some(&candidate) => kept.push(candidate),
                None => {}
            }
            values.iter_mut().for_each(|value| *value /= length);
            if errors.len() < place {
                columns
                    .values_mut()
                    .copy_within(place * stride..(place + 1) * stride, errors.len() * stride);
            }
            errors.push(problem.rounding() / independence);
        }
        columns.truncate(errors.len());
        // With errors Δ in the columns, ‖(A + Δ)v‖² ≤ (1 + s)‖Av‖² + (1 + 1/s)‖Δv‖² for any s > 0.
        let slack = (3.0 * errors[kept.len()]).clamp(1e-9, 0.5);
        let doubt =
            errors.iter().map(|error| (error * error * (1.0 + 1.0 / slack)).min(1.0)).collect();
        let scaling = Scaling { doubt, objective: length * length, slack };
        Self { columns, candidates: kept, scaling }
    }

    /// The Gram matrix from the columns' `products`, none of which is off by more than `error`.
    pub fn gram(&self, products: Matrix, error: f64) -> Gram {
        // Scaling to unit norm is itself a rounded sum of this length.
        let error = error + (self.columns.rows() + 4) as f64 * ROUNDOFF;
        Gram { products, error, scaling: self.scaling.clone(), is_from_host: false }
    }

    /// A lower bound on the objective with each one candidate added.
    pub(crate) fn single_bounds(&self) -> impl Iterator<Item = (u32, f64)> {
        let target = self.candidates.len();
        let gram = self.gram(Matrix::default(), self.dot_error());
        let shift = gram.shift(Side::Lower, 1, 1, ROUNDOFF);
        self.candidates.iter().enumerate().map(move |(place, &candidate)| {
            let pivot = gram.diagonal(&shift, place);
            let product = dot(self.columns.column(place), self.columns.column(target));
            let remainder = gram.diagonal(&shift, target) - product * product / pivot;
            (candidate, if pivot > ROUNDOFF { remainder.max(0.0) * shift.scale } else { 0.0 })
        })
    }

    /// In any order of summing, a product of unit columns is off by at most one roundoff a row.
    pub fn dot_error(&self) -> f64 {
        self.columns.rows() as f64 * ROUNDOFF
    }

    /// The Gram matrix by plain inner products, the same whichever device runs the search.
    pub fn plain_gram(&self) -> Gram {
        let size = self.columns.columns();
        let mut products = Matrix::zeros(size, size);
        for j in 0..size {
            for i in 0..j {
                let product = dot(self.columns.column(i), self.columns.column(j));
                (products[(i, j)], products[(j, i)]) = (product, product);
            }
        }
        self.gram(products, self.dot_error())
    }
}

/// The products of unit columns, the target's last.
#[derive(Clone, Debug)]
pub struct Gram {
    /// Symmetric. The diagonal is never read: it comes from a `Shift`.
    pub products: Matrix,
    /// Whether the processor formed it, so that what is decided by it is decided alike on every device.
    pub is_from_host: bool,
    error: f64,
    scaling: Scaling,
}

/// Which side of the judge's objective a computed one is guaranteed to lie on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// At or below it. Zero where the factorisation fails.
    Lower,
    /// At or above it, wherever the lower bound is positive.
    Upper,
}

/// Makes the diagonal `base - doubt_factor * doubt`, for subsets of one size in one precision.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    /// One, less the error of the entries and of the factorisation.
    pub base: f64,
    /// The multiple of a column's [`Gram::doubt`] that it loses besides.
    pub doubt_factor: f64,
    /// Turns the target's last pivot into the judge's objective.
    pub scale: f64,
}

/// How far rounding can move the eigenvalues of a unit matrix of `size` candidates and the target,
/// in a factorisation of `steps` steps.
pub fn rounding_shift(size: usize, steps: usize, roundoff: f64) -> f64 {
    ((size + 1) * (steps + 8)) as f64 * roundoff
}

impl Gram {
    /// A matrix that is taken to have no error, for testing kernels.
    pub fn exact(products: Matrix) -> Self {
        let scaling = Scaling { doubt: vec![0.0; products.columns()], objective: 1.0, slack: 0.0 };
        Self { products, error: 0.0, scaling, is_from_host: false }
    }

    /// The number of candidates, and so the target's index.
    pub fn candidates(&self) -> usize {
        self.products.columns() - 1
    }

    /// One value for each column; see [`Shift`].
    pub fn doubt(&self) -> &[f64] {
        &self.scaling.doubt
    }

    /// The shift for subsets of `size`, factorised in up to `steps` steps with the given roundoff.
    pub fn shift(&self, side: Side, size: usize, steps: usize, roundoff: f64) -> Shift {
        let sign = if side == Side::Lower { 1.0 } else { -1.0 };
        let columns = (size + 1) as f64;
        Shift {
            base: 1.0 - sign * (rounding_shift(size, steps, roundoff) + columns * self.error),
            doubt_factor: sign * columns,
            scale: self.scaling.objective * (1.0 + self.scaling.slack).powf(-sign),
        }
    }

    /// The shifted diagonal entry of a column.
    #[inline]
    pub fn diagonal(&self, shift: &Shift, column: usize) -> f64 {
        shift.base - shift.doubt_factor * self.scaling.doubt[column]
    }
}

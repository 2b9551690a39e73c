//! The Gram matrix as Q + D, with D diagonal and positive, and Q certified to be positive semidefinite.

use std::sync::Arc;

use sr_model::Result;
use sr_model::internal::{add_scaled, dot, largest_magnitude, norm};

use super::relaxation::Share;
use crate::linalg::{Matrix, ROUNDOFF};
use crate::problem::{Gram, Side, rounding_shift};
use crate::rows::Processor;
use crate::run::Monitor;

const POWER_STEPS: usize = 16;
/// The shares of the estimated largest D that are tried. The power method errs on the high side.
const SHARES: [f64; 4] = [0.97, 0.88, 0.6, 0.2];
/// Among more candidates the first share mostly fails, and a factorisation is costly.
const MOST_FOR_BOLD_SHARE: usize = 512;
/// With a smaller D on average, the bound is no better than that of the whole set, and slow to find.
const LEAST_USEFUL: f64 = 1e-4;
/// The correlation up to which the bound is usually quicker than even a short sweep.
const MOST_ALIKE: f64 = 0.3;

/// The diagonals of Q and D. The other entries of Q are those of the Gram matrix.
pub struct Split {
    gram: Arc<Gram>,
    /// The diagonal of Q.
    pub of_q: Vec<f64>,
    /// That of D.
    pub of_d: Vec<f64>,
    /// Its square roots.
    pub(super) roots: Vec<f64>,
    /// The target's diagonal entry.
    pub(super) target: f64,
    /// Turns a bound into an objective.
    pub(super) scale: f64,
}

/// The candidates' matrix with this `diagonal`, if it has a Cholesky factor.
fn factorised(
    gram: &Gram,
    diagonal: &[f64],
    host: &dyn Processor,
    monitor: &Monitor,
) -> Result<Option<Matrix>> {
    let count = diagonal.len();
    let mut matrix =
        Matrix::from_columns(count, (0..count).map(|at| &gram.products.column(at)[..count]));
    diagonal.iter().enumerate().for_each(|(at, &entry)| matrix[(at, at)] = entry);
    Ok(host.cholesky(&mut matrix, monitor)?.then_some(matrix))
}

/// About the largest D in proportion to what each candidate keeps beside all others. A few close candidates then
/// do not spoil it for the rest. `inverse` is that of the Cholesky factor.
fn largest_diagonal(inverse: &Matrix) -> Vec<f64> {
    let count = inverse.rows();
    let columns = || (0..count).map(|at| &inverse.column(at)[..=at]);
    let mut inflation = vec![0.0; count];
    columns().for_each(|column| {
        inflation.iter_mut().zip(column).for_each(|(sum, entry)| *sum += entry * entry)
    });
    let mut random = fastrand::Rng::with_seed(0);
    let (mut vector, mut growth) = (Vec::from_iter((0..count).map(|_| random.f64() - 0.5)), 1.0);
    let scaled = |vector: &[f64], by: f64| {
        Vec::from_iter(vector.iter().zip(&inflation).map(|(entry, sum)| entry * by / sum.sqrt()))
    };
    for _ in 0..POWER_STEPS {
        let (unit, mut image) = (scaled(&vector, norm(&vector).recip()), vec![0.0; count]);
        columns().for_each(|column| {
            add_scaled(&mut image[..column.len()], dot(column, &unit[..column.len()]), column)
        });
        vector = scaled(&image, 1.0);
        growth = norm(&vector);
    }
    inflation.iter().map(|sum| (sum * growth).recip()).collect()
}

impl Split {
    /// A split that nothing has certified, for testing kernels.
    pub fn trusted(gram: Arc<Gram>, of_q: Vec<f64>, of_d: Vec<f64>) -> Self {
        let roots = of_d.iter().map(|entry| entry.sqrt()).collect();
        Self { gram, of_q, of_d, roots, target: 1.0, scale: 1.0 }
    }

    pub(crate) fn gram(&self) -> &Gram {
        &self.gram
    }

    /// Their number.
    pub fn candidates(&self) -> usize {
        self.of_q.len()
    }

    /// A column of Q, but for its entry on the diagonal.
    #[inline(always)]
    pub fn products(&self, candidate: usize) -> &[f64] {
        &self.gram.products.column(candidate)[..self.of_q.len()]
    }

    /// Each candidate's product with the target.
    #[inline(always)]
    pub fn with_target(&self) -> &[f64] {
        self.products(self.of_q.len())
    }

    /// √dⱼ·|γⱼ|.
    #[inline(always)]
    pub fn size_of(&self, share: Share) -> f64 {
        share.weight.abs() * self.roots[share.candidate as usize]
    }

    /// Whether no two candidates are so alike that D must be small. It looks at no more than the first few hundred.
    pub(crate) fn promises_much(gram: &Gram) -> bool {
        let is_apart = |at: usize| largest_magnitude(&gram.products.column(at)[..at]) < MOST_ALIKE;
        (0..gram.candidates().min(256)).all(is_apart)
    }

    /// The counted work of making one for so many `candidates`.
    pub(crate) fn work(candidates: usize) -> f64 {
        (candidates as f64).powi(3) / 4.0
    }

    /// For subsets of up to `size`. There is none if the candidates are nearly dependent.
    pub(crate) fn new(
        gram: &Arc<Gram>,
        size: usize,
        host: &dyn Processor,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        let (count, shift) = (gram.candidates(), gram.shift(Side::Lower, size, size, ROUNDOFF));
        let whole = Vec::from_iter((0..count).map(|at| gram.diagonal(&shift, at)));
        let Some(factor) = factorised(gram, &whole, host, monitor)? else { return Ok(None) };
        let largest = largest_diagonal(&host.invert(&factor, monitor)?);
        drop(factor);
        let is_useful = largest.iter().sum::<f64>() > LEAST_USEFUL * count as f64;
        // A factorisation that succeeds on so much less shows Q to be semidefinite.
        let margin = 2.0 * rounding_shift(count, count, ROUNDOFF);
        for share in
            SHARES.into_iter().skip(usize::from(count > MOST_FOR_BOLD_SHARE)).filter(|_| is_useful)
        {
            let of_q = Vec::from_iter(
                whole.iter().zip(&largest).map(|(entry, most)| entry - share * most),
            );
            let of_d = Vec::from_iter(
                whole.iter().zip(&of_q).map(|(entry, q)| entry - q - 2.0 * ROUNDOFF),
            );
            let lowered = Vec::from_iter(of_q.iter().map(|entry| entry - margin));
            if of_d.iter().all(|&entry| entry > 0.0)
                && factorised(gram, &lowered, host, monitor)?.is_some()
            {
                let target = gram.diagonal(&shift, count);
                return Ok(Some(Self {
                    target,
                    scale: shift.scale,
                    ..Self::trusted(gram.clone(), of_q, of_d)
                }));
            }
        }
        Ok(None)
    }
}

//! The perspective relaxation of one range of subsets, and the bound that its dual gives.
//!
//! With G = Q + D, c the products with the target and r = c − Qγ, every γ gives for every subset S
//!
//! ```text
//! objective ≥ yᵀy − γᵀQγ − Σ rⱼ²/dⱼ over S
//! ```
//!
//! So only that line needs a rounding bound. Coordinate descent merely makes γ good.

use sr_model::internal::add_scaled;

use super::split::Split;
use crate::linalg::{Matrix, ROUNDOFF};

const MOST_SWEEPS: usize = 100;
/// A range that cannot be discarded is split once the bound is within this share of its shortfall.
const CLOSE: f64 = 0.1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Open,
    Taken,
    Dropped,
}

/// A split and the products that it belongs to, the target's last.
#[derive(Clone, Copy)]
pub(super) struct Quadratic<'a> {
    pub(super) split: &'a Split,
    pub(super) products: &'a Matrix,
}

impl Quadratic<'_> {
    fn with_target(&self) -> &[f64] {
        let count = self.split.of_q.len();
        &self.products.column(count)[..count]
    }
}

/// The subsets that hold the taken candidates and `remaining` open ones.
#[derive(Clone)]
pub(super) struct Relaxation {
    pub(super) roles: Vec<Role>,
    pub(super) remaining: usize,
    /// γ and r.
    pub(super) weights: Vec<f64>,
    pub(super) residuals: Vec<f64>,
    /// None of the subsets has a lower objective.
    pub(super) floor: f64,
    /// Counted since it was last taken.
    pub(super) work: f64,
}

/// The dual at one γ, in the matrix's units.
struct Dual {
    value: f64,
    /// Of each candidate, at most rⱼ²/dⱼ.
    gains: Vec<f64>,
    /// The least gain among the open ones that count towards the value.
    least_counted: f64,
}

/// How the relaxation deals the remaining places among the open candidates, by their sizes √dⱼ·|γⱼ|.
struct Places {
    /// A candidate of this size has a whole place.
    whole_from: f64,
    /// The others share so many places, and their sizes have this sum.
    shared: usize,
    sum: f64,
    penalty: f64,
}

impl Relaxation {
    pub(super) fn root(quadratic: Quadratic<'_>, size: usize) -> Self {
        let residuals = quadratic.with_target().to_vec();
        let (roles, weights) = (vec![Role::Open; residuals.len()], vec![0.0; residuals.len()]);
        Self { roles, remaining: size, weights, residuals, floor: 0.0, work: 0.0 }
    }

    pub(super) fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(move |&at| self.roles[at] == role)
    }

    fn size_of(&self, split: &Split, at: usize) -> f64 {
        self.weights[at].abs() * split.of_d[at].sqrt()
    }

    /// The open candidate that the relaxation wants most.
    pub(super) fn favourite(&self, split: &Split) -> Option<usize> {
        self.with_role(Role::Open)
            .max_by(|&a, &b| self.size_of(split, a).total_cmp(&self.size_of(split, b)))
    }

    fn set(&mut self, quadratic: Quadratic<'_>, at: usize, weight: f64) {
        let (change, count, own) =
            (weight - self.weights[at], self.roles.len(), self.residuals[at]);
        if change != 0.0 {
            add_scaled(&mut self.residuals, -change, &quadratic.products.column(at)[..count]);
            (self.weights[at], self.residuals[at]) =
                (weight, own - change * quadratic.split.of_q[at]);
            self.work += (count + 100) as f64;
        }
    }

    pub(super) fn drop_candidate(&mut self, quadratic: Quadratic<'_>, at: usize) {
        self.roles[at] = Role::Dropped;
        self.set(quadratic, at, 0.0);
    }

    /// Computes r afresh, so that its error is that of one sum.
    fn refresh(&mut self, quadratic: Quadratic<'_>) {
        let weights = std::mem::replace(&mut self.weights, vec![0.0; self.roles.len()]);
        self.residuals.copy_from_slice(quadratic.with_target());
        weights.into_iter().enumerate().for_each(|(at, weight)| self.set(quadratic, at, weight));
    }

    /// It is rigorous after a [`refresh`](Self::refresh). No entry of the matrix is much over 1.
    fn dual(&self, quadratic: Quadratic<'_>) -> Dual {
        let (split, products) = (quadratic.split, quadratic.with_target());
        let used = || (0..self.roles.len()).filter(|&at| self.weights[at] != 0.0);
        let length = 1.0 + used().map(|at| self.weights[at].abs()).sum::<f64>();
        let terms = used().count() + self.with_role(Role::Taken).count() + self.remaining + 8;
        let error = 4.0 * terms as f64 * ROUNDOFF * length;
        let gain = |(residual, d): (&f64, &f64)| (residual.abs() + error).powi(2) / d;
        let gains = Vec::from_iter(self.residuals.iter().zip(&split.of_d).map(gain));
        let mut open = Vec::from_iter(self.with_role(Role::Open).map(|at| gains[at]));
        let (larger, &mut least_counted, _) =
            open.select_nth_unstable_by(self.remaining - 1, |a, b| b.total_cmp(a));
        let gained = larger.iter().sum::<f64>()
            + least_counted
            + self.with_role(Role::Taken).map(|at| gains[at]).sum::<f64>();
        let curved =
            used().map(|at| self.weights[at] * (products[at] - self.residuals[at])).sum::<f64>();
        Dual {
            value: split.target - curved - gained * (1.0 + error) - 3.0 * error * length,
            gains,
            least_counted,
        }
    }

    fn places(&self, split: &Split) -> Places {
        let used = self.with_role(Role::Open).filter(|&at| self.weights[at] != 0.0);
        let mut sizes = Vec::from_iter(used.map(|at| self.size_of(split, at)));
        sizes.sort_unstable_by(|a, b| b.total_cmp(a));
        let (mut whole_from, mut shared, mut sum, mut penalty) =
            (f64::INFINITY, self.remaining, sizes.iter().sum::<f64>(), 0.0);
        for size in sizes {
            if shared == 1 || size * shared as f64 <= sum {
                break;
            }
            (whole_from, shared, sum, penalty) =
                (size, shared - 1, sum - size, penalty + size * size);
        }
        Places { whole_from, shared, sum, penalty: penalty + sum * sum / shared as f64 }
    }

    /// The relaxation's objective at γ. No dual is above it.
    fn primal(&self, quadratic: Quadratic<'_>, places: &Places) -> f64 {
        let (split, products) = (quadratic.split, quadratic.with_target());
        let fitted = (0..products.len())
            .map(|at| self.weights[at] * (products[at] + self.residuals[at]))
            .sum::<f64>();
        split.target - fitted
            + places.penalty
            + self.with_role(Role::Taken).map(|at| self.size_of(split, at).powi(2)).sum::<f64>()
    }

    fn sweep(&mut self, quadratic: Quadratic<'_>, places: &Places) {
        let (split, mut shared, mut sum) = (quadratic.split, places.shared as f64, places.sum);
        for at in 0..self.roles.len() {
            let (q, d) = (split.of_q[at], split.of_d[at]);
            let pull = self.residuals[at] + q * self.weights[at];
            let stays_out = self.weights[at] == 0.0 && (pull * shared).powi(2) <= d * sum * sum;
            match self.roles[at] {
                Role::Taken => self.set(quadratic, at, pull / (q + d)),
                Role::Open if !stays_out => {
                    let size = self.size_of(split, at);
                    if size >= places.whole_from {
                        shared += 1.0
                    } else {
                        sum = (sum - size).max(0.0)
                    }
                    let mut weight =
                        (pull.abs() - d.sqrt() * sum / shared).max(0.0) / (q + d / shared);
                    if weight * d.sqrt() * (shared - 1.0) > sum {
                        (weight, shared) = (pull.abs() / (q + d), shared - 1.0);
                    } else {
                        sum += weight * d.sqrt();
                    }
                    self.set(quadratic, at, weight.copysign(pull));
                }
                _ => {}
            }
        }
        self.work += 100.0 * self.roles.len() as f64;
    }

    /// Raises the floor, and drops the candidates that no subset within `threshold` can hold. Over `remaining` must
    /// be open, and at least one must remain.
    pub(super) fn tighten(&mut self, quadratic: Quadratic<'_>, threshold: f64) {
        let (split, mut places) = (quadratic.split, self.places(quadratic.split));
        let limit = threshold / split.scale;
        for _ in 0..MOST_SWEEPS {
            self.sweep(quadratic, &places);
            places = self.places(split);
            let (low, high) = (self.dual(quadratic).value, self.primal(quadratic, &places));
            if low > limit || high - low <= CLOSE * (limit - high).max(0.0) + 1e-12 {
                break;
            }
        }
        self.refresh(quadratic);
        let Dual { value, gains, least_counted } = self.dual(quadratic);
        self.floor = self.floor.max(value * split.scale);
        for (at, gain) in gains.into_iter().enumerate() {
            // To take it is to give up the least gain that was counted.
            if self.roles[at] == Role::Open
                && gain < least_counted
                && (value + (least_counted - gain)) * split.scale > threshold
            {
                self.drop_candidate(quadratic, at);
            }
        }
    }
}

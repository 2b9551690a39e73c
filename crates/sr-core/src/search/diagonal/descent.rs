//! The perspective relaxation of one range of subsets, and the bound that its dual gives.
//!
//! With G = Q + D, c the products with the target and r = c − Qγ, every γ gives for every subset S
//!
//! ```text
//! objective ≥ yᵀy − γᵀQγ − Σ rⱼ²/dⱼ over S
//! ```
//!
//! So only that line needs a rounding bound. Coordinate descent merely makes γ good.

use sr_model::internal::{add_scaled, vectorized};

use super::relaxation::{Relaxation, Share};
use super::split::Split;
use crate::linalg::ROUNDOFF;

const MOST_SWEEPS: usize = 100;
/// A range that cannot be discarded is split once the bound is within this multiple of its shortfall. Its halves go on
/// from its weights, so little is gained by more sweeps.
const CLOSE: f64 = 16.0;
/// The same for the root, whose floor is the gap of a search that is cut short.
const CLOSE_AT_ROOT: f64 = 0.01;
/// The counted work of one candidate in a sweep, with its share of the dual.
const VISIT_WORK: f64 = 100.0;

/// Scratch memory for tightening ranges.
pub(super) struct Descent<'a> {
    split: &'a Split,
    /// r. It is kept up only for the candidates of the range.
    residuals: Vec<f64>,
    /// For each share, at least rⱼ²/dⱼ.
    gains: Vec<f64>,
    ordered: Vec<f64>,
    work: f64,
}

/// The dual at one γ, in the matrix's units.
struct Dual {
    value: f64,
    /// Among the open candidates, the least gain that counts towards the value, and the greatest that does not.
    least_counted: f64,
    greatest_spare: f64,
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

impl<'a> Descent<'a> {
    pub(super) fn new(split: &'a Split) -> Self {
        let residuals = vec![0.0; split.candidates()];
        Self { split, residuals, gains: Vec::new(), ordered: Vec::new(), work: 0.0 }
    }

    /// Follows a `change` of the weight of the candidate `at`.
    #[inline(always)]
    fn follow(&mut self, shares: &[Share], at: usize, change: f64) {
        let (column, own) = (self.split.products(at), self.residuals[at]);
        if 3 * shares.len() > column.len() {
            add_scaled(&mut self.residuals, -change, column);
        } else {
            for other in shares.iter().map(|share| share.candidate as usize) {
                self.residuals[other] -= change * column[other];
            }
        }
        self.residuals[at] = own - change * self.split.of_q[at];
        self.work += (column.len().min(3 * shares.len()) + 40) as f64;
    }

    /// Computes r afresh, so that its error is that of one sum.
    #[inline(always)]
    fn refresh(&mut self, shares: &[Share]) {
        self.residuals.copy_from_slice(self.split.with_target());
        for share in shares.iter().filter(|share| share.weight != 0.0) {
            self.follow(shares, share.candidate as usize, share.weight);
        }
    }

    /// It is rigorous after a [`refresh`](Self::refresh). No entry of the matrix is much over 1.
    #[inline(always)]
    fn dual(&mut self, range: &Relaxation) -> Dual {
        let (split, products) = (self.split, self.split.with_target());
        let (mut length, mut curved, mut terms) = (1.0, 0.0, range.taken + range.remaining + 8);
        for &Share { candidate, weight } in &range.shares {
            length += weight.abs();
            curved += weight * (products[candidate as usize] - self.residuals[candidate as usize]);
            terms += usize::from(weight != 0.0);
        }
        let error = 4.0 * terms as f64 * ROUNDOFF * length;
        let gain = |at: usize| (self.residuals[at].abs() + error).powi(2) / split.of_d[at];
        self.gains.clear();
        self.gains.extend(range.shares.iter().map(|share| gain(share.candidate as usize)));
        let (taken, open) = self.gains.split_at(range.taken);
        self.ordered.clear();
        self.ordered.extend_from_slice(open);
        // Gains are never negative, so their bits order as they do.
        let (spare, &mut least_counted, larger) = self
            .ordered
            .select_nth_unstable_by_key(open.len() - range.remaining, |gain| gain.to_bits());
        let gained = least_counted + larger.iter().chain(taken).sum::<f64>();
        Dual {
            value: split.target - curved - gained * (1.0 + error) - 3.0 * error * length,
            least_counted,
            greatest_spare: spare.iter().copied().fold(0.0, f64::max),
        }
    }

    #[inline(always)]
    fn places(&mut self, range: &Relaxation) -> Places {
        let used = range.open().iter().filter(|share| share.weight != 0.0);
        self.ordered.clear();
        self.ordered.extend(used.map(|&share| self.split.size_of(share)));
        self.ordered.sort_unstable_by_key(|size| size.to_bits());
        let (mut whole_from, mut shared, mut sum, mut penalty) =
            (f64::INFINITY, range.remaining, self.ordered.iter().sum::<f64>(), 0.0);
        for &size in self.ordered.iter().rev() {
            if shared == 1 || size * shared as f64 <= sum {
                break;
            }
            (whole_from, shared, sum, penalty) =
                (size, shared - 1, sum - size, penalty + size * size);
        }
        Places { whole_from, shared, sum, penalty: penalty + sum * sum / shared as f64 }
    }

    /// The relaxation's objective at γ. No dual is above it.
    #[inline(always)]
    fn primal(&self, range: &Relaxation, places: &Places) -> f64 {
        let (split, products) = (self.split, self.split.with_target());
        let fitted = |&Share { candidate, weight }: &Share| {
            weight * (products[candidate as usize] + self.residuals[candidate as usize])
        };
        let taken = range.shares[..range.taken].iter().map(|&share| split.size_of(share).powi(2));
        split.target - range.shares.iter().map(fitted).sum::<f64>()
            + places.penalty
            + taken.sum::<f64>()
    }

    #[inline(always)]
    fn sweep(&mut self, range: &mut Relaxation, places: &Places) {
        let (split, mut shared, mut sum) = (self.split, places.shared as f64, places.sum);
        for place in 0..range.shares.len() {
            let (share, at) = (range.shares[place], range.shares[place].candidate as usize);
            let (q, d, root) = (split.of_q[at], split.of_d[at], split.roots[at]);
            let pull = self.residuals[at] + q * share.weight;
            let mut size = pull.abs() / (q + d);
            if place >= range.taken {
                if share.weight == 0.0 && pull.abs() * shared <= root * sum {
                    continue;
                }
                match split.size_of(share) {
                    old if old >= places.whole_from => shared += 1.0,
                    old => sum = (sum - old).max(0.0),
                }
                let partial = (pull.abs() * shared - root * sum).max(0.0) / (q * shared + d);
                if partial * root * (shared - 1.0) > sum {
                    shared -= 1.0;
                } else {
                    (size, sum) = (partial, sum + partial * root);
                }
            }
            range.shares[place].weight = size.copysign(pull);
            self.follow(&range.shares, at, size.copysign(pull) - share.weight);
        }
        self.work += VISIT_WORK * range.shares.len() as f64;
    }

    /// Takes the candidates that every subset within `limit` holds, and drops those that none does.
    fn fix(&self, range: &mut Relaxation, dual: &Dual, limit: f64) {
        let mut kept = range.taken;
        for place in range.taken..range.shares.len() {
            // To take one is to give up the least gain that was counted, and to drop one makes room for the next.
            let gain = self.gains[place];
            if dual.value + (dual.least_counted - gain) > limit {
                continue;
            }
            range.shares[kept] = range.shares[place];
            if dual.value + (gain - dual.greatest_spare) > limit {
                range.take(kept);
            }
            kept += 1;
        }
        range.shares.truncate(kept);
    }

    /// Raises the floor of `range`, fixes what candidates it can, and returns the counted work.
    pub(super) fn tighten(&mut self, range: &mut Relaxation, threshold: f64) -> f64 {
        self.work = VISIT_WORK * (range.shares.len() + 20) as f64;
        if range.is_one_subset() || range.floor > threshold {
            return self.work;
        }
        let limit = (threshold / self.split.scale).next_up();
        let close = if range.taken == 0 && range.shares.len() == self.residuals.len() {
            CLOSE_AT_ROOT
        } else {
            CLOSE
        };
        let is_enough = |low: f64, high: f64| {
            low > limit || high - low <= close * (limit - high).max(0.0) + 1e-12
        };
        let dual = vectorized(
            #[inline(always)]
            || {
                self.refresh(&range.shares);
                let mut places = self.places(range);
                if std::mem::take(&mut range.is_prepared) {
                    let dual = self.dual(range);
                    if is_enough(dual.value, self.primal(range, &places)) {
                        return dual;
                    }
                }
                for _ in 0..MOST_SWEEPS {
                    self.sweep(range, &places);
                    places = self.places(range);
                    if is_enough(self.dual(range).value, self.primal(range, &places)) {
                        break;
                    }
                }
                self.refresh(&range.shares);
                self.dual(range)
            },
        );
        range.floor = range.floor.max(dual.value * self.split.scale);
        if dual.value <= limit {
            self.fix(range, &dual, limit);
        }
        self.work
    }
}

//! The bound of branch and bound: no subset of a set fits better than the set.
//!
//! Candidates are added *least* useful first, for as long as all of them together stay above the
//! threshold. Every surviving subset must then hold one of the few that are left.

use pulp::{Arch, Simd, WithSimd};

use super::forecast::bounding_work;
use super::node::Node;
use crate::linalg::{Aligned, Matrix, ROUNDOFF};
use crate::run::Monitor;

/// Steps between looks at the clock. Only very wide nodes take this many.
const STEPS_PER_CHECK: usize = 128;

#[derive(Default)]
pub(super) struct Bounder {
    /// The Cholesky factor of the candidates added so far, one column a step.
    factor: Matrix,
    pivots: Aligned<f64>,
    with_target: Aligned<f64>,
    gains: Aligned<f64>,
    /// For each candidate, the steps before which it could have been added as well.
    reaches: Aligned<f64>,
    multipliers: Vec<f64>,
    order: Vec<u32>,
    candidates: Vec<u32>,
}

impl Bounder {
    /// Reorders `node`, raises its floor, and returns the work that took.
    pub(super) fn bound(&mut self, node: &mut Node, threshold: f64, monitor: &Monitor) -> f64 {
        let count = node.candidates.len();
        self.factor.reuse(count, count);
        self.gains.reuse(count);
        self.reaches.reuse(count);
        self.reaches.fill(0.0);
        self.pivots.reuse(count);
        self.pivots.copy_from_slice(&node.pivots);
        self.pivots[count..].fill(-1.0);
        self.with_target.reuse(count);
        self.with_target.copy_from_slice(&node.with_target);
        self.order.clear();
        let headroom = node.headroom(threshold);
        Arch::new().dispatch(AddWeakest { bounder: self, node, headroom, monitor });

        let steps = self.order.len();
        if steps >= node.floor {
            node.floor = steps;
            if steps < count {
                self.reorder(node);
            }
        }
        bounding_work(count, steps)
    }

    /// Puts the added candidates first, and the rest after them by rising gain.
    fn reorder(&mut self, node: &mut Node) {
        let count = node.candidates.len();
        self.order.iter().for_each(|&added| self.gains[added as usize] = -1.0);
        let gains = &*self.gains;
        self.order.extend((0..count as u32).filter(|&place| gains[place as usize] != -1.0));
        self.order[node.floor..].sort_unstable_by(|&a, &b| {
            gains[a as usize].total_cmp(&gains[b as usize]).then(a.cmp(&b))
        });

        let gather = |new: &mut [f64], old: &[f64]| {
            new.iter_mut().zip(&self.order).for_each(|(new, &place)| *new = old[place as usize]);
        };
        for (new, &old) in self.order.iter().enumerate() {
            gather(self.factor.column_mut(new), node.products.column(old as usize));
        }
        gather(&mut self.pivots, &node.pivots);
        gather(&mut self.with_target, &node.with_target);
        node.child_floors.clear();
        let child_floor = |&place: &u32| (self.reaches[place as usize] as usize).saturating_sub(1);
        node.child_floors.extend(self.order.iter().map(child_floor));
        self.candidates.clear();
        self.candidates.extend(self.order.iter().map(|&place| node.candidates[place as usize]));
        std::mem::swap(&mut self.factor, &mut node.products);
        std::mem::swap(&mut self.pivots, &mut node.pivots);
        std::mem::swap(&mut self.with_target, &mut node.with_target);
        std::mem::swap(&mut self.candidates, &mut node.candidates);
    }
}

struct AddWeakest<'a> {
    bounder: &'a mut Bounder,
    node: &'a Node,
    headroom: f64,
    monitor: &'a Monitor,
}

impl WithSimd for AddWeakest<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let Bounder { factor, pivots, with_target, gains, reaches, multipliers, order, .. } =
            self.bounder;
        let (pivots, with_target, gains) = (&mut **pivots, &mut **with_target, &mut **gains);
        let stride = factor.stride();
        loop {
            let (weakest, gain) = weakest(simd, pivots, with_target, self.headroom, gains, reaches);
            self.headroom -= gain;
            let step = order.len();
            let interrupted =
                step % STEPS_PER_CHECK == STEPS_PER_CHECK - 1 && self.monitor.is_stopped();
            if self.headroom <= 0.0 || self.headroom.is_nan() || interrupted {
                return;
            }
            order.push(weakest as u32);

            let (earlier, later) = factor.values_mut().split_at_mut(step * stride);
            multipliers.clear();
            multipliers.extend(earlier.chunks_exact(stride).map(|column| column[weakest]));
            let column = S::as_mut_simd_f64s(&mut later[..stride]).0;
            let (products, earlier) =
                (S::as_simd_f64s(self.node.products(weakest)).0, S::as_simd_f64s(earlier).0);
            let mut done = 0;
            reduce::<S, 8>(simd, &mut done, column, products, earlier, multipliers);
            reduce::<S, 4>(simd, &mut done, column, products, earlier, multipliers);
            reduce::<S, 2>(simd, &mut done, column, products, earlier, multipliers);
            reduce::<S, 1>(simd, &mut done, column, products, earlier, multipliers);

            let scale = 1.0 / pivots[weakest].sqrt();
            let (target, scale) =
                (simd.splat_f64s(with_target[weakest] * scale), simd.splat_f64s(scale));
            pivots[weakest] = -1.0;
            let others =
                S::as_mut_simd_f64s(pivots).0.iter_mut().zip(S::as_mut_simd_f64s(with_target).0);
            for (entry, (pivot, with_target)) in column.iter_mut().zip(others) {
                *entry = simd.mul_f64s(*entry, scale);
                *pivot = simd.negate_mul_add_e_f64s(*entry, *entry, *pivot);
                *with_target = simd.negate_mul_add_e_f64s(*entry, target, *with_target);
            }
        }
    }
}

/// Fills `gains`, with infinity where the pivot has failed, and finds the smallest. Counts one
/// more step for each candidate that could still be added within `headroom`.
#[inline(always)]
fn weakest<S: Simd>(
    simd: S,
    pivots: &[f64],
    with_target: &[f64],
    headroom: f64,
    gains: &mut [f64],
    reaches: &mut [f64],
) -> (usize, f64) {
    const PLACES: [f64; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let (infinity, tiny) = (simd.splat_f64s(f64::INFINITY), simd.splat_f64s(ROUNDOFF));
    let (headroom, one) = (simd.splat_f64s(headroom), simd.splat_f64s(1.0));
    let mut places = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&PLACES[..S::F64_LANES]));
    let (mut least, mut least_places) = (infinity, places);
    let outputs = S::as_mut_simd_f64s(gains).0.iter_mut().zip(S::as_mut_simd_f64s(reaches).0);
    let inputs = S::as_simd_f64s(pivots).0.iter().zip(S::as_simd_f64s(with_target).0);
    for ((gain, reach), (&pivot, &product)) in outputs.zip(inputs) {
        let quotient = simd.div_f64s(simd.mul_f64s(product, product), pivot);
        *gain = simd.select_f64s(simd.greater_than_f64s(pivot, tiny), quotient, infinity);
        let is_within = simd.less_than_f64s(*gain, headroom);
        *reach = simd.select_f64s(is_within, simd.add_f64s(*reach, one), *reach);
        least_places = simd.select_f64s(simd.less_than_f64s(*gain, least), places, least_places);
        least = simd.min_f64s(least, *gain);
        places = simd.add_f64s(places, simd.splat_f64s(S::F64_LANES as f64));
    }
    // pulp's `first_true_m64s` would be simpler, but counts from the wrong end on AVX-512.
    let gain = simd.reduce_min_f64s(least);
    let is_least = simd.equal_f64s(least, simd.splat_f64s(gain));
    (simd.reduce_min_f64s(simd.select_f64s(is_least, least_places, infinity)) as usize, gain)
}

/// `column = products - earlier * multipliers`, `N` vectors at a time from `done` on.
#[inline(always)]
fn reduce<S: Simd, const N: usize>(
    simd: S,
    done: &mut usize,
    column: &mut [S::f64s],
    products: &[S::f64s],
    earlier: &[S::f64s],
    multipliers: &[f64],
) {
    let len = column.len();
    while let Some(&(mut sums)) = products[*done..].first_chunk::<N>() {
        for (earlier, &multiplier) in earlier.chunks_exact(len).zip(multipliers) {
            let (earlier, multiplier) = (&earlier[*done..*done + N], simd.splat_f64s(multiplier));
            for vector in 0..N {
                sums[vector] =
                    simd.negate_mul_add_e_f64s(earlier[vector], multiplier, sums[vector]);
            }
        }
        column[*done..*done + N].copy_from_slice(&sums);
        *done += N;
    }
}

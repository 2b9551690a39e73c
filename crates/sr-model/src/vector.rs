//! Vector operations on the best instruction set of this processor.

use pulp::{Arch, Simd, WithSimd};

/// Runs `work` with the processor's widest instructions enabled, for the loops inlined into it.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

/// [`dot`], for a caller that has chosen its instruction set.
#[inline(always)]
pub fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (S::as_simd_f64s(a), S::as_simd_f64s(&b[..a.len()]));
    let ((a_groups, a), (b_groups, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..4 {
            sums[lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[lane]);
        }
    }
    for (&a, &b) in a.iter().zip(b) {
        sums[0] = simd.mul_add_e_f64s(a, b, sums[0]);
    }
    let sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    a_rest.iter().zip(b_rest).fold(simd.reduce_sum_f64s(sum), |sum, (a, b)| sum + a * b)
}

/// Two inner products that share their loads of `a`.
#[inline(always)]
pub fn dots_with<S: Simd>(simd: S, a: &[f64], [b, c]: [&[f64]; 2]) -> [f64; 2] {
    let whole = a.len() - a.len() % (4 * size_of::<S::f64s>() / size_of::<f64>());
    let groups = |values| S::as_simd_f64s(values).0.as_chunks::<4>().0;
    let mut sums = [[simd.splat_f64s(0.0); 4]; 2];
    for ((a, b), c) in groups(a).iter().zip(groups(b)).zip(groups(c)) {
        for lane in 0..4 {
            sums[0][lane] = simd.mul_add_e_f64s(a[lane], b[lane], sums[0][lane]);
            sums[1][lane] = simd.mul_add_e_f64s(a[lane], c[lane], sums[1][lane]);
        }
    }
    let mut totals = [0.0; 2];
    for ((total, [p, q, r, s]), other) in totals.iter_mut().zip(sums).zip([b, c]) {
        *total = simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(p, q), simd.add_f64s(r, s)));
        if whole < a.len() {
            *total += dot_with(simd, &a[whole..], &other[whole..]);
        }
    }
    totals
}

/// The inner product over the length of `a`.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);

    impl WithSimd for Dot<'_> {
        type Output = f64;

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            dot_with(simd, self.0, self.1)
        }
    }
    Arch::new().dispatch(Dot(a, b))
}

/// The Euclidean norm.
#[inline]
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// `sum += factor * values`.
#[inline(always)]
pub fn add_scaled(sum: &mut [f64], factor: f64, values: &[f64]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// The lower and the upper median of `values`, which it reorders. They differ only for an even count.
pub fn medians(values: &mut [f64]) -> Option<[f64; 2]> {
    let (count, middle) = (values.len(), values.len().checked_sub(1)?.div_ceil(2));
    let (below, &mut upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    let lower = below.iter().copied().filter(|_| count.is_multiple_of(2)).max_by(f64::total_cmp);
    Some([lower.unwrap_or(upper), upper])
}

const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// The smallest range that holds both.
pub fn widened(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [if b[0] < a[0] { b[0] } else { a[0] }, if b[1] > a[1] { b[1] } else { a[1] }]
}

/// It passes over NaN.
pub fn range_of(values: &[f64]) -> [f64; 2] {
    let (groups, rest) = values.as_chunks::<16>();
    let ends = vectorized(
        #[inline(always)]
        || {
            let [mut least, mut greatest] = EMPTY.map(|end| [end; 16]);
            for group in groups {
                for (lane, &value) in group.iter().enumerate() {
                    [least[lane], greatest[lane]] =
                        widened([least[lane], greatest[lane]], [value; 2]);
                }
            }
            least.into_iter().zip(greatest)
        },
    );
    ends.map(<[f64; 2]>::from).chain(rest.iter().map(|&value| [value; 2])).fold(EMPTY, widened)
}

/// The largest magnitude among `values`, or 0. It passes over NaN.
pub fn largest_magnitude(values: &[f64]) -> f64 {
    let [least, greatest] = range_of(values);
    greatest.max(-least).max(0.0)
}

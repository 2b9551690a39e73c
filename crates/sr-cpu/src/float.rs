//! Vectors of f32 or f64, on any instruction set.

use std::ops::{Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;
use sr_core::internal::{ROUNDOFF, rounding_shift};

pub(crate) trait Float:
    Pod + Send + Sync + PartialOrd + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Vector<S: Simd>: Pod;

    const ZERO: Self;
    const ONE: Self;
    const MINUS_ONE: Self;
    /// A smaller pivot counts as failed, which keeps every product clear of underflow.
    const SMALLEST_PIVOT: Self;
    /// Sixteen sign bits, then sixteen zeros: a window on it masks the end of a row.
    const SIGNS: &'static [Self; 32];
    /// The largest relative error of one operation.
    const ROUNDOFF: f64;

    fn round(value: f64) -> Self;
    /// The share of its diagonal that a leaf of a search gives up for being rounded to this type.
    fn shift() -> f64;
    fn is_sign_negative(self) -> bool;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn product<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `c - a * b`.
    fn sub_product<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;
    fn sum_of_lanes<S: Simd>(simd: S, a: Self::Vector<S>) -> f64;
    fn or<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn and<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// Each pivot, or -1 where it has failed.
    fn mark_failed<S: Simd>(simd: S, pivots: Self::Vector<S>) -> Self::Vector<S>;

    #[inline(always)]
    fn any_sign_bit<S: Simd>(_: S, a: Self::Vector<S>) -> bool {
        let lanes: &[Self] = bytemuck::cast_slice(std::slice::from_ref(&a));
        lanes.iter().fold(false, |any, lane| any | lane.is_sign_negative())
    }
}

macro_rules! float {
    ($type:ty, $vector:ident, shift: $shift:expr, smallest_pivot: $smallest:expr,
     $splat:ident, $mul:ident, $sub_product:ident, $sum:ident,
     $or:ident, $and:ident, $select:ident, $greater:ident) => {
        impl Float for $type {
            type Vector<S: Simd> = S::$vector;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const MINUS_ONE: Self = -1.0;
            const SMALLEST_PIVOT: Self = $smallest;
            const SIGNS: &'static [Self; 32] = &{
                let (mut signs, mut lane) = ([0.0; 32], 0);
                while lane < 16 {
                    signs[lane] = -0.0;
                    lane += 1;
                }
                signs
            };
            const ROUNDOFF: f64 = <$type>::EPSILON as f64 / 2.0;

            #[inline(always)]
            fn round(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn shift() -> f64 {
                $shift
            }

            #[inline(always)]
            fn is_sign_negative(self) -> bool {
                <$type>::is_sign_negative(self)
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn product<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$mul(a, b)
            }

            #[inline(always)]
            fn sub_product<S: Simd>(
                simd: S,
                a: S::$vector,
                b: S::$vector,
                c: S::$vector,
            ) -> S::$vector {
                simd.$sub_product(a, b, c)
            }

            #[inline(always)]
            fn sum_of_lanes<S: Simd>(simd: S, a: S::$vector) -> f64 {
                simd.$sum(a).into()
            }

            #[inline(always)]
            fn or<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$or(a, b)
            }

            #[inline(always)]
            fn and<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$and(a, b)
            }

            #[inline(always)]
            fn mark_failed<S: Simd>(simd: S, pivots: S::$vector) -> S::$vector {
                let is_sound = simd.$greater(pivots, simd.$splat($smallest));
                simd.$select(is_sound, pivots, simd.$splat(-1.0))
            }
        }
    };
}

float!(
    f32, f32s, shift: rounding_shift(2, 3, f32::ROUNDOFF), smallest_pivot: 1e-15,
    splat_f32s, mul_f32s, negate_mul_add_e_f32s, reduce_sum_f32s,
    or_f32s, and_f32s, select_f32s, greater_than_f32s
);
// In f64 the search kernel only continues the node's factorisation, whose shift covers it.
float!(
    f64, f64s, shift: 0.0, smallest_pivot: ROUNDOFF,
    splat_f64s, mul_f64s, negate_mul_add_e_f64s, reduce_sum_f64s,
    or_f64s, and_f64s, select_f64s, greater_than_f64s
);

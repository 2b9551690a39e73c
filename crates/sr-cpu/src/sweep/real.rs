//! The arithmetic of the search kernel, over f32 and f64 on any instruction set.

use std::ops::{Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;
use sr_core::internal::{ROUNDOFF, rounding_shift};

pub(super) trait Real:
    Pod + Default + PartialOrd + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Vector<S: Simd>: Pod;

    const ZERO: Self;
    const ONE: Self;
    const MINUS_ONE: Self;
    /// A smaller pivot counts as failed, which keeps every product clear of underflow.
    const SMALLEST_PIVOT: Self;
    /// Sixteen sign bits, then sixteen zeros: a window on it masks the end of a row.
    const SIGNS: &'static [Self; 32];

    /// The share of its diagonal that a leaf gives up for being rounded to this type.
    fn shift() -> f64;
    fn round(value: f64) -> Self;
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
    fn or<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn and<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// Each pivot, or -1 where it has failed.
    fn mark_failed<S: Simd>(simd: S, pivots: Self::Vector<S>) -> Self::Vector<S>;

    #[inline(always)]
    fn any_sign_bit<S: Simd>(_: S, a: Self::Vector<S>) -> bool {
        bytemuck::cast_slice::<_, Self>(&[a])
            .iter()
            .fold(false, |any, lane| any | lane.is_sign_negative())
    }
}

macro_rules! real {
    ($type:ty, $vector:ident, $shift:expr, $smallest:expr,
     $splat:ident, $mul:ident, $sub_product:ident, $or:ident, $and:ident, $select:ident, $greater:ident) => {
        impl Real for $type {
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

            #[inline(always)]
            fn shift() -> f64 {
                $shift
            }

            #[inline(always)]
            fn round(value: f64) -> Self {
                value as Self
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
            fn or<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$or(a, b)
            }

            #[inline(always)]
            fn and<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$and(a, b)
            }

            #[inline(always)]
            fn mark_failed<S: Simd>(simd: S, pivots: S::$vector) -> S::$vector {
                simd.$select(
                    simd.$greater(pivots, simd.$splat($smallest)),
                    pivots,
                    simd.$splat(-1.0),
                )
            }
        }
    };
}

real!(
    f32,
    f32s,
    rounding_shift(2, 3, f32::EPSILON as f64 / 2.0),
    1e-15,
    splat_f32s,
    mul_f32s,
    negate_mul_add_e_f32s,
    or_f32s,
    and_f32s,
    select_f32s,
    greater_than_f32s
);
// In f64 the kernel only continues the node's factorisation, whose shift covers it.
real!(
    f64,
    f64s,
    0.0,
    ROUNDOFF,
    splat_f64s,
    mul_f64s,
    negate_mul_add_e_f64s,
    or_f64s,
    and_f64s,
    select_f64s,
    greater_than_f64s
);

//! Vectors of f32 or f64, on any instruction set.

use std::ops::{Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

pub(crate) trait Float:
    Pod
    + Send
    + Sync
    + Default
    + PartialOrd
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    type Vector<S: Simd>: Pod;

    const ZERO: Self;
    const ONE: Self;
    /// The largest relative error of one operation.
    const ROUNDOFF: f64;

    fn round(value: f64) -> Self;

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
}

macro_rules! float {
    ($type:ty, $vector:ident, $splat:ident, $mul:ident, $sub_product:ident, $sum:ident) => {
        impl Float for $type {
            type Vector<S: Simd> = S::$vector;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const ROUNDOFF: f64 = <$type>::EPSILON as f64 / 2.0;

            #[inline(always)]
            fn round(value: f64) -> Self {
                value as Self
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
        }
    };
}

float!(f32, f32s, splat_f32s, mul_f32s, negate_mul_add_e_f32s, reduce_sum_f32s);
float!(f64, f64s, splat_f64s, mul_f64s, negate_mul_add_e_f64s, reduce_sum_f64s);

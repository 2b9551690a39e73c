//! What the search kernel needs of f32 and f64 besides their arithmetic.

use pulp::Simd;
use sr_core::internal::{ROUNDOFF, rounding_shift};

use crate::float::Float;

pub(super) trait Real: Float {
    const MINUS_ONE: Self;
    /// A smaller pivot counts as failed, which keeps every product clear of underflow.
    const SMALLEST_PIVOT: Self;
    /// Sixteen sign bits, then sixteen zeros: a window on it masks the end of a row.
    const SIGNS: &'static [Self; 32];

    /// The share of its diagonal that a leaf gives up for being rounded to this type.
    fn shift() -> f64;
    fn is_sign_negative(self) -> bool;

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
     $splat:ident, $or:ident, $and:ident, $select:ident, $greater:ident) => {
        impl Real for $type {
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
            fn is_sign_negative(self) -> bool {
                <$type>::is_sign_negative(self)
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
    rounding_shift(2, 3, f32::ROUNDOFF),
    1e-15,
    splat_f32s,
    or_f32s,
    and_f32s,
    select_f32s,
    greater_than_f32s
);
// In f64 the kernel only continues the node's factorisation, whose shift covers it.
real!(f64, f64s, 0.0, ROUNDOFF, splat_f64s, or_f64s, and_f64s, select_f64s, greater_than_f64s);

//! The two precisions of a fit. The functions of f32 have no branches, so that their loops vectorise.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use sr_model::internal::{Unary, apply_unary, fast_unary};

use super::sample::{Numbers, Sample};

/// f32 or f64.
pub trait Real:
    Copy
    + Default
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Into<f64>
{
    /// The least damping that keeps its normal equations positive definite.
    const LEAST_DAMPING: f64;
    /// A mean squared relative residual that is all rounding.
    const FLOOR: f64;

    /// The nearest number.
    fn of(value: f64) -> Self;
    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: Self, addend: Self) -> Self;
    /// The square root.
    fn root(self) -> Self;
    /// Writes `function` of each of `x`.
    fn apply(function: Unary, out: &mut [Self], x: &[Self]);
    /// The rows of `sample` in this precision.
    fn numbers(sample: &Sample) -> &Numbers<Self>;
}

impl Real for f64 {
    const LEAST_DAMPING: f64 = 1e-15;
    const FLOOR: f64 = 1e-30;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn apply(function: Unary, out: &mut [Self], x: &[Self]) {
        if !fast_unary(function, out, x) {
            apply_unary(function, out, x);
        }
    }

    fn numbers(sample: &Sample) -> &Numbers<Self> {
        &sample.exact
    }
}

impl Real for f32 {
    const LEAST_DAMPING: f64 = 2e-7;
    const FLOOR: f64 = 1e-13;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn apply(function: Unary, out: &mut [Self], x: &[Self]) {
        macro_rules! each {
            (|$x:ident| $value:expr) => {
                for (out, &$x) in out.iter_mut().zip(x) {
                    *out = $value;
                }
            };
        }
        match function {
            Unary::Sqrt => each!(|x| x.sqrt()),
            Unary::Abs => each!(|x| x.abs()),
            Unary::Exp => each!(|x| exp(x)),
            Unary::Log => each!(|x| log(x)),
            Unary::Sin => each!(|x| sine(x, 0.0)),
            Unary::Cos => each!(|x| sine(x, 0.5)),
            Unary::Tanh => each!(|x| tanh(x)),
            Unary::Atan => each!(|x| atan(x)),
            Unary::Asin => each!(|x| asin(x)),
            Unary::Acos => each!(|x| FRAC_PI_2 - asin(x)),
            Unary::Erf => each!(|x| erf(x)),
            _ => each!(|x| function.apply(f64::from(x)) as Self),
        }
    }

    fn numbers(sample: &Sample) -> &Numbers<Self> {
        &sample.rough
    }
}

/// Adding this leaves the nearest whole number in the low bits.
const SHIFTER: f32 = (3u32 << 22) as f32;

/// By Horner's rule, from the constant up.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut value = coefficients[N - 1];
    for place in (0..N - 1).rev() {
        value = value.mul_add(x, coefficients[place]);
    }
    value
}

#[inline(always)]
fn exp(x: f32) -> f32 {
    const TAYLOR: [f32; 7] = [1.0, 1.0, 0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0];
    let shifted = x.mul_add(LOG2_E, SHIFTER);
    let rest = (shifted - SHIFTER).mul_add(-LN_2, x);
    let value =
        polynomial(rest, TAYLOR) * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    // Smaller results would soon be subnormal, on which a processor crawls.
    if x < -60.0 {
        0.0
    } else if x > 88.0 {
        f32::INFINITY
    } else {
        value
    }
}

#[inline(always)]
fn log(x: f32) -> f32 {
    // The mantissa is taken between √½ and √2.
    let exponent = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = ratio * polynomial(ratio * ratio, [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0]);
    let value = (exponent as f32).mul_add(LN_2, series);
    if (x > 0.0) & (x < f32::INFINITY) { value } else { f32::NAN }
}

/// The sine of `x` plus `turns` times π.
#[inline(always)]
fn sine(x: f32, turns: f32) -> f32 {
    const PI_REST: f32 = (std::f64::consts::PI - PI as f64) as f32;
    const TAYLOR: [f32; 6] =
        [1.0, 1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362_880.0, 1.0 / 39_916_800.0];
    let shifted = x.mul_add(FRAC_1_PI, turns) + SHIFTER;
    let whole = (shifted - SHIFTER) - turns;
    let rest = whole.mul_add(-PI_REST, whole.mul_add(-PI, x));
    let value = rest * polynomial(-rest * rest, TAYLOR);
    let value = f32::from_bits(value.to_bits() ^ (shifted.to_bits() << 31));
    if x.abs() < 1e5 { value } else { f32::NAN }
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    let decay = exp(-2.0 * x.abs());
    let series = x * polynomial(x * x, [1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0]);
    if x.abs() < 0.2 { series } else { ((1.0 - decay) / (1.0 + decay)).copysign(x) }
}

#[inline(always)]
fn atan(x: f32) -> f32 {
    const TAYLOR: [f32; 8] =
        [2.0, 2.0 / 3.0, 0.4, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0, 2.0 / 13.0, 2.0 / 15.0];
    let is_large = x.abs() > 1.0;
    let small = if is_large { x.abs().recip() } else { x.abs() };
    // The tangent of half the angle, for which the series is short.
    let half = small / (1.0 + small.mul_add(small, 1.0).sqrt());
    let angle = half * polynomial(-half * half, TAYLOR);
    (if is_large { FRAC_PI_2 - angle } else { angle }).copysign(x)
}

#[inline(always)]
fn asin(x: f32) -> f32 {
    atan(x / x.mul_add(-x, 1.0).sqrt())
}

/// Abramowitz and Stegun's formula 7.1.26, and the series where that loses digits.
#[inline(always)]
fn erf(x: f32) -> f32 {
    const TAIL: [f32; 5] = [0.254_829_6, -0.284_496_72, 1.421_413_8, -1.453_152_1, 1.061_405_4];
    let t = x.abs().mul_add(0.327_591_1, 1.0).recip();
    let series = x * polynomial(-x * x, [1.0, 1.0 / 3.0, 0.1, 1.0 / 42.0, 1.0 / 216.0]);
    if x.abs() < 0.4 {
        series * std::f32::consts::FRAC_2_SQRT_PI
    } else {
        (1.0 - t * polynomial(t, TAIL) * exp(-x * x)).copysign(x)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_precision_is_within_a_few_roundings_of_every_function() {
        let mut random = fastrand::Rng::with_seed(1);
        let x: Vec<f32> =
            (0..20_000).map(|_| (random.f32() - 0.4) * 10f32.powi(random.i32(-6..3))).collect();
        let mut out = vec![0.0; x.len()];
        for &function in Unary::ALL {
            f32::apply(function, &mut out, &x);
            for (&value, &x) in out.iter().zip(&x) {
                let exact = function.apply(f64::from(x));
                let slack = if matches!(function, Unary::Sin | Unary::Cos | Unary::Acos) {
                    2e-7
                } else {
                    1e-25
                };
                let is_close = (f64::from(value) - exact).abs() <= 2e-6 * exact.abs() + slack;
                assert!(
                    is_close || (exact.is_nan() && value.is_nan()),
                    "{function:?} {x}: {value}, not {exact}"
                );
            }
        }
    }
}

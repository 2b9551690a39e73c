//! The costly functions without branches, so that their loops vectorise.
//!
//! They are within a few roundings of the system's, and serve searches. Each covers the usual
//! arguments, and the system's function takes the rest.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};

use super::function::{Binary, Unary};

/// Adding this leaves the nearest whole number in the low bits.
const SHIFTER: f64 = (3u64 << 51) as f64;
/// The rounding errors of `LN_2` and `FRAC_PI_2`, for Cody–Waite range reduction.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const FRAC_PI_2_REST: f64 = 6.123_233_995_736_766e-17;
/// Powers of e between these are normal numbers.
const EXPONENTS: f64 = 708.0;
const LARGEST_ANGLE: f64 = 1e6;

/// The reciprocals of `first`!, (`first` + `step`)!, and so on.
const fn reciprocal_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut table, mut factorial, mut n) = ([1.0; N], 1.0, 1);
    while n <= first + step * (N - 1) {
        factorial *= n as f64;
        if n >= first && (n - first).is_multiple_of(step) {
            table[(n - first) / step] = 1.0 / factorial;
        }
        n += 1;
    }
    table
}

/// Two chains of Horner's rule, which halves the wait on each product.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let (square, mut even, mut odd) = (x * x, coefficients[N - 2], coefficients[N - 1]);
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, coefficients[2 * pair]);
        odd = odd.mul_add(square, coefficients[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

#[inline(always)]
fn exp(x: f64) -> f64 {
    let shifted = x.mul_add(LOG2_E, SHIFTER);
    let whole = shifted - SHIFTER;
    let rest = whole.mul_add(-LN_2_REST, whole.mul_add(-LN_2, x));
    let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let value = polynomial(rest, const { reciprocal_factorials::<14>(0, 1) }) * power;
    if x < -EXPONENTS { 0.0 } else { value }
}

#[inline(always)]
fn log(x: f64) -> f64 {
    const ODD: [f64; 10] = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0, 17.0, 19.0];
    // The mantissa is taken between √½ and √2.
    let offset = 1f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits();
    let exponent = x.to_bits().wrapping_add(offset) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(exponent.wrapping_sub(1023) << 52));
    let whole = f64::from_bits(SHIFTER.to_bits() | exponent) - (SHIFTER + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = ODD;
    series.iter_mut().for_each(|coefficient| *coefficient = 2.0 / *coefficient);
    whole.mul_add(LN_2, ratio * polynomial(ratio * ratio, series))
}

/// The sine of `x` plus `quarters` right angles.
#[inline(always)]
fn sine(x: f64, quarters: u64) -> f64 {
    let shifted = x.mul_add(FRAC_2_PI, SHIFTER);
    let (whole, quadrant) = (shifted - SHIFTER, shifted.to_bits().wrapping_add(quarters));
    let rest = whole.mul_add(-FRAC_PI_2_REST, whole.mul_add(-FRAC_PI_2, x));
    let sin = rest * polynomial(-rest * rest, const { reciprocal_factorials::<8>(1, 2) });
    let cos = polynomial(-rest * rest, const { reciprocal_factorials::<10>(0, 2) });
    let magnitude = if quadrant & 1 == 0 { sin } else { cos };
    f64::from_bits(magnitude.to_bits() ^ ((quadrant & 2) << 62))
}

#[inline(always)]
fn tanh(x: f64) -> f64 {
    // Near zero the series of sinh keeps the digits that a difference of exponentials would lose.
    let (sinh, decay) =
        (x * polynomial(x * x, const { reciprocal_factorials::<8>(1, 2) }), exp(-2.0 * x.abs()));
    let (above, below) = if x.abs() < 0.5 {
        (sinh, sinh.mul_add(sinh, 1.0).sqrt())
    } else {
        ((1.0 - decay).copysign(x), 1.0 + decay)
    };
    above / below
}

#[inline(always)]
fn is_positive(x: f64) -> bool {
    (f64::MIN_POSITIVE..=f64::MAX).contains(&x)
}

/// Fills `out` by `fast`, and by `exact` where `fast` says that it does not cover the arguments.
#[inline(always)]
fn fill(
    out: &mut [f64],
    left: &[f64],
    right: &[f64],
    fast: impl Fn(f64, f64) -> (f64, bool),
    exact: impl Fn(f64, f64) -> f64,
) {
    let mut misses = 0u64;
    for ((out, &a), &b) in out.iter_mut().zip(left).zip(right) {
        let (value, is_covered) = fast(a, b);
        *out = if is_covered { value } else { f64::NAN };
        misses |= u64::from(!is_covered);
    }
    if misses != 0 {
        for ((out, &a), &b) in out.iter_mut().zip(left).zip(right) {
            if out.is_nan() {
                *out = exact(a, b);
            }
        }
    }
}

/// Returns false, having done nothing, for a function that has no fast form.
#[inline(always)]
pub fn fast_unary(function: Unary, out: &mut [f64], x: &[f64]) -> bool {
    macro_rules! by {
        (|$x:ident| $value:expr, $is_covered:expr) => {
            fill(
                out,
                x,
                x,
                #[inline(always)]
                |$x, _| ($value, $is_covered),
                |x, _| function.apply(x),
            )
        };
    }
    match function {
        Unary::Exp => by!(|x| exp(x), x <= EXPONENTS),
        Unary::Log => by!(|x| log(x), is_positive(x)),
        Unary::Sin => by!(|x| sine(x, 0), x.abs() <= LARGEST_ANGLE),
        Unary::Cos => by!(|x| sine(x, 1), x.abs() <= LARGEST_ANGLE),
        Unary::Tanh => by!(|x| tanh(x), x.abs() <= EXPONENTS / 2.0),
        _ => return false,
    }
    true
}

/// Its error grows with the logarithm of the result.
#[inline(always)]
pub fn fast_power(out: &mut [f64], bases: &[f64], exponents: &[f64]) {
    fill(
        out,
        bases,
        exponents,
        #[inline(always)]
        |base, exponent| {
            let logarithm = exponent * log(base);
            (exp(logarithm), is_positive(base) & (logarithm <= EXPONENTS))
        },
        |base, exponent| Binary::Pow.apply(base, exponent),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_the_system_on_usual_and_unusual_arguments() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut x = vec![0.0, 1.0, -1.0, 709.5, 1e7, 5e-324, f64::INFINITY, f64::NAN];
        x.extend((0..20_000).map(|_| (random.f64() - 0.3) * 10f64.powi(random.i32(-12..7))));
        let mut out = vec![0.0; x.len()];
        let agree = |fast: f64, exact: f64, scale: f64| {
            (fast - exact).abs() <= 4.0 * f64::EPSILON * scale + 1e-307
                || fast.total_cmp(&exact).is_eq()
                || (fast.is_nan() && exact.is_nan())
        };
        for function in [Unary::Exp, Unary::Log, Unary::Sin, Unary::Cos] {
            assert!(fast_unary(function, &mut out, &x));
            for (&fast, &x) in out.iter().zip(&x) {
                let exact = function.apply(x);
                assert!(agree(fast, exact, exact.abs()), "{function:?} {x}: {fast}, not {exact}");
            }
        }
        for exponent in [-2.0, 0.0, 0.37, 3.0] {
            fast_power(&mut out, &x, &vec![exponent; x.len()]);
            for (&fast, &x) in out.iter().zip(&x) {
                let exact = x.powf(exponent);
                let scale = exact.abs() * (1.0 + exact.abs().ln().abs());
                assert!(agree(fast, exact, scale), "{x}^{exponent}: {fast}, not {exact}");
            }
        }
    }
}

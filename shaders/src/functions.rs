//! The text that the term language's functions need in each arithmetic: constants and series.

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI, FRAC_PI_2, LN_2, LOG10_E};

use crate::Real;

impl Real {
    /// The largest relative error of one operation.
    pub fn roundoff(self) -> f64 {
        match self {
            Self::F32 => 2f64.powi(-24),
            // A product of pairs can be off by 7 · 2⁻⁴⁸.
            Self::Df64 => 2f64.powi(-45),
            Self::F64 => f64::EPSILON / 2.0,
        }
    }

    /// The largest magnitude within a term, and the reciprocal of the least divisor. Sums of many
    /// squares of it are still finite.
    pub fn limit(self) -> f64 {
        if self == Self::F64 { 1e150 } else { 1e17 }
    }

    /// A column's square must be at least this, or underflow may have cost it digits.
    pub fn smallest_square(self) -> f64 {
        if self == Self::F64 { 1e-280 } else { 1e-22 }
    }

    /// Whether `value` is zero, or within the limit and large enough to keep all its digits.
    pub fn holds(self, value: f64) -> bool {
        value == 0.0 || (self.smallest_square()..=self.limit()).contains(&value.abs())
    }

    /// `value` as an expression of the type `real`.
    pub fn literal(self, value: f64) -> String {
        let high = value as f32;
        match self {
            Self::F32 => format!("real({high:e}f)"),
            Self::Df64 => format!("real({high:e}f, {:e}f)", (value - f64::from(high)) as f32),
            Self::F64 => format!("real({value:e}lf)"),
        }
    }

    /// Everything up to and including `functions.wgsl`.
    pub(crate) fn functions(self) -> String {
        let (rough, lead, widened) = match self {
            Self::Df64 => ("f32", "a.x", "real(a, 0.0)"),
            _ => ("real", "a", "a"),
        };
        let mut text = format!(
            "alias rough = {rough};\nfn lead(a: real) -> rough {{ return {lead}; }}\n\
             fn of_rough(a: rough) -> real {{ return {widened}; }}\n"
        );
        // A power of e below this gives 0.
        let smallest_log: f64 = if self == Self::F64 { 400.0 } else { 78.0 };
        for (name, value) in [
            ("LIMIT", self.limit()),
            ("LARGEST_LOG", self.limit().ln() - 0.01),
            ("SMALLEST_LOG", smallest_log),
            ("SMALLEST_SQUARE", self.smallest_square()),
            ("LARGEST_WHOLE", 1e6),
            ("ROUNDOFF", self.roundoff()),
            ("UNDERFLOW", 2.0 * (-smallest_log).exp() / self.roundoff()),
            ("TWO_OVER_PI", FRAC_2_PI),
        ] {
            text += &format!("const {name} = {value:e};\n");
        }
        for (name, value) in [
            ("LN_2", LN_2),
            ("LOG10_E", LOG10_E),
            ("HALF_PI", FRAC_PI_2),
            ("THIRD", 1.0 / 3.0),
            ("TWO_OVER_ROOT_PI", FRAC_2_SQRT_PI),
        ] {
            text += &format!("const {name} = {};\n", self.literal(value));
        }
        let factorial = |n: i32| (1..=n).map(f64::from).product::<f64>();
        text += &self.series("exp_series", 0.35, |n| 1.0 / factorial(n + 1));
        text += &self.series("log_series", 0.03, |n| 2.0 / f64::from(2 * n + 1));
        text += &self.series("sin_series", 0.7, |n| (-1f64).powi(n) / factorial(2 * n + 1));
        text += &self.series("cos_series", 0.7, |n| (-1f64).powi(n) / factorial(2 * n));
        text + include_str!("../shared/functions.wgsl")
    }

    /// Horner's rule for arguments up to `reach`, as far as this arithmetic can tell. The terms
    /// that are small enough are summed in its leading part alone.
    fn series(self, name: &str, reach: f64, coefficient: impl Fn(i32) -> f64) -> String {
        let count = |least: f64| {
            (0..).take_while(|&n| coefficient(n).abs() * reach.powi(n) > least).count() as i32
        };
        let (precise, all) =
            (count(self.roundoff() * 2f64.powi(21)), count(self.roundoff() / 16.0));
        let mut text = format!("fn {name}(x: real) -> real {{\n    var tail = rough(0.0);\n");
        for n in (precise..all).rev() {
            text += &format!("    tail = tail * lead(x) + {:e};\n", coefficient(n));
        }
        text += "    var sum = of_rough(tail);\n";
        for n in (0..precise).rev() {
            text += &format!("    sum = add(mul(sum, x), {});\n", self.literal(coefficient(n)));
        }
        text + "    return sum;\n}\n"
    }
}

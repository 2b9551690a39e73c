//! Numbers that a person would write as a small fraction, perhaps with π.

use std::f64::consts::PI;

use super::{Binary, Term};

const DENOMINATORS: [u32; 7] = [1, 2, 3, 4, 6, 8, 16];
const LARGEST_NUMERATOR: f64 = 32.0;

/// A positive number p/q·πᵏ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fraction {
    numerator: u32,
    denominator: u32,
    power_of_pi: i32,
}

impl Fraction {
    /// For each denominator and power of π, the fraction that is nearest to `size`. The simpler come first.
    pub fn near(size: f64) -> impl Iterator<Item = Self> {
        [0, 1, -1, 2, -2].into_iter().flat_map(move |power_of_pi| {
            DENOMINATORS.into_iter().filter_map(move |denominator| {
                let numerator = (size / PI.powi(power_of_pi) * f64::from(denominator)).round();
                (1.0..=LARGEST_NUMERATOR).contains(&numerator).then_some(Self {
                    numerator: numerator as u32,
                    denominator,
                    power_of_pi,
                })
            })
        })
    }

    /// The fraction that `size` is, but for rounding.
    pub fn of(size: f64) -> Option<Self> {
        Self::near(size)
            .find(|fraction| (fraction.value() - size).abs() <= 4.0 * f64::EPSILON * size)
    }

    /// The nearest double.
    pub fn value(self) -> f64 {
        f64::from(self.numerator) / f64::from(self.denominator) * PI.powi(self.power_of_pi)
    }

    /// The chance that a law's constant is just this.
    pub fn prior(self) -> f64 {
        0.25 / f64::from(self.numerator * self.denominator).powi(3)
            / 30f64.powi(self.power_of_pi.abs())
    }

    /// This times `term`, as one quotient.
    pub fn times(self, term: &Term) -> Term {
        let side = |whole: u32, power: i32, rest: &Term| {
            let pi = match power {
                ..=0 => Term::ONE,
                1 => Term::Pi,
                _ => Term::binary(Binary::Pow, Term::Pi, Term::Number(f64::from(power))),
            };
            Term::Number(f64::from(whole)).times(&pi).times(rest)
        };
        let (above, below) = match term {
            Term::Binary(Binary::Div, above, below) => (&**above, &**below),
            _ => (term, &Term::ONE),
        };
        side(self.numerator, self.power_of_pi, above).over(side(
            self.denominator,
            -self.power_of_pi,
            below,
        ))
    }
}

impl Term {
    /// The product, with no factor 1 and no needless brackets.
    pub fn times(self, other: &Self) -> Self {
        match other {
            _ if self == Self::ONE => other.clone(),
            _ if *other == Self::ONE => self,
            Self::Binary(function @ (Binary::Mul | Binary::Div), left, right) => {
                Self::Binary(*function, self.times(left).into(), right.clone())
            }
            _ => Self::binary(Binary::Mul, self, other.clone()),
        }
    }

    /// The quotient, unless the `divisor` is 1.
    pub fn over(self, divisor: Self) -> Self {
        if divisor == Self::ONE { self } else { Self::binary(Binary::Div, self, divisor) }
    }
}

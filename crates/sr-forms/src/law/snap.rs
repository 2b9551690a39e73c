//! Constants that may be simple numbers, or equal to one another.

use sr_model::internal::Fraction;

use super::Law;
use crate::form::{Constant, Factor, Product, Role, Sum, fixed};

/// The density of the logarithm of a constant that is no simple number.
const DENSITY: f64 = 0.09;
/// The odds at which a simple number takes the place of a fitted one.
const LEAST_ODDS: f64 = 30.0;
/// The chance that two coefficients of one sum are equal or opposite.
const PAIRED: f64 = 0.05;
/// However precise a constant, it moves by at most three standard errors.
const MOST_NATS: f64 = 4.5;
/// Rounding alone makes a constant as uncertain as this share of it.
const ROUNDING: f64 = 1e-10;

/// A law with one unknown less.
pub struct Snap {
    /// Its other constants have yet to adapt.
    pub law: Law,
    /// By how much its log-likelihood may be lower.
    pub allowance: f64,
    /// What the standard errors expect to be left of that.
    margin: f64,
}

/// The allowance and the margin for putting `simple`, which has this `prior` chance, for a `value`
/// with this relative `error`.
fn odds(value: f64, error: f64, simple: f64, prior: f64) -> Option<[f64; 2]> {
    let error = error.max(ROUNDING);
    let allowance = (prior / (error * std::f64::consts::TAU.sqrt() * DENSITY * LEAST_ODDS)).ln();
    let loss = ((value / simple).ln() / error).powi(2) / 2.0;
    (loss < allowance.min(MOST_NATS)).then_some([allowance.min(MOST_NATS), allowance - loss])
}

/// The chance that an exponent is just `simple`. Exponents are simple far more often than coefficients.
fn exponent_prior(simple: f64) -> f64 {
    let denominator =
        [1.0, 2.0, 3.0, 4.0].into_iter().find(|parts| (simple * parts).fract() == 0.0);
    denominator.map_or(0.0, |parts: f64| 0.3 / parts.powi(3) / simple.max(1.0).powi(2))
}

impl Law {
    /// The snaps that the standard `errors` of its coefficients and then its parameters allow, the
    /// likeliest first.
    pub fn snaps(&self, errors: &[f64]) -> Vec<Snap> {
        let (outer, unknowns) = (self.form.0.len(), self.unknowns());
        let mut snaps = Vec::new();
        let mut offer = |[allowance, margin]: [f64; 2], form: Sum| {
            let mut law = Self { form, ..self.clone() };
            law.number_unknowns();
            snaps.push(Snap { law, allowance, margin });
        };
        let sizes = self
            .form
            .0
            .iter()
            .map(|product| product.coefficient.value.abs())
            .chain(unknowns.iter().copied());
        for (at, size) in sizes
            .enumerate()
            .filter(|&(at, _)| at >= outer || !self.form.0[at].coefficient.is_fixed())
        {
            let is_exponent = at.checked_sub(outer).is_some_and(|group| {
                self.form.factors().any(|factor| factor.exponent.role == Role::Tied(group as u8))
            });
            let odds_of = |fraction: Fraction| {
                let simple = fraction.value();
                let prior =
                    fraction.prior().max(if is_exponent { exponent_prior(simple) } else { 0.0 });
                Some((simple, odds(size, errors[at] / size, simple, prior)?))
            };
            let Some((simple, odds)) = Fraction::near(size)
                .filter_map(odds_of)
                .max_by(|(_, a), (_, b)| a[1].total_cmp(&b[1]))
            else {
                continue;
            };
            let snapped = |constant: Constant| fixed(simple * (constant.value / size).round());
            let mut form = self.form.clone();
            match at.checked_sub(outer) {
                None => form.0[at].coefficient = snapped(form.0[at].coefficient),
                Some(group) => form.each_constant(&mut |constant| {
                    if constant.role == Role::Tied(group as u8) {
                        *constant = snapped(*constant);
                    }
                }),
            }
            offer(odds, form);
        }
        for (place, sum) in self.form.sums().into_iter().enumerate() {
            let error = |at: usize| match sum.0[at].coefficient.role {
                Role::Fixed => None,
                Role::Free => Some(errors[at] / sum.0[at].coefficient.value.abs()),
                Role::Tied(group) => {
                    Some(errors[outer + usize::from(group)] / unknowns[usize::from(group)])
                }
            };
            for (first, second) in
                (0..sum.0.len()).flat_map(|second| (0..second).map(move |first| (first, second)))
            {
                let [a, b] = [first, second].map(|at| sum.0[at].coefficient.value);
                let Some((of_a, of_b)) = error(first).zip(error(second)) else { continue };
                if let Some([allowance, margin]) = odds(a.abs(), of_a.hypot(of_b), b.abs(), PAIRED)
                {
                    let mut form = self.form.clone();
                    bracket(form.sum_mut(place), first, second);
                    // Two simple numbers say more than that they are equal.
                    offer([allowance, margin - 1e3], form);
                }
            }
        }
        snaps.sort_by(|a, b| b.margin.total_cmp(&a.margin));
        snaps
    }
}

/// Writes a·w·u ± a·w·v as a·w·(u ± v).
fn bracket(sum: &mut Sum, first: usize, second: usize) {
    let mut pair = [sum.0.remove(second), sum.0.remove(first)];
    let mut factors = pair[1].factors.clone();
    factors.retain(|factor| pair[0].factors.contains(factor));
    pair.iter_mut().for_each(|part| part.factors.retain(|factor| !factors.contains(factor)));
    let sign = if pair.iter().all(|part| part.coefficient.value < 0.0) { -1.0 } else { 1.0 };
    let coefficient =
        Constant { value: sign * pair[1].coefficient.value.abs(), ..pair[1].coefficient };
    let parts = pair.into_iter().rev().flat_map(|part| {
        let unit = fixed(sign * part.coefficient.value.signum());
        match &part.factors[..] {
            [Factor { base: crate::form::Base::Group, arguments, exponent }]
                if *exponent == fixed(1.0) =>
            {
                arguments[0].clone().scaled(unit).0
            }
            _ => vec![Product::new(unit, part.factors)],
        }
    });
    let group = Factor::group(Sum(parts.collect()), fixed(1.0));
    factors.insert(factors.partition_point(|factor| factor.as_column().is_some()), group);
    sum.0.insert(first, Product::new(coefficient, factors));
}

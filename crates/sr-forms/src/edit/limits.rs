//! Forms that are limits or disguises of shorter ones, as (1 + u/n)ⁿ is of exp(u).

use std::f64::consts::FRAC_PI_2;

use sr_model::internal::Unary;

use super::grow::{attach, detach};
use crate::form::{Base, Factor, Product, Sum, fixed, free, is_near};

/// The constant of `sum`, and the rest.
fn split(sum: &Sum) -> (f64, Sum) {
    let (constants, rest): (Vec<_>, Vec<_>) =
        sum.0.iter().cloned().partition(|product| product.factors.is_empty());
    (constants.iter().map(|product| product.coefficient.value).sum(), Sum(rest))
}

fn squared(sum: Sum, coefficient: f64) -> Sum {
    Product::new(free(coefficient), vec![Factor::group(sum, fixed(2.0))]).into()
}

fn one_plus(sum: Sum) -> Sum {
    sum.plus(Product::constant(fixed(1.0)))
}

/// Factors that are in proportion to `factor`, or nearly so.
fn likenesses(factor: &Factor, point: &[f64]) -> Vec<Factor> {
    let [argument] = &factor.arguments[..] else { return Vec::new() };
    let ((constant, rest), power) = (split(argument), factor.exponent.value);
    let (exp, raised) =
        (|sum| Factor::call(Unary::Exp, sum), |other: Factor| other.raised(factor.exponent));
    let mut others = Vec::new();
    match factor.base {
        Base::Group if constant != 0.0 => {
            let small = rest.scaled(free(constant.recip()));
            if power.abs() > 2.5 || small.value(point).abs() < 0.3 {
                others.push(exp(small.clone().scaled(free(power))));
            }
            let whole = fixed(power.signum());
            if power.abs() != 1.0 {
                others
                    .push(Factor::group(one_plus(small.clone().scaled(free(power.abs()))), whole));
            }
            others.push(Factor::group(
                one_plus(small.scaled(free(-power.abs()))),
                whole * fixed(-1.0),
            ));
        }
        Base::Call(Unary::Exp) => {
            others.extend([1.0, -1.0].map(|sign| {
                Factor::group(one_plus(argument.clone().scaled(fixed(sign))), fixed(sign))
            }));
        }
        Base::Call(function @ (Unary::Sin | Unary::Cos)) => {
            // A phase of whole quarters only chooses between sine and cosine.
            let is_odd = (constant / FRAC_PI_2).round() % 2.0 != 0.0;
            let same = if is_odd == (function == Unary::Sin) { Unary::Cos } else { Unary::Sin };
            others.push(raised(Factor::call(same, rest)));
            others.push(match function {
                Unary::Cos => exp(squared(argument.clone(), -power / 2.0)),
                _ => Factor::group(argument.clone(), factor.exponent),
            });
        }
        Base::Call(Unary::Log) => {
            others.push(Factor::group(
                argument.clone().plus(Product::constant(free(-1.0))),
                factor.exponent,
            ));
            others.push(Factor::group(argument.clone(), free(power / argument.value(point).ln())));
        }
        Base::Call(_) => others.push(Factor::group(argument.clone(), factor.exponent)),
        Base::Column(_) | Base::Group | Base::Extreme(_) => {}
    }
    others
}

pub(super) fn of_product(product: &Product, point: &[f64], emit: &mut impl FnMut(Product)) {
    for (place, factor) in product.factors.iter().enumerate() {
        for other in likenesses(factor, point) {
            let mut changed = product.clone();
            detach(&mut changed, place, point);
            attach(&mut changed, other, point);
            emit(changed);
        }
    }
}

/// What a + b·`part` nearly is.
fn beside_constant(a: f64, part: &Product) -> Vec<Sum> {
    let (b, mut others) = (part.coefficient.value, Vec::new());
    let call = |scale: f64, function, argument: Sum, power: f64| {
        Sum::from(Product::new(
            free(scale),
            vec![Factor::call(function, argument).raised(fixed(power))],
        ))
    };
    let constant = |value: f64| Product::constant(free(value));
    if !part.factors.is_empty()
        && part
            .factors
            .iter()
            .all(|factor| !factor.exponent.is_fixed() && factor.exponent.value.abs() < 0.3)
        && a * b < 0.0
    {
        // b·(xᵋ − 1) is b·ε·log x.
        others.push(call(
            -a,
            Unary::Log,
            Product { coefficient: free(-b / a), ..part.clone() }.into(),
            1.0,
        ));
    }
    let [Factor { base, arguments, exponent }] = &part.factors[..] else { return others };
    let Some(u) = arguments.first().cloned() else { return others };
    let half = || u.clone().scaled(fixed(0.5));
    match (*base, exponent.value) {
        (Base::Call(Unary::Exp), _) => others.push(u.scaled(free(b)).plus(constant(a + b))),
        (Base::Call(Unary::Cos), 1.0) => {
            if is_near(a.abs(), b.abs(), 0.2) {
                others.push(call(
                    2.0 * a,
                    if a * b > 0.0 { Unary::Cos } else { Unary::Sin },
                    half(),
                    2.0,
                ));
            }
            others.push(squared(u, -b / 2.0).plus(constant(a + b)));
        }
        (Base::Call(function @ (Unary::Sin | Unary::Cos)), 2.0) => {
            let (sign, other) =
                if function == Unary::Cos { (1.0, Unary::Sin) } else { (-1.0, Unary::Cos) };
            others.push(
                call(sign * b / 2.0, Unary::Cos, u.clone().scaled(fixed(2.0)), 1.0)
                    .plus(constant(a + b / 2.0)),
            );
            others.push(call(-b, other, u, 2.0));
        }
        (Base::Call(Unary::Log), 1.0) => {
            others.push(call(b, Unary::Log, u.scaled(free((a / b).exp())), 1.0))
        }
        (Base::Call(Unary::Tanh), 1.0) => {
            let sign = (a * b).signum();
            let logistic = one_plus(call(1.0, Unary::Exp, u.scaled(fixed(-2.0 * sign)), 1.0));
            others.push(
                Product::new(free(2.0 * a), vec![Factor::group(logistic, fixed(-1.0))]).into(),
            );
        }
        (Base::Call(Unary::Asin), 1.0) => others.push(call(-b, Unary::Acos, u, 1.0)),
        (Base::Call(Unary::Acos), 1.0) => others.push(call(-b, Unary::Asin, u, 1.0)),
        (Base::Group, -1.0) => {
            // 2/(1 + exp(−2u)) − 1 is tanh u.
            let (_, rest) = split(&u);
            if let [Product { factors, .. }] = &rest.0[..]
                && let [Factor { base: Base::Call(Unary::Exp), arguments, .. }] = &factors[..]
            {
                others.push(call(a, Unary::Tanh, arguments[0].clone().scaled(fixed(0.5)), 1.0));
            }
        }
        _ => {}
    }
    others
}

pub(super) fn of_sum(sum: &Sum, emit: &mut impl FnMut(Sum)) {
    let (constant, rest) = split(sum);
    for place in (0..rest.0.len()).filter(|_| constant != 0.0) {
        for Sum(products) in beside_constant(constant, &rest.0[place]) {
            let mut other = rest.clone();
            other.0.splice(place..=place, products);
            emit(other);
        }
    }
}

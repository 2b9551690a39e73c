//! Shorter forms that may fit as well as a given one.

use fastrand::Rng;

use super::grow::detach;
use super::{factoring, limits};
use crate::data::Data;
use crate::form::{Constant, FITTED, Factor, Product, Role, STEEP, Sum, fixed, is_near};

/// Constants this near to a simple value or ratio are tried at it.
const NEAR: f64 = 0.12;

/// Drops one product or factor.
pub(super) fn any_removal(form: &mut Sum, data: &Data, random: &mut Rng) -> Option<()> {
    let lengths: Vec<usize> = form.sums().iter().map(|sum| sum.0.len()).collect();
    let at = random.usize(..lengths.len());
    let (sum, place) = (form.sum_mut(at), random.usize(..lengths[at]));
    let factors = sum.0[place].factors.len();
    if sum.0.len() > 1 && (factors == 0 || random.bool()) {
        sum.0.remove(place);
    } else {
        let factor = random.choice(0..factors)?;
        detach(&mut sum.0[place], factor, data.any_point(random));
    }
    Some(())
}

/// The nearest whole number or half, and how far it is. A half must be nearer to count.
fn nearest_simple(exponent: f64) -> (f64, f64) {
    let (whole, half) = (exponent.round(), exponent.floor() + 0.5);
    let (to_whole, to_half) = ((exponent - whole).abs(), 2.5 * (exponent - half).abs());
    if exponent.abs() > STEEP {
        (exponent, f64::INFINITY)
    } else if to_whole <= to_half {
        (whole, to_whole)
    } else {
        (half, to_half)
    }
}

/// `form` with each free exponent within `reach` of a simple one fixed there, if it has any.
pub(crate) fn rounded(form: &Sum, reach: f64) -> Option<Sum> {
    let is_within = |factor: &Factor| {
        !factor.exponent.is_fixed() && nearest_simple(factor.exponent.value).1 < reach
    };
    let mut form = form.factors().any(is_within).then(|| form.clone())?;
    form.visit_mut(&mut |sum| {
        for factor in sum
            .0
            .iter_mut()
            .flat_map(|product| &mut product.factors)
            .filter(|factor| is_within(factor))
        {
            factor.exponent = fixed(nearest_simple(factor.exponent.value).0);
        }
    });
    Some(form)
}

/// `form` with each frequency fixed that is within this `share` of making an angle in radians, if it has any.
fn with_radians(form: &Sum, data: &Data, share: f64) -> Option<Sum> {
    let (mut form, mut has_any) = (form.clone(), false);
    form.visit_mut(&mut |sum| {
        let waves = sum
            .0
            .iter_mut()
            .flat_map(|product| &mut product.factors)
            .filter(|factor| factor.base.is_periodic());
        for part in waves
            .flat_map(|wave| &mut wave.arguments[0].0)
            .filter(|part| !part.coefficient.is_fixed())
        {
            if let Some(simple) = data.in_radians(part, share) {
                (part.coefficient, has_any) = (fixed(simple), true);
            }
        }
    });
    has_any.then_some(form)
}

/// The simple exponents that a free one may be.
fn roundings(exponent: Constant) -> Vec<f64> {
    let (value, (nearest, distance)) = (exponent.value, nearest_simple(exponent.value));
    let fractions = [2.0, 3.0, 4.0].map(|parts: f64| (value * parts).round() / parts);
    let mut values: Vec<f64> =
        fractions.into_iter().filter(|fraction| (fraction - value).abs() < 0.03).collect();
    values.extend([nearest, if distance > 0.1 { value.round() } else { nearest }]);
    values.retain(|other| other.abs() < STEEP);
    values.retain(|&other| !exponent.is_fixed() || (other != value && value.fract() != 0.0));
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}

fn shorter_products(product: &Product, point: &[f64], emit: &mut impl FnMut(Product)) {
    for (place, factor) in product.factors.iter().enumerate() {
        let mut rest = product.clone();
        detach(&mut rest, place, point);
        for exponent in roundings(factor.exponent) {
            let mut other = rest.clone();
            super::grow::attach(
                &mut other,
                Factor { exponent: fixed(exponent), ..factor.clone() },
                point,
            );
            emit(other);
        }
        for (other, later) in product.factors.iter().enumerate().skip(place + 1) {
            if factor.as_column().is_none() && factor.has_base_of(later, NEAR) {
                let mut merged = product.clone();
                merged.factors[other].arguments.clone_from(&factor.arguments);
                emit(merged);
            }
        }
        emit(rest);
    }
    if product.coefficient.role == Role::Free
        && product.is_dimensionless()
        && is_near(product.coefficient.value.abs(), 1.0, 2.0 * NEAR)
    {
        emit(Product { coefficient: fixed(product.coefficient.value.signum()), ..product.clone() });
    }
}

/// A fitted constant, and what it multiplies or raises.
struct Site {
    place: usize,
    constant: Constant,
    /// For a coefficient, the factors of its product. Exponents have no units, and all compare.
    shape: Option<u64>,
}

fn sites(sum: &Sum, is_outer: bool, next: &mut usize, all: &mut Vec<Site>) {
    let add = |constant: Constant, shape, counts: bool, all: &mut Vec<Site>, next: &mut usize| {
        all.extend((counts && !constant.is_fixed()).then_some(Site {
            place: *next,
            constant,
            shape,
        }));
        *next += 1;
    };
    for product in &sum.0 {
        add(product.coefficient, Some(product.shape()), !is_outer, all, next);
        for factor in &product.factors {
            add(factor.exponent, None, true, all, next);
            factor.arguments.iter().for_each(|inner| sites(inner, false, next, all));
        }
    }
}

/// Ties each pair of like constants that are nearly equal or opposite, and of coefficients of which one is
/// twice the other.
fn ties(form: &Sum, emit: &mut impl FnMut(Sum)) {
    let mut all = Vec::new();
    sites(form, true, &mut 0, &mut all);
    let group_of =
        |site: &Site| if let Role::Tied(group) = site.constant.role { Some(group) } else { None };
    let unused =
        (0..64).find(|&group| all.iter().all(|site| group_of(site) != Some(group))).unwrap_or(0);
    for (first, second) in
        all.iter().flat_map(|first| all.iter().map(move |second| (first, second)))
    {
        let is_in_order = first.place < second.place || group_of(first).is_some();
        if !is_in_order || first.shape != second.shape || second.constant.role != Role::Free {
            continue;
        }
        let ratio = second.constant.value / first.constant.value;
        let Some(simple) = [1.0, -1.0, 2.0, -2.0, 0.5, -0.5]
            .into_iter()
            .take(if first.shape.is_some() { 6 } else { 2 })
            .find(|&simple| is_near(ratio, simple, NEAR / 2.0))
        else {
            continue;
        };
        let (mut tied, mut place, role) =
            (form.clone(), 0, Role::Tied(group_of(first).unwrap_or(unused)));
        tied.each_constant(&mut |constant| {
            if place == first.place || place == second.place {
                *constant = Constant {
                    value: first.constant.value * if place == first.place { 1.0 } else { simple },
                    role,
                };
            }
            place += 1;
        });
        emit(tied);
    }
}

/// Every form that one simplification makes of `form`. Each has nearly its value at `point`.
pub(crate) fn simplifications(form: &Sum, data: &Data, point: &[f64]) -> Vec<Sum> {
    let mut forms: Vec<Sum> =
        [0.03, 0.15, 0.5].into_iter().filter_map(|reach| rounded(form, reach)).collect();
    ties(form, &mut |tied| forms.push(tied));
    forms.extend(
        [NEAR / 4.0, 2.0 * NEAR].into_iter().filter_map(|share| with_radians(form, data, share)),
    );
    for (at, sum) in form.sums().into_iter().enumerate() {
        let mut emit_sum = |other: Sum| {
            let mut whole = form.clone();
            *whole.sum_mut(at) = other;
            forms.push(whole);
        };
        factoring::of_sum(sum, &mut emit_sum);
        limits::of_sum(sum, &mut emit_sum);
        for (place, product) in sum.0.iter().enumerate() {
            let mut rest = sum.clone();
            rest.0.remove(place);
            let mut emit = |other: Product| emit_sum(rest.clone().plus(other));
            shorter_products(product, point, &mut emit);
            factoring::of_product(product, &mut emit);
            limits::of_product(product, point, &mut emit);
            if !rest.0.is_empty() {
                // What is dropped may leave its usual value behind.
                emit_sum(
                    rest.clone().plus(Product::constant(crate::form::free(product.value(point)))),
                );
                emit_sum(rest);
            }
        }
    }
    // A rewrite that is a little longer may open the way to a shorter one.
    let (most, mut shapes) = (form.complexity() + FITTED / 2, vec![form.shape()]);
    let forms = forms.into_iter().filter_map(|form| data.admitted(form));
    forms
        .filter(|form| {
            let is_new = form.complexity() <= most && !shapes.contains(&form.shape());
            shapes.extend(is_new.then(|| form.shape()));
            is_new
        })
        .collect()
}

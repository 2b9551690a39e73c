//! Other ways to bracket a form. Where constants are only nearly alike, a fit settles them.

use crate::form::{Base, Factor, Product, Sum, fixed, free, is_near};

/// Bases whose constants differ by no more may be one.
const ALIKE: f64 = 0.1;

fn inverse(factors: &[Factor]) -> Product {
    Product::new(fixed(1.0), factors.to_vec()).raised(fixed(-1.0))
}

/// `product` over `factor`, unless it has no power of that base with the same sign.
fn without(product: &Product, factor: &Factor) -> Option<Product> {
    let mut rest = product.clone();
    let at = rest.factors.iter().position(|other| other.has_base_of(factor, ALIKE))?;
    let exponent = rest.factors[at].exponent;
    if is_near(exponent.value, factor.exponent.value, ALIKE / 2.0) {
        rest.factors.remove(at);
    } else {
        rest.factors[at].exponent = exponent + factor.exponent * fixed(-1.0);
    }
    (exponent.value / factor.exponent.value > 1.0 - ALIKE).then_some(rest)
}

/// Takes `factor`, and all else that they share, out of the products that have it.
fn factored(sum: &Sum, factor: &Factor) -> Option<Sum> {
    let (mut inner, mut outer) = (Vec::new(), Vec::new());
    for product in &sum.0 {
        match without(product, factor) {
            Some(rest) => inner.push(rest),
            None => outer.push(product.clone()),
        }
    }
    let mut shared = vec![factor.clone()];
    for other in inner.get(1)?.factors.clone() {
        if let Some(rests) = inner.iter().map(|product| without(product, &other)).collect() {
            inner = rests;
            shared.push(other);
        }
    }
    shared.push(Factor::group(Sum(inner), fixed(1.0)));
    Some(Sum(outer).plus(Product::new(fixed(1.0), shared)))
}

/// The product whose square has the factors of `product`.
fn root(product: &Product) -> Product {
    Product::new(fixed(1.0), product.factors.clone()).raised(fixed(0.5))
}

/// a·u² + b·u·v + c·v² as a·(u + k·v)², and what that leaves of c·v².
fn squares(sum: &Sum, emit: &mut impl FnMut(Sum)) {
    let count = sum.0.len();
    for (first, last) in (0..count)
        .flat_map(|first| (0..count).map(move |last| (first, last)))
        .filter(|(first, last)| first != last)
    {
        let (u, v) = (root(&sum.0[first]), root(&sum.0[last]));
        let Some(Sum(mixed)) =
            Sum::from(u.clone().times(v.clone())).tidied().filter(|_| !u.factors.is_empty())
        else {
            continue;
        };
        let Some(middle) = (0..count)
            .find(|&at| at != first && at != last && sum.0[at].has_factors_of(&mixed[0], ALIKE))
        else {
            continue;
        };
        let [a, b, c] = [first, middle, last].map(|at| sum.0[at].coefficient.value);
        let shift = b / (2.0 * a);
        let square = Product::new(
            free(a),
            vec![Factor::group(Sum(vec![u, v.scaled(free(shift))]), fixed(2.0))],
        );
        let others = (0..count).filter(|at| ![first, middle, last].contains(at));
        let mut other = Sum(others.map(|at| sum.0[at].clone()).collect()).plus(square);
        if !is_near(c, a * shift * shift, ALIKE) {
            other
                .0
                .push(Product { coefficient: free(c - a * shift * shift), ..sum.0[last].clone() });
        }
        emit(other);
    }
}

pub(super) fn of_sum(sum: &Sum, emit: &mut impl FnMut(Sum)) {
    for (place, product) in sum.0.iter().enumerate() {
        for (at, factor) in product.factors.iter().enumerate() {
            factored(sum, factor).into_iter().for_each(&mut *emit);
            if factor.base == Base::Group && factor.exponent == fixed(-1.0) && sum.0.len() > 1 {
                // Over a common denominator, parts may cancel.
                let mut numerator = sum.clone();
                let mut first = numerator.0.remove(place);
                first.factors.remove(at);
                let crossed = numerator.0.iter().flat_map(|other| {
                    factor.arguments[0].0.iter().map(|part| other.clone().times(part.clone()))
                });
                let numerator = Factor::group(Sum(crossed.collect()).plus(first), fixed(1.0));
                let quotient = Sum::from(Product::new(fixed(1.0), vec![numerator, factor.clone()]));
                emit(without_slightest(quotient.clone()).unwrap_or(quotient));
            }
        }
    }
    if sum.0.len() > 2 {
        squares(sum, emit);
    }
}

/// A quotient less the smallest part of its numerator, if that is small.
fn without_slightest(quotient: Sum) -> Option<Sum> {
    let mut quotient = quotient.tidied()?;
    let numerator = quotient.0[0]
        .factors
        .iter_mut()
        .find(|factor| factor.base == Base::Group && factor.exponent == fixed(1.0))?;
    numerator.arguments[0].0.retain(|product| product.coefficient.value.abs() > 0.02);
    Some(quotient)
}

pub(super) fn of_product(product: &Product, emit: &mut impl FnMut(Product)) {
    for (place, group) in
        product.factors.iter().enumerate().filter(|(_, factor)| factor.base == Base::Group)
    {
        let (mut rest, sum) = (product.clone(), &group.arguments[0]);
        rest.factors.remove(place);
        // Divides the sum by some factors, and multiplies the rest by their power.
        let mut divide = |factors: &[Factor]| {
            let divided =
                Sum(sum.0.iter().map(|part| part.clone().times(inverse(factors))).collect());
            let outside = Product::new(fixed(1.0), factors.to_vec()).raised(group.exponent);
            let mut other =
                rest.clone().times(outside).times(Factor::group(divided, group.exponent).into());
            if let Some(Sum(mut tidy)) = Sum::from(other.clone())
                .tidied()
                .and_then(|tidy| super::rounded(&tidy, 0.02))
                .filter(|tidy| tidy.0.len() == 1)
            {
                other = tidy.remove(0);
            }
            emit(other);
        };
        for part in sum.0.iter().filter(|part| !part.factors.is_empty()) {
            divide(&part.factors);
            part.factors
                .iter()
                .filter(|_| part.factors.len() > 1)
                .for_each(|factor| divide(std::slice::from_ref(factor)));
        }
        let inward = |factor: &Factor| Factor {
            exponent: factor.exponent * group.exponent.power(fixed(-1.0)) * fixed(-1.0),
            ..factor.clone()
        };
        rest.factors.iter().for_each(|factor| divide(&[inward(factor)]));
        if rest.factors.len() > 1 {
            divide(&rest.factors.iter().map(inward).collect::<Vec<_>>());
        }
    }
}

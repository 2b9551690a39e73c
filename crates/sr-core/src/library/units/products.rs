//! Products of powers of columns, and how they are written.

use sr_model::internal::{Binary, Term, Unary, Variable};

/// A feature, and its least and greatest value.
#[derive(Clone)]
pub(crate) struct Quantity {
    pub(crate) variable: Variable,
    pub(crate) range: [f64; 2],
}

/// An exponent for each quantity.
pub(super) type Powers = Vec<f64>;

pub(super) fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() < 1e-6
}

/// The least whole number that makes all `powers` whole.
pub(super) fn denominator(powers: &[f64]) -> Option<f64> {
    (1..=12).map(f64::from).find(|multiple| powers.iter().all(|power| is_whole(power * multiple)))
}

pub(super) fn scaled(powers: &[f64], by: f64) -> Powers {
    powers
        .iter()
        .map(|power| if is_whole(power * by) { (power * by).round() } else { power * by })
        .collect()
}

/// About the symbols that it takes to write a product.
pub(super) fn length(powers: &[f64]) -> f64 {
    powers
        .iter()
        .filter(|power| **power != 0.0)
        .map(|power| 2.0 + power.abs() + f64::from(!is_whole(*power)))
        .sum()
}

pub(super) fn are_finite(quantities: &[Quantity], powers: &[f64]) -> bool {
    let takes = |(quantity, &power): (&Quantity, &f64)| {
        let [low, high] = quantity.range;
        (power >= 0.0 || low > 0.0 || high < 0.0) && (low >= 0.0 || is_whole(power))
    };
    denominator(powers).is_some() && quantities.iter().zip(powers).all(takes)
}

/// The product of whole powers of `factors`, as one quotient.
fn quotient(factors: impl Iterator<Item = (Term, f64)>) -> Term {
    let (mut above, mut below) = (Term::ONE, Term::ONE);
    for (base, power) in factors.filter(|(_, power)| *power != 0.0) {
        let factor = match power.abs() {
            1.0 => base,
            size => Term::binary(Binary::Pow, base, Term::Number(size)),
        };
        let side = if power > 0.0 { &mut above } else { &mut below };
        *side = side.clone().times(&factor);
    }
    above.over(below)
}

/// The product of `factors`, with all fractional powers under one root.
fn with_one_root(factors: Vec<(Term, f64)>) -> Term {
    let (mut whole, fractional): (Vec<_>, Vec<_>) =
        factors.into_iter().partition(|(_, power)| is_whole(*power));
    let root =
        denominator(&Vec::from_iter(fractional.iter().map(|(_, power)| *power))).unwrap_or(1.0);
    let sign = if fractional.iter().all(|(_, power)| *power < 0.0) { -1.0 } else { 1.0 };
    let inside =
        quotient(fractional.into_iter().map(|(base, power)| (base, (sign * power * root).round())));
    match root {
        1.0 => {}
        2.0 => whole.push((Term::unary(Unary::Sqrt, inside), sign)),
        3.0 => whole.push((Term::unary(Unary::Cbrt, inside), sign)),
        _ => whole
            .push((Term::binary(Binary::Pow, inside, Term::ONE.over(Term::Number(root))), sign)),
    }
    whole.sort_by_key(|(base, _)| match base {
        _ if base.variables().is_empty() => 0,
        Term::Variable(_) => 1,
        Term::Unary(Unary::Sqrt | Unary::Cbrt, _) => 2,
        _ => 3,
    });
    quotient(whole.into_iter())
}

pub(super) fn product(quantities: &[Quantity], powers: &[f64]) -> Term {
    let bases = quantities.iter().map(|quantity| Term::Variable(quantity.variable.clone()));
    with_one_root(bases.zip(powers.iter().copied()).collect())
}

/// A product, as its distinct factors.
struct Factors<'a> {
    quantities: &'a [Quantity],
    all: Vec<(Term, f64)>,
    is_negative: bool,
}

impl Factors<'_> {
    /// Whether `term` is a product of powers of columns that are never negative, whose root is that of each.
    fn is_monomial(&self, term: &Term) -> bool {
        match term {
            Term::Number(value) => *value == 1.0,
            Term::Variable(variable) => self
                .quantities
                .iter()
                .any(|known| known.variable == *variable && known.range[0] >= 0.0),
            Term::Unary(Unary::Sqrt, x) => self.is_monomial(x),
            Term::Binary(Binary::Mul | Binary::Div, a, b) => {
                self.is_monomial(a) && self.is_monomial(b)
            }
            Term::Binary(Binary::Pow, a, b) => b.whole_power().is_some() && self.is_monomial(a),
            _ => false,
        }
    }

    fn gather(&mut self, term: &Term, power: f64) {
        let base = match term {
            Term::Number(1.0) => return,
            Term::Unary(Unary::Neg, x) => {
                self.is_negative ^= power % 2.0 != 0.0;
                return self.gather(x, power);
            }
            Term::Unary(Unary::Sqrt, x) if is_whole(2.0 * power) && self.is_monomial(x) => {
                return self.gather(x, power / 2.0);
            }
            Term::Binary(function @ (Binary::Mul | Binary::Div), a, b) => {
                self.gather(a, power);
                return self.gather(b, if *function == Binary::Mul { power } else { -power });
            }
            Term::Binary(Binary::Pow, a, b) if b.whole_power().is_some() => {
                return self.gather(a, power * b.whole_power().unwrap_or(1) as f64);
            }
            Term::Unary(function, x) => Term::unary(*function, collected(x, self.quantities)),
            Term::Binary(function, a, b) => Term::binary(
                *function,
                collected(a, self.quantities),
                collected(b, self.quantities),
            ),
            leaf => leaf.clone(),
        };
        match self.all.iter_mut().find(|(known, _)| *known == base) {
            Some((_, sum)) => *sum += power,
            None => self.all.push((base, power)),
        }
    }
}

/// `term` with its first factor negated, which needs no brackets.
fn negated(term: &Term) -> Term {
    match term {
        Term::Binary(function @ (Binary::Mul | Binary::Div), a, b) => {
            Term::binary(*function, negated(a), (**b).clone())
        }
        _ => Term::unary(Unary::Neg, term.clone()),
    }
}

/// `term` with the powers of like factors joined in each product: `x/y*sqrt(y^3)` becomes `x*sqrt(y)`.
pub(super) fn collected(term: &Term, quantities: &[Quantity]) -> Term {
    let mut factors = Factors { quantities, all: Vec::new(), is_negative: false };
    factors.gather(term, 1.0);
    let product = with_one_root(factors.all);
    if factors.is_negative { negated(&product) } else { product }
}

//! Products of whole and half powers, the commonest form of a physical law.

use sr_model::internal::{Binary, Term, Unary, Variable};

use crate::rows::RawColumns;

/// No exponent is larger.
const LARGEST_EXPONENT: f64 = 8.0;
/// Products of these are listed, in as many variables as `MOST_LISTED` allows.
const SMALL_EXPONENTS: [f64; 9] = [1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0, 4.0];
const MOST_LISTED: usize = 40_000;
const MOST_LISTED_VARIABLES: usize = 3;

/// Distinct bases with their exponents. The features come first, in their order.
#[derive(Clone)]
pub(super) struct Product(Vec<(Term, f64)>);

impl Product {
    /// The product of no factors.
    pub(super) fn one(variables: &[Variable]) -> Self {
        Self(variables.iter().map(|variable| (Term::Variable(variable.clone()), 0.0)).collect())
    }

    /// `term`, but for any constant. A root is taken of each factor, whatever its sign.
    pub(super) fn of(variables: &[Variable], term: &Term) -> Self {
        let mut product = Self::one(variables);
        product.multiply(term, 1.0);
        product
    }

    /// Every feature, and its other factors.
    pub(super) fn into_bases(self) -> impl Iterator<Item = Term> {
        self.0.into_iter().map(|(base, _)| base)
    }

    /// Turns each difference round that is never positive, so that it has a root.
    pub(super) fn make_differences_positive(&mut self, raw: &RawColumns) {
        for (base, _) in &mut self.0 {
            if let Term::Binary(Binary::Sub, a, b) = &*base
                && raw.evaluate(std::slice::from_ref(base)).column(0).iter().all(|&x| x <= 0.0)
            {
                *base = Term::Binary(Binary::Sub, b.clone(), a.clone());
            }
        }
    }

    /// The two terms that each sum among its factors makes, once multiplied out.
    pub(super) fn summands(&self) -> Vec<Term> {
        let mut summands = Vec::new();
        for (place, factor) in self.0.iter().enumerate() {
            if let (Term::Binary(Binary::Add | Binary::Sub, a, b), 1.0) = factor {
                summands.extend([a, b].into_iter().filter_map(|summand| {
                    let mut product = self.clone();
                    product.0.remove(place);
                    product.multiply(summand, 1.0);
                    product.term()
                }));
            }
        }
        summands
    }

    /// Multiplies by a power of `term`, but for any constant.
    pub(super) fn multiply(&mut self, term: &Term, exponent: f64) {
        match term {
            Term::Number(_) | Term::Pi => {}
            Term::Unary(Unary::Sqrt, base) => self.multiply(base, exponent / 2.0),
            Term::Binary(function @ (Binary::Mul | Binary::Div), a, b) => {
                self.multiply(a, exponent);
                self.multiply(b, if *function == Binary::Mul { exponent } else { -exponent });
            }
            Term::Binary(Binary::Pow, base, power) if matches!(**power, Term::Number(_)) => {
                if let Term::Number(power) = **power {
                    self.multiply(base, exponent * power);
                }
            }
            _ => match self.0.iter_mut().find(|(base, _)| base == term) {
                Some((_, total)) => *total += exponent,
                None => self.0.push((term.clone(), exponent)),
            },
        }
    }

    /// `None` for a constant, or if an exponent is too large.
    pub(super) fn term(&self) -> Option<Term> {
        if !self.0.iter().all(|(_, exponent)| exponent.abs() <= LARGEST_EXPONENT) {
            return None;
        }
        written(self.0.iter().map(|(base, exponent)| (base, *exponent)))
    }
}

/// As a fraction, with `sqrt` for an exponent of a half.
fn written<'a>(factors: impl Iterator<Item = (&'a Term, f64)> + Clone) -> Option<Term> {
    let power = |(base, exponent): (&Term, f64)| match exponent.abs() {
        1.0 => base.clone(),
        0.5 => Term::unary(Unary::Sqrt, base.clone()),
        power => Term::binary(Binary::Pow, base.clone(), Term::Number(power)),
    };
    let side = |sign: f64| {
        let factors = factors.clone().filter(|(_, exponent)| exponent * sign > 0.0);
        factors.map(power).reduce(|product, factor| Term::binary(Binary::Mul, product, factor))
    };
    match (side(1.0), side(-1.0)) {
        (above, Some(below)) => Some(Term::binary(Binary::Div, above.unwrap_or(Term::ONE), below)),
        (above, None) => above,
    }
}

/// `term` with its factors in the usual order, unless that would take roots apart.
pub(super) fn tidied(variables: &[Variable], term: Term) -> Term {
    fn has_root(term: &Term) -> bool {
        match term {
            Term::Binary(Binary::Mul | Binary::Div | Binary::Pow, a, b) => {
                has_root(a) || has_root(b)
            }
            Term::Unary(Unary::Sqrt, base) => !matches!(**base, Term::Variable(_)),
            _ => false,
        }
    }
    if has_root(&term) { term } else { Product::of(variables, &term).term().unwrap_or(term) }
}

/// The nearest whole or half number.
pub(super) fn nearest_half(exponent: f64) -> f64 {
    (2.0 * exponent).round() / 2.0
}

/// The products of small powers of a few of `variables`.
pub(super) fn small_products(variables: &[Variable]) -> Vec<Term> {
    let bases: Vec<Term> = variables.iter().cloned().map(Term::Variable).collect();
    let (mut terms, mut level) = (Vec::new(), vec![Vec::<(usize, f64)>::new()]);
    for _ in 0..MOST_LISTED_VARIABLES {
        let later =
            |powers: &[(usize, f64)]| powers.last().map_or(0, |(base, _)| base + 1)..bases.len();
        let count: usize = level.iter().map(|powers| later(powers).len()).sum();
        if !terms.is_empty() && terms.len() + count * SMALL_EXPONENTS.len() > MOST_LISTED {
            break;
        }
        for powers in std::mem::take(&mut level) {
            for base in later(&powers) {
                level.extend(SMALL_EXPONENTS.map(|power| [&powers[..], &[(base, power)]].concat()));
            }
        }
        for powers in &level {
            terms.extend(written(powers.iter().map(|&(base, power)| (&bases[base], power))));
        }
    }
    terms
}

/// How many products there are, for the criterion. JSON holds the cap exactly.
pub(super) fn count_products(variables: &[Variable]) -> usize {
    let each = 4.0 * LARGEST_EXPONENT + 1.0;
    (each.powf(variables.len() as f64).min(1e15).min(usize::MAX as f64 / 2.0) - 1.0) as usize
}

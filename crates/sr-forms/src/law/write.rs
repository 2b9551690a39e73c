//! A law as terms of the term language.

use std::sync::Arc;

use sr_model::internal::{Binary, Fraction, Term, Unary};

use super::Law;
use crate::form::{Base, Constant, Factor, Product, Role, Sum};

/// A law as the parts of a model.
pub struct Expression {
    /// With their parameters.
    pub terms: Vec<Term>,
    /// One for each term.
    pub coefficients: Vec<f64>,
    /// Whether each of those was snapped to a simple value.
    pub fixed: Vec<bool>,
    /// The name and the value of each parameter.
    pub parameters: Vec<(Arc<str>, f64)>,
}

struct Writer<'a> {
    law: &'a Law,
    columns: &'a [Term],
    parameters: &'a [(Arc<str>, f64)],
}

impl Writer<'_> {
    /// `term` times the size of `constant`.
    fn scaled(&self, constant: Constant, term: &Term) -> Term {
        let (unknown, multiple) = match constant.role {
            Role::Tied(group) => {
                let (name, value) = &self.parameters[usize::from(group)];
                (Term::Parameter(name.clone(), *value), (constant.value.abs() / value).round())
            }
            Role::Fixed | Role::Free => (Term::ONE, constant.value.abs()),
        };
        let term = unknown.times(term);
        Fraction::of(multiple)
            .map_or_else(|| Term::Number(multiple).times(&term), |fraction| fraction.times(&term))
    }

    /// Positive parts come first, which spares a leading minus.
    fn sum(&self, sum: &Sum) -> Term {
        let part = |product: &Product| {
            (
                product.coefficient.value * self.law.sign(product) < 0.0,
                self.scaled(product.coefficient, &self.factors(product)),
            )
        };
        let mut parts: Vec<(bool, Term)> = sum.0.iter().map(part).collect();
        let first = parts.iter().position(|(is_negative, _)| !is_negative).unwrap_or(0);
        let (is_negative, first) = parts.remove(first);
        let first = if is_negative { negated(&first) } else { first };
        parts.into_iter().fold(first, |sum, (is_negative, part)| {
            Term::binary(if is_negative { Binary::Sub } else { Binary::Add }, sum, part)
        })
    }

    /// The factor to the size of its exponent.
    fn power(&self, factor: &Factor) -> Term {
        let argument = |place: usize| self.sum(&factor.arguments[place]);
        let base = match factor.base {
            Base::Column(column)
                if self.law.negated[usize::from(column)] && !factor.exponent.is_whole() =>
            {
                Term::unary(Unary::Neg, self.columns[usize::from(column)].clone())
            }
            Base::Column(column) => self.columns[usize::from(column)].clone(),
            Base::Group => argument(0),
            Base::Call(function) => Term::unary(function, argument(0)),
            Base::Extreme(function) => Term::binary(function, argument(0), argument(1)),
        };
        match (factor.exponent.is_fixed(), factor.exponent.value.abs()) {
            (true, 1.0) => base,
            (true, 0.5) => Term::unary(Unary::Sqrt, base),
            _ => Term::binary(Binary::Pow, base, self.scaled(factor.exponent, &Term::ONE)),
        }
    }

    fn factors(&self, product: &Product) -> Term {
        let side = |sign: f64| {
            let factors =
                product.factors.iter().filter(|factor| factor.exponent.value.signum() == sign);
            factors.fold(Term::ONE, |side, factor| side.times(&self.power(factor)))
        };
        side(1.0).over(side(-1.0))
    }
}

/// With the minus on the first factor, where it needs no brackets.
fn negated(term: &Term) -> Term {
    match term {
        Term::Binary(function @ (Binary::Mul | Binary::Div), left, right) => {
            Term::Binary(*function, negated(left).into(), right.clone())
        }
        _ => Term::unary(Unary::Neg, term.clone()),
    }
}

impl Law {
    /// The sign that whole powers of negative columns give `product`.
    fn sign(&self, product: &Product) -> f64 {
        let is_negated = |factor: &&Factor| {
            factor.exponent.is_whole()
                && factor.as_column().is_some_and(|column| self.negated[column])
        };
        product
            .factors
            .iter()
            .filter(is_negated)
            .map(|factor| (-1f64).powf(factor.exponent.value))
            .product()
    }

    pub(super) fn outer_signs(&self) -> Vec<f64> {
        self.form.0.iter().map(|product| self.sign(product)).collect()
    }

    /// Writes it over these `columns`, with parameters of the first of these `names`.
    pub fn expression(&self, columns: &[Term], names: &[Arc<str>]) -> Expression {
        let parameters: Vec<(Arc<str>, f64)> = names.iter().cloned().zip(self.unknowns()).collect();
        let (writer, products) =
            (Writer { law: self, columns, parameters: &parameters }, self.form.0.iter());
        Expression {
            terms: products.clone().map(|product| writer.factors(product)).collect(),
            coefficients: products
                .clone()
                .map(|product| product.coefficient.value * self.sign(product))
                .collect(),
            fixed: products.map(|product| product.coefficient.is_fixed()).collect(),
            parameters,
        }
    }
}

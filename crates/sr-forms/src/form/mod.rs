//! One normal form for all laws: a sum of products of powers, each of a column or of a function of
//! further sums.
//!
//! Every product at every depth has a coefficient, so no form depends on the columns' units.

mod measure;
mod tidy;

use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};
use sr_model::internal::{Binary, Unary};

pub(crate) use self::measure::{FITTED, STEEP, is_near};

/// How a constant may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Fixed,
    Free,
    /// It keeps its ratio to the other constants with this number.
    Tied(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Constant {
    pub(crate) value: f64,
    pub(crate) role: Role,
}

pub(crate) const fn fixed(value: f64) -> Constant {
    Constant { value, role: Role::Fixed }
}

pub(crate) const fn free(value: f64) -> Constant {
    Constant { value, role: Role::Free }
}

impl Constant {
    pub(crate) fn is_fixed(self) -> bool {
        self.role == Role::Fixed
    }

    pub(crate) fn is_whole(self) -> bool {
        self.is_fixed() && self.value.fract() == 0.0
    }

    pub(crate) fn power(self, exponent: Self) -> Self {
        let value = self.value.powf(exponent.value);
        let stays = self.is_fixed() && (exponent.is_fixed() || self.value == 1.0);
        if stays { fixed(value) } else { free(value) }
    }
}

impl Mul for Constant {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let role = match (self.role, other.role) {
            (Role::Fixed, role) | (role, Role::Fixed) => role,
            _ => Role::Free,
        };
        Self { value: self.value * other.value, role }
    }
}

impl Add for Constant {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let value = self.value + other.value;
        if self.is_fixed() && other.is_fixed() { fixed(value) } else { free(value) }
    }
}

/// What a factor raises to its exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Base {
    Column(u16),
    /// A sum in brackets.
    Group,
    Call(Unary),
    /// The lesser or the greater of two sums.
    Extreme(Binary),
}

impl Base {
    pub(crate) fn is_periodic(self) -> bool {
        matches!(self, Self::Call(Unary::Sin | Unary::Cos | Unary::Tan))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Factor {
    pub(crate) base: Base,
    pub(crate) arguments: Vec<Sum>,
    pub(crate) exponent: Constant,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Product {
    pub(crate) coefficient: Constant,
    pub(crate) factors: Vec<Factor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sum(pub(crate) Vec<Product>);

impl Factor {
    pub(crate) fn column(column: usize, exponent: Constant) -> Self {
        Self { base: Base::Column(column as u16), arguments: Vec::new(), exponent }
    }

    pub(crate) fn group(sum: Sum, exponent: Constant) -> Self {
        Self { base: Base::Group, arguments: vec![sum], exponent }
    }

    pub(crate) fn call(function: Unary, argument: Sum) -> Self {
        Self { base: Base::Call(function), arguments: vec![argument], exponent: fixed(1.0) }
    }

    pub(crate) fn raised(self, power: Constant) -> Self {
        Self { exponent: self.exponent * power, ..self }
    }

    pub(crate) fn as_column(&self) -> Option<usize> {
        if let Base::Column(column) = self.base { Some(usize::from(column)) } else { None }
    }

    pub(crate) fn value(&self, point: &[f64]) -> f64 {
        let argument = |place: usize| self.arguments[place].value(point);
        let base = match self.base {
            Base::Column(column) => point[usize::from(column)],
            Base::Group => argument(0),
            Base::Call(function) => function.apply(argument(0)),
            Base::Extreme(function) => function.apply(argument(0), argument(1)),
        };
        match self.exponent.value {
            power if power.fract() == 0.0 => base.powi(power as i32),
            power => base.powf(power),
        }
    }
}

impl Product {
    pub(crate) fn new(coefficient: Constant, factors: Vec<Factor>) -> Self {
        Self { coefficient, factors }
    }

    pub(crate) fn constant(coefficient: Constant) -> Self {
        Self::new(coefficient, Vec::new())
    }

    pub(crate) fn value(&self, point: &[f64]) -> f64 {
        self.factors
            .iter()
            .fold(self.coefficient.value, |value, factor| value * factor.value(point))
    }

    pub(crate) fn scaled(self, by: Constant) -> Self {
        Self { coefficient: self.coefficient * by, ..self }
    }

    pub(crate) fn times(mut self, other: Self) -> Self {
        self.factors.extend(other.factors);
        self.scaled(other.coefficient)
    }

    pub(crate) fn raised(self, power: Constant) -> Self {
        let factors = self.factors.into_iter().map(|factor| factor.raised(power)).collect();
        Self::new(self.coefficient.power(power), factors)
    }

    /// The column of which it is a multiple.
    pub(crate) fn lone_column(&self) -> Option<usize> {
        match &self.factors[..] {
            [factor] if factor.exponent == fixed(1.0) => factor.as_column(),
            _ => None,
        }
    }

    /// Whether its size is the same in any units, so that a fixed coefficient means something.
    pub(crate) fn is_dimensionless(&self) -> bool {
        self.factors.iter().all(|factor| match factor.base {
            Base::Call(function) => function != Unary::Abs,
            Base::Group => factor.arguments[0]
                .0
                .iter()
                .any(|product| product.coefficient.is_fixed() && product.is_dimensionless()),
            Base::Column(_) | Base::Extreme(_) => false,
        })
    }
}

impl From<Factor> for Product {
    fn from(factor: Factor) -> Self {
        Self::new(fixed(1.0), vec![factor])
    }
}

impl From<Product> for Sum {
    fn from(product: Product) -> Self {
        Self(vec![product])
    }
}

impl Sum {
    pub(crate) fn value(&self, point: &[f64]) -> f64 {
        self.0.iter().map(|product| product.value(point)).sum()
    }

    pub(crate) fn scaled(mut self, by: Constant) -> Self {
        self.0.iter_mut().for_each(|product| product.coefficient = product.coefficient * by);
        self
    }

    pub(crate) fn plus(mut self, product: Product) -> Self {
        self.0.push(product);
        self
    }

    /// Calls `visit` with this sum, and then with each inside it.
    pub(crate) fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        let factors = self.0.iter().flat_map(|product| &product.factors);
        factors.flat_map(|factor| &factor.arguments).for_each(|sum| sum.visit(visit));
    }

    pub(crate) fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        let factors = self.0.iter_mut().flat_map(|product| &mut product.factors);
        factors.flat_map(|factor| &mut factor.arguments).for_each(|sum| sum.visit_mut(visit));
    }

    /// All sums, in the order of [`visit`](Self::visit).
    pub(crate) fn sums(&self) -> Vec<&Self> {
        let mut sums = Vec::with_capacity(8);
        self.visit(&mut |sum| sums.push(sum));
        sums
    }

    /// The sum at `place` in that order.
    pub(crate) fn sum_mut(&mut self, place: usize) -> &mut Self {
        fn find<'a>(sum: &'a mut Sum, left: &mut usize) -> Option<&'a mut Sum> {
            if *left == 0 {
                return Some(sum);
            }
            *left -= 1;
            let factors = sum.0.iter_mut().flat_map(|product| &mut product.factors);
            factors.flat_map(|factor| &mut factor.arguments).find_map(|inner| find(inner, left))
        }
        find(self, &mut { place }).expect("the place was counted in this form")
    }

    /// Calls `visit` with every factor at any depth.
    pub(crate) fn each_factor<'a>(&'a self, visit: &mut impl FnMut(&'a Factor)) {
        for factor in self.0.iter().flat_map(|product| &product.factors) {
            visit(factor);
            factor.arguments.iter().for_each(|sum| sum.each_factor(visit));
        }
    }

    /// The same as a list.
    pub(crate) fn factors(&self) -> impl Iterator<Item = &Factor> {
        let mut factors = Vec::with_capacity(16);
        self.each_factor(&mut |factor| factors.push(factor));
        factors.into_iter()
    }

    /// Calls `visit` with every constant: a product's coefficient, and then for each factor its
    /// exponent and those of its arguments.
    pub(crate) fn each_constant(&mut self, visit: &mut impl FnMut(&mut Constant)) {
        for product in &mut self.0 {
            visit(&mut product.coefficient);
            for factor in &mut product.factors {
                visit(&mut factor.exponent);
                factor.arguments.iter_mut().for_each(|sum| sum.each_constant(visit));
            }
        }
    }
}

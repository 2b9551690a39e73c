//! Random edits of a form.

use std::mem::take;

use fastrand::Rng;
use sr_model::internal::Unary;

use super::simplify::any_removal;
use super::tangent::Tangent;
use crate::data::{Data, Domain};
use crate::fit::Sample;
use crate::form::{Base, Factor, Product, Role, Sum, fixed, free};

/// Makes children on one sample.
pub(crate) struct Breeder<'a> {
    pub(crate) data: &'a Data,
    pub(crate) sample: &'a Sample,
    /// What a new factor may be, with [`Base::Group`] among it.
    pub(crate) functions: &'a [Base],
    pub(crate) random: &'a mut Rng,
    pub(crate) tangent: &'a mut Tangent,
}

/// An edit of a form, which may take parts of another.
type Edit = fn(&mut Breeder<'_>, &mut Sum, &Sum) -> Option<()>;

/// Each edit with its weight.
const EDITS: [(f64, Edit); 17] = [
    (10.0, |breeder, form, _| breeder.add_guided(form)),
    (10.0, |breeder, form, _| breeder.multiply_guided(form)),
    (3.0, |breeder, form, _| breeder.add_wave(form)),
    (7.0, |breeder, form, _| breeder.add_best_shape(form)),
    (8.0, |breeder, form, _| breeder.add_product(form)),
    (8.0, |breeder, form, _| breeder.multiply_by_power(form)),
    (18.0, |breeder, form, _| breeder.multiply_by_function(form)),
    (6.0, |breeder, form, _| breeder.change_exponent(form)),
    (8.0, |breeder, form, _| breeder.shift_factor(form)),
    (6.0, |breeder, form, _| breeder.wrap(form)),
    (7.0, |breeder, form, _| breeder.replace_factor(form)),
    (2.0, |breeder, form, _| breeder.swap_function(form)),
    (3.0, |breeder, form, _| breeder.copy_part(form, &form.clone())),
    (4.0, |breeder, form, donor| breeder.copy_part(form, donor)),
    (2.0, |breeder, form, _| breeder.redraw(form)),
    (2.0, |breeder, form, _| breeder.move_factor(form)),
    (4.0, |breeder, form, _| any_removal(form, breeder.data, breeder.random)),
];

/// Multiplies `product` by `factor`, and keeps its value at `point`.
pub(super) fn attach(product: &mut Product, factor: Factor, point: &[f64]) {
    product.coefficient = free(product.coefficient.value / factor.value(point));
    product.factors.push(factor);
}

/// Takes a factor from `product`, and keeps its value at `point`.
pub(super) fn detach(product: &mut Product, place: usize, point: &[f64]) -> Factor {
    let factor = product.factors.remove(place);
    product.coefficient = free(product.coefficient.value * factor.value(point));
    factor
}

impl<'a> Breeder<'a> {
    /// `parent` after one edit or two, perhaps with a part of the `donor`.
    pub(crate) fn child(&mut self, parent: &Sum, donor: &Sum) -> Option<Sum> {
        let mut form = parent.clone();
        if self.chance(0.15) {
            any_removal(&mut form, self.data, self.random);
        }
        for turn in 0..1 + usize::from(self.chance(0.2)) {
            if turn > 0 {
                form = form.tidied()?;
            }
            let (_, edit) = EDITS[self.weighted(&EDITS.map(|(weight, _)| weight))];
            edit(self, &mut form, donor)?;
        }
        self.data.admitted(form)
    }

    pub(super) fn point(&mut self) -> &'a [f64] {
        self.data.any_point(self.random)
    }

    fn any_sum(&mut self, form: &Sum) -> usize {
        self.random.usize(..form.sums().len())
    }

    /// The place of its sum, and its place in that.
    pub(super) fn any_product(&mut self, form: &Sum) -> (usize, usize) {
        let lengths: Vec<f64> = form.sums().iter().map(|sum| sum.0.len() as f64).collect();
        let sum = self.weighted(&lengths);
        (sum, self.random.usize(..lengths[sum] as usize))
    }

    fn product_mut<'f>(&mut self, form: &'f mut Sum) -> &'f mut Product {
        let (sum, place) = self.any_product(form);
        &mut form.sum_mut(sum).0[place]
    }

    /// A product with a factor that `suits`, and the place of that.
    pub(super) fn any_factor<'f>(
        &mut self,
        form: &'f mut Sum,
        suits: impl Fn(&Factor) -> bool,
    ) -> Option<(&'f mut Product, usize)> {
        let mut places = Vec::new();
        for (at, sum) in form.sums().into_iter().enumerate() {
            for (place, product) in sum.0.iter().enumerate() {
                let factors =
                    (0..product.factors.len()).filter(|&factor| suits(&product.factors[factor]));
                places.extend(factors.map(|factor| (at, place, factor)));
            }
        }
        let (sum, product, factor) = self.random.choice(places)?;
        Some((&mut form.sum_mut(sum).0[product], factor))
    }

    /// Any product, or else a whole sum that becomes one.
    pub(super) fn host<'f>(&mut self, form: &'f mut Sum) -> &'f mut Product {
        let (sum, place) = self.any_product(form);
        let sum = form.sum_mut(sum);
        if sum.0.len() > 1 && self.chance(0.3) {
            *sum = Product::from(Factor::group(take(sum), fixed(1.0))).into();
            return &mut sum.0[0];
        }
        &mut sum.0[place]
    }

    /// The exponents that a new factor will disturb were often rounded to suit its absence.
    pub(super) fn perhaps_loosen(&mut self, product: &mut Product) {
        if self.chance(0.4) {
            let takes_all = self.chance(0.4);
            self.loosen(product, takes_all);
        }
    }

    /// Adds a product that is small or moderate beside `sum`.
    fn add_to(&mut self, sum: &mut Sum, product: Product) {
        let (point, share) = (self.point(), self.pick(&[0.02, 0.1, 0.5]) * self.sign());
        let scale = share * sum.value(point) / product.value(point);
        sum.0.push(product.scaled(free(scale)));
    }

    fn add_product(&mut self, form: &mut Sum) -> Option<()> {
        let product = match self.weighted(&[4.0, 4.0, 2.0]) {
            0 => Product::constant(free(1.0)),
            1 => self.quantity(form).0.pop()?,
            _ => {
                let argument = self.quantity(form);
                self.function_of(argument, form).into()
            }
        };
        let sum = self.any_sum(form);
        self.add_to(form.sum_mut(sum), product);
        Some(())
    }

    fn multiply_by_power(&mut self, form: &mut Sum) -> Option<()> {
        let (column, point) = (self.column(form), self.point());
        let host = self.host(form);
        if self.chance(0.3) {
            self.loosen(host, true);
        } else if self.data.domains[column] == Domain::Positive && self.chance(0.6) {
            host.factors.push(Factor::column(column, free(1e-3)));
        } else {
            let exponent = self.pick(&[1.0, 1.0, -1.0]);
            attach(host, self.power_of(column, exponent), point);
        }
        Some(())
    }

    fn multiply_by_function(&mut self, form: &mut Sum) -> Option<()> {
        let argument = self.quantity(form);
        let (factor, point) = (self.function_of(argument, form), self.point());
        let host = self.host(form);
        self.perhaps_loosen(host);
        attach(host, factor, point);
        Some(())
    }

    fn change_exponent(&mut self, form: &mut Sum) -> Option<()> {
        let point = self.point();
        let (product, place) =
            self.any_factor(form, |factor| factor.base != Base::Call(Unary::Exp))?;
        let mut factor = detach(product, place, point);
        let present = factor.exponent;
        factor.exponent = match self.weighted(&[4.0, 4.0, 1.0, 1.0]) {
            0 => free(present.value),
            1 => fixed(present.value.round() + self.sign()),
            2 => fixed((2.0 * present.value).round() / 2.0 + 0.5 * self.sign()),
            _ => present * fixed(self.pick(&[-1.0, 2.0, 0.5])),
        };
        attach(product, factor, point);
        Some(())
    }

    /// Turns the base f of a factor into f + u, or a power of one into that power + u.
    fn shift_factor(&mut self, form: &mut Sum) -> Option<()> {
        let shift = match self.weighted(&[4.0, 3.0, 2.0]) {
            0 => Product::constant(free(1.0)),
            1 => Factor::column(self.column(form), fixed(1.0)).into(),
            _ => self.monomial(form),
        };
        let (product, place) = self.any_factor(form, |factor| factor.base != Base::Group)?;
        let factor = product.factors.remove(place);
        let size = factor.exponent.value.abs();
        let mut outer = if size.fract() == 0.0 && factor.exponent.is_fixed() && self.chance(0.6) {
            factor.exponent
        } else {
            fixed(self.pick(&[1.0, 1.0, -1.0, 0.5, 2.0]) * factor.exponent.value.signum())
        };
        if !factor.exponent.is_fixed() && self.chance(0.6) {
            outer = factor.exponent;
        }
        let inner = if outer == factor.exponent {
            fixed(1.0)
        } else {
            factor.exponent * fixed(outer.value.recip())
        };
        let mut sum = Sum::from(Product::from(Factor { exponent: inner, ..factor }));
        let shift = if self.chance(0.3) && !shift.factors.is_empty() {
            shift.raised(fixed(inner.value.round()))
        } else {
            shift
        };
        self.add_to(&mut sum, shift);
        self.perhaps_loosen(product);
        product.factors.push(Factor::group(sum, outer));
        Some(())
    }

    /// Puts a sum or a product into a function, or raises it to a power.
    fn wrap(&mut self, form: &mut Sum) -> Option<()> {
        let (parent, point) = (form.clone(), self.point());
        let host = self.host(form);
        let mut inner = Sum::from(Product::new(free(1.0), take(&mut host.factors)));
        let value = inner.value(point);
        let factor = match self.weighted(&[3.0, 3.0, 4.0]) {
            0 => Factor::group(inner.scaled(fixed(value.signum())), free(1.0)),
            // (uᵖ + v)^(1/p), as in a sum of resistances or of squares.
            1 => {
                let power = self.pick(&[-1.0, -1.0, -1.0, 2.0, 2.0, -2.0, 0.5]);
                inner = inner.0.pop()?.raised(fixed(power)).into();
                let other = if self.chance(0.5) {
                    Product::constant(free(1.0))
                } else {
                    self.monomial(&parent)
                };
                self.add_to(&mut inner, other);
                Factor::group(inner, fixed(power.recip()))
            }
            _ => self.function_of(inner, &parent),
        };
        host.coefficient = free(host.coefficient.value * value);
        attach(host, factor, point);
        Some(())
    }

    /// Puts another function of the same quantity in the place of a factor, or another column.
    fn replace_factor(&mut self, form: &mut Sum) -> Option<()> {
        let (parent, point) = (form.clone(), self.point());
        let (product, place) = self.any_factor(form, |_| true)?;
        let mut old = detach(product, place, point);
        let factor = match old.arguments.pop() {
            None if self.chance(0.3) => Factor::column(self.column(&parent), old.exponent),
            None => self
                .function_of(Product::from(Factor { exponent: fixed(1.0), ..old }).into(), &parent),
            Some(argument) => {
                let sums = argument.sums();
                let mut quantity = self.pick(&sums).clone();
                quantity.0.retain(|product| !product.factors.is_empty());
                quantity.0.first()?;
                if quantity.0.len() > 1 && self.chance(0.5) {
                    quantity = quantity.0.swap_remove(self.random.usize(..quantity.0.len())).into();
                }
                if self.chance(0.3) {
                    let power = fixed(self.pick(&[-1.0, 0.5, 2.0]));
                    quantity =
                        Product::new(free(1.0), quantity.0.pop()?.factors).raised(power).into();
                }
                self.function_of(quantity, &parent)
            }
        };
        self.perhaps_loosen(product);
        attach(product, factor, point);
        Some(())
    }

    fn swap_function(&mut self, form: &mut Sum) -> Option<()> {
        let (base, point) = (self.base(), self.point());
        let count = if matches!(base, Base::Extreme(_)) { 2 } else { 1 };
        let (product, place) =
            self.any_factor(form, |factor| factor.arguments.len() == count && factor.base != base)?;
        let factor = detach(product, place, point);
        attach(product, Factor { base, ..factor }, point);
        Some(())
    }

    /// Adds a product of `donor` to a sum, or multiplies a product by one of its factors.
    fn copy_part(&mut self, form: &mut Sum, donor: &Sum) -> Option<()> {
        let (sum, place) = self.any_product(donor);
        let mut part = Sum::from(donor.sums()[sum].0[place].clone());
        part.each_constant(&mut |constant| {
            constant.role = if constant.is_fixed() { Role::Fixed } else { Role::Free };
        });
        let is_own = donor == form;
        if self.chance(if is_own { 0.7 } else { 0.2 }) {
            self.redraw(&mut part);
        }
        // The same function of another column.
        if is_own && self.chance(0.4) {
            let column = self.column(form);
            let (product, place) =
                self.any_factor(&mut part, |factor| factor.as_column().is_some())?;
            product.factors[place].base = Base::Column(column as u16);
        }
        let mut product = part.0.pop()?;
        if self.chance(0.55) {
            let sum =
                if self.chance(0.6) { if is_own { sum } else { 0 } } else { self.any_sum(form) };
            self.add_to(form.sum_mut(sum), product);
        } else {
            product.factors.retain(|factor| factor.as_column().is_none());
            let (factor, point) = (self.random.choice(product.factors)?, self.point());
            let factor = if is_own { factor.raised(fixed(self.sign())) } else { factor };
            attach(self.host(form), factor, point);
        }
        Some(())
    }

    /// Changes some of the inner coefficients, by much.
    fn redraw(&mut self, form: &mut Sum) -> Option<()> {
        let mut is_outer = true;
        form.visit_mut(&mut |sum| {
            let is_inner = !take(&mut is_outer);
            for product in sum
                .0
                .iter_mut()
                .filter(|product| is_inner && product.coefficient.role == Role::Free)
            {
                if self.chance(0.6) {
                    product.coefficient.value *=
                        self.jitter(1.0) * self.pick(&[1.0, 1.0, 1.0, 1.0, -1.0]);
                }
            }
        });
        Some(())
    }

    /// Moves a factor to another product.
    fn move_factor(&mut self, form: &mut Sum) -> Option<()> {
        let point = self.point();
        let (product, place) = self.any_factor(form, |_| true)?;
        let factor = detach(product, place, point).raised(fixed(self.pick(&[1.0, 1.0, -1.0])));
        attach(self.product_mut(form), factor, point);
        Some(())
    }
}

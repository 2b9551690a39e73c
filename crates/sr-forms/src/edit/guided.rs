//! Edits that add what the residual of a form asks for.

use std::mem::take;

use sr_model::internal::Unary;

use super::grow::{Breeder, attach};
use super::tangent::Gain;
use crate::form::{Factor, Product, Role, Sum, fixed, free};

impl Breeder<'_> {
    /// The whole exponents at which a climb starts.
    fn foothold(&mut self, form: &Sum) -> Vec<i32> {
        let mut exponents = vec![0; self.data.features];
        let (sum, place) = self.any_product(form);
        let factors = match self.weighted(&[2.0, 1.5, 1.5]) {
            0 => Vec::new(),
            1 => self.monomial(form).factors,
            _ => form.sums()[sum].0[place].factors.clone(),
        };
        for factor in factors {
            if let Some(column) = factor.as_column().filter(|&column| column < exponents.len()) {
                exponents[column] = (factor.exponent.value.round() as i32).clamp(-3, 3);
            }
        }
        exponents
    }

    /// The better of two climbs.
    fn best_monomial(&mut self, form: &Sum) -> Option<Product> {
        let [first, second] = [(); 2].map(|()| {
            let start = self.foothold(form);
            self.tangent.climb(start, self.data, self.sample, self.random)
        });
        let (product, gain) = if first.1.squares >= second.1.squares { first } else { second };
        (gain.squares > 0.0).then_some(product)
    }

    /// Places the tangent at the end of a sum, times some `factors`.
    fn probe(&mut self, form: &Sum, sum: usize, factors: Vec<Factor>) -> Option<()> {
        let mut probed = form.clone();
        probed.sum_mut(sum).0.push(Product::new(free(0.0), factors));
        probed.0.iter_mut().for_each(|product| product.coefficient.role = Role::Free);
        self.tangent.place(&probed, self.data, self.sample)
    }

    /// Adds the monomial that the residual asks for, perhaps times the functions of a sibling.
    pub(super) fn add_guided(&mut self, form: &mut Sum) -> Option<()> {
        let (sum, place) = self.any_product(form);
        let mut shared =
            if self.chance(0.25) { form.sums()[sum].0[place].factors.clone() } else { Vec::new() };
        shared.retain(|factor| factor.as_column().is_none());
        self.probe(form, sum, shared.clone())?;
        let mut product = self.best_monomial(form)?;
        if self.chance(0.15) {
            self.loosen(&mut product, false);
        }
        product.factors.extend(shared);
        form.sum_mut(sum).0.push(product);
        Some(())
    }

    /// Multiplies a product by a function that starts as 1 + u, for the u that the residual asks for.
    pub(super) fn multiply_guided(&mut self, form: &mut Sum) -> Option<()> {
        let host = self.host(form);
        self.perhaps_loosen(host);
        let marker = Sum(vec![Product::constant(fixed(1.0)), Product::constant(free(0.0))]);
        host.factors.push(Factor::group(marker.clone(), fixed(1.0)));
        let mut probed = form.clone();
        probed.0.iter_mut().for_each(|product| product.coefficient.role = Role::Free);
        self.tangent.place(&probed, self.data, self.sample)?;
        let mut u = self.best_monomial(form).filter(|u| !u.factors.is_empty())?;
        if self.chance(0.15) {
            self.loosen(&mut u, false);
        }
        let slope = u.coefficient.value;
        let factor = if self.chance(0.3) {
            self.function_of(u.into(), form)
        } else if self.allows(Unary::Exp) && self.chance(0.2) {
            Factor::call(Unary::Exp, u.into())
        } else {
            let exponent = self.pick(&[
                fixed(1.0),
                fixed(1.0),
                fixed(-1.0),
                fixed(-1.0),
                fixed(-1.0),
                fixed(0.5),
                fixed(-0.5),
                fixed(2.0),
                fixed(-2.0),
                free(-slope.signum()),
            ]);
            let mut u = Sum::from(u).scaled(fixed(exponent.value.recip()));
            if exponent != fixed(1.0) && self.glance(&u)[0] < -0.3 {
                u = self.within_one(u);
            }
            Factor::group(u.plus(Product::constant(fixed(1.0))), exponent)
        };
        let is_marker = |factor: &Factor| factor.arguments.first() == Some(&marker);
        let (host, place) = self.any_factor(form, is_marker)?;
        host.factors.remove(place);
        attach(host, factor, self.point());
        Some(())
    }

    /// A place for an addition: a sum, and factors that the addition shares with one of its products.
    fn probe_anywhere(&mut self, form: &Sum) -> Option<(usize, Vec<Factor>)> {
        let (sum, place) = self.any_product(form);
        let shared = match self.weighted(&[5.0, 3.0, 2.0]) {
            0 => Vec::new(),
            1 => form.sums()[sum].0[place].factors.clone(),
            _ => self.monomial(form).factors,
        };
        self.probe(form, sum, shared.clone()).map(|()| (sum, shared))
    }

    fn add_best(
        &mut self,
        form: &mut Sum,
        tries: usize,
        candidate: impl Fn(&mut Self, &Sum) -> Option<(Product, Gain)>,
    ) -> Option<()> {
        let (sum, shared) = self.probe_anywhere(form)?;
        let candidates =
            (0..tries).filter_map(|_| candidate(self, form)).filter(|(_, gain)| gain.squares > 0.0);
        let (mut product, _) =
            candidates.max_by(|(_, a), (_, b)| a.squares.total_cmp(&b.squares))?;
        product.factors.extend(shared);
        form.sum_mut(sum).0.push(product);
        Some(())
    }

    /// Adds the strongest wave in the spectra of a few quantities.
    pub(super) fn add_wave(&mut self, form: &mut Sum) -> Option<()> {
        (self.allows(Unary::Cos) || self.allows(Unary::Sin)).then_some(())?;
        self.add_best(form, self.data.features.min(4), |breeder, form| {
            let argument = breeder.quantity(form);
            let (mut wave, gain) = breeder.tangent.wave(&argument, breeder.data, breeder.sample)?;
            if !breeder.allows(Unary::Cos) {
                let shifted = take(&mut wave.factors[0].arguments[0])
                    .plus(Product::constant(free(std::f64::consts::FRAC_PI_2)));
                wave.factors[0] = Factor::call(Unary::Sin, shifted);
            }
            Some((wave, gain))
        })
    }

    /// Adds the most promising of a few random functions.
    pub(super) fn add_best_shape(&mut self, form: &mut Sum) -> Option<()> {
        self.add_best(form, 8, |breeder, form| {
            let argument = breeder.quantity(form);
            let product = Product::from(breeder.function_of(argument, form));
            let gain = breeder.tangent.score(&product, breeder.data, breeder.sample);
            Some((product.scaled(free(gain.coefficient)), gain))
        })
    }
}

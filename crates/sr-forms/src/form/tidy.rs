//! Brings a form into its normal shape, in which no constant is redundant, without changing its
//! values.

use std::mem::take;

use sr_model::internal::Unary;

use super::{Base, Constant, Factor, Product, Role, Sum, fixed, free};

/// Constants that differ by no more are copies.
const SAME: f64 = 1e-12;
/// The fixed coefficient of a group passes to one that is so many times as large, since no fit can
/// take it to zero.
const LOPSIDED: f64 = 30.0;

const EXP: Base = Base::Call(Unary::Exp);
const LOG: Base = Base::Call(Unary::Log);

/// Sorts a short list, with each key made once and nothing allocated.
fn sort_by_keys<T>(items: &mut [T], key: impl Fn(&T) -> u64) {
    let mut keys = [0; 16];
    let Some(keys) = keys.get_mut(..items.len()) else { return items.sort_by_cached_key(key) };
    for next in 0..items.len() {
        keys[next] = key(&items[next]);
        for at in (0..next).rev() {
            if keys[at] <= keys[at + 1] {
                break;
            }
            keys.swap(at, at + 1);
            items.swap(at, at + 1);
        }
    }
}

impl Sum {
    /// The normal shape of a whole form, unless a constant is lost on the way.
    pub(crate) fn tidied(mut self) -> Option<Self> {
        self.tidy();
        // The outer coefficients are solved for.
        self.0.iter_mut().for_each(|product| product.coefficient.role = Role::Free);
        let (mut is_finite, mut members) = (true, [0u8; 64]);
        self.each_constant(&mut |constant| {
            is_finite &= constant.value.is_finite();
            if let Role::Tied(group) = constant.role {
                members[usize::from(group % 64)] += 1;
            }
        });
        if members.contains(&1) {
            self.each_constant(&mut |constant| {
                if matches!(constant.role, Role::Tied(group) if members[usize::from(group % 64)] == 1) {
                    constant.role = Role::Free;
                }
            });
        }
        (is_finite && !self.0.is_empty()).then_some(self)
    }

    fn tidy(&mut self) {
        let mut at = 0;
        while at < self.0.len() {
            let product = &mut self.0[at];
            product.tidy();
            match &mut product.factors[..] {
                [Factor { base: Base::Group, arguments, exponent }] if *exponent == fixed(1.0) => {
                    let inner = take(&mut arguments[0]).scaled(product.coefficient);
                    self.0.swap_remove(at);
                    self.0.extend(inner.0);
                }
                _ => at += 1,
            }
        }
        if self.0.len() > 1 {
            sort_by_keys(&mut self.0, Product::shape);
        }
        self.0.dedup_by(|later, kept| {
            let is_same = later.has_factors_of(kept, SAME);
            if is_same {
                kept.coefficient = kept.coefficient + later.coefficient;
            }
            is_same
        });
        self.0.retain(|product| product.coefficient != fixed(0.0));
    }

    fn free_scales(&mut self) {
        self.0.iter_mut().for_each(Product::free_scale);
    }

    /// Fixes one coefficient of a group at ±1, and returns the positive scale that is taken out.
    fn take_scale(&mut self) -> Constant {
        let size = |product: &Product| product.coefficient.value.abs();
        let mut pivots =
            self.0.iter().enumerate().filter(|(_, product)| product.coefficient.is_fixed());
        let (first, has_more) = (pivots.next().map(|(at, _)| at), pivots.next().is_some());
        if has_more {
            let before = self.0.len();
            self.free_scales();
            if self.0.iter().filter(|product| !product.coefficient.is_fixed()).count() < before {
                return fixed(1.0);
            }
        }
        let largest =
            (0..self.0.len()).max_by(|&a, &b| size(&self.0[a]).total_cmp(&size(&self.0[b])));
        let Some(largest) = largest else { return fixed(1.0) };
        let has_ties =
            self.0.iter().any(|product| matches!(product.coefficient.role, Role::Tied(_)));
        let holds =
            |&at: &usize| has_ties || size(&self.0[largest]) <= LOPSIDED * size(&self.0[at]);
        let pivot = first.filter(holds).unwrap_or(largest);
        let scale = Constant { value: size(&self.0[pivot]), ..self.0[pivot].coefficient };
        if scale != fixed(1.0) {
            for (at, product) in self.0.iter_mut().enumerate() {
                let value = product.coefficient.value / scale.value;
                product.coefficient = if at == pivot { fixed(value) } else { free(value) };
            }
        }
        if scale == fixed(1.0) { scale } else { free(scale.value) }
    }

    fn is_constant(&self) -> bool {
        self.0.iter().all(|product| product.factors.is_empty())
    }
}

impl Product {
    /// Frees a coefficient whose fixed value would depend on the units.
    fn free_scale(&mut self) {
        if self.coefficient.is_fixed()
            && (self.coefficient.value.abs() != 1.0 || !self.is_dimensionless())
        {
            self.coefficient.role = Role::Free;
        }
    }

    fn tidy(&mut self) {
        let mut pending = take(&mut self.factors);
        self.factors.reserve(pending.len());
        while let Some(mut factor) = pending.pop() {
            // An equal base takes the exponent, and may then cancel.
            let is_same = |other: &Factor| {
                (factor.base == EXP && other.base == EXP) || factor.has_base_of(other, SAME)
            };
            if let Some(at) = self.factors.iter().position(is_same) {
                let other = self.factors.swap_remove(at);
                if factor.base == EXP {
                    let own = take(&mut factor.arguments[0]).scaled(factor.exponent);
                    factor = other;
                    factor.arguments[0].0.extend(own.0);
                } else {
                    factor.exponent = factor.exponent + other.exponent;
                }
            }
            if factor.exponent != fixed(0.0) {
                self.absorb(factor, &mut pending);
            }
        }
        if self.factors.len() > 1 {
            sort_by_keys(&mut self.factors, |factor| {
                factor.as_column().map_or_else(|| factor.shape() | 1 << 63, |column| column as u64)
            });
        }
    }

    /// Takes `factor` in its normal shape. Parts that leave it go to `pending`.
    fn absorb(&mut self, mut factor: Factor, pending: &mut Vec<Factor>) {
        if factor.base == EXP {
            factor.arguments[0] = take(&mut factor.arguments[0]).scaled(factor.exponent);
            factor.exponent = fixed(1.0);
        }
        factor.arguments.iter_mut().for_each(Sum::tidy);
        if factor.as_column().is_none() && factor.arguments.iter().all(Sum::is_constant) {
            self.coefficient = self.coefficient * free(factor.value(&[]));
            return;
        }
        let (exponent, mut scale) = (factor.exponent, fixed(1.0));
        match (factor.base, &mut factor.arguments[..]) {
            (Base::Group, [Sum(products)]) if products.len() == 1 => {
                let inner = products.remove(0).raised(exponent);
                self.coefficient = self.coefficient * inner.coefficient;
                return pending.extend(inner.factors);
            }
            (Base::Group | Base::Call(Unary::Abs), [sum]) => scale = sum.take_scale(),
            (EXP, [sum]) => {
                scale = take_from_exponent(sum, pending);
                if sum.0.is_empty() {
                    return self.coefficient = self.coefficient * scale;
                }
                sum.free_scales();
            }
            (LOG, [sum]) => {
                scale = take_root_of_logarithm(sum, exponent);
                sum.free_scales();
            }
            (Base::Extreme(_), [first, second]) => {
                second.0.iter_mut().for_each(|product| product.coefficient.role = Role::Free);
                scale = first.take_scale();
                *second = take(second).scaled(fixed(scale.value.recip()));
            }
            (base, [sum]) => {
                // Whether a column's fixed coefficient makes it an angle in radians, only the data can tell.
                let others = sum
                    .0
                    .iter_mut()
                    .filter(|part| !base.is_periodic() || part.lone_column().is_none());
                others.for_each(Product::free_scale);
                // A phase or a shift of just 1 is no likelier than any other.
                for shift in sum
                    .0
                    .iter_mut()
                    .filter(|part| part.factors.is_empty() && part.coefficient.is_fixed())
                {
                    shift.coefficient.role = Role::Free;
                }
            }
            _ => {}
        }
        self.coefficient = self.coefficient * scale.power(exponent);
        self.factors.push(factor);
    }
}

/// Takes the constant and the logarithms out of the argument of an exponential, as a scale and as
/// `powers`.
fn take_from_exponent(argument: &mut Sum, powers: &mut Vec<Factor>) -> Constant {
    let mut scale = fixed(1.0);
    argument.0.retain_mut(|product| {
        match &mut product.factors[..] {
            [] => scale = free(product.coefficient.value.exp()),
            [Factor { base: LOG, arguments, exponent }] if *exponent == fixed(1.0) => {
                powers.push(Factor::group(take(&mut arguments[0]), product.coefficient));
            }
            _ => return true,
        }
        false
    });
    scale
}

/// log(c·xᵖ·yᵠ) is p·log(c′·x·y^(q/p)). Returns p, unless it is negative under a fractional `exponent`.
fn take_root_of_logarithm(argument: &mut Sum, exponent: Constant) -> Constant {
    let [product] = &mut argument.0[..] else { return fixed(1.0) };
    let is_lone = product.factors.len() == 1;
    if !is_lone && product.factors.iter().any(|factor| factor.exponent.role != Role::Free) {
        return fixed(1.0);
    }
    let powers = product.factors.iter_mut().map(|factor| &mut factor.exponent);
    let Some(largest) = powers.max_by(|a, b| a.value.abs().total_cmp(&b.value.abs())) else {
        return fixed(1.0);
    };
    let root = if exponent.is_whole() { largest.value } else { largest.value.abs() };
    if root == 1.0 || largest.is_whole() && largest.value % 2.0 == 0.0 {
        return fixed(1.0);
    }
    *largest = fixed(largest.value);
    product.factors.iter_mut().for_each(|factor| factor.exponent.value /= root);
    product.coefficient = free(product.coefficient.value.powf(root.recip()));
    free(root)
}

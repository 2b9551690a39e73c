//! How long a form is, and which forms are the same but for their constants.

use sr_model::internal::Unary;

use super::{Base, Constant, Factor, Product, Role, Sum};

/// The complexity of a fitted constant. One unit is worth about a nat.
pub(crate) const FITTED: u32 = 4;

/// Few laws have a greater exponent, and many imitators do.
pub(crate) const STEEP: f64 = 6.4;
/// What a form pays once for being no polynomial: those are few, and many laws are among them.
const CURVED: u32 = 3;

/// The finaliser of SplitMix64. Sums of its results do not depend on order.
fn mixed(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (value ^ (value >> 31)).wrapping_add(0x9e37_79b9_7f4a_7c15)
}

fn exponent_complexity(exponent: Constant) -> u32 {
    match (exponent.role, exponent.value.abs()) {
        // A fit takes the place of a steep power's whole exponent, which may be snapped in the end.
        (Role::Fixed, STEEP..) => FITTED + 3,
        (Role::Free, STEEP..) => FITTED + 2,
        (Role::Free, _) => FITTED,
        (Role::Tied(_), _) => 1,
        (Role::Fixed, 1.0) => 0,
        (Role::Fixed, 0.5 | 2.0) => 1,
        (Role::Fixed, 1.5 | 3.0 | 4.0) => 2,
        (Role::Fixed, _) => 3,
    }
}

impl Factor {
    /// The same for factors that differ only in their fitted constants and their exponent.
    pub(crate) fn base_shape(&self) -> u64 {
        let base = match self.base {
            Base::Column(column) => 256 + u64::from(column),
            Base::Group => 1,
            Base::Call(function) => 2 + function as u64,
            Base::Extreme(function) => 128 + function as u64,
        };
        self.arguments
            .iter()
            .fold(mixed(base), |hash, sum| hash.wrapping_add(mixed(hash ^ sum.shape())))
    }

    pub(crate) fn shape(&self) -> u64 {
        let exponent = match self.exponent.role {
            Role::Fixed => self.exponent.value.to_bits(),
            Role::Free => 1,
            Role::Tied(_) => 2,
        };
        mixed(self.base_shape() ^ exponent)
    }

    fn complexity(&self) -> u32 {
        let base = match self.base {
            Base::Group => 1,
            Base::Column(_) | Base::Call(Unary::Exp | Unary::Log | Unary::Abs) => 2,
            Base::Call(Unary::Sin | Unary::Cos) | Base::Extreme(_) => 3,
            Base::Call(Unary::Tan | Unary::Tanh) => 4,
            Base::Call(_) => 5,
        };
        base + exponent_complexity(self.exponent)
            + self.arguments.iter().map(Sum::length).sum::<u32>()
    }

    /// Whether the two have one base, with constants that differ by at most this `share`.
    pub(crate) fn has_base_of(&self, other: &Self, share: f64) -> bool {
        let is_like = |(a, b): (&Sum, &Sum)| a.is_like(b, share);
        self.base == other.base && self.arguments.iter().zip(&other.arguments).all(is_like)
    }
}

pub(crate) fn is_near(a: f64, b: f64, share: f64) -> bool {
    (a - b).abs() <= share * a.abs().max(b.abs())
}

impl Product {
    pub(crate) fn shape(&self) -> u64 {
        self.factors.iter().map(Factor::shape).fold(0, u64::wrapping_add)
    }

    /// Whether the two have the same factors, with constants that differ by at most this `share`.
    pub(crate) fn has_factors_of(&self, other: &Self, share: f64) -> bool {
        let is_like = |(a, b): (&Factor, &Factor)| {
            is_near(a.exponent.value, b.exponent.value, share) && a.has_base_of(b, share)
        };
        self.factors.len() == other.factors.len()
            && self.factors.iter().zip(&other.factors).all(is_like)
    }
}

impl Sum {
    /// The same for forms that differ only in the values of their fitted constants. It does not
    /// depend on which coefficient of a group is fixed.
    pub(crate) fn shape(&self) -> u64 {
        let role = |product: &Product| match product.coefficient.role {
            Role::Fixed => 1,
            Role::Free => 0,
            Role::Tied(_) => 64,
        };
        let parts = self.0.iter().map(|product| mixed(product.shape()).wrapping_add(role(product)));
        mixed(parts.fold(0, u64::wrapping_add))
    }

    fn is_like(&self, other: &Self, share: f64) -> bool {
        let is_like = |(a, b): (&Product, &Product)| {
            is_near(a.coefficient.value, b.coefficient.value, share) && a.has_factors_of(b, share)
        };
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(is_like)
    }

    fn length(&self) -> u32 {
        let of_product = |product: &Product| {
            let coefficient = if product.coefficient.role == Role::Free { FITTED } else { 1 };
            coefficient + product.factors.iter().map(Factor::complexity).sum::<u32>()
        };
        self.0.iter().map(of_product).sum()
    }

    /// The length of its description.
    pub(crate) fn complexity(&self) -> u32 {
        let mut is_polynomial = true;
        self.each_factor(&mut |factor| {
            is_polynomial &= matches!(factor.base, Base::Column(_) | Base::Group)
                && factor.exponent.is_whole()
                && factor.exponent.value > 0.0;
        });
        self.length() + FITTED * self.unknowns().1 + if is_polynomial { 0 } else { CURVED }
    }

    /// The number of free constants, and of groups of tied ones.
    pub(crate) fn unknowns(&self) -> (u32, u32) {
        let (mut free, mut groups) = (0, 0u64);
        let mut count = |constant: Constant| match constant.role {
            Role::Fixed => {}
            Role::Free => free += 1,
            Role::Tied(group) => groups |= 1 << (group % 64),
        };
        self.visit(&mut |sum| {
            for product in &sum.0 {
                count(product.coefficient);
                product.factors.iter().for_each(|factor| count(factor.exponent));
            }
        });
        (free, groups.count_ones())
    }

    /// The kinds of function that it has. Forms compete only within their family, so that a kind
    /// which has yet to find its place is not lost.
    pub(crate) fn family(&self) -> u8 {
        let kind = |factor: &Factor| match factor.base {
            Base::Column(_) => 0,
            Base::Group if factor.exponent == super::fixed(1.0) => 0,
            Base::Group if factor.exponent.is_whole() => 1,
            Base::Group => 2,
            Base::Call(Unary::Exp) => 4,
            Base::Call(Unary::Log) => 8,
            Base::Call(Unary::Sin | Unary::Cos) => 16,
            Base::Call(_) | Base::Extreme(_) => 32,
        };
        let mut family = 0;
        self.each_factor(&mut |factor| family |= kind(factor));
        family
    }
}

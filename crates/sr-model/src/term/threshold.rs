//! Steps such as `I(Re<2300)`. They are built of `sign`, so every device and export evaluates them.

use super::{Binary, Term, Unary};

/// How the two sides of a threshold compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// `<=`
    AtMost,
    /// `>=`
    AtLeast,
    /// `<`
    Less,
    /// `>`
    Greater,
}

impl Relation {
    /// A symbol stands before any that it begins with.
    pub(crate) const ALL: [Self; 4] = [Self::AtMost, Self::AtLeast, Self::Less, Self::Greater];

    /// As a term writes it.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::AtMost => "<=",
            Self::AtLeast => ">=",
            Self::Less => "<",
            Self::Greater => ">",
        }
    }
}

impl Term {
    /// 1 where the `relation` holds, and else 0.
    pub(crate) fn threshold(left: Self, relation: Relation, right: Self) -> Self {
        let side = Self::unary(Unary::Sign, Self::binary(Binary::Sub, left, right));
        let zero = Self::Number(0.0);
        let step = match relation {
            Relation::AtMost => Self::binary(Binary::Sub, Self::ONE, side),
            Relation::AtLeast => Self::binary(Binary::Add, Self::ONE, side),
            Relation::Less => Self::binary(Binary::Max, zero, Self::unary(Unary::Neg, side)),
            Relation::Greater => Self::binary(Binary::Max, zero, side),
        };
        Self::unary(Unary::Sign, step)
    }

    /// The parts of a threshold.
    pub fn as_threshold(&self) -> Option<(&Self, Relation, &Self)> {
        let Self::Unary(Unary::Sign, step) = self else { return None };
        let Self::Binary(function, number, side) = &**step else { return None };
        let (relation, side) = match (function, &**number, &**side) {
            (Binary::Sub, Self::Number(1.0), side) => (Relation::AtMost, side),
            (Binary::Add, Self::Number(1.0), side) => (Relation::AtLeast, side),
            (Binary::Max, Self::Number(0.0), Self::Unary(Unary::Neg, side)) => {
                (Relation::Less, &**side)
            }
            (Binary::Max, Self::Number(0.0), side) => (Relation::Greater, side),
            _ => return None,
        };
        let Self::Unary(Unary::Sign, difference) = side else { return None };
        let Self::Binary(Binary::Sub, left, right) = &**difference else { return None };
        Some((left, relation, right))
    }

    /// Whether it or any of its parts passes the `test`.
    pub fn has_part(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Unary(_, argument) => argument.has_part(test),
                Self::Binary(_, left, right) => left.has_part(test) || right.has_part(test),
                _ => false,
            }
    }
}

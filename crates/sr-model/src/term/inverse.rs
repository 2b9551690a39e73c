//! Solving an expression for one of its columns.

use super::{Binary, Term, Unary};

impl Term {
    /// Whether one of its variables is of this `column`.
    pub fn reads(&self, column: &str) -> bool {
        self.variables().iter().any(|variable| variable.column() == column)
    }

    /// The `column` where this term has the given `value`, if each step to it can be undone. Of an
    /// even power it takes the positive root, so the caller must try it on the rows.
    pub fn solved_for(&self, column: &str, value: Self) -> Option<Self> {
        use Binary::{Add, Div, Max, Mul, Pow, Sub};
        let of = |function, left: &Self, right: &Self| {
            Self::binary(function, left.clone(), right.clone())
        };
        let not_negative = || of(Max, &value, &Self::Number(0.0));
        let (inner, value) = match self {
            _ if *self == Self::column(column) => return Some(value),
            Self::Unary(function, x) => (
                x,
                match function {
                    Unary::Neg => Self::unary(Unary::Neg, value),
                    Unary::Log => Self::unary(Unary::Exp, value),
                    Unary::Exp => Self::unary(Unary::Log, value),
                    Unary::Log10 => of(Pow, &Self::Number(10.0), &value),
                    Unary::Sqrt => of(Pow, &not_negative(), &Self::Number(2.0)),
                    Unary::Cbrt => of(Pow, &value, &Self::Number(3.0)),
                    _ => return None,
                },
            ),
            // The odds x/(c − x).
            Self::Binary(Div, x, rest) if rest.reads(column) && x.reads(column) => match &**rest {
                Self::Binary(Sub, whole, part) if part == x && !whole.reads(column) => {
                    (x, of(Div, whole, &of(Add, &Self::ONE, &of(Div, &Self::ONE, &value))))
                }
                _ => return None,
            },
            Self::Binary(function, x, known) if !known.reads(column) => (
                x,
                match function {
                    Add => of(Sub, &value, known),
                    Sub => of(Add, &value, known),
                    Mul => of(Div, &value, known),
                    Div => of(Mul, &value, known),
                    Pow => of(Pow, &not_negative(), &of(Div, &Self::ONE, known)),
                    _ => return None,
                },
            ),
            Self::Binary(function, known, x) if !known.reads(column) => (
                x,
                match function {
                    Add => of(Sub, &value, known),
                    Sub => of(Sub, known, &value),
                    Mul => of(Div, &value, known),
                    Div => of(Div, known, &value),
                    _ => return None,
                },
            ),
            _ => return None,
        };
        inner.solved_for(column, value)
    }
}

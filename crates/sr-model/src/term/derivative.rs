//! Exact derivatives of a term, as terms.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_10};

use super::function::{Binary, Unary};
use super::{Term, Variable};

fn apply(function: Binary, a: &Term, b: &Term) -> Term {
    match function {
        Binary::Mul if *a == Term::ONE => b.clone(),
        Binary::Mul | Binary::Pow if *b == Term::ONE => a.clone(),
        _ => Term::binary(function, a.clone(), b.clone()),
    }
}

fn times(a: &Term, b: &Term) -> Term {
    apply(Binary::Mul, a, b)
}

fn over(a: &Term, b: &Term) -> Term {
    apply(Binary::Div, a, b)
}

fn of(function: Unary, argument: &Term) -> Term {
    Term::unary(function, argument.clone())
}

/// `None` stands for zero, here and below.
fn sum(a: Option<Term>, b: Option<Term>) -> Option<Term> {
    a.into_iter().chain(b).reduce(|a, b| Term::binary(Binary::Add, a, b))
}

fn difference(a: Option<Term>, b: Option<Term>) -> Option<Term> {
    sum(a, b.map(|b| Term::unary(Unary::Neg, b)))
}

impl Term {
    /// The derivative by the parameter `name`, or `None` where that is zero almost everywhere.
    pub fn derivative(&self, name: &str) -> Option<Self> {
        match self {
            Self::Parameter(parameter, _) => (**parameter == *name).then_some(Self::ONE),
            Self::Number(_) | Self::Pi | Self::Variable(_) => None,
            Self::Unary(function, x) => self.through_unary(*function, x, &x.derivative(name)?),
            Self::Binary(function, a, b) => self.through_binary(*function, a, b, name),
        }
    }

    /// The same by a `variable`.
    pub fn slope(&self, variable: &Variable) -> Option<Self> {
        // No parameter has an empty name.
        let (given, stand_in) = (Self::Variable(variable.clone()), Self::Parameter("".into(), 0.0));
        let slope =
            self.with_leaves(&|leaf| (*leaf == given).then(|| stand_in.clone())).derivative("")?;
        Some(slope.with_leaves(&|leaf| (*leaf == stand_in).then(|| given.clone())))
    }

    fn through_unary(&self, function: Unary, x: &Self, dx: &Self) -> Option<Self> {
        let square = || times(self, self);
        Some(match function {
            Unary::Sign | Unary::Rint => return None,
            Unary::Neg => of(Unary::Neg, dx),
            Unary::Abs => times(&of(Unary::Sign, x), dx),
            Unary::Sqrt => over(dx, &apply(Binary::Add, self, self)),
            Unary::Cbrt => over(dx, &times(&Self::Number(3.0), &square())),
            Unary::Log => over(dx, x),
            Unary::Log10 => over(dx, &times(&Self::Number(LN_10), x)),
            Unary::Exp => times(self, dx),
            Unary::Sin => times(&of(Unary::Cos, x), dx),
            Unary::Cos => of(Unary::Neg, &times(&of(Unary::Sin, x), dx)),
            Unary::Tan => times(&apply(Binary::Add, &Self::ONE, &square()), dx),
            Unary::Sinh => times(&of(Unary::Cosh, x), dx),
            Unary::Cosh => times(&of(Unary::Sinh, x), dx),
            Unary::Tanh => times(&apply(Binary::Sub, &Self::ONE, &square()), dx),
            Unary::Asin | Unary::Acos => {
                let slope =
                    over(dx, &of(Unary::Sqrt, &apply(Binary::Sub, &Self::ONE, &times(x, x))));
                if function == Unary::Asin { slope } else { of(Unary::Neg, &slope) }
            }
            Unary::Atan => over(dx, &apply(Binary::Add, &Self::ONE, &times(x, x))),
            Unary::Erf => {
                let bell = of(Unary::Exp, &of(Unary::Neg, &times(x, x)));
                times(&times(&Self::Number(FRAC_2_SQRT_PI), &bell), dx)
            }
        })
    }

    fn through_binary(&self, function: Binary, a: &Self, b: &Self, name: &str) -> Option<Self> {
        let (da, db) = (a.derivative(name), b.derivative(name));
        let scaled = |slope: Option<Self>, factor: &Self| slope.map(|slope| times(factor, &slope));
        match function {
            Binary::Add => sum(da, db),
            Binary::Sub => difference(da, db),
            Binary::Mul => sum(scaled(da, b), scaled(db, a)),
            Binary::Div => Some(over(&difference(da, scaled(db, self))?, b)),
            Binary::Pow => {
                let lowered = match *b {
                    Self::Number(power) => Self::number(power - 1.0),
                    _ => apply(Binary::Sub, b, &Self::ONE),
                };
                let along_base = times(b, &apply(Binary::Pow, a, &lowered));
                sum(scaled(da, &along_base), scaled(db, &times(self, &of(Unary::Log, a))))
            }
            Binary::Min | Binary::Max => {
                let (above, below) = if function == Binary::Max { (a, b) } else { (b, a) };
                let lead = of(Unary::Sign, &apply(Binary::Sub, above, below));
                let share = |sign| times(&Self::Number(0.5), &apply(sign, &Self::ONE, &lead));
                sum(scaled(da, &share(Binary::Add)), scaled(db, &share(Binary::Sub)))
            }
            Binary::Hypot => Some(over(&sum(scaled(da, a), scaled(db, b))?, self)),
            Binary::Atan2 => {
                let squares = apply(Binary::Add, &times(a, a), &times(b, b));
                Some(over(&difference(scaled(da, b), scaled(db, a))?, &squares))
            }
        }
    }
}

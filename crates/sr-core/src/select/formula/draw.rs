//! Random starts that suit the data, in any units.
//!
//! A formula is read from the top down at two random rows. Each function asks for an argument of the size at
//! which it bends, a product passes that wish to its unknown factor, and a summand is drawn near its neighbour.

use fastrand::Rng;
use sr_model::internal::{Binary, Term, Unary};

use crate::problem::Form;
use crate::rows::RawColumns;

/// A value at the two rows.
type Pair = [f64; 2];

/// A term whose names are looked up.
pub(super) struct Node {
    kind: Kind,
    /// A bit for each parameter in it.
    pub(super) parameters: u64,
    reads_rows: bool,
}

enum Kind {
    Number(f64),
    Column(usize),
    Parameter(usize),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
}

impl Node {
    /// One of the terms of `form`.
    pub(super) fn new(term: &Term, form: &Form, raw: &RawColumns) -> Self {
        let leaf = |kind| Self { kind, parameters: 0, reads_rows: false };
        match term {
            Term::Number(value) | Term::Parameter(_, value) => leaf(Kind::Number(*value)),
            Term::Pi => leaf(Kind::Number(std::f64::consts::PI)),
            Term::Variable(variable) => {
                match form.bounds.iter().position(|bounds| *bounds.name == *variable.column()) {
                    Some(place) => Self { parameters: 1 << place, ..leaf(Kind::Parameter(place)) },
                    None => Self {
                        reads_rows: true,
                        ..leaf(raw.place(variable).map_or(Kind::Number(f64::NAN), Kind::Column))
                    },
                }
            }
            Term::Unary(function, x) => {
                let x = Self::new(x, form, raw);
                Self {
                    parameters: x.parameters,
                    reads_rows: x.reads_rows,
                    kind: Kind::Unary(*function, x.into()),
                }
            }
            Term::Binary(function, a, b) => {
                let [a, b] = [a, b].map(|operand| Self::new(operand, form, raw));
                let (parameters, reads_rows) =
                    (a.parameters | b.parameters, a.reads_rows || b.reads_rows);
                Self { parameters, reads_rows, kind: Kind::Binary(*function, [a, b].into()) }
            }
        }
    }
}

/// One start in the making.
pub(super) struct Draw<'a> {
    pub(super) raw: &'a RawColumns,
    pub(super) samples: [usize; 2],
    /// The samples of the data set, which limit a frequency.
    pub(super) count: usize,
    pub(super) values: &'a mut [f64],
    /// A bit for each parameter that has no value yet.
    pub(super) open: u64,
    pub(super) random: &'a mut Rng,
}

impl Draw<'_> {
    fn decades(&mut self, low: f64, high: f64) -> f64 {
        (std::f64::consts::LN_10 * (low + (high - low) * self.random.f64())).exp()
    }

    fn signed_decades(&mut self, low: f64, high: f64) -> f64 {
        self.decades(low, high) * if self.random.bool() { 1.0 } else { -1.0 }
    }

    /// Gives the open parameters of `node` values at which it is about as `wanted` at the first row.
    pub(super) fn settle(&mut self, node: &Node, wanted: Option<f64>) -> Pair {
        let wanted = wanted.filter(|wanted| wanted.is_normal());
        let is_open = node.parameters & self.open != 0;
        match &node.kind {
            Kind::Number(value) => [*value; 2],
            Kind::Column(column) => self.samples.map(|sample| self.raw.values[*column][sample]),
            Kind::Parameter(place) => {
                if is_open {
                    self.values[*place] = wanted.unwrap_or_else(|| {
                        if self.random.u8(..4) == 0 {
                            self.signed_decades(-3.0, 3.0)
                        } else {
                            self.decades(-1.0, 1.0)
                        }
                    });
                    self.open &= !node.parameters;
                }
                [self.values[*place]; 2]
            }
            Kind::Unary(function, x) => {
                let wanted = if is_open { self.argument(*function, wanted) } else { None };
                self.settle(x, wanted).map(|x| function.apply(x))
            }
            Kind::Binary(function, operands) => {
                let [a, b] = match is_open {
                    true => self.operands(*function, operands, wanted),
                    false => operands.each_ref().map(|operand| self.settle(operand, None)),
                };
                [0, 1].map(|row| function.apply(a[row], b[row]))
            }
        }
    }

    fn argument(&mut self, function: Unary, wanted: Option<f64>) -> Option<f64> {
        let fastest = std::f64::consts::FRAC_PI_2 * self.count as f64;
        Some(match function {
            Unary::Neg => -wanted?,
            Unary::Abs | Unary::Sign | Unary::Rint => wanted?,
            Unary::Sqrt => wanted?.powi(2),
            Unary::Cbrt => wanted?.powi(3),
            Unary::Log | Unary::Log10 => self.decades(-1.0, 2.0),
            Unary::Asin | Unary::Acos => self.signed_decades(-1.5, 0.0),
            // The minima of a frequency are evenly spaced.
            Unary::Sin | Unary::Cos if self.random.bool() => fastest * self.random.f64(),
            Unary::Sin | Unary::Cos => self.decades(-0.5, fastest.log10()),
            _ => self.signed_decades(-1.2, 1.4),
        })
    }

    /// Settles first the operand that is known, or else that reads the rows, and then the other to suit it.
    fn operands(&mut self, function: Binary, [a, b]: &[Node; 2], wanted: Option<f64>) -> [Pair; 2] {
        let rank = |node: &Node| {
            (node.parameters & self.open != 0, node.reads_rows == (function == Binary::Pow))
        };
        let is_left_first = if rank(a) == rank(b) { self.random.bool() } else { rank(a) < rank(b) };
        let (first, second) = if is_left_first { (a, b) } else { (b, a) };
        let of_first = match function {
            Binary::Mul | Binary::Div => None,
            Binary::Pow if is_left_first => None,
            Binary::Pow => Some(self.exponent()),
            _ if function == Binary::Sub && !is_left_first => wanted.map(|wanted| -wanted),
            _ => wanted,
        };
        let known = self.settle(first, of_first);
        // What matters of a year may be its spread, and not its size.
        let size = if known[0] != known[1] && self.random.u8(..3) == 0 {
            known[0] - known[1]
        } else {
            known[0]
        };
        let of_second = match function {
            Binary::Mul => wanted.map(|wanted| wanted / size),
            Binary::Div if is_left_first => {
                Some(size / wanted.unwrap_or_else(|| self.decades(-1.0, 1.0)))
            }
            Binary::Div => wanted.map(|wanted| wanted * size),
            Binary::Pow if is_left_first && first.reads_rows => Some(self.exponent()),
            Binary::Pow if is_left_first => {
                Some(self.signed_decades(-1.2, 1.2) / known[0].abs().ln())
            }
            Binary::Pow if first.reads_rows => Some((self.signed_decades(-1.2, 1.2) / size).exp()),
            Binary::Pow => wanted.map(|wanted| wanted.abs().powf(known[0].recip())),
            Binary::Add | Binary::Sub => {
                let cancelling = if function == Binary::Add { -known[1] } else { known[1] };
                Some(match self.random.u8(..5) {
                    0 | 1 if first.reads_rows => cancelling,
                    2 => -cancelling * self.decades(-1.5, 1.5),
                    _ => size * self.signed_decades(-2.0, 1.3),
                })
            }
            Binary::Min | Binary::Max => Some(known[1]),
            Binary::Hypot | Binary::Atan2 => Some(size * self.decades(-1.0, 1.0)),
        };
        let other = self.settle(second, of_second);
        if is_left_first { [known, other] } else { [other, known] }
    }

    fn exponent(&mut self) -> f64 {
        self.decades(-0.8, 0.8) * if self.random.u8(..3) == 0 { -1.0 } else { 1.0 }
    }
}

//! A form as a flat list of instructions, which one kernel can interpret.

use sr_model::internal::Unary;

use crate::form::{Base, Constant, Factor, Product, Role, Sum};

/// The most instructions of a form.
const MOST_INSTRUCTIONS: usize = 96;
/// The most fitted constants of a form, the outer coefficients included.
pub const MOST_UNKNOWNS: usize = 24;
/// Higher powers go through a logarithm.
const HIGHEST_POWER: f64 = 12.0;

/// The input that is 1 everywhere.
const ONE: Operand = 0;

/// Below `Program::inputs`, an input of the sample. From there on, the result of an instruction.
type Operand = u16;

/// What an instruction makes of its operands a and b, and of its constant c.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    /// c·a.
    Scale,
    /// c·a + b.
    AddScaled,
    /// a·b.
    Multiply,
    /// a/b.
    Divide,
    /// a to a power of 2 or more.
    Power(u8),
    /// A function of a.
    Call(Unary),
    /// The lesser of a and b.
    Min,
    /// The greater of a and b.
    Max,
}

/// One step. Each result is an operand of just one later step, or an output.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// What it does.
    pub operation: Operation,
    /// Its operands.
    pub operands: [Operand; 2],
    /// Its constant is `multiple` times this unknown, or else `multiple` itself.
    pub unknown: Option<u8>,
    /// See `unknown`.
    pub multiple: f64,
    /// Whether its result depends on any unknown.
    pub varies: bool,
}

/// One form on one sample, and the state of its fit.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The place of its sample.
    pub sample: usize,
    /// The number of the sample's inputs.
    pub inputs: usize,
    /// The steps, in order.
    pub code: Vec<Instruction>,
    /// The outer products. The first unknowns are their coefficients.
    pub outputs: Vec<Operand>,
    /// The start of the fit, and then its end.
    pub unknowns: Vec<f64>,
    /// A fit may give up once it is clear that its RSS will not fall below this.
    pub bar: f64,
    /// The residual sum of squares at the end of the fit. It is infinite if the form is not finite.
    pub rss: f64,
    /// How often the fit evaluated the form.
    pub evaluations: u32,
}

/// The values of an operand at which a form is not finite.
#[derive(Clone, Copy)]
pub(crate) enum Poles {
    AtZero,
    OfTangent,
    OfCotangent,
}

impl Poles {
    /// A number that two values share unless a pole lies between them, or at one.
    pub(crate) fn branch(self, value: f64) -> f64 {
        match self {
            Self::AtZero if value == 0.0 => f64::NAN,
            Self::AtZero => value.signum(),
            Self::OfTangent => (value / std::f64::consts::PI).round(),
            Self::OfCotangent => (value / std::f64::consts::PI).floor(),
        }
    }
}

/// Gives each fitted constant its unknown, in the order of [`Sum::each_constant`].
#[derive(Default)]
struct Unknowns {
    values: Vec<f64>,
    groups: Vec<(u8, usize)>,
}

impl Unknowns {
    fn place(&mut self, constant: Constant) -> (Option<u8>, f64) {
        let known =
            |group| self.groups.iter().find(|(other, _)| *other == group).map(|&(_, at)| at);
        match constant.role {
            Role::Fixed => return (None, constant.value),
            Role::Tied(group) => match known(group) {
                Some(at) => return (Some(at as u8), constant.value / self.values[at]),
                None => self.groups.push((group, self.values.len())),
            },
            Role::Free => {}
        }
        self.values.push(constant.value);
        (Some((self.values.len() - 1) as u8), 1.0)
    }

    fn of_outer_products(form: &Sum) -> Self {
        let mut values = Vec::with_capacity(MOST_UNKNOWNS);
        values.extend(form.0.iter().map(|product| product.coefficient.value));
        Self { values, groups: Vec::new() }
    }
}

struct Compiler {
    inputs: usize,
    code: Vec<Instruction>,
    unknowns: Unknowns,
}

impl Compiler {
    fn push(
        &mut self,
        operation: Operation,
        operands: [Operand; 2],
        (unknown, multiple): (Option<u8>, f64),
    ) -> Operand {
        let varies = |operand: Operand| {
            usize::from(operand).checked_sub(self.inputs).is_some_and(|at| self.code[at].varies)
        };
        let varies = unknown.is_some() || operands.into_iter().any(varies);
        self.code.push(Instruction { operation, operands, unknown, multiple, varies });
        (self.inputs + self.code.len() - 1) as Operand
    }

    fn plain(&mut self, operation: Operation, a: Operand, b: Operand) -> Operand {
        self.push(operation, [a, b], (None, 1.0))
    }

    fn add_scaled(
        &mut self,
        sum: Option<Operand>,
        constant: (Option<u8>, f64),
        a: Operand,
    ) -> Operand {
        match sum {
            Some(sum) => self.push(Operation::AddScaled, [a, sum], constant),
            None if constant == (None, 1.0) => a,
            None => self.push(Operation::Scale, [a, ONE], constant),
        }
    }

    fn multiply(&mut self, product: &mut Option<Operand>, a: Operand) {
        *product = Some(product.map_or(a, |product| self.plain(Operation::Multiply, product, a)));
    }

    /// `start` plus `sum`.
    fn sum(&mut self, sum: &Sum, mut start: Option<Operand>) -> Operand {
        for product in &sum.0 {
            let coefficient = self.unknowns.place(product.coefficient);
            let factors = self.factors(product);
            start = Some(self.add_scaled(start, coefficient, factors));
        }
        start.unwrap_or_else(|| self.add_scaled(None, (None, 0.0), ONE))
    }

    fn base(&mut self, factor: &Factor) -> Operand {
        let mut arguments = [ONE; 2];
        for (operand, sum) in arguments.iter_mut().zip(&factor.arguments) {
            *operand = self.sum(sum, None);
        }
        let operation = match factor.base {
            Base::Column(column) => return 1 + 2 * column,
            Base::Group => return arguments[0],
            Base::Call(function) => Operation::Call(function),
            Base::Extreme(sr_model::internal::Binary::Min) => Operation::Min,
            Base::Extreme(_) => Operation::Max,
        };
        self.plain(operation, arguments[0], arguments[1])
    }

    /// All fitted powers and the exponential of a product share one call of exp.
    fn factors(&mut self, product: &Product) -> Operand {
        let (mut above, mut below, mut logarithm) = (None, None, None);
        for factor in &product.factors {
            let (exponent, size) =
                (self.unknowns.place(factor.exponent), factor.exponent.value.abs());
            if factor.base == Base::Call(Unary::Exp) && exponent == (None, 1.0) {
                logarithm = Some(self.sum(&factor.arguments[0], logarithm));
                continue;
            }
            let mut base = self.base(factor);
            if !factor.exponent.is_fixed() || (2.0 * size).fract() != 0.0 || size > HIGHEST_POWER {
                let of_base = if factor.as_column().is_some() {
                    base + 1
                } else {
                    self.plain(Operation::Call(Unary::Log), base, ONE)
                };
                logarithm = Some(self.add_scaled(logarithm, exponent, of_base));
                continue;
            }
            let mut power = size;
            if size.fract() != 0.0 {
                (base, power) = (self.plain(Operation::Call(Unary::Sqrt), base, ONE), 2.0 * size);
            }
            if power > 1.0 {
                base = self.plain(Operation::Power(power as u8), base, ONE);
            }
            self.multiply(if factor.exponent.value < 0.0 { &mut below } else { &mut above }, base);
        }
        if let Some(below) = below {
            above = Some(self.plain(Operation::Divide, above.unwrap_or(ONE), below));
        }
        if let Some(logarithm) = logarithm {
            let exponential = self.plain(Operation::Call(Unary::Exp), logarithm, ONE);
            self.multiply(&mut above, exponential);
        }
        above.unwrap_or(ONE)
    }
}

impl Program {
    /// For a sample of so many `columns`, unless the form is too long.
    pub(crate) fn new(form: &Sum, columns: usize) -> Option<Self> {
        let (inputs, unknowns) = (1 + 2 * columns, Unknowns::of_outer_products(form));
        let mut compiler = Compiler { inputs, code: Vec::with_capacity(24), unknowns };
        let outputs = form.0.iter().map(|product| compiler.factors(product)).collect();
        let Compiler { code, unknowns: Unknowns { values: unknowns, .. }, .. } = compiler;
        let fits = code.len() <= MOST_INSTRUCTIONS && unknowns.len() <= MOST_UNKNOWNS;
        fits.then(|| Self { inputs, code, outputs, unknowns, ..Self::default() })
    }

    /// Gives the form that it was made from the constants of its fit.
    pub(crate) fn update(&self, form: &mut Sum) {
        let mut places = Unknowns::of_outer_products(form);
        let mut update = |constant: &mut Constant| {
            if let (Some(unknown), multiple) = places.place(*constant) {
                constant.value = multiple * self.unknowns[usize::from(unknown)];
            }
        };
        for (product, &coefficient) in form.0.iter_mut().zip(&self.unknowns) {
            product.coefficient.value = coefficient;
            for factor in &mut product.factors {
                update(&mut factor.exponent);
                factor.arguments.iter_mut().for_each(|sum| sum.each_constant(&mut update));
            }
        }
    }

    /// The operands that it divides by. A product stands for its factors, and a power for its base,
    /// whose zeros an even power would hide.
    fn divisors(&self) -> impl Iterator<Item = Operand> {
        let divisions = self.code.iter().filter(|step| step.operation == Operation::Divide);
        let mut pending: Vec<Operand> = divisions.map(|step| step.operands[1]).collect();
        std::iter::from_fn(move || {
            loop {
                let operand = pending.pop()?;
                match usize::from(operand).checked_sub(self.inputs).map(|at| self.code[at]) {
                    Some(Instruction {
                        operation:
                            Operation::Multiply | Operation::Power(_) | Operation::Call(Unary::Abs),
                        operands,
                        ..
                    }) => pending.extend(operands),
                    _ => return Some(operand),
                }
            }
        })
    }

    /// The operands that have values at which it is not finite.
    pub(crate) fn poles(&self) -> Vec<(Operand, Poles)> {
        let mut poles: Vec<_> = self.divisors().map(|divisor| (divisor, Poles::AtZero)).collect();
        for (result, step) in (self.inputs as Operand..).zip(&self.code) {
            if step.operation == Operation::Call(Unary::Tan) {
                match poles.iter_mut().find(|(divisor, _)| *divisor == result) {
                    Some(divisor) => *divisor = (step.operands[0], Poles::OfCotangent),
                    None => poles.push((step.operands[0], Poles::OfTangent)),
                }
            }
        }
        poles
    }

    /// The counted work of its fit so far on so many `points`: about nanoseconds of one core.
    pub(crate) fn work(&self, points: usize) -> f64 {
        self.work_of(self.evaluations, points)
    }

    /// The same for so many `evaluations`.
    pub fn work_of(&self, evaluations: u32, points: usize) -> f64 {
        let unknowns = self.unknowns.len() as f64;
        let cost = |step: &Instruction| match step.operation {
            Operation::Call(Unary::Exp | Unary::Log | Unary::Sqrt | Unary::Abs) => 8.0,
            Operation::Call(_) => 20.0,
            _ => 3.0,
        };
        let passes = self.code.iter().map(cost).sum::<f64>() + 20.0 + unknowns * unknowns / 2.0;
        f64::from(evaluations) * passes * (points as f64 + 96.0) / 17.0
    }
}

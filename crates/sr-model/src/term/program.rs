//! Many terms compiled to one list of column operations that shares their common parts.

use std::f64::consts::PI;

use super::function::{Binary, Unary};
use super::{Term, Variable};

/// With the standard hash, look-ups would take a tenth of a wide fit.
type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

/// One step of a program. Operands are slots: columns of the block that is being filled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The number with these bits.
    Constant(u64),
    /// The program's variable at this position.
    Load(usize),
    /// Another slot.
    Copy(usize),
    /// A function of a slot.
    Unary(Unary, usize),
    /// A function of two slots.
    Binary(Binary, usize, usize),
}

/// Evaluates terms over a block of rows. Term `i` lands in slot `i`; later slots are scratch.
#[derive(Debug)]
pub struct Program {
    steps: Vec<(usize, Operation)>,
    variables: Vec<Variable>,
    slots: usize,
}

struct Compiler<'a> {
    program: Program,
    computed: HashMap<Operation, usize>,
    variables: HashMap<&'a Variable, usize>,
}

impl<'a> Compiler<'a> {
    fn operation(&mut self, term: &'a Term) -> Operation {
        match term {
            Term::Number(value) | Term::Parameter(_, value) => Operation::Constant(value.to_bits()),
            Term::Pi => Operation::Constant(PI.to_bits()),
            Term::Variable(variable) => {
                Operation::Load(*self.variables.entry(variable).or_insert_with(|| {
                    self.program.variables.push(variable.clone());
                    self.program.variables.len() - 1
                }))
            }
            Term::Unary(function, argument) => Operation::Unary(*function, self.operand(argument)),
            Term::Binary(function, left, right) => {
                let base = self.operand(left);
                match right.whole_power() {
                    Some(power @ 2..) if *function == Binary::Pow => {
                        let times_base = |slot| Operation::Binary(Binary::Mul, slot, base);
                        times_base((2..power).fold(base, |slot, _| self.slot_of(times_base(slot))))
                    }
                    _ => Operation::Binary(*function, base, self.operand(right)),
                }
            }
        }
    }

    fn operand(&mut self, term: &'a Term) -> usize {
        let operation = self.operation(term);
        self.slot_of(operation)
    }

    fn slot_of(&mut self, operation: Operation) -> usize {
        *self.computed.entry(operation).or_insert_with(|| {
            self.program.steps.push((self.program.slots, operation));
            self.program.slots += 1;
            self.program.slots - 1
        })
    }
}

impl Program {
    /// Compiles `terms`. A library in rising degree costs one product a monomial.
    pub fn new(terms: &[&Term]) -> Self {
        let mut compiler = Compiler {
            program: Self { steps: Vec::new(), variables: Vec::new(), slots: terms.len() },
            computed: HashMap::with_capacity_and_hasher(terms.len(), Default::default()),
            variables: HashMap::default(),
        };
        for (slot, term) in terms.iter().enumerate() {
            let operation = compiler.operation(term);
            let first = *compiler.computed.entry(operation).or_insert(slot);
            let step = if first == slot { operation } else { Operation::Copy(first) };
            compiler.program.steps.push((slot, step));
        }
        compiler.program
    }

    /// Each slot with the operation that fills it, in an order in which operands come first.
    pub fn steps(&self) -> &[(usize, Operation)] {
        &self.steps
    }

    /// The variables that [`run`](Self::run) asks for, by position.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The number of columns that a block needs.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Fills the first `rows` entries of each slot. Slots lie `stride` apart in `block`,
    /// and `load(variable, values)` supplies a variable's values.
    #[inline(always)]
    pub fn run(
        &self,
        block: &mut [f64],
        stride: usize,
        rows: usize,
        load: impl Fn(usize, &mut [f64]),
    ) {
        for &(slot, operation) in &self.steps {
            let (before, rest) = block.split_at_mut(slot * stride);
            let (column, after) = rest.split_at_mut(stride);
            let out = &mut column[..rows];
            let operand = |other: usize| match other < slot {
                true => &before[other * stride..][..rows],
                false => &after[(other - slot - 1) * stride..][..rows],
            };
            match operation {
                Operation::Constant(bits) => out.fill(f64::from_bits(bits)),
                Operation::Load(variable) => load(variable, out),
                Operation::Copy(source) => out.copy_from_slice(operand(source)),
                Operation::Unary(function, x) => apply_unary(function, out, operand(x)),
                Operation::Binary(function, a, b) => {
                    apply_binary(function, out, operand(a), operand(b));
                }
            }
        }
    }
}

/// The common functions get loops of their own, which vectorise.
#[inline(always)]
pub fn apply_unary(function: Unary, out: &mut [f64], x: &[f64]) {
    match function {
        Unary::Neg => map(Unary::Neg, out, x),
        Unary::Abs => map(Unary::Abs, out, x),
        Unary::Sqrt => map(Unary::Sqrt, out, x),
        _ => map(function, out, x),
    }
}

/// Writes `function` of each pair of `a` and `b`.
#[inline(always)]
pub fn apply_binary(function: Binary, out: &mut [f64], a: &[f64], b: &[f64]) {
    match function {
        Binary::Mul => combine(Binary::Mul, out, a, b),
        Binary::Div => combine(Binary::Div, out, a, b),
        Binary::Add => combine(Binary::Add, out, a, b),
        Binary::Sub => combine(Binary::Sub, out, a, b),
        _ => combine(function, out, a, b),
    }
}

#[inline(always)]
fn map(function: Unary, out: &mut [f64], arguments: &[f64]) {
    out.iter_mut().zip(arguments).for_each(|(out, &x)| *out = function.apply(x));
}

#[inline(always)]
fn combine(function: Binary, out: &mut [f64], left: &[f64], right: &[f64]) {
    for ((out, &a), &b) in out.iter_mut().zip(left).zip(right) {
        *out = function.apply(a, b);
    }
}

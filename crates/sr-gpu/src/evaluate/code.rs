//! Terms as instructions for the evaluating kernel's stack machine.

use std::collections::HashMap;
use std::f64::consts::PI;

use sr_model::internal::{Binary, Term, Unary, Variable};
use sr_shaders::{OPERATIONS, Real};

/// A term that takes more loop iterations is left to the host, to stay under Mesa 22's cap.
const MOST_COST: usize = 10_000;

/// The kernel's code for `name`, which is that of a variant of `Unary` or `Binary` too.
fn operation(name: &str) -> u32 {
    OPERATIONS.iter().take_while(|known| !known.eq_ignore_ascii_case(name)).count() as u32
}

/// `value`, or else one at which the kernel fails.
pub(super) fn representable(real: Real, value: f64) -> f64 {
    if real.holds(value) { value } else { 2.0 * real.limit() }
}

/// The instructions of many terms.
pub(super) struct Code<'a> {
    real: Real,
    columns: &'a HashMap<Variable, usize>,
    unary: HashMap<Unary, u32>,
    binary: HashMap<Binary, u32>,
    /// LOAD, CONSTANT, EXACT and POWER.
    others: [u32; 4],
    instructions: Vec<u32>,
    ends: Vec<usize>,
    pub(super) constants: Vec<f64>,
    /// The most loop iterations of a term on one row.
    pub(super) longest: usize,
}

impl<'a> Code<'a> {
    pub(super) fn new(real: Real, columns: &'a HashMap<Variable, usize>, terms: &[Term]) -> Self {
        let mut code = Self {
            real,
            columns,
            unary: Unary::ALL.iter().map(|&op| (op, operation(&format!("{op:?}")))).collect(),
            binary: Binary::ALL.iter().map(|&op| (op, operation(&format!("{op:?}")))).collect(),
            others: ["LOAD", "CONSTANT", "EXACT", "POWER"].map(operation),
            instructions: Vec::new(),
            ends: vec![0],
            constants: Vec::new(),
            longest: 1,
        };
        for term in terms {
            let (start, mut cost) = (code.instructions.len(), 0);
            code.append(term, &mut cost);
            if cost > MOST_COST {
                code.instructions.truncate(start);
                code.append_number(f64::INFINITY);
            }
            code.ends.push(code.instructions.len());
            code.longest = code.longest.max(cost.min(MOST_COST));
        }
        code
    }

    /// The kernel's `code`.
    pub(super) fn words(&self) -> Vec<u32> {
        let ends = self.ends.iter().map(|end| (self.ends.len() + end) as u32);
        ends.chain(self.instructions.iter().copied()).collect()
    }

    fn push(&mut self, operation: u32, argument: usize) {
        self.instructions.push(operation | (argument as u32) << 8);
    }

    fn append_number(&mut self, value: f64) {
        let [_, rounded, exact, _] = self.others;
        let operation = if f64::from(value as f32) == value { exact } else { rounded };
        self.push(operation, self.constants.len());
        self.constants.push(representable(self.real, value));
    }

    /// Returns the depth of the stack that it needs.
    fn append(&mut self, term: &Term, cost: &mut usize) -> usize {
        let [load, .., power] = self.others;
        *cost += 1;
        match term {
            Term::Number(value) | Term::Parameter(_, value) => self.append_number(*value),
            Term::Pi => self.append_number(PI),
            Term::Variable(variable) => self.push(load, self.columns[variable]),
            Term::Unary(function, argument) => {
                let depth = self.append(argument, cost);
                self.push(self.unary[function], 0);
                return depth;
            }
            Term::Binary(function, left, right) => {
                let (start, first) = (self.instructions.len(), self.append(left, cost));
                if let Some(exponent) = right.whole_power().filter(|_| *function == Binary::Pow) {
                    self.push(power, exponent);
                    *cost += exponent;
                    return first;
                }
                let (middle, second) = (self.instructions.len(), self.append(right, cost));
                if second > first {
                    self.instructions[start..].rotate_left(middle - start);
                }
                self.push(self.binary[function], usize::from(second > first));
                return first.max(second) + usize::from(first == second);
            }
        }
        1
    }
}

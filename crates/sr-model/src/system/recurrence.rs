//! Difference equations compiled for stepping through a table, with no allocation in a step.

use std::ops::Range;

use crate::error::Result;
use crate::model::{Model, bind_levels, variables};
use crate::table::{Input, Table};
use crate::term::{Program, Term, Variable};

/// One equation. An *offset* plus the current row is a variable's place among the signals.
struct Equation {
    /// The coefficient and the number of factors of each monomial.
    monomials: Vec<(f64, usize)>,
    /// The offsets of those factors, one monomial after another.
    factors: Vec<usize>,
    /// The other terms, with their coefficients and their variables' offsets.
    program: Program,
    coefficients: Vec<f64>,
    loads: Vec<usize>,
    slots: Vec<f64>,
    limits: Option<[f64; 2]>,
}

/// A system's equations, and the columns that they read and write.
pub struct Recurrence {
    equations: Vec<Equation>,
    /// One column after another: the outputs as measured, then the inputs and indicators.
    signals: Vec<f64>,
    /// What each of those is.
    sources: Vec<Variable>,
    rows: usize,
}

impl Recurrence {
    /// An output that no term reads may be absent from the table. Whatever is not finite is NaN.
    pub fn new(models: &[Model], table: &Table<'_>) -> Result<Self> {
        let rows = table.rows();
        let mut sources: Vec<Variable> =
            models.iter().map(|model| Variable::Column(model.target.as_str().into())).collect();
        let columns: usize = models.iter().map(|model| 1 + model.columns().len()).sum();
        let mut signals =
            Vec::with_capacity(columns.min(models.len() + table.names().count()) * rows);
        signals.resize(models.len() * rows, f64::NAN);
        for (output, model) in models.iter().enumerate() {
            if let Ok(measured) = table.numbers(&model.target) {
                signals[output * rows..][..rows].copy_from_slice(measured);
            }
        }
        let mut equations = Vec::new();
        for model in models {
            let categorical = bind_levels(model, table)?;
            for variable in variables(std::slice::from_ref(model)) {
                let input = Input::bind(table, &categorical, variable)?;
                if !sources.contains(&source(variable)) {
                    signals.resize(signals.len() + rows, 0.0);
                    input.load(0, &mut signals[sources.len() * rows..]);
                    sources.push(source(variable));
                }
            }
            equations.push(Equation::new(model, |variable| {
                let signal = sources.iter().take_while(|&known| *known != source(variable)).count();
                (signal * rows).wrapping_sub(variable.lag())
            }));
        }
        signals.iter_mut().for_each(|x| *x = if x.is_infinite() { f64::NAN } else { *x });
        Ok(Self { equations, signals, sources, rows })
    }

    /// An output's column, which [`run`](Self::run) overwrites.
    pub fn output(&mut self, output: usize) -> &mut [f64] {
        &mut self.signals[output * self.rows..][..self.rows]
    }

    /// The values of a `variable` of its equations, from a `row` on.
    pub(super) fn values(&self, variable: &Variable, row: usize) -> &[f64] {
        let signal = self.sources.iter().take_while(|&known| *known != source(variable)).count();
        &self.signals[signal * self.rows + row - variable.lag()..]
    }

    /// For each row, whether an input is missing.
    pub(super) fn gaps(&self) -> Vec<bool> {
        let mut gaps = vec![false; self.rows];
        for input in self.signals.chunks(self.rows.max(1)).skip(self.equations.len()) {
            gaps.iter_mut().zip(input).for_each(|(gap, value)| *gap |= value.is_nan());
        }
        gaps
    }

    /// Predicts every output at these `rows`, of which none is less than any lag. It stops at an
    /// output that diverges, and returns its row and its place.
    pub fn run(&mut self, rows: Range<usize>) -> Option<(usize, usize)> {
        if let [equation] = &mut self.equations[..] {
            return Some((equation.run_alone(&mut self.signals, rows)?, 0));
        }
        for row in rows {
            let mut diverged = None;
            for (output, equation) in self.equations.iter_mut().enumerate() {
                if !equation.step(&mut self.signals, output * self.rows, row) {
                    diverged = diverged.or(Some((row, output)));
                }
            }
            if diverged.is_some() {
                return diverged;
            }
        }
        None
    }
}

/// The variable without its lag.
fn source(variable: &Variable) -> Variable {
    match variable {
        Variable::Lag { column, .. } => Variable::Column(column.clone()),
        _ => variable.clone(),
    }
}

impl Equation {
    fn new(model: &Model, offset: impl Fn(&Variable) -> usize) -> Self {
        let (mut monomials, mut factors) = (Vec::new(), Vec::new());
        let (mut others, mut coefficients) = (Vec::new(), Vec::new());
        for (term, &coefficient) in model.terms.iter().zip(&model.coefficients) {
            match term.factors().or_else(|| (*term == Term::ONE).then(Vec::new)) {
                Some(variables) => {
                    monomials.push((coefficient, variables.len()));
                    factors.extend(variables.into_iter().map(&offset));
                }
                None => {
                    others.push(term);
                    coefficients.push(coefficient);
                }
            }
        }
        let program = Program::new(&others);
        let loads = program.variables().iter().map(offset).collect();
        Self {
            monomials,
            factors,
            slots: vec![0.0; program.slots()],
            program,
            coefficients,
            loads,
            limits: model.response.limits,
        }
    }

    /// The row at which the only equation of a system diverges. As a function of its own, the loop
    /// knows that its stores leave the equation as it is.
    #[inline(never)]
    fn run_alone(&mut self, signals: &mut [f64], mut rows: Range<usize>) -> Option<usize> {
        rows.find(|&row| !self.step(signals, 0, row))
    }

    /// Predicts `row` of the signal at `offset`, which is NaN where it reads a NaN. Returns false if
    /// it is not finite for another reason.
    #[inline(always)]
    fn step(&mut self, signals: &mut [f64], offset: usize, row: usize) -> bool {
        let value = self.evaluate(signals, row);
        if value.is_finite() {
            // A branch that is foreseen does not delay the next step, as a minimum would.
            match self.limits {
                Some([low, high]) if value < low || value > high => {
                    signals[offset + row] = value.clamp(low, high)
                }
                _ => signals[offset + row] = value,
            }
            return true;
        }
        let mut offsets = self.factors.iter().chain(&self.loads);
        let reads_gap = offsets.any(|offset| signals[offset.wrapping_add(row)].is_nan());
        signals[offset + row] = f64::NAN;
        reads_gap
    }

    #[inline(always)]
    fn evaluate(&mut self, signals: &[f64], row: usize) -> f64 {
        let read = |offset: &usize| signals[offset.wrapping_add(row)];
        let (mut sum, mut rest) = (0.0, &self.factors[..]);
        for &(coefficient, degree) in &self.monomials {
            let factors;
            (factors, rest) = rest.split_at(degree);
            // Each step waits for the last, so even a product with 1 would slow the run.
            sum += coefficient
                * match factors {
                    [] => 1.0,
                    [a] => read(a),
                    [a, b] => read(a) * read(b),
                    [a, others @ ..] => others.iter().fold(read(a), |all, next| all * read(next)),
                };
        }
        if !self.coefficients.is_empty() {
            let loads = &self.loads;
            self.program
                .run(&mut self.slots, 1, 1, |variable, out| out[0] = read(&loads[variable]));
            sum += self.coefficients.iter().zip(&self.slots).map(|(a, b)| a * b).sum::<f64>();
        }
        sum
    }
}

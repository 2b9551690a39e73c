//! Terms bound to raw columns, with the fast functions. Columns are read where they lie, and what is
//! the same on every row is computed once.

use std::ops::Range;

use sr_model::internal::{
    Binary, Operation, Program, Term, Unary, apply_binary, apply_unary, dot, fast_power,
    fast_unary, vectorized,
};

use super::raw::{Mixing, RawColumns, blocks};
use crate::linalg::Matrix;

/// Where the values of a program's slot are.
#[derive(Clone, Copy)]
enum Place {
    Slot(usize),
    Column(usize),
    Scalar(usize),
}

/// A number for all rows. Operands are earlier ones.
enum Scalar {
    Constant(f64),
    Parameter(usize),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
}

/// What fills a slot.
enum Step {
    Copy(Place),
    Unary(Unary, Place),
    Binary(Binary, Place, Place),
}

pub(crate) struct Evaluator {
    scalars: Vec<Scalar>,
    steps: Vec<(usize, Step)>,
    slots: usize,
    terms: usize,
    /// The terms from here on are derivatives, which count as zero where they are not finite, as
    /// that of `x^p` is at x = 0.
    first_derivative: usize,
}

/// Terms on some rows.
#[derive(Default)]
pub(crate) struct Block {
    slots: Matrix,
    rows: usize,
    scalars: Vec<f64>,
    mixed: Vec<f64>,
}

impl Block {
    #[inline(always)]
    pub(crate) fn column(&self, term: usize) -> &[f64] {
        &self.slots.column(term)[..self.rows]
    }

    pub(crate) fn scale(&mut self, term: usize, factor: f64) {
        self.slots.column_mut(term).iter_mut().for_each(|value| *value *= factor);
    }
}

impl Evaluator {
    /// A bare name among `parameters` is an open parameter. Every other variable is in `raw`.
    pub(crate) fn new(raw: &RawColumns, terms: &[&Term], parameters: &[&str]) -> Self {
        let (program, count) = (Program::new(terms), terms.len());
        let (mut scalars, mut steps) = (Vec::new(), Vec::with_capacity(program.slots()));
        let mut places: Vec<Place> = (0..program.slots()).map(Place::Slot).collect();
        let mut scalar = |scalar: Scalar| {
            scalars.push(scalar);
            Place::Scalar(scalars.len() - 1)
        };
        for &(slot, operation) in program.steps() {
            places[slot] = match operation {
                Operation::Constant(bits) => scalar(Scalar::Constant(f64::from_bits(bits))),
                Operation::Load(variable) => {
                    let variable = &program.variables()[variable];
                    match parameters.iter().position(|name| *name == variable.column()) {
                        Some(open) => scalar(Scalar::Parameter(open)),
                        None => raw
                            .place(variable)
                            .map_or_else(|| scalar(Scalar::Constant(f64::NAN)), Place::Column),
                    }
                }
                Operation::Copy(source) => places[source],
                Operation::Unary(function, x) => match places[x] {
                    Place::Scalar(x) => scalar(Scalar::Unary(function, x)),
                    x => {
                        steps.push((slot, Step::Unary(function, x)));
                        continue;
                    }
                },
                Operation::Binary(function, a, b) => match (places[a], places[b]) {
                    (Place::Scalar(a), Place::Scalar(b)) => scalar(Scalar::Binary(function, a, b)),
                    _ => {
                        let [a, b] = [a, b].map(|operand| match places[operand] {
                            Place::Scalar(_) if !is_arithmetic(function) => {
                                steps.push((operand, Step::Copy(places[operand])));
                                Place::Slot(operand)
                            }
                            place => place,
                        });
                        steps.push((slot, Step::Binary(function, a, b)));
                        continue;
                    }
                },
            };
            steps.extend((slot < count).then_some((slot, Step::Copy(places[slot]))));
        }
        Self { scalars, steps, slots: program.slots(), terms: count, first_derivative: count }
    }

    pub(crate) fn with_derivatives_from(self, first_derivative: usize) -> Self {
        Self { first_derivative, ..self }
    }

    /// The operations on one sample.
    pub(crate) fn operations(&self) -> usize {
        self.slots
    }

    /// Evaluates the terms on `rows`, with these values of the open parameters.
    pub(crate) fn fill(
        &self,
        raw: &RawColumns,
        parameters: &[f64],
        rows: Range<usize>,
        block: &mut Block,
    ) {
        block.rows = rows.len();
        let (samples, Block { slots, scalars, mixed, .. }) = (raw.samples(rows.clone()), block);
        slots.reuse(samples.len().max(rows.len()), self.slots);
        scalars.clear();
        for scalar in &self.scalars {
            scalars.push(match *scalar {
                Scalar::Constant(value) => value,
                Scalar::Parameter(open) => parameters[open],
                Scalar::Unary(function, x) => function.apply(scalars[x]),
                Scalar::Binary(function, a, b) => function.apply(scalars[a], scalars[b]),
            });
        }
        vectorized(
            #[inline(always)]
            || {
                self.run(raw, scalars, samples.clone(), slots);
                for term in 0..self.terms {
                    let values = slots.column_mut(term);
                    if term >= self.first_derivative {
                        values.iter_mut().for_each(|x| *x = if x.is_finite() { *x } else { 0.0 });
                    }
                    match &raw.mixing {
                        Mixing::Plain => {}
                        Mixing::Weighted(roots) => {
                            values.iter_mut().zip(&roots[rows.clone()]).for_each(|(x, w)| *x *= w);
                        }
                        Mixing::Windows(windows) => {
                            mixed.clear();
                            mixed.extend(windows[rows.clone()].iter().map(|(first, weights)| {
                                dot(weights, &values[first - samples.start..])
                            }));
                            values[..rows.len()].copy_from_slice(mixed);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn run(&self, raw: &RawColumns, scalars: &[f64], samples: Range<usize>, slots: &mut Matrix) {
        let (stride, count, slots) = (slots.stride(), samples.len(), slots.values_mut());
        for &(slot, ref step) in &self.steps {
            let (before, rest) = slots.split_at_mut(slot * stride);
            let (target, after) = rest.split_at_mut(stride);
            let out = &mut target[..count];
            let values = |place: Place| match place {
                Place::Slot(other) if other < slot => &before[other * stride..][..count],
                Place::Slot(other) => &after[(other - slot - 1) * stride..][..count],
                Place::Column(column) => &raw.values[column][samples.clone()],
                Place::Scalar(scalar) => &scalars[scalar..=scalar],
            };
            match *step {
                Step::Copy(Place::Scalar(scalar)) => out.fill(scalars[scalar]),
                Step::Copy(source) => out.copy_from_slice(values(source)),
                Step::Unary(function, x) => {
                    if !fast_unary(function, out, values(x)) {
                        apply_unary(function, out, values(x));
                    }
                }
                Step::Binary(function, Place::Scalar(a), b) => {
                    with_scalar::<true>(function, out, scalars[a], values(b));
                }
                Step::Binary(function, a, Place::Scalar(b)) => {
                    with_scalar::<false>(function, out, scalars[b], values(a));
                }
                Step::Binary(Binary::Pow, a, b) => fast_power(out, values(a), values(b)),
                Step::Binary(function, a, b) => apply_binary(function, out, values(a), values(b)),
            }
        }
    }
}

fn is_arithmetic(function: Binary) -> bool {
    matches!(function, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)
}

/// An arithmetic `function` of `scalar` and each of `values`.
#[inline(always)]
fn with_scalar<const IS_LEFT: bool>(
    function: Binary,
    out: &mut [f64],
    scalar: f64,
    values: &[f64],
) {
    // Each gets a loop of its own, which vectorises.
    macro_rules! by {
        ($operator:tt) => {
            for (out, &x) in out.iter_mut().zip(values) {
                *out = if IS_LEFT { scalar $operator x } else { x $operator scalar };
            }
        };
    }
    match function {
        Binary::Add => by!(+),
        Binary::Sub => by!(-),
        Binary::Mul => by!(*),
        _ => by!(/),
    }
}

impl RawColumns {
    /// `terms` on every row. They have no open parameters.
    pub(crate) fn evaluate(&self, terms: &[Term]) -> Matrix {
        let evaluator = Evaluator::new(self, &terms.iter().collect::<Vec<_>>(), &[]);
        let (mut all, mut block) = (Matrix::zeros(self.rows, terms.len()), Block::default());
        for rows in blocks(0..self.rows) {
            evaluator.fill(self, &[], rows.clone(), &mut block);
            for term in 0..terms.len() {
                all.column_mut(term)[rows.clone()].copy_from_slice(block.column(term));
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use sr_model::internal::{Variable, parse};

    #[test]
    fn columns_and_scalars_may_stand_in_any_place() {
        type Truth = fn(f64, f64) -> f64;
        let cases: [(&str, Truth); 10] = [
            ("p", |_, p| p),
            ("x", |x, _| x),
            ("x", |x, _| x),
            ("2*sin(p)", |_, p| 2.0 * p.sin()),
            ("x^p+p^x", |x, p| x.powf(p) + p.powf(x)),
            ("(p-x)/(x-p/2)", |x, p| (p - x) / (x - p / 2.0)),
            ("x/p+p/x", |x, p| x / p + p / x),
            ("max(2*sin(p),x)", |x, p| (2.0 * p.sin()).max(x)),
            ("x*exp(-p/x)", |x, p| x * (-p / x).exp()),
            ("x*exp(-p/x)", |x, p| x * (-p / x).exp()),
        ];
        let (x, variables) = (vec![0.3, 1.1, 2.9, 4.0], vec![Variable::Column("x".into())]);
        let raw = RawColumns { variables, values: vec![x.clone()], rows: 4, mixing: Mixing::Plain };
        let terms = cases.map(|(text, _)| parse(text, false).unwrap());
        let mut block = Block::default();
        Evaluator::new(&raw, &terms.each_ref(), &["p"]).fill(&raw, &[1.7], 1..4, &mut block);
        for (term, (text, truth)) in cases.into_iter().enumerate() {
            for (value, &x) in block.column(term).iter().zip(&x[1..]) {
                assert!((value / truth(x, 1.7) - 1.0).abs() < 1e-14, "{text} at {x}");
            }
        }
    }
}

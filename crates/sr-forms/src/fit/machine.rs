//! Evaluates a program on all points at once, and its Jacobian in reverse mode.

use sr_model::internal::Unary;

use super::program::{Instruction, Operation, Program};
use super::real::Real;
use super::sample::{LANES, Loss, Sample, lifted};

/// The inner product. Its rounding does not depend on the width of the processor's vectors.
#[inline(always)]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    let mut sums = [T::default(); LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            sums[lane] = a[lane].fma(b[lane], sums[lane]);
        }
    }
    // Without the barrier, the compiler would narrow the loop's vectors to suit the last sums.
    let mut sums = std::hint::black_box(sums);
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    sums[0].into()
}

#[inline(always)]
fn map<T: Real>(out: &mut [T], a: &[T], b: &[T], value: impl Fn(T, T) -> T) {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = value(a, b);
    }
}

#[inline(always)]
fn update<T: Real>(out: &mut [T], a: &[T], b: &[T], value: impl Fn(T, T, T) -> T) {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = value(*out, a, b);
    }
}

/// Adds a·b, summed over the layers, to the rows of `out`.
#[inline(always)]
fn fold<T: Real>(out: &mut [T], multiple: T, a: &[T], b: &[T]) {
    let rows = out.len();
    for (a, b) in a.chunks_exact(rows).zip(b.chunks_exact(rows)) {
        update(out, a, b, |sum, a, b| (multiple * a).fma(b, sum));
    }
}

/// Room for evaluating any program. It only grows.
#[derive(Default)]
pub(crate) struct Machine<T> {
    values: Vec<T>,
    adjoints: Vec<T>,
    /// A column for each unknown. Those of the outer coefficients come first.
    jacobian: Vec<T>,
    /// The outer products on the rows.
    products: Vec<T>,
    pub(crate) residual: Vec<T>,
    /// The derivative of each residual by the row's value.
    slopes: Vec<T>,
    fitted: Vec<T>,
    rows: usize,
    points: usize,
}

fn constant<T: Real>(instruction: &Instruction, unknowns: &[f64]) -> T {
    T::of(instruction.multiple * instruction.unknown.map_or(1.0, |at| unknowns[usize::from(at)]))
}

impl<T: Real> Machine<T> {
    pub(crate) fn prepare(&mut self, program: &Program, sample: &Sample) {
        (self.rows, self.points) = (sample.rows, sample.points());
        let lengths = [
            (&mut self.values, program.code.len() * self.points),
            (&mut self.adjoints, program.code.len() * self.points),
            (&mut self.jacobian, program.unknowns.len() * self.rows),
            (&mut self.products, program.outputs.len() * self.rows),
        ];
        for (room, length) in lengths {
            room.resize(length.max(room.len()), T::default());
        }
        for room in [&mut self.residual, &mut self.slopes, &mut self.fitted] {
            room.resize(self.rows, T::default());
        }
    }

    #[inline(always)]
    pub(crate) fn column(&self, unknown: usize) -> &[T] {
        &self.jacobian[unknown * self.rows..][..self.rows]
    }

    #[inline(always)]
    pub(crate) fn product(&self, output: usize) -> &[T] {
        &self.products[output * self.rows..][..self.rows]
    }

    /// The values on the points of an input, or of an instruction that has run.
    pub(crate) fn operand<'a>(
        &'a self,
        program: &Program,
        sample: &'a Sample,
        operand: u16,
    ) -> &'a [T] {
        read(&T::numbers(sample).inputs, &self.values, program, self.points, operand)
    }

    /// Evaluates the outer products. What depends on no unknown is done only if it `is_first`.
    #[inline(always)]
    pub(crate) fn forward(
        &mut self,
        program: &Program,
        sample: &Sample,
        unknowns: &[f64],
        is_first: bool,
    ) {
        let (numbers, points) = (T::numbers(sample), self.points);
        for (at, instruction) in program.code.iter().enumerate() {
            if !instruction.varies && !is_first {
                continue;
            }
            let (earlier, rest) = self.values.split_at_mut(at * points);
            let [a, b] = instruction.operands;
            let a = read(&numbers.inputs, earlier, program, points, a);
            let b = read(&numbers.inputs, earlier, program, points, b);
            let (out, c) = (&mut rest[..points], constant::<T>(instruction, unknowns));
            match instruction.operation {
                Operation::Scale => map(out, a, a, |a, _| c * a),
                Operation::AddScaled => map(out, a, b, |a, b| c.fma(a, b)),
                Operation::Multiply => map(out, a, b, |a, b| a * b),
                Operation::Divide => map(out, a, b, |a, b| a / b),
                Operation::Power(power) => {
                    map(out, a, a, |a, _| a * a);
                    for _ in 2..power {
                        update(out, a, a, |value, a, _| value * a);
                    }
                }
                Operation::Call(function) => T::apply(function, out, a),
                // The product with 0 keeps an undefined argument from being hidden.
                Operation::Min => {
                    map(out, a, b, |a, b| if a < b { a } else { b + a * T::default() })
                }
                Operation::Max => {
                    map(out, a, b, |a, b| if a > b { a } else { b + a * T::default() })
                }
            }
        }
        for (out, &output) in self.products.chunks_exact_mut(self.rows).zip(&program.outputs) {
            out.fill(T::default());
            fold(
                out,
                T::of(1.0),
                read(&numbers.inputs, &self.values, program, points, output),
                &numbers.weights,
            );
        }
    }

    /// Sets the residuals for these outer `coefficients`, and returns their sum of squares.
    #[inline(always)]
    pub(crate) fn measure(&mut self, sample: &Sample, coefficients: &[f64]) -> f64 {
        let numbers = T::numbers(sample);
        self.fitted.fill(T::default());
        for (product, &coefficient) in self.products.chunks_exact(self.rows).zip(coefficients) {
            let coefficient = T::of(coefficient);
            update(&mut self.fitted, product, product, |sum, value, _| coefficient.fma(value, sum));
        }
        if sample.loss == Loss::Absolute {
            map(&mut self.residual, &numbers.target, &self.fitted, |y, f| y - f);
        } else {
            map(&mut self.slopes, &self.fitted, &numbers.floors, |f, floor| f.fma(f, floor).root());
            update(&mut self.fitted, &numbers.floors, &self.slopes, lifted);
            update(&mut self.fitted, &numbers.lifted, &numbers.lifted, |f, y, _| y / f);
            T::apply(Unary::Log, &mut self.residual, &self.fitted);
            self.slopes.iter_mut().for_each(|slope| *slope = T::of(1.0) / *slope);
        }
        let rss = dot(&self.residual, &self.residual);
        if rss.is_nan() { f64::INFINITY } else { rss }
    }

    /// Fills the Jacobian's columns of the outer coefficients, at the last measure.
    #[inline(always)]
    pub(crate) fn differentiate_outer(&mut self, sample: &Sample, outputs: usize) {
        let pairs =
            self.jacobian.chunks_exact_mut(self.rows).zip(self.products.chunks_exact(self.rows));
        for (column, product) in pairs.take(outputs) {
            match sample.loss {
                Loss::Absolute => map(column, product, product, |value, _| value),
                Loss::Relative => map(column, product, &self.slopes, |value, slope| value * slope),
            }
        }
    }

    /// Fills the whole Jacobian.
    #[inline(always)]
    pub(crate) fn differentiate(&mut self, program: &Program, sample: &Sample, unknowns: &[f64]) {
        let (numbers, rows, points) = (T::numbers(sample), self.rows, self.points);
        let varying = |operand: u16| {
            usize::from(operand).checked_sub(program.inputs).filter(|&at| program.code[at].varies)
        };
        self.differentiate_outer(sample, program.outputs.len());
        self.jacobian[program.outputs.len() * rows..unknowns.len() * rows].fill(T::default());
        for (&output, &coefficient) in program.outputs.iter().zip(unknowns) {
            let (Some(at), coefficient) = (varying(output), T::of(coefficient)) else { continue };
            let layers = self.adjoints[at * points..][..points].chunks_exact_mut(rows);
            for (out, weights) in layers.zip(numbers.weights.chunks_exact(rows)) {
                match sample.loss {
                    Loss::Absolute => map(out, weights, weights, |weight, _| coefficient * weight),
                    Loss::Relative => map(out, weights, &self.slopes, |weight, slope| {
                        coefficient * weight * slope
                    }),
                }
            }
        }
        for (at, instruction) in
            program.code.iter().enumerate().rev().filter(|(_, instruction)| instruction.varies)
        {
            let (earlier, rest) = self.adjoints.split_at_mut(at * points);
            let (adjoint, result) = (&rest[..points], &self.values[at * points..][..points]);
            let a = read(&numbers.inputs, &self.values, program, points, instruction.operands[0]);
            let b = read(&numbers.inputs, &self.values, program, points, instruction.operands[1]);
            if let Some(unknown) = instruction.unknown {
                let column = &mut self.jacobian[usize::from(unknown) * rows..][..rows];
                fold(column, T::of(instruction.multiple), adjoint, a);
            }
            let (zero, c) = (T::default(), constant::<T>(instruction, unknowns));
            if let Some(place) = varying(instruction.operands[0]) {
                let out = &mut earlier[place * points..][..points];
                match instruction.operation {
                    Operation::Scale | Operation::AddScaled => {
                        map(out, adjoint, adjoint, |up, _| c * up)
                    }
                    Operation::Multiply => map(out, adjoint, b, |up, b| up * b),
                    Operation::Divide => map(out, adjoint, b, |up, b| up / b),
                    Operation::Power(power) => {
                        let factor = T::of(f64::from(power));
                        map(out, adjoint, a, |up, a| factor * up * a);
                        for _ in 2..power {
                            update(out, a, a, |value, a, _| value * a);
                        }
                    }
                    Operation::Call(function) => {
                        derivative(function, out, a, result);
                        update(out, adjoint, adjoint, |slope, up, _| slope * up);
                    }
                    Operation::Min | Operation::Max => {
                        map(
                            out,
                            a,
                            result,
                            |a, result| if a == result { T::of(1.0) } else { zero },
                        );
                        update(out, adjoint, adjoint, |slope, up, _| slope * up);
                    }
                }
            }
            if let Some(place) = varying(instruction.operands[1]) {
                let out = &mut earlier[place * points..][..points];
                map(out, adjoint, adjoint, |up, _| up);
                match instruction.operation {
                    Operation::Multiply => update(out, a, a, |up, a, _| up * a),
                    Operation::Divide => update(out, result, b, |up, result, b| -up * result / b),
                    Operation::Min | Operation::Max => {
                        update(out, a, result, |up, a, result| if a == result { zero } else { up })
                    }
                    _ => {}
                }
            }
        }
    }
}

#[inline(always)]
fn read<'a, T>(
    inputs: &'a [T],
    values: &'a [T],
    program: &Program,
    points: usize,
    operand: u16,
) -> &'a [T] {
    match usize::from(operand).checked_sub(program.inputs) {
        Some(at) => &values[at * points..][..points],
        None => &inputs[usize::from(operand) * points..][..points],
    }
}

/// The derivative of `function` at `x`, where its value is `y`.
#[inline(always)]
fn derivative<T: Real>(function: Unary, out: &mut [T], x: &[T], y: &[T]) {
    let (zero, one) = (T::default(), T::of(1.0));
    let companion = match function {
        Unary::Sin => Some(Unary::Cos),
        Unary::Cos => Some(Unary::Sin),
        Unary::Sinh => Some(Unary::Cosh),
        Unary::Cosh => Some(Unary::Sinh),
        _ => None,
    };
    if let Some(companion) = companion {
        T::apply(companion, out, x);
    }
    match function {
        Unary::Sin | Unary::Sinh | Unary::Cosh => {}
        Unary::Cos => update(out, x, x, |sine, _, _| -sine),
        Unary::Neg => out.fill(-one),
        Unary::Sign | Unary::Rint => out.fill(zero),
        Unary::Abs => map(out, x, y, |x, _| if x < zero { -one } else { one }),
        Unary::Sqrt => map(out, x, y, |_, y| if y > zero { T::of(0.5) / y } else { zero }),
        Unary::Cbrt => map(out, x, y, |_, y| one / (T::of(3.0) * y * y)),
        Unary::Log => map(out, x, y, |x, _| one / x),
        Unary::Log10 => map(out, x, y, |x, _| T::of(std::f64::consts::LOG10_E) / x),
        Unary::Exp => map(out, x, y, |_, y| y),
        Unary::Tan => map(out, x, y, |_, y| y.fma(y, one)),
        Unary::Tanh => map(out, x, y, |_, y| y.fma(-y, one)),
        Unary::Asin => map(out, x, y, |x, _| one / x.fma(-x, one).root()),
        Unary::Acos => map(out, x, y, |x, _| -one / x.fma(-x, one).root()),
        Unary::Atan => map(out, x, y, |x, _| one / x.fma(x, one)),
        Unary::Erf => {
            for (out, x) in out.chunks_exact_mut(LANES).zip(x.as_chunks::<LANES>().0) {
                T::apply(Unary::Exp, out, &x.map(|x| -x * x));
            }
            update(out, x, x, |bell, _, _| T::of(std::f64::consts::FRAC_2_SQRT_PI) * bell);
        }
    }
}

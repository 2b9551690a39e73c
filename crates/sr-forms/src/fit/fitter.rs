//! Levenberg–Marquardt on a form's constants, with the outer coefficients solved for at each step.

use sr_model::internal::vectorized;

use super::machine::{Machine, dot};
use super::program::{MOST_UNKNOWNS, Program};
use super::real::Real;
use super::sample::{Loss, Sample};

const FIRST_DAMPING: f64 = 1e-3;
/// Past this, no step is left to try.
const LAST_DAMPING: f64 = 1e3;

type Vector = [f64; MOST_UNKNOWNS];

/// JᵀJ, of which the lower triangle is kept, and Jᵀr.
struct Normal {
    matrix: [Vector; MOST_UNKNOWNS],
    gradient: Vector,
    size: usize,
}

impl Default for Normal {
    fn default() -> Self {
        Self {
            matrix: [[0.0; MOST_UNKNOWNS]; MOST_UNKNOWNS],
            gradient: [0.0; MOST_UNKNOWNS],
            size: 0,
        }
    }
}

impl Normal {
    #[inline(always)]
    fn form<'a, T: Real + 'a>(
        &mut self,
        size: usize,
        column: impl Fn(usize) -> &'a [T],
        residual: &[T],
    ) {
        self.size = size;
        for row in 0..size {
            self.gradient[row] = dot(column(row), residual);
            for other in 0..=row {
                self.matrix[row][other] = dot(column(row), column(other));
            }
        }
    }

    /// The step with each diagonal entry raised by its share `damping`, by LDLᵀ in `factor`. An
    /// unknown that has no effect of its own stays where it is.
    #[inline(always)]
    fn solve(
        &self,
        damping: impl Fn(usize) -> f64,
        factor: &mut [Vector; MOST_UNKNOWNS],
    ) -> Vector {
        let (mut step, mut inverses, mut scaled) =
            (self.gradient, [0.0; MOST_UNKNOWNS], [0.0; MOST_UNKNOWNS]);
        for row in 0..self.size {
            let mut pivot = self.matrix[row][row] * (1.0 + damping(row));
            for column in 0..row {
                let earlier = factor[column][..column].iter().zip(&scaled);
                scaled[column] =
                    earlier.fold(self.matrix[row][column], |rest, (a, b)| a.mul_add(-b, rest));
                factor[row][column] = scaled[column] * inverses[column];
                pivot -= factor[row][column] * scaled[column];
                step[row] -= factor[row][column] * step[column];
            }
            if pivot > 0.0 && pivot.is_finite() {
                inverses[row] = pivot.recip();
            } else {
                factor[row][..row].fill(0.0);
                step[row] = 0.0;
            }
        }
        for row in (0..self.size).rev() {
            let later = (row + 1..self.size).map(|other| factor[other][row] * step[other]);
            step[row] = step[row] * inverses[row] - later.sum::<f64>();
        }
        step
    }
}

/// Fits one form after another without allocating.
#[derive(Default)]
pub struct Fitter<T> {
    machine: Machine<T>,
    outer: Normal,
    whole: Normal,
    factor: [Vector; MOST_UNKNOWNS],
}

impl<T: Real> Fitter<T> {
    /// Moves the unknowns of `program` downhill, in at most so many `evaluations`, and sets its RSS.
    pub fn fit(&mut self, program: &mut Program, sample: &Sample, evaluations: u32) {
        vectorized(
            #[inline(always)]
            || self.descend(program, sample, evaluations),
        );
    }

    /// The machine at the unknowns of `program`, with its residuals and perhaps its Jacobian.
    pub(crate) fn evaluate(
        &mut self,
        program: &Program,
        sample: &Sample,
        differentiates: bool,
    ) -> &Machine<T> {
        vectorized(
            #[inline(always)]
            || {
                self.machine.prepare(program, sample);
                self.machine.forward(program, sample, &program.unknowns, true);
                self.machine.measure(sample, &program.unknowns[..program.outputs.len()]);
                if differentiates {
                    self.machine.differentiate(program, sample, &program.unknowns);
                }
            },
        );
        &self.machine
    }

    #[inline(always)]
    fn descend(&mut self, program: &mut Program, sample: &Sample, evaluations: u32) {
        let (outer, count) = (program.outputs.len(), program.unknowns.len());
        let is_linear = count == outer && sample.loss == Loss::Absolute;
        let (mut trial, mut damping, mut rss) =
            ([0.0; MOST_UNKNOWNS], FIRST_DAMPING, f64::INFINITY);
        let tolerance = if program.bar.is_finite() { 2e-3 } else { 1e-7 };
        trial[..count].copy_from_slice(&program.unknowns);
        self.machine.prepare(program, sample);
        for evaluation in 1..=evaluations {
            program.evaluations += 1;
            self.machine.forward(program, sample, &trial, evaluation == 1);
            let next = self.solve_outer(sample, &mut trial[..outer], evaluation == 1);
            if next < rss {
                let (gain, distance) = ((rss / next).ln(), (next / program.bar).ln());
                // Gains mostly shrink, so what many more such steps cannot reach is out of reach.
                let is_hopeless = evaluation > 2
                    && distance > gain * f64::from(evaluations - evaluation).min(10.0);
                let has_converged = gain < tolerance && damping <= FIRST_DAMPING;
                rss = next;
                program.unknowns.copy_from_slice(&trial[..count]);
                if is_hopeless
                    || has_converged
                    || rss < T::FLOOR * sample.total
                    || (is_linear && program.bar.is_finite())
                {
                    break;
                }
                damping =
                    if evaluation == 1 { damping } else { (damping / 8.0).max(T::LEAST_DAMPING) };
                self.machine.differentiate(program, sample, &trial[..count]);
                self.whole.form(
                    count,
                    |unknown| self.machine.column(unknown),
                    &self.machine.residual,
                );
            } else if evaluation == 1 || damping > LAST_DAMPING || next < rss * (1.0 + tolerance) {
                break;
            } else {
                damping = (damping * 10.0).max(damping.sqrt() / 30.0);
            }
            let damping = |unknown: usize| if unknown < outer { T::LEAST_DAMPING } else { damping };
            let step = self.whole.solve(damping, &mut self.factor);
            for (at, value) in program.unknowns.iter().enumerate() {
                trial[at] = value + step[at];
            }
            if outer == 1 && sample.loss == Loss::Relative {
                trial[0] = program.unknowns[0] * (step[0] / program.unknowns[0]).exp();
            }
        }
        program.rss = rss;
    }

    /// Improves the outer `coefficients`, and returns the RSS there. The machine is left at them.
    #[inline(always)]
    fn solve_outer(&mut self, sample: &Sample, coefficients: &mut [f64], is_first: bool) -> f64 {
        let (machine, count) = (&mut self.machine, coefficients.len());
        let (mut rss, mut other) = (f64::INFINITY, [0.0; MOST_UNKNOWNS]);
        // Under a relative loss, least squares on the weighted rows are only a second start.
        let starts_afresh = sample.loss == Loss::Absolute || is_first;
        for round in usize::from(!starts_afresh)..2 {
            if round == 0 {
                self.outer.form(
                    count,
                    |output| machine.product(output),
                    &T::numbers(sample).target,
                );
                other = self.outer.solve(|_| T::LEAST_DAMPING, &mut self.factor);
                rss = machine.measure(sample, &other[..count]);
                if sample.loss == Loss::Absolute {
                    coefficients.copy_from_slice(&other[..count]);
                    // The normal equations lose digits that matter only to a close fit.
                    if rss > 1e8 * T::FLOOR * sample.total && count < 3 {
                        return rss;
                    }
                }
                continue;
            }
            if sample.loss == Loss::Relative {
                let given = machine.measure(sample, coefficients);
                if rss < given {
                    coefficients.copy_from_slice(&other[..count]);
                    machine.measure(sample, coefficients);
                }
                rss = rss.min(given);
            }
            if rss.is_infinite() {
                return rss;
            }
            machine.differentiate_outer(sample, count);
            self.outer.form(count, |output| machine.column(output), &machine.residual);
            let step = self.outer.solve(|_| T::LEAST_DAMPING, &mut self.factor);
            let promise: f64 =
                step.iter().zip(&self.outer.gradient[..count]).map(|(a, b)| a * b).sum();
            if promise < 1e-3 * rss {
                return rss;
            }
            for (at, value) in coefficients.iter().enumerate() {
                other[at] = if count == 1 && sample.loss == Loss::Relative {
                    value * (step[0] / value).exp()
                } else {
                    value + step[at]
                };
            }
        }
        let next = machine.measure(sample, &other[..count]);
        if next < rss {
            coefficients.copy_from_slice(&other[..count]);
            return next;
        }
        machine.measure(sample, coefficients)
    }
}

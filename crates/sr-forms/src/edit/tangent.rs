//! What a small addition to a form would gain, to first order: a score test for each candidate.

use fastrand::Rng;
use sr_model::internal::{Unary, vectorized};

use crate::data::{Data, Domain};
use crate::fit::{Fitter, Program, Real, Sample, dot};
use crate::form::{Factor, Product, Sum, fixed, free};

/// The most times that a climb changes its monomial.
const MOST_MOVES: usize = 5;
/// The most frequencies in one spectrum.
const MOST_FREQUENCIES: usize = 96;

/// A form's residual and Jacobian, and how they answer to an addition at one place.
#[derive(Default)]
pub(crate) struct Tangent {
    fitter: Fitter<f32>,
    /// Orthonormal columns that span the Jacobian.
    basis: Vec<f32>,
    /// What they leave of the residual.
    residual: Vec<f32>,
    /// The change of each row under the addition of 1.
    response: Vec<f32>,
    /// The same under the addition of the present monomial, and of its neighbour.
    present: Vec<f32>,
    trial: Vec<f32>,
    /// The counted work so far.
    pub(crate) work: f64,
}

/// The fall in RSS, and the coefficient that gives it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gain {
    pub(crate) squares: f64,
    pub(crate) coefficient: f64,
}

#[inline(always)]
fn remove_projections(vector: &mut [f32], basis: &[f32]) {
    for direction in basis.chunks_exact(vector.len()) {
        let length = dot(direction, vector) as f32;
        vector.iter_mut().zip(direction).for_each(|(value, along)| *value -= length * along);
    }
}

#[inline(always)]
fn gain(vector: &[f32], basis: &[f32], residual: &[f32]) -> Gain {
    let (whole, product) = (dot(vector, vector), dot(vector, residual));
    let mut rest = whole;
    for direction in basis.chunks_exact(vector.len()) {
        rest -= dot(direction, vector).powi(2);
    }
    let is_new = rest > 2e-6 * whole;
    if is_new {
        Gain { squares: product * product / rest, coefficient: product / rest }
    } else {
        Gain::default()
    }
}

impl Tangent {
    /// `probed` has one free coefficient of 0, which stands for the addition.
    pub(crate) fn place(&mut self, probed: &Sum, data: &Data, sample: &Sample) -> Option<()> {
        let program = Program::new(probed, data.columns())?;
        let probe = program.unknowns.iter().position(|&value| value == 0.0)?;
        let machine = self.fitter.evaluate(&program, sample, true);
        self.work += program.work_of(3, sample.points());
        machine.residual.clone_into(&mut self.residual);
        machine.column(probe).clone_into(&mut self.response);
        self.basis.clear();
        vectorized(
            #[inline(always)]
            || {
                for unknown in (0..program.unknowns.len()).filter(|&unknown| unknown != probe) {
                    machine.column(unknown).clone_into(&mut self.trial);
                    let whole = dot(&self.trial, &self.trial);
                    remove_projections(&mut self.trial, &self.basis);
                    remove_projections(&mut self.trial, &self.basis);
                    let rest = dot(&self.trial, &self.trial);
                    if rest > 1e-9 * whole {
                        let scale = rest.sqrt().recip() as f32;
                        self.basis.extend(self.trial.iter().map(|value| value * scale));
                    }
                }
                remove_projections(&mut self.residual, &self.basis);
                dot(&self.residual, &self.response).is_finite().then_some(())
            },
        )
    }

    fn count_gains(&mut self, count: usize) {
        self.work += (count
            * (self.basis.len() / self.residual.len() + 4)
            * (self.residual.len() + 64)) as f64
            / 20.0;
    }

    /// The best monomial that single changes of an exponent lead to from these `exponents`.
    pub(crate) fn climb(
        &mut self,
        mut exponents: Vec<i32>,
        data: &Data,
        sample: &Sample,
        random: &mut Rng,
    ) -> (Product, Gain) {
        let mut tried = 0;
        let best = vectorized(
            #[inline(always)]
            || {
                self.response.clone_into(&mut self.present);
                for (column, &exponent) in exponents.iter().enumerate() {
                    for _ in 0..exponent.abs() {
                        step(&mut self.trial, &self.present, sample.column(column), exponent);
                        std::mem::swap(&mut self.present, &mut self.trial);
                    }
                }
                let mut best = gain(&self.present, &self.basis, &self.residual);
                // Some climbs stop early, or prize brevity, so that not all end on one summit.
                let (moves, margin) =
                    (random.usize(1..=MOST_MOVES), [1.0, 1.1, 1.4][random.usize(..3)]);
                for _ in 0..moves {
                    let (mut choice, mut record) = (None, best.squares);
                    for (column, &exponent) in exponents.iter().enumerate() {
                        let (least, most) = match data.domains[column] {
                            Domain::Positive => (-3, 3),
                            Domain::Signed
                                if sample.column(column).iter().all(|x| x.abs() > 0.01) =>
                            {
                                (-2, 3)
                            }
                            Domain::Signed | Domain::WithZero => (0, 4),
                            Domain::Indicator => (0, 1),
                        };
                        for change in [1, -1]
                            .into_iter()
                            .filter(|change| (least..=most).contains(&(exponent + change)))
                        {
                            step(&mut self.trial, &self.present, sample.column(column), change);
                            let next = gain(&self.trial, &self.basis, &self.residual);
                            let merit = if change * exponent < 0 {
                                next.squares * margin
                            } else {
                                next.squares / margin
                            };
                            tried += 1;
                            if merit > record {
                                (choice, record) = (Some((column, change, next)), merit);
                            }
                        }
                    }
                    let Some((column, change, next)) = choice else { break };
                    step(&mut self.trial, &self.present, sample.column(column), change);
                    std::mem::swap(&mut self.present, &mut self.trial);
                    (exponents[column], best) = (exponents[column] + change, next);
                }
                best
            },
        );
        self.count_gains(tried);
        let powers = exponents.into_iter().enumerate().filter(|&(_, exponent)| exponent != 0);
        let factors =
            powers.map(|(column, exponent)| Factor::column(column, fixed(f64::from(exponent))));
        (Product::new(free(best.coefficient), factors.collect()), best)
    }

    /// The values of `form` on the rows of `sample`, into `present`.
    fn load(&mut self, form: &Sum, data: &Data, sample: &Sample) -> Option<()> {
        let whole = Sum::from(Product::from(Factor::group(form.clone(), fixed(1.0))));
        let program = Program::new(&whole, data.columns())?;
        let values = self.fitter.evaluate(&program, sample, false).operand(
            &program,
            sample,
            program.outputs[0],
        );
        values[sample.depth / 2 * sample.rows..][..sample.rows].clone_into(&mut self.present);
        self.work += 300.0 + program.work_of(1, sample.points()) / 2.0;
        Some(())
    }

    /// What the addition of a multiple of `product` would gain.
    pub(crate) fn score(&mut self, product: &Product, data: &Data, sample: &Sample) -> Gain {
        let Some(()) = self.load(&product.clone().into(), data, sample) else {
            return Gain::default();
        };
        self.count_gains(1);
        vectorized(
            #[inline(always)]
            || {
                step(&mut self.trial, &self.response, &self.present, 1);
                gain(&self.trial, &self.basis, &self.residual)
            },
        )
    }

    /// The strongest wave a·cos(ω·`argument` + φ) in the residual.
    pub(crate) fn wave(
        &mut self,
        argument: &Sum,
        data: &Data,
        sample: &Sample,
    ) -> Option<(Product, Gain)> {
        self.load(argument, data, sample)?;
        let mut sorted = self.present[..sample.count.min(64)].to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        let span = sorted[sorted.len() * 19 / 20] - sorted[sorted.len() / 20];
        let (spacing, count) = (1.3 / span, MOST_FREQUENCIES.min(sample.count * 2 / 3));
        spacing.is_finite().then_some(())?;
        self.work += (count * 6 * (sample.rows + 64)) as f64 / 32.0;
        let (step, [cosine, sine], energy) = vectorized(
            #[inline(always)]
            || {
                let angles: Vec<f32> = self.present.iter().map(|value| value * spacing).collect();
                let [mut cos, mut sin] = [angles.clone(), angles.clone()];
                f32::apply(Unary::Cos, &mut cos, &angles);
                f32::apply(Unary::Sin, &mut sin, &angles);
                let (mut real, mut imaginary) = (self.response.clone(), vec![0.0; angles.len()]);
                let mut best = (0, [0.0; 2]);
                for step in 1..=count {
                    for (((real, imaginary), cos), sin) in
                        real.iter_mut().zip(&mut imaginary).zip(&cos).zip(&sin)
                    {
                        (*real, *imaginary) =
                            (*real * cos - *imaginary * sin, *real * sin + *imaginary * cos);
                    }
                    let parts = [dot(&real, &self.residual), dot(&imaginary, &self.residual)];
                    let power = |[a, b]: [f64; 2]| a * a + b * b;
                    best = if power(parts) > power(best.1) { (step, parts) } else { best };
                }
                (best.0, best.1, dot(&self.response, &self.response) / 2.0)
            },
        );
        let (amplitude, phase) = (cosine.hypot(sine) / energy, -sine.atan2(cosine));
        let mut argument = argument.clone().scaled(free(step as f64 * f64::from(spacing)));
        // Most phases are whole quarters, which the simplifications then find.
        argument.0.push(Product::constant(free(phase)));
        let wave = Product::new(free(amplitude), vec![Factor::call(Unary::Cos, argument)]);
        Some((wave, Gain { squares: amplitude * amplitude * energy, coefficient: amplitude }))
    }
}

/// Multiplies `values` by `column`, or divides them where the `direction` is negative.
#[inline(always)]
fn step(out: &mut Vec<f32>, values: &[f32], column: &[f32], direction: i32) {
    out.resize(values.len(), 0.0);
    let triples = out.iter_mut().zip(values).zip(column);
    if direction > 0 {
        triples.for_each(|((out, value), x)| *out = value * x);
    } else {
        triples.for_each(|((out, value), x)| *out = value / x);
    }
}

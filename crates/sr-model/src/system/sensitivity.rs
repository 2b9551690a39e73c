//! How the outputs of difference equations move with their constants.

use std::ops::Range;

use super::recurrence::Recurrence;
use crate::model::{Model, variables};
use crate::term::{Program, Term, Variable};

const BLOCK_ROWS: usize = 128;

/// The derivatives of some equations. Their constants are counted together, one equation's after another's.
pub struct Sensitivities<'a> {
    models: &'a [Model],
    /// The derivatives by all constants, and then those of the `feedback`.
    program: Program,
    /// The constants of each equation.
    places: Vec<Range<usize>>,
    /// For each derivative by an earlier output: its equation, that output, and the lag.
    feedback: Vec<[usize; 3]>,
}

impl<'a> Sensitivities<'a> {
    /// In a free run, if it `is_free`, or else one step ahead.
    pub fn new(models: &'a [Model], is_free: bool) -> Self {
        let (mut terms, mut places, mut feedback) = (Vec::<Term>::new(), Vec::new(), Vec::new());
        for model in models {
            let start = terms.len();
            terms.extend(model.jacobian());
            places.push(start..terms.len());
        }
        for (equation, model) in models.iter().enumerate().filter(|_| is_free) {
            let sum = model.sum();
            for variable in variables(std::slice::from_ref(model)) {
                let output = models.iter().position(|other| other.target == variable.column());
                if let Some((output, slope)) =
                    output.and_then(|output| Some((output, sum.slope(variable)?)))
                {
                    feedback.push([equation, output, variable.lag()]);
                    terms.push(slope);
                }
            }
        }
        Self { models, program: Program::new(&Vec::from_iter(&terms)), places, feedback }
    }

    /// The number of constants.
    pub fn width(&self) -> usize {
        self.places.last().map_or(0, |places| places.end)
    }

    /// Along the signals that `recurrence` holds on `rows`, gives `take` each row, output, that output's value and its
    /// derivatives. Nothing moves an output at its limit.
    pub fn trace(
        &self,
        recurrence: &Recurrence,
        rows: Range<usize>,
        mut take: impl FnMut(usize, usize, f64, &[f64]),
    ) {
        let (width, outputs) = (self.width(), self.models.len());
        let memory =
            self.feedback.iter().map(|&[.., lag]| lag + 1).fold(1, usize::max).next_power_of_two();
        let (mut past, mut now) = (vec![0.0; memory * outputs * width], vec![0.0; width]);
        let place = |row: usize, output: usize| ((row & (memory - 1)) * outputs + output) * width;
        let mut block = vec![0.0; self.program.slots() * BLOCK_ROWS];
        let load = |variable: &Variable, start: usize, out: &mut [f64]| {
            out.copy_from_slice(&recurrence.values(variable, start)[..out.len()])
        };
        for start in rows.clone().step_by(BLOCK_ROWS) {
            let count = BLOCK_ROWS.min(rows.end - start);
            self.program.run(&mut block, BLOCK_ROWS, count, |variable, out| {
                load(&self.program.variables()[variable], start, out)
            });
            for (offset, row) in (start..start + count).enumerate() {
                let entry = |term: usize| {
                    Some(block[term * BLOCK_ROWS + offset])
                        .filter(|value| value.is_finite())
                        .unwrap_or(0.0)
                };
                for (output, (model, places)) in self.models.iter().zip(&self.places).enumerate() {
                    now.fill(0.0);
                    places.clone().for_each(|term| now[term] = entry(term));
                    let sum: f64 = model
                        .coefficients
                        .iter()
                        .zip(&now[places.start..])
                        .map(|(a, b)| a * b)
                        .sum();
                    for (term, &[_, source, lag]) in (width..)
                        .zip(&self.feedback)
                        .filter(|(_, [equation, ..])| *equation == output)
                    {
                        let (slope, earlier) =
                            (entry(term), &past[place(row - lag, source)..][..width]);
                        now.iter_mut()
                            .zip(earlier)
                            .for_each(|(now, earlier)| *now += slope * earlier);
                    }
                    let value =
                        model.response.limits.map_or(sum, |[low, high]| sum.clamp(low, high));
                    if value != sum {
                        now.fill(0.0);
                    }
                    past[place(row, output)..][..width].copy_from_slice(&now);
                    take(row, output, value, &now);
                }
            }
        }
    }
}

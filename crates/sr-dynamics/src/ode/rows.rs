//! Terms and slopes on the rows of a scheme.

use std::ops::Range;

use sr_core::internal::{Matrix, RowBlocks};
use sr_model::internal::{Program, Term, Variable, add_scaled, dot, vectorized};

use super::derivative::Design;
use super::samples::Samples;
use super::scheme::{Weighting, Window};

const BLOCK_SAMPLES: usize = 256;

/// Terms, bound to the columns of some samples.
pub(super) struct SampleTerms<'a> {
    samples: &'a Samples,
    program: Program,
    /// The column behind each variable of the program.
    pub(super) columns: Vec<usize>,
}

impl<'a> SampleTerms<'a> {
    pub(super) fn new(samples: &'a Samples, terms: &[Term]) -> Self {
        let program = Program::new(&terms.iter().collect::<Vec<_>>());
        let column = |variable: &Variable| {
            samples.columns.iter().position(|signal| signal.name == variable.column())
        };
        Self { samples, columns: program.variables().iter().filter_map(column).collect(), program }
    }

    /// Calls `visit` with a few samples at a time and the terms on them. `stand_in` replaces the
    /// values of one column.
    fn blocks(
        &self,
        range: Range<usize>,
        stand_in: Option<(usize, &[f64])>,
        mut visit: impl FnMut(Range<usize>, &Matrix),
    ) {
        let mut block = Matrix::zeros(BLOCK_SAMPLES, self.program.slots());
        for start in range.clone().step_by(BLOCK_SAMPLES) {
            let part = start..range.end.min(start + BLOCK_SAMPLES);
            let load = |variable: usize, out: &mut [f64]| {
                let values = match stand_in {
                    Some((column, values)) if column == self.columns[variable] => values,
                    _ => &self.samples.columns[self.columns[variable]].values,
                };
                out.copy_from_slice(&values[part.clone()]);
            };
            vectorized(
                #[inline(always)]
                || self.program.run(block.values_mut(), BLOCK_SAMPLES, part.len(), load),
            );
            visit(part, &block);
        }
    }

    /// Σ coefficient·term at each sample.
    pub(super) fn sum(&self, coefficients: &[f64], stand_in: Option<(usize, &[f64])>) -> Vec<f64> {
        let mut sums = vec![0.0; self.samples.len()];
        self.blocks(0..sums.len(), stand_in, |part, block| {
            for (term, &coefficient) in coefficients.iter().enumerate() {
                add_scaled(&mut sums[part.clone()], coefficient, block.column(term));
            }
        });
        sums
    }
}

/// The means of some terms, then the slopes of some states.
pub(super) struct SchemeRows<'a> {
    rule: &'a Weighting,
    windows: &'a [Window],
    evaluator: SampleTerms<'a>,
    states: Range<usize>,
    /// A power of two for each column, to keep its squares within range.
    scales: Vec<f64>,
}

impl<'a> SchemeRows<'a> {
    pub(super) fn new(
        design: &'a Design,
        windows: &'a [Window],
        terms: &[Term],
        states: Range<usize>,
        scales: Vec<f64>,
    ) -> Self {
        Self {
            rule: &design.scheme.rule,
            windows,
            evaluator: SampleTerms::new(&design.samples, terms),
            states,
            scales,
        }
    }
}

impl RowBlocks for SchemeRows<'_> {
    fn rows(&self) -> usize {
        self.windows.len()
    }

    fn columns(&self) -> usize {
        self.scales.len()
    }

    fn load(&self, start: usize, rows: usize, block: &mut Matrix) {
        let (windows, rule) = (&self.windows[start..][..rows], self.rule);
        let terms = self.columns() - self.states.len();
        block.reset(rows, self.columns());
        let read = windows[0].samples.start..windows[rows - 1].samples.end;
        self.evaluator.blocks(read, None, |part, values| {
            for (row, window) in windows.iter().enumerate() {
                let shared = window.samples.start.max(part.start)..window.samples.end.min(part.end);
                if !shared.is_empty() {
                    let first = window.weights.start + shared.start - window.samples.start;
                    let weights = &rule.mean[first..][..shared.len()];
                    for term in 0..terms {
                        block[(row, term)] +=
                            dot(weights, &values.column(term)[shared.start - part.start..]);
                    }
                }
            }
        });
        for (column, state) in (terms..).zip(&self.evaluator.samples.columns[self.states.clone()]) {
            for (slope, window) in block.column_mut(column).iter_mut().zip(windows) {
                *slope = window.slope(rule, &state.values);
            }
        }
        for (column, scale) in self.scales.iter().enumerate() {
            block.column_mut(column).iter_mut().for_each(|value| *value *= scale);
        }
    }
}

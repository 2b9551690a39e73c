//! Terms and slopes on the rows of a scheme.

use sr_core::internal::{Matrix, RowBlocks, TermRows, blocks};
use sr_model::internal::{Input, Term, Variable, add_scaled, dot};

use super::derivative::Design;
use super::samples::Samples;
use super::scheme::{Weighting, Window};

/// A column, and other values for it.
type StandIn<'a> = Option<(&'a str, &'a [f64])>;

impl Samples {
    fn terms<'a>(&'a self, terms: &[Term], stand_in: StandIn<'a>) -> TermRows<'a> {
        let input = |variable: &Variable| match stand_in {
            Some((column, values)) if column == variable.column() => Input::Numbers(values),
            _ => Input::Numbers(self.values(variable.column()).unwrap_or_default()),
        };
        let terms: Vec<&Term> = terms.iter().collect();
        TermRows::new(&terms, input, self.len(), None, vec![1.0; terms.len()])
    }

    /// Σ coefficient·term at each sample.
    pub(super) fn sum(
        &self,
        terms: &[Term],
        coefficients: &[f64],
        stand_in: StandIn<'_>,
    ) -> Vec<f64> {
        let terms = self.terms(terms, stand_in);
        let (mut sums, mut block) = (vec![0.0; self.len()], Matrix::default());
        for part in blocks(0..self.len()) {
            terms.load(part.start, part.len(), &mut block);
            for (term, &coefficient) in coefficients.iter().enumerate() {
                add_scaled(&mut sums[part.clone()], coefficient, block.column(term));
            }
        }
        sums
    }
}

/// The means of some terms, then the slopes of some states.
pub(super) struct SchemeRows<'a> {
    rule: &'a Weighting,
    windows: &'a [Window],
    terms: TermRows<'a>,
    states: Vec<&'a [f64]>,
    /// A power of two for each column, to keep its squares within range.
    scales: Vec<f64>,
}

impl<'a> SchemeRows<'a> {
    pub(super) fn new(
        design: &'a Design,
        windows: &'a [Window],
        terms: &[Term],
        states: &[String],
        scales: Vec<f64>,
    ) -> Self {
        let terms = design.samples.terms(terms, None);
        let states = states.iter().filter_map(|name| design.samples.left_side(name)).collect();
        Self { rule: &design.scheme.rule, windows, terms, states, scales }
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
        let (terms, mut values) = (self.terms.columns(), Matrix::default());
        block.reset(rows, self.columns());
        for part in blocks(windows[0].samples.start..windows[rows - 1].samples.end) {
            self.terms.load(part.start, part.len(), &mut values);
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
        }
        for (column, state) in (terms..).zip(&self.states) {
            for (slope, window) in block.column_mut(column).iter_mut().zip(windows) {
                *slope = window.slope(rule, state);
            }
        }
        for (column, scale) in self.scales.iter().enumerate() {
            block.column_mut(column).iter_mut().for_each(|value| *value *= scale);
        }
    }
}

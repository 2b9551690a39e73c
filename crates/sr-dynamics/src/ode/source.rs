//! The row source of a differential equation: the slopes of one state beside the means of the terms.

use std::borrow::Cow;
use std::ops::Range;

use sr_core::internal::{HeldRows, Mixing, RowBlocks, RowInfo, RowSource};
use sr_model::Table;
use sr_model::internal::{Input, Span, Term, Variable, range_of};

use super::derivative::Design;
use super::rows::{SampleTerms, SchemeRows};
use super::scheme::Window;

pub(super) struct SlopeRows<'a> {
    table: &'a Table<'a>,
    design: &'a Design,
    state: usize,
    info: RowInfo,
    /// One for each row.
    windows: Cow<'a, [Window]>,
    spans: [Span; 1],
}

impl<'a> SlopeRows<'a> {
    /// All rows of `design`. The outputs of `info` are the states.
    pub(super) fn new(
        table: &'a Table<'a>,
        design: &'a Design,
        info: &RowInfo,
        state: usize,
    ) -> Self {
        let info = RowInfo { target: info.outputs[state].clone(), ..info.clone() };
        let spans = [Span { start: 0, table_row: 0, len: design.samples.len() }];
        Self { table, design, state, info, windows: Cow::Borrowed(&design.scheme.windows), spans }
    }

    fn blocks_with(
        &self,
        terms: &[Term],
        states: Range<usize>,
        scales: Vec<f64>,
    ) -> Box<dyn RowBlocks + '_> {
        Box::new(SchemeRows::new(self.design, &self.windows, terms, states, scales))
    }

    fn signal(&self, column: &str) -> Option<&[f64]> {
        self.design
            .samples
            .columns
            .iter()
            .find(|signal| signal.name == column)
            .map(|signal| &signal.values[..])
    }
}

impl RowSource for SlopeRows<'_> {
    fn info(&self) -> &RowInfo {
        &self.info
    }

    fn range(&self, column: &str) -> Option<[f64; 2]> {
        self.signal(column).map(range_of)
    }

    /// The first sample on which `term` is not finite, or else the first of the row that overflowed.
    fn place_of_fault(&self, term: &Term, row: usize) -> String {
        let (samples, first) = (&self.design.samples, self.windows[row].samples.start);
        let values = SampleTerms::new(samples, std::slice::from_ref(term)).sum(&[1.0], None);
        let fault = values[first..].iter().position(|value| !value.is_finite());
        self.table.row_name(samples.rows[first + fault.unwrap_or(0)])
    }

    fn held(&self) -> Option<&dyn HeldRows> {
        Some(self)
    }
}

impl HeldRows for SlopeRows<'_> {
    fn table(&self) -> &Table<'_> {
        self.table
    }

    fn table_row(&self, row: usize) -> usize {
        self.design.samples.rows[self.windows[row].samples.start]
    }

    fn blocks(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_> {
        self.blocks_with(terms, self.state..self.state + 1, scales)
    }

    fn blocks_of_outputs(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_> {
        self.blocks_with(terms, 0..self.info.outputs.len(), scales)
    }

    fn input(&self, variable: &Variable) -> Input<'_> {
        Input::Numbers(self.signal(variable.column()).unwrap_or_default())
    }

    fn spans(&self) -> &[Span] {
        &self.spans
    }

    fn mixing(&self) -> Mixing {
        let means = &self.design.scheme.rule.mean;
        let weights =
            |window: &Window| (window.samples.start, means[window.weights.clone()].to_vec());
        Mixing::Windows(self.windows.iter().map(weights).collect())
    }

    fn pick(&self, rows: &[u32]) -> Box<dyn HeldRows + '_> {
        let windows = rows.iter().map(|&row| self.windows[row as usize].clone()).collect();
        Box::new(SlopeRows { info: self.info.resampled(rows.len()), windows, ..*self })
    }
}

//! The row source of a differential equation: the slopes of one state beside the means of the terms.

use std::borrow::Cow;

use sr_core::internal::{Blocks, HeldRows, Mixing, RowInfo, RowSource};
use sr_model::Table;
use sr_model::internal::{Input, Span, Term, Variable, range_of};

use super::derivative::Design;
use super::rows::SchemeRows;
use super::scheme::Window;

pub(super) struct SlopeRows<'a> {
    table: &'a Table<'a>,
    design: &'a Design,
    info: RowInfo,
    /// One for each row.
    windows: Cow<'a, [Window]>,
    spans: [Span; 1],
}

impl<'a> SlopeRows<'a> {
    /// All rows of `design`. The target of `info` is the state.
    pub(super) fn new(table: &'a Table<'a>, design: &'a Design, info: RowInfo) -> Self {
        let spans = [Span { start: 0, table_row: 0, len: design.samples.len() }];
        Self { table, design, info, windows: Cow::Borrowed(&design.scheme.windows), spans }
    }
}

impl RowSource for SlopeRows<'_> {
    fn info(&self) -> &RowInfo {
        &self.info
    }

    fn range(&self, column: &str) -> Option<[f64; 2]> {
        self.design.samples.values(column).map(range_of)
    }

    /// The first sample on which `term` is not finite, or else the first of the row that overflowed.
    fn place_of_fault(&self, term: &Term, row: usize) -> String {
        let (samples, first) = (&self.design.samples, self.windows[row].samples.start);
        let values = samples.sum(std::slice::from_ref(term), &[1.0], None);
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

    fn blocks_with(&self, terms: &[Term], states: &[String], scales: Vec<f64>) -> Blocks<'_> {
        Box::new(SchemeRows::new(self.design, &self.windows, terms, states, scales))
    }

    fn input(&self, variable: &Variable) -> Input<'_> {
        Input::Numbers(self.design.samples.values(variable.column()).unwrap_or_default())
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

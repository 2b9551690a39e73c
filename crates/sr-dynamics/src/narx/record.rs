//! The rows of a table on which difference equations are run.

use std::ops::Range;

use sr_core::internal::{HeldRows, Matrix, RowSource, TableRows, absorb};
use sr_model::Table;

/// Runs of rows, each with `history` complete rows before it.
#[derive(Clone)]
pub(super) struct Record<'a> {
    pub(super) table: &'a Table<'a>,
    pub(super) spans: Vec<Range<usize>>,
    pub(super) history: usize,
}

impl<'a> Record<'a> {
    /// The fitted `rows` of `table`.
    pub(super) fn new(table: &'a Table<'a>, rows: &TableRows<'_>) -> Self {
        let spans =
            rows.spans().iter().map(|span| span.table_row..span.table_row + span.len).collect();
        Self { table, spans, history: rows.info().history.unwrap_or(0) }
    }

    pub(super) fn len(&self) -> usize {
        self.spans.iter().map(Range::len).sum()
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = usize> + Clone {
        self.spans.iter().cloned().flatten()
    }

    /// The values of a numeric column on all rows of the table.
    pub(super) fn column(&self, name: &str) -> &'a [f64] {
        self.table.numbers(name).unwrap_or_default()
    }

    /// The same on its own rows.
    pub(super) fn values(&self, name: &str) -> Vec<f64> {
        self.spans.iter().flat_map(|rows| &self.column(name)[rows.clone()]).copied().collect()
    }

    /// Its rows at these `places` among them.
    pub(super) fn part(&self, places: Range<usize>) -> Self {
        let mut passed = 0;
        let cut = |rows: &Range<usize>| {
            let within = |place: usize| rows.start + place.saturating_sub(passed).min(rows.len());
            let kept = within(places.start)..within(places.end);
            passed += rows.len();
            kept
        };
        Self {
            spans: self.spans.iter().map(cut).filter(|rows| !rows.is_empty()).collect(),
            ..*self
        }
    }

    /// The same rows, with a fresh start after every so many `rows`.
    pub(super) fn in_pieces(&self, rows: usize) -> Self {
        let pieces = |span: &Range<usize>| {
            let end = span.end;
            span.clone().step_by(rows).map(move |start| start..(start + rows).min(end))
        };
        Self { spans: self.spans.iter().flat_map(pieces).collect(), ..*self }
    }

    /// Those of its rows that have a longer `history`.
    pub(super) fn with_history(&self, history: usize) -> Self {
        let later =
            |rows: &Range<usize>| rows.start + history.saturating_sub(self.history)..rows.end;
        Self {
            spans: self.spans.iter().map(later).filter(|rows| !rows.is_empty()).collect(),
            history: history.max(self.history),
            ..*self
        }
    }
}

/// The mean of `values`, and their standard deviation.
pub(super) fn moments(values: &[f64]) -> [f64; 2] {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let centred: Vec<f64> = values.iter().map(|value| value - mean).collect();
    [mean, sr_model::internal::norm(&centred) / (values.len() as f64).sqrt()]
}

/// The triangle of a constant and then some `columns`, each of which is standardised.
pub(super) fn triangle_of(columns: impl ExactSizeIterator<Item = Vec<f64>>, rows: usize) -> Matrix {
    let width = columns.len() + 1;
    let (mut block, mut triangle) = (Matrix::zeros(rows, width), Matrix::zeros(width, width));
    block.column_mut(0)[..rows].fill((rows as f64).sqrt().recip());
    for (column, values) in (1..).zip(columns) {
        let [mean, deviation] = moments(&values);
        let unit = Some((deviation * (rows as f64).sqrt()).recip())
            .filter(|unit| unit.is_finite())
            .unwrap_or(0.0);
        block
            .column_mut(column)
            .iter_mut()
            .zip(values)
            .for_each(|(entry, value)| *entry = (value - mean) * unit);
        // A dependent column then explains nothing.
        triangle[(column, column)] = 1e-9;
    }
    absorb(&mut triangle, &mut block);
    triangle
}

//! The least and the greatest value that a fit has seen of a column.

use sr_model::internal::{range_of, widened};

use super::dataset::{Dataset, Ranges, Values};

impl Dataset<'_> {
    pub(crate) fn numbers(&self, column: &str) -> Option<&[f64]> {
        if let Values::Numbers(values) = self.columns.get(column)? { Some(values) } else { None }
    }

    /// That of a numeric column on the fitted rows, and on those that their lags may read.
    pub(crate) fn range(&self, column: &str) -> Option<[f64; 2]> {
        let Some(values) = self.numbers(column) else { return self.ranges.get(column).copied() };
        let Some(lag) = self.max_lag else { return Some(range_of(values)) };
        let read = self.spans.iter().map(|span| span.table_row - lag..span.table_row + span.len);
        read.map(|rows| range_of(&values[rows])).reduce(widened)
    }

    pub(crate) fn all_ranges(&self) -> Ranges {
        self.columns.keys().filter_map(|name| Some((name.clone(), self.range(name)?))).collect()
    }
}

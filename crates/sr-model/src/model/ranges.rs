//! Warnings of predictions outside the range of the fit.

use super::Model;
use crate::diagnostic;
use crate::diagnostic::Diagnostic;
use crate::table::{Table, range_of};
use crate::text::{counted, quoted, significant};

impl Model {
    /// The least and the greatest value that the fit saw in a numeric one of its
    /// [`columns`](Self::columns).
    pub fn range(&self, column: &str) -> Option<(f64, f64)> {
        let place = self.columns().iter().position(|&name| name == column)?;
        self.ranges.get(place).copied()?.map(Into::into)
    }

    /// Says where `values` of `column` lie beyond its range by more than the share `margin` of that.
    pub(crate) fn range_warning(
        &self,
        table: &Table<'_>,
        column: &str,
        values: &[f64],
        margin: f64,
    ) -> Option<Diagnostic> {
        let (low, high) = self.range(column)?;
        let margin = margin * high - margin * low;
        let is_outside = |value: &&f64| **value < low - margin || **value > high + margin;
        // Testing the extremes is much quicker than a search, and nearly always enough.
        range_of(values).iter().find(is_outside)?;
        let first = values.iter().position(|value| is_outside(&value))?;
        Some(diagnostic!(
            Extrapolation,
            "extrapolating: {} leaves the fitted range, {} to {}, in {} (first at {})",
            quoted(column),
            significant(low, 6),
            significant(high, 6),
            counted(values.iter().filter(is_outside).count(), "row"),
            table.row_name(first)
        ))
    }

    /// The same for each column that the table supplies, and that `is_read`.
    pub(crate) fn range_warnings(
        &self,
        table: &Table<'_>,
        is_read: impl Fn(&str) -> bool,
    ) -> Vec<Diagnostic> {
        let warning = |name| self.range_warning(table, name, table.numbers(name).ok()?, 0.0);
        self.columns().into_iter().filter(|name| is_read(name)).filter_map(warning).collect()
    }
}

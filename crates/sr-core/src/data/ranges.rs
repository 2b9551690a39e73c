//! The least and the greatest value that a fit has seen of a column.

use super::dataset::Values;
use super::{Dataset, Ranges};
use crate::linalg::vectorized;

const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

pub(crate) fn widened(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [if b[0] < a[0] { b[0] } else { a[0] }, if b[1] > a[1] { b[1] } else { a[1] }]
}

/// It passes over NaN.
pub(crate) fn range_of(values: &[f64]) -> [f64; 2] {
    let (groups, rest) = values.as_chunks::<16>();
    let ends = vectorized(
        #[inline(always)]
        || {
            let [mut least, mut greatest] = EMPTY.map(|end| [end; 16]);
            for group in groups {
                for (lane, &value) in group.iter().enumerate() {
                    [least[lane], greatest[lane]] =
                        widened([least[lane], greatest[lane]], [value; 2]);
                }
            }
            least.into_iter().zip(greatest)
        },
    );
    ends.map(<[f64; 2]>::from).chain(rest.iter().map(|&value| [value; 2])).fold(EMPTY, widened)
}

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

//! Where an input steps, with or without noise.

use std::ops::Range;

use super::times::{cut, later_rows};
use crate::vector::medians;

/// A step is this many times the median change, which white noise all but never reaches.
const OVER_MEDIAN: f64 = 8.0;
/// A step amid smooth motion is also this many times the changes beside it.
const OVER_NEIGHBOURS: f64 = 3.0;

/// The steps of one input.
#[derive(Default)]
pub struct Steps {
    /// The rows that a step leads to, in rising order.
    pub rows: Vec<usize>,
    /// Whether nothing but noise moves it between them.
    pub rests: bool,
}

impl Steps {
    /// No value within `spans` is missing.
    pub fn find(values: &[f64], times: &[f64], spans: &[Range<usize>]) -> Self {
        let change = |row: usize| (values[row] - values[row - 1]).abs();
        let interval = |row: usize| times[row] - times[row - 1];
        if let Some(rows) = followed_by_rests(spans, |row| change(row) > 0.0) {
            return Self { rows, rests: true };
        }
        let Some((usual, usual_interval)) = median(spans, change).zip(median(spans, interval))
        else {
            return Self::default();
        };
        // A smooth signal changes more over a longer interval, and noise no less over a shorter.
        let exceeds = |row: usize, factor: f64, other: f64, its_interval: f64| {
            change(row) > factor * other * (interval(row) / its_interval).max(1.0)
        };
        let is_large = |row: usize| exceeds(row, OVER_MEDIAN, usual, usual_interval);
        if let Some(rows) = followed_by_rests(spans, is_large)
            && is_level(values, &cut(spans, &rows))
        {
            return Self { rows, rests: true };
        }
        let mut rows = Vec::new();
        for later in spans.iter().map(later_rows) {
            let stands_out = |&row: &usize| {
                let mut beside = [row - 1, row + 1].into_iter().filter(|row| later.contains(row));
                is_large(row)
                    && beside.all(|at| exceeds(row, OVER_NEIGHBOURS, change(at), interval(at)))
            };
            rows.extend(later.clone().filter(stands_out));
        }
        Self { rows, rests: false }
    }
}

/// The rows at which an input `moves`, if it rests after over a third of them.
fn followed_by_rests(spans: &[Range<usize>], moves: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
    let (mut rows, mut followed, mut rests) = (Vec::new(), 0, 0);
    for span in spans {
        for row in later_rows(span).filter(|&row| moves(row)) {
            rows.push(row);
            if row + 1 < span.end {
                followed += 1;
                rests += usize::from(!moves(row + 1));
            }
        }
    }
    (3 * rests > followed).then_some(rows)
}

/// Whether the values stray from each plateau's mean by less than they change from row to row.
/// Under white noise the squares of the changes are twice as large, and under a trend far smaller.
fn is_level(values: &[f64], plateaus: &[Range<usize>]) -> bool {
    let (mut strays, mut changes) = (0.0, 0.0);
    for values in plateaus.iter().map(|rows| &values[rows.clone()]) {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        strays += values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
        changes += values.windows(2).map(|two| (two[1] - two[0]).powi(2)).sum::<f64>();
    }
    strays <= changes
}

fn median(spans: &[Range<usize>], of_row: impl Fn(usize) -> f64) -> Option<f64> {
    let mut all: Vec<f64> = spans.iter().flat_map(later_rows).map(of_row).collect();
    medians(&mut all).map(|[lower, _]| lower)
}

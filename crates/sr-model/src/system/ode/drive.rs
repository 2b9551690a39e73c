//! The value of an input between the rows of a run.

use std::ops::Range;

use super::polynomials::Polynomials;
use super::times::cut;
use crate::vector::dot;

/// The rows through which a smooth input is interpolated.
const POINTS: usize = 4;

/// One input, over one interval at a time.
pub(super) struct Drive<'a> {
    values: &'a [f64],
    times: &'a [f64],
    /// The rising rows up to which it keeps the value of the row before, or `None` for all.
    steps: Option<Vec<usize>>,
    /// The runs of rows with no step or pause.
    smooth: Vec<Range<usize>>,
    /// Its value, where the present interval has only one.
    level: Option<f64>,
    basis: Polynomials,
    /// Its coefficients in the basis.
    curve: [f64; POINTS],
}

impl<'a> Drive<'a> {
    /// `spans` are the runs of rows with no pause.
    pub(super) fn new(
        values: &'a [f64],
        times: &'a [f64],
        spans: &[Range<usize>],
        steps: Option<Vec<usize>>,
    ) -> Self {
        let smooth = cut(spans, steps.as_deref().unwrap_or_default());
        let (basis, curve) = Default::default();
        Self { values, times, steps, smooth, level: None, basis, curve }
    }

    /// Turns to the interval that leads to `row`.
    pub(super) fn approach(&mut self, row: usize) {
        let is_held = self.steps.as_ref().is_none_or(|rows| rows.binary_search(&row).is_ok());
        self.level = is_held.then_some(self.values[row - 1]);
        if is_held {
            return;
        }
        let piece = &self.smooth[self.smooth.partition_point(|rows| rows.end <= row)];
        // Across a pause, a curve would magnify the noise at its ends.
        let rows = if piece.start == row { row - 1..row + 1 } else { piece.clone() };
        let count = rows.len().min(POINTS);
        let first = row.saturating_sub(count / 2).clamp(rows.start, rows.end - count);
        self.basis.build(&self.times[first..first + count], count - 1);
        for (degree, coefficient) in self.curve[..count].iter_mut().enumerate() {
            *coefficient = dot(self.basis.of_degree(degree), &self.values[first..]);
        }
    }

    /// Its value at `elapsed` after `start`, where the interval begins.
    pub(super) fn at(&self, start: f64, elapsed: f64) -> f64 {
        self.level.unwrap_or_else(|| {
            self.basis.at(start, elapsed).zip(self.curve).map(|((value, _), c)| value * c).sum()
        })
    }
}

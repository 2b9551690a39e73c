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
    /// The time by which it acts late.
    pub(super) delay: f64,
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
        Self { values, times, steps, smooth, level: None, basis, curve, delay: 0.0 }
    }

    /// The times strictly between `ends` at which its delayed values turn from one of `rows` to the next.
    pub(super) fn turns(
        &self,
        rows: Range<usize>,
        [start, end]: [f64; 2],
    ) -> impl Iterator<Item = f64> {
        let (times, slack) = (&self.times[rows], 1e-9 * (end - start));
        let later =
            times[times.partition_point(|time| time + self.delay <= start + slack)..].iter();
        later.map(|time| time + self.delay).take_while(move |&time| time < end - slack)
    }

    /// Turns to what acts at `time`, of the `rows` so far. Before the first, it had that one's value.
    pub(super) fn turn_to(&mut self, rows: Range<usize>, time: f64) {
        if self.delay == 0.0 {
            return self.approach(rows.end - 1);
        }
        match self.times[rows.start..rows.end - 1]
            .partition_point(|&earlier| earlier < time - self.delay)
        {
            0 => self.level = Some(self.values[rows.start]),
            passed => self.approach(rows.start + passed),
        }
    }

    /// Turns to the interval that leads to `row`.
    fn approach(&mut self, row: usize) {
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
            self.basis
                .at(start, elapsed - self.delay)
                .zip(self.curve)
                .map(|((value, _), c)| value * c)
                .sum()
        })
    }
}

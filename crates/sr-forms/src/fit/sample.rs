//! Some rows, laid out for fitting.

use super::real::Real;

/// Rows come in multiples of this, so that no loop has a remainder.
pub(crate) const LANES: usize = 16;
/// What stands for the logarithm of 0, so that its positive powers are 0 and have a derivative.
const LOG_FLOOR: f64 = -1e4;
/// A relative error is a difference of logarithms down to this share of the target, and linear below.
const LEAST_SHARE: f64 = 1e-6;

/// A smaller RSS, as a share of the target's squares, is all rounding.
const EXACT: f64 = 1e-23;

/// How a residual is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Loss {
    /// As a difference.
    Absolute,
    /// As a difference of asinh(y/floor), which is one of logarithms well above the floor.
    Relative,
}

/// A sample's numbers in one precision.
///
/// A row is the weighted sum of a form's values at `depth` points. Points lie layer after layer.
#[derive(Clone, Default)]
pub struct Numbers<T> {
    /// The constant 1, and then each column and its logarithm, on all points.
    pub inputs: Vec<T>,
    /// For each point.
    pub weights: Vec<T>,
    /// For each row, times its weight.
    pub target: Vec<T>,
    /// For each row under a relative loss: the squared floor.
    pub floors: Vec<T>,
    /// And y + √(y² + floor²), whose logarithm is asinh(y/floor) but for a constant.
    pub lifted: Vec<T>,
}

/// The rows that forms are fitted to, under one loss.
#[derive(Clone)]
pub struct Sample {
    /// With the padding, which has no weight.
    pub rows: usize,
    /// The points of a row.
    pub depth: usize,
    /// How residuals are measured.
    pub loss: Loss,
    /// For fits that only rank.
    pub rough: Numbers<f32>,
    pub(crate) exact: Numbers<f64>,
    /// Without the padding.
    pub(crate) count: usize,
    /// The sum of squares that an error of 100% would give.
    pub total: f64,
    /// A smaller RSS is all rounding, or all the known error of the target.
    pub(crate) exact_rss: f64,
    /// What turns n/2·ln(RSS) into a likelihood that compares across losses.
    pub(crate) log_jacobian: f64,
}

/// f + √(f² + `floor`), without cancelling.
#[inline(always)]
pub(super) fn lifted<T: Real>(f: T, floor: T, hypotenuse: T) -> T {
    if f > T::default() { f + hypotenuse } else { floor / (hypotenuse - f) }
}

/// The relative residual of the `measured` value, and its derivative by the `fitted` one.
pub fn relative_residual(measured: f64, fitted: f64, floor: f64) -> [f64; 2] {
    let size = measured.hypot(floor);
    let (y, f, floor) = (measured / size, fitted / size, (floor / size).max(LEAST_SHARE));
    let [of_y, of_f] = [y, f].map(|value| value.hypot(floor));
    let ratio = lifted(y, floor * floor, of_y) / lifted(f, floor * floor, of_f);
    [ratio.ln(), (of_f * size).recip()]
}

impl Sample {
    /// `columns` and `weights` hold `depth` values for each of `target`, row after row. Errors are
    /// relative if there is a `floor`, below which the target's errors no longer shrink.
    pub(crate) fn new(
        columns: &[Vec<f64>],
        weights: &[f64],
        target: &[f64],
        depth: usize,
        floor: Option<f64>,
    ) -> Self {
        let (count, rows) = (target.len(), target.len().next_multiple_of(LANES));
        let points = || {
            (0..depth)
                .flat_map(|layer| (0..rows).map(move |row| (row, row % count * depth + layer)))
        };
        let size = |row: usize| floor.map_or(1.0, |floor| target[row].hypot(floor));
        let scale = |row: usize| if row < count { size(row).recip() } else { 0.0 };
        let mut exact = Numbers {
            inputs: vec![1.0; rows * depth],
            weights: points().map(|(row, point)| weights[point] * scale(row)).collect(),
            target: (0..rows).map(|row| target[row % count] * scale(row)).collect(),
            ..Numbers::default()
        };
        for column in columns {
            exact.inputs.extend(points().map(|(_, point)| column[point]));
            exact.inputs.extend(points().map(|(_, point)| {
                if column[point] == 0.0 { LOG_FLOOR } else { column[point].ln() }
            }));
        }
        if let Some(floor) = floor {
            exact.floors =
                (0..rows).map(|row| (floor * scale(row)).max(LEAST_SHARE).powi(2)).collect();
            let lift = |(&y, &floor): (&f64, &f64)| lifted(y, floor, y.mul_add(y, floor).sqrt());
            exact.lifted = exact.target.iter().zip(&exact.floors).map(lift).collect();
        }
        let narrowed = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        let rough = Numbers {
            inputs: narrowed(&exact.inputs),
            weights: narrowed(&exact.weights),
            target: narrowed(&exact.target),
            floors: narrowed(&exact.floors),
            lifted: narrowed(&exact.lifted),
        };
        let (loss, total) = match floor {
            None => (Loss::Absolute, target.iter().map(|y| y * y).sum()),
            Some(_) => (Loss::Relative, count as f64),
        };
        let log_jacobian = (0..count).map(|row| size(row).ln()).sum();
        Self {
            rows,
            depth,
            loss,
            rough,
            exact,
            count,
            total,
            exact_rss: EXACT * total,
            log_jacobian,
        }
    }

    /// The number of points.
    pub fn points(&self) -> usize {
        self.rows * self.depth
    }

    /// The values of a column on the middle layer.
    pub(crate) fn column(&self, column: usize) -> &[f32] {
        &self.rough.inputs[(1 + 2 * column) * self.points() + self.depth / 2 * self.rows..]
            [..self.rows]
    }
}

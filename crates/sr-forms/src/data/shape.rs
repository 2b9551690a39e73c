//! What the rules ask of the shape of a response.

use serde::{Deserialize, Serialize};

use super::Data;
use crate::form::Sum;

/// A smaller share of a line's values is rounding.
const ROUNDING: f64 = 1e-10;
/// A search looks at one line in so many, which is odd so that it sees every kind. What it reports is checked on all.
const STRIDE: usize = 7;

/// Demands on the values at the points of some lines.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shape {
    /// The points of one line.
    pub line: usize,
    /// For each line, 1 if the values must not fall along it, -1 if they must not rise, or 0.
    pub signs: Vec<f64>,
    /// The least and the greatest value.
    pub bounds: [f64; 2],
}

impl Shape {
    /// Whether one line in every `stride` keeps to it. `fill` writes the values from a point on.
    pub fn holds(&self, stride: usize, mut fill: impl FnMut(usize, &mut [f64])) -> bool {
        let mut values = vec![0.0; self.line];
        self.signs.iter().enumerate().step_by(stride).all(|(line, sign)| {
            fill(line * self.line, &mut values);
            let slack = ROUNDING * sr_model::internal::largest_magnitude(&values);
            let is_within = |value: &f64| {
                value.is_finite()
                    && (self.bounds[0] - slack..=self.bounds[1] + slack).contains(value)
            };
            values.iter().all(is_within)
                && values.windows(2).all(|pair| sign * (pair[1] - pair[0]) >= -slack)
        })
    }
}

/// A shape, and its points.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShapeCheck {
    /// What the values must do.
    pub shape: Shape,
    /// At each point, the value of every column, and last what multiplies the law.
    pub points: Vec<Vec<f64>>,
}

impl ShapeCheck {
    /// Whether it suits so many `columns`, as that of a message may not.
    pub(crate) fn is_sound(&self, columns: usize) -> bool {
        self.shape.line.checked_mul(self.shape.signs.len()) == Some(self.points.len())
            && !self.points.is_empty()
            && self.points.iter().all(|point| point.len() == columns + 1)
    }
}

impl Data {
    /// Whether `form` has the shape that the rules ask for, if they ask for any.
    pub(crate) fn has_shape(&self, form: &Sum) -> bool {
        let Some(ShapeCheck { shape, points }) = &self.limits.shape else { return true };
        let mut scaled = vec![0.0; self.columns()];
        shape.holds(STRIDE, |first, values| {
            for (value, point) in values.iter_mut().zip(&points[first..]) {
                scaled
                    .iter_mut()
                    .zip(point.iter().zip(&self.scales))
                    .for_each(|(scaled, (value, scale))| *scaled = value / scale);
                *value = form.value(&scaled) * self.target_scale * point[self.columns()];
            }
        })
    }
}

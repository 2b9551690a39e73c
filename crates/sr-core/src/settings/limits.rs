//! Signs and bounds of coefficients.

use serde::{Deserialize, Serialize};

/// What is known of one raw coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// The least and the greatest value.
    pub bounds: [f64; 2],
    /// 1 or -1 for the sign that the fit must give it, or 0.
    pub(crate) sign: f64,
}

impl Limits {
    /// No limits.
    pub const NONE: Self = Self { bounds: [f64::NEG_INFINITY, f64::INFINITY], sign: 0.0 };

    pub(crate) fn and(self, other: Self) -> Self {
        let bounds = [self.bounds[0].max(other.bounds[0]), self.bounds[1].min(other.bounds[1])];
        Self { bounds, sign: if self.sign == 0.0 { other.sign } else { self.sign } }
    }

    pub(crate) fn excludes(self, other: Self) -> bool {
        let both = self.and(other);
        self.sign * other.sign < 0.0 || !both.bounds.into_iter().any(|end| both.hold_for(end))
    }

    pub(crate) fn hold_for(self, value: f64) -> bool {
        (self.bounds[0]..=self.bounds[1]).contains(&value) && self.has_sign_of(value)
    }

    /// Whether `value` has the sign that is asked for, if any is.
    pub fn has_sign_of(self, value: f64) -> bool {
        self.sign == 0.0 || self.sign * value > 0.0
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.bounds[0] == self.bounds[1]
    }

    /// The same for a coefficient that the positive `unit` turns into the raw one.
    pub fn in_units_of(self, unit: f64) -> Self {
        let converted = |end: f64| if end == 0.0 || end.is_infinite() { end } else { end / unit };
        Self { bounds: self.bounds.map(converted), ..self }
    }
}

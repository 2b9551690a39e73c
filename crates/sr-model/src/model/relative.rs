//! Errors that grow with the value.

use super::Model;

named_enum! {
    /// How the errors of the target are spread.
    #[derive(Default)]
    Errors as "errors" {
        /// They have one size.
        #[default]
        Absolute = "absolute",
        /// They are in proportion to the value.
        Relative = "relative",
        /// Whichever of the two is the likelier.
        Auto = "auto",
    }
}

/// The size below which the relative errors of `target` no longer shrink. It is 0 for a target that
/// keeps one sign, and else its 5% quantile, so that a row near zero cannot outweigh the rest.
pub fn relative_floor(target: &[f64]) -> f64 {
    if target.iter().all(|&y| y > 0.0) || target.iter().all(|&y| y < 0.0) {
        return 0.0;
    }
    let mut sizes: Vec<f64> = target.iter().map(|y| y.abs()).filter(|&size| size > 0.0).collect();
    let place = sizes.len() / 20;
    if sizes.is_empty() { 1.0 } else { *sizes.select_nth_unstable_by(place, f64::total_cmp).1 }
}

impl Model {
    /// The errors that it was fitted under, which are never [`Errors::Auto`]. Under relative ones,
    /// [`rss`](Self::rss) and [`r2`](Self::r2) are those of the relative residuals.
    pub fn errors(&self) -> Errors {
        if self.uncertainty.relative_floor.is_some() { Errors::Relative } else { Errors::Absolute }
    }

    /// How many times its noise the error of a row with this `value` is.
    pub(super) fn error_scale(&self, value: f64) -> f64 {
        self.uncertainty.relative_floor.map_or(1.0, |floor| value.hypot(floor))
    }
}

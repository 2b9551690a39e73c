//! The dense linear algebra that decides models.

mod bounded;
mod householder;
mod matrix;

pub(crate) use self::bounded::{inverse_without, on_bounds, solve_within};
pub use self::householder::absorb;
pub(crate) use self::householder::{absorb_with, invert_upper, solve_upper};
pub use self::matrix::{Aligned, Matrix, padded};

/// The unit roundoff of f64.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

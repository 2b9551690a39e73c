//! The dense linear algebra that decides models.

mod bounded;
mod householder;
mod matrix;
mod vector;

pub(crate) use bounded::{inverse_without, on_bounds, solve_within};
pub use householder::absorb;
pub(crate) use householder::{absorb_with, invert_upper, solve_upper};
pub use matrix::{Aligned, Matrix, padded};
pub use vector::vectorized;
pub(crate) use vector::{add_scaled, dot, dot_with, dots_with, norm};

/// The unit roundoff of f64.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

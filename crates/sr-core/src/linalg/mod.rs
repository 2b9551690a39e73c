//! The dense linear algebra that decides models.

mod bounded;
mod combinations;
mod covariance;
mod householder;
mod matrix;
mod paired;

pub use self::bounded::{inverse_without, on_bounds, solve_within};
pub use self::combinations::{advance, binomial, last_within, unrank};
pub use self::covariance::{directions, under_ridge, variances_of};
pub use self::householder::{absorb, absorb_with, invert_upper, solve_upper};
pub use self::matrix::{Aligned, Matrix, padded};
pub use self::paired::absorb_paired;

/// The unit roundoff of f64.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;
/// This much on the diagonal lets a singular Jacobian of unit columns be inverted. What the data leave open
/// then has a deviation near its reciprocal, and the rest hardly change.
pub const SINGULAR: f64 = 1e-12;

//! The dense linear algebra that decides models.

mod bounded;
mod combinations;
mod covariance;
mod householder;
mod matrix;

pub(crate) use self::bounded::inverse_without;
pub use self::bounded::{on_bounds, solve_within};
pub(crate) use self::combinations::advance;
pub use self::combinations::{binomial, unrank};
pub use self::covariance::directions;
pub(crate) use self::covariance::under_ridge;
pub(crate) use self::householder::absorb_with;
pub use self::householder::{absorb, invert_upper, solve_upper};
pub use self::matrix::{Aligned, Matrix, padded};

/// The unit roundoff of f64.
pub const ROUNDOFF: f64 = f64::EPSILON / 2.0;

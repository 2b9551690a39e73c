//! The search, repeated on other rows: folds, bootstrap samples, and rows kept for calibration.

mod bootstrap;
mod calibration;
mod fold_factors;
mod folds;
mod partition;
mod parts;
mod repeat;

pub use self::bootstrap::Stability;
pub(crate) use self::bootstrap::{Draws, bootstrap};
pub use self::calibration::held_out;
pub(crate) use self::folds::cross_validate;
pub use self::parts::{Part, fit_parts};

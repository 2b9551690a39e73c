//! Difference equations.

mod extended;
mod extended_rows;
mod fit;
mod lags;
mod noise;
mod rows;
mod validation;

pub use self::fit::{NarxSettings, fit_narx};
pub use self::lags::{LagList, Lags};
pub use self::noise::NoiseModel;

//! Difference equations.

mod auto;
mod coupling;
mod dead_time;
mod extended;
mod extended_rows;
mod fit;
mod hints;
mod lags;
mod noise;
mod output_error;
mod record;
mod refinement;
mod rows;
mod validation;

pub use self::auto::AUTO_MAX_TERMS;
pub use self::fit::{NarxSettings, fit_narx};
pub use self::lags::{LagList, Lags};
pub use self::noise::NoiseModel;

//! The fitting of difference and differential equations for `sr`. Each kind is a row source and a
//! size chooser around the pipeline of `sr-core`.
//!
//! Programs should depend on `sr-engine`, which re-exports what is public here.

mod analysis;
mod any_report;
mod narx;
mod ode;
mod report;

pub use analysis::{Analysis, OperatingPoint, StateSpace};
pub use narx::NoiseModel;
pub use report::SystemReport;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::any_report::AnyReport;
    pub use crate::narx::{AUTO_MAX_TERMS, LagList, Lags, NarxSettings, fit_narx};
    pub use crate::ode::{OdeSettings, fit_ode};
}

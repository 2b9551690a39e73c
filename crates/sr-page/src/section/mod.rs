//! The parts from which pages are put together.

pub(crate) mod coefficients;
pub(crate) mod correlation;
pub(crate) mod curves;
pub(crate) mod residuals;
pub(crate) mod rivals;
pub(crate) mod simulation;
pub(crate) mod stability;
pub(crate) mod summary;

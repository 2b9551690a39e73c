//! Results as text and as JSON, for the command and for Python.

pub mod analysis;
mod constants;
pub mod devices;
pub mod json;
pub mod residuals;
pub mod scores;
mod table;
pub mod text;

//! Terms, least squares, subset selection and models for `sr`.
//!
//! Programs should depend on `sr-engine`, which re-exports what is public here.

mod error;
mod inputs;
mod model;
mod settings;
mod table;
mod term;
mod text;

pub use error::{Error, ErrorKind, Result};
pub use model::{Format, Model, Prediction};
pub use settings::{Criterion, Intercept, Missing, Precision, Strategy};
pub use table::Table;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::error::{data_error, error, setting_error};
    pub use crate::settings::Settings;
    pub use crate::table::{Categories, Column, Origin, table_from_file};
    pub use crate::text::{counted, listed, printable, quoted};
}

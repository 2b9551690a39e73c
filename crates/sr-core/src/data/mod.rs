//! From a table and a library to the weighted rows of a least-squares problem.

mod blocks;
mod dataset;
mod library;
mod roles;

pub(crate) use blocks::TermRows;
pub use blocks::{Factor, RowBlocks, Survey};
pub use dataset::Dataset;
pub use library::{Library, MAX_CANDIDATES};
pub use roles::Roles;

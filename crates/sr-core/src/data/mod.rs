//! From a table and a library to the weighted rows of a least-squares problem.

mod blocks;
mod clock;
mod dataset;
mod dates;
mod features;
mod gaps;
mod labels;
mod lags;
mod layout;
mod library;
mod parameters;
mod picked;
mod ranges;
mod recordings;
mod roles;
mod rows;

pub(crate) use blocks::TermRows;
pub use blocks::{Factor, RowBlocks, Survey};
pub(crate) use clock::find_clocks;
pub use dataset::Dataset;
pub(crate) use dataset::Ranges;
pub(crate) use gaps::Gaps;
pub(crate) use labels::{objection, unused_warning};
pub use lags::{LagList, Lags};
pub(crate) use layout::{Layout, Levels};
pub use library::Library;
pub(crate) use ranges::{range_of, widened};
pub(crate) use recordings::{recordings, unbroken_stretches};
pub use roles::Roles;

//! From a table and a library to the weighted rows of a least-squares problem.

mod blocks;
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
mod roles;
mod rows;

pub(crate) use self::blocks::TermRows;
pub use self::blocks::{Factor, RowBlocks, Survey};
pub use self::dataset::Dataset;
pub(crate) use self::dataset::Ranges;
pub(crate) use self::gaps::Gaps;
pub(crate) use self::labels::{objection, unused_warning};
pub use self::lags::{LagList, Lags};
pub(crate) use self::layout::{Layout, Levels};
pub use self::library::Library;
pub use self::roles::Roles;

//! Tables in memory and in parts, and the ways in which their rows are read.

mod clock;
mod columns;
mod condition;
mod expression;
mod inputs;
mod picked;
mod profile;
mod recordings;
mod spellings;
mod stream;
mod timestamps;

pub use self::clock::find_clocks;
pub use self::columns::{
    Categories, Column, NO_NUMBER, Origin, Table, as_partition, similar_levels, table_from_file,
    with_column,
};
pub use self::condition::Selection;
pub(crate) use self::expression::fill_sums;
pub(crate) use self::inputs::CategoricalColumns;
pub use self::inputs::{Input, Span, find_level};
pub use self::profile::{ColumnProfile, Counter, LabelGuesses, PROFILED_LEVELS};
pub use self::recordings::{recordings, unbroken_stretches};
pub use self::spellings::Spellings;
pub use self::stream::{Part, Parts, RowStream, stream_of_parts};

//! Tables in memory and in parts, and the ways in which their rows are read.

mod clock;
mod columns;
mod inputs;
mod ranges;
mod recordings;
mod stream;

pub use self::clock::{Clock, find_clocks};
pub use self::columns::{
    Categories, Column, NO_NUMBER, Origin, Table, as_partition, table_from_file, with_column,
};
pub(crate) use self::inputs::CategoricalColumns;
pub use self::inputs::{Input, Span, find_level};
pub use self::ranges::{range_of, widened};
pub use self::recordings::{recordings, unbroken_stretches};
pub use self::stream::{Part, Parts, RowStream, stream_of_parts};

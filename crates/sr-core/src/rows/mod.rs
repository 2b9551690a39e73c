//! Row sources, and the factor that one pass over them yields.

mod blocks;
mod columns;
mod derived;
mod evaluator;
mod factor;
mod gaps;
mod gradient;
mod info;
mod observations;
mod processor;
mod raw;
mod recipe;
mod source;
mod stream;
mod table;

pub use self::blocks::{Factor, RowBlocks, Survey, TermRows, unit_scale};
pub use self::columns::{UsedColumns, unused_warning};
pub(crate) use self::derived::Derived;
pub(crate) use self::evaluator::{Block, Evaluator};
pub(crate) use self::factor::{TermFactor, scaled_pass};
pub use self::gaps::RowMask;
pub(crate) use self::gradient::{Gradient, Probe};
pub(crate) use self::info::Ranges;
pub use self::info::RowInfo;
pub(crate) use self::observations::Observations;
pub(crate) use self::processor::map_on;
pub use self::processor::{PART_WORK, Processor};
pub(crate) use self::raw::variables_of;
pub use self::raw::{BLOCK_ROWS, Mixing, RawColumns, blocks};
pub use self::recipe::{Recipe, Roles, find_columns};
pub use self::source::{Blocks, HeldRows, RowSource};
pub(crate) use self::source::{FactoredRows, Refinement, not_held};
pub(crate) use self::stream::{
    Gradients, Layout, MomentColumns, Passes, Reading, Streamed, changed,
};
pub use self::stream::{Partitions, RowMoments, answer_partition, combine_answers};
pub use self::table::TableRows;

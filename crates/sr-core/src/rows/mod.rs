//! Row sources, and the factor that one pass over them yields.

mod blocks;
mod columns;
mod evaluator;
mod factor;
mod gaps;
mod gradient;
mod info;
mod processor;
mod raw;
mod recipe;
mod roles;
mod source;
mod stream;
mod table;

pub use self::blocks::{Factor, RowBlocks, Survey};
pub use self::columns::{UsedColumns, unused_warning};
pub(crate) use self::evaluator::{Block, Evaluator};
pub(crate) use self::factor::{TermFactor, scaled_pass};
pub use self::gaps::RowMask;
pub(crate) use self::gradient::{Gradient, Probe};
pub(crate) use self::info::Ranges;
pub use self::info::RowInfo;
pub use self::processor::Processor;
pub use self::raw::{BLOCK_ROWS, Mixing, RawColumns};
pub(crate) use self::raw::{blocks, variables_of};
pub use self::recipe::Recipe;
pub use self::roles::Roles;
pub(crate) use self::source::{FactoredRows, Refinement, not_held};
pub use self::source::{HeldRows, RowSource};
pub(crate) use self::stream::{
    Gradients, Layout, MomentColumns, Passes, Reading, Streamed, changed,
};
pub use self::stream::{Partitions, RowMoments, answer_partition, combine_answers};
pub use self::table::TableRows;

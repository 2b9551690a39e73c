//! Rows that come in parts, and the passes over them.

mod layout;
mod moments;
mod partitions;
mod parts;
mod passes;

pub(crate) use self::layout::Layout;
pub(crate) use self::moments::MomentColumns;
pub use self::moments::RowMoments;
pub use self::partitions::{Partitions, answer_partition, combine_answers};
pub(crate) use self::parts::Streamed;
pub(crate) use self::passes::{Gradients, Passes, Reading, changed};

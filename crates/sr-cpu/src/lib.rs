//! The CPU backend of `sr`: SIMD chosen at run time, rayon and faer.
//!
//! Programs should depend on `sr-engine`. No result depends on the number of threads.

mod backend;
mod correlate;
mod dense;
mod factor;
mod float;
mod forms;
mod forward;
mod gram;
mod optimise;
mod pool;
mod search;
mod sweep;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::backend::{BATCH_PART, Cpu};
    pub use crate::correlate::LEAF_ROWS;
    pub use crate::gram::GRAM_PANEL;
    pub use crate::search::SHARED_NODE;
}

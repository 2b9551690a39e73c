//! The GPU backend of `sr`, on wgpu.
//!
//! Programs should depend on `sr-engine`. A kernel is compiled when first needed, and must give
//! known answers on the adapter before it is used.

mod adapter;
mod backend;
mod batch;
mod compilation;
mod context;
mod correlate;
mod device;
mod evaluate;
mod forms;
mod forward;
mod gram;
mod numbers;
mod optimise;
mod pipeline_cache;
#[cfg_attr(not(feature = "rehearsal"), path = "rehearsal/off.rs")]
mod rehearsal;
mod relax;
mod search;
mod self_test;
mod survivors;
mod tiles;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::adapter::{AdapterInfo, adapters, has_looked};
    pub use crate::compilation::{abandon_compilers, outlive_compilers};
    pub use crate::device::{Gpu, Preferences};
    #[cfg(feature = "rehearsal")]
    pub use crate::rehearsal::{Fault, Rig};

    pub use crate::search::sweep_work;
}

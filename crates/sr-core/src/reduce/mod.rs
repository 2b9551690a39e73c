//! From a library that no one factor can hold to a problem of a few of its candidates.

mod beside_parameters;
mod forms;
mod formula;
mod generated;
mod pool;
mod refitted;
mod sampled;
mod tiled;
mod wide;

pub(crate) use self::beside_parameters::fit_beside_parameters;
pub(crate) use self::forms::{discover, discover_similar, serve_islands};
pub(crate) use self::formula::fit_formula;
pub(crate) use self::generated::fit_generated;
pub(crate) use self::refitted::{fit_refitted, likelihood_work};
pub(crate) use self::tiled::{Tiled, solve_in_tiles};
pub(crate) use self::wide::{gathered_per_step, select_wide};

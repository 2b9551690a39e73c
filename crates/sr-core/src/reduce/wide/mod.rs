//! Selection in a library that is too wide to store, or to form the Gram matrix of.
//!
//! A backend multiplies the whole library by one vector at a time. That bounds what each candidate
//! could gain, the judge reads the rows of the few that might be best, and the strategy then runs
//! on a narrow problem of those.

mod base;
mod bounds;
mod degenerate_columns;
mod duplicates;
mod factored;
mod formulas;
mod gather;
mod moves;
mod passes;
mod reader;
mod select;
mod weights;

pub(crate) use self::gather::gathered_per_step;
pub(crate) use self::select::select_wide;

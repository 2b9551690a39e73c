//! The search for the constants of a formula, which need neither bounds nor starts.
//!
//! The linear constants are solved out. Starts for the others are drawn to suit the data, a backend
//! takes local steps from the best, and each later round draws a part of the best point anew.

mod draw;
mod faults;
mod judge;
mod problem;
mod search;

pub(crate) use self::judge::Found;
pub(crate) use self::search::search_constants;

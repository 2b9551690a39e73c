//! The least-squares problem that is left when the rows have been read, and its judge.

mod build;
mod degenerate_columns;
mod gram;
mod judge;
mod least_squares;
mod shortlist;
mod varpro;

pub(crate) use self::degenerate_columns::{
    Findings, free_candidates, offset_warning, originals, rank, usable_candidates,
};
pub(crate) use self::gram::Shift;
pub use self::gram::{Gram, Projection, Side, rounding_shift};
pub use self::judge::DEPENDENT;
pub(crate) use self::judge::{DependentSets, Fit, Judge, regress, weight_of};
pub(crate) use self::least_squares::{Coverage, Problem, UnitColumn, distance, rounding};
pub(crate) use self::shortlist::{MAX_TIE_WEIGHT, Shortlist};
pub use self::varpro::{
    Descender, FIRST_DAMPING, Form, LONGEST_STEP, SEARCH_TOLERANCE, Starts, Subset, VarProProblem,
};
pub(crate) use self::varpro::{Polisher, Shape, VarProSolution, values_after};

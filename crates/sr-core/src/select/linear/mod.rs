//! The evaluator of plain subsets.

mod criterion;
mod elimination;
mod evaluator;
mod proof;
mod refit;

pub(crate) use self::evaluator::{fit_all_independent, select_here};
pub(crate) use self::refit::Resident;

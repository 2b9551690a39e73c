//! Variable projection: the coefficients are solved out, and only the parameters are searched.

mod descent;
mod form;
mod inner_products;
mod polish;
mod problem;
mod solution;

pub use self::descent::{FIRST_DAMPING, LONGEST_STEP, SEARCH_TOLERANCE};
pub use self::form::Form;
pub(crate) use self::form::Shape;
pub use self::inner_products::Descender;
pub(crate) use self::polish::{Polisher, values_after};
pub use self::problem::{Starts, Subset, VarProProblem};
pub(crate) use self::solution::VarProSolution;

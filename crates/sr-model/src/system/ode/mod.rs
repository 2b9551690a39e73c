//! Runs of differential equations.

mod derivative;
mod differential;
mod drive;
mod field;
mod integrator;
mod pauses;
mod polynomials;
mod run;
mod steps;
mod times;

pub use self::derivative::{Derivative, Differentiation};
pub use self::differential::Differential;
pub use self::pauses::{cut, later_rows, pauses};
pub use self::polynomials::Polynomials;
pub use self::steps::Steps;
pub use self::times::{check_times, finite_numbers};

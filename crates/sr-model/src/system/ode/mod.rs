//! Runs of differential equations.

mod derivative;
mod differential;
mod drive;
mod integrator;
mod polynomials;
mod second_order;
mod stepper;
mod steps;
mod stiff;
mod times;

pub use self::derivative::{Derivative, Differentiation};
pub use self::differential::Differential;
pub use self::polynomials::Polynomials;
pub use self::second_order::velocities;
pub use self::steps::Steps;
pub use self::times::{check_times, cut, finite_numbers, later_rows, pauses};

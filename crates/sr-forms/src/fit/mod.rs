//! Fitting the constants of one form: the work that a backend does for thousands at a time.

mod fitter;
mod machine;
mod program;
mod real;
mod sample;

pub use self::fitter::Fitter;
pub(crate) use self::machine::{Machine, dot};
pub use self::program::{Instruction, MOST_INSTRUCTIONS, MOST_UNKNOWNS, Operation, Program};
pub use self::sample::{LOG_FLOOR, Loss, Numbers, Sample};
pub(crate) use self::real::Real;

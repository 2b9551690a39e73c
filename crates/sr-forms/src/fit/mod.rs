//! Fitting the constants of one form: the work that a backend does for thousands at a time.

mod fitter;
mod known;
mod machine;
mod program;
mod real;
mod sample;

pub use self::fitter::Fitter;
pub use self::known::known_fits;
pub(crate) use self::machine::dot;
pub use self::program::{Instruction, MOST_UNKNOWNS, Operation, Program};
pub(crate) use self::real::Real;
pub use self::sample::{Loss, Numbers, Sample, relative_residual};

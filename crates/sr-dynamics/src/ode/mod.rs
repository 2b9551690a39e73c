//! Differential equations.

mod columns;
mod delay;
mod derivative;
mod fit;
mod integral;
mod local;
mod noise;
mod residual;
mod rows;
mod samples;
mod scheme;
mod size_choice;
mod source;
mod stop;

pub use self::columns::OdeSettings;
pub use self::fit::fit_ode;

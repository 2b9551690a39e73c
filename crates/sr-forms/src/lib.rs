//! The search of `sr` for laws whose form is unknown. It knows nothing of tables or devices.
//!
//! Programs should depend on `sr-engine`.

mod data;
mod discovery;
mod edit;
mod fit;
mod form;
mod law;
mod search;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::data::{Fault, MOST_ROWS, Rows, has_pattern};
    pub use crate::discovery::{Brief, Discovery, Front};
    pub use crate::fit::{Fitter, Instruction, LOG_FLOOR, Loss, MOST_INSTRUCTIONS, MOST_UNKNOWNS, Numbers, Operation, Program, Sample};
    pub use crate::law::{Expression, Law, Snap};
    pub use crate::search::{EVALUATIONS, Executor, USUAL_FUNCTIONS};
}

macro_rules! knob {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f64> = std::sync::LazyLock::new(|| std::env::var(concat!("K_", $name)).map_or($default, |text| text.parse().unwrap()));
        *VALUE
    }};
}
pub(crate) use knob;

//! The search of `sr` for laws whose form is unknown. It knows nothing of tables or devices.
//!
//! Programs should depend on `sr-engine`.

mod data;
mod discovery;
mod edit;
mod fit;
mod form;
mod front;
mod inspector;
mod law;
mod search;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::data::{MOST_ROWS, Rows, Shape, ShapeCheck, handicap};
    pub use crate::discovery::{Archipelago, Brief, Discovery, Forms};
    pub use crate::fit::{
        Fitter, Instruction, Loss, MOST_UNKNOWNS, Numbers, Operation, Program, Sample, known_fits,
        relative_residual,
    };
    pub use crate::front::{Front, RIVAL_NATS};
    pub use crate::inspector::Inspector;
    pub use crate::law::{Expression, Law, Snap};
    pub use crate::search::{EVALUATIONS, Executor, RELATIVE_NATS, USUAL_FUNCTIONS, few_rows_nats};
}

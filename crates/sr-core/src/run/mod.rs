//! What the parts of a running fit share: stops, progress, records, and messages to other processes.

mod choice;
mod monitor;
mod precision;
mod stage;
mod wire;
mod workers;

pub use self::choice::{Choice, choice};
pub use self::monitor::{CancelHandle, Monitor, Progress, ProgressCallback, Tally, lock};
pub use self::precision::Precision;
pub use self::stage::Stage;
pub(crate) use self::wire::{decode, encode};
pub use self::wire::{seal, unseal};
pub(crate) use self::workers::{TaskKind, answer_task, contradiction, foreign_answer, task_kind};
pub use self::workers::{Workers, warn_of_worker};

#[rustfmt::skip]
pub(crate) use self::wire::by_name;

//! What the parts of a running fit share: stops, progress, records, and messages to other processes.

mod monitor;
mod patience;
mod record;
mod wire;
mod workers;

pub use self::monitor::{CancelHandle, Monitor, Progress, ProgressCallback, Tally, lock};
pub use self::patience::{Patience, get_or_make};
pub use self::record::{Choice, Precision, Stage, choice};
pub(crate) use self::wire::{by_name, decode, encode};
pub use self::wire::{seal, unseal};
pub(crate) use self::workers::{TaskKind, answer_task, contradiction, foreign_answer, task_kind};
pub use self::workers::{Workers, warn_of_worker};

//! How long a fit waits for a device's compiler.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use sr_model::Result;

use super::monitor::{Monitor, lock};

/// By default it waits for ever.
#[derive(Default)]
pub struct Patience {
    monitor: Monitor,
    limit: Mutex<Option<Duration>>,
}

impl Patience {
    /// It ends when `monitor` stops.
    pub fn new(monitor: &Monitor) -> Self {
        Self { monitor: monitor.detached(), limit: Mutex::default() }
    }

    /// From now on it also ends so long after a compilation began.
    pub fn set_limit(&self, limit: Option<Duration>) {
        *lock(&self.limit) = limit;
    }

    /// Whether to stop waiting for a compilation that `began` then.
    pub fn is_over(&self, began: Instant) -> bool {
        self.monitor.is_stopped() || lock(&self.limit).is_some_and(|limit| began.elapsed() >= limit)
    }
}

/// The value of `cell`, made if it has none. A failure is not kept, since a kernel may be ready next time.
pub fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

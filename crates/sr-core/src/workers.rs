//! Other processes, which take tasks as bytes.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sr_model::diagnostic;
use sr_model::internal::{data_error, printable};
use sr_model::{Error, Result};

use crate::backend::{Backend, Devices};
use crate::monitor::{CancelHandle, Monitor};
use crate::search::RangeTask;
use crate::settings::Precision;
use crate::strategy::SelectionTask;
use crate::wire;

const TASK: &str = "search task";
const ANSWER: &str = "search answer";

type RunTask = dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync;

/// A way to have tasks served elsewhere.
#[derive(Clone)]
pub struct Workers {
    /// The tasks that may be under way at once.
    pub count: usize,
    /// Gets a task to [`serve`], and returns the answer.
    pub run: Arc<RunTask>,
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} workers", self.count)
    }
}

/// `P` is a problem, or a reference to one.
#[derive(Serialize, Deserialize)]
pub(crate) enum Task<P> {
    Range(RangeTask<P>),
    Selection(SelectionTask<P>),
}

impl Workers {
    /// The answer to `task`, which stops when the time of `monitor` is up.
    pub(crate) fn ask<A: DeserializeOwned>(
        &self,
        task: &Task<impl Serialize>,
        monitor: &Monitor,
    ) -> Result<A> {
        let (started, task) = (Instant::now(), wire::encode(TASK, &(monitor.time_left(), task)));
        let answer = (self.run)(&task).map_err(data_error)?;
        monitor.record("search", "worker", Precision::F64, started);
        let (checksum, answer): (u32, Vec<u8>) = wire::decode(ANSWER, &answer)?;
        if checksum != crc32fast::hash(wire::unseal(TASK, &task)?) {
            return Err(foreign_answer());
        }
        wire::decode(ANSWER, &answer)
    }
}

pub(crate) fn foreign_answer() -> Error {
    data_error("the answer belongs to another task")
}

pub(crate) fn contradiction() -> Error {
    data_error("the search task contradicts itself")
}

/// Says that a worker's task is done again, unless it only ended because the fit was cancelled.
pub fn warn_of_worker(fault: &Error, monitor: &Monitor) {
    if !monitor.is_cancelled() {
        let fault = printable(&fault.to_string());
        monitor.warn(diagnostic!(
            DeviceFallback,
            "took back the task of a worker that failed: {fault}"
        ));
    }
}

/// Does a task, and returns the answer.
pub fn serve(bytes: &[u8], Devices { backend, .. }: Devices<'_>) -> Result<Vec<u8>> {
    let (time_left, task): (Option<Duration>, _) = wire::decode(TASK, bytes)?;
    let on: (&dyn Backend, _) = (backend, &Monitor::new(CancelHandle::new(), time_left, None));
    let answer = match task {
        Task::Range(range) => wire::encode(ANSWER, &RangeTask::serve(range, on)?),
        Task::Selection(selection) => wire::encode(ANSWER, &selection.serve(on)?),
    };
    Ok(wire::encode(ANSWER, &(crc32fast::hash(wire::unseal(TASK, bytes)?), answer)))
}

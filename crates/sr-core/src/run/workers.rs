//! Other processes, which take tasks as bytes.

use std::fmt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sr_model::internal::{data_error, printable};
use sr_model::{Error, Result, diagnostic};

use super::monitor::{CancelHandle, Monitor, lock};
use super::record::Precision;
use super::wire::{decode, encode, unseal};

const TASK: &str = "search task";
const ANSWER: &str = "search answer";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

type RunTask = dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync;

/// A way to have tasks served elsewhere.
#[derive(Clone)]
pub struct Workers {
    /// The tasks that may be under way at once.
    pub count: usize,
    /// Gets a task to an engine that serves it, and returns the answer.
    pub run: Arc<RunTask>,
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} workers", self.count)
    }
}

/// What a task asks for. Its operands follow it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TaskKind {
    /// A range of an exact search.
    Range,
    /// The whole selection of a fold or a bootstrap sample.
    Selection,
    /// Islands of a search over forms.
    Islands,
}

impl Workers {
    /// Calls `work` with each number below `count`, on threads that mostly wait for a worker.
    pub(crate) fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        let numbers = Mutex::new(0..count);
        let take_numbers = || std::iter::from_fn(|| lock(&numbers).next()).for_each(work);
        std::thread::scope(|scope| {
            for _ in 1..self.count.min(count) {
                // The others do the share of a thread that cannot start.
                drop(std::thread::Builder::new().spawn_scoped(scope, take_numbers));
            }
            take_numbers();
        });
    }

    /// Sends `task` from a thread of its own, so that a busy executor cannot hold up the end of a fit.
    fn wait_for(&self, task: Vec<u8>, monitor: &Monitor) -> Result<Vec<u8>> {
        let ((sender, receiver), run) = (mpsc::channel(), self.run.clone());
        let thread = std::thread::Builder::new().spawn(move || drop(sender.send(run(&task))));
        thread.map_err(|cause| data_error(format!("cannot start a thread: {cause}")))?;
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(answer) => return answer.map_err(data_error),
                Err(RecvTimeoutError::Timeout) => monitor.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(data_error("the call has panicked"));
                }
            }
        }
    }

    /// The answer to `task`, which stops when the time of `monitor` is up.
    pub(crate) fn ask<A: DeserializeOwned>(
        &self,
        kind: TaskKind,
        task: &impl Serialize,
        monitor: &Monitor,
    ) -> Result<A> {
        let (started, task) = (Instant::now(), encode(TASK, &(kind, monitor.time_left(), task)));
        let answer = self.wait_for(task.clone(), monitor)?;
        monitor.record("search", "worker", Precision::F64, started);
        let (checksum, answer): (u32, Vec<u8>) = decode(ANSWER, &answer)?;
        if checksum != crc32fast::hash(unseal(TASK, &task)?) {
            return Err(foreign_answer());
        }
        decode(ANSWER, &answer)
    }
}

pub(crate) fn foreign_answer() -> Error {
    data_error("the answer belongs to another task")
}

pub(crate) fn contradiction() -> Error {
    data_error("the search task contradicts itself")
}

/// Says that a worker's task is done again, unless it only ended because the fit was stopped.
pub fn warn_of_worker(fault: &Error, monitor: &Monitor) {
    if !monitor.must_abort() {
        let fault = printable(&fault.to_string());
        let message = format!("took back the task of a worker that failed: {fault}");
        monitor.warn(diagnostic!(DeviceFallback, "{message}"));
    }
}

/// What the task in `bytes` asks for.
pub(crate) fn task_kind(bytes: &[u8]) -> Result<TaskKind> {
    decode(TASK, bytes)
}

/// Does the `work` of the task in `bytes`, within the sender's time limit, and returns the answer.
pub(crate) fn answer_task<T: DeserializeOwned, A: Serialize>(
    bytes: &[u8],
    work: impl FnOnce(T, &Monitor) -> Result<A>,
) -> Result<Vec<u8>> {
    let (_, time_left, task): (TaskKind, Option<Duration>, T) = decode(TASK, bytes)?;
    let answer = encode(ANSWER, &work(task, &Monitor::new(CancelHandle::new(), time_left, None))?);
    Ok(encode(ANSWER, &(crc32fast::hash(unseal(TASK, bytes)?), answer)))
}

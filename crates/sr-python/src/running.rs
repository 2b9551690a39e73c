//! Running the engine without the GIL, while the calling thread answers Ctrl-C and callbacks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use pyo3::prelude::*;
use sr_engine::internal::error;
use sr_engine::{CancelHandle, ErrorKind};

use crate::errors::{Failure, Result};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

type Call = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// Stops a fit, or says that it was stopped.
#[pyclass(frozen, module = "sr_engine._native")]
pub struct Cancel(pub CancelHandle);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self(CancelHandle::new())
    }

    fn set(&self) {
        self.0.cancel();
    }

    fn is_set(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// Does `work` on this thread, without the GIL.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> sr_engine::Result<T> + Send,
) -> Result<T> {
    py.detach(|| guarded(work))
}

fn guarded<T>(work: impl FnOnce() -> sr_engine::Result<T>) -> Result<T> {
    Ok(catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Failure::bug(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message"))
    })??)
}

/// The way from any thread of a fit back to the Python thread that started it. `None` ends the fit.
#[derive(Clone)]
pub struct Caller(Sender<Option<Call>>);

impl Caller {
    /// Has `call` made there, and does not wait. An exception cancels the fit.
    pub fn tell(&self, call: impl FnOnce(Python<'_>) -> PyResult<()> + Send + 'static) {
        drop(self.0.send(Some(Box::new(call))));
    }

    /// The same, and waits for its result.
    pub fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> sr_engine::Result<T> {
        let (reply, answer) = channel();
        self.tell(move |py| call(py).map(|result| drop(reply.send(result))));
        answer.recv().map_err(|_| error(ErrorKind::Cancelled, "Python raised an exception"))
    }
}

/// As [`watched`], but on this thread, for work that makes no calls and that Python itself cancels.
pub fn unwatched<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Caller) -> sr_engine::Result<T> + Send,
) -> Result<(T, Option<PyErr>)> {
    let result = detached(py, || work(&Caller(channel().0)));
    outcome(result, py.check_signals().err())
}

/// Does `work` on a thread of its own. The first exception of a signal or a call cancels it, and is
/// returned beside what the work had by then, or else raised.
pub fn watched<T: Send>(
    py: Python<'_>,
    cancel: &CancelHandle,
    work: impl FnOnce(&Caller) -> sr_engine::Result<T> + Send,
) -> Result<(T, Option<PyErr>)> {
    let (sender, calls) = channel();
    let (caller, mut raised) = (Caller(sender.clone()), None);
    let (raised, result) = py.detach(move || {
        let (finish, finished) = channel();
        let run = move || {
            drop(finish.send(guarded(|| work(&caller))));
            drop(sender.send(None));
        };
        let result = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name("sr-fit".into()).stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, run).map_err(|cause| {
                error(ErrorKind::Device, format!("cannot start a thread: {cause}"))
            })?;
            loop {
                let call: Call = match calls.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(None) => return finished.recv().map_err(|_| Failure::bug("no result"))?,
                    Ok(Some(call)) => call,
                    Err(_) => Box::new(|_| Ok(())),
                };
                if raised.is_none() {
                    raised = Python::attach(|py| py.check_signals().and_then(|()| call(py))).err();
                }
                if raised.is_some() {
                    cancel.cancel();
                }
            }
        });
        (raised, result)
    });
    outcome(result, raised)
}

fn outcome<T>(result: Result<T>, raised: Option<PyErr>) -> Result<(T, Option<PyErr>)> {
    match (result, raised) {
        (Err(_), Some(raised)) => Err(raised.into()),
        (result, raised) => Ok((result?, raised)),
    }
}

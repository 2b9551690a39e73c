//! Kernels compile on threads of their own, since a driver can take a minute and cannot be interrupted.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sr_core::internal::{Patience, lock};
use sr_model::internal::error;
use sr_model::{ErrorKind, Result};
use wgpu::ComputePipeline;

/// The time between two looks at a fit's patience.
const GLANCE: Duration = Duration::from_millis(5);
/// Compilers recurse deeply, and expect the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

static RUNNING: AtomicUsize = AtomicUsize::new(0);
/// The process whose threads those are. A forked one has none of them.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(crate) struct Compilation {
    began: Instant,
    result: Mutex<Option<Result<ComputePipeline>>>,
    finished: Condvar,
}

impl Compilation {
    /// `compile` must not panic.
    pub(crate) fn start(
        compile: impl FnOnce() -> Result<ComputePipeline> + Send + 'static,
    ) -> Arc<Self> {
        let compilation = Arc::new(Self {
            began: Instant::now(),
            result: Mutex::default(),
            finished: Condvar::new(),
        });
        let shared = compilation.clone();
        OWNER.store(std::process::id(), Ordering::SeqCst);
        RUNNING.fetch_add(1, Ordering::SeqCst);
        let thread = std::thread::Builder::new().name("sr-compiler".into()).stack_size(STACK_BYTES);
        if let Err(cause) = thread.spawn(move || shared.finish(compile())) {
            compilation
                .finish(Err(error(ErrorKind::Device, format!("cannot start a thread: {cause}"))));
        }
        compilation
    }

    fn finish(&self, result: Result<ComputePipeline>) {
        let mut slot = lock(&self.result);
        *slot = Some(result);
        RUNNING.fetch_sub(1, Ordering::SeqCst);
        self.finished.notify_all();
    }

    /// The kernel, or an error of the kind `Cancelled` once `patience` is over. The compilation then goes on.
    pub(crate) fn wait(&self, patience: &Patience) -> Result<ComputePipeline> {
        let mut slot = lock(&self.result);
        loop {
            if let Some(result) = &*slot {
                return result.clone();
            }
            if patience.is_over(self.began) {
                return Err(error(ErrorKind::Cancelled, "a kernel was still being compiled"));
            }
            slot =
                self.finished.wait_timeout(slot, GLANCE).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

fn is_compiling() -> bool {
    RUNNING.load(Ordering::SeqCst) > 0 && OWNER.load(Ordering::SeqCst) == std::process::id()
}

/// A driver's destructors run when a process exits, and crash a compiler that is still at work. Windows ends other
/// threads first, and so needs none of this.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library has neither call")]
mod exit {
    use std::ffi::c_int;

    // SAFETY: these are POSIX's signatures, and neither call has a precondition.
    unsafe extern "C" {
        pub(super) safe fn atexit(handler: extern "C" fn()) -> c_int;
        pub(super) safe fn _exit(status: c_int) -> !;
    }

    pub(super) extern "C" fn wait_for_compilers() {
        while super::is_compiling() {
            std::thread::sleep(super::GLANCE);
        }
    }
}

/// Makes the process wait, when it exits, for the compilers that are at work now.
pub fn outlive_compilers() {
    // Handlers run in reverse order, so this one must come after those that the driver has added so far.
    #[cfg(unix)]
    if is_compiling() {
        exit::atexit(exit::wait_for_compilers);
    }
}

/// If a compiler is at work, ends the process at once with this `status`, and flushes nothing.
pub fn abandon_compilers(status: u8) {
    if is_compiling() {
        #[cfg(unix)]
        exit::_exit(status.into());
        #[cfg(not(unix))]
        std::process::exit(status.into());
    }
}

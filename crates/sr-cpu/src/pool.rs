//! Threads that start when first needed, and again after a fork.

use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};
use sr_model::internal::error;
use sr_model::{ErrorKind, Result};

#[derive(Debug, Default)]
pub(crate) struct Pool {
    /// With the process that they run in.
    started: OnceLock<(u32, Result<ThreadPool>)>,
    /// A forked process has none of its parent's threads, and would wait for them for ever.
    after_fork: OnceLock<Box<Pool>>,
}

impl Pool {
    pub(crate) fn get(&self, threads: usize) -> Result<&ThreadPool> {
        let process = std::process::id();
        let start = || {
            let builder = ThreadPoolBuilder::new().num_threads(threads);
            let pool = builder.thread_name(|number| format!("sr-{number}")).build();
            let failed = |cause| error(ErrorKind::Device, format!("cannot start threads: {cause}"));
            (process, pool.map_err(failed))
        };
        match self.started.get_or_init(start) {
            (owner, pool) if *owner == process => pool.as_ref().map_err(Clone::clone),
            _ => self.after_fork.get_or_init(Box::default).get(threads),
        }
    }
}

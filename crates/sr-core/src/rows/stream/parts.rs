//! One pass over the parts of a stream, on any threads.

use std::collections::BTreeMap;
use std::sync::Mutex;

use sr_model::internal::{Part, Parts, cancelled_reading};
use sr_model::{Result, Table};

use crate::rows::processor::Processor;
use crate::run::{Monitor, Tally, lock};

/// The most parts that are in memory at once.
const MOST_READERS: usize = 16;

/// Results on their way to `fold`, which takes them in the order of their parts.
struct Queue<T, F> {
    next: usize,
    waiting: BTreeMap<usize, Result<T>>,
    fold: F,
    outcome: Result<()>,
}

/// Does `work` on each part, on any thread. The order of `fold`, and the error, depend on no thread.
pub(super) fn pass<T: Send>(
    parts: Parts<'_>,
    host: &dyn Processor,
    monitor: &Monitor,
    work: impl Fn(&Table<'_>) -> Result<T> + Sync,
    fold: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    monitor.restart("moments", 1.0);
    let parts = Mutex::new(parts.fuse().enumerate());
    let queue = Mutex::new(Queue { next: 0, waiting: BTreeMap::new(), fold, outcome: Ok(()) });
    let on_part = |Part { read, share }: Part| {
        if monitor.is_cancelled() {
            return Err(cancelled_reading());
        }
        let table = read()?;
        monitor.advance(Tally { scored: table.rows() as f64, pruned: 0.0, work: share });
        work(&table)
    };
    host.spread(MOST_READERS, &|_| {
        while lock(&queue).outcome.is_ok() {
            let Some((number, part)) = lock(&parts).next() else { break };
            let result = part.and_then(on_part);
            let queue = &mut *lock(&queue);
            queue.waiting.insert(number, result);
            while let Some(result) =
                queue.waiting.remove(&queue.next).filter(|_| queue.outcome.is_ok())
            {
                queue.outcome = result.and_then(&mut queue.fold);
                queue.next += 1;
            }
        }
    })?;
    lock(&queue).outcome.clone()
}

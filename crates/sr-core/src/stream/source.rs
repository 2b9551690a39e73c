//! Rows that arrive in parts, and passes over them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use crate::backend::Devices;
use crate::error::{Result, cancelled_reading};
use crate::monitor::{Tally, lock};
use crate::table::Table;

/// The most parts that are in memory at once.
const MOST_READERS: usize = 16;

/// Some rows, which any thread can turn into a table.
pub struct Part {
    /// Does the costly work of reading.
    pub read: Box<dyn FnOnce() -> Result<Table<'static>> + Send>,
    /// Its share of the stream, or 0 if that is unknown.
    pub share: f64,
}

/// The parts of one pass.
pub type Parts<'a> = Box<dyn Iterator<Item = Result<Part>> + Send + 'a>;

/// A table that need not fit in memory, as a run of smaller ones with the same columns.
pub struct RowStream<'a> {
    /// `None` once it cannot be read again.
    open: Box<dyn Fn() -> Option<Parts<'a>> + Send + Sync + 'a>,
}

fn parts<'a>(tables: impl Iterator<Item = Result<Table<'static>>> + Send + 'a) -> Parts<'a> {
    let mut rows = 0;
    Box::new(tables.map(move |table| {
        let mut table = table?;
        table.earlier_rows = rows;
        rows += table.rows();
        Ok(Part { read: Box::new(|| Ok(table)), share: 0.0 })
    }))
}

impl<'a> RowStream<'a> {
    /// Each call of `open` must yield the same rows. A fit calls it once, again if levels of a
    /// category appear late, and again to refine coefficients.
    pub fn new<I>(open: impl Fn() -> I + Send + Sync + 'a) -> Self
    where
        I: IntoIterator<Item = Result<Table<'static>>, IntoIter: Send + 'a>,
    {
        stream_of_parts(move || Some(parts(open().into_iter())))
    }

    /// Rows that can be read only once. The first table must then hold every level of a category,
    /// and a warning says if the coefficients would have gained by refinement.
    pub fn once<I>(tables: I) -> Self
    where
        I: IntoIterator<Item = Result<Table<'static>>, IntoIter: Send + 'a>,
    {
        let unread = Mutex::new(Some(parts(tables.into_iter())));
        stream_of_parts(move || lock(&unread).take())
    }

    pub(super) fn open(&self) -> Option<Parts<'a>> {
        (self.open)()
    }
}

/// A stream from what begins each pass, or gives `None` if there can be no more.
pub fn stream_of_parts<'a>(
    open: impl Fn() -> Option<Parts<'a>> + Send + Sync + 'a,
) -> RowStream<'a> {
    RowStream { open: Box::new(open) }
}

impl fmt::Debug for RowStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowStream").finish_non_exhaustive()
    }
}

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
    Devices { host, monitor, .. }: Devices<'_>,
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

//! The passes over the parts of a stream, on any threads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use sr_model::internal::{Part, Parts, data_error, error};
use sr_model::{ErrorKind, Result, RowStream, Table};

use super::layout::Layout;
use super::moments::MomentColumns;
use super::passes::{Gradients, Passes, Reading, changed};
use crate::rows::{Probe, Processor, Recipe, RowBlocks};
use crate::run::{Monitor, Tally, lock};

/// The most parts that are in memory at once.
const MOST_READERS: usize = 16;

/// Results on their way to a total, which takes them in the order of their parts.
struct Queue<T> {
    next: usize,
    waiting: BTreeMap<usize, Result<T>>,
    total: Result<Option<T>>,
}

pub(crate) struct Streamed<'a, 's> {
    recipe: &'a Recipe,
    stream: &'a RowStream<'s>,
    host: &'a dyn Processor,
    monitor: &'a Monitor,
    first: Table<'static>,
    /// Until the first pass, the share of the first part and the parts after it.
    begun: Option<(f64, Parts<'s>)>,
}

impl<'a, 's> Streamed<'a, 's> {
    pub(crate) fn new(
        recipe: &'a Recipe,
        stream: &'a RowStream<'s>,
        host: &'a dyn Processor,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let spent = || error(ErrorKind::Usage, "the stream can be read only once, and has been");
        let mut rest = stream.open().ok_or_else(spent)?;
        let Part { read, share } =
            rest.next().ok_or_else(|| data_error("the stream has no rows"))??;
        Ok(Self { recipe, stream, host, monitor, first: read()?, begun: Some((share, rest)) })
    }

    fn parts(&mut self) -> Result<Parts<'s>> {
        let Some((share, rest)) = self.begun.take() else {
            let message = "a level of a category, or a value that makes or unmakes a feature, comes \
                after the first part of a stream that can be read only once";
            return self.stream.open().ok_or_else(|| data_error(message));
        };
        let first = self.first.clone();
        Ok(Box::new(std::iter::once(Ok(Part { read: Box::new(|| Ok(first)), share })).chain(rest)))
    }

    /// The total of `work` on each part. The order of `add`, and the error, depend on no thread.
    fn pass<T: Send>(
        &self,
        parts: Parts<'_>,
        work: impl Fn(&Table<'_>) -> Result<T> + Sync,
        add: fn(T, T) -> Result<T>,
    ) -> Result<T> {
        let monitor = self.monitor;
        monitor.restart("moments", 1.0);
        let parts = Mutex::new(parts.fuse().enumerate());
        let queue = Mutex::new(Queue { next: 0, waiting: BTreeMap::new(), total: Ok(None) });
        let on_part = |Part { read, share }: Part| {
            monitor.check()?;
            let table = read()?;
            monitor.advance(Tally { scored: table.rows() as f64, pruned: 0.0, work: share });
            work(&table)
        };
        self.host.spread(MOST_READERS, &|_| {
            while lock(&queue).total.is_ok() {
                let Some((number, part)) = lock(&parts).next() else { break };
                let result = part.and_then(on_part);
                let queue = &mut *lock(&queue);
                queue.waiting.insert(number, result);
                while let Ok(total) = &mut queue.total
                    && let Some(result) = queue.waiting.remove(&queue.next)
                {
                    queue.total = match total.take() {
                        Some(total) => result.and_then(|later| add(total, later)).map(Some),
                        None => result.map(Some),
                    };
                    queue.next += 1;
                }
            }
        })?;
        std::mem::replace(&mut lock(&queue).total, Ok(None))?.ok_or_else(changed)
    }
}

impl Passes for Streamed<'_, '_> {
    fn device(&self) -> &'static str {
        "cpu"
    }

    fn first(&self) -> &Table<'_> {
        &self.first
    }

    fn read(&mut self, layout: &Layout, columns: Arc<MomentColumns>) -> Result<Reading> {
        let (parts, recipe, host) = (self.parts()?, self.recipe, self.host);
        let factor = |rows: &dyn RowBlocks| host.factor_alone(rows);
        let work = |part: &Table<'_>| layout.read_part(part, recipe, columns.clone(), factor);
        self.pass(parts, work, Reading::add)
    }

    fn gradients(&self, layout: &Layout, probes: &[Probe]) -> Result<Option<Gradients>> {
        let recipe = self.recipe;
        let work = |part: &Table<'_>| layout.probe_part(part, recipe, probes);
        let add = |total: Gradients, later| Ok(total.add(later));
        self.stream.open().map(|parts| self.pass(parts, work, add)).transpose()
    }
}

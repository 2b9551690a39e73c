//! Doing the same work for each fold or sample.

use std::sync::Mutex;

use sr_model::Result;

use crate::backend::Devices;
use crate::pipeline::plan::repeats_at_once;
use crate::run::{Tally, lock};
use crate::select::Job;

/// The results of `work` for each number below `count`, which depend on no thread. Where it
/// `searches`, it mostly waits for the workers, if there are any.
pub(super) fn repeat<T: Send>(
    Job { candidates, devices, .. }: Job<'_>,
    stage: &'static str,
    count: usize,
    searches: bool,
    work: impl Fn(usize, Devices<'_>) -> T + Sync,
) -> Result<Vec<T>> {
    devices.monitor.restart(stage, count as f64);
    devices.monitor.quietly(|monitor| {
        let results: Vec<Mutex<Option<T>>> = (0..count).map(|_| Mutex::default()).collect();
        let one = |number: usize| {
            *lock(&results[number]) = Some(work(number, Devices { monitor, ..devices }));
            devices.monitor.advance(Tally { scored: 1.0, pruned: 0.0, work: 1.0 });
        };
        match devices.backend.workers().filter(|_| searches) {
            Some(workers) => on_threads(workers.count, count, &one),
            None if repeats_at_once(candidates) => devices.host.spread(count, &one)?,
            None => (0..count).for_each(one),
        }
        Ok(results.iter().filter_map(|result| lock(result).take()).collect())
    })
}

/// Calls `work` with each number below `count`, on threads that mostly wait for a worker.
fn on_threads(threads: usize, count: usize, work: &(dyn Fn(usize) + Sync)) {
    let numbers = Mutex::new(0..count);
    let take_numbers = || std::iter::from_fn(|| lock(&numbers).next()).for_each(work);
    std::thread::scope(|scope| {
        for _ in 1..threads.min(count) {
            // The others do the share of a thread that cannot start.
            drop(std::thread::Builder::new().spawn_scoped(scope, take_numbers));
        }
        take_numbers();
    });
}

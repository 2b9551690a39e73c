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
            Some(workers) => workers.spread(count, &one),
            None if repeats_at_once(candidates) => devices.host.spread(count, &one)?,
            None => (0..count).for_each(one),
        }
        Ok(results.iter().filter_map(|result| lock(result).take()).collect())
    })
}

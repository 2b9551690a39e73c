//! The search, repeated on other rows: folds, bootstrap samples, and rows kept for calibration.

mod bootstrap;
mod calibration;
mod folds;
mod plan;
mod sample;

use std::sync::Mutex;

use sr_model::{Criterion, Result};

pub(crate) use self::bootstrap::Draws;
pub use self::bootstrap::Stability;
pub use self::calibration::{calibrate, calibrate_system, held_out};
use crate::backend::Devices;
use crate::found::Found;
use crate::job::Job;
use crate::monitor::{Tally, lock};

/// The searches of a larger library use every thread themselves, and would together need much memory.
const LARGEST_AT_ONCE: usize = 256;

/// What `plain` finds, unless folds are to choose the size, with the bootstrap if it is asked for.
pub(crate) fn find(job: Job<'_>, plain: impl FnOnce(Job<'_>) -> Result<Found>) -> Result<Found> {
    let mut found = if job.settings.criterion == Criterion::Cv {
        folds::cross_validate(job)?
    } else {
        plain(job)?
    };
    if job.settings.bootstrap > 0 {
        bootstrap::draw(job, &mut found)?;
    }
    Ok(found)
}

/// The results of `work` for each number below `count`, which depend on no thread.
fn repeat<T: Send>(
    Job { data, devices, .. }: Job<'_>,
    (stage, count): (&'static str, usize),
    work: impl Fn(usize, Devices<'_>) -> T + Sync,
) -> Result<Vec<T>> {
    devices.monitor.restart(stage, count as f64);
    devices.monitor.quietly(|monitor| {
        let results: Vec<Mutex<Option<T>>> = (0..count).map(|_| Mutex::default()).collect();
        let one = |own: usize| {
            *lock(&results[own]) = Some(work(own, Devices { monitor, ..devices }));
            devices.monitor.advance(Tally { scored: 1.0, pruned: 0.0, work: 1.0 });
        };
        match (devices.backend.workers().filter(|_| stage != "moments"), data.terms.len()) {
            (Some(workers), _) => on_threads(workers.count, count, &one),
            (None, ..=LARGEST_AT_ONCE) => devices.host.spread(count, &one)?,
            _ => (0..count).for_each(one),
        }
        Ok(results.iter().filter_map(|own| lock(own).take()).collect())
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

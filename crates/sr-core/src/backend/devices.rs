//! The devices of one fit.

use std::ops::Range;
use std::sync::Mutex;

use sr_model::Result;

use super::traits::{Backend, Host};
use crate::run::{Monitor, lock};

/// What runs a fit.
#[derive(Clone, Copy)]
pub struct Devices<'a> {
    /// The processor.
    pub host: &'a dyn Host,
    /// The device that was chosen.
    pub backend: &'a dyn Backend,
    /// What its parts share.
    pub monitor: &'a Monitor,
}

/// The counted work, in quarters of a nanosecond, that is worth handing to another thread.
pub const PART_WORK: f64 = 3e5;

impl Devices<'_> {
    /// One item for each number below `count`, made on the host's threads at a cost of `work` each.
    pub fn map<T: Send>(
        self,
        count: usize,
        work: f64,
        make: impl Fn(Range<usize>) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let length = (PART_WORK / (work + 1e3)).ceil() as usize;
        let parts: Vec<Mutex<Vec<T>>> =
            (0..count.div_ceil(length)).map(|_| Mutex::default()).collect();
        self.host.spread(parts.len(), &|part| {
            *lock(&parts[part]) = make(part * length..count.min((part + 1) * length));
        })?;
        let mut items = Vec::with_capacity(count);
        parts.iter().for_each(|part| items.extend(std::mem::take(&mut *lock(part))));
        Ok(items)
    }
}

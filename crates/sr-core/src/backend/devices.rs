//! The devices of one fit.

use std::ops::Range;

use sr_model::Result;

use super::traits::{Backend, Host};
use crate::rows::map_on;
use crate::run::Monitor;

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

impl Devices<'_> {
    /// One item for each number below `count`, made on the host's threads at a cost of `work` each.
    pub fn map<T: Send>(
        self,
        count: usize,
        work: f64,
        make: impl Fn(Range<usize>) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        map_on(self.host, count, work, make)
    }
}

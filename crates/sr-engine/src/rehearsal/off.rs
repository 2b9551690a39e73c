//! The hooks of `mod.rs` in a build without the `rehearsal` feature. They do nothing.

use crate::routing::costs::Costs;
use crate::routing::slot::DeviceSlot;
use crate::{Adapter, Engine};

pub(crate) fn cpu_costs(_: &Engine) -> Option<Costs> {
    None
}

pub(crate) fn grid_height(_: &Engine) -> Option<usize> {
    None
}

pub(crate) fn named_slot(_: &Engine, _: usize, _: &Adapter, _: usize) -> Option<DeviceSlot> {
    None
}

pub(crate) fn auto_slots(_: &Engine, _: &[Adapter]) -> Vec<DeviceSlot> {
    Vec::new()
}

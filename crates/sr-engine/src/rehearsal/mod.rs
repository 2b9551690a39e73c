//! Simulated devices for tests and benchmarks. Without the `rehearsal` feature, `off.rs` replaces it.

use std::sync::Arc;

use sr_gpu::internal::{Gpu, Rig};

use crate::routing::costs::Costs;
use crate::routing::slot::DeviceSlot;
use crate::{Adapter, Engine};

/// What an engine takes in place of the devices and costs that it would find.
#[derive(Clone, Debug, Default)]
pub struct Rehearsal {
    /// With these, `auto` sees no GPUs but the stand-ins.
    pub cpu: Option<Costs>,
    /// They replace the GPUs that are named, in order.
    pub gpus: Vec<StandIn>,
    /// The rows of the grid of devices.
    pub grid_height: Option<usize>,
}

/// A device that no other fit shares, which `auto` takes for hardware of these costs.
#[derive(Clone, Copy, Debug)]
pub struct StandIn {
    /// The index of its adapter.
    pub adapter: usize,
    /// What it is believed to cost.
    pub costs: Costs,
    /// Its faults and limits.
    pub rig: Rig,
}

/// `engine`, with made-up costs and devices.
pub fn rehearsed(mut engine: Engine, rehearsal: Rehearsal) -> Engine {
    engine.rehearsal = Arc::new(rehearsal);
    engine
}

pub(crate) fn cpu_costs(engine: &Engine) -> Option<Costs> {
    engine.rehearsal.cpu
}

pub(crate) fn grid_height(engine: &Engine) -> Option<usize> {
    engine.rehearsal.grid_height
}

/// The stand-in for the GPU that is named at `position`, which is the device `copy` of `adapter`.
pub(crate) fn named_slot(
    engine: &Engine,
    position: usize,
    adapter: &Adapter,
    copy: usize,
) -> Option<DeviceSlot> {
    let &StandIn { adapter: index, costs, rig } = engine.rehearsal.gpus.get(position)?;
    let mut slot = DeviceSlot::new(engine, adapter, copy, Some(costs));
    slot.warm = Arc::default();
    // A test of anything else must be sure that the kernel runs.
    if rig.compile_delay.is_zero() {
        slot.patience.get_or_init(Arc::default);
    }
    slot.open = Box::new(move |slot, engine| {
        Ok(slot.configure(Gpu::open_rigged(index, engine.precision, rig)?, engine))
    });
    Some(slot)
}

/// The stand-ins that `auto` may choose.
pub(crate) fn auto_slots(engine: &Engine, adapters: &[Adapter]) -> Vec<DeviceSlot> {
    let gpus = engine.rehearsal.gpus.iter().enumerate();
    gpus.filter_map(|(at, gpu)| named_slot(engine, at, adapters.get(gpu.adapter)?, at)).collect()
}

//! A GPU that may take part in a fit. It is opened when it first gets work.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use sr_core::internal::{Member, Node, Outlook, Search, lock};
use sr_model::Result;

use super::cache::CostFile;
use super::costs::{Costs, Demand, Estimate, Operation, State};
use crate::{Adapter, Engine};

/// The kernels that have run, as operation and variant, by adapter and logical device.
type Warm = Mutex<HashMap<[usize; 2], HashSet<(Operation, usize)>>>;

static WARM: LazyLock<Arc<Warm>> = LazyLock::new(Arc::default);

/// Whether this process has a GPU at work.
pub(super) fn any_is_open() -> bool {
    !lock(&WARM).is_empty()
}

/// For tests and benchmarks: a device of its own, which `auto` takes for hardware of these costs.
#[derive(Clone, Copy, Debug)]
pub struct StandIn {
    /// The index of its adapter.
    pub adapter: usize,
    /// What it is believed to cost.
    pub costs: Costs,
    /// Its faults and limits.
    #[cfg(feature = "gpu")]
    pub rig: sr_gpu::internal::Rig,
}

pub(crate) struct DeviceSlot {
    index: [usize; 2],
    /// As reports name it.
    pub(super) label: String,
    pub(crate) costs: Costs,
    pub(crate) file: CostFile,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    is_software: bool,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    stand_in: Option<StandIn>,
    device: OnceLock<Result<Arc<dyn Member>>>,
    warm: Arc<Warm>,
    has_failed: AtomicBool,
}

impl DeviceSlot {
    /// The logical device `copy` of `adapter`.
    pub(crate) fn new(
        engine: &Engine,
        adapter: &Adapter,
        copy: usize,
        stand_in: Option<StandIn>,
    ) -> Self {
        let file = CostFile::new(engine, Some(adapter.fingerprint));
        let default = match adapter.is_software() {
            true => Costs::SOFTWARE,
            false if adapter.discrete => Costs::DISCRETE,
            false => Costs::INTEGRATED,
        };
        Self {
            index: [adapter.index, copy],
            label: format!("gpu:{}", adapter.name())
                + &if copy > 0 { format!(" #{}", copy + 1) } else { String::new() },
            costs: stand_in
                .map(|stand_in| stand_in.costs)
                .or_else(|| file.load())
                .unwrap_or(default),
            file,
            is_software: adapter.is_software(),
            stand_in,
            device: OnceLock::new(),
            warm: if stand_in.is_some() { Arc::default() } else { WARM.clone() },
            has_failed: AtomicBool::new(false),
        }
    }

    pub(crate) fn device(&self, engine: &Engine) -> Result<&dyn Member> {
        self.device.get_or_init(|| self.open(engine)).as_deref().map_err(Clone::clone)
    }

    #[cfg(feature = "gpu")]
    fn open(&self, engine: &Engine) -> Result<Arc<dyn Member>> {
        use sr_gpu::internal::{Gpu, Preferences};
        let gpu = match self.stand_in {
            Some(StandIn { adapter, rig, .. }) => Gpu::open_rigged(adapter, engine.precision, rig)?,
            None => Gpu::open_logical(self.index, engine.precision, engine.cache().as_deref())?,
        };
        let Costs { tile_side, batch_threads, prefers_df64, .. } = self.costs;
        let preferences = Preferences { tile_side, batch_threads, prefers_df64 };
        Ok(Arc::new(gpu.configured(&self.label, preferences)))
    }

    #[cfg(not(feature = "gpu"))]
    fn open(&self, _: &Engine) -> Result<Arc<dyn Member>> {
        Err(crate::device::no_such_adapter(self.index[0], 0))
    }

    #[cfg(feature = "gpu")]
    pub(super) fn outlook(&self, search: &Search<'_>, root: &Node) -> Outlook {
        search.outlook(root, &|node| sr_gpu::internal::sweep_work(search, node, self.is_software))
    }

    #[cfg(not(feature = "gpu"))]
    pub(super) fn outlook(&self, search: &Search<'_>, root: &Node) -> Outlook {
        search.outlook(root, &|_| None)
    }

    pub(super) fn estimate(&self, demand: &Demand, is_resident: bool) -> Estimate {
        let warm = lock(&self.warm);
        let kernels = warm.get(&self.index);
        let is_compiled =
            kernels.is_some_and(|run| run.contains(&(demand.operation, demand.variant)));
        let is_open = kernels.is_some() || self.device.get().is_some();
        self.costs.on_gpu(demand, State { is_open, is_compiled, is_resident })
    }

    pub(super) fn mark_warm(&self, demand: &Demand) {
        lock(&self.warm).entry(self.index).or_default().insert((demand.operation, demand.variant));
    }

    pub(super) fn mark_failed(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
        lock(&self.warm).remove(&self.index);
    }

    pub(super) fn is_healthy(&self) -> bool {
        !self.has_failed.load(Ordering::Relaxed)
    }
}

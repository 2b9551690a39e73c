//! A GPU that may take part in a fit. It is opened when it first gets work.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use sr_core::Precision;
use sr_core::internal::{Member, Node, Outlook, Patience, Search, lock};
#[cfg(feature = "gpu")]
use sr_gpu::internal::{Gpu, Preferences, sweep_work};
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

#[cfg(not(feature = "gpu"))]
fn sweep_work(_: &Search<'_>, _: &Node, _: bool) -> Option<Outlook> {
    None
}

type Open = dyn Fn(&DeviceSlot, &Engine) -> Result<Arc<dyn Member>> + Send + Sync;

pub(crate) struct DeviceSlot {
    index: [usize; 2],
    /// As reports name it.
    pub(super) label: String,
    pub(crate) costs: Costs,
    pub(crate) file: CostFile,
    is_software: bool,
    /// Whether FXC may compile its kernels.
    is_dx12: bool,
    /// Whether even its rough work is in wide arithmetic.
    is_all_wide: bool,
    /// The first that is set stays.
    pub(crate) patience: OnceLock<Arc<Patience>>,
    pub(crate) open: Box<Open>,
    device: OnceLock<Result<Arc<dyn Member>>>,
    pub(crate) warm: Arc<Warm>,
    has_failed: AtomicBool,
}

impl DeviceSlot {
    /// The logical device `copy` of `adapter`. Without `costs` it has the cached or the default ones.
    pub(crate) fn new(
        engine: &Engine,
        adapter: &Adapter,
        copy: usize,
        costs: Option<Costs>,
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
            costs: costs.or_else(|| file.load()).unwrap_or(default),
            file,
            is_software: adapter.is_software(),
            is_dx12: adapter.api() == "dx12",
            is_all_wide: matches!(engine.precision, Precision::Df64 | Precision::F64),
            patience: OnceLock::new(),
            open: Box::new(Self::open_shared),
            device: OnceLock::new(),
            warm: WARM.clone(),
            has_failed: AtomicBool::new(false),
        }
    }

    pub(super) fn with_patience(self, patience: &Arc<Patience>) -> Self {
        self.patience.get_or_init(|| patience.clone());
        self
    }

    pub(crate) fn device(&self, engine: &Engine) -> Result<&dyn Member> {
        self.device.get_or_init(|| (self.open)(self, engine)).as_deref().map_err(Clone::clone)
    }

    #[cfg(feature = "gpu")]
    fn open_shared(&self, engine: &Engine) -> Result<Arc<dyn Member>> {
        let gpu = Gpu::open_logical(self.index, engine.precision, engine.cache().as_deref())?;
        Ok(self.configure(gpu, engine))
    }

    #[cfg(feature = "gpu")]
    pub(crate) fn configure(&self, gpu: Gpu, engine: &Engine) -> Arc<dyn Member> {
        let Costs { tile_side, batch_threads, prefers_df64, .. } = self.costs;
        let preferences = Preferences { tile_side, batch_threads, prefers_df64 };
        let (walker, patience) =
            (Arc::new(engine.walkers.clone()), self.patience.get_or_init(Arc::default).clone());
        Arc::new(gpu.configured(&self.label, preferences).serving(walker, patience))
    }

    #[cfg(not(feature = "gpu"))]
    fn open_shared(&self, _: &Engine) -> Result<Arc<dyn Member>> {
        Err(crate::device::no_such_adapter(self.index[0], 0))
    }

    pub(super) fn outlook(&self, search: &Search<'_>, root: &Node) -> Outlook {
        search.outlook(root, &|node| sweep_work(search, node, self.is_software))
    }

    pub(super) fn estimate(&self, demand: &Demand, is_resident: bool) -> Estimate {
        let warm = lock(&self.warm);
        let kernels = warm.get(&self.index);
        let is_compiled =
            kernels.is_some_and(|run| run.contains(&(demand.operation, demand.variant)));
        let is_open = kernels.is_some() || self.device.get().is_some();
        let costs =
            if self.is_dx12 { self.costs.under_fxc(demand, self.is_all_wide) } else { self.costs };
        costs.on_gpu(demand, State { is_open, is_compiled, is_resident })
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

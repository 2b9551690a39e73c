//! The devices that run fits.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use sr_core::Precision;
use sr_core::internal::{Devices, Monitor, Workers, predict_on, predict_one_step_on, serve};
use sr_cpu::internal::Cpu;
use sr_model::internal::setting_error;
use sr_model::{Band, Model, Prediction, Result, Simulation, System, Table, diagnostic};

use crate::device::{FORKED, has_lost_a_gpu};
use crate::options::setters;
use crate::routing::cache::default_folder;
use crate::routing::{Routed, Scheduler};
use crate::{Device, Tuning};

const MAX_THREADS: usize = 1024;

/// A choice of devices. Threads and GPUs start when first needed, and clones share them. Any number
/// of threads may fit on one engine at once.
#[derive(Clone, Debug)]
pub struct Engine {
    pub(crate) device: Device,
    #[cfg_attr(not(feature = "gpu"), allow(dead_code))]
    pub(crate) precision: Precision,
    threads: Option<usize>,
    pub(crate) cpu: Cpu,
    /// The threads above a GPU's search. They wait for it, and so must not be those of the CPU's own work.
    #[cfg_attr(not(feature = "gpu"), allow(dead_code))]
    pub(crate) walkers: Cpu,
    pub(crate) explains: bool,
    pub(crate) learns: bool,
    cache_folder: Option<PathBuf>,
    pub(crate) workers: Option<Workers>,
    #[cfg(feature = "rehearsal")]
    pub(crate) rehearsal: Arc<crate::rehearsal::Rehearsal>,
}

impl Default for Engine {
    fn default() -> Self {
        // One pool serves every engine that leaves the thread count alone.
        static SHARED: LazyLock<[Cpu; 2]> = LazyLock::new(Default::default);
        let [cpu, walkers] = SHARED.clone();
        Self {
            device: Device::Auto,
            precision: Precision::Auto,
            threads: None,
            cpu,
            walkers,
            explains: false,
            learns: false,
            cache_folder: None,
            workers: None,
            #[cfg(feature = "rehearsal")]
            rehearsal: Arc::default(),
        }
    }
}

impl Engine {
    /// Chooses device and precision by itself, and uses every core.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Where subsets are screened.
        fn device(device: Device) => device = device;
        /// The arithmetic of a GPU's screen.
        fn precision(precision: Precision) => precision = precision;
        /// Whether each report lists its [`choices`](crate::Report::choices) of devices. The forecasts
        /// cost a few milliseconds for each size that is searched.
        fn explain(explains: bool) => explains = explains;
        /// Whether long stages correct the rates in the cache folder. By default they do not.
        fn learn(learns: bool) => learns = learns;
        /// Where measured costs and compiled kernels are kept. By default that is `SR_CACHE_DIR`, or else
        /// `sr` in the user's cache folder.
        fn cache_folder(folder: impl Into<PathBuf>) => cache_folder = Some(folder.into());
    }

    /// The number of CPU threads. No result depends on it.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        let [cpu, walkers] = [(); 2].map(|()| Cpu::new(Some(threads)));
        Self { threads: Some(threads), cpu, walkers, ..self }
    }

    /// Hands the ranges of long searches, and the searches of folds and bootstrap samples, to other
    /// processes. `run` is called from up to `count` threads at once. It must get each task to
    /// [`serve`](Self::serve) somewhere, and return the answer. If it fails, the task is done again,
    /// with a warning.
    #[must_use]
    pub fn workers<E: fmt::Display>(
        self,
        count: usize,
        run: impl Fn(&[u8]) -> Result<Vec<u8>, E> + Send + Sync + 'static,
    ) -> Self {
        let run = Arc::new(move |task: &[u8]| run(task).map_err(|cause| cause.to_string()));
        Self { workers: Some(Workers { count, run }), ..self }
    }

    /// As [`Model::predict`]. A GPU that was asked for evaluates the terms from the raw columns, to
    /// within 1e-10 of each value or of the median one, and the CPU takes the rows where it cannot.
    pub fn predict(&self, model: &Model, table: &Table<'_>) -> Result<Prediction> {
        with_devices(self, |devices| predict_on(model, table, devices))
    }

    /// The same for a system of difference equations, as [`System::predict`] one step ahead.
    pub fn predict_one_step(&self, system: &System, table: &Table<'_>) -> Result<Simulation> {
        with_devices(self, |devices| predict_one_step_on(system, table, devices))
    }

    /// Measures this machine's devices in a few seconds, and keeps the result in the cache folder.
    /// Later fits choose their devices by it.
    pub fn tune(&self) -> Result<Tuning> {
        crate::tune::tune(self)
    }

    /// Does one task that an engine with [`workers`](Self::workers) has sent, and returns the answer.
    /// Both must be of one version of `sr`. Take tasks only from processes that you trust.
    pub fn serve(&self, task: &[u8]) -> Result<Vec<u8>> {
        with_devices(self, |devices| serve(task, devices))
    }

    /// Starts the devices for `work`.
    pub(crate) fn run<T>(
        &self,
        monitor: &Monitor,
        work: impl FnOnce(Devices<'_>) -> Result<T>,
    ) -> Result<T> {
        let (result, scheduler) = self.run_scheduled(monitor, work)?;
        if self.learns {
            scheduler.learn();
        }
        Ok(result)
    }

    /// The same, and the scheduler that did it.
    pub(crate) fn run_scheduled<T>(
        &self,
        monitor: &Monitor,
        work: impl FnOnce(Devices<'_>) -> Result<T>,
    ) -> Result<(T, Arc<Scheduler>)> {
        let (host, backend) = (self.host()?, Routed { scheduler: Scheduler::new(self, monitor)? });
        if self.device == Device::Auto && has_lost_a_gpu() {
            monitor.warn(diagnostic!(DeviceFallback, "only the CPU was used: {FORKED}"));
        }
        let result = work(Devices { host, backend: &backend, monitor });
        #[cfg(feature = "gpu")]
        sr_gpu::internal::outlive_compilers();
        Ok((result?, backend.scheduler))
    }

    pub(crate) fn cache(&self) -> Option<PathBuf> {
        self.cache_folder.clone().or_else(default_folder)
    }

    fn host(&self) -> Result<&Cpu> {
        let workers = self.workers.as_ref().map(|workers| workers.count);
        for (setting, count) in [("threads", self.threads), ("workers", workers)] {
            if let Some(count) = count.filter(|count| !(1..=MAX_THREADS).contains(count)) {
                let message = format!("{count} is not between 1 and {MAX_THREADS}");
                return Err(setting_error(setting, message));
            }
        }
        Ok(&self.cpu)
    }
}

/// Does `work` on the devices of `engine`.
pub fn with_devices<T>(engine: &Engine, work: impl FnOnce(Devices<'_>) -> Result<T>) -> Result<T> {
    engine.run(&Monitor::default(), work)
}

/// Predicts in blocks of `steps_ahead` rows, or with `None` runs freely. `interval` is a band and
/// its level.
pub fn run_system(
    engine: &Engine,
    system: &System,
    table: &Table<'_>,
    steps_ahead: Option<usize>,
    interval: Option<(Band, f64)>,
) -> Result<Simulation> {
    let is_on_cpu = matches!(engine.device, Device::Auto | Device::Cpu);
    match (steps_ahead, interval) {
        (_, Some((band, level))) => system.run_with_band(table, steps_ahead, band, level),
        (None, None) => system.simulate(table),
        (Some(steps), None) if is_on_cpu => system.predict(table, steps),
        (Some(1), None) => engine.predict_one_step(system, table),
        _ => Err(setting_error("device", "a GPU predicts only one step ahead")),
    }
}

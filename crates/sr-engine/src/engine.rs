//! The devices that run fits.

use std::sync::LazyLock;

use sr_core::internal::{
    Backend, Devices, Monitor, predict_on, predict_one_step_on, setting_error,
};
use sr_core::{Model, Precision, Prediction, Result, Simulation, System, Table};
use sr_cpu::internal::Cpu;

use crate::Device;

const MAX_THREADS: usize = 1024;

/// A choice of devices. Threads and GPUs start when first needed, and clones share them.
#[derive(Clone, Debug)]
pub struct Engine {
    device: Device,
    precision: Precision,
    threads: Option<usize>,
    cpu: Cpu,
}

impl Default for Engine {
    fn default() -> Self {
        // One pool serves every engine that leaves the thread count alone.
        static SHARED: LazyLock<Cpu> = LazyLock::new(Cpu::default);
        Self {
            device: Device::Auto,
            precision: Precision::Auto,
            threads: None,
            cpu: SHARED.clone(),
        }
    }
}

impl Engine {
    /// Chooses device and precision by itself, and uses every core.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where subsets are screened.
    #[must_use]
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The arithmetic of a GPU's screen.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The number of CPU threads. No result depends on it.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), cpu: Cpu::new(Some(threads)), ..self }
    }

    /// As [`Model::predict`]. A GPU that was asked for evaluates the terms from the raw columns, to
    /// within 1e-10 of each value or of the median one, and the CPU takes the rows where it cannot.
    pub fn predict(&self, model: &Model, table: &Table<'_>) -> Result<Prediction> {
        self.run(&Monitor::default(), |devices| predict_on(model, table, devices))
    }

    /// The same for a system of difference equations, as [`System::predict`] one step ahead.
    pub fn predict_one_step(&self, system: &System, table: &Table<'_>) -> Result<Simulation> {
        self.run(&Monitor::default(), |devices| predict_one_step_on(system, table, devices))
    }

    /// Starts the devices for `work`.
    pub(crate) fn run<T>(
        &self,
        monitor: &Monitor,
        work: impl FnOnce(Devices<'_>) -> Result<T>,
    ) -> Result<T> {
        work(Devices { host: self.host()?, backend: &*self.backend()?, monitor })
    }

    fn host(&self) -> Result<&Cpu> {
        match self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            Some(threads) => Err(setting_error(
                "threads",
                format!("{threads} is not between 1 and {MAX_THREADS}"),
            )),
            None => Ok(&self.cpu),
        }
    }

    #[cfg(feature = "gpu")]
    fn backend(&self) -> Result<Box<dyn Backend>> {
        use sr_gpu::internal::Gpu;
        Ok(match self.device {
            Device::Cpu => Box::new(self.cpu.clone()),
            Device::Auto => Box::new(crate::routing::Router::new(self.cpu.clone(), self.precision)),
            Device::Gpu => Box::new(Gpu::open(0, self.precision)?),
            Device::Adapter(index) => Box::new(Gpu::open(index, self.precision)?),
        })
    }

    #[cfg(not(feature = "gpu"))]
    fn backend(&self) -> Result<Box<dyn Backend>> {
        match self.device {
            Device::Cpu | Device::Auto => Ok(Box::new(self.cpu.clone())),
            _ => Err(setting_error(
                "device",
                format!(
                    "this build has no GPU support, in {} precision or any other",
                    self.precision
                ),
            )),
        }
    }
}

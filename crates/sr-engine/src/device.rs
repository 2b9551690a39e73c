//! Naming and listing devices.

use std::fmt;
use std::str::FromStr;

use sr_core::internal::{quoted, setting_error};
use sr_core::{Error, Precision, Result};

/// Where subsets are screened. It changes the speed, never the model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, and a hardware GPU for searches long enough to repay starting it.
    #[default]
    Auto,
    /// The CPU alone.
    Cpu,
    /// The first of [`adapters`], which is a software one only if there is no other.
    Gpu,
    /// The adapter with this index in [`adapters`].
    Adapter(usize),
}

impl FromStr for Device {
    type Err = Error;

    /// Reads `auto`, `cpu`, `gpu` or `gpu:N`.
    fn from_str(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("gpu:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("gpu", _) => Ok(Self::Gpu),
            (_, Some(Ok(index))) => Ok(Self::Adapter(index)),
            _ => Err(setting_error(
                "device",
                format!("{} is not one of auto, cpu, gpu, gpu:N", quoted(text)),
            )),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.pad("auto"),
            Self::Cpu => f.pad("cpu"),
            Self::Gpu => f.pad("gpu"),
            Self::Adapter(index) => f.pad(&format!("gpu:{index}")),
        }
    }
}

/// A GPU, or a software stand-in for one.
#[derive(Clone, Debug)]
pub struct Adapter {
    index: usize,
    name: String,
    api: String,
    driver: String,
    software: bool,
    has_f64: bool,
}

/// The adapters of this machine, fastest kind first. Empty without the `gpu` feature.
pub fn adapters() -> Vec<Adapter> {
    #[cfg(feature = "gpu")]
    {
        let describe = |(index, info): (usize, sr_gpu::internal::AdapterInfo)| Adapter {
            index,
            name: info.name,
            api: info.api,
            driver: info.driver,
            software: info.software,
            has_f64: info.has_f64,
        };
        sr_gpu::internal::adapters().into_iter().enumerate().map(describe).collect()
    }
    #[cfg(not(feature = "gpu"))]
    Vec::new()
}

impl Adapter {
    /// The value that selects it.
    pub fn device(&self) -> Device {
        Device::Adapter(self.index)
    }

    /// The name that its driver gives.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `vulkan`, `metal` or `dx12`.
    pub fn api(&self) -> &str {
        &self.api
    }

    /// The driver's name and version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// Whether it only imitates a GPU on the CPU.
    pub fn is_software(&self) -> bool {
        self.software
    }

    /// The precisions in which it can screen.
    pub fn precisions(&self) -> &[Precision] {
        &[Precision::F32, Precision::Df64, Precision::F64][..2 + usize::from(self.has_f64)]
    }

    /// Runs every kernel in `precision` against known answers. A fit does the same for each kernel
    /// before its first use.
    pub fn self_test(&self, precision: Precision) -> Result<()> {
        #[cfg(feature = "gpu")]
        return sr_gpu::internal::Gpu::open(self.index, precision)?.self_test();
        #[cfg(not(feature = "gpu"))]
        Err(setting_error(
            "precision",
            format!("this build has no GPU support to test in {precision}"),
        ))
    }
}

//! Naming and listing devices.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use sr_core::Precision;
use sr_model::internal::{counted, error, quoted, setting_error};
use sr_model::{Error, ErrorKind, Result};

use crate::routing::MOST_SLOTS;

/// Where subsets are screened. It changes the speed, never the model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// For each stage, the CPU or the hardware GPUs, by a model of their costs. If a GPU fails, the
    /// CPU takes over with a warning.
    #[default]
    Auto,
    /// The CPU alone.
    Cpu,
    /// The first of [`adapters`], which is a software one only if there is no other.
    Gpu,
    /// The adapter with this index in [`adapters`].
    Adapter(usize),
    /// These share searches and large matrices. An adapter that is named twice is opened twice.
    Several(Vec<Device>),
}

pub(crate) const FORKED: &str = "no GPU works in a process that was forked from one that had looked \
    for one; start the process afresh, as Python's spawn does";

/// The process that first looked for adapters, and what it found.
static LISTING_PROCESS: OnceLock<u32> = OnceLock::new();
static ADAPTERS: OnceLock<Vec<Adapter>> = OnceLock::new();

/// A driver's threads do not survive a fork, and a call would wait for them for ever.
fn is_forked() -> bool {
    LISTING_PROCESS.get().is_some_and(|&process| process != std::process::id())
}

pub(crate) fn has_lost_a_gpu() -> bool {
    ADAPTERS.get().is_some_and(|all| all.iter().any(|adapter| !adapter.software)) && is_forked()
}

pub(crate) fn no_such_adapter(index: usize, count: usize) -> Error {
    let message = match count {
        _ if cfg!(not(feature = "gpu")) => {
            return setting_error("device", "this build has no GPU support");
        }
        _ if is_forked() => FORKED.to_owned(),
        0 => "no GPU adapter was found; install a Vulkan, Metal or DX12 driver, or use the CPU"
            .to_owned(),
        _ => format!(
            "there is no gpu:{index}; this machine has {}, from gpu:0",
            counted(count, "adapter")
        ),
    };
    error(ErrorKind::Device, message)
}

impl Device {
    /// The index of each adapter that it names, and `None` for the CPU. `auto` names nothing.
    pub(crate) fn members(&self) -> Result<Vec<Option<usize>>> {
        let refuse = |message: String| Err(setting_error("device", message));
        let one = |device: &Self| match device {
            Self::Cpu => Some(None),
            Self::Gpu => Some(Some(0)),
            Self::Adapter(index) => Some(Some(*index)),
            Self::Auto | Self::Several(_) => None,
        };
        let Self::Several(devices) = self else { return Ok(one(self).into_iter().collect()) };
        match devices.iter().map(one).collect::<Option<Vec<_>>>() {
            _ if !(1..=MOST_SLOTS).contains(&devices.len()) => {
                refuse(format!("a list has 1 to {MOST_SLOTS} devices"))
            }
            Some(members) if members.iter().filter(|gpu| gpu.is_none()).count() <= 1 => Ok(members),
            _ => refuse("a list holds only GPUs, and the CPU once".to_owned()),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    /// Reads `auto`, `cpu`, `gpu`, `gpu:N`, or a list such as `gpu:0,1` or `cpu,gpu`.
    fn from_str(text: &str) -> Result<Self> {
        let mut has_gpu = false;
        let one = |word: &str| match word.trim() {
            "auto" => Some(Self::Auto),
            "cpu" => Some(Self::Cpu),
            "gpu" => Some(Self::Gpu),
            word => {
                has_gpu |= word.starts_with("gpu:");
                let index = word.strip_prefix("gpu:").unwrap_or(word).parse().ok()?;
                has_gpu.then_some(Self::Adapter(index))
            }
        };
        let Some(mut devices) = text.split(',').map(one).collect::<Option<Vec<_>>>() else {
            let known = "auto, cpu, gpu, gpu:N, or a list such as cpu,gpu:0,1";
            let message = format!("{} is not one of {known}", quoted(text));
            return Err(setting_error("device", message));
        };
        let device = if devices.len() == 1 { devices.remove(0) } else { Self::Several(devices) };
        device.members().map(|_| device)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.pad("auto"),
            Self::Cpu => f.pad("cpu"),
            Self::Gpu => f.pad("gpu"),
            Self::Adapter(index) => f.pad(&format!("gpu:{index}")),
            Self::Several(devices) => {
                f.pad(&devices.iter().map(Self::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}

/// A GPU, or a software stand-in for one.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(crate) index: usize,
    pub(crate) fingerprint: u32,
    pub(crate) discrete: bool,
    /// The earlier adapter through which another interface reaches the same card.
    pub(crate) same_card_as: Option<usize>,
    name: String,
    api: String,
    driver: String,
    software: bool,
    has_f64: bool,
}

#[cfg(feature = "gpu")]
fn described(all: &[sr_gpu::internal::AdapterInfo]) -> Vec<Adapter> {
    // Each interface lists every card of a model, so the n-th under one is the n-th under another.
    let card = |index: usize| {
        let is_twin =
            |at: &usize| all[*at].model == all[index].model && all[*at].api == all[index].api;
        (all[index].model, (0..index).filter(is_twin).count())
    };
    let describe = |(index, info): (usize, &sr_gpu::internal::AdapterInfo)| Adapter {
        index,
        fingerprint: info.fingerprint(),
        discrete: info.discrete,
        same_card_as: (0..index).find(|&earlier| card(earlier) == card(index)),
        name: info.name.clone(),
        api: info.api.clone(),
        driver: info.driver.clone(),
        software: info.software,
        has_f64: info.has_f64,
    };
    all.iter().enumerate().map(describe).collect()
}

/// The adapters of this machine, fastest kind first. Empty without the `gpu` feature, and in a
/// process that was forked after they were first listed.
pub fn adapters() -> Vec<Adapter> {
    #[cfg(feature = "gpu")]
    {
        LISTING_PROCESS.get_or_init(std::process::id);
        let find = || described(&sr_gpu::internal::adapters());
        if is_forked() { Vec::new() } else { ADAPTERS.get_or_init(find).clone() }
    }
    #[cfg(not(feature = "gpu"))]
    Vec::new()
}

impl Adapter {
    /// Whether it is taken without being named.
    pub(crate) fn is_candidate(&self) -> bool {
        !self.software && self.same_card_as.is_none()
    }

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

#[cfg(all(test, feature = "gpu"))]
mod tests {
    use sr_gpu::internal::AdapterInfo;

    use super::*;

    #[test]
    fn each_card_is_taken_once_whatever_interfaces_reach_it() {
        let listed = [("vulkan", 1), ("vulkan", 1), ("dx12", 1), ("dx12", 1), ("dx12", 2)].map(
            |(api, model)| AdapterInfo {
                name: "card".into(),
                api: api.into(),
                driver: String::new(),
                software: false,
                has_f64: false,
                discrete: true,
                model: [0x10de, model],
            },
        );
        let adapters = described(&listed);
        let same = Vec::from_iter(adapters.iter().map(|adapter| adapter.same_card_as));
        assert_eq!(same, [None, None, Some(0), Some(1), None]);
        assert_eq!(adapters.iter().filter(|adapter| adapter.is_candidate()).count(), 3);
    }
}

//! Finding adapters.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use wgpu::DeviceType;

/// What users are told of an adapter.
#[derive(Clone, Debug)]
pub struct AdapterInfo {
    /// The name that its driver gives.
    pub name: String,
    /// `vulkan`, `metal` or `dx12`.
    pub api: String,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it only imitates a GPU on the CPU.
    pub software: bool,
    /// Whether its shaders have native f64.
    pub has_f64: bool,
    /// Whether it has memory of its own.
    pub discrete: bool,
    /// The PCI numbers of its vendor and its model.
    pub model: [u32; 2],
}

impl AdapterInfo {
    /// It changes with the adapter, its driver and the kernels.
    pub fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let parts = [&*self.name, &self.api, &self.driver].into_iter().chain(sr_shaders::SOURCES);
        parts.for_each(|part| hasher.update(part.as_bytes()));
        hasher.finalize()
    }
}

/// Whether wgpu has been started.
pub fn has_looked() -> bool {
    HAS_LOOKED.load(Ordering::Relaxed)
}

static HAS_LOOKED: AtomicBool = AtomicBool::new(false);

/// Never dropped: some drivers crash when they are unloaded while the process exits.
pub(crate) static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // Debug builds would otherwise run differently compiled shaders.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let find = || {
        let instance = wgpu::Instance::new(descriptor.with_env());
        pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()))
    };
    // wgpu panics on a platform for which it has no backend.
    let has_backend = !wgpu::Instance::enabled_backend_features().is_empty();
    let listed = has_backend.then(|| std::panic::catch_unwind(std::panic::AssertUnwindSafe(find)));
    let mut adapters = listed.and_then(Result::ok).unwrap_or_default();
    HAS_LOOKED.store(true, Ordering::Relaxed);
    adapters.sort_by_cached_key(|adapter| {
        let kind = match adapter.get_info().device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu | DeviceType::Other => 2,
            DeviceType::Cpu => 3,
        };
        (kind, !describe(adapter).has_f64)
    });
    adapters
});

/// The adapters of this machine: discrete GPUs first, software ones last.
pub fn adapters() -> Vec<AdapterInfo> {
    ADAPTERS.iter().map(describe).collect()
}

pub(crate) fn describe(adapter: &wgpu::Adapter) -> AdapterInfo {
    let info = adapter.get_info();
    AdapterInfo {
        api: info.backend.to_string(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        software: info.device_type == DeviceType::Cpu,
        discrete: info.device_type == DeviceType::DiscreteGpu,
        has_f64: adapter.features().contains(wgpu::Features::SHADER_F64),
        model: [info.vendor, info.device],
        name: info.name,
    }
}

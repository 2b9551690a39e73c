//! Finding adapters.

use std::sync::LazyLock;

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
}

/// Never dropped: some drivers crash when they are unloaded while the process exits.
pub(crate) static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // Debug builds would otherwise run differently compiled shaders.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let find = || {
        pollster::block_on(
            wgpu::Instance::new(descriptor.with_env()).enumerate_adapters(wgpu::Backends::all()),
        )
    };
    // wgpu panics on a platform for which it has no backend.
    let has_backend = !wgpu::Instance::enabled_backend_features().is_empty();
    let mut adapters = if has_backend { find() } else { Vec::new() };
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
        has_f64: adapter.features().contains(wgpu::Features::SHADER_F64),
        name: info.name,
    }
}

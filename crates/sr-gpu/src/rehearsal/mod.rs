//! Fault injection for tests and benchmarks. Without the `rehearsal` feature, `off.rs` replaces it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use sr_core::Precision;
use sr_model::Result;

use crate::context::Context;
use crate::device::Gpu;
use crate::search::SearchProfile;

/// What goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The device is destroyed under its work.
    Loss,
    /// An allocation is refused.
    OutOfMemory,
    /// The kernel fails its self-test.
    SelfTest,
    /// A dispatch leaves out its last workgroup.
    ShortDispatch,
    /// The driver panics.
    Panic,
}

/// How a device is made to differ from its adapter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rig {
    /// Changes a shader's text before it is compiled.
    pub edit: Option<fn(String) -> String>,
    /// The start of a kernel's name, its fault, and how many of its dispatches come before that.
    pub fault: Option<(&'static str, Fault, usize)>,
    /// A lower limit on the bytes in one buffer.
    pub largest_buffer: Option<usize>,
    /// What each compilation takes beyond its own time.
    pub compile_delay: Duration,
    /// A copy of more bytes than this never reaches the host, and no error says so.
    pub largest_copy: Option<u64>,
}

impl Gpu {
    /// Opens a device that no other fit shares.
    pub fn open_rigged(index: usize, precision: Precision, rig: Rig) -> Result<Self> {
        let injector = Injector { rig, ..Injector::default() };
        Ok(Self::new(Arc::new(Context::open(index, injector, None)?), precision))
    }

    /// The same, with `edit` applied to every shader.
    pub fn open_with_edit(
        index: usize,
        precision: Precision,
        edit: fn(String) -> String,
    ) -> Result<Self> {
        Self::open_rigged(index, precision, Rig { edit: Some(edit), ..Rig::default() })
    }

    /// Gives a software adapter the large nodes of a hardware one, so that tests can cover them.
    #[must_use]
    pub fn tuned_as_hardware(self) -> Self {
        Self { search_profile: SearchProfile::of(false), ..self }
    }
}

/// Applies a rig to one device.
#[derive(Default)]
pub(crate) struct Injector {
    rig: Rig,
    /// Of the kernel that it targets.
    dispatches: AtomicUsize,
}

impl Injector {
    pub(crate) fn limits(&self, mut limits: wgpu::Limits) -> wgpu::Limits {
        let binding = &mut limits.max_storage_buffer_binding_size;
        *binding = self.rig.largest_buffer.map_or(*binding, |most| (most as u64).min(*binding));
        limits
    }

    pub(crate) fn shader_edit(&self) -> Option<fn(String) -> String> {
        self.rig.edit
    }

    pub(crate) fn delay_compiler(&self) {
        std::thread::sleep(self.rig.compile_delay);
    }

    pub(crate) fn loses_copy(&self, bytes: u64) -> bool {
        self.rig.largest_copy.is_some_and(|most| bytes > most)
    }

    pub(crate) fn targets(&self, kernel: &str) -> bool {
        self.rig.fault.is_some_and(|(prefix, ..)| kernel.starts_with(prefix))
    }

    pub(crate) fn fails_self_test(&self, kernel: &str) -> bool {
        self.targets(kernel) && matches!(self.rig.fault, Some((_, Fault::SelfTest, _)))
    }

    /// Counts a dispatch of the targeted kernel, and injects the fault when it is due. Returns how
    /// many of the `groups` to run.
    pub(crate) fn inject(&self, context: &Context, groups: usize) -> usize {
        let count = self.dispatches.fetch_add(1, Ordering::Relaxed);
        match self.rig.fault.and_then(|(_, fault, after)| (count == after).then_some(fault)) {
            Some(Fault::Loss) => context.device.destroy(),
            Some(Fault::OutOfMemory) => drop(context.buffer(1 << 60, wgpu::BufferUsages::STORAGE)),
            Some(Fault::ShortDispatch) => return groups - 1,
            Some(Fault::Panic) => std::panic::resume_unwind(Box::new(())),
            Some(Fault::SelfTest) | None => {}
        }
        groups
    }
}

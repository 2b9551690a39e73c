//! Faults that tests plant in a device of their own.

use std::sync::atomic::{AtomicUsize, Ordering};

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
}

/// A rig, and how far its kernel has come.
#[derive(Default)]
pub(crate) struct Rigging {
    pub(crate) rig: Rig,
    dispatches: AtomicUsize,
}

impl Rigging {
    pub(crate) fn new(rig: Rig) -> Self {
        Self { rig, dispatches: AtomicUsize::new(0) }
    }

    pub(crate) fn aims_at(&self, kernel: &str) -> Option<Fault> {
        self.rig.fault.filter(|own| kernel.starts_with(own.0)).map(|own| own.1)
    }

    /// Counts a dispatch of the kernel that it aims at.
    pub(crate) fn strikes(&self) -> Option<Fault> {
        let (_, fault, after) = self.rig.fault?;
        (self.dispatches.fetch_add(1, Ordering::Relaxed) == after).then_some(fault)
    }
}

//! The hooks of `mod.rs` in a build without the `rehearsal` feature. They do nothing.

#[derive(Default)]
pub(crate) struct Injector {}

impl Injector {
    pub(crate) fn limits(&self, limits: wgpu::Limits) -> wgpu::Limits {
        limits
    }

    pub(crate) fn shader_edit(&self) -> Option<fn(String) -> String> {
        None
    }

    pub(crate) fn delay_compiler(&self) {}

    pub(crate) fn loses_copy(&self, _: u64) -> bool {
        false
    }

    pub(crate) fn targets(&self, _: &str) -> bool {
        false
    }

    pub(crate) fn fails_self_test(&self, _: &str) -> bool {
        false
    }

    pub(crate) fn inject(&self, _: &crate::context::Context, groups: usize) -> usize {
        groups
    }
}

//! Compiled pipelines on disk, where the driver can hand them over. Any failure costs only speed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sr_core::internal::{seal, unseal};
use tempfile::NamedTempFile;
use wgpu::{Adapter, Device};

const KIND: &str = "pipeline cache";

pub(crate) struct PipelineCache {
    pub(crate) inner: wgpu::PipelineCache,
    path: PathBuf,
}

impl PipelineCache {
    #[expect(unsafe_code)]
    pub(crate) fn open(adapter: &Adapter, device: &Device, folder: &Path) -> Option<Self> {
        let key = wgpu::util::pipeline_cache_key(&adapter.get_info())?;
        if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let fingerprint = crate::adapter::describe(adapter).fingerprint();
        let path = folder.join(format!("{key}-{fingerprint:08x}.bin"));
        let bytes = fs::read(&path).unwrap_or_default();
        let data = unseal(KIND, &bytes).ok();
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data, fallback: true };
        // SAFETY: the checksum shows that these are the bytes that `save` got from `get_data`, and the
        // file's name that they came from such an adapter and driver.
        let inner = unsafe { device.create_pipeline_cache(&descriptor) };
        Some(Self { inner, path })
    }

    /// Readers see the old file or the new one, however many processes write at once.
    pub(crate) fn save(&self) -> io::Result<()> {
        let Some(contents) = self.inner.get_data() else { return Ok(()) };
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(&seal(KIND, &contents))?;
        Ok(file.persist(&self.path).map(drop)?)
    }
}

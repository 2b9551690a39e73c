//! Compiled pipelines on disk, where the driver can hand them over. Any failure costs only speed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sr_core::internal::{seal, unseal};
use tempfile::NamedTempFile;

const KIND: &str = "pipeline cache";

pub(crate) struct PipelineCache {
    pub(crate) inner: wgpu::PipelineCache,
    path: PathBuf,
}

impl PipelineCache {
    #[expect(unsafe_code)]
    pub(crate) fn open(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        folder: &Path,
    ) -> Option<Self> {
        let key = wgpu::util::pipeline_cache_key(&adapter.get_info())?;
        if !device.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let path = folder
            .join(format!("{key}-{:08x}.bin", crate::adapter::describe(adapter).fingerprint()));
        let bytes = fs::read(&path).unwrap_or_default();
        let descriptor = wgpu::PipelineCacheDescriptor {
            label: None,
            data: unseal(KIND, &bytes).ok(),
            fallback: true,
        };
        // SAFETY: the checksum shows that these are the bytes that `save` got from `get_data`, and the
        // file's name that they came from such an adapter and driver.
        let inner = unsafe { device.create_pipeline_cache(&descriptor) };
        Some(Self { inner, path })
    }

    pub(crate) fn save(&self) {
        if let Some(data) = self.inner.get_data() {
            drop(self.replace_file(&seal(KIND, &data)));
        }
    }

    /// Readers see the old file or the new one, however many processes write at once.
    fn replace_file(&self, contents: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(contents)?;
        Ok(file.persist(&self.path).map(drop)?)
    }
}

//! A file that a fit reads more than once, and that must stay as it was.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sr_model::Result;
use sr_model::internal::{data_error, printable};

use crate::log::io_error;

pub(crate) struct Reread {
    path: PathBuf,
    stamp: (u64, Option<SystemTime>),
}

fn stamp_of(metadata: &Metadata) -> (u64, Option<SystemTime>) {
    (metadata.len(), metadata.modified().ok())
}

impl Reread {
    pub(crate) fn new(path: &Path, metadata: &Metadata) -> Self {
        Self { path: path.to_owned(), stamp: stamp_of(metadata) }
    }

    pub(crate) fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// Opens it, unless it has changed.
    pub(crate) fn open(&self) -> Result<File> {
        let failed = |cause| io_error("read", &self.name(), &cause);
        let file = File::open(&self.path).map_err(failed)?;
        if stamp_of(&file.metadata().map_err(failed)?) != self.stamp {
            let name = printable(&self.name());
            return Err(data_error(format!("{name} changed while it was being fitted")));
        }
        Ok(file)
    }
}

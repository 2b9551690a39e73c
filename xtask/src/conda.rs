//! Packages from conda-forge.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{install, process};

/// Creates an environment at `prefix`, which must not exist yet.
pub fn create(prefix: &Path, packages: &[&str]) -> Result<()> {
    process::run(
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
            // Keeps the downloads out of the user's home.
            .arg("--root-prefix")
            .arg(install::target_folder()?.join("micromamba"))
            .arg("--prefix")
            .arg(prefix)
            .args(packages),
    )
}

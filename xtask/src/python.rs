//! Python's virtual environments.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{install, process};

/// The interpreter of a virtual environment in `folder` that has `packages`.
pub fn environment(folder: &Path, packages: &[&str]) -> Result<PathBuf> {
    let (system, interpreter) =
        if cfg!(windows) { ("python", "Scripts/python.exe") } else { ("python3", "bin/python") };
    let python = folder.join(interpreter);
    install::once(folder, packages, || {
        ensure!(process::succeeds(Command::new(system).arg("--version")), "there is no {system}");
        process::run(Command::new(system).args(["-m", "venv"]).arg(folder))
            .context("cannot make a virtual environment (Debian and Ubuntu need python3-venv)")?;
        process::run(
            Command::new(&python)
                .args(["-m", "pip", "install", "--quiet", "--no-compile"])
                .args(packages),
        )
    })?;
    Ok(python)
}

//! The Python package: a copy that runs without being installed, its tests and its benchmark.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{install, process, python};

/// What the tests import.
const PACKAGES: [&str; 8] = [
    "numpy",
    "scikit-learn",
    "pandas",
    "polars",
    "sympy",
    "matplotlib",
    "dask[dataframe,distributed]",
    "pytest",
];

pub fn folder() -> PathBuf {
    process::workspace().join("crates/sr-python")
}

/// The interpreter of the tests' own virtual environment.
pub fn interpreter() -> Result<PathBuf> {
    python::environment(&install::target_folder()?.join("test-python"), &PACKAGES)
}

/// `python`, which then imports the package with the native module that was built in `profile`.
pub fn command(python: &Path, profile: &str) -> Result<Command> {
    let built = install::target_folder()?.join(profile);
    let package = built.join("python/sr_engine");
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    install::create_folder(&package)?;
    for file in fs::read_dir(folder().join("python/sr_engine"))? {
        let file = file?;
        if file.file_type()?.is_file() {
            fs::copy(file.path(), package.join(file.file_name()))?;
        }
    }
    let library = built.join(format!("{DLL_PREFIX}sr_python{DLL_SUFFIX}"));
    let module = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };
    fs::copy(&library, package.join(module))
        .with_context(|| format!("cannot copy {}", library.display()))?;
    let mut command = Command::new(python);
    command.env("PYTHONPATH", built.join("python")).current_dir(folder());
    command.env("SR_COMMAND", built.join("sr"));
    Ok(command)
}

/// `cargo xtask bench-python`.
pub fn bench(arguments: &[OsString]) -> Result<ExitCode> {
    process::run(process::cargo().args(["build", "--release", "--package", "sr-python"]))?;
    let script = process::workspace().join("benches/python.py");
    process::hand_over(command(&interpreter()?, "release")?.arg(script).args(arguments))
}

//! `cargo xtask test` and `cargo xtask pytest`.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};

use crate::driver::Driver;
use crate::process::{self, Environment};
use crate::{api, binding, install, probe};

/// Builds, and provides Python and an adapter, so that no test may skip.
fn prepare() -> Result<(PathBuf, Environment)> {
    // It mostly waits for downloads.
    let installing = std::thread::spawn(binding::interpreter);
    // Built apart, these would give their dependencies other features, which are compiled twice.
    let built =
        process::run(process::cargo().args(["build", "--workspace", "--lib", "--bins", "--tests"]));
    let python = installing.join().map_err(|_| anyhow!("the installation panicked"))?;
    built?;
    let python = python.context("cannot set up Python; `cargo test` needs none")?;
    let mut environment = probe::with_adapter("debug", [Driver::Lavapipe, Driver::LavapipeNew])?;
    environment.push(("SR_REQUIRE_GPU", "1".into()));
    environment.push(("SR_CACHE_DIR", install::target_folder()?.join("test-cache").into()));
    environment.push(("SR_TEST_PYTHON", python.clone().into()));
    Ok((python, environment))
}

/// Runs Rust's tests, and unless there are `arguments` Python's too, and the check of the API.
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let (python, environment) = prepare()?;
    // `--workspace` would override a choice of packages.
    let scope = (!chooses_packages(arguments)).then_some("--workspace");
    let mut cargo = process::cargo();
    cargo.arg("test").args(scope).args(arguments).envs(environment.clone());
    if !arguments.is_empty() {
        return process::hand_over(&mut cargo);
    }
    // Both often wait, for a shader's compiler or a cluster, so they run side by side.
    let mut pytest = pytest_command(&python, environment)?;
    let pytest = std::thread::spawn(move || pytest.output());
    let status = process::hand_over(&mut cargo)?;
    let output = pytest.join().map_err(|_| anyhow!("pytest's thread panicked"))??;
    std::io::stderr().write_all(&[output.stdout, output.stderr].concat())?;
    ensure!(output.status.success(), "Python's tests failed");
    if status == ExitCode::SUCCESS { api::run() } else { Ok(status) }
}

fn pytest_command(python: &Path, environment: Environment) -> Result<Command> {
    let mut command = binding::command(python, "debug")?;
    command.args(["-m", "pytest", "-q"]).envs(environment);
    Ok(command)
}

/// Runs Python's tests.
pub fn pytest(arguments: &[OsString]) -> Result<ExitCode> {
    let (python, environment) = prepare()?;
    process::hand_over(pytest_command(&python, environment)?.args(arguments))
}

fn chooses_packages(arguments: &[OsString]) -> bool {
    let mut for_cargo = arguments.iter().map(|a| a.to_string_lossy()).take_while(|a| a != "--");
    for_cargo.any(|a| a.starts_with("-p") || a.starts_with("--package") || a == "--workspace")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cargos_own_arguments_choose_packages() {
        let chooses =
            |line: &str| chooses_packages(&line.split(' ').map(Into::into).collect::<Vec<_>>());
        assert!(chooses("-p sr-core") && chooses("--lib --package=sr-io"));
        assert!(!chooses("--profile release export") && !chooses("-- -p"));
    }
}

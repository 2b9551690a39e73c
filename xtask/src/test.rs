//! `cargo xtask test`.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::driver::Driver;
use crate::process::{self, Environment};
use crate::{install, probe, python};

/// Runs the tests with an adapter, so that no GPU test may skip.
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    // Built alone, `sr` gives its dependencies other features, and they would be compiled twice.
    let build = if arguments.is_empty() {
        ["test", "--workspace", "--no-run"]
    } else {
        ["build", "--package", "sr-cli"]
    };
    process::run(process::cargo().args(build))?;
    let mut environment = Environment::new();
    if !probe::has_adapter("debug", &environment)? {
        environment = probe::first_working("debug", [Driver::Lavapipe, Driver::LavapipeNew])?;
    }
    environment.push(("SR_REQUIRE_GPU", "1".into()));
    environment.push(("SR_CACHE_DIR", install::target_folder()?.join("test-cache").into()));
    if env::var_os("SR_TEST_PYTHON").is_none() {
        let folder = install::target_folder()?.join("test-python");
        match python::environment(&folder, &["numpy", "sympy"]) {
            Ok(python) => environment.push(("SR_TEST_PYTHON", python.into())),
            Err(error) => eprintln!(
                "warning: cannot set up NumPy and SymPy, which the tests of the Python exports \
                 need: {error:#}"
            ),
        }
    }
    // `--workspace` would override a choice of packages.
    let scope = (!chooses_packages(arguments)).then_some("--workspace");
    process::hand_over(process::cargo().arg("test").args(scope).args(arguments).envs(environment))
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

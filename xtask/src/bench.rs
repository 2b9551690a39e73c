//! `cargo xtask bench`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::driver::Driver;
use crate::{install, probe, process, python, r};

/// Runs the benchmark, with `--peers` replaced by the paths of the peers' interpreters.
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    // It says whether there is an adapter, and one workload times it.
    process::run(process::cargo().args(["build", "--release", "--package", "sr-cli"]))?;
    let mut command = process::cargo();
    command.args(["run", "--release", "--package", "sr-bench", "--"]);
    command.args(arguments.iter().filter(|&argument| argument != "--peers"));
    if arguments.iter().any(|argument| argument == "--peers") {
        let folder = install::target_folder()?.join("peers");
        let python = python::environment(
            &folder.join("python"),
            &[
                "abess==0.4.11",
                "jaxsr==0.3.0",
                "pyoperon==0.6.2",
                "pysindy==2.1.0",
                "scikit-learn",
                "sympy",
                "sysidentpy==0.9.0",
            ],
        )
        .context("cannot install the peers")?;
        let okridge = python::environment(&folder.join("okridge"), &["okridge==0.1.1", "requests"])
            .context("cannot install OKRidge")?;
        command.arg("--okridge").arg(okridge);
        let (rscript, environment) = r::with_leaps(&folder)?;
        command.arg("--python").arg(python).arg("--rscript").arg(rscript).envs(environment);
    }
    match probe::with_adapter("release", [Driver::LavapipeNew, Driver::Lavapipe]) {
        Ok(environment) => _ = command.envs(environment),
        Err(error) => eprintln!("warning: the benchmark may run without a GPU: {error:#}"),
    }
    process::hand_over(&mut command)
}

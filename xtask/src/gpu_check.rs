//! `cargo xtask gpu-check`.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{install, process};

const README: &str = "\
This tests and times sr on this machine's first graphics card, in under eight minutes.
It needs only the card's driver. In this folder, run

    ./sr-bench --gpu-check

and send in the gpu-report.md that it writes. The report names the system, the processor,
the cards and their drivers. Nothing is sent by itself.
";

/// Packs the check into a folder that can be copied to another machine, and may run it here.
pub fn run(is_packed_only: bool) -> Result<ExitCode> {
    process::run(process::cargo().args(["build", "--release", "--package", "sr-bench"]))?;
    let (target, name) = (install::target_folder()?, format!("sr-bench{EXE_SUFFIX}"));
    let folder = target.join("gpu-check");
    install::create_folder(&folder)?;
    install::write(&folder.join("README.txt"), README)?;
    let program = folder.join(&name);
    fs::copy(target.join("release").join(&name), &program)
        .with_context(|| format!("cannot write {}", program.display()))?;
    eprintln!("xtask: the check is packed in {}", folder.display());
    if is_packed_only {
        return Ok(ExitCode::SUCCESS);
    }
    process::hand_over(Command::new(program).arg("--gpu-check").arg(folder.join("gpu-report.md")))
}

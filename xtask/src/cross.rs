//! `cargo xtask cross`: type-checks the library and the command for other systems.

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{conda, install, process};

/// conda-forge has this compiler with the standard library of each target.
const RUST: &str = "1.96.0";
const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn run() -> Result<ExitCode> {
    let folder = install::target_folder()?.join("cross");
    let toolchain = folder.join("toolchain");
    let libraries = TARGETS.map(|target| format!("rust-std-{target}={RUST}"));
    let compiler = format!("rust={RUST}");
    let packages = [&*compiler, &libraries[0], &libraries[1]];
    let root = toolchain.join("root");
    install::once(&toolchain, &packages, || conda::create(&root, &packages))
        .context("cannot install the compiler")?;
    for target in TARGETS {
        let mut command = Command::new(root.join("bin/cargo"));
        command.args(["check", "--locked", "--target", target]);
        command.args(["--package", "sr-engine", "--package", "sr-cli"]);
        command.env("RUSTC", root.join("bin/rustc")).env("CARGO_TARGET_DIR", folder.join("build"));
        // Build scripts are linked by this machine's compiler, and not by conda's.
        command.env(
            format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", env::consts::ARCH.to_uppercase()),
            "cc",
        );
        process::run(&mut command).with_context(|| format!("the check for {target} failed"))?;
        println!("{target}: the types check");
    }
    Ok(ExitCode::SUCCESS)
}

//! `cargo xtask cross` and `msrv`: type checks for other systems, and with the oldest compiler.

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::{conda, install, process};

/// conda-forge has this compiler with the standard library of each target.
const RUST: &str = "1.96.0";
const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

/// A check of the library and the command, by the compiler in `packages`, which it installs in a folder of this `name`.
fn check(name: &str, packages: &[&str]) -> Result<Command> {
    let folder = install::target_folder()?.join(name);
    let toolchain = folder.join("toolchain");
    let root = toolchain.join("root");
    install::once(&toolchain, packages, || conda::create(&root, packages))
        .context("cannot install the compiler")?;
    let mut command = Command::new(root.join("bin/cargo"));
    command.args(["check", "--locked", "--package", "sr-engine", "--package", "sr-cli"]);
    command.env("RUSTC", root.join("bin/rustc")).env("CARGO_TARGET_DIR", folder.join("build"));
    // Build scripts are linked by this machine's compiler, and not by conda's.
    command.env(
        format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", env::consts::ARCH.to_uppercase()),
        "cc",
    );
    Ok(command)
}

/// A check links nothing, so it can do without zstd's C.
fn without_c<'a>(command: &'a mut Command, target: &str) -> &'a mut Command {
    command.args(["--config", &format!("target.{target}.zstd.rustc-link-lib=[]")])
}

pub fn other_systems() -> Result<ExitCode> {
    let libraries = TARGETS.map(|target| format!("rust-std-{target}={RUST}"));
    let compiler = format!("rust={RUST}");
    for target in TARGETS {
        let mut command = check("cross", &[&compiler, &libraries[0], &libraries[1]])?;
        process::run(without_c(&mut command, target).args(["--target", target]))
            .with_context(|| format!("the check for {target} failed"))?;
        println!("{target}: the types check");
    }
    Ok(ExitCode::SUCCESS)
}

pub fn oldest_compiler() -> Result<ExitCode> {
    let version = env!("CARGO_PKG_RUST_VERSION");
    let mut command = check("msrv", &[&format!("rust={version}.0")])?;
    process::run(without_c(&mut command, &format!("{}-unknown-linux-gnu", env::consts::ARCH)))
        .with_context(|| format!("Rust {version} cannot build sr"))?;
    println!("Rust {version}: the types check");
    Ok(ExitCode::SUCCESS)
}

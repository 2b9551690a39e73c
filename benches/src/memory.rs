//! The peak memory of a workload, from a process that does nothing else.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::Options;

/// Runs `--memory-of name`, and returns what that printed.
pub fn peak_of(name: &str, options: &Options) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--memory-of", name]).args(options.shrink.then_some("--shrink"));
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Prints this process's peak resident memory, where the system tells it.
pub fn print_peak() -> Result<()> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    match kibibytes {
        Some(text) => println!("{:.0} MB", text.trim().parse::<f64>()? * 1024.0 / 1e6),
        None => println!("-"),
    }
    Ok(())
}

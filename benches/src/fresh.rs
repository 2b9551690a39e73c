//! The peak memory and the first fit of a workload, from a process that does nothing else.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::Options;
use crate::table::median;

pub fn peak_of(name: &str, options: &Options) -> Result<String> {
    printed_by(["--memory-of", name], options)
}

/// The median seconds over several processes.
pub fn first_time_of(name: &str, options: &Options) -> Result<f64> {
    let one = |_| Ok(printed_by(["--first-fit-of", name], options)?.parse::<f64>()?);
    Ok(median((0..if options.shrink { 1 } else { 41 }).map(one).collect::<Result<_>>()?))
}

fn printed_by(arguments: [&str; 2], options: &Options) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).args(options.shrink.then_some("--shrink"));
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

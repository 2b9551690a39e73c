//! Development tasks. Each installs what it needs under `target/`, without root.

mod bench;
mod conda;
mod debian;
mod driver;
mod install;
mod probe;
mod process;
mod python;
mod r;
mod test;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use driver::Driver;

const USAGE: &str = "\
Usage: cargo xtask TASK

  test [ARGS for cargo test]
      Runs the tests, on a software Vulkan driver if there is no adapter.
  with-driver lavapipe|lavapipe-new|swiftshader -- COMMAND...
      Runs a command that sees only this software driver.
  bench [FILTER] [--peers] [ARGS for sr-bench]
      Runs the benchmark. --peers installs JAXSR, SysIdentPy, PySINDy and R's leaps, and runs them too.";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let outcome = match &arguments[..] {
        [task, rest @ ..] if task == "test" => test::run(rest),
        [task, rest @ ..] if task == "bench" => bench::run(rest),
        [task, name, dashes, program, rest @ ..] if task == "with-driver" && dashes == "--" => {
            match name.to_str().and_then(Driver::named) {
                Some(driver) => with_driver(driver, Command::new(program).args(rest)),
                None => return wrong_call(),
            }
        }
        [task] if task == "help" || task == "--help" || task == "-h" => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        _ => return wrong_call(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn wrong_call() -> ExitCode {
    eprintln!("{USAGE}");
    ExitCode::from(2)
}

fn with_driver(driver: Driver, command: &mut Command) -> Result<ExitCode> {
    let environment = driver.provide().with_context(|| format!("cannot provide {driver}"))?;
    process::hand_over(command.envs(environment))
}

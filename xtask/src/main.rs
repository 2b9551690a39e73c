//! Development tasks. Each installs what it needs under `target/`, without root.

mod api;
mod bench;
mod binding;
mod conda;
mod cross;
mod debian;
mod driver;
mod gpu_check;
mod install;
mod probe;
mod process;
mod python;
mod r;
mod test;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use driver::Driver;

const USAGE: &str = "\
Usage: cargo xtask TASK

  test [ARGS for cargo test]
      Runs the tests, on a software Vulkan driver if there is no adapter, and without ARGS `pytest` and `api` too.
  pytest [ARGS for pytest]
      Runs Python's tests alone.
  api
      Builds the library's reference, and compares its items with tests/api/rust.txt.
  with-driver lavapipe|lavapipe-new|swiftshader[,...] -- COMMAND...
      Runs a command that sees only these software drivers.
  cross
      Type-checks the library and the command for Windows and macOS.
  msrv
      Type-checks them with the oldest Rust that Cargo.toml allows.
  bench [FILTER] [--peers] [ARGS for sr-bench]
      Runs the benchmark. --peers installs the tools that it is compared with, and runs them too.
  gpu-check [--pack-only]
      Packs a check of a graphics card into target/gpu-check, and runs it: self-tests, parity, tuning and benchmark.
  bench-python [binding|cluster]
      Times the Python package against the engine, and two Dask workers against one.";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let outcome = match &arguments[..] {
        [task, rest @ ..] if task == "test" => test::run(rest),
        [task, rest @ ..] if task == "bench" => bench::run(rest),
        [task, rest @ ..] if task == "pytest" => test::pytest(rest),
        [task, rest @ ..] if task == "bench-python" => binding::bench(rest),
        [task] if task == "gpu-check" => gpu_check::run(false),
        [task, flag] if task == "gpu-check" && flag == "--pack-only" => gpu_check::run(true),
        [task] if task == "api" => api::run(),
        [task] if task == "cross" => cross::other_systems(),
        [task] if task == "msrv" => cross::oldest_compiler(),
        [task, names, dashes, program, rest @ ..] if task == "with-driver" && dashes == "--" => {
            match names.to_string_lossy().split(',').map(Driver::named).collect::<Option<Vec<_>>>()
            {
                Some(drivers) => with_drivers(&drivers, Command::new(program).args(rest)),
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

fn with_drivers(drivers: &[Driver], command: &mut Command) -> Result<ExitCode> {
    let mut environment = BTreeMap::<_, OsString>::new();
    for driver in drivers {
        for (name, value) in driver.provide().with_context(|| format!("cannot provide {driver}"))? {
            let earlier = environment
                .remove(name)
                .filter(|_| name.starts_with("VK_") || name == "LD_LIBRARY_PATH");
            let lists = earlier.iter().chain([&value]).flat_map(env::split_paths);
            environment.insert(name, env::join_paths(lists)?);
        }
    }
    process::hand_over(command.envs(environment))
}

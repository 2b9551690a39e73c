//! The `sr` command: arguments in, reports out.

mod analyse;
mod arguments;
mod export;
mod fit;
mod narx;
mod ode;
mod options;
mod output;
mod predict;
mod progress;
mod rules;
mod session;
mod values;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use sr_engine::internal::devices::Listing;

use arguments::{Arguments, Command};
use output::{Failure, Output, Result, warn};

/// Without a runtime folder, Mesa's layer that picks a display's GPU prints an error of Wayland's. `sr`
/// picks its own, so the layer is turned off unless the user gives it a choice.
#[allow(unsafe_code, reason = "the Vulkan loader reads only the environment")]
fn silence_mesa() {
    let is_unset = |name: &str| std::env::var_os(name).is_none_or(|value| value.is_empty());
    if cfg!(target_os = "linux")
        && ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].into_iter().all(is_unset)
    {
        // SAFETY: `main` calls this first, when no other thread can read the environment.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

fn main() -> ExitCode {
    silence_mesa();
    let arguments = Arguments::parse();
    let mut out = Output { is_json: arguments.json, writer: BufWriter::new(io::stdout().lock()) };
    let result = run(&arguments, &mut out);
    // A command that fails may have written results first.
    let status =
        result.and(out.writer.flush().map_err(Failure::from)).map_or_else(Failure::report, |()| 0);
    #[cfg(feature = "gpu")]
    sr_engine::internal::abandon_compilers(status);
    ExitCode::from(status)
}

fn run(arguments: &Arguments, out: &mut Output) -> Result {
    match &arguments.command {
        Command::Fit(fit) => fit::run(fit, out),
        Command::Ode(ode) => ode::run(ode, out),
        Command::Narx(narx) => narx::run(narx, out),
        Command::Predict(predict) => predict::predict(predict, out),
        Command::Simulate(simulate) => predict::simulate(simulate, out),
        Command::Analyse(analyse) => analyse::run(analyse, out),
        Command::Export(export) => export::run(export, out),
        Command::Devices { test } => {
            let listing = Listing::new(*test);
            match out.is_json {
                true => out.line(listing.json())?,
                false => out.text(&listing.text())?,
            }
            let faults = listing.faults();
            if faults.is_empty() { Ok(()) } else { Err(Failure::Run(faults.join("\n"))) }
        }
        Command::Tune { device } => {
            let tuning = sr_engine::Engine::new().device(device.clone()).tune()?;
            warn(tuning.warnings());
            out.line(if out.is_json { tuning.to_json() } else { tuning.to_string() })
        }
    }
}

//! The `sr` command: arguments in, reports out.

mod arguments;
mod failure;
mod fit;
mod lags;
mod narx;
mod ode;
mod options;
mod parameter;
mod predict;
mod progress;
mod rules;
mod session;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;
use serde_json::{Value, json};
use sr_engine::internal::devices::Listing;
use sr_engine::internal::{Saved, json};

use arguments::{Arguments, Command};
use failure::Failure;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut out = BufWriter::new(io::stdout().lock());
    let result = run(&arguments, &mut out);
    // A command that fails may have written results first.
    match result.and(out.flush().map_err(Failure::from)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    match &arguments.command {
        Command::Fit(fit) => fit::run(fit, arguments.json, out),
        Command::Ode(ode) => ode::run(ode, arguments.json, out),
        Command::Narx(narx) => narx::run(narx, arguments.json, out),
        Command::Predict(predict) => predict::predict(predict, arguments.json, out),
        Command::Simulate(simulate) => predict::simulate(simulate, arguments.json, out),
        Command::Export { model, format } => {
            let text = match arguments::read_model(model)? {
                Saved::Model(model) => model.export(*format),
                Saved::System(system) => system.export(*format),
            };
            if !arguments.json {
                return Ok(out.write_all(text.as_bytes())?);
            }
            let object = json!({ "format": json::FORMAT, "language": format.name(), "text": text });
            print_json(&object, out)
        }
        Command::Devices { test } => {
            let listing = Listing::new(*test);
            match arguments.json {
                true => print_json(&listing.json(), out)?,
                false => out.write_all(listing.text().as_bytes())?,
            }
            let faults = listing.faults();
            if faults.is_empty() { Ok(()) } else { Err(Failure::Run(faults.join("\n"))) }
        }
        Command::Tune { device } => {
            let tuning = sr_engine::Engine::new().device(device.clone()).tune()?;
            warn(tuning.warnings());
            let shown = if arguments.json { tuning.to_json() } else { tuning.to_string() };
            Ok(writeln!(out, "{shown}")?)
        }
    }
}

fn print_json(value: &Value, out: &mut impl Write) -> Result<(), Failure> {
    Ok(writeln!(out, "{value}")?)
}

/// Writes to standard error. Unlike `eprintln!`, it does not panic if that is closed.
fn tell(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

fn warn(warnings: impl IntoIterator<Item: Display>) {
    warnings.into_iter().for_each(|warning| tell("warning", warning));
}

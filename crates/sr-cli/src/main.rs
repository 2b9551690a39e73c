//! The `sr` command: arguments in, reports out.

mod arguments;
mod devices;
mod failure;
mod fit;
mod json;
mod lags;
mod narx;
mod ode;
mod options;
mod parameter;
mod predict;
mod progress;
mod residuals;
mod rules;
mod scores;
mod session;
mod text;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;
use sr_engine::internal::Saved;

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
            if arguments.json {
                json::print(
                    &serde_json::json!({ "format": json::FORMAT, "language": format.name(), "text": text }),
                    out,
                )
            } else {
                Ok(out.write_all(text.as_bytes())?)
            }
        }
        Command::Devices { test } => devices::run(*test, arguments.json, out),
        Command::Tune { device } => {
            let tuning = sr_engine::Engine::new().device(device.clone()).tune()?;
            tuning.warnings().iter().for_each(|warning| tell("warning", warning));
            Ok(writeln!(
                out,
                "{}",
                if arguments.json { tuning.to_json() } else { tuning.to_string() }
            )?)
        }
    }
}

/// Writes to standard error. Unlike `eprintln!`, it does not panic if that is closed.
fn tell(kind: &str, message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

//! `sr export`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use sr_engine::internal::{Saved, json};
use sr_engine::{Export, Format};

use crate::arguments::read_model;
use crate::output::{Output, Result, warn};
use crate::values::one_of;

#[derive(Args)]
pub struct Exporting {
    /// A file from `--output`, or - for standard input
    model: PathBuf,
    /// The language to print
    #[arg(long, default_value = "text", value_parser = one_of(Format::ALL))]
    format: Format,
    /// Round the fitted constants to so many significant digits [default: keep every digit]
    #[arg(long, value_name = "N")]
    digits: Option<usize>,
    /// The name of the function
    #[arg(long)]
    name: Option<String>,
    /// For a dynamic system in C: a struct of its state, with init and step functions
    #[arg(long)]
    stateful: bool,
}

pub fn run(
    Exporting { model, format, digits, name, stateful }: &Exporting,
    out: &mut Output,
) -> Result {
    let mut options = Export::new(*format).stateful(*stateful);
    if let Some(digits) = digits {
        options = options.digits(*digits);
    }
    if let Some(name) = name {
        options = options.name(name);
    }
    let exported = match read_model(model)? {
        Saved::Model(model) => model.export_with(&options)?,
        Saved::System(system) => system.export_with(&options)?,
    };
    warn(exported.diagnostics());
    if !out.is_json {
        return out.text(exported.text());
    }
    let mut object =
        json!({ "format": json::FORMAT, "language": format.name(), "text": exported.text() });
    json::add_warnings(&mut object, exported.diagnostics());
    out.line(object)
}

//! `sr fit`.

use std::io::Write;

use clap::Args;
use sr_engine::{Regression, save_model};

use crate::failure::Failure;
use crate::options::{FitOptions, configured};
use crate::session::{Session, warn};
use crate::{json, text};

const DEFAULT_MAX_TERMS: usize = 8;

#[derive(Args)]
pub struct Arguments {
    /// The column to explain
    #[arg(long, value_name = "COL")]
    target: String,
    #[command(flatten)]
    options: FitOptions,
}

pub fn run(arguments: &Arguments, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    let session = Session::open(&arguments.options)?;
    let mut regression =
        configured!(Regression::new(&arguments.target), session, DEFAULT_MAX_TERMS);
    if let Some(columns) = session.features() {
        regression = regression.features(columns);
    }
    let report = session.finished(regression.fit(&session.table))?;
    warn(std::slice::from_ref(&report));
    session.deliver(
        |path| save_model(report.best(), path),
        || match as_json {
            true => json::print(&json::report(&report, session.read_seconds), out),
            false => Ok(text::report(&report, out)?),
        },
    )
}

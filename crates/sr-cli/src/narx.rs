//! `sr narx`.

use std::io::Write;

use clap::Args;
use sr_engine::{Narx, save_system};

use crate::arguments::column_names;
use crate::failure::Failure;
use crate::json;
use crate::lags::{self, Lags};
use crate::options::{FitOptions, configured};
use crate::session::{Session, warn};

const DEFAULT_MAX_TERMS: usize = 15;

#[derive(Args)]
pub struct Arguments {
    /// The outputs to explain
    #[arg(long, value_name = "A,B", required = true)]
    target: Vec<String>,
    /// The columns that drive the system [default: all that have no other role]
    #[arg(long, value_name = "A,B", conflicts_with = "features")]
    inputs: Vec<String>,
    /// The outputs' lags: 3 (1 to 3), 2..4, 1,2,24 or none
    #[arg(long, value_name = "L", default_value = "2", value_parser = lags::of_outputs, help_heading = "Dynamics")]
    ylag: Lags,
    /// The inputs' lags, written alike; 0 is the present sample
    #[arg(long, value_name = "L", default_value = "2", value_parser = lags::of_inputs, help_heading = "Dynamics")]
    xlag: Lags,
    /// Give one input or output lags of its own; repeatable
    #[arg(long, value_name = "COL=L", value_parser = lags::of_column, help_heading = "Dynamics")]
    lag: Vec<(String, Lags)>,
    /// The column that separates recordings
    #[arg(long, value_name = "COL", help_heading = "Dynamics")]
    run: Option<String>,
    #[command(flatten)]
    options: FitOptions,
}

pub fn run(arguments: &Arguments, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    let session = Session::open(&arguments.options)?;
    let report = session.finished(narx(arguments, &session).fit(&session.table))?;
    match report.equations() {
        [only] if as_json => {
            warn(report.equations());
            session.deliver(
                |path| save_system(&report.best(), path),
                || json::print(&json::report(only, session.read_seconds), out),
            )
        }
        _ => session.deliver_system(&report, as_json, out),
    }
}

fn narx(arguments: &Arguments, session: &Session<'_>) -> Narx {
    let outputs = column_names(&arguments.target, &session.table);
    let mut narx = configured!(Narx::new(outputs), session, DEFAULT_MAX_TERMS)
        .output_lags(arguments.ylag.iter())
        .input_lags(arguments.xlag.iter());
    if !arguments.inputs.is_empty() {
        narx = narx.inputs(column_names(&arguments.inputs, &session.table));
    } else if let Some(columns) = session.features() {
        narx = narx.inputs(columns);
    }
    for (column, lags) in &arguments.lag {
        narx = narx.column_lags(column, lags.iter());
    }
    arguments.run.iter().fold(narx, Narx::run)
}

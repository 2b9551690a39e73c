//! `sr ode`.

use clap::Args;
use sr_engine::internal::USUAL_MAX_TERMS;
use sr_engine::{Differentiation, Ode};

use crate::arguments::column_names;
use crate::options::{FitOptions, configured};
use crate::output::{Output, Result};
use crate::session::Session;
use crate::values::one_of;

#[derive(Args)]
pub struct Arguments {
    /// The column of times
    #[arg(long, value_name = "COL")]
    time: String,
    /// Columns that drive the system, and get no equation
    #[arg(long, value_name = "A,B")]
    inputs: Vec<String>,
    /// Inputs that keep each row's value until the next row
    #[arg(long, value_name = "A,B", help_heading = "Dynamics")]
    hold: Vec<String>,
    /// How derivatives are taken from the samples
    #[arg(long, default_value = "auto", value_parser = one_of(Differentiation::ALL), help_heading = "Dynamics")]
    derivative: Differentiation,
    /// The column that separates recordings; times must rise within each
    #[arg(long, value_name = "COL", help_heading = "Dynamics")]
    run: Option<String>,
    #[command(flatten)]
    options: FitOptions,
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result {
    let session = Session::open(&arguments.options, None)?;
    let mut ode = configured!(Ode::new(&arguments.time), session, USUAL_MAX_TERMS)
        .inputs(column_names(&arguments.inputs, &session.table))
        .hold(column_names(&arguments.hold, &session.table))
        .derivative(arguments.derivative);
    if let Some(columns) = session.features() {
        ode = ode.features(columns);
    }
    if let Some(column) = &arguments.run {
        ode = ode.run(column);
    }
    let report = session.finished(ode.fit(&session.table))?;
    session.deliver_system(&report, |object| object, out)
}

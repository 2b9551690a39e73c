//! `sr ode`.

use clap::Args;
use sr_engine::internal::USUAL_MAX_TERMS;
use sr_engine::{Differentiation, Ode};

use crate::arguments::column_names;
use crate::options::{FitOptions, configured, hide_plain_options};
use crate::output::{Output, Result};
use crate::session::Session;
use crate::values::{ends, one_of};

#[derive(Args)]
#[command(mut_args = hide_plain_options)]
pub struct Arguments {
    /// The column of times, as numbers or timestamps
    #[arg(long, value_name = "COL")]
    time: String,
    /// Columns that drive the system, and get no equation
    #[arg(long, value_name = "A,B")]
    inputs: Vec<String>,
    /// Inputs that keep each row's value until the next row
    #[arg(long, value_name = "A,B", help_heading = "Dynamics")]
    hold: Vec<String>,
    /// 2 takes each state x for a position, and searches the equation of its velocity x_dot
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "Dynamics")]
    order: usize,
    /// The dead time of an input, or a range in which it is fitted; repeatable
    #[arg(long, value_name = "COL=TIME|LO..HI", value_parser = delay, help_heading = "Dynamics")]
    delay: Vec<(String, f64, f64)>,
    /// How derivatives are taken from the samples
    #[arg(long, default_value = "auto", value_parser = one_of(Differentiation::ALL), help_heading = "Dynamics")]
    derivative: Differentiation,
    /// The column that separates recordings; times must rise within each
    #[arg(long, value_name = "COL", help_heading = "Dynamics")]
    run: Option<String>,
    #[command(flatten)]
    options: FitOptions,
}

fn delay(text: &str) -> Result<(String, f64, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(column, range)| {
        let (low, high) = ends(range).unwrap_or((range.trim(), range.trim()));
        Some((column.to_owned(), low.parse().ok()?, high.parse().ok()?))
    });
    parsed.ok_or("expected COL=TIME or COL=LO..HI, as in u=15 or u=0..60")
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result {
    let session = Session::open(&arguments.options, None)?;
    let mut ode = configured!(Ode::new(&arguments.time), session, USUAL_MAX_TERMS)
        .inputs(column_names(&arguments.inputs, &session.table))
        .hold(column_names(&arguments.hold, &session.table))
        .order(arguments.order)
        .derivative(arguments.derivative);
    for (column, low, high) in &arguments.delay {
        ode = ode.delay(column, *low..=*high);
    }
    if let Some(columns) = session.features() {
        ode = ode.features(columns);
    }
    if let Some(column) = &arguments.run {
        ode = ode.run(column);
    }
    let report = session.finished(ode.fit(&session.table))?;
    session.deliver_system(&report, |object| object, out)
}

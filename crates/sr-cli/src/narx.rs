//! `sr narx`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, value_parser};
use serde_json::Value;
use sr_engine::internal::{AUTO_MAX_TERMS, NARX_MAX_TERMS, residuals};
use sr_engine::{Narx, NoiseModel, ResidualTest, SystemReport};

use crate::arguments::column_names;
use crate::options::{FitOptions, configured, hide_plain_options};
use crate::output::{Output, Result, tell};
use crate::session::Session;
use crate::values::{Lags, column_lags, input_lags, output_lags};

#[derive(Args)]
#[command(mut_args = hide_plain_options)]
pub struct Arguments {
    /// The outputs to explain
    #[arg(long, value_name = "A,B", required = true)]
    target: Vec<String>,
    /// The columns that drive the system [default: all that have no other role]
    #[arg(long, value_name = "A,B", conflicts_with = "features")]
    inputs: Vec<String>,
    /// Choose the lags, the dead time, the kinds of terms and the size by free runs of the record
    #[arg(long, conflicts_with_all = ["ylag", "xlag", "lag", "degree"], help_heading = "Dynamics")]
    auto: bool,
    /// The column of times, whose step is saved with the model
    #[arg(long, value_name = "COL", help_heading = "Dynamics")]
    time: Option<String>,
    /// Fit the chosen constants to the free run, which sensor noise does not bias
    #[arg(long, help_heading = "Dynamics")]
    refine: bool,
    /// Hold the outputs, or one of them, within these bounds in a run; repeatable
    #[arg(long, value_name = "[COL=]LO..HI", allow_hyphen_values = true, value_parser = limits, help_heading = "Dynamics")]
    limits: Vec<(Option<String>, RangeInclusive<f64>)>,
    /// The outputs' lags: 3 (1 to 3), 2..4, 1,2,24 or none
    #[arg(long, value_name = "L", default_value = "2", value_parser = output_lags, help_heading = "Dynamics")]
    ylag: Lags,
    /// The inputs' lags, written alike; 0 is the present sample
    #[arg(long, value_name = "L", default_value = "2", value_parser = input_lags, help_heading = "Dynamics")]
    xlag: Lags,
    /// Give one input or output lags of its own; repeatable
    #[arg(long, value_name = "COL=L", value_parser = column_lags, help_heading = "Dynamics")]
    lag: Vec<(String, Lags)>,
    /// The column that separates recordings
    #[arg(long, value_name = "COL", help_heading = "Dynamics")]
    run: Option<String>,
    /// Choose the size by the error of a free run on this table, or on a last share of the rows such as 0.3
    #[arg(long, value_name = "DATA", help_heading = "Dynamics")]
    validate: Option<PathBuf>,
    /// Test the residuals' correlations up to this lag
    #[arg(long, value_name = "K", default_value_t = 20, value_parser = value_parser!(u16).range(1..=10_000), help_heading = "Dynamics")]
    residual_lags: u16,
    /// Estimate the coefficients by extended least squares, for coloured noise
    #[arg(long, help_heading = "Dynamics")]
    els: bool,
    /// The lags of its noise terms
    #[arg(long, value_name = "L", default_value = "2", value_parser = output_lags, requires = "els", help_heading = "Dynamics")]
    elag: Lags,
    /// The degree of its noise terms [default: --degree]
    #[arg(long, value_name = "D", requires = "els", help_heading = "Dynamics")]
    els_degree: Option<usize>,
    /// Its iterations
    #[arg(long, value_name = "N", default_value_t = 20, requires = "els")]
    #[arg(help_heading = "Dynamics")]
    els_iterations: usize,
    #[command(flatten)]
    options: FitOptions,
}

fn limits(text: &str) -> Result<(Option<String>, RangeInclusive<f64>), &'static str> {
    let (column, range) = text
        .rsplit_once('=')
        .map_or((None, text), |(column, range)| (Some(column.to_owned()), range));
    Ok((
        column,
        crate::rules::open_range(range)
            .ok_or("expected LO..HI or COL=LO..HI, as in 0..10 or level=0..")?,
    ))
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result {
    let share = arguments
        .validate
        .as_ref()
        .filter(|path| !path.exists())
        .and_then(|path| path.to_str()?.parse().ok());
    let validation = arguments.validate.as_deref().filter(|_| share.is_none());
    let session = Session::open(&arguments.options, validation)?;
    let narx = share.into_iter().fold(narx(arguments, &session), Narx::validate);
    let report = session.finished(match validation {
        Some(path) => narx.fit_validated(&session.table, &session.options.data.read_alike(path)?),
        None => narx.fit(&session.table),
    })?;
    let tests = report.best().residual_tests(&session.table, arguments.residual_lags.into());
    // The models stand without the tests, which fail on a level that only dropped rows hold.
    let tests = tests.unwrap_or_else(|error| {
        tell("warning", format!("the residuals are not tested: {error}"));
        Vec::new()
    });
    session.deliver_system(&report, |object| amended(object, &report, &tests), out)?;
    if out.is_json { Ok(()) } else { out.text(&residuals::text(&tests, &report.best())) }
}

/// The report of one output stands alone.
fn amended(mut object: Value, report: &SystemReport, tests: &[ResidualTest]) -> Value {
    for output in report.equations().iter().map(|equation| equation.best().target()) {
        object["equations"][output]["residual_tests"] = residuals::json(tests, output);
    }
    match report.equations() {
        [only] => object["equations"][only.best().target()].take(),
        _ => object,
    }
}

fn narx(arguments: &Arguments, session: &Session<'_>) -> Narx {
    let outputs = column_names(&arguments.target, &session.table);
    let most_terms = if arguments.auto { AUTO_MAX_TERMS } else { NARX_MAX_TERMS };
    let mut narx = configured!(Narx::new(outputs), session, most_terms)
        .auto(arguments.auto)
        .refine(arguments.refine)
        .ylag(arguments.ylag.iter())
        .xlag(arguments.xlag.iter());
    if !arguments.inputs.is_empty() {
        narx = narx.inputs(column_names(&arguments.inputs, &session.table));
    } else if let Some(columns) = session.features() {
        narx = narx.inputs(columns);
    }
    for (column, lags) in &arguments.lag {
        narx = narx.lag(column, lags.iter());
    }
    for (column, bounds) in arguments.limits.iter().cloned() {
        narx = match column {
            Some(column) => narx.limits_of(column, bounds),
            None => narx.limits(bounds),
        };
    }
    if let Some(column) = &arguments.time {
        narx = narx.time(column);
    }
    if arguments.els {
        let mut noise = NoiseModel::new().elag(arguments.elag.iter());
        if let Some(degree) = arguments.els_degree {
            noise = noise.degree(degree);
        }
        narx = narx.els(noise.iterations(arguments.els_iterations));
    }
    if let Some(column) = &arguments.run {
        narx = narx.run(column);
    }
    narx
}

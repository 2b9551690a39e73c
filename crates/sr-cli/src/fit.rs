//! `sr fit`.

use clap::{Args, ValueEnum};
use sr_engine::internal::{LARGEST_HELD, USUAL_MAX_TERMS, suits_stream};
use sr_engine::{Regression, RowStream, Table};

use crate::arguments::column_names;
use crate::options::{FitOptions, configured};
use crate::output::{Output, Result};
use crate::session::Session;

/// With `--report`, whose plots can show only the rows that are held, a larger file is held.
const LARGEST_PLOTTED: u64 = 512 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Streaming {
    Auto,
    Always,
    Never,
}

#[derive(Args)]
pub struct Arguments {
    /// The column to explain, or an expression of columns such as "log(p)"
    #[arg(long, value_name = "COL", allow_hyphen_values = true)]
    target: String,
    #[command(flatten)]
    options: FitOptions,
    /// Read the file in parts instead of holding it in memory; auto does so above 64 MB
    #[arg(long, value_enum, default_value = "auto", help_heading = "Table")]
    stream: Streaming,
}

impl Arguments {
    /// The table, or else a stream and its first rows.
    fn read(&self, stream: &mut Option<RowStream<'static>>) -> sr_engine::Result<Table<'static>> {
        let (options, data) = (&self.options, &self.options.data);
        let suits = |(_, first): &(_, Table<'_>)| {
            let mut regression = Regression::new(&self.target)
                .library(options.library())
                .rules(options.rules.rules())
                .ignore(column_names(&options.ignore, first))
                .categorical(column_names(&options.categorical, first));
            if !options.features.is_empty() {
                regression = regression.features(column_names(&options.features, first));
            }
            if let Some(weights) = &options.weights {
                regression = regression.weights(weights);
            }
            suits_stream(&regression, first)
        };
        let largest = if options.report.is_some() { LARGEST_PLOTTED } else { LARGEST_HELD };
        let opened = match self.stream {
            Streaming::Always => Some(data.stream()?),
            Streaming::Auto if !options.needs_rows() && data.is_larger_than(largest) => {
                data.stream().ok().filter(suits)
            }
            Streaming::Auto | Streaming::Never => None,
        };
        let Some((rows, first)) = opened else { return data.read() };
        *stream = Some(rows);
        Ok(first)
    }
}

pub fn run(arguments: &Arguments, out: &mut Output) -> Result {
    let mut stream = None;
    let session = Session::reading(&arguments.options, None, || arguments.read(&mut stream))?;
    let mut regression = configured!(Regression::new(&arguments.target), session, USUAL_MAX_TERMS);
    if let Some(columns) = session.features() {
        regression = regression.features(columns);
    }
    let report = session.finished(match &stream {
        Some(rows) => regression.fit_stream(rows),
        None => regression.fit(&session.table),
    })?;
    session.deliver_fit(&report, stream.is_some(), out)
}

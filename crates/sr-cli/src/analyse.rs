//! `sr analyse`.

use std::path::PathBuf;

use clap::Args;
use sr_engine::internal::{analysis, setting_error};
use sr_engine::{Analysis, Page};

use crate::arguments::is_same_file;
use crate::output::{Output, Result, warn};
use crate::predict::read_system;

#[derive(Args)]
pub struct Arguments {
    /// A file from `--output`, or - for standard input
    model: PathBuf,
    /// The value of an input, or of an output to hold; repeatable [default: the middle of each input's range]
    #[arg(long, value_name = "COL=VALUE", value_parser = value)]
    at: Vec<(String, f64)>,
    /// Write the poles and Bode plots as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

fn value(text: &str) -> Result<(String, f64), &'static str> {
    let pair = text
        .rsplit_once('=')
        .and_then(|(name, value)| Some((name.to_owned(), value.trim().parse().ok()?)));
    pair.ok_or("expected COL=VALUE, as in u=1")
}

pub fn run(Arguments { model, at, report }: &Arguments, out: &mut Output) -> Result {
    if report.as_ref().is_some_and(|page| is_same_file(page, model)) {
        return Err(setting_error("report", "that file is the model, and would be lost").into());
    }
    let found = Analysis::new(&read_system(model)?, at.iter().cloned())?;
    warn(found.diagnostics());
    let saved = report.as_ref().map_or(Ok(()), |path| Page::of_analysis(&found).save(path));
    let printed = if out.is_json {
        out.line(analysis::json(&found))
    } else {
        out.text(&analysis::text(&found))
    };
    saved?;
    printed
}

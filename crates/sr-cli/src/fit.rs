//! `sr fit`.

use std::io::Write;
use std::time::Instant;

use sr_engine::internal::setting_error;
use sr_engine::{CancelHandle, Engine, Library, Regression, Table, save_model};

use crate::arguments::{Fit, column_names};
use crate::failure::Failure;
use crate::progress::ProgressDisplay;
use crate::{json, tell, text};

/// The status with which a shell reports a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;
const DEFAULT_MAX_TERMS: usize = 8;

pub fn run(arguments: &Fit, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    if arguments.output.as_ref().is_some_and(|path| arguments.data.is_at(path)) {
        return Err(
            setting_error("output", "that file is the table itself, and would be lost").into()
        );
    }
    let started = Instant::now();
    let table = arguments.data.read()?;
    let read_seconds = started.elapsed().as_secs_f64();

    let display = ProgressDisplay::new(arguments.time_limit.is_none());
    let watcher = display.clone();
    let regression = regression(arguments, &table)
        .cancel_handle(&stop_on_ctrl_c())
        .on_progress(move |progress| watcher.show(progress));
    let report = regression.fit(&table);
    display.clear();
    let report = report?;

    report.warnings().iter().for_each(|warning| tell("warning", warning));
    // Neither result is lost because the other cannot be written.
    let saved = arguments.output.as_ref().map_or(Ok(()), |path| save_model(report.best(), path));
    let printed = if as_json {
        json::print(&json::report(&report, read_seconds), out)
    } else {
        Ok(text::report(&report, out)?)
    };
    saved?;
    printed
}

fn regression(arguments: &Fit, table: &Table<'_>) -> Regression {
    let mut library = Library::new()
        .degree(arguments.degree)
        .ratios(arguments.ratios)
        .functions(arguments.functions.iter().map(|name| name.trim()));
    if let Some(variables) = arguments.interactions {
        library = library.interactions(variables);
    }
    let mut engine = Engine::new().device(arguments.device.clone()).precision(arguments.precision);
    if let Some(threads) = arguments.threads {
        engine = engine.threads(threads);
    }
    let mut regression = Regression::new(&arguments.target)
        .library(arguments.term.iter().fold(library, Library::term))
        .ignore(column_names(&arguments.ignore, table))
        .categorical(column_names(&arguments.categorical, table))
        .missing(arguments.missing)
        .intercept(arguments.intercept)
        .strategy(arguments.strategy)
        .criterion(arguments.criterion)
        .min_terms(arguments.min_terms)
        .max_terms(arguments.max_terms.unwrap_or(arguments.min_terms.max(DEFAULT_MAX_TERMS)))
        .top(arguments.top)
        .ridge(arguments.ridge)
        .engine(&engine);
    if !arguments.features.is_empty() {
        regression = regression.features(column_names(&arguments.features, table));
    }
    if let Some(column) = &arguments.weights {
        regression = regression.weights(column);
    }
    if let Some(limit) = arguments.time_limit {
        regression = regression.time_limit(limit);
    }
    regression
}

/// The first Ctrl-C ends the search, and a second the process.
fn stop_on_ctrl_c() -> CancelHandle {
    let handle = CancelHandle::new();
    let cancel = handle.clone();
    let installed = ctrlc::set_handler(move || {
        if cancel.is_cancelled() {
            std::process::exit(INTERRUPTED);
        }
        cancel.cancel();
    });
    if let Err(error) = installed {
        tell("warning", format!("Ctrl-C will end the run without results: {error}"));
    }
    handle
}

//! What every command that fits does before and after the fit.

use std::path::Path;
use std::time::Instant;

use serde_json::Value;
use sr_engine::internal::scores::Scores;
use sr_engine::internal::{counted, json, setting_error, text};
use sr_engine::{CancelHandle, Page, Report, SystemReport, Table, save_model, save_system};

use crate::arguments::{column_names, is_same_file};
use crate::options::FitOptions;
use crate::output::{Output, Result, tell, warn};
use crate::progress::ProgressDisplay;

/// The status with which a shell reports a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub struct Session<'a> {
    pub options: &'a FitOptions,
    pub table: Table<'static>,
    test: Option<Table<'static>>,
    read_seconds: f64,
    pub cancel: CancelHandle,
    pub display: ProgressDisplay,
}

impl<'a> Session<'a> {
    /// Reads the tables, and takes over Ctrl-C. The command reads any `validation` table itself.
    pub fn open(options: &'a FitOptions, validation: Option<&Path>) -> Result<Self> {
        Self::reading(options, validation, || options.data.read())
    }

    /// The same with the table, or the first rows of it, that `read` gives.
    pub fn reading(
        options: &'a FitOptions,
        validation: Option<&Path>,
        read: impl FnOnce() -> sr_engine::Result<Table<'static>>,
    ) -> Result<Self> {
        check_paths(options, validation)?;
        let started = Instant::now();
        let table = read()?;
        Ok(Self {
            options,
            table,
            read_seconds: started.elapsed().as_secs_f64(),
            test: options.test.as_ref().map(|path| options.data.read_alike(path)).transpose()?,
            cancel: stop_on_ctrl_c(),
            display: ProgressDisplay::new(options.time_limit.is_none()),
        })
    }

    /// The columns of `--features`, if it was given.
    pub fn features(&self) -> Option<Vec<&str>> {
        let lists = &self.options.features;
        (!lists.is_empty()).then(|| column_names(lists, &self.table))
    }

    /// Takes the progress bar away once the fit has given `result`.
    pub fn finished<T>(&self, result: sr_engine::Result<T>) -> Result<T> {
        self.display.clear();
        Ok(result?)
    }

    /// Saves and prints the `report` of a plain fit. Of a stream, the table is only the first rows.
    pub fn deliver_fit(&self, report: &Report, is_streamed: bool, out: &mut Output) -> Result {
        warn(report.diagnostics());
        let FitOptions { output, interval, .. } = self.options;
        let saved = output.as_ref().map_or(Ok(()), |path| save_model(report.best(), path));
        let scores = self.test.as_ref().map(|table| Scores::of_fit(report, table)).transpose();
        let mut page = Page::of_fit(report, &self.table);
        if is_streamed {
            let rows = counted(self.table.rows(), "row");
            page = page.note(format!(
                "The file was read in parts. All of it was fitted, and its first {rows} are plotted."
            ));
        }
        self.deliver(saved, page, scores, |scores| match out.is_json {
            true => out.line(scored(json::report(report, self.read_seconds, *interval)?, scores)),
            false => out.text(&scored_text(text::report(report, *interval)?, scores)),
        })
    }

    /// The same for a system, as one report an equation. `amend` has the last word on the JSON.
    pub fn deliver_system(
        &self,
        report: &SystemReport,
        amend: impl FnOnce(Value) -> Value,
        out: &mut Output,
    ) -> Result {
        warn(text::warnings(report.equations()));
        let FitOptions { output, interval, .. } = self.options;
        let system = report.best();
        let saved = output.as_ref().map_or(Ok(()), |path| save_system(&system, path));
        let scores = self.test.as_ref().map(|table| Scores::of_system(&system, table)).transpose();
        self.deliver(saved, Page::of_system(report, &self.table), scores, |scores| {
            if !out.is_json {
                return out.text(&scored_text(text::system(report, *interval)?, scores));
            }
            let object = json::system(report, self.read_seconds, *interval)?;
            out.line(amend(scored(object, scores)))
        })
    }

    /// No result is lost because another could not be `saved`, scored or printed. A test table
    /// that gave no `scores` is left out of the `page`.
    fn deliver<'b>(
        &'b self,
        saved: sr_engine::Result<()>,
        mut page: Page<'b>,
        scores: sr_engine::Result<Option<Scores>>,
        print: impl FnOnce(Option<&Scores>) -> Result,
    ) -> Result {
        let known = scores.as_ref().ok().and_then(Option::as_ref);
        if let (Some(test), Some(scores)) = (&self.test, known) {
            warn(scores.warnings.diagnostics());
            page = page.test(test);
        }
        let page_saved = self.options.report.as_ref().map_or(Ok(()), |path| page.save(path));
        let printed = print(known);
        saved.and(page_saved).and(scores)?;
        printed
    }
}

fn scored(mut object: Value, scores: Option<&Scores>) -> Value {
    if let Some(scores) = scores {
        scores.add_to(&mut object);
    }
    object
}

fn scored_text(text: String, scores: Option<&Scores>) -> String {
    text + &scores.map(Scores::text).unwrap_or_default()
}

/// Refuses to write over a table, or to write one result over another.
fn check_paths(options: &FitOptions, validation: Option<&Path>) -> sr_engine::Result<()> {
    let mut taken = vec![
        (Some(options.data.path.as_path()), "the table itself"),
        (validation, "the validation table"),
        (options.test.as_deref(), "the test table"),
    ];
    for (setting, path, content) in [
        ("output", options.output.as_deref(), "the model"),
        ("report", options.report.as_deref(), "the page"),
    ] {
        let is_it = |other: Option<&Path>| other.zip(path).is_some_and(|(a, b)| is_same_file(a, b));
        if let Some((_, other)) = taken.iter().find(|(file, _)| is_it(*file)) {
            return Err(setting_error(setting, format!("that file is {other}, and would be lost")));
        }
        taken.push((path, content));
    }
    Ok(())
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

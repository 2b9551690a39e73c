//! What every command that fits does before and after the fit.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use sr_engine::internal::{printable, setting_error};
use sr_engine::{CancelHandle, Progress, Report, SystemReport, Table, save_system};

use crate::arguments::column_names;
use crate::failure::Failure;
use crate::options::FitOptions;
use crate::progress::ProgressDisplay;
use crate::{json, tell, text};

/// The status with which a shell reports a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub struct Session<'a> {
    pub options: &'a FitOptions,
    pub table: Table<'static>,
    pub read_seconds: f64,
    pub cancel: CancelHandle,
    display: ProgressDisplay,
}

impl<'a> Session<'a> {
    /// Reads the table, and takes over Ctrl-C.
    pub fn open(options: &'a FitOptions) -> Result<Self, Failure> {
        Self::reading(options, || options.data.read())
    }

    /// The same with the table, or the first rows of it, that `read` gives.
    pub fn reading(
        options: &'a FitOptions,
        read: impl FnOnce() -> sr_engine::Result<Table<'static>>,
    ) -> Result<Self, Failure> {
        if options.output.as_ref().is_some_and(|path| options.data.is_at(path)) {
            return Err(setting_error(
                "output",
                "that file is the table itself, and would be lost",
            )
            .into());
        }
        let started = Instant::now();
        let table = read()?;
        Ok(Self {
            options,
            table,
            read_seconds: started.elapsed().as_secs_f64(),
            cancel: stop_on_ctrl_c(),
            display: ProgressDisplay::new(options.time_limit.is_none()),
        })
    }

    /// The columns of `--features`, if it was given.
    pub fn features(&self) -> Option<Vec<&str>> {
        let lists = &self.options.features;
        (!lists.is_empty()).then(|| column_names(lists, &self.table))
    }

    pub fn watcher(&self) -> impl Fn(&Progress) + Send + Sync + use<> {
        let display = self.display.clone();
        move |progress| display.show(progress)
    }

    /// Takes the progress bar away once the fit has given `result`.
    pub fn finished<T>(&self, result: sr_engine::Result<T>) -> Result<T, Failure> {
        self.display.clear();
        Ok(result?)
    }

    /// Saves to `--output` and prints. Neither result is lost because the other cannot be written.
    pub fn deliver(
        &self,
        save: impl FnOnce(&Path) -> sr_engine::Result<()>,
        print: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let saved = self.options.output.as_deref().map_or(Ok(()), save);
        let printed = print();
        saved?;
        printed
    }

    /// Warns, saves and prints a system, as one report an equation.
    pub fn deliver_system(
        &self,
        report: &SystemReport,
        as_json: bool,
        out: &mut impl Write,
    ) -> Result<(), Failure> {
        warn(report.equations());
        self.deliver(
            |path| save_system(&report.best(), path),
            || match as_json {
                true => json::print(&json::system(report, self.read_seconds), out),
                false => Ok(text::system(report, out)?),
            },
        )
    }
}

/// Prints once what holds for every equation, and the rest after its output's name.
pub fn warn(equations: &[Report]) {
    for (position, report) in equations.iter().enumerate() {
        for warning in report.warnings() {
            if !equations.iter().all(|other| other.warnings().contains(warning)) {
                tell("warning", format!("{}: {warning}", printable(report.best().target())));
            } else if position == 0 {
                tell("warning", warning);
            }
        }
    }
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

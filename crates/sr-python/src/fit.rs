//! The fits. Each returns its report, and the exception that cut it short, if one did.

use std::path::PathBuf;
use std::sync::{Arc, RwLock};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use sr_engine::internal::{
    self, AnyReport, LARGEST_HELD, PART_BYTES, Partitions, open_stream, suits_stream,
    unpacks_beyond,
};
use sr_engine::{CancelHandle, Engine, Progress};

use crate::builders;
use crate::cluster::with_workers;
use crate::errors::Result;
use crate::parameters::{Parameters, Value};
use crate::report::Report;
use crate::running::{Caller, Cancel, unwatched, watched};
use crate::table::Columns;

type Fitted = (Report, Option<Py<PyAny>>);

/// What a fit needs beside its builder.
struct Run {
    engine: Engine,
    cancel: CancelHandle,
    /// Whether Python cancels it on Ctrl-C, so that it needs no thread.
    is_inline: bool,
    progress: Option<Arc<Py<PyAny>>>,
    /// See [`with_workers`].
    calls: Arc<RwLock<()>>,
}

impl Run {
    fn new(parameters: &Parameters<'_>, given: Option<&Cancel>) -> Result<Self> {
        let cancel = given.map(|Cancel(handle)| handle.clone()).unwrap_or_default();
        let calls = Arc::default();
        let engine = with_workers(builders::engine(parameters)?, parameters, &cancel, &calls)?;
        let progress =
            parameters.get("progress").map(|callback| Arc::new(callback.object.unbind()));
        Ok(Self { engine, cancel, is_inline: given.is_some(), progress, calls })
    }

    fn watcher(&self, caller: &Caller) -> impl Fn(&Progress) + Send + Sync + use<> {
        let (callback, caller) = (self.progress.clone(), caller.clone());
        move |progress| {
            let Some(callback) = callback.clone() else { return };
            let (stage, size) = (progress.stage().to_owned(), progress.size());
            let state = (
                stage,
                size,
                progress.fraction(),
                progress.rate(),
                progress.seconds_left(),
                progress.best().map(str::to_owned),
            );
            caller.tell(move |py| callback.call1(py, state).map(drop));
        }
    }

    fn fit(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Caller) -> sr_engine::Result<AnyReport> + Send,
    ) -> Result<Fitted> {
        let (report, raised) = match self.is_inline {
            true => unwatched(py, work)?,
            false => {
                let outcome = watched(py, &self.cancel, work);
                // Tasks that still wait for a busy executor are withdrawn, before Python can exit.
                self.cancel.cancel();
                py.detach(|| drop(self.calls.write()));
                outcome?
            }
        };
        Ok((Report(report), raised.map(|error| error.into_value(py).into_any())))
    }
}

macro_rules! started {
    ($builder:expr, $run:expr, $caller:expr) => {
        $builder.engine(&$run.engine).cancel_handle(&$run.cancel).on_progress($run.watcher($caller))
    };
}

#[pyfunction]
pub fn fit_table(
    parameters: Parameters<'_>,
    cancel: Option<&Cancel>,
    target: &str,
    data: Columns<'_>,
) -> Result<Fitted> {
    let regression = builders::regression(&parameters, target)?;
    let run = Run::new(&parameters, cancel)?;
    let table = data.table()?;
    run.fit(parameters.py, |caller| {
        started!(regression, run, caller).fit(&table).map(AnyReport::Fit)
    })
}

/// Streams the file as the command would. Its columns' names are appended to `columns`.
#[pyfunction]
pub fn fit_file(
    parameters: Parameters<'_>,
    cancel: Option<&Cancel>,
    target: &str,
    path: PathBuf,
    columns: Bound<'_, PyList>,
) -> Result<Fitted> {
    let regression = builders::regression(&parameters, target)?;
    let run = Run::new(&parameters, cancel)?;
    let reader = crate::table::reader(&parameters)?;
    let streams = |stream: Value<'_>| match stream.text()?.as_str() {
        "auto" => Ok(None),
        "always" => Ok(Some(true)),
        "never" => Ok(Some(false)),
        _ => Err(stream.refuse("'auto', 'always' or 'never'")),
    };
    let streams = parameters.get("stream").map_or(Ok(None), streams)?;
    let mut names = Vec::new();
    let fitted = run.fit(parameters.py, |caller| {
        let regression = started!(regression, run, caller);
        let open = || open_stream(&reader, &path, PART_BYTES);
        let opened = match streams {
            Some(true) => Some(open()?),
            None if unpacks_beyond(&path, LARGEST_HELD) => {
                open().ok().filter(|(_, first)| suits_stream(&regression, first))
            }
            _ => None,
        };
        let (rows, table) = match opened {
            Some((rows, first)) => (Some(rows), first),
            None => (None, reader.open(&path)?),
        };
        names.extend(table.names().map(str::to_owned));
        let report =
            rows.map_or_else(|| regression.fit(&table), |rows| regression.fit_stream(&rows));
        report.map(AnyReport::Fit)
    })?;
    names.iter().try_for_each(|name| columns.append(name))?;
    Ok(fitted)
}

/// `ask` takes a question to every partition, and returns their combined answer.
#[pyfunction]
pub fn fit_partitions(
    parameters: Parameters<'_>,
    target: &str,
    first: Columns<'_>,
    ask: Py<PyAny>,
) -> Result<Fitted> {
    let regression = builders::regression(&parameters, target)?;
    let run = Run::new(&parameters, None)?;
    let (first, ask) = (first.table()?, Arc::new(ask));
    run.fit(parameters.py, |caller| {
        let ask = &|question: &[u8]| {
            let (ask, question) = (ask.clone(), question.to_vec());
            caller.ask(move |py| ask.call1(py, (PyBytes::new(py, &question),))?.extract(py))
        };
        let regression = started!(regression, run, caller);
        internal::fit_partitions(&regression, Partitions { first: &first, ask }).map(AnyReport::Fit)
    })
}

#[pyfunction]
pub fn fit_narx(
    parameters: Parameters<'_>,
    cancel: Option<&Cancel>,
    targets: Vec<String>,
    data: Columns<'_>,
    validation: Option<Columns<'_>>,
) -> Result<Fitted> {
    let narx = builders::narx(&parameters, targets)?;
    let run = Run::new(&parameters, cancel)?;
    let (table, validation) = (data.table()?, validation.as_ref().map(Columns::table).transpose()?);
    run.fit(parameters.py, |caller| {
        let narx = started!(narx, run, caller);
        let report =
            validation.map_or_else(|| narx.fit(&table), |held| narx.fit_validated(&table, &held));
        report.map(AnyReport::System)
    })
}

#[pyfunction]
pub fn fit_ode(
    parameters: Parameters<'_>,
    cancel: Option<&Cancel>,
    time: &str,
    data: Columns<'_>,
    forgets_run: bool,
) -> Result<Fitted> {
    let ode = builders::ode(&parameters, time)?;
    let run = Run::new(&parameters, cancel)?;
    let table = data.table()?;
    // The column that parts a list of trajectories is not the user's.
    let kept = |report: sr_engine::SystemReport| {
        AnyReport::System(if forgets_run { report.without_run() } else { report })
    };
    run.fit(parameters.py, |caller| started!(ode, run, caller).fit(&table).map(kept))
}

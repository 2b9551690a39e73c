//! Devices, and both ends of what travels to other processes.

use std::sync::{Arc, RwLock};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use sr_engine::internal::devices::Listing;
use sr_engine::internal::{self, as_partition, combine_answers};
use sr_engine::{CancelHandle, Engine};

use crate::builders::{engine, regression};
use crate::errors::Result;
use crate::parameters::Parameters;
use crate::running::{Cancel, detached};
use crate::table::Columns;

/// `send` takes a task and a [`Cancel`], and returns the answer of a worker. Each call reads
/// the lock of `calls` for as long as it runs Python.
pub fn with_workers(
    engine: Engine,
    parameters: &Parameters<'_>,
    cancel: &CancelHandle,
    calls: &Arc<RwLock<()>>,
) -> Result<Engine> {
    let Some((send, count)) = parameters.get("send").zip(parameters.get("workers")) else {
        return Ok(engine);
    };
    let (send, cancel, calls) = (send.object.unbind(), cancel.clone(), calls.clone());
    Ok(engine.workers(count.whole()?, move |task| {
        let _running = calls.read();
        if cancel.is_cancelled() {
            return Err("the fit has ended".to_owned());
        }
        Python::attach(|py| {
            let answer = send.call1(py, (PyBytes::new(py, task), Cancel(cancel.clone())));
            answer.and_then(|bytes| bytes.extract::<Vec<u8>>(py)).map_err(|error| error.to_string())
        })
    }))
}

#[pyfunction]
pub fn serve(parameters: Parameters<'_>, task: &[u8]) -> Result<Vec<u8>> {
    let engine = engine(&parameters)?;
    detached(parameters.py, || engine.serve(task))
}

#[pyfunction]
pub fn answer(
    parameters: Parameters<'_>,
    target: &str,
    question: &[u8],
    data: Columns<'_>,
    number: usize,
) -> Result<Vec<u8>> {
    let regression = regression(&parameters, target)?.engine(&engine(&parameters)?);
    let partition = as_partition(data.table()?.into_owned(), Some(number));
    detached(parameters.py, || internal::answer(&regression, question, &partition))
}

#[pyfunction]
pub fn combine(py: Python<'_>, earlier: &[u8], later: &[u8]) -> Result<Vec<u8>> {
    detached(py, || combine_answers(earlier, later))
}

/// The command's JSON, and why each self-test that failed did.
#[pyfunction]
pub fn devices(py: Python<'_>, test: bool) -> Result<(String, Vec<String>)> {
    let listing = detached(py, || Ok(Listing::new(test)))?;
    Ok((listing.json().to_string(), listing.faults()))
}

/// The command's JSON, and the warnings.
#[pyfunction]
pub fn tune(parameters: Parameters<'_>) -> Result<(String, Vec<String>)> {
    let engine = engine(&parameters)?;
    let tuning = detached(parameters.py, || engine.tune())?;
    Ok((tuning.to_json(), tuning.warnings().to_vec()))
}

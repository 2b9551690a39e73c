//! A fitted dynamic system.

use std::path::PathBuf;

use pyo3::prelude::*;
use sr_engine::internal::{analysis, printable, run_system};
use sr_engine::{Analysis, Page, save_system};

use crate::builders::engine;
use crate::errors::{Coded, Result, coded};
use crate::model::{ExportOptions, Model, Predicted, exported, predicted};
use crate::parameters::Parameters;
use crate::running::detached;
use crate::table::Columns;

/// Each output, the other warnings, and the one that says where the run diverged.
type Simulated<'py> = (Vec<Predicted<'py>>, Vec<Coded>, Option<Coded>);
/// The output, the name, the range of lags, the correlations, the band, and whether it passed.
type Tested = (String, String, (usize, usize), Vec<f64>, f64, bool);

#[pyclass(frozen, module = "sr_engine._native")]
pub struct System(pub sr_engine::System);

#[pymethods]
impl System {
    fn equations(&self) -> Vec<Model> {
        self.0.equations().iter().cloned().map(Model).collect()
    }

    /// It runs freely if there are no `steps_ahead`.
    fn run<'py>(
        &self,
        data: Columns<'py>,
        steps_ahead: Option<usize>,
        parameters: Parameters<'py>,
        interval: Option<(String, f64)>,
    ) -> Result<Simulated<'py>> {
        let fits_initial = parameters.is_set("fit_initial")?;
        let (engine, table) = (engine(&parameters)?, data.table()?);
        let interval =
            interval.map(|(band, level)| band.parse().map(|band| (band, level))).transpose()?;
        let run = detached(parameters.py, || {
            let fitted = fits_initial.then(|| self.0.fit_initial(&table)).transpose()?;
            run_system(&engine, &self.0, fitted.as_ref().unwrap_or(&table), steps_ahead, interval)
        })?;
        let outputs =
            run.outputs().map(|(_, prediction)| predicted(parameters.py, prediction)).collect();
        let divergence = run.divergence();
        let others = run.diagnostics().iter().filter(|&warning| Some(warning) != divergence);
        Ok((outputs, others.map(coded).collect(), divergence.map(coded)))
    }

    fn calibrated(&self, py: Python<'_>, data: Columns<'_>, steps_ahead: usize) -> Result<Self> {
        let table = data.table()?;
        detached(py, || self.0.calibrated(&table, steps_ahead)).map(Self)
    }

    fn residual_tests(
        &self,
        py: Python<'_>,
        data: Columns<'_>,
        lags: usize,
    ) -> Result<Vec<Tested>> {
        let table = data.table()?;
        let tests = detached(py, || self.0.residual_tests(&table, lags))?;
        let plain = |test: &sr_engine::ResidualTest| {
            let (output, name) = (test.output().to_owned(), printable(test.name()));
            let lags = (test.lags().start, test.lags().end);
            (output, name, lags, test.correlations().to_vec(), test.band(), test.passed())
        };
        Ok(tests.iter().map(plain).collect())
    }

    /// What `sr analyse --json` prints, and its text. It also writes any `page`.
    fn analyse(
        &self,
        py: Python<'_>,
        at: Vec<(String, f64)>,
        page: Option<PathBuf>,
    ) -> Result<(String, String)> {
        detached(py, || {
            let found = Analysis::new(&self.0, at)?;
            page.map_or(Ok(()), |path| Page::of_analysis(&found).save(path))?;
            Ok((analysis::json(&found).to_string(), analysis::text(&found)))
        })
    }

    /// With the warnings.
    fn export(&self, options: ExportOptions) -> Result<(String, Vec<Coded>)> {
        exported(options, |options| self.0.export_with(options))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        detached(py, || save_system(&self.0, path))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

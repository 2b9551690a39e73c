//! What a fit found. A method that takes an `equation` takes its place among the outputs.

use std::path::PathBuf;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use sr_engine::Page;
use sr_engine::internal::{AnyReport, json, setting_error, text};

use crate::errors::{Coded, Result, coded};
use crate::model::Model;
use crate::running::detached;
use crate::system::System;
use crate::table::Columns;

#[pyclass(frozen, module = "sr_engine._native")]
pub struct Report(pub AnyReport);

impl Report {
    fn equation(&self, equation: usize) -> PyResult<&sr_engine::Report> {
        self.0.equations().get(equation).ok_or_else(|| PyIndexError::new_err(equation))
    }
}

#[pymethods]
impl Report {
    #[new]
    fn from_json(text: &str) -> Result<Self> {
        Ok(Self(AnyReport::from_json(text)?))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn outputs(&self) -> Vec<&str> {
        self.0.equations().iter().map(|report| report.best().target()).collect()
    }

    fn diagnostics(&self, equation: usize) -> PyResult<Vec<Coded>> {
        Ok(self.equation(equation)?.diagnostics().iter().map(coded).collect())
    }

    /// Those of all equations, as the command tells them.
    fn warnings(&self) -> Vec<Coded> {
        text::warnings(self.0.equations()).iter().map(coded).collect()
    }

    /// With the place of the best.
    fn models(&self, equation: usize) -> PyResult<(Vec<Model>, usize)> {
        let report = self.equation(equation)?;
        let before =
            report.models().iter().take_while(|model| !std::ptr::eq(*model, report.best()));
        Ok((report.models().iter().cloned().map(Model).collect(), before.count()))
    }

    /// What `--json` prints.
    fn describe(&self, equation: usize, level: f64) -> Result<String> {
        Ok(json::report(self.equation(equation)?, 0.0, Some(level))?.to_string())
    }

    /// What the command prints, of one equation or of all.
    fn text(&self, equation: Option<usize>, level: Option<f64>) -> Result<String> {
        Ok(match (&self.0, equation) {
            (AnyReport::System(system), None) => text::system(system, level)?,
            _ => text::report(self.equation(equation.unwrap_or(0))?, level)?,
        })
    }

    /// The best one, or that of these sizes.
    fn system(&self, sizes: Option<Vec<usize>>) -> Result<System> {
        let AnyReport::System(report) = &self.0 else {
            return Err(setting_error("sizes", "the fit is of no dynamic system").into());
        };
        Ok(System(sizes.map_or_else(|| Ok(report.best()), |sizes| report.system(&sizes))?))
    }

    fn save_page(
        &self,
        py: Python<'_>,
        path: PathBuf,
        data: Columns<'_>,
        test: Option<Columns<'_>>,
    ) -> Result<()> {
        let (table, test) = (data.table()?, test.as_ref().map(Columns::table).transpose()?);
        let mut page = match &self.0 {
            AnyReport::Fit(report) => Page::of_fit(report, &table),
            AnyReport::System(report) => Page::of_system(report, &table),
        };
        if let Some(test) = &test {
            page = page.test(test);
        }
        detached(py, || page.save(path))
    }
}

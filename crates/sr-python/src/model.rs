//! One fitted equation.

use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sr_engine::internal::{CurvePlotter, Saved, bind_levels, load_saved, setting_error};
use sr_engine::{Export, Exported, Prediction, save_model};

use crate::builders::engine;
use crate::errors::{Coded, Result, coded};
use crate::parameters::Parameters;
use crate::running::detached;
use crate::system::System;
use crate::table::Columns;

type Array<'py> = Bound<'py, PyArray1<f64>>;
/// The values, the ends of any band, and the RMSE and RRSE.
pub type Predicted<'py> = (Array<'py>, Option<(Array<'py>, Array<'py>)>, Option<(f64, f64)>);
type Intervals = Vec<(f64, f64)>;

pub fn predicted<'py>(py: Python<'py>, prediction: &Prediction) -> Predicted<'py> {
    let array = |values| PyArray1::from_slice(py, values);
    let band = prediction.lower().map(array).zip(prediction.upper().map(array));
    (array(prediction.values()), band, prediction.errors())
}

/// The format, the digits and the name.
pub type ExportOptions = (String, Option<i64>, Option<String>, bool);

pub fn exported(
    (format, digits, name, is_stateful): ExportOptions,
    write: impl FnOnce(&Export) -> sr_engine::Result<Exported>,
) -> Result<(String, Vec<Coded>)> {
    let mut options = Export::new(format.parse()?).stateful(is_stateful);
    if let Some(digits) = digits {
        let negative = |_| setting_error("digits", format!("{digits} is negative"));
        options = options.digits(digits.try_into().map_err(negative)?);
    }
    if let Some(name) = name {
        options = options.name(name);
    }
    let exported = write(&options)?;
    Ok((exported.text().to_owned(), exported.diagnostics().iter().map(coded).collect()))
}

#[pyclass(frozen, module = "sr_engine._native")]
pub struct Model(pub sr_engine::Model);

#[pymethods]
impl Model {
    /// Every plain figure and name.
    fn facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (model, facts) = (&self.0, PyDict::new(py));
        let parameters = model.parameters().iter();
        let parameters = parameters
            .map(|parameter| (parameter.name(), parameter.value(), parameter.std_error()));
        facts.set_item("target", model.target())?;
        facts.set_item("terms", model.terms())?;
        facts.set_item("coefficients", model.coefficients())?;
        facts.set_item("std_errors", model.std_errors())?;
        facts.set_item("parameters", parameters.collect::<Vec<_>>())?;
        facts.set_item("err", model.err())?;
        facts.set_item("columns", model.columns())?;
        facts.set_item("equation", model.equation())?;
        facts.set_item("rows", model.rows())?;
        facts.set_item("rss", model.rss())?;
        facts.set_item("rmse", model.rmse())?;
        facts.set_item("r2", model.r2())?;
        facts.set_item("score", model.score())?;
        facts.set_item("complexity", model.complexity())?;
        facts.set_item("errors", model.errors().name())?;
        facts.set_item("loss", model.loss().name())?;
        facts.set_item("outcomes", model.outcomes().map(<(&str, &str)>::from))?;
        facts.set_item("per", model.per())?;
        facts.set_item("units", &model.units)?;
        facts.set_item("freedom", model.freedom())?;
        facts.set_item("chi_square", model.chi_square())?;
        facts.set_item("optimal", model.is_optimal())?;
        facts.set_item("cv_rmse", model.cv_rmse())?;
        facts.set_item("validation_rrse", model.validation_rrse())?;
        Ok(facts)
    }

    /// Those of the coefficients, and of the parameters.
    fn intervals(&self, level: f64) -> Result<(Intervals, Intervals)> {
        Ok((self.0.intervals(level)?, self.0.parameter_intervals(level)?))
    }

    /// With the warnings.
    fn predict<'py>(
        &self,
        data: Columns<'py>,
        parameters: Parameters<'py>,
        interval: Option<(String, f64)>,
    ) -> Result<(Predicted<'py>, Vec<Coded>)> {
        let (py, engine, table) = (parameters.py, engine(&parameters)?, data.table()?);
        let prediction = detached(py, || match interval {
            Some((band, level)) => self.0.predict_interval(&table, band.parse()?, level),
            None => engine.predict(&self.0, &table),
        })?;
        Ok((predicted(py, &prediction), prediction.diagnostics().iter().map(coded).collect()))
    }

    /// What `data` says of that which it predicts.
    fn measured<'py>(&self, py: Python<'py>, data: Columns<'py>) -> Result<Array<'py>> {
        Ok(PyArray1::from_slice(py, &self.0.measured(&*data.table()?)?))
    }

    /// The sums of its terms, before any link or inverse.
    fn sums<'py>(&self, py: Python<'py>, data: Columns<'py>) -> Result<Array<'py>> {
        let table = data.table()?;
        Ok(PyArray1::from_vec(
            py,
            detached(py, || bind_levels(&self.0, &table).and(self.0.values_where_known(&table)))?,
        ))
    }

    fn is_formula(&self) -> bool {
        self.0.is_formula
    }

    fn numeric_columns(&self) -> Vec<&str> {
        self.0.numeric_columns()
    }

    /// What a plot along the `input` shows.
    fn curves<'py>(
        &self,
        py: Python<'py>,
        data: Columns<'py>,
        input: &str,
    ) -> Result<Bound<'py, PyDict>> {
        let (table, plot) = (data.table()?, PyDict::new(py));
        let found = detached(py, || {
            CurvePlotter::new(&self.0, &self.0.rows_in_scope(&table))?.along(input)
        })?;
        let array = |values| PyArray1::from_vec(py, values);
        let curves = found.curves.into_iter().map(|curve| {
            let (x, y) = curve.points.into_iter().unzip();
            (
                curve.level,
                array(x),
                array(y),
                array(curve.values),
                curve.band.map(|ends| ends.map(array)),
            )
        });
        let held = found.held.iter().map(|(name, value)| format!("{name} = {value}"));
        plot.set_item("grid", array(found.grid))?;
        plot.set_item("is_logarithmic", found.is_logarithmic)?;
        plot.set_item("group", found.group)?;
        plot.set_item("held", held.collect::<Vec<_>>())?;
        plot.set_item("curves", curves.collect::<Vec<_>>())?;
        Ok(plot)
    }

    fn calibrated(&self, py: Python<'_>, data: Columns<'_>) -> Result<Self> {
        let table = data.table()?;
        detached(py, || self.0.calibrated(&table)).map(Self)
    }

    /// With the warnings.
    fn export(&self, options: ExportOptions) -> Result<(String, Vec<Coded>)> {
        exported(options, |options| self.0.export_with(options))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        detached(py, || save_model(&self.0, path))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn digits(&self) -> usize {
        self.0.digits()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

fn either(py: Python<'_>, saved: Saved) -> Result<Py<PyAny>> {
    Ok(match saved {
        Saved::Model(model) => Model(model).into_py_any(py)?,
        Saved::System(system) => System(system).into_py_any(py)?,
    })
}

#[pyfunction]
pub fn load(py: Python<'_>, path: PathBuf) -> Result<Py<PyAny>> {
    either(py, detached(py, || load_saved(&path))?)
}

#[pyfunction]
pub fn from_json(py: Python<'_>, text: &str) -> Result<Py<PyAny>> {
    either(py, detached(py, || Saved::from_json(text))?)
}

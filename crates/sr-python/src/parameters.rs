//! An estimator's parameters as Rust values, with errors that name the parameter.

use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyDict, PyString, PyTuple};
use sr_engine::internal::{printable, setting_error};

use crate::errors::{Failure, Result};

/// More than any model can have, so that the engine refuses an endless range.
const MOST_LAGS: usize = 1 << 24;

/// Those that are not `None`. One pass over the dict is quicker than a look-up for each.
pub struct Parameters<'py> {
    pub py: Python<'py>,
    given: Vec<(PyBackedStr, Bound<'py, PyAny>)>,
}

/// One parameter, or a part of one.
#[derive(Clone)]
pub struct Value<'py> {
    name: &'static str,
    pub object: Bound<'py, PyAny>,
}

impl<'py> FromPyObject<'_, 'py> for Parameters<'py> {
    type Error = PyErr;

    fn extract(dict: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let given = dict.cast::<PyDict>()?.iter().filter(|(_, object)| !object.is_none());
        let given = given.map(|(name, object)| Ok((name.extract()?, object)));
        Ok(Self { py: dict.py(), given: given.collect::<PyResult<_>>()? })
    }
}

impl<'py> Parameters<'py> {
    /// `None` if it is absent, or `None` in Python. Either means the engine's default.
    pub fn get(&self, name: &'static str) -> Option<Value<'py>> {
        let (_, object) = self.given.iter().find(|(key, _)| &**key == name)?;
        Some(Value { name, object: object.clone() })
    }

    /// `target`, after `set` has given it what `read` makes of the parameter, if there is one.
    pub fn apply<B, T>(
        &self,
        target: B,
        name: &'static str,
        read: impl FnOnce(&Value<'py>) -> Result<T>,
        set: impl FnOnce(B, T) -> B,
    ) -> Result<B> {
        Ok(match self.get(name) {
            Some(value) => set(target, read(&value)?),
            None => target,
        })
    }

    /// The entries of a dict, or none if it is absent.
    pub fn pairs(&self, name: &'static str, form: &str) -> Result<Vec<(Value<'py>, Value<'py>)>> {
        self.get(name).map_or(Ok(Vec::new()), |value| value.pairs(form))
    }

    pub fn is_set(&self, name: &'static str) -> Result<bool> {
        let Some(value) = self.get(name) else { return Ok(false) };
        value.object.extract().map_err(|_| value.refuse("True or False"))
    }
}

impl<'py> Value<'py> {
    pub fn refuse(&self, expected: &str) -> Failure {
        let shown = self.object.repr().map_or(String::new(), |repr| repr.to_string());
        let shown: String = printable(&shown).chars().take(80).collect();
        setting_error(self.name, format!("expected {expected}, not {shown}")).into()
    }

    fn part(&self, object: Bound<'py, PyAny>) -> Self {
        Self { name: self.name, object }
    }

    /// `True` would pass for 1.
    fn figure<T: FromPyObjectOwned<'py>>(&self, expected: &str) -> Result<T> {
        let figure = self.object.extract().ok().filter(|_| !self.object.is_instance_of::<PyBool>());
        figure.ok_or_else(|| self.refuse(expected))
    }

    pub fn whole<T: FromPyObjectOwned<'py>>(&self) -> Result<T> {
        self.figure("a whole number of 0 or more")
    }

    pub fn number(&self) -> Result<f64> {
        self.figure("a number")
    }

    pub fn text(&self) -> Result<String> {
        self.object.extract().map_err(|_| self.refuse("a string"))
    }

    /// A string, or a whole number's digits.
    pub fn spelling(&self) -> Result<String> {
        self.text().or_else(|_| Ok(self.figure::<u64>("a string or a whole number")?.to_string()))
    }

    /// A string, or a number's digits.
    pub fn expression(&self) -> Result<String> {
        self.text().or_else(|_| Ok(self.figure::<f64>("a string or a number")?.to_string()))
    }

    pub fn character(&self) -> Result<char> {
        self.object.extract().map_err(|_| self.refuse("one character"))
    }

    pub fn choice<T: FromStr<Err = sr_engine::Error>>(&self) -> Result<T> {
        Ok(self.text()?.parse()?)
    }

    pub fn is_text(&self) -> bool {
        self.object.is_instance_of::<PyString>()
    }

    fn each(&self, expected: &str) -> Result<impl Iterator<Item = Result<Self>>> {
        let is_listed = !self.is_text() && !self.object.is_instance_of::<PyDict>();
        let items = self.object.try_iter().ok().filter(|_| is_listed);
        Ok(items.ok_or_else(|| self.refuse(expected))?.map(|item| Ok(self.part(item?))))
    }

    pub fn list(&self, expected: &str) -> Result<Vec<Self>> {
        self.each(expected)?.collect()
    }

    /// One string stands for a list of one.
    pub fn names(&self) -> Result<Vec<String>> {
        if self.is_text() {
            return Ok(vec![self.text()?]);
        }
        if self.object.cast::<PyTuple>().is_ok_and(|tuple| tuple.is_empty()) {
            return Ok(Vec::new());
        }
        self.each("a string or a list of strings")?.map(|item| item?.text()).collect()
    }

    pub fn pairs(&self, expected: &str) -> Result<Vec<(Self, Self)>> {
        let dict = self.object.cast::<PyDict>().map_err(|_| self.refuse(expected))?;
        Ok(dict.iter().map(|(key, value)| (self.part(key), self.part(value))).collect())
    }

    /// A number n stands for 1 to n. A lone 0 is the present sample.
    pub fn input_lags(&self) -> Result<Vec<usize>> {
        match self.whole::<usize>() {
            Ok(last) => Ok((last.min(1)..=last.min(MOST_LAGS)).collect()),
            Err(_) => {
                let lags = self.each("3 (for 1 to 3), or a list or range of lags")?;
                lags.take(MOST_LAGS).map(|lag| lag?.whole()).collect()
            }
        }
    }

    /// A lone 0 is no lags, since an output cannot explain itself.
    pub fn output_lags(&self) -> Result<Vec<usize>> {
        if matches!(self.whole::<usize>(), Ok(0)) { Ok(Vec::new()) } else { self.input_lags() }
    }
}

//! The engine's errors and warnings, as the package takes them.

use pyo3::import_exception;
use pyo3::prelude::*;
use sr_engine::{Diagnostic, ErrorKind};

import_exception!(sr_engine._errors, SrError);
import_exception!(sr_engine._errors, InputError);
import_exception!(sr_engine._errors, SettingError);
import_exception!(sr_engine._errors, FileError);
import_exception!(sr_engine._errors, DeviceError);
import_exception!(sr_engine._errors, StoppedError);

/// A warning's code and message.
pub type Coded = (&'static str, String);

pub fn coded(warning: &Diagnostic) -> Coded {
    (warning.code().name(), warning.message().to_owned())
}

/// Lets `?` take the errors of both sides.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// What a panic becomes.
    pub fn bug(message: &str) -> Self {
        Self(SrError::new_err(format!("a bug in sr, which is worth reporting: {message}")))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<sr_engine::Error> for Failure {
    fn from(error: sr_engine::Error) -> Self {
        let flag = error.setting().unwrap_or_default();
        let name = flag.replace('-', "_");
        let message = error.to_string().replacen(flag, &name, 1);
        Self(match error.kind() {
            ErrorKind::Usage => SettingError::new_err((message, error.setting().map(|_| name))),
            ErrorKind::Data => InputError::new_err(message),
            ErrorKind::Io => FileError::new_err(message),
            ErrorKind::Device => DeviceError::new_err(message),
            ErrorKind::Cancelled => StoppedError::new_err(message),
            _ => SrError::new_err(message),
        })
    }
}

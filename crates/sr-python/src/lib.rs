//! `sr_engine._native`: converts Python's values, calls the engine, and maps its errors.
//!
//! It is private to the package in `python/`, whose `_native.pyi` describes it.

mod builders;
mod cluster;
mod errors;
mod fit;
mod model;
mod parameters;
mod report;
mod rules;
mod running;
mod system;
mod table;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::cluster::{answer, combine, devices, serve, tune};
    #[pymodule_export]
    use crate::fit::{fit_file, fit_narx, fit_ode, fit_partitions, fit_table};
    #[pymodule_export]
    use crate::model::{Model, from_json, load};
    #[pymodule_export]
    use crate::report::Report;
    #[pymodule_export]
    use crate::running::Cancel;
    #[pymodule_export]
    use crate::system::System;
    #[pymodule_export]
    use crate::table::FileTable;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

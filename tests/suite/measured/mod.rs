//! Formulas, error bars, groups, losses, outliers, units and shapes. Pinned figures are R 4.2's, on
//! the manual's tables.

mod formulas;
mod groups;
mod losses;
mod outliers;
mod refusals;
mod shapes;
mod targets;
mod units;

use sr_engine::{DiagnosticCode, Library, Model, Regression, Report, Table, read_table};

use crate::backends::cpu;
use crate::data::sample;
use crate::reference::assert_close;

fn manual(name: &str) -> Table<'static> {
    read_table(sample(&format!("{name}.csv"))).unwrap()
}

fn fit_of(target: &str, library: Library) -> Regression {
    Regression::new(target).library(library).engine(&cpu())
}

fn formula(target: &str, text: &str) -> Regression {
    fit_of(target, Library::new().formula(text))
}

fn message(report: &Report, code: DiagnosticCode) -> Option<&str> {
    report.diagnostics().iter().find(|found| found.code() == code).map(|found| found.message())
}

/// Each name comes with its value and its standard error.
fn assert_constants(model: &Model, expected: &[(&str, f64, f64)]) {
    for &(name, value, std_error) in expected {
        let found = match model.terms().iter().position(|term| term == name) {
            Some(at) => (model.coefficients()[at], model.std_errors()[at]),
            None => model.parameter(name).map(|it| (it.value(), it.std_error())).expect(name),
        };
        assert_close(found.0, value, 1e-6);
        assert_close(found.1, std_error, 1e-5);
    }
}

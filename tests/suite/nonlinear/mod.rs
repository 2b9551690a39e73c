//! Terms with nonlinear parameters.

mod bad_input;
mod batch;
mod devices;
mod fitting;
mod selection;
mod traps;

use fastrand::Rng;
use sr_engine::{Intercept, Library, Model, Regression, Strategy, Table};

use crate::backends::cpu;
use crate::data::{noise, table};
use crate::reference::assert_close;

/// `law` of x, which runs evenly from 0 to `end`, with noise of this deviation.
fn curve(rows: usize, end: f64, deviation: f64, law: impl Fn(f64) -> f64) -> Table<'static> {
    let mut random = Rng::with_seed(21);
    let x: Vec<f64> = (0..rows).map(|row| end * row as f64 / (rows - 1) as f64).collect();
    let y = x.iter().map(|&x| law(x) + deviation * noise(&mut random)).collect();
    table([("x", x), ("y", y)])
}

/// Just these terms, with parameters on a linear scale.
fn written(terms: &[&str], parameters: &[(&str, f64, f64)]) -> Library {
    let library = terms.iter().copied().fold(Library::new().degree(0), Library::term);
    parameters.iter().fold(library, |library, &(name, low, high)| library.param(name, low..=high))
}

/// A fit of every term, with no constant.
fn given(library: Library) -> Regression {
    Regression::new("y")
        .library(library)
        .intercept(Intercept::Never)
        .strategy(Strategy::Full)
        .engine(&cpu())
}

fn value(model: &Model, name: &str) -> f64 {
    model.parameter(name).unwrap_or_else(|| panic!("{model} has no {name}")).value()
}

//! The search over forms, and what came with it: relative errors and picks.

mod devices;
mod dynamics;
mod errors;
mod guards;
mod laws;
mod options;

use fastrand::Rng;
use sr_engine::{DiagnosticCode, Library, Model, Regression, Report, Table};

use crate::backends::cpu;
use crate::data::{noise, table, uniform};

/// Enough for a short law under noise, where no search ends early.
const BRIEF: f64 = 0.05;

fn forms() -> Library {
    Library::new().discover(true)
}

fn discovery() -> Regression {
    Regression::new("y").library(forms()).engine(&cpu())
}

/// `law` of x between these `ends`, with noise of this `share` of each value.
fn curve(rows: usize, ends: [f64; 2], share: f64, law: impl Fn(f64) -> f64) -> Table<'static> {
    let mut random = Rng::with_seed(3);
    let x = uniform(&mut random, rows, ends[0], ends[1]);
    let y = x.iter().map(|&x| law(x) * (1.0 + share * noise(&mut random))).collect();
    table([("x", x), ("y", y)])
}

/// A saturation curve with 1% of noise.
fn saturation() -> Table<'static> {
    curve(200, [0.05, 12.0], 0.01, |x| 7.3 * x / (1.9 + x))
}

/// The equation with `#` for each fitted number.
fn skeleton(model: &Model) -> String {
    let mut text = model.to_string().replace("e-", "");
    let numbers: Vec<String> = text
        .split(|letter: char| !letter.is_ascii_digit() && letter != '.')
        .filter(|number| number.contains('.'))
        .map(str::to_owned)
        .collect();
    numbers.iter().for_each(|number| text = text.replacen(number, "#", 1));
    text
}

fn codes(report: &Report) -> Vec<DiagnosticCode> {
    report.diagnostics().iter().map(|warning| warning.code()).collect()
}

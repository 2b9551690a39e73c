//! Models that must run: the choice by free runs, second order, dead time, and their analysis.

mod analysis;
mod auto;
mod continuous;
mod hints;
mod times;

use fastrand::Rng;
use sr_engine::{DiagnosticCode, Library, Narx, SystemReport, Table};

use crate::backends::cpu;
use crate::data::{noise, table, uniform};

/// A plant's input `u`, which keeps each level for five rows, and its output `y` before any sensor.
fn plant(seed: u64, rows: usize, law: impl Fn(&[f64], &[f64], usize) -> f64) -> [Vec<f64>; 2] {
    let levels = uniform(&mut Rng::with_seed(seed), rows, -1.0, 1.0);
    let level = |row: usize| if row < 12 { 0.0 } else { levels[row / 5] };
    let (u, mut y) = (Vec::from_iter((0..rows).map(level)), vec![0.0; 12]);
    (12..rows).for_each(|t| y.push(law(&y, &u, t)));
    [u, y]
}

fn lag(y: &[f64], u: &[f64], t: usize) -> f64 {
    0.9 * y[t - 1] + 0.2 * u[t - 1]
}

/// With this `deviation` of the sensor.
fn measured([u, y]: &[Vec<f64>; 2], deviation: f64) -> Table<'static> {
    let mut random = Rng::with_seed(3);
    table([("u", u.clone()), ("y", y.iter().map(|y| y + deviation * noise(&mut random)).collect())])
}

fn narx() -> Narx {
    Narx::new(["y"]).engine(&cpu())
}

fn first_order() -> Narx {
    narx().ylag([1]).xlag([1]).library(Library::new().degree(1))
}

fn codes(report: &SystemReport) -> Vec<DiagnosticCode> {
    report.equations()[0].diagnostics().iter().map(|found| found.code()).collect()
}

//! Difference equations: their fit, their runs and their validation.

mod bad_input;
mod fitting;
mod noise;
mod running;

use sr_engine::{Library, Narx, Strategy, Table};

use crate::backends::cpu;
use crate::data::{table, uniform};

/// Samples of one input and one output.
#[derive(Clone)]
struct Record {
    u: Vec<f64>,
    y: Vec<f64>,
}

impl Record {
    /// y[t] = `law`(y, u, t) + v[t] + `colour`·v[t-1], with v uniform within ±`noise`.
    fn new(
        seed: u64,
        rows: usize,
        noise: f64,
        colour: f64,
        law: impl Fn(&[f64], &[f64], usize) -> f64,
    ) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let [u, v, mut y] = [rows, rows, 2].map(|rows| uniform(&mut random, rows, -1.0, 1.0));
        for t in 2..rows {
            y.push(law(&y, &u, t) + noise * (v[t] + colour * v[t - 1]));
        }
        Self { u, y }
    }

    fn bilinear(seed: u64, rows: usize, noise: f64) -> Self {
        Self::new(seed, rows, noise, 0.0, |y, u, t| {
            0.2 * y[t - 1] + 0.1 * y[t - 1] * u[t - 1] + 0.9 * u[t - 2]
        })
    }

    fn table(&self) -> Table<'static> {
        columns(&[("u", &self.u), ("y", &self.y)])
    }
}

const BILINEAR: [&str; 3] = ["y[t-1]", "u[t-2]", "y[t-1]*u[t-1]"];

fn columns(columns: &[(&str, &[f64])]) -> Table<'static> {
    table(columns.iter().map(|(name, values)| (name, values.to_vec())))
}

/// `records` one after another, numbered in the column `batch`.
fn joined(records: &[Record]) -> Table<'static> {
    let u = records.iter().flat_map(|record| record.u.clone()).collect();
    let y = records.iter().flat_map(|record| record.y.clone()).collect();
    let batch = records.iter().enumerate().flat_map(|(at, record)| vec![at as f64; record.y.len()]);
    table([("u", u), ("y", y), ("batch", batch.collect())])
}

fn narx() -> Narx {
    Narx::new(["y"]).engine(&cpu())
}

/// A fit of just these terms.
fn given(terms: &[&str]) -> Narx {
    let library = terms.iter().copied().fold(Library::new().degree(0), Library::term);
    narx().library(library).intercept(sr_engine::Intercept::Never).strategy(Strategy::Full)
}

#[track_caller]
fn assert_near(got: &[f64], wanted: &[f64], tolerance: f64) {
    assert_eq!(got.len(), wanted.len());
    for (at, (got, wanted)) in got.iter().zip(wanted).enumerate() {
        assert!((got - wanted).abs() <= tolerance, "entry {at}: {got}, not {wanted}");
    }
}

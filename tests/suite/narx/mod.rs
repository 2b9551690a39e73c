//! Difference equations: their fit, their runs and their validation.

mod bad_input;
mod fitting;
mod noise;
mod running;

use sr_engine::{Library, Narx, Strategy, Table};

use crate::backends::cpu;

/// Samples of one input and one output.
#[derive(Clone)]
struct Record {
    u: Vec<f64>,
    y: Vec<f64>,
}

fn uniform(random: &mut fastrand::Rng, rows: usize) -> Vec<f64> {
    (0..rows).map(|_| 2.0 * random.f64() - 1.0).collect()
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
        let (u, v) = (uniform(&mut random, rows), uniform(&mut random, rows));
        let mut y = uniform(&mut random, 2);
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
    let add = |table: Table<'static>, (name, values): &(&str, &[f64])| {
        table.with_numbers(name, values.to_vec()).unwrap()
    };
    columns.iter().fold(Table::new(), add)
}

/// `records` one after another, numbered in the column `batch`.
fn joined(records: &[Record]) -> Table<'static> {
    let all =
        |part: fn(&Record) -> &Vec<f64>| records.iter().flat_map(part).copied().collect::<Vec<_>>();
    let numbers = records.iter().enumerate().flat_map(|(at, own)| vec![at as f64; own.y.len()]);
    columns(&[
        ("u", &all(|own| &own.u)),
        ("y", &all(|own| &own.y)),
        ("batch", &numbers.collect::<Vec<_>>()),
    ])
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

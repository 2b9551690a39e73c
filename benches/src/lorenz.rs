//! How often the default fit finds the exact terms of the Lorenz system in noisy samples.

use anyhow::{Result, bail};
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{Engine, Library, Ode};

use crate::costs::Explained;
use crate::data::{Data, normal};
use crate::laws::deviation;
use crate::table::{Table, median};
use crate::{Options, peers};

const DEGREE: usize = 3;
const ROWS: usize = 2500;
const INTERVAL: f64 = 0.004;
/// Runge–Kutta steps between two samples.
const STEPS: usize = 8;
/// The noise's standard deviation, as a share of each state's.
const NOISE: f64 = 0.01;
const TERMS: [&[&str]; 3] = [&["x", "y"], &["x", "y", "x*z"], &["z", "x*y"]];

fn step(state: [f64; 3], length: f64) -> [f64; 3] {
    let slopes = |[x, y, z]: [f64; 3]| [10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z];
    let ahead = |by: [f64; 3], share: f64| [0, 1, 2].map(|i| state[i] + share * length * by[i]);
    let a = slopes(state);
    let b = slopes(ahead(a, 0.5));
    let c = slopes(ahead(b, 0.5));
    let d = slopes(ahead(c, 1.0));
    ahead([0, 1, 2].map(|i| a[i] + 2.0 * (b[i] + c[i]) + d[i]), 1.0 / 6.0)
}

/// The times and the three states. The seed sets both the start and the noise.
fn recording(seed: u64) -> Data {
    let mut random = Rng::with_seed(seed);
    let start = [-8.0, 7.0, 27.0].map(|value| value + normal(&mut random));
    let next =
        |state: &[f64; 3]| Some((0..STEPS).fold(*state, |at, _| step(at, INTERVAL / STEPS as f64)));
    let path: Vec<[f64; 3]> = std::iter::successors(Some(start), next).take(ROWS).collect();
    let [x, y, z] = [0, 1, 2].map(|state| {
        let values: Vec<f64> = path.iter().map(|at| at[state]).collect();
        let noise = NOISE * deviation(&values);
        values.iter().map(|value| value + noise * normal(&mut random)).collect()
    });
    let t = (0..ROWS).map(|row| row as f64 * INTERVAL).collect();
    Data {
        columns: ["t", "x", "y", "z"].map(str::to_owned).into_iter().zip([t, x, y, z]).collect(),
    }
}

fn ode() -> Ode {
    Ode::new("t").library(Library::new().degree(DEGREE))
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    if !options.wants("lorenz") {
        return Ok(0);
    }
    let recordings: Vec<_> = (0..if options.shrink { 2 } else { 20 }).map(recording).collect();
    let (mut exact, mut seconds) = (0, Vec::new());
    for recording in &recordings {
        let report = ode().fit(&recording.table()?)?;
        let mut equations = report.equations().iter().zip(TERMS);
        exact += usize::from(equations.all(|(fit, terms)| fit.best().terms() == terms));
        seconds.push(report.equations().iter().map(|fit| fit.seconds()).sum());
    }
    let mut cells = vec![
        "lorenz".to_owned(),
        recordings.len().to_string(),
        exact.to_string(),
        duration(median(seconds)),
    ];
    if let Some(python) = &options.python {
        let joined = |column: usize| {
            recordings.iter().flat_map(|data| data.columns[column].1.clone()).collect()
        };
        let data = Data::new((0..3).map(joined).collect(), joined(3));
        let printed = peers::pysindy(python, &data, DEGREE)?;
        let [name, exact, tuning] = printed.lines().collect::<Vec<_>>()[..] else {
            bail!("PySINDy did not finish: {printed}");
        };
        cells.extend([name, exact, tuning].map(str::to_owned));
    }
    cells.resize(7, String::new());
    let mut table = Table::new(&[
        ("workload", 8),
        ("seeds", 5),
        ("exact", 5),
        ("median", 9),
        ("peer", 13),
        ("its exact", 9),
        ("its best tuning", 40),
    ]);
    table.row(&cells);
    Ok(table.rows)
}

/// The first seed.
pub fn explained() -> Explained {
    let data = recording(0);
    let run = move |engine: &Engine| {
        let report = ode().engine(engine).fit(&data.table()?)?;
        Ok(report.equations().iter().flat_map(|fit| fit.choices().to_vec()).collect())
    };
    Explained { name: "lorenz", is_heavy: false, run: Box::new(run) }
}

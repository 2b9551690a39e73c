//! How often the default fit recovers a planted law, and how long it takes.

use anyhow::Result;
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{Engine, Library, Regression};

use crate::Options;
use crate::costs::Explained;
use crate::data::{Data, normal, uniform};
use crate::table::{Table, median};

const INPUTS: usize = 4;
const DEGREE: usize = 3;
const ROWS: usize = 300;
/// The noise's standard deviation, as a share of the signal's.
const NOISE: f64 = 0.02;

/// The powers of every monomial, the constant included.
fn monomials() -> Vec<[usize; INPUTS]> {
    let powers = |code: usize| {
        std::array::from_fn(|input| code / (DEGREE + 1).pow(input as u32) % (DEGREE + 1))
    };
    (0..(DEGREE + 1).pow(INPUTS as u32))
        .map(powers)
        .filter(|powers: &[usize; INPUTS]| powers.iter().sum::<usize>() <= DEGREE)
        .collect()
}

fn name(powers: &[usize; INPUTS]) -> String {
    let factor = |(input, &power): (usize, &usize)| match power {
        0 => None,
        1 => Some(format!("x{input}")),
        _ => Some(format!("x{input}^{power}")),
    };
    let factors: Vec<String> = powers.iter().enumerate().filter_map(factor).collect();
    if factors.is_empty() { "1".to_owned() } else { factors.join("*") }
}

pub fn deviation(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

/// Two to five monomials. Each is scaled to a root mean square of 0.5 to 2, so that none is
/// planted below the noise. Odd laws have inputs on [1, 5], and even ones on [-2, 2].
fn law(seed: u64) -> (Data, Vec<String>) {
    let mut random = Rng::with_seed(seed);
    let low = if seed % 2 == 1 { 1.0 } else { -2.0 };
    let x: Vec<Vec<f64>> =
        (0..INPUTS).map(|_| uniform(&mut random, ROWS, low, low + 4.0)).collect();
    let size = random.usize(2..=5);
    let terms = random.choose_multiple(monomials(), size);
    let mut y = vec![0.0; ROWS];
    for powers in &terms {
        let values: Vec<f64> = (0..ROWS)
            .map(|row| x.iter().zip(powers).map(|(x, &power)| x[row].powi(power as i32)).product())
            .collect();
        let magnitude =
            (values.iter().map(|value| value * value).sum::<f64>() / ROWS as f64).sqrt();
        let coefficient =
            (0.5 + 1.5 * random.f64()) * if random.bool() { 1.0 } else { -1.0 } / magnitude;
        y.iter_mut().zip(values).for_each(|(y, value)| *y += coefficient * value);
    }
    let noise = NOISE * deviation(&y);
    y.iter_mut().for_each(|y| *y += noise * normal(&mut random));
    (Data::new(x, y), terms.iter().map(name).collect())
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    if !options.wants("laws") {
        return Ok(0);
    }
    let regression = Regression::new("y").library(Library::new().degree(DEGREE));
    let (laws, mut recovered, mut proved, mut seconds) =
        (if options.shrink { 10 } else { 1000 }, 0, 0, Vec::new());
    for seed in 0..laws {
        let (data, planted) = law(seed);
        let report = regression.fit(&data.table()?)?;
        let found = report.best().terms();
        recovered += usize::from(
            found.len() == planted.len() && planted.iter().all(|term| found.contains(term)),
        );
        proved += usize::from(report.best().is_optimal());
        seconds.push(report.seconds());
    }
    let slowest = seconds.iter().copied().fold(0.0, f64::max);
    let mut table =
        Table::new(&[("laws", 6), ("recovered", 9), ("proved", 6), ("median", 9), ("slowest", 9)]);
    table.row(&[
        laws.to_string(),
        recovered.to_string(),
        proved.to_string(),
        duration(median(seconds)),
        duration(slowest),
    ]);
    Ok(table.rows)
}

/// The first few laws.
pub fn explained() -> Explained {
    let run = |engine: &Engine| {
        let regression = Regression::new("y").library(Library::new().degree(DEGREE)).engine(engine);
        let choices = |seed| Ok(regression.fit(&law(seed).0.table()?)?.choices().to_vec());
        Ok((0..4).map(choices).collect::<Result<Vec<_>>>()?.concat())
    };
    Explained { name: "laws", is_heavy: false, run: Box::new(run) }
}

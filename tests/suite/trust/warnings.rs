//! How often noise gets a law, and a right or a wrong model a warning.

use fastrand::Rng;
use sr_engine::DiagnosticCode::{LackOfFit, NoSignal, UnusedOption};
use sr_engine::{
    Criterion, Library, Narx, Ode, Regression, Report, RowStream, Split, Strategy, Table,
};

use super::says;
use crate::data::{first_order, noise, planted, table, uniform};

/// The rows and the features of the simulated tables.
const SHAPES: [(usize, usize); 5] = [(12, 1), (20, 3), (60, 2), (200, 4), (700, 2)];
const TRIALS: u64 = 100;

/// Features on [1, 3], and a target from the first, the last and the generator.
fn simulated(
    seed: u64,
    (rows, features): (usize, usize),
    target: impl Fn(f64, f64, &mut Rng) -> f64,
) -> Table<'static> {
    let mut random = Rng::with_seed(seed + 1000 * rows as u64);
    let x: Vec<Vec<f64>> = (0..features).map(|_| uniform(&mut random, rows, 1.0, 3.0)).collect();
    let y = (0..rows).map(|row| target(x[0][row], x[features - 1][row], &mut random)).collect();
    table((0..features).map(|at| format!("x{at}")).zip(x).chain([("y".to_owned(), y)]))
}

/// The share of the simulated tables of these `shapes` whose report `counts`.
fn share(
    regression: &Regression,
    shapes: &[(usize, usize)],
    target: impl Fn(f64, f64, &mut Rng) -> f64,
    counts: impl Fn(&Report) -> bool,
) -> f64 {
    let tables = shapes.iter().flat_map(|&shape| (0..TRIALS).map(move |seed| (seed, shape)));
    let fit = |(seed, shape)| regression.fit(&simulated(seed, shape, &target)).unwrap();
    let share =
        tables.map(fit).filter(counts).count() as f64 / (shapes.len() as f64 * TRIALS as f64);
    println!("{share}");
    share
}

#[test]
fn at_most_one_table_of_noise_in_twenty_gets_a_law() {
    let plain = Regression::new("y");
    for (regression, mean) in
        [(plain.clone(), 0.0), (plain.clone(), 5.0), (plain.criterion(Criterion::Aic), 0.0)]
    {
        let target = |_, _, random: &mut Rng| mean + noise(random);
        assert!(share(&regression, &SHAPES, target, |report| !says(report, NoSignal)) <= 0.05);
    }
}

#[test]
fn a_weak_law_is_still_a_signal() {
    let target = |x: f64, _, random: &mut Rng| x + noise(random);
    assert!(
        share(&Regression::new("y"), &SHAPES[2..], target, |report| says(report, NoSignal)) < 0.05
    );
}

#[test]
fn at_most_one_right_model_in_fifty_lacks_fit() {
    let errors: [fn(f64, &mut Rng) -> f64; 4] = [
        |_, random| 0.1 * noise(random),
        |x, random| 0.02 * x.powi(3) * noise(random),
        |x, random| -0.05 * x * (1.0 + (1.0 - random.f64()).ln()),
        |_, random| 0.1 * noise(random) * if random.u8(..30) == 0 { 10.0 } else { 1.0 },
    ];
    for error in errors {
        let target = |a: f64, b: f64, random: &mut Rng| 2.0 + 3.0 * a * b + error(a, random);
        assert!(
            share(&Regression::new("y"), &SHAPES, target, |report| says(report, LackOfFit)) <= 0.02
        );
    }
}

#[test]
fn a_law_outside_the_library_lacks_fit() {
    let laws: [fn(f64, f64) -> f64; 3] = [
        |a, _| (2.0 * a).exp(),
        |a, b| a + (5.0 * b).sin(),
        |a, b| 30.0 * a * b / (1.0 + (a * b).powi(3)),
    ];
    for law in laws {
        let target = |a, b, random: &mut Rng| law(a, b) + 0.02 * noise(random);
        let shapes = [(30, 1), (200, 2), (700, 3)];
        assert!(
            share(&Regression::new("y"), &shapes, target, |report| says(report, LackOfFit)) > 0.9
        );
    }
}

#[test]
fn a_stream_is_tested_on_its_first_rows() {
    let lacks_fit = |law: fn(f64, f64, f64) -> f64| {
        let stream =
            RowStream::new(move || [Ok(planted(300, 0.01, law)), Ok(planted(200, 0.01, law))]);
        says(&Regression::new("y").fit_stream(&stream).unwrap(), LackOfFit)
    };
    assert_eq!([lacks_fit(|a, _, _| a.exp()), lacks_fit(|a, b, _| a * b)], [true, false]);
}

#[test]
fn copies_of_rows_are_no_pattern() {
    let data = planted(80, 0.1, |a, b, _| a * b);
    let thrice = |name: &str| (name.to_owned(), data.numbers(name).unwrap().repeat(3));
    assert!(!says(&Regression::new("y").fit(&table(data.names().map(thrice))).unwrap(), LackOfFit));
}

#[test]
fn a_still_state_and_a_white_output_have_no_signal() {
    let mut random = Rng::with_seed(5);
    let time: Vec<f64> = (0..300).map(|step| f64::from(step) / 30.0).collect();
    let mut state =
        |law: fn(f64) -> f64| time.iter().map(|&t| law(t) + 0.005 * noise(&mut random)).collect();
    let states = [
        ("x", state(|t| 5.0 * (-t / 2.0).exp())),
        ("still", state(|_| 3.0)),
        ("clock", state(|t| t / 10.0)),
    ];
    let report =
        Ode::new("t").fit(&table(states.into_iter().chain([("t", time.clone())]))).unwrap();
    let silent = |name| says(report.equation(name).unwrap(), NoSignal);
    assert_eq!(["x", "still", "clock"].map(silent), [false, true, false]);

    let [u, y] = first_order(&mut random, 300, 0.5, 0.1);
    let white = (0..300).map(|_| noise(&mut random)).collect();
    let report =
        Narx::new(["y", "white"]).fit(&table([("u", u), ("y", y), ("white", white)])).unwrap();
    assert_eq!(
        ["y", "white"].map(|name| says(report.equation(name).unwrap(), NoSignal)),
        [false, true]
    );
}

#[test]
fn an_equation_beyond_the_degree_is_not_blamed_on_its_samples() {
    let time: Vec<f64> = (0..400).map(|step| f64::from(step) / 50.0).collect();
    // It solves dx/dt = x − x⁵.
    let x = time.iter().map(|t| (1.0 + 9999.0 * (-4.0 * t).exp()).powf(-0.25)).collect();
    let report = Ode::new("t").fit(&table([("t", time), ("x", x)])).unwrap();
    let warnings = report.equations()[0].warnings().join("\n");
    assert!(warnings.contains("--degree") && !warnings.contains("denser"), "{warnings}");
}

#[test]
fn an_option_without_effect_is_named() {
    let (data, plain) =
        (planted(50, 0.1, |a, b, _| a * b), Regression::new("y").library(Library::new().degree(2)));
    let full = plain.clone().strategy(Strategy::Full);
    for (regression, option) in [
        (plain.clone().aols_picks(2), "aols-picks"),
        (plain.clone().aols_threshold(0.1), "aols-threshold"),
        (plain.clone().split(Split::Contiguous), "split"),
        (full.clone().max_terms(3), "max-terms"),
        (full.clone().top(2), "top"),
        (plain.clone().split_by("c"), "split-by"),
        (Regression::new("y").library(Library::new().formula("k*a*b")).top(2), "top"),
        (plain.strategy(Strategy::Aols).aols_picks(2), ""),
        (full, ""),
    ] {
        let report = regression.fit(&data).unwrap();
        let unused = report.diagnostics().iter().filter(|found| found.code() == UnusedOption);
        assert_eq!(
            unused.map(|found| found.message().split(' ').next().unwrap()).collect::<String>(),
            option
        );
    }
}

//! Coloured noise: extended least squares, and the tests that reveal the need for it.

use sr_engine::{Model, Narx, NoiseModel, Table};

use super::{BILINEAR, Record, assert_near, columns, given, joined, narx};

const TERMS: [&str; 2] = ["y[t-1]", "u[t-1]"];

fn coloured(seed: u64, rows: usize) -> Record {
    Record::new(seed, rows, 0.8, 0.8, |y, u, t| 0.5 * y[t - 1] + u[t - 1])
}

fn extended() -> Narx {
    given(&TERMS).els(NoiseModel::new())
}

fn equation(narx: &Narx, table: &Table<'_>) -> Model {
    narx.fit(table).unwrap().best().equations()[0].clone()
}

#[test]
fn extended_least_squares_removes_the_bias_and_knows_its_own_error() {
    let (mut plain, mut scores) = (0.0, [Vec::new(), Vec::new()]);
    for seed in 0..200 {
        let table = coloured(seed, 1000).table();
        plain += equation(&given(&TERMS), &table).coefficients()[0] / 200.0;
        let model = equation(&extended(), &table);
        for (term, truth) in [0.5, 1.0].into_iter().enumerate() {
            scores[term].push((model.coefficients()[term] - truth) / model.std_errors()[term]);
        }
    }
    assert!(plain > 0.6, "{plain}");
    for scores in scores {
        let mean = scores.iter().sum::<f64>() / 200.0;
        let spread = (scores.iter().map(|score| score * score).sum::<f64>() / 200.0).sqrt();
        assert_near(&[mean, spread], &[0.0, 1.0], 0.2);
    }
}

#[test]
fn its_statistics_are_those_of_the_new_coefficients() {
    let record = coloured(1, 500);
    let (model, plain) =
        (equation(&extended(), &record.table()), equation(&given(&TERMS), &record.table()));
    let (b, Record { u, y }) = (model.coefficients(), &record);
    let rss: f64 = (2..500).map(|t| (y[t] - b[0] * y[t - 1] - b[1] * u[t - 1]).powi(2)).sum();
    let mean = y[2..].iter().sum::<f64>() / 498.0;
    let spread: f64 = y[2..].iter().map(|y| (y - mean).powi(2)).sum();
    assert_near(&[model.rss(), model.r2()], &[rss, 1.0 - rss / spread], 1e-10);
    assert!(model.rss() > plain.rss() && !model.is_optimal());
}

#[test]
fn its_residual_lags_cross_no_recording() {
    let (first, second) = (coloured(2, 300), coloured(3, 200));
    let fit = |records: &[Record]| equation(&extended().run("batch"), &joined(records));
    let (forward, backward) = (fit(&[first.clone(), second.clone()]), fit(&[second, first]));
    assert_near(forward.coefficients(), backward.coefficients(), 1e-12);
    assert_near(forward.std_errors(), backward.std_errors(), 1e-12);
}

#[test]
fn it_depends_on_no_unit_and_keeps_the_constant_whole() {
    let Record { u, y } = coloured(4, 600);
    let fit = |narx: Narx, scale: f64, offset: f64| {
        let y: Vec<f64> = y.iter().map(|y| scale * (y + offset)).collect();
        let table = columns(&[("u", &u), ("y", &y), ("w", &[9.0; 600])]);
        equation(&narx.intercept(sr_engine::Intercept::Always), &table)
    };
    let base = fit(extended(), 1.0, 0.0);
    let b = base.coefficients();
    let moved = fit(extended().weights("w"), 1e120, 10.0);
    let restored: Vec<f64> =
        moved.coefficients().iter().zip([1e120, 1.0, 1e120]).map(|(a, b)| a / b).collect();
    assert_near(&restored, &[b[0] + 10.0 * (1.0 - b[1]), b[1], b[2]], 1e-10);
    assert_near(&moved.std_errors()[1..2], &base.std_errors()[1..2], 1e-10);
    assert!(fit(extended().ridge(500.0), 1.0, 0.0).coefficients()[2] < 0.5 * b[2]);
}

#[test]
fn it_keeps_the_gain_of_signals_that_are_not_centred() {
    let mut record = Record::new(11, 2000, 0.8, 0.8, |y, u, t| 0.5 * y[t - 1] + u[t - 1] + 500.0);
    record.u.iter_mut().for_each(|u| *u += 500.0);
    let settled = columns(&[("u", &record.u[100..]), ("y", &record.y[100..])]);
    let model = equation(&extended(), &settled);
    let b = model.coefficients();
    assert_near(&[b[1] / (1.0 - b[0])], &[2.0], 1e-3);
    assert!(model.rss() < 1.2 * equation(&given(&TERMS), &settled).rss());
}

#[test]
fn it_leaves_an_exact_fit_alone_and_says_when_it_has_not_settled() {
    let exact = Record::bilinear(5, 100, 0.0).table();
    let narx = narx().max_terms(4);
    assert_eq!(equation(&narx.clone().els(NoiseModel::new()), &exact), equation(&narx, &exact));
    assert!(narx.fit(&exact).unwrap().best().residual_tests(&exact, 5).unwrap().is_empty());

    let hasty = given(&TERMS).els(NoiseModel::new().iterations(1));
    let report = hasty.fit(&coloured(6, 500).table()).unwrap();
    assert!(report.equations()[0].warnings()[0].contains("not settled after 1 iteration"));
}

#[test]
fn it_names_the_terms_that_only_stood_in_for_the_noise() {
    let narx = narx().library(sr_engine::Library::new().degree(1)).xlag([1]);
    let report = narx.els(NoiseModel::new()).fit(&coloured(10, 3000).table()).unwrap();
    let fit = &report.equations()[0];
    assert_eq!(fit.best().terms(), ["y[t-1]", "y[t-2]", "u[t-1]"]);
    assert!(fit.warnings().last().unwrap().ends_with("stood in for the noise: y[t-2]"));
}

#[test]
fn white_residuals_leave_the_band_one_time_in_twenty() {
    let system = given(&BILINEAR).fit(&Record::bilinear(0, 100, 0.0).table()).unwrap().best();
    let (mut outside, mut failures) = ([0.0; 5], 0);
    for seed in 1..=200 {
        let tests = system.residual_tests(&Record::bilinear(seed, 1000, 0.1).table(), 20).unwrap();
        for (share, test) in outside.iter_mut().zip(&tests) {
            let beyond = test.correlations().iter().filter(|value| value.abs() > test.band());
            *share += beyond.count() as f64 / test.lags().len() as f64 / 200.0;
            failures += usize::from(!test.passed());
        }
    }
    assert_near(&outside, &[0.05; 5], 0.012);
    assert!((1..=20).contains(&failures), "{failures} of 1000");
}

#[test]
fn the_tests_point_at_what_a_model_lacks() {
    let failed = |terms: &[&str], record: Record| {
        let system = given(terms).fit(&record.table()).unwrap().best();
        let tests = system.residual_tests(&record.table(), 10).unwrap();
        let failed = tests.iter().filter(|test| !test.passed());
        failed.map(|test| test.name().to_owned()).collect::<Vec<_>>()
    };
    let echo = Record::new(7, 2000, 0.5, 0.0, |y, u, t| 0.5 * y[t - 1] + 0.1 * u[t - 2]);
    assert_eq!(failed(&["y[t-1]", "u[t-2]"], echo.clone()), [""; 0]);
    assert_eq!(failed(&["y[t-1]", "u[t-1]"], echo), ["e[t], u[t-k]"]);
    let square =
        Record::new(8, 2000, 0.5, 0.0, |_, u, t| u[t - 1] + 0.2 * (u[t - 2].powi(2) - 1.0 / 3.0));
    assert_eq!(failed(&["u[t-1]"], square), ["e[t], u[t-k]^2"]);
    assert!(failed(&TERMS, coloured(9, 2000)).contains(&"e[t], e[t-k]".to_owned()));
}

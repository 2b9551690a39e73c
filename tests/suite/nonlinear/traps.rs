//! Data on which a search could end in a wrong answer without a word.

use super::{given, value, written};
use crate::backends::{cpu, gpus};
use crate::data::table;

#[test]
fn a_term_whose_square_leaves_the_range_of_a_double_is_still_fitted() {
    let years: Vec<f64> = (1950..2020).map(f64::from).collect();
    for (term, rate) in [("exp(k*x)", 0.2), ("exp(-k*x)", -0.25f64)] {
        let wobble = |x: f64| 1.0 + 1e-6 * (x * x).sin();
        let y = years.iter().map(|&x| 3.0 * (rate * (x - 2000.0)).exp() * wobble(x)).collect();
        let data = table([("x", years.clone()), ("y", y)]);
        for engine in gpus().into_iter().chain([cpu()]) {
            let regression = given(written(&[term], &[("k", 0.0, 0.3)]));
            let report = regression.engine(&engine).fit(&data).unwrap();
            let (model, k) = (report.best(), report.best().parameter("k").unwrap());
            assert!((k.value() - rate.abs()).abs() < 1e-5 && k.std_error() < 1e-5, "{model}");
            let rmse = model.predict(&data).unwrap().rmse().unwrap();
            assert!((70.0 * rmse * rmse / model.rss() - 1.0).abs() < 1e-4, "{model}");
        }
    }
}

#[test]
fn a_broad_basin_does_not_hide_a_deeper_narrow_one() {
    let x: Vec<f64> = (0..1000).map(|row| f64::from(row) / 10.0).collect();
    let y = x.iter().map(|x| (17.3 * x).sin() + 0.6 * (0.3 * x).sin()).collect();
    let data = table([("x", x), ("y", y)]);
    let regression = given(written(&["sin(w*x)"], &[]).log_param("w", 0.1..=30.0));
    for seed in 0..5 {
        let report = regression.clone().seed(seed).fit(&data).unwrap();
        let frequency = value(report.best(), "w");
        assert!((frequency - 17.3).abs() < 1e-2, "seed {seed}: {frequency}");
    }
}

#[test]
fn a_fitted_power_of_a_negative_number_is_named() {
    let x: Vec<f64> = (0..41).map(|row| f64::from(row) / 10.0 - 2.0).collect();
    let data = table([("y", x.iter().map(|x| x * x * x).collect()), ("x", x)]);
    let fit = |low, high| given(written(&["x^p"], &[("p", low, high)])).fit(&data);
    for (low, high) in [(0.5, 4.5), (1.0, 5.0)] {
        let said = fit(low, high)
            .map_or_else(|error| error.to_string(), |report| report.warnings().concat());
        assert!(said.contains("x is negative on some rows"), "{said}");
    }
}

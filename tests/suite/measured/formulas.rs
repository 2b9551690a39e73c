//! A formula reaches its best constants with no bounds or starts.

use fastrand::Rng;
use sr_engine::DiagnosticCode::{NotIdentifiable, SimilarName};
use sr_engine::{Library, Narx, Table};

use super::{fit_of, formula, message};
use crate::backends::gpus;
use crate::data::{first_order, noise, table};
use crate::reference::assert_close;

/// `law` of x between these `ends` with noise of 0.5%, and the RSS of the truth.
fn curve([low, high]: [f64; 2], law: fn(f64) -> f64) -> (Table<'static>, f64) {
    let mut random = Rng::with_seed(8);
    let x: Vec<f64> = (0..60).map(|row| low + (high - low) * f64::from(row) / 59.0).collect();
    let y: Vec<f64> = x.iter().map(|&x| law(x) * (1.0 + 0.005 * noise(&mut random))).collect();
    let rss = x.iter().zip(&y).map(|(&x, y)| (y - law(x)).powi(2)).sum();
    (table([("x", x), ("y", y)]), rss)
}

#[test]
fn constants_of_any_size_are_found() {
    type Case = (&'static str, [f64; 2], fn(f64) -> f64);
    let cases: [Case; 7] = [
        ("10^(A-B/(C+x))", [1.0, 100.0], |x| 10f64.powf(8.07 - 1730.0 / (233.0 + x))),
        ("Vm*x/(K+x)", [1e-9, 1e-7], |x| 3e12 * x / (2e-8 + x)),
        ("a*exp(-b*x)+c*exp(-d*x)", [0.0, 9e3], |x| 5.0 * (-x / 300.0).exp() + (-x / 4e3).exp()),
        ("top/(1+exp((mid-x)/s))", [1950.0, 2020.0], |x| 7.0 / (1.0 + ((1991.0 - x) / 6.0).exp())),
        ("a+b*exp(-((x-m)/w)^2)", [400.0, 700.0], |x| 1.0 + (-((x - 589.0) / 14.0).powi(2)).exp()),
        ("a*exp(-g*x)*cos(w*x+p)", [0.0, 0.1], |x| (-20.0 * x).exp() * (470.0 * x + 1.0).cos()),
        ("x^p+c", [1.0, 9.0], |x| x.powf(-1.7) + 0.3),
    ];
    for (text, ends, law) in cases {
        let (data, of_truth) = curve(ends, law);
        let report = formula("y", text).effort(0.1).fit(&data).unwrap();
        assert!(report.best().rss() <= of_truth, "{}", report.best());
        assert!(!report.best().is_optimal());
    }
}

#[test]
fn a_wave_and_a_width_are_given_as_people_write_them() {
    let (data, _) = curve([0.0, 6.0], |x| 2.0 * (-(x / 4.0).powi(2)).exp() * (3.0 * x + 1.0).sin());
    for seed in 0..8 {
        let fit = formula("y", "a*exp(-(x/s)^2)*sin(w*x+p)").effort(0.1).seed(seed);
        let report = fit.fit(&data).unwrap();
        for (found, truth) in report.best().parameters().iter().zip([2.0, 4.0, 3.0, 1.0]) {
            assert_close(found.value(), truth, 0.01);
        }
    }
}

#[test]
fn a_gpu_reaches_the_same_minimum() {
    let (data, _) = curve([0.1, 9.0], |x| 7.3 * x / (1.9 + x));
    let regression = formula("y", "Vm*x/(K+x)");
    let expected = regression.fit(&data).unwrap().best().rss();
    for gpu in gpus().iter().take(1) {
        let report = regression.clone().engine(gpu).fit(&data).unwrap();
        assert!(report.device().starts_with("gpu:"));
        assert_close(report.best().rss(), expected, 1e-9);
    }
}

#[test]
fn a_bound_holds_and_a_needless_constant_is_named() {
    let (data, _) = curve([0.0, 3.0], |x| 2.0 * (-x).exp());
    let bounded = Library::new().formula("a*exp(-k*x)").param("k", 1.5..=9.0);
    let report = fit_of("y", bounded).fit(&data).unwrap();
    assert_eq!(report.best().parameter("k").unwrap().value(), 1.5);
    let report = formula("y", "a*exp(b-k*x)").effort(0.1).fit(&data).unwrap();
    assert!(message(&report, NotIdentifiable).is_some());
}

#[test]
fn only_a_slip_for_a_column_draws_a_warning() {
    let conc: Vec<f64> = (1..20).map(f64::from).collect();
    let y = conc.iter().map(|conc| 2.0 * conc / (3.0 + conc)).collect();
    let data = table([("conc", conc), ("y", y)]);
    let warning =
        |text| message(&formula("y", text).fit(&data).unwrap(), SimilarName).map(str::to_owned);
    assert!(warning("Vm*conc/(K+Conc)").unwrap().contains("did you mean the column \"conc\""));
    assert_eq!(warning("Vm*conc/(conc0+conc)"), None);
    assert!(warning("Vm*e^(-conc/K)").unwrap().contains("write exp("));
    let weighed = formula("y", "a+b").sigma("y/10").fit(&data).unwrap();
    assert!(message(&weighed, SimilarName).unwrap().ends_with("there are \"conc\""));
}

#[test]
fn a_formula_may_have_lags() {
    let [u, y] = first_order(&mut Rng::with_seed(2), 50, 0.6, 0.0);
    let narx = Narx::new(["y"]).library(Library::new().formula("exp(-1/tau)*y[t-1]+g*u[t-1]"));
    let report = narx.fit(&table([("u", u), ("y", y)])).unwrap();
    let tau = report.equations()[0].best().parameter("tau").unwrap().value();
    assert_close(tau, -1.0 / 0.6f64.ln(), 1e-9);
}

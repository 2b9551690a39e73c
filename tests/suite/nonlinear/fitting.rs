//! The values, errors and warnings of one form.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use sr_engine::{Criterion, Format, Intercept, Library, Model, Narx, System};

use super::{assert_close, curve, given, value, written};
use crate::backends::cpu;
use crate::data::table;
use crate::ode_data::{Plant, cubic};

#[test]
fn exact_laws_are_found_to_rounding_from_wide_bounds() {
    type Case = (&'static str, (f64, f64), fn(f64) -> f64, f64);
    let cases: [Case; 6] = [
        ("x^p", (0.1, 9.0), |x| 3.0 * x.powf(0.37), 0.37),
        ("x/(p+x)", (1e-9, 1e4), |x| 2.0 * x / (0.05 + x), 0.05),
        ("exp(p*x)", (-500.0, 500.0), |x| 1e-20 * (-0.8 * x).exp(), -0.8),
        ("sin(p*x)", (0.1, 100.0), |x| (73.21 * x).sin(), 73.21),
        ("max(x-p,0)", (0.0, 9.0), |x| (x - 6.1234).max(0.0), 6.1234),
        ("exp(-((x-p)/0.05)^2)", (0.0, 10.0), |x| (-((x - 8.123) / 0.05).powi(2)).exp(), 8.123),
    ];
    for (term, (low, high), law, truth) in cases {
        for seed in 0..5 {
            let fit = given(written(&[term], &[("p", low, high)])).seed(seed);
            let report = fit.fit(&curve(400, 10.0, 0.0, law)).unwrap();
            assert_close(value(report.best(), "p"), truth, 1e-11);
            assert!(report.warnings().is_empty(), "{term}: {:?}", report.warnings());
            assert!(!report.best().is_optimal() && !report.is_conclusive());
        }
    }
}

#[test]
fn overlapping_peaks_on_a_decay_are_found_with_every_seed() {
    let peak = |x: f64, centre: f64, width: f64| (-((x - centre) / width).powi(2)).exp();
    let data =
        curve(200, 10.0, 0.02, |x| (-0.3 * x).exp() + peak(x, 4.4, 0.9) + 0.7 * peak(x, 5.9, 0.8));
    let terms = ["exp(-k*x)", "exp(-((x-a)/v)^2)", "exp(-((x-b)/w)^2)"];
    let library =
        written(&terms, &[("a", 0.0, 10.0), ("b", 0.0, 10.0), ("v", 0.2, 2.0), ("w", 0.2, 2.0)]);
    let fit = given(library.log_param("k", 0.01..=3.0));
    let first = fit.fit(&data).unwrap().best().clone();
    assert_close(value(&first, "a").min(value(&first, "b")), 4.4, 0.01);
    assert_eq!(fit.clone().engine(&cpu().threads(3)).fit(&data).unwrap().best(), &first);
    for seed in 1..4 {
        assert_close(fit.clone().seed(seed).fit(&data).unwrap().best().rss(), first.rss(), 1e-10);
    }
}

#[test]
fn errors_and_scores_are_those_of_the_whole_jacobian_under_weights_and_a_ridge() {
    let data = curve(60, 4.0, 0.05, |x| 0.4 + 2.0 * (-1.3 * x).exp() * (1.0 + 3.0 * x));
    let (x, y) = (data.numbers("x").unwrap().to_vec(), data.numbers("y").unwrap().to_vec());
    let w: Vec<f64> = x.iter().map(|x| 0.5 + x).collect();
    let data = data.with_numbers("w", w.clone()).unwrap();
    let library = written(&["exp(-k*x)", "x*exp(-k*x)"], &[]).log_param("k", 0.1..=10.0);
    for ridge in [0.0, 0.3] {
        let fit = given(library.clone()).intercept(Intercept::Always).weights("w").ridge(ridge);
        let model = fit.criterion(Criterion::Bic).fit(&data).unwrap().best().clone();
        let (b, k) = (model.coefficients(), value(&model, "k"));
        let jacobian = Mat::from_fn(60, 4, |row, j| {
            let (x, decay) = (x[row], (-k * x[row]).exp());
            w[row].sqrt() * [1.0, decay, x * decay, -x * decay * (b[1] + b[2] * x)][j]
        });
        let residual = Mat::from_fn(60, 1, |row, _| {
            w[row].sqrt() * y[row] - (0..3).map(|j| b[j] * jacobian[(row, j)]).sum::<f64>()
        });
        let penalty =
            Mat::from_fn(4, 4, |i, j| if i == j && (1..3).contains(&i) { ridge } else { 0.0 });
        let (gram, slope) = (jacobian.transpose() * &jacobian, jacobian.transpose() * &residual);
        let inverse = (&gram + &penalty).llt(Side::Lower).unwrap().inverse();
        let (sandwich, rss) = (&inverse * &gram * &inverse, residual.squared_norm_l2());
        let errors = [model.std_errors(), &[model.parameters()[0].std_error()]].concat();
        for j in 0..4 {
            assert!((slope[(j, 0)] - penalty[(j, j)] * b[j.min(2)]).abs() < 1e-6, "{slope:?}");
            assert_close(errors[j], (sandwich[(j, j)] * rss / 56.0).sqrt(), 1e-8);
        }
        assert_close(model.rss(), rss, 1e-10);
        assert_close(model.score(), 60.0 * (rss / 60.0).ln() + 4.0 * 60f64.ln(), 1e-10);
    }
}

#[test]
fn a_parameter_on_a_bound_or_left_open_draws_a_warning() {
    let data = curve(50, 4.0, 0.01, |x| 2.0 * (-1.3 * x).exp());
    let bounded = given(written(&["exp(-k*x)"], &[]).log_param("k", 0.1..=0.7)).fit(&data).unwrap();
    assert_eq!(value(bounded.best(), "k"), 0.7);
    assert!(bounded.warnings()[0].contains("\"k\" ends on its upper bound, 0.7"));

    for (term, open) in [("exp(a-k*x)", &["a"][..]), ("exp(-a*k*x)", &["a", "k"])] {
        let report =
            given(written(&[term], &[("a", 0.5, 2.0), ("k", 0.5, 2.0)])).fit(&data).unwrap();
        for parameter in report.best().parameters() {
            let warning = format!("\"{}\" is not identifiable", parameter.name());
            let is_open = open.contains(&parameter.name());
            assert_eq!(
                report.warnings().iter().any(|text| text.contains(&warning)),
                is_open,
                "{term}"
            );
            assert_eq!(parameter.std_error().is_infinite(), is_open, "{term}");
        }
        assert_eq!(report.best().std_errors()[0].is_infinite(), open.len() == 1);
    }
}

#[test]
fn a_saved_model_keeps_its_parameters_whatever_is_fitted_later() {
    let fit = given(written(&["exp(k*x)"], &[("k", -3.0, 3.0)]));
    let data = curve(30, 4.0, 0.0, |x| 2.0 * (-1.25 * x).exp());
    let model = fit.fit(&data).unwrap().best().clone();
    let text = model.to_json();
    fit.fit(&curve(30, 4.0, 0.0, |x| (0.5 * x).exp())).unwrap();
    let loaded = Model::from_json(&text).unwrap();
    assert_eq!((&loaded, loaded.columns(), loaded.complexity()), (&model, vec!["x"], 3));
    assert_eq!(loaded.to_string(), "y = 2*exp(k*x), where k = -1.25");
    assert!(loaded.predict(&data).unwrap().rmse().unwrap() < 1e-14);
    assert!(loaded.export(Format::Latex).contains(r", \quad k = -1.2"));
    for (from, to) in [
        ("\"name\": \"k\"", "\"name\": \"x\""),
        ("\"name\": \"k\"", "\"name\": \"j\""),
        ("\"parameters\"", "\"other\""),
    ] {
        assert!(Model::from_json(&text.replace(from, to)).is_err(), "{to}");
    }
}

#[test]
fn a_difference_equation_may_have_parameters() {
    let u = crate::data::uniform(&mut fastrand::Rng::with_seed(2), 300, -1.0, 1.0);
    let mut y = vec![0.0; 300];
    (2..300).for_each(|t| y[t] = 0.6 * y[t - 1] + 0.8 * (2.5 * u[t - 2]).tanh());
    let data = table([("u", u), ("y", y)]);
    let library =
        Library::new().term("tanh(g*u[t-1])").term("tanh(g*u[t-2])").param("g", 0.1..=10.0);
    let system = Narx::new(["y"]).library(library).engine(&cpu()).fit(&data).unwrap().best();
    assert_eq!(system.to_string(), "y[t] = 0.6*y[t-1] + 0.8*tanh(g*u[t-2]), where g = 2.5");
    let run = System::from_json(&system.to_json()).unwrap().simulate(&data).unwrap();
    assert!(run.output("y").unwrap().rrse().unwrap() < 1e-13);
}

#[test]
fn a_differential_equation_may_have_parameters() {
    let field = |s: &[f64], _| vec![-2.0 * s[0] / (1.5 + s[0])];
    let enzyme = Plant { field, start: &[10.0], truth: &[&[("x/(K+x)", -2.0)]], length: 9.0 };
    let ode = cubic().library(Library::new().term("x/(K+x)").log_param("K", 0.01..=100.0));
    let mut scores = Vec::new();
    for seed in 0..20 {
        let recording = enzyme.record(enzyme.even(600)).noisy(0.002, seed);
        let report = recording.fit(&ode.clone().max_terms(3));
        enzyme.found_in(&report, 0.03);
        let parameter = &report.equations()[0].best().parameters()[0];
        scores.push((parameter.value() - 1.5) / parameter.std_error());
        let run = report.best().simulate(&recording.table()).unwrap();
        assert!(run.output("x").unwrap().rrse().unwrap() < 0.02);
    }
    assert_close((scores.iter().map(|z| z * z).sum::<f64>() / 20.0).sqrt(), 1.0, 0.5);
}

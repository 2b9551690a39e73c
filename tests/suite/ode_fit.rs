//! Finding differential equations.

use sr_engine::{Differentiation, Library, Report, Strategy, SystemReport};

use crate::backends::{gpus, same_on};
use crate::ode_data::*;

const PLANTS: [Plant; 5] = [LORENZ, LOTKA_VOLTERRA, VAN_DER_POL, ROSSLER, DECAY];

fn warnings(report: &SystemReport) -> String {
    report.equations().iter().flat_map(Report::warnings).cloned().collect::<Vec<_>>().join("\n")
}

fn method(report: &SystemReport) -> Differentiation {
    report.equations()[0].derivative().unwrap().method()
}

#[test]
fn every_backend_selects_the_same_models() {
    let recording = LORENZ.record(LORENZ.even(1000)).noisy(0.01, 1);
    let (gpus, mut lines) = (gpus(), String::new());
    for state in 0..3 {
        let ode = cubic().max_terms(4);
        let report = same_on(&gpus, |engine| {
            recording.fit(&ode.clone().engine(engine)).equations()[state].clone()
        });
        for model in report.models() {
            lines +=
                &format!("{:6} {model:.3}\n", if model == report.best() { "chosen" } else { "" });
        }
    }
    insta::assert_snapshot!("lorenz", lines);
}

#[test]
fn clean_samples_give_the_true_terms_whether_dense_coarse_or_uneven() {
    for plant in PLANTS {
        for (times, tolerance) in
            [(plant.even(3000), 1e-5), (plant.even(400), 1e-2), (plant.random(1000), 1e-2)]
        {
            plant.found_in(&plant.record(times).fit(&cubic()), tolerance);
        }
    }
}

#[test]
fn the_criterion_alone_would_fit_the_numerical_error() {
    let report = LORENZ.record(LORENZ.even(400)).fit(&cubic());
    for equation in report.equations() {
        let favourite = equation.models().iter().min_by(|a, b| a.score().total_cmp(&b.score()));
        assert!(favourite.unwrap().size() > equation.best().size());
    }
}

#[test]
fn noisy_samples_give_the_true_terms_and_no_warning() {
    for plant in PLANTS {
        for times in [plant.even(2500), plant.random(2500)] {
            let report = plant.record(times).noisy(0.005, 2).fit(&cubic());
            plant.found_in(&report, 0.15);
            assert_eq!(method(&report), Differentiation::Integral);
            assert!(!warnings(&report).contains("derivative"), "{}", warnings(&report));
        }
    }
}

#[test]
fn either_method_can_be_forced_and_is_reported() {
    let clean = VAN_DER_POL.record(VAN_DER_POL.even(3000));
    assert_eq!(method(&clean.fit(&cubic())), Differentiation::Local);
    for forced in [Differentiation::Local, Differentiation::Integral] {
        for recording in [clean.clone(), clean.clone().noisy(0.01, 3)] {
            let report = recording.fit(&cubic().derivative(forced));
            VAN_DER_POL.found_in(&report, 0.03);
            assert_eq!(method(&report), forced);
        }
    }
}

#[test]
fn standard_errors_and_error_estimates_match_the_scatter_over_seeds() {
    let mut clean = LOTKA_VOLTERRA.record(LOTKA_VOLTERRA.even(1000));
    let noise = 0.02 * (clean.column("x").iter().map(|x| x * x).sum::<f64>() / 1000.0).sqrt();
    let mut scores = Vec::new();
    for seed in 0..40 {
        let report = clean.clone().noisy(0.02, seed).fit(&cubic().min_terms(2).max_terms(2));
        scores
            .extend(LOTKA_VOLTERRA.found_in(&report, 0.05).iter().map(|(error, std)| error / std));
        let derivative = report.equations()[0].derivative().unwrap();
        assert!((0.8..1.25).contains(&(derivative.noise() / noise)), "{derivative:?}");
        assert!(
            (0.5..1.6).contains(&(derivative.residual() / derivative.error())),
            "{derivative:?}"
        );
    }
    let scatter = (scores.iter().map(|z| z * z).sum::<f64>() / scores.len() as f64).sqrt();
    assert!((0.75..1.25).contains(&scatter), "{scatter}");
}

#[test]
fn units_change_only_the_coefficients() {
    let mut recording = LOTKA_VOLTERRA.record(LOTKA_VOLTERRA.even(1000)).noisy(0.01, 4);
    let plain = recording.fit(&cubic()).best();
    for (name, factor, offset) in [("t", 1e3, 1.7e9), ("x", 1e-9, 0.0), ("y", 1e12, 0.0)] {
        recording.column(name).iter_mut().for_each(|value| *value = *value * factor + offset);
    }
    let scaled = recording.fit(&cubic()).best();
    for (state, factors) in [[1e-3, 1e-15], [1e-3, 1e6]].iter().enumerate() {
        let (plain, scaled) = (&plain.equations()[state], &scaled.equations()[state]);
        assert_eq!(plain.terms(), scaled.terms());
        for ((a, b), factor) in plain.coefficients().iter().zip(scaled.coefficients()).zip(factors)
        {
            assert!((a * factor / b - 1.0).abs() < 1e-6, "{plain} {scaled}");
        }
    }
}

#[test]
fn inputs_may_be_smooth_move_in_steps_or_be_held() {
    let (times, driven) = (DRIVEN.even(1500), cubic().inputs(["u"]));
    DRIVEN.found_in(&DRIVEN.drive(times.clone(), swell).fit(&driven), 1e-6);

    let steps = DRIVEN.drive(times.clone(), levels(110)).fit(&driven);
    DRIVEN.found_in(&steps, 1e-6);
    assert!(warnings(&steps).contains("\"u\" moves in steps"));

    let restless = DRIVEN.drive(times, levels(1));
    assert!(warnings(&restless.fit(&driven)).contains("\"u\" is too rough"));
    DRIVEN.found_in(&restless.fit(&cubic().hold(["u"])), 1e-3);
    DRIVEN.found_in(&restless.noisy(0.01, 5).fit(&cubic().hold(["u"])), 0.05);
}

#[test]
fn steps_are_seen_through_noise_and_amid_smooth_motion() {
    let (times, driven) = (DRIVEN.even(1500), cubic().inputs(["u"]));
    let mut measured = DRIVEN.drive(times.clone(), levels(110));
    let sensor = levels(1);
    measured.column("u").iter_mut().zip(0..).for_each(|(u, row)| *u += 1e-4 * sensor(row, 0.0));
    let report = measured.fit(&driven);
    DRIVEN.found_in(&report, 1e-3);
    assert!(warnings(&report).contains("\"u\" moves in steps"));

    let report = DRIVEN.drive(times, |row, time| time.sin() + f64::from(row >= 700)).fit(&driven);
    DRIVEN.found_in(&report, 1e-6);
    assert!(warnings(&report).contains("\"u\" makes 1 step (first at row 701)"));
}

#[test]
fn of_terms_that_fit_equally_the_simpler_win() {
    // Since x*y stays 1, x^2*y equals x and x*y^2 equals y.
    let field = |s: &[f64], _| vec![s[0], -s[1]];
    let saddle =
        Plant { field, start: &[0.2, 5.0], truth: &[&[("x", 1.0)], &[("y", -1.0)]], length: 3.0 };
    for seed in 0..10 {
        saddle.found_in(&saddle.record(saddle.even(1000)).noisy(1e-4, seed).fit(&cubic()), 1e-2);
    }
}

#[test]
fn a_term_may_read_the_time() {
    let mut recording = DRIVEN.drive(DRIVEN.even(800), |_, time| time.cos());
    recording.0.pop();
    let system = recording.fit(&cubic().library(Library::new().term("cos(t)"))).best();
    assert_eq!(system.equations()[1].to_string(), "dy/dt = -2*x - 0.3*y + 1.5*cos(t)");
    assert!(
        system.simulate(&recording.table()).unwrap().output("x").unwrap().rrse().unwrap() < 1e-6
    );
}

#[test]
fn nothing_is_derived_across_recordings_missing_rows_or_pauses() {
    let part =
        |start| Plant { start, ..VAN_DER_POL }.record(VAN_DER_POL.even(1000)[..300].to_vec());
    let mut joined = Recording::joined(&[part(&[0.5, 0.0]), part(&[-3.0, 1.0]), part(&[1.0, 3.0])]);
    VAN_DER_POL.found_in(&joined.fit(&cubic().run("run")), 1e-5);

    // The same jumps, with one clock that runs on and no column of recordings.
    joined.0.pop();
    *joined.column("t") = VAN_DER_POL.even(1000)[..900].to_vec();
    joined.column("t")[600..].iter_mut().for_each(|time| *time += 5.0);
    let report = joined.with("y", 300..301, f64::NAN).fit(&cubic());
    VAN_DER_POL.found_in(&report, 1e-5);
    for said in [
        "dropped 1 row with missing values (first in \"y\" at row 301)",
        "pause in the recording, before row 601",
    ] {
        assert!(warnings(&report).contains(said), "{}", warnings(&report));
    }
}

#[test]
fn every_strategy_applies() {
    let recording = LOTKA_VOLTERRA.record(LOTKA_VOLTERRA.even(1000)).noisy(0.001, 6);
    for &strategy in Strategy::ALL {
        let report = recording.fit(&cubic().library(Library::new()).strategy(strategy));
        let model = report.equations()[0].best();
        let growth = model.terms().iter().position(|term| term == "x").unwrap();
        assert!((model.coefficients()[growth] - 1.1).abs() < 0.01, "{strategy}: {model}");
    }
}

#[test]
fn a_library_that_lacks_a_term_gets_a_warning() {
    let recording = VAN_DER_POL.record(VAN_DER_POL.even(1000)).noisy(0.01, 7);
    let report = recording.fit(&cubic().library(Library::new()));
    assert!(warnings(&report).contains("the residual of \"y\" is"), "{}", warnings(&report));
    assert!(report.equations()[0].warnings().is_empty());
}

#[test]
fn a_conserved_sum_leaves_the_terms_open_and_says_so() {
    let field = |s: &[f64], _| vec![s[1] - 2.0 * s[0], 2.0 * s[0] - s[1]];
    let exchange = Plant { field, start: &[1.0, 0.0], truth: &[], length: 2.0 };
    let report =
        exchange.record(exchange.even(200)).fit(&cubic().library(Library::new().degree(1)));
    assert!(
        warnings(&report).contains("do not settle the terms of \"x\""),
        "{}",
        warnings(&report)
    );
    assert!(report.equations()[0].models().windows(2).all(|pair| pair[0].size() < pair[1].size()));
}

#[test]
fn a_wide_library_gives_the_true_terms_by_either_method() {
    // 8,436 candidates, which are too many to store.
    let ode = cubic().library(Library::new().degree(35)).max_terms(4);
    let recording = LORENZ.record(LORENZ.even(1500));
    for method in [Differentiation::Local, Differentiation::Integral] {
        let report = recording.fit(&ode.clone().derivative(method));
        assert!(report.equations()[0].candidates() > 8192);
        LORENZ.found_in(&report, 1e-2);
    }
}

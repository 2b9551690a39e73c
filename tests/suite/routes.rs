//! The route that a fit takes does not change its answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use sr_engine::{Library, Regression, Report, RowStream, Strategy};

use crate::backends::cpu;
use crate::data::{Design, noise, uniform};
use crate::streams::parts;

/// Terms in library order, with their coefficients.
type Law = &'static [(&'static str, f64)];
type Route = fn(Regression, &Design) -> Report;

const CORRELATED: Law = &[("x5", 0.7), ("x0*x1", 2.0), ("x2^2*x3", 1.0)];

/// 400 rows of 14 columns on [1, 2], where all monomials are strongly correlated.
fn planted(seed: u64, law: Law, deviation: f64) -> Design {
    let mut random = Rng::with_seed(seed);
    let columns = (0..14).map(|_| uniform(&mut random, 400, 1.0, 2.0)).collect();
    let y = (0..400).map(|_| deviation * noise(&mut random)).collect();
    let mut design = Design { columns, y };
    for (term, coefficient) in law {
        let values = design.term(term);
        design.y.iter_mut().zip(values).for_each(|(y, value)| *y += coefficient * value);
    }
    design
}

/// 84 candidates.
fn narrow() -> Regression {
    let features = (0..6).map(|column| format!("x{column}"));
    Regression::new("y").features(features).library(Library::new().degree(3))
}

/// 3,060 candidates.
fn wide() -> Regression {
    Regression::new("y").library(Library::new().degree(4))
}

fn with_idle_parameter(degree: usize) -> Library {
    Library::new().degree(degree).term("exp(-k*x0)").param("k", 0.1..=3.0)
}

fn fit(regression: Regression, design: &Design) -> Report {
    regression.fit(&design.table()).unwrap()
}

fn on_a_worker(regression: Regression, design: &Design) -> Report {
    let tasks = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&tasks);
    let engine = cpu().workers(2, move |task| {
        counter.fetch_add(1, Ordering::Relaxed);
        cpu().serve(task)
    });
    let report = fit(regression.clone().engine(&engine).bootstrap(4), design);
    assert!(tasks.load(Ordering::Relaxed) >= 4);
    assert_eq!(report.stability(), fit(regression.bootstrap(4), design).stability());
    report
}

#[test]
fn every_route_gives_one_model() {
    let laws: [(Law, f64); 4] = [
        (CORRELATED, 0.01),
        (&[("1", 3.0), ("x4", -1.5), ("x1*x2*x5", 1.0)], 0.01),
        (&[("x3*x4", -2.0), ("x0^3", 1.0)], 0.0),
        (&[("x2^2", 4e-9)], 1e-11),
    ];
    let routes: [(&str, Regression, Route); 11] = [
        ("stored", narrow(), fit),
        ("exhaustive", narrow().strategy(Strategy::Exhaustive), fit),
        ("wide", wide(), fit),
        ("streamed", narrow(), |regression, design| {
            regression.fit_stream(&RowStream::new(|| parts(design, 70))).unwrap()
        }),
        ("moments", narrow(), |regression, design| {
            regression.fit_moments(&regression.moments(&design.table()).unwrap()).unwrap()
        }),
        ("prepared", narrow(), |regression, design| {
            regression.fit_prepared(&regression.prepare(&design.table()).unwrap()).unwrap()
        }),
        ("resampled", narrow().bootstrap(4), fit),
        ("wide and resampled", wide().bootstrap(2), fit),
        ("idle parameter", narrow().library(with_idle_parameter(3)), fit),
        ("wide with an idle parameter", wide().library(with_idle_parameter(4)), fit),
        ("on a worker", narrow(), on_a_worker),
    ];
    for (seed, (law, deviation)) in (0..).zip(laws) {
        let design = planted(seed, law, deviation);
        let expected = fit(narrow().max_terms(4), &design);
        let terms: Vec<&str> = law.iter().map(|(term, _)| *term).collect();
        for (name, regression, route) in &routes {
            let report = route(regression.clone().engine(&cpu()).max_terms(4), &design);
            assert_eq!(report.best().terms(), terms, "{name}");
            for (a, b) in report.best().coefficients().iter().zip(expected.best().coefficients()) {
                assert!((a / b - 1.0).abs() < 1e-11, "{name}: {a} is not {b}");
            }
        }
    }
}

#[test]
fn an_idle_parameter_costs_a_wide_library_no_law() {
    for seed in 10..16 {
        let design = planted(seed, CORRELATED, 0.01);
        let [plain, beside] = [wide(), wide().library(with_idle_parameter(4))]
            .map(|regression| fit(regression.max_terms(4), &design));
        assert_eq!(beside.best().terms(), plain.best().terms(), "seed {seed}");
    }
}

#[test]
fn a_wide_library_finds_the_terms_that_suit_a_parameter() {
    let mut design = planted(20, &[("x5*x9", 0.5), ("x2^2*x3*x11", 0.2)], 0.002);
    design.y.iter_mut().zip(&design.columns[0]).for_each(|(y, x)| *y += (7.3 * x).sin());
    let library = Library::new().degree(4).term("sin(k*x0)").param("k", 1.0..=12.0);
    let report = fit(wide().library(library).max_terms(4), &design);
    assert_eq!(report.best().terms()[..2], ["x5*x9", "x2^2*x3*x11"], "{}", report.best());
    assert!((report.best().parameters()[0].value() - 7.3).abs() < 0.01);
}

#[test]
fn a_stream_and_its_table_agree_on_whether_a_ridge_fit_is_exact() {
    for seed in 0..20 {
        // Nearly equal columns of large values, and a tiny target that they give exactly.
        let mut random = Rng::with_seed(seed);
        let shared = uniform(&mut random, 40, -1e4, 1e4);
        let columns: Vec<Vec<f64>> =
            (0..3).map(|_| shared.iter().map(|x| x + noise(&mut random)).collect()).collect();
        let y = (0..40).map(|row| 3e-12 * columns[0][row] - 5e-16 * columns[1][row].powi(2));
        let design = Design { y: y.collect(), columns };
        let regression =
            Regression::new("y").strategy(Strategy::Exhaustive).max_terms(5).ridge(7e-9);
        let streamed = regression.fit_stream(&RowStream::new(|| parts(&design, 40))).unwrap();
        assert_eq!(streamed.best().terms(), fit(regression, &design).best().terms(), "seed {seed}");
    }
}

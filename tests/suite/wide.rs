//! Libraries that are never stored, against the same libraries stored.

use std::time::Duration;

use fastrand::Rng;
use sr_engine::{
    CancelHandle, ErrorKind, Intercept, Library, Narx, Regression, Report, Strategy, Table,
};

use crate::backends::{cpu, fit_everywhere, gpus};
use crate::data::{Design, linear, noise, table, uniform};
use crate::reference::assert_close;

/// So many models of each size that the library is stored.
const STORED: usize = 1000;

/// Columns `x0` to `x12`, of which degree 4 makes 2,380 terms.
fn features(rows: usize, low: f64, high: f64) -> Vec<Vec<f64>> {
    let mut random = Rng::with_seed(5);
    (0..13).map(|_| uniform(&mut random, rows, low, high)).collect()
}

fn with_target(x: Vec<Vec<f64>>, deviation: f64, law: impl Fn(&[f64]) -> f64) -> Table<'static> {
    let mut random = Rng::with_seed(6);
    let row = |row: usize| x.iter().map(|column| column[row]).collect::<Vec<f64>>();
    let y = (0..x[0].len()).map(|at| law(&row(at)) + deviation * noise(&mut random)).collect();
    Design { columns: x, y }.table()
}

fn law(x: &[f64]) -> f64 {
    1.5 + 2.0 * x[0] * x[3] - x[5] * x[5] * x[7] * x[12] + 0.7 * x[9]
}

fn quartic() -> Regression {
    Regression::new("y").library(Library::new().degree(4)).strategy(Strategy::Forward).max_terms(6)
}

fn is_stored(report: &Report) -> bool {
    report.models().len() > STORED
}

/// The wide report, once it has agreed with the stored one and been the same on every backend.
fn as_if_stored(regression: &Regression, table: &Table<'_>) -> Report {
    let wide = fit_everywhere(regression, table);
    let stored = regression.clone().top(STORED).engine(&cpu()).fit(table).unwrap();
    assert!(is_stored(&stored));
    assert_eq!((wide.candidates(), wide.warnings()), (stored.candidates(), stored.warnings()));
    assert_eq!(wide.best().terms(), stored.best().terms());
    for same_size in wide.models().chunk_by(|a, b| a.size() == b.size()) {
        let expected = stored.models().iter().filter(|model| model.size() == same_size[0].size());
        for (model, expected) in same_size.iter().zip(expected) {
            assert_eq!(
                (model.terms(), model.is_optimal()),
                (expected.terms(), expected.is_optimal())
            );
            assert_close(model.score(), expected.score(), 1e-6);
        }
    }
    assert_eq!(wide.models().last().unwrap().size(), stored.models().last().unwrap().size());
    wide
}

#[test]
fn forward_steps_and_their_runners_up_are_those_of_the_stored_library() {
    let table = with_target(features(150, -1.0, 1.0), 0.01, law);
    let report = as_if_stored(&quartic().top(3), &table);
    assert_eq!(report.best().terms(), ["1", "x9", "x0*x3", "x5^2*x7*x12"]);
    assert_eq!((report.candidates(), report.models().len()), (2380, 18));
}

#[test]
fn weights_a_ridge_and_a_forced_constant_act_as_in_the_stored_library() {
    let weights = uniform(&mut Rng::with_seed(1), 120, 1e6, 9e6);
    let table = with_target(features(120, 1.0, 3.0), 0.1, law).with_numbers("w", weights).unwrap();
    as_if_stored(&quartic().weights("w").ridge(1e7).intercept(Intercept::Always), &table);
    as_if_stored(&quartic().weights("w").intercept(Intercept::Never), &table);
}

#[test]
fn useless_candidates_are_left_out_as_in_the_stored_library() {
    let mut x = features(100, -1.0, 1.0);
    x[1] = x[1].iter().map(|&value| f64::from(value > 0.0) * 5.0).collect();
    x[2] = x[1].iter().map(|value| 5.0 - value).collect();
    x[4].fill(3.0);
    x[6].iter_mut().for_each(|value| *value *= 1e90);
    x[8].iter_mut().for_each(|value| *value *= 1e-90);
    x[10][17] = 1e12;
    let library = Library::new().degree(4).functions(["log", "sin"]).ratios(true).term("x3/(2+x0)");
    let report = as_if_stored(&quartic().library(library), &with_target(x, 0.01, law));
    for kind in ["non-finite", "constant", "duplicate"] {
        assert!(report.warnings().iter().any(|warning| warning.contains(kind)), "{kind}");
    }
}

#[test]
fn nearly_parallel_terms_and_nearly_exact_data_get_the_stored_library_s_models() {
    as_if_stored(&quartic(), &with_target(features(80, 290.0, 310.0), 1e-3, law));
    let quiet = with_target(features(150, -1.0, 1.0), 1e-9, law);
    assert_eq!(as_if_stored(&quartic(), &quiet).best().size(), 4);
}

#[test]
fn a_small_term_is_found_beside_terms_that_cancel() {
    let mut x = features(150, -1.0, 1.0);
    x[1] = x[0].iter().zip(&x[1]).map(|(a, b)| a + 1e-10 * b).collect();
    let columns = (0..2100).map(|seed| uniform(&mut Rng::with_seed(100 + seed), 150, -1.0, 1.0));
    let table = with_target([&x[..2], &columns.collect::<Vec<_>>()].concat(), 1e-6, |x| {
        1e10 * (x[1] - x[0]) + 5.0 * x[0] + 1e-4 * x[40]
    });
    let report = fit_everywhere(&linear().strategy(Strategy::Forward).max_terms(3), &table);
    assert_eq!(report.best().terms(), ["x0", "x1", "x40"]);
}

#[test]
fn terms_that_are_all_nearly_constant_are_told_apart_on_every_device() {
    let table = with_target(features(300, 1e8, 1e8 + 3.0), 0.1, |x| x[3] - 1e8);
    let report = fit_everywhere(&quartic().max_terms(1), &table);
    assert_eq!(report.candidates(), 2380);
    assert!(report.warnings()[0].contains("too alike"), "{:?}", report.warnings());
}

#[test]
fn an_exact_fit_ends_the_steps_unless_more_terms_are_asked_for() {
    let table = with_target(features(150, -1.0, 1.0), 0.0, law);
    let report = fit_everywhere(&quartic(), &table);
    assert_eq!(report.models().last().unwrap().terms(), ["1", "x9", "x0*x3", "x5^2*x7*x12"]);
    let padded = quartic().min_terms(6).engine(&cpu()).fit(&table).unwrap();
    assert_eq!(padded.best().terms(), ["1", "x0", "x1", "x9", "x0*x3", "x5^2*x7*x12"]);
}

#[test]
fn auto_finds_what_forward_steps_miss_and_claims_no_proof() {
    let table = with_target(features(200, 1.0, 3.0), 0.01, |x| {
        x[0] * x[1] * x[2] + 2.0 * x[3] * x[3] * x[4] + 3.0 * x[1] * x[5]
    });
    let truth = ["x1*x5", "x0*x1*x2", "x3^2*x4"];
    let greedy = quartic().engine(&cpu()).fit(&table).unwrap();
    assert_ne!(greedy.best_of_size(3).unwrap().terms(), truth);
    let report = fit_everywhere(&quartic().strategy(Strategy::Auto).max_terms(4), &table);
    assert_eq!(report.best().terms(), truth);
    assert!(!report.is_conclusive());
    assert!(report.models().iter().all(|model| model.is_optimal() == (model.size() == 1)));
}

#[test]
fn lags_with_recordings_and_gaps_are_made_on_every_device_as_when_stored() {
    let mut random = Rng::with_seed(2);
    let (mut u, mut y) = (uniform(&mut random, 700, -1.0, 1.0), vec![0.0; 700]);
    for t in 6..y.len() {
        y[t] = 0.4 * y[t - 1] + u[t] * u[t - 6] - 0.2 * y[t - 3] * u[t - 2]
            + 0.01 * noise(&mut random);
    }
    u[333] = f64::NAN;
    let run = (0..700).map(|row| f64::from(row / 250)).collect();
    let table = table([("u", u), ("y", y), ("run", run)]);
    let narx = Narx::new(["y"])
        .ylag(1..=6)
        .xlag(0..=6)
        .run("run")
        .library(Library::new().degree(4))
        .strategy(Strategy::Frols)
        .max_terms(4);
    let fit = |narx: Narx| narx.fit(&table).unwrap().equations()[0].clone();
    let (wide, stored) = (fit(narx.clone().engine(&cpu())), fit(narx.clone().top(STORED)));
    assert!(is_stored(&stored));
    assert_eq!(wide.best().terms(), ["y[t-1]", "y[t-3]*u[t-2]", "u[t]*u[t-6]"]);
    for model in wide.models() {
        assert_close(model.rss(), stored.best_of_size(model.size()).unwrap().rss(), 1e-10);
    }
    for gpu in gpus() {
        let other = fit(narx.clone().engine(&gpu));
        assert_eq!(other.models(), wide.models());
        assert!(other.device().starts_with("gpu:"));
    }
}

#[test]
fn a_stop_keeps_the_steps_so_far() {
    let table = with_target(features(150, -1.0, 1.0), 0.01, law);
    let whole = quartic().fit(&table).unwrap();
    let cut = quartic().time_limit(Duration::from_nanos(1)).fit(&table).unwrap();
    assert!(cut.was_interrupted() && !whole.was_interrupted());
    assert_eq!(cut.models().len(), 1);
    assert_eq!(cut.best().terms(), whole.models()[0].terms());
    let too_early = quartic().min_terms(2).time_limit(Duration::from_nanos(1)).fit(&table);
    assert_eq!(too_early.unwrap_err().kind(), ErrorKind::Cancelled);

    let handle = CancelHandle::new();
    handle.cancel();
    let error = quartic().cancel_handle(&handle).fit(&table).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

#[test]
fn what_must_store_the_library_refuses_one_that_is_too_wide() {
    let table = with_target(features(30, -1.0, 1.0), 0.01, law);
    let quintic = quartic().library(Library::new().degree(5));
    let refusal = |regression: Regression| regression.fit(&table).unwrap_err().to_string();
    let message = refusal(quintic.clone().strategy(Strategy::Exhaustive));
    assert!(message.starts_with("strategy: the library has 8568 candidates"), "{message}");
    assert!(refusal(quintic.top(STORED)).starts_with("top: "));
}

#[test]
fn a_library_past_the_limit_is_refused_before_it_is_built() {
    let table = with_target(features(30, -1.0, 1.0), 0.01, law);
    let error = quartic().library(Library::new().degree(50)).fit(&table).unwrap_err();
    assert!(error.to_string().starts_with("degree: the library would have more than 1000000"));
}

//! Parametric terms among plain ones.

use std::time::Duration;

use sr_engine::{CancelHandle, ErrorKind, Intercept, Library, Regression, Strategy, Table};

use super::{assert_close, curve, given, value, written};
use crate::backends::cpu;
use crate::data::planted;

pub(super) fn reaction(deviation: f64) -> Table<'static> {
    planted(200, deviation, |a, b, c| 40.0 * b * (-7.0 / a).exp() + 0.3 * c * c)
}

pub(super) fn among(degree: usize) -> Regression {
    let library = Library::new().degree(degree).term("b*exp(-E/a)").param("E", 1.0..=30.0);
    Regression::new("y").library(library).engine(&cpu()).max_terms(4)
}

#[test]
fn every_strategy_but_lasso_finds_the_term_and_none_calls_a_model_optimal() {
    for deviation in [0.0, 0.01] {
        for &strategy in Strategy::ALL {
            let fitted = among(2).strategy(strategy).top(2).fit(&reaction(deviation));
            if strategy == Strategy::Lasso {
                assert!(fitted.unwrap_err().to_string().contains("lasso cannot fit nonlinear"));
                continue;
            }
            let report = fitted.unwrap();
            assert_close(value(report.best(), "E"), 7.0, 1e-12 + deviation);
            // `full` has no use for the largest size or for runners-up, and says so.
            let unused = 2 * usize::from(strategy == Strategy::Full);
            assert_eq!((report.candidates(), report.warnings().len()), (11, unused), "{strategy}");
            assert!(strategy == Strategy::Full || report.best().terms() == ["c^2", "b*exp(-E/a)"]);
            assert!(report.models().iter().all(|model| !model.is_optimal()));
        }
    }
}

#[test]
fn exhaustive_search_is_no_worse_than_any_fixed_value_of_the_parameter() {
    let data = planted(80, 0.3, |a, b, c| (a * b).sqrt() + 3.0 / c + (b - c).abs());
    let library = Library::new().term("sin(w*b)").param("w", 0.2..=4.0);
    let search =
        |library| Regression::new("y").library(library).strategy(Strategy::Exhaustive).max_terms(5);
    let report = search(library).intercept(Intercept::Always).top(30).fit(&data).unwrap();
    for step in 1..=20 {
        let fixed = search(Library::new().term(format!("sin({}*b)", 0.2 * f64::from(step))));
        for model in fixed.intercept(Intercept::Always).fit(&data).unwrap().models() {
            let rivals = report.models().iter().filter(|rival| rival.size() == model.size());
            assert!(
                rivals.map(|rival| rival.rss()).any(|rss| rss <= model.rss() * (1.0 + 1e-9)),
                "{model}"
            );
        }
    }
}

#[test]
fn a_plain_term_beats_a_parameter_that_only_imitates_it() {
    for deviation in [0.0, 0.05] {
        let library = Library::new().term("x^p").param("p", 0.5..=4.0);
        let report =
            Regression::new("y").library(library).fit(&curve(100, 3.0, deviation, |x| 2.0 * x * x));
        assert_eq!(report.unwrap().best().terms(), ["x^2"]);
    }
}

#[test]
fn frols_gives_the_ratios_of_the_path_that_it_took() {
    let data = reaction(0.01);
    let model = among(2).strategy(Strategy::Frols).fit(&data).unwrap().best().clone();
    let total: f64 = data.numbers("y").unwrap().iter().map(|y| y * y).sum();
    let first =
        given(written(&[&format!("b*exp(-{}/a)", value(&model, "E"))], &[])).fit(&data).unwrap();
    let ratios = model.err().unwrap();
    assert_close(ratios[1], 1.0 - first.best().rss() / total, 1e-12);
    assert_close(ratios[0] + ratios[1], 1.0 - model.rss() / total, 1e-12);
}

#[test]
fn large_libraries_are_swapped_screened_or_cut_down() {
    for (degree, strategy) in [
        (6, Strategy::Auto),
        (14, Strategy::Auto),
        (14, Strategy::Forward),
        (4, Strategy::Backward),
    ] {
        let report = among(degree).strategy(strategy).fit(&reaction(1e-4)).unwrap();
        // Forward steps cannot shed the lookalike that they take first.
        let mut terms = report.best().terms();
        terms.retain(|term| strategy != Strategy::Forward || term != "a^2*b");
        assert_eq!(terms, ["c^2", "b*exp(-E/a)"], "{degree} {strategy}");
        assert_eq!(
            report.warnings().iter().any(|text| text.contains("were screened")),
            degree == 14
        );
    }
}

#[test]
fn a_term_that_is_nowhere_finite_is_named() {
    let library = Library::new().term("log(-k-x)").param("k", 1.0..=2.0);
    let report = Regression::new("y").library(library).fit(&curve(40, 3.0, 0.01, |x| x)).unwrap();
    assert_eq!(report.best().terms(), ["x"]);
    assert!(report.warnings()[0].ends_with("gave a fit: log(-k-x)"), "{:?}", report.warnings());
}

#[test]
fn a_stop_leaves_the_best_models_so_far() {
    let endless = among(5).strategy(Strategy::Exhaustive).max_terms(8);
    let report = endless.clone().time_limit(Duration::ZERO).fit(&reaction(0.01)).unwrap();
    assert!(report.was_interrupted() && report.warnings()[0].contains("time limit"));

    let handle = CancelHandle::new();
    let stopper = handle.clone();
    let watched = endless.cancel_handle(&handle).on_progress(move |_| stopper.cancel());
    let report = watched.fit(&reaction(0.01)).unwrap();
    assert!(report.was_interrupted() && report.best().parameter("E").is_some());
    assert_eq!(watched.fit(&reaction(0.01)).unwrap_err().kind(), ErrorKind::Cancelled);
}

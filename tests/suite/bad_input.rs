//! What cannot be fitted gets an error that names its place; what is doubtful gets a warning.

use sr_engine::{
    Device, Engine, ErrorKind, Intercept, Library, Missing, Regression, Strategy, Table,
};

use crate::backends::fit_everywhere;
use crate::data::{Design, linear, noise, planted, table, uniform};

fn with_y(change: impl FnOnce(&mut Vec<f64>)) -> Table<'static> {
    let mut y: Vec<f64> = (0..10).map(|x| f64::from(2 * x + 1)).collect();
    change(&mut y);
    table([("x", (0..10).map(f64::from).collect()), ("y", y)])
}

#[test]
fn a_wrong_setting_is_named() {
    let fit = || Regression::new("y");
    let library = |library| fit().library(library);
    let cases = [
        (Regression::new("z"), "target: the table has no column \"z\""),
        (fit().features(["a", "y"]), "features: \"y\" is the target"),
        (
            fit().ignore(["zz"]),
            "ignore: the table has no column \"zz\"; it has \"a\", \"b\", \"c\", \"y\"",
        ),
        (fit().max_terms(0), "max-terms: 0 is not between"),
        (fit().min_terms(5).max_terms(4), "min-terms: 5 is more than max-terms"),
        (linear().min_terms(5), "min-terms: 5 is too many for 4 usable candidates"),
        (fit().min_terms(8), "min-terms: 8 is too many for 8 rows"),
        (fit().top(0), "top: 0"),
        (fit().ridge(f64::NAN), "ridge: NaN"),
        (fit().strategy(Strategy::Full), "strategy: full needs more rows than candidates"),
        (fit().strategy(Strategy::Backward), "strategy: backward needs more rows than candidates"),
        (fit().engine(&Engine::new().threads(0)), "threads: 0"),
        (library(Library::new().degree(65)), "degree: 65 is more than 64"),
        (library(Library::new().functions(["lg"])), "functions: \"lg\" is not one of"),
        (library(Library::new().term("a*")), "term: \"a*\", character 3"),
        (library(Library::new().term("a*q")), "term: the table has no column \"q\""),
        (library(Library::new().term("y^2")), "term: a term cannot use the target"),
        (library(Library::new().term("I(a=1)")), "term: column \"a\" holds numbers"),
        (
            library(Library::new().degree(0)).intercept(Intercept::Never),
            "intercept: there is no candidate",
        ),
    ];
    for (regression, expected) in cases {
        let error = regression.fit(&planted(8, 0.1, |a, _, _| a)).unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
        assert_eq!((error.kind(), error.setting()), (ErrorKind::Usage, expected.split(':').next()));
    }
}

#[test]
fn bad_data_is_named() {
    let negative = with_y(|_| ()).with_numbers("w", [vec![1.0; 9], vec![-1.0]].concat()).unwrap();
    let cases = [
        (linear(), with_y(|y| y[3] = f64::INFINITY), "row 4, column \"y\": the value is infinite"),
        (
            linear().missing(Missing::Error),
            with_y(|y| y[3] = f64::NAN),
            "row 4, column \"y\": the value is missing",
        ),
        (linear(), with_y(|y| y[1..].fill(f64::NAN)), "has 1 usable row"),
        (linear(), with_y(|y| y.fill(0.0)), "is zero in every row"),
        (linear().weights("w"), negative, "row 10, column \"w\": the weight -1 is negative"),
    ];
    for (regression, data, expected) in cases {
        let error = regression.fit(&data).unwrap_err();
        assert!(error.kind() == ErrorKind::Data && error.to_string().contains(expected), "{error}");
    }
    assert!(with_y(|_| ()).with_numbers("x", vec![0.0; 10]).is_err());
    assert!(with_y(|_| ()).with_numbers("z", vec![0.0; 9]).is_err());
}

#[test]
fn an_absent_adapter_is_an_error_and_no_fallback() {
    let error = linear()
        .engine(&Engine::new().device(Device::Adapter(99)))
        .fit(&with_y(|_| ()))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Device);
}

#[test]
fn an_incomplete_row_is_dropped_with_a_warning_only_if_its_column_is_used() {
    let data = with_y(|y| y[3] = f64::NAN)
        .with_numbers("z", [vec![f64::NAN; 5], vec![1.0; 5]].concat())
        .unwrap();
    let report = linear().ignore(["z"]).fit(&data).unwrap();
    assert_eq!((report.rows(), report.best().to_string()), (9, "y = 1 + 2*x".to_owned()));
    assert_eq!(
        report.warnings(),
        ["dropped 1 row with missing values: 1 in \"y\" (first at row 4)"]
    );
}

#[test]
fn a_constant_target_is_its_own_model() {
    for intercept in [Intercept::Auto, Intercept::Always] {
        let report = fit_everywhere(&linear().intercept(intercept), &with_y(|y| y.fill(0.3)));
        assert_eq!(report.best().equation(), "y = 0.3");
        assert!(report.best().r2().is_nan());
    }
}

#[test]
fn a_size_never_reaches_the_row_count() {
    for strategy in [Strategy::Auto, Strategy::Forward, Strategy::Lasso] {
        let report = fit_everywhere(
            &linear().strategy(strategy),
            &Design::correlated(1, 7, 12, 0.0, 0).table(),
        );
        assert_eq!(report.models().last().unwrap().size(), 6);
    }
}

#[test]
fn a_best_model_at_the_size_limit_is_warned_of() {
    let data = planted(100, 0.01, |a, b, c| a + b * b + a * c);
    assert!(
        Regression::new("y").max_terms(2).fit(&data).unwrap().warnings()[0].contains("max-terms")
    );
    assert!(Regression::new("y").max_terms(4).fit(&data).unwrap().warnings().is_empty());
}

#[test]
fn a_column_is_found_in_another_letter_case_unless_that_is_ambiguous() {
    let line = with_y(|_| ());
    assert_eq!(
        Regression::new("Y").features(["X"]).fit(&line).unwrap().best().to_string(),
        "y = 1 + 2*x"
    );
    let twins =
        line.with_numbers("ab", vec![1.0; 10]).unwrap().with_numbers("AB", vec![1.0; 10]).unwrap();
    assert_eq!(Regression::new("Ab").fit(&twins).unwrap_err().setting(), Some("target"));
}

#[test]
fn a_column_is_found_however_its_accents_and_padding_are_typed() {
    let data = table([("x", vec![1.0, 2.0, 4.0]), ("De\u{301}bit (\u{b5}L)", vec![2.0, 4.0, 8.0])]);
    let report = Regression::new(" d\u{e9}bit (\u{3bc}l) ").fit(&data).unwrap();
    assert_eq!(report.best().target(), "De\u{301}bit (\u{b5}L)");
}

#[test]
fn levels_that_look_alike_are_warned_of() {
    for (levels, warns) in
        [(["caf\u{e9}", "cafe\u{301}"], true), (["wood", "Wood."], true), (["+", "-"], false)]
    {
        let report =
            linear().fit(&with_y(|_| ()).with_categories("c", &levels.repeat(5)).unwrap()).unwrap();
        assert_eq!(report.warnings().iter().any(|warning| warning.contains("look alike")), warns);
    }
}

/// A parabola in `t`, which starts at `offset`, with a small part from `z`.
fn far_from_zero(offset: f64) -> Table<'static> {
    let mut random = fastrand::Rng::with_seed(1);
    let (t, z) =
        (uniform(&mut random, 20_000, 0.0, 100.0), uniform(&mut random, 20_000, -1.0, 1.0));
    let y = t
        .iter()
        .zip(&z)
        .map(|(t, z)| 4e-4 * (t - 50.0) * (t - 50.0) + 1e-3 * z + 1e-4 * noise(&mut random))
        .collect();
    table([("t", t.iter().map(|t| t + offset).collect()), ("z", z), ("y", y)])
}

#[test]
fn heavy_cancellation_does_not_pass_noise_off_as_an_exact_fit() {
    let report = Regression::new("y").fit(&far_from_zero(2.46e6)).unwrap();
    assert!(report.best().size() == 4 && report.best().rss() < 2.2e-4, "{}", report.best());
}

#[test]
fn a_column_too_far_from_zero_for_its_powers_is_named() {
    let warnings =
        |offset| Regression::new("y").fit(&far_from_zero(offset)).unwrap().warnings().join("\n");
    assert!(warnings(1.7e9).contains("powers and products of \"t\""));
    assert!(warnings(1.7e9).contains("no model with 6 independent terms or more"));
    assert_eq!(warnings(2000.0), "");
}

#[test]
fn many_terms_for_few_rows_are_warned_of() {
    let report = Regression::new("y").library(Library::new().degree(3)).min_terms(6).fit(&planted(
        15,
        0.1,
        |a, _, _| a,
    ));
    assert!(report.unwrap().warnings()[0].contains("for only 15 rows"));
}

//! Parameters that are refused.

use sr_engine::{ErrorKind, Library, Narx, NoiseModel};

use super::{curve, given, written};

#[test]
fn each_fault_is_named() {
    let data = curve(20, 4.0, 0.01, |x| x);
    let with = |name, low, high| written(&["x^p"], &[(name, low, high)]);
    let many = (0..33)
        .fold(Library::new(), |library, index| library.param(&format!("p{index}"), 0.0..=1.0));
    for (library, complaint) in [
        (with("p", 2.0, 1.0), "param: \"p\" has the empty range 2.0..1.0"),
        (with("p", 1.0, 1.0), "empty range"),
        (with("p", 0.0, f64::INFINITY), "needs bounds within"),
        (with("p", f64::NAN, 1.0), "needs bounds within"),
        (with("x", 0.0, 1.0), "\"x\" is a column"),
        (with("pi", 0.0, 1.0), "cannot be a parameter's name"),
        (with("2 p", 0.0, 1.0), "cannot be a parameter's name"),
        (
            with("P", 0.0, 1.0),
            "term: \"p\" is neither a column nor a parameter; did you mean \"P\"?",
        ),
        (with("p", 0.0, 1.0).param("p", 1.0..=2.0), "\"p\" is declared twice"),
        (with("p", 0.0, 1.0).param("q", 1.0..=2.0), "no term has the parameter \"q\""),
        (with("p", 0.0, 1.0).term("p[t-1]"), "the parameter \"p\" has no lags"),
        (written(&["x^p"], &[]).log_param("p", 0.0..=1.0), "needs positive bounds"),
        (written(&["x^p"], &[]), "no column \"p\""),
        (with("p", -2.0, -1.0), "no values within the bounds make the terms finite"),
        (with("p", 1.0, 2.0).term("2*x^p"), "no values within the bounds"),
        (with("p", 0.0, 1.0).degree(18), "more rows than candidates and parameters"),
        (many, "at most 32"),
    ] {
        let error = given(library).fit(&data).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Usage && error.to_string().contains(complaint),
            "{error}"
        );
    }
    let error = given(with("p", 0.0, 1.0)).prepare(&data).unwrap_err();
    assert!(error.to_string().contains("no formula, parameters"));
    let narx = Narx::new(["y"]).library(with("p", 0.0, 1.0)).els(NoiseModel::new());
    assert_eq!(narx.fit(&data).unwrap_err().setting(), Some("els"));
}

#[test]
fn the_shortest_tables_never_panic() {
    for rows in 2..7 {
        for &strategy in sr_engine::Strategy::ALL {
            let library = Library::new().degree(1).term("x^p").term("exp(q*x)");
            let fit =
                given(library.param("p", 0.5..=3.0).param("q", -1.0..=1.0)).strategy(strategy);
            match fit.fit(&curve(rows, 4.0, 0.1, |x| x.powf(1.5))) {
                Ok(report) => {
                    for model in report.models() {
                        assert!(model.size() + model.parameters().len() < rows);
                    }
                }
                Err(error) => assert_eq!(error.setting(), Some("strategy"), "{error}"),
            }
        }
    }
}

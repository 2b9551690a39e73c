//! Rules on wide, parametric, generated, streamed and prepared libraries.

use sr_engine::{Library, Model, Regression, RowStream, Rules, Strategy};

use super::coefficient;
use crate::backends::{cpu, files, fit_everywhere};
use crate::data::{Design, planted, table};
use crate::reference::assert_close;

fn regression(library: Library, rules: Rules) -> Regression {
    Regression::new("y").library(library).rules(rules).engine(&cpu())
}

fn has(model: &Model, terms: &[&str]) -> bool {
    terms.iter().all(|term| coefficient(model, term).is_some())
}

#[test]
fn a_wide_library_keeps_the_rules() {
    // 2,300 candidates.
    let mut design = Design::correlated(3, 300, 22, 0.2, 2);
    let product = design.term("x4*x7");
    design.y.iter_mut().zip(product).for_each(|(y, x)| *y += 5.0 * x);
    let (table, library) = (design.table(), Library::new().degree(3));
    for strategy in [Strategy::Auto, Strategy::Frols, Strategy::Aols] {
        let fit = |rules| regression(library.clone(), rules).strategy(strategy).max_terms(6);
        let forced =
            fit_everywhere(&fit(Rules::new().force("x9^3").force("1").forbid("x0")), &table);
        assert!(
            forced.models().iter().all(|model| has(model, &["1", "x9^3"]) && !has(model, &["x0"]))
        );
        assert!(
            has(forced.best(), &["x3", "x4*x7"]) && forced.best_of_size(3).unwrap().is_optimal()
        );

        let signed = fit(Rules::new().negative("x3").fix("x0", 0.9)).fit(&table).unwrap();
        for model in signed.models() {
            assert!(coefficient(model, "x3") < Some(0.0) && coefficient(model, "x0") == Some(0.9));
        }
        assert!(has(signed.best(), &["x4*x7"]) && !signed.best().is_optimal());
    }
    let nested = regression(library, Rules::new().hierarchy()).fit(&table).unwrap();
    assert_eq!(nested.best().terms(), ["x0", "x3", "x4", "x7", "x4*x7"]);
}

#[test]
fn parametric_models_keep_the_rules() {
    let table = planted(120, 0.01, |a, b, _| 3.0 * (-0.7 * a).exp() + 0.5 * b);
    let library = Library::new()
        .degree(1)
        .term("exp(-k*a)")
        .term("c^p")
        .param("k", 0.1..=2.0)
        .param("p", 1.5..=3.0);
    for strategy in [Strategy::Auto, Strategy::Frols, Strategy::Backward] {
        let fit = |rules| {
            regression(library.clone(), rules).strategy(strategy).max_terms(4).fit(&table).unwrap()
        };
        let forced = fit(Rules::new().force("c").force("c^p"));
        assert!(forced.models().iter().all(|model| has(model, &["c", "c^p"])));
        assert_eq!(forced.best().terms(), ["b", "c", "exp(-k*a)", "c^p"]);
        assert_close(coefficient(forced.best(), "b").unwrap(), 0.5, 0.01);

        let without = fit(Rules::new().forbid("exp(-k*a)").negative("b"));
        for model in without.models() {
            assert!(!has(model, &["exp(-k*a)"]) && coefficient(model, "b") < Some(0.0));
        }
        let signed = fit(Rules::new().negative("exp(-k*a)"));
        assert!(signed.models().iter().all(|model| coefficient(model, "exp(-k*a)") < Some(0.0)));
        let grouped = fit(Rules::new().together(["exp(-k*a)", "c"]));
        assert!(has(grouped.best(), &["b", "c", "exp(-k*a)"]));
    }
}

#[test]
fn a_bounded_coefficient_moves_the_parameters() {
    let table = planted(120, 0.01, |a, b, _| 3.0 * (-0.7 * a).exp() + 0.5 * b);
    let library = |term: &str| Library::new().degree(0).term("b").term(term).param("k", 0.1..=2.0);
    let rules = Rules::new().forbid("1").bound("exp(-k*a)", 0.0..=2.0);
    let bounded =
        regression(library("exp(-k*a)"), rules).strategy(Strategy::Full).fit(&table).unwrap();
    assert_eq!(coefficient(bounded.best(), "exp(-k*a)"), Some(2.0));

    // With the coefficient on its bound, the best rate can be found by a scan.
    let [a, b, y] = ["a", "b", "y"].map(|name| table.numbers(name).unwrap());
    let rss = |k: f64| {
        let rest = || (0..y.len()).map(|row| y[row] - 2.0 * (-k * a[row]).exp());
        let along: f64 = rest().zip(b).map(|(e, b)| e * b).sum();
        rest().map(|e| e * e).sum::<f64>() - along * along / b.iter().map(|b| b * b).sum::<f64>()
    };
    let least =
        (1000..20_000).map(|step| rss(f64::from(step) * 1e-4)).fold(f64::INFINITY, f64::min);
    assert_close(bounded.best().rss(), least, 1e-6);

    let rules = Rules::new().forbid("1").fix("exp(-k*a)", 2.0);
    let fixed =
        regression(library("exp(-k*a)"), rules).strategy(Strategy::Full).fit(&table).unwrap();
    assert_close(fixed.best().rss(), least, 1e-6);
    assert_eq!(
        (fixed.best().fixed_terms(), fixed.best().std_errors()[1]),
        (vec!["exp(-k*a)".to_owned()], 0.0)
    );
    assert!(fixed.best().parameters()[0].std_error() < bounded.best().parameters()[0].std_error());
}

#[test]
fn generated_models_keep_the_rules() {
    let table = planted(200, 0.001, |a, b, c| 2.0 * a * b * b + c);
    let fit = |rules| regression(Library::new().degree(3).expand(1), rules).fit(&table).unwrap();
    assert_eq!(fit(Rules::new().force("a")).best().terms(), ["a", "c", "a*b^2"]);
    assert_eq!(
        fit(Rules::new().hierarchy()).best().terms(),
        ["a", "b", "c", "a*b", "b^2", "a*b^2"]
    );
    assert!(
        fit(Rules::new().max_complexity(3)).models().iter().all(|model| model.complexity() <= 3)
    );
    assert!(fit(Rules::new().forbid("a*b^2")).models().iter().all(|model| !has(model, &["a*b^2"])));
}

#[test]
fn streams_and_prepared_tables_keep_the_rules() {
    let table = planted(100, 0.1, |a, b, c| a * b - c);
    let regression = regression(Library::new(), Rules::new().hierarchy().fix("c", -1.0).force("1"));
    let report = regression.fit(&table).unwrap();
    assert_eq!(report.best().terms(), ["1", "a", "b", "c", "a*b"]);
    let streamed = regression.fit_stream(&RowStream::new(|| [Ok(table.clone())])).unwrap();
    assert_eq!(streamed.best().to_string(), report.best().to_string());

    let prepared = regression.prepare(&table).unwrap();
    assert_eq!(files(&regression.fit_prepared(&prepared).unwrap()), files(&report));
    let place =
        |name: &str| prepared.candidates().iter().position(|term| term == name).unwrap() as u32;
    let scores = prepared.score(3, &["a", "b", "a*b", "a", "a^2", "a*b"].map(place)).unwrap();
    assert_close(scores[0].unwrap().rss(), report.best().rss(), 1e-10);
    assert_eq!(scores[1], None);
    assert!(regression.rules(Rules::new()).fit_prepared(&prepared).is_err());
}

#[test]
fn other_terms_may_add_up_to_a_fixed_one() {
    let data =
        planted(100, 0.01, |a, b, _| 0.5 * (a - b).powi(2) + 2.0 * a * a + 3.0 * a * b - b * b);
    let fixed = regression(Library::new().term("(a-b)^2"), Rules::new().fix("(a-b)^2", 0.5));
    let report = fit_everywhere(&fixed.clone().max_terms(4), &data);
    assert_eq!(report.best().terms(), ["a^2", "a*b", "b^2", "(a-b)^2"]);
    assert!(report.is_conclusive());
    // The plain fit spans the same space.
    let plain = regression(Library::new(), Rules::new()).max_terms(3).fit(&data).unwrap();
    assert_close(report.best().rss(), plain.best().rss(), 1e-9);
    assert_close(report.best().r2(), plain.best().r2(), 1e-12);
    assert_close(report.best().coefficients()[1], plain.best().coefficients()[1] + 1.0, 1e-11);
    assert_close(report.best().std_errors()[1], plain.best().std_errors()[1], 1e-9);

    let squares: f64 = data.numbers("y").unwrap().iter().map(|y| y * y).sum();
    for model in fixed.strategy(Strategy::Frols).fit(&data).unwrap().models() {
        let explained: f64 = model.err().unwrap().iter().sum();
        assert_close(explained, 1.0 - model.rss() / squares, 1e-10);
    }
}

#[test]
fn true_limits_never_cost_a_parametric_fit_its_minimum() {
    let t: Vec<f64> = (0..60).map(|row| f64::from(row) / 6.0).collect();
    let y =
        t.iter().map(|t| 5.0 * (-0.3 * t).exp() - 4.0 * (-2.0 * t).exp() + 0.01 * (40.0 * t).sin());
    let data = table([("y", y.collect()), ("t", t)]);
    let library = Library::new().degree(0).term("exp(-k*t)").term("exp(-m*t)");
    let library = library.param("k", 0.05..=5.0).param("m", 0.05..=5.0);
    for rules in [
        Rules::new().bound("exp(-k*t)", 0.0..=f64::INFINITY),
        Rules::new().positive("exp(-k*t)").negative("exp(-m*t)"),
        Rules::new().fix("exp(-k*t)", 5.0),
    ] {
        for (seed, strategy) in (0..12).zip([Strategy::Auto, Strategy::Full].repeat(6)) {
            let fit = regression(library.clone(), rules.clone().forbid("1"));
            let report = fit.seed(seed).strategy(strategy).fit(&data).unwrap();
            assert_close(report.best().parameter("k").unwrap().value(), 0.3, 0.01);
        }
    }
}

#[test]
fn a_coefficient_that_is_only_rounding_has_no_sign() {
    let data = planted(40, 0.0, |a, b, _| 3.0 * a + 2.0 * b);
    for signed in [Rules::new().positive("c"), Rules::new().negative("c")] {
        let fit = regression(Library::new().degree(1), signed.force("c").force("a").force("b"));
        assert!(fit.fit(&data).unwrap_err().to_string().contains("keeps the rules"));
    }
}

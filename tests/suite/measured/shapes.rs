//! Rules on the shape of the response.

use sr_engine::{Intercept, Library, Model, Regression, Rules, Strategy};

use super::fit_of;
use crate::backends::fit_everywhere;
use crate::data::{planted, table};

/// The predictions along the whole range of `a`.
fn along_a(model: &Model) -> Vec<f64> {
    let a = (0..=500).map(|step| 1.1 + 3.8 * f64::from(step) / 500.0).collect();
    model.predict(&table([("a", a)])).unwrap().values().to_vec()
}

fn rises(model: &Model) -> bool {
    model.columns().is_empty() || along_a(model).is_sorted()
}

#[test]
fn the_best_rising_model_is_proved_on_every_device() {
    let data = planted(200, 0.05, |a, _, _| (2.0 * (a - 3.0)).tanh());
    let plain = Regression::new("y").features(["a"]).library(Library::new().degree(5)).max_terms(4);
    let all = plain.clone().strategy(Strategy::Exhaustive).top(20).fit(&data).unwrap();
    assert!(!rises(all.best()));
    let report = fit_everywhere(&plain.rules(Rules::new().increasing("a")), &data);
    assert!(report.rules()[0].contains("checked at 2176 points"), "{:?}", report.rules());
    assert!(report.models().iter().all(|model| rises(model) && model.is_optimal()));
    let best = report.best_of_size(2).unwrap();
    let first_rising = all.models().iter().find(|model| model.size() == 2 && rises(model));
    assert_eq!(first_rising.unwrap().terms(), best.terms());
}

#[test]
fn a_shape_is_that_of_the_column_and_not_of_its_expression() {
    let data = planted(100, 0.0, |a, _, _| 1.0 / (6.0 - a));
    let regression =
        fit_of("1/y", Library::new().degree(1)).features(["a"]).intercept(Intercept::Always);
    let size = |rules| regression.clone().rules(rules).fit(&data).unwrap().best().size();
    assert_eq!([size(Rules::new().increasing("a")), size(Rules::new().decreasing("a"))], [2, 1]);
}

#[test]
fn a_discovery_keeps_the_bounds_of_the_response() {
    let data = planted(100, 0.05, |a, _, _| 1.05 * (a - 1.0).tanh());
    let regression = fit_of("y", Library::new().discover(true)).features(["a"]).effort(0.02);
    let report =
        regression.rules(Rules::new().response(f64::NEG_INFINITY..=1.0)).fit(&data).unwrap();
    for model in report.models().iter().filter(|model| !model.columns().is_empty()) {
        assert!(along_a(model).iter().all(|&value| value <= 1.001), "{model}");
    }
    assert!(report.best().r2() > 0.5);
}

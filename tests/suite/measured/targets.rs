//! Expressions for the target and the weights, error bars, conditions and thresholds.

use sr_engine::DiagnosticCode::{Dispersion, Extrapolation};
use sr_engine::{Band, Library, Model, Regression, Table};

use super::{assert_constants, fit_of, formula, manual, message};
use crate::backends::fit_everywhere;
use crate::data::{planted, table};
use crate::reference::assert_close;

#[test]
fn a_logarithm_is_fitted_and_its_column_predicted() {
    let regression = Regression::new("log(power)").library(Library::new().functions(["log"]));
    let report = fit_everywhere(&regression, &manual("metabolism"));
    let model = Model::from_json(&report.best().to_json()).unwrap();
    assert_eq!((model.target(), model.is_optimal()), ("power", true));
    assert_constants(
        &model,
        &[("1", 1.2473277409, 0.03074480117), ("log(mass)", 0.7466814156, 0.007967758709)],
    );
    let band =
        model.predict_interval(&table([("mass", vec![70.0])]), Band::Prediction, 0.9).unwrap();
    assert_close(band.values()[0], 83.06306863, 1e-8);
    assert_close(band.lower().unwrap()[0], 65.27564888, 1e-8);
    assert_close(band.upper().unwrap()[0], 105.6975072, 1e-8);
}

#[test]
fn each_invertible_target_gives_its_column_back() {
    type Law = fn(f64, f64, f64) -> f64;
    let cases: [(&str, Law); 5] = [
        ("1/y", |a, _, _| 1.0 / (1.0 + a)),
        ("sqrt(y)", |a, _, _| (1.0 + a).powi(2)),
        ("log10(y/b)", |a, b, _| b * 10f64.powf(1.0 + a)),
        ("log(y/(1-y))", |a, _, _| 1.0 / (1.0 + (-1.0 - a).exp())),
        ("3-y^2", |a, _, _| (2.0 + a).sqrt()),
    ];
    for (target, law) in cases {
        let data = planted(20, 0.0, law);
        let report = fit_of(target, Library::new().degree(1)).features(["a", "b"]).fit(&data);
        let errors = report.unwrap().best().predict(&data).unwrap().rrse();
        assert!(errors.unwrap() < 1e-10, "{target}");
    }
    // Its sign is lost, so the predictions stay those of the square.
    let data = planted(20, 0.0, |a, b, _| a.sqrt().copysign(b - 3.0));
    assert_eq!(fit_of("y^2", Library::new()).fit(&data).unwrap().best().target(), "y^2");
}

#[test]
fn error_bars_are_absolute() {
    let (arrhenius, data) = (formula("k", "A*exp(-E/(8.314*T))"), manual("kinetics"));
    let report = arrhenius.clone().sigma("k_err").fit(&data).unwrap();
    assert_constants(
        report.best(),
        &[("A", 2186457.52, 306103.966), ("E", 51629.17647, 409.3026917)],
    );
    let (value, probability) = report.best().chi_square().unwrap();
    assert_close(value, 8.482510893, 1e-8);
    assert_close(probability, 0.5818143731, 1e-8);
    assert_eq!(message(&report, Dispersion), None);

    let narrow = arrhenius.clone().sigma("k_err/4").fit(&data).unwrap();
    assert_constants(narrow.best(), &[("E", 51629.17647, 409.3026917 / 4.0)]);
    assert!(message(&narrow, Dispersion).unwrap().contains("too small"));
    let weighted = arrhenius.weights("16/k_err^2").fit(&data).unwrap();
    assert_constants(weighted.best(), &[("E", 51629.17647, 409.3026917 * 0.8482510893f64.sqrt())]);
    assert_eq!(weighted.best().chi_square(), None);
}

#[test]
fn error_bars_are_no_feature() {
    let report = fit_of("k", Library::new()).sigma("k_err").fit(&manual("kinetics")).unwrap();
    assert_eq!(report.candidates(), 3);
}

#[test]
fn a_condition_picks_the_rows_and_limits_the_model() {
    let data = manual("growth");
    for (conditions, rows) in [
        (&["dish=A"][..], 12),
        (&["dish!=A", "hour>=20"], 9),
        (&["4<hour<=12 and (dish=B or dish=C)"], 8),
        (&["2*hour > 44"], 4),
    ] {
        let regression = formula("area", "c").r#where(conditions.iter().copied());
        assert_eq!(regression.fit(&data).unwrap().rows(), rows, "{conditions:?}");
    }
    let report = formula("area", "c*hour").r#where(["dish=A"]).fit(&data).unwrap();
    let prediction = report.best().predict(&data).unwrap();
    let beyond = prediction.diagnostics().iter().find(|found| found.code() == Extrapolation);
    assert!(beyond.unwrap().message().contains("36 rows (first at line 14)"));
}

#[test]
fn a_threshold_is_a_term_on_every_device() {
    let data = planted(60, 0.0, |a, b, _| if a < 2.5 { 3.0 * b } else { 1.0 });
    let library = Library::new().term("I(a<2.5)*b").term("I(a>=2.5)").term("I(2<a<=3)");
    let report = fit_everywhere(&Regression::new("y").library(library), &data);
    assert_eq!(report.best().to_string(), "y = 3*I(a<2.5)*b + 1*I(a>=2.5)");
    let edge: Table<'_> = table([("a", vec![2.5]), ("b", vec![9.0])]);
    let model = Model::from_json(&report.best().to_json()).unwrap();
    assert_close(model.predict(&edge).unwrap().values()[0], 1.0, 1e-12);
}

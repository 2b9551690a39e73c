//! Physical units.

use sr_engine::DiagnosticCode::Units;
use sr_engine::{Library, Model};

use super::{fit_of, manual, message};
use crate::data::planted;
use crate::reference::assert_close;

fn with_units(library: Library, units: [&str; 4]) -> Library {
    let columns = ["a", "b", "c", "y"].into_iter().zip(units);
    columns.fold(library, |library, (column, unit)| library.unit(column, unit))
}

#[test]
fn a_product_with_the_targets_unit_joins_the_library() {
    let data = planted(30, 0.0, |a, b, _| 6.25 * (a / b).sqrt());
    let library = with_units(Library::new().functions(["log"]), ["m", "m/s^2", "kg", "s"]);
    let report = fit_of("y", library.clone()).fit(&data).unwrap();
    assert_eq!(report.best().to_string(), "y = 6.25*sqrt(a/b)");
    assert_eq!(report.best().unit("sqrt(a/b)"), Some("1"));
    assert!(message(&report, Units).unwrap().contains("3 candidates"));
    assert_eq!(fit_of("y", library.dimensionless(true)).fit(&data).unwrap().candidates(), 1);
}

#[test]
fn the_constants_of_a_formula_get_units() {
    let data = planted(30, 0.01, |a, b, _| 2.0 * a * (-3.0 / b).exp() + 1.0);
    let library =
        with_units(Library::new().formula("k*a*exp(-E/b)+y0"), ["mol/L", "K", "1", "mol/(L*s)"]);
    let report = fit_of("y", library).effort(0.1).fit(&data).unwrap();
    let model = Model::from_json(&report.best().to_json()).unwrap();
    assert_eq!(["k", "E", "y0"].map(|name| model.unit(name).unwrap()), ["1/s", "K", "mol/(L*s)"]);
}

#[test]
fn a_discovery_finds_the_group_with_little_effort() {
    let data = planted(100, 0.0, |a, b, c| (a * b * (0.3 * b * c).tanh()).sqrt());
    let library = with_units(Library::new().discover(true), ["m/s^2", "1/m", "m", "1/s"]);
    let report = fit_of("y", library.dimensionless(true)).effort(0.1).fit(&data).unwrap();
    let far = crate::data::table([("a", vec![50.0]), ("b", vec![0.1]), ("c", vec![30.0])]);
    let value = report.best().predict(&far).unwrap().values()[0];
    assert_close(value, (5.0 * 0.9f64.tanh()).sqrt(), 1e-8);
}

#[test]
fn a_files_row_of_units_counts_only_when_asked_for() {
    let (data, library) = (manual("convection"), Library::new().formula("c*k/D"));
    let unit =
        |library| fit_of("h", library).fit(&data).unwrap().best().unit("c").map(str::to_owned);
    assert_eq!(unit(library.clone()), None);
    let is_offered = |library| message(&fit_of("h", library).fit(&data).unwrap(), Units).is_some();
    assert!(is_offered(library.clone()) && !is_offered(library.clone().file_units(true)));
    assert_eq!(unit(library.clone().file_units(true)).unwrap(), "1");
    assert_eq!(unit(library.file_units(true).unit("D", "mm")).unwrap(), "mm/m");
}

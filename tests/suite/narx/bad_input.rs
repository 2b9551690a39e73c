//! What a fit of difference equations refuses.

use sr_engine::{Library, Narx, NoiseModel, Regression};

use super::{Record, columns, given, joined, narx};

#[test]
fn each_wrong_setting_is_named() {
    let table = Record::bilinear(1, 30, 0.1).table();
    let noisy = |noise| narx().els(noise);
    for (narx, complaint) in [
        (Narx::new([""; 0]), "target: name at least one"),
        (Narx::new(["y", "Y"]), "target: \"y\" is named twice"),
        (Narx::new(["y", "z"]), "target: the table has no column \"z\""),
        (narx().inputs(["u", "y"]), "inputs: \"y\" is the target"),
        (Narx::new(["y", "u"]).inputs(["u"]), "inputs: \"u\" is the target"),
        (narx().inputs(["v"]), "inputs: the table has no column \"v\""),
        (narx().run("batch"), "run: the table has no column"),
        (narx().run("y"), "run: \"y\" is the target"),
        (narx().ylag(0..=2), "ylag: an output's lags begin at 1"),
        (narx().lag("y", [0]), "lag: an output's lags begin at 1"),
        (narx().ignore(["u"]).lag("u", [1]), "lag: \"u\" is neither"),
        (narx().ylag(1..), "ylag: a lag can be at most 1000000"),
        (narx().xlag([usize::MAX]), "xlag: a lag can be at most 1000000"),
        (narx().ylag([29]), "too few rows for a lag of 29: a fit needs 31 in a row, and it has 30"),
        (narx().run("u"), "between recordings, blank rows and missing values it has at most 1 row"),
        (given(&["y[t]*u[t-1]"]), "term: a term can use the output \"y\" only at a lag"),
        (given(&["u[t+1]"]), "character 4: a term cannot read a later row"),
        (given(&["u[t-99999999999999999999]"]), "character 5: expected a lag of at most"),
        (given(&["u[t-40]"]), "too few rows for a lag of 40"),
        (noisy(NoiseModel::new().elag([0])), "elag: needs at least one lag"),
        (noisy(NoiseModel::new().elag(1..=50)), "more than 256 noise terms"),
        (
            noisy(NoiseModel::new().elag(1..=6)),
            "28 rows to fit, too few for 4 terms beside 27 noise terms",
        ),
        (noisy(NoiseModel::new().iterations(0)), "els-iterations: 0 is not between"),
    ] {
        let error = narx.fit(&table).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
    let plain = Regression::new("y").library(Library::new().term("u[t-1]"));
    assert!(plain.fit(&table).unwrap_err().to_string().contains("only a NARX model"));
}

#[test]
fn a_table_that_cannot_drive_or_validate_a_run_is_refused() {
    let record = Record::bilinear(2, 60, 0.1);
    let narx = narx().max_terms(3);
    let system = narx.fit(&record.table()).unwrap().best();
    let complaint = |table| system.simulate(&table).unwrap_err().to_string();
    assert!(complaint(columns(&[("y", &record.y)])).contains("no column \"u\""));
    assert!(complaint(columns(&[("u", &record.u)])).contains("no column \"y\""));
    assert!(complaint(columns(&[("u", &[]), ("y", &[])])).contains("too few rows for a lag of 2"));
    assert_eq!(system.predict(&record.table(), 0).unwrap_err().setting(), Some("steps-ahead"));

    let mut unmeasured = record.clone();
    unmeasured.y[2..].fill(f64::NAN);
    let error = narx.fit_validated(&record.table(), &unmeasured.table()).unwrap_err();
    assert!(error.to_string().contains("needs measurements of \"y\""), "{error}");
}

#[test]
fn a_recording_that_comes_back_is_a_new_one() {
    let table = joined(&[1, 2, 3].map(|seed| Record::bilinear(seed, 20, 0.1)));
    let trial: Vec<&str> = (0..60).map(|row| ["a", "b", "a"][row / 20]).collect();
    let table = table.with_categories("trial", &trial).unwrap();
    let report = narx().inputs(["u"]).run("trial").max_terms(4).fit(&table).unwrap();
    assert_eq!(report.equations()[0].rows(), 54);
    assert!(
        report.equations()[0].warnings()[0].contains("row 41, column \"trial\": \"a\" comes back")
    );
}

#[test]
fn a_clock_that_jumps_and_an_input_without_lags_draw_warnings() {
    let record = Record::bilinear(3, 60, 0.1);
    let time: Vec<f64> = (0..60).map(|row| 0.1 * f64::from(row + i32::from(row >= 25))).collect();
    let table = record.table().with_numbers("time", time).unwrap();
    let warnings = |narx: Narx| narx.fit(&table).unwrap().equations()[0].warnings().join("\n");
    let jump = "\"time\" looks like a time, but has 1 uneven step (first at row 26)";
    assert!(warnings(narx().inputs(["u"])).contains(jump));
    assert!(warnings(narx()).contains("left out column \"time\""));
    assert_eq!(warnings(narx().inputs(["u", "time"])), "");
    assert!(warnings(narx().inputs(["u"]).xlag([])).contains("\"u\": it has no lags"));
}

#[test]
fn a_reversed_rounded_or_gappy_clock_is_no_input_and_draws_warnings_in_runs_too() {
    let record = Record::bilinear(4, 200, 0.1);
    let system = given(&["y[t-1]", "u[t-2]"]).fit(&record.table()).unwrap().best();
    type Clock = fn(f64) -> f64;
    let clocks: [(Clock, Option<&str>); 4] = [
        (|row| -row, Some("looks like a time, but falls")),
        (|row| (row * 10.0 / 3.0).round(), None),
        (|row| row + (row / 4.0).floor(), Some("has 49 uneven steps (first at row 5)")),
        (|row| row + 0.3 * (row - 100.0).max(0.0), Some("uneven steps (first at row 98)")),
    ];
    for (clock, fault) in clocks {
        let time: Vec<f64> = (0..200).map(f64::from).map(clock).collect();
        let table = record.table().with_numbers("time", time).unwrap();
        let fitted = narx().max_terms(3).fit(&table).unwrap().equations()[0].warnings().join("\n");
        assert!(fitted.contains("left out column \"time\""), "{fitted}");
        for said in [fitted, system.simulate(&table).unwrap().warnings().join("\n")] {
            assert_eq!(said.contains("looks like a time"), fault.is_some(), "{said}");
            assert!(said.contains(fault.unwrap_or_default()), "{said}");
        }
    }
}

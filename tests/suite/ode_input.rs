//! Tables and settings from which no differential equation can be found.

use sr_engine::{Differentiation, Library, Missing, Ode, Strategy};

use crate::ode_data::*;

#[track_caller]
fn refused(ode: &Ode, recording: &Recording, expected: &str) {
    let message = ode.fit(&recording.table()).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn bad_cells_are_named() {
    let good = DRIVEN.drive(DRIVEN.even(80), swell);
    for (column, rows, value, expected) in [
        ("t", 7..8, 3.0, "row 8, column \"t\": the time 3 repeats that of row 7"),
        ("t", 7..8, 1.0, "row 8, column \"t\": the time 1 is earlier than that of row 7"),
        ("t", 7..8, f64::NAN, "row 8, column \"t\": the time is missing"),
        ("t", 79..80, f64::INFINITY, "row 80, column \"t\": the value is infinite"),
        ("x", 3..4, f64::NEG_INFINITY, "row 4, column \"x\": the value is infinite"),
        ("x", 10..80, f64::NAN, "9 usable steps"),
        ("x", 1..80, f64::NAN, "0 usable steps"),
        ("y", 0..80, 2.0, "column \"y\" never changes"),
        ("y", 5..6, 1e200, "column \"y\" is too large or too small"),
    ] {
        refused(&cubic(), &good.clone().with(column, rows, value), expected);
    }
    let pairs =
        (0..26).fold(good.clone(), |gappy, at| gappy.with("x", 3 * at..3 * at + 1, f64::NAN));
    refused(&cubic(), &pairs, "seldom has 3 rows in a row");
    let gap = good.with("u", 5..6, f64::NAN);
    refused(&cubic().missing(Missing::Error), &gap, "row 6, column \"u\": the value is missing");
}

#[test]
fn settings_that_do_not_apply_are_refused() {
    let recording = DRIVEN.drive(DRIVEN.even(80), levels(5));
    let with_term = |term| cubic().library(Library::new().term(term));
    for (ode, expected) in [
        (Ode::new("time"), "time: the table has no column \"time\""),
        (cubic().weights("u"), "weights: "),
        (cubic().categorical(["u"]), "categorical: "),
        (cubic().run("t"), "run: \"t\" is the time"),
        (cubic().inputs(["u"]).ignore(["u"]), "inputs: \"u\" is also ignored"),
        (cubic().inputs(["x", "y", "u"]), "no column left to be a state"),
        (with_term("x[t-1]"), "only the present value of \"x\""),
        (with_term("sin(u)").ignore(["u"]), "\"u\" is no state, input or time"),
        (
            cubic().library(Library::new().degree(40)).strategy(Strategy::Exhaustive),
            "more than 8192",
        ),
        (cubic().hold(["u"]).derivative(Differentiation::Local), "derivative: local needs"),
    ] {
        refused(&ode, &recording, expected);
    }
}

#[test]
fn a_term_that_is_not_finite_is_left_out_at_its_row() {
    let mut recording = VAN_DER_POL.record(VAN_DER_POL.even(500)).noisy(0.01, 1);
    let row = 1 + recording.column("x").iter().position(|&x| x < 0.0).unwrap();
    let report = recording.fit(&cubic().library(Library::new().degree(3).term("log(x)")));
    VAN_DER_POL.found_in(&report, 0.1);
    assert!(report.equations()[0].warnings()[0].contains(&format!("log(x) (at row {row})")));
}

#[test]
fn the_shortest_tables_never_panic() {
    for rows in 0..30 {
        for &method in Differentiation::ALL {
            let recording = DECAY.record(DECAY.even(300)[..rows.max(1)].to_vec()).noisy(1e-4, 1);
            let fitted = cubic().derivative(method).fit(&recording.table());
            assert_eq!(
                fitted.is_ok(),
                rows > if method == Differentiation::Local { 16 } else { 10 }
            );
        }
    }
}

//! Which candidates a library holds.

use sr_engine::{Library, Regression, Table};

use crate::data::{planted, table};

fn candidates(regression: Regression, table: &Table<'_>) -> String {
    regression.prepare(table).unwrap().candidates().join(" ")
}

fn of_library(library: Library) -> String {
    candidates(
        Regression::new("y").features(["b", "a"]).library(library),
        &planted(30, 0.1, |a, _, _| a),
    )
}

#[test]
fn families_come_in_a_fixed_order() {
    assert_eq!(of_library(Library::new().degree(3)), "1 a b a^2 a*b b^2 a^3 a^2*b a*b^2 b^3");
    assert_eq!(of_library(Library::new().degree(3).interactions(1)), "1 a b a^2 b^2 a^3 b^3");
    assert_eq!(
        of_library(Library::new().degree(0).functions(["log", "sin"]).ratios(true)),
        "1 log(a) log(b) sin(a) sin(b) a/b b/a"
    );
}

#[test]
fn a_parsed_monomial_is_the_librarys_own() {
    let library = Library::new().term("b*a").term("b * a*a").term("1/c").term("1");
    assert_eq!(of_library(library), "1 a b a^2 a*b b^2 a^2*b 1/c");
}

#[test]
fn categories_become_indicators_without_their_first_level() {
    let x: Vec<f64> = (0..30).map(|row| f64::from(row * row % 17)).collect();
    let codes: Vec<f64> = (0..30).map(|row| [10.0, 2.0, 9.0][row % 3]).collect();
    let data = table([("x", x.clone()), ("code", codes), ("y", x)]);
    assert_eq!(
        candidates(Regression::new("y").categorical(["code"]), &data),
        "1 x I(code=9) I(code=10) x^2 x*I(code=9) x*I(code=10)"
    );
}

#[test]
fn useless_candidates_are_left_out_by_name() {
    let data = planted(40, 0.0, |a, b, _| 2.0 + a * b);
    let (a, mut c) = (data.numbers("a").unwrap().to_vec(), data.numbers("c").unwrap().to_vec());
    c[6] = 0.0;
    let twice: Vec<f64> = a.iter().map(|a| -2.0 * a).collect();
    let names: Vec<String> = (0..40).map(|row| format!("run {row}")).collect();
    let column = |name| (name, data.numbers(name).unwrap().to_vec());
    let data = table([
        ("k", vec![7.0; 40]),
        column("a"),
        ("twice", twice),
        column("b"),
        ("c", c),
        column("y"),
    ]);
    let data = data.with_categories("name", &names).unwrap();

    let report = Regression::new("y").library(Library::new().term("log(c)")).fit(&data).unwrap();
    assert_eq!(report.best().terms(), ["1", "a*b"]);
    assert_eq!(report.candidates(), 10);
    let expected = [
        "column \"name\"",
        "log(c) (at row 7)",
        "constant candidates: k, k^2",
        "twice (of a), k*a (of a)",
    ];
    assert_eq!(report.warnings().len(), expected.len());
    for (warning, expected) in report.warnings().iter().zip(expected) {
        assert!(warning.contains(expected), "{warning}");
    }
}

//! Selected models. One snapshot serves every backend and precision.

use sr_engine::{Intercept, Library, Model, Regression, Strategy, Table, read_table};

use crate::backends::fit_everywhere;
use crate::data::{Design, linear, planted};

fn selected(regression: &Regression, table: &Table<'_>) -> String {
    let report = fit_everywhere(regression, table);
    let line = |model: &Model| {
        let chosen = if std::ptr::eq(model, report.best()) { "chosen" } else { "" };
        format!(
            "{chosen:6} {:6} RSS {:.4e}  {model:.4}\n",
            if model.is_optimal() { "proved" } else { "" },
            model.rss()
        )
    };
    report.models().iter().map(line).collect()
}

#[test]
fn the_sample_table_by_each_strategy() {
    let table = read_table(crate::data::sample("projectile.csv")).unwrap();
    for &strategy in Strategy::ALL {
        insta::assert_snapshot!(
            format!("projectile_{strategy}"),
            selected(&Regression::new("height").strategy(strategy).max_terms(6), &table)
        );
    }
}

#[test]
fn functions_and_ratios() {
    let library = Library::new().functions(["log", "sqrt", "sin"]).ratios(true).term("a/(1+a)");
    let table = planted(150, 0.02, |a, b, c| 3.0 * a / (1.0 + a) - b / c + c.sin());
    insta::assert_snapshot!(selected(
        &Regression::new("y").library(library).max_terms(5).top(2),
        &table
    ));
}

#[test]
fn raw_physical_units() {
    insta::assert_snapshot!(selected(&linear().max_terms(5), &Design::raw_units(1, 1e-6).table()));
}

#[test]
fn ties_among_dependent_columns() {
    insta::assert_snapshot!(selected(
        &linear().intercept(Intercept::Always).top(2),
        &Design::dependent(2).table()
    ));
}

#[test]
fn ridge_and_weights() {
    let design = Design::correlated(3, 80, 15, 0.7, 4);
    let table = design
        .table()
        .with_numbers("w", (1..=80).map(|row| f64::from(row) / 40.0).collect::<Vec<_>>())
        .unwrap();
    insta::assert_snapshot!(selected(&linear().weights("w").ridge(2.0).max_terms(6), &table));
}

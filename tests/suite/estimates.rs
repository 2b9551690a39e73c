//! Coefficients, standard errors, weights, ridge, and models on file.

use sr_engine::{Intercept, Library, Model, Regression, Strategy, load_model, save_model};

use crate::data::{Design, linear, planted, table};
use crate::reference::{assert_close, least_squares};

fn full() -> Regression {
    linear().strategy(Strategy::Full)
}

#[test]
fn a_line_has_its_textbook_figures() {
    // Sxx = 10, Sxy = 6 and Syy = 6.
    let data = table([("x", vec![1.0, 2.0, 3.0, 4.0, 5.0]), ("y", vec![2.0, 4.0, 5.0, 4.0, 5.0])]);
    let report = full().fit(&data).unwrap();
    let model = report.best();
    let got = [model.coefficients(), model.std_errors(), &[model.rss(), model.r2()]].concat();
    for (got, expected) in got.into_iter().zip([2.2, 0.6, 0.88f64.sqrt(), 0.08f64.sqrt(), 2.4, 0.6])
    {
        assert_close(got, expected, 1e-14);
    }
    // Through the origin, R² is still taken about the mean.
    assert_close(
        full().intercept(Intercept::Never).fit(&data).unwrap().best().r2(),
        1.0 - 6.8 / 6.0,
        1e-13,
    );
    // The slope is Sxy / (Sxx + A), with variance s² Sxx / (Sxx + A)².
    let ridge = full().ridge(5.0).fit(&data).unwrap();
    assert_close(ridge.best().coefficients()[1], 0.4, 1e-14);
    assert_close(ridge.best().rss(), 2.8, 1e-14);
    assert_close(ridge.best().std_errors()[1], (2.8 / 3.0 * 10.0f64).sqrt() / 15.0, 1e-14);
}

#[test]
fn ridge_matches_qr_on_appended_rows_for_narrow_and_wide_libraries() {
    for (rows, columns) in [(40, 6), (200, 150), (3000, 170)] {
        let design = Design::correlated(2, rows, columns, 0.7, 2);
        let report = full().ridge(7.0).fit(&design.table()).unwrap();
        let reference = least_squares(&design, &report.best().terms(), 7.0).unwrap();
        assert_close(report.best().rss(), reference.rss, 1e-10);
        for (got, expected) in report.best().coefficients().iter().zip(reference.coefficients) {
            assert!((got - expected).abs() < 1e-10);
        }
    }
}

#[test]
fn a_whole_weight_is_a_repeated_row() {
    let design = Design::correlated(3, 30, 4, 0.3, 2);
    let weights: Vec<f64> = (0..30).map(|row| f64::from(row % 4)).collect();
    let repeat = |values: &Vec<f64>| (0..30).flat_map(|row| vec![values[row]; row % 4]).collect();
    let copies =
        Design { columns: design.columns.iter().map(repeat).collect(), y: repeat(&design.y) };
    let repeated = full().fit(&copies.table()).unwrap();
    let weighted =
        full().weights("w").fit(&design.table().with_numbers("w", weights).unwrap()).unwrap();
    assert_eq!(
        (weighted.rows(), weighted.warnings()),
        (22, &["dropped 8 rows of weight 0".to_owned()][..])
    );
    let figures = |model: &Model| [model.coefficients(), &[model.rss(), model.r2()]].concat();
    figures(weighted.best())
        .into_iter()
        .zip(figures(repeated.best()))
        .for_each(|(got, expected)| assert_close(got, expected, 1e-12));
}

/// The residual is a huge multiple of sixth differences, to which every quintic is orthogonal.
/// QR alone gets about five digits.
#[test]
fn refinement_recovers_an_ill_conditioned_polynomial_under_a_large_residual() {
    let x: Vec<f64> = (0..21).map(f64::from).collect();
    let residual = [1.0, -6.0, 15.0, -20.0, 15.0, -6.0, 1.0].repeat(3);
    let y = x
        .iter()
        .zip(residual)
        .map(|(x, residual)| (0..6).fold(0.0, |sum, _| sum * x + 1.0) + 1e7 * residual)
        .collect();
    let report =
        full().library(Library::new().degree(5)).fit(&table([("x", x), ("y", y)])).unwrap();
    assert_eq!(report.best().size(), 6);
    report
        .best()
        .coefficients()
        .iter()
        .for_each(|&coefficient| assert_close(coefficient, 1.0, 1e-13));
}

#[test]
fn a_tiny_coefficient_stays_in_the_equation() {
    let p: Vec<f64> = (10..30).map(|step| f64::from(step) * 1e4).collect();
    let y = p.iter().map(|p| 5.0 + 3e-16 * p * p * p).collect();
    let report = Regression::new("y")
        .library(Library::new().degree(3))
        .fit(&table([("P", p), ("y", y)]))
        .unwrap();
    assert_eq!(report.best().to_string(), "y = 5 + 3e-16*P^3");
}

#[test]
fn extreme_magnitudes_give_the_right_model_or_an_error() {
    let scaled = |of_x: f64, of_y: f64| {
        let x: Vec<f64> = (1..=300).map(|x| f64::from(x) * of_x).collect();
        linear().fit(&table([
            ("x", x),
            ("y", (1..=300).map(|x| f64::from(7 + 2 * x) * of_y).collect()),
        ]))
    };
    for (of_x, of_y) in [(1e300, 1e300), (1e-300, 1e-300), (1e150, 1e-150), (1e-200, 1.0)] {
        let report = scaled(of_x, of_y).unwrap();
        assert_close(report.best().coefficients()[0], 7.0 * of_y, 1e-12);
        assert_close(report.best().coefficients()[1], 2.0 * of_y / of_x, 1e-12);
    }
    for (of_x, of_y) in [(1e-300, 1e300), (1e300, 1e-300)] {
        assert!(scaled(of_x, of_y).unwrap_err().to_string().contains("beyond the range"));
    }
}

#[test]
fn a_design_matrix_fits_like_a_table() {
    let design = Design::correlated(4, 50, 6, 0.3, 2);
    let direct = Regression::new("y")
        .fit_design(&design.names(), &design.columns.concat(), &design.y)
        .unwrap();
    assert_eq!(direct.models(), linear().fit(&design.table()).unwrap().models());
    let error = Regression::new("y").fit_design(&["a", "b"], &[1.0; 5], &[1.0; 3]).unwrap_err();
    assert_eq!(error.to_string(), "the design has 5 values, not 2 columns of 3");
}

#[test]
fn a_saved_model_is_restored_bit_for_bit_and_predicts_by_name() {
    let shades: Vec<&str> = (0..80).map(|row| ["dark, wet", "pale", "`odd`"][row % 3]).collect();
    let data = planted(80, 0.1, |a, b, _| a.ln() / 3.0 + b)
        .with_categories("paint shade", &shades)
        .unwrap();
    let report = full()
        .library(Library::new().degree(1).functions(["log"]).term("pi/(a+b)"))
        .fit(&data)
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    save_model(report.best(), folder.path().join("model.json")).unwrap();
    let model = load_model(folder.path().join("model.json")).unwrap();
    assert_eq!(&model, report.best());

    let column = |name| (name, data.numbers(name).unwrap().to_vec());
    let reordered =
        table(["y", "c", "b", "a"].map(column)).with_categories("paint shade", &shades).unwrap();
    assert_close(
        model.predict(&reordered).unwrap().rmse().unwrap(),
        (model.rss() / 80.0).sqrt(),
        1e-10,
    );

    let unseen = table([("a", vec![1.0; 2]), ("b", vec![1.0; 2]), ("c", vec![1.0; 2])])
        .with_categories("paint shade", &["pale", "mauve"]);
    let error = model.predict(&unseen.unwrap()).unwrap_err().to_string();
    assert!(
        error.contains("row 2, column \"paint shade\": the fit never saw the level \"mauve\""),
        "{error}"
    );
}

#[test]
fn a_row_that_cannot_be_predicted_is_named() {
    let library = Library::new().degree(0).term("log(a)");
    let report = Regression::new("y")
        .library(library)
        .fit(&planted(20, 0.0, |a, _, _| 2.0 * a.ln()))
        .unwrap();
    let prediction = report.best().predict(&table([("a", vec![1.0, 0.0, f64::NAN])])).unwrap();
    assert_eq!(format!("{:?}", prediction.values()), "[0.0, NaN, NaN]");
    assert!(prediction.warnings()[0].ends_with("row 2, row 3"));
}

#[test]
fn under_a_ridge_the_same_column_in_other_units_is_another_candidate() {
    let metres: Vec<f64> = (1..=20).map(|step| 0.01 * f64::from(step)).collect();
    let millimetres = metres.iter().map(|metres| 1000.0 * metres).collect();
    let data = table([
        ("m", metres.clone()),
        ("mm", millimetres),
        ("copy", metres.clone()),
        ("y", metres),
    ]);
    let report = linear().ridge(10.0).max_terms(1).fit(&data).unwrap();
    assert_eq!(report.best().terms(), ["mm"]);
    assert_eq!(report.warnings()[0], "left out 1 duplicate candidate: copy (of m)");
}

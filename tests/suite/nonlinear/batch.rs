//! One form on many data sets.

use fastrand::Rng;
use sr_engine::{Intercept, Regression, Table};

use super::{assert_close, given, value, written};
use crate::data::{noise, table};

/// Decays of 20 to 26 rows and of very different sizes, with each one's length and true rate.
pub(super) fn decays(count: usize) -> (Table<'static>, Vec<usize>, Vec<f64>) {
    let mut random = Rng::with_seed(5);
    let (mut x, mut y, mut lengths, mut rates) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for set in 0..count {
        let (rows, rate, size) =
            (20 + set % 7, 0.5 + 2.0 * random.f64(), 10f64.powi(random.i32(-40..40)));
        for time in (0..rows).map(|row| 0.15 * row as f64) {
            x.push(time);
            y.push(size * (0.5 + (-rate * time).exp() + 0.005 * noise(&mut random)));
        }
        lengths.push(rows);
        rates.push(rate);
    }
    (table([("x", x), ("y", y)]), lengths, rates)
}

pub(super) fn decay() -> Regression {
    given(written(&["exp(-k*x)"], &[]).log_param("k", 0.01..=50.0)).intercept(Intercept::Auto)
}

#[test]
fn each_set_gets_the_fit_that_it_would_get_alone_and_knows_its_error() {
    let (data, lengths, rates) = decays(2000);
    let batch = decay().fit_batch(&data, &lengths).unwrap();
    assert_eq!((batch.models().len(), batch.warnings()), (2000, &[][..]));
    let (mut start, mut squares) = (0, 0.0);
    for (set, model) in batch.models().iter().flatten().enumerate() {
        squares += ((value(model, "k") - rates[set]) / model.parameters()[0].std_error()).powi(2);
        if set % 100 == 0 {
            let alone =
                table(["x", "y"].map(|name| {
                    (name, data.numbers(name).unwrap()[start..][..lengths[set]].to_vec())
                }));
            let alone = decay().fit(&alone).unwrap().best().clone();
            assert_close(value(model, "k"), value(&alone, "k"), 1e-7);
            assert_close(model.coefficients()[1], alone.coefficients()[1], 1e-7);
            assert_close(model.rss() / model.r2(), alone.rss() / alone.r2(), 1e-10);
        }
        start += lengths[set];
    }
    // Student's t with 20 degrees of freedom has this variance.
    assert_close(squares / 2000.0, 20.0 / 18.0, 0.1);
}

#[test]
fn a_bad_set_fails_alone_and_a_doubtful_one_is_named() {
    let x: Vec<f64> = (0..43).map(|row| f64::from(row % 10)).collect();
    let mut y: Vec<f64> = x.iter().map(|x| 1.0 + (-0.5 * x).exp()).collect();
    y[3] = f64::NAN;
    y[10..20].fill(0.0);
    y[20..30].copy_from_slice(&x[..10]);
    let data = table([("x", x), ("y", y)]);
    let batch = decay().fit_batch(&data, &[10, 10, 10, 0, 10, 3]).unwrap();
    let errors: Vec<String> =
        batch.models().iter().filter_map(|fit| Some(fit.as_ref().err()?.to_string())).collect();
    assert_eq!(
        errors,
        [
            "data set 1: the target is zero in every row, or overflows",
            "data set 3 has 0 usable rows, and the fit needs 4",
            "data set 5 has 3 usable rows, and the fit needs 4",
        ]
    );
    for (set, rows) in [(0, 9), (4, 10)] {
        let model = batch.models()[set].as_ref().unwrap();
        assert_eq!(
            (model.to_string().as_str(), model.rows()),
            ("y = 1 + 1*exp(-k*x), where k = 0.5", rows)
        );
    }
    let said = batch.warnings().join("\n");
    assert!(
        said.contains("in 1 data set (2), the parameter \"k\" ends on its lower bound"),
        "{said}"
    );
    assert!(said.contains("dropped 1 row") && said.contains("no model of 3 data sets"), "{said}");
    let error = decay().fit_batch(&data, &[10, 10]).unwrap_err();
    assert!(error.to_string().contains("have 20 rows, and the table 43"));
    assert_eq!(Regression::new("y").fit_batch(&data, &[43]).unwrap_err().setting(), Some("param"));
}

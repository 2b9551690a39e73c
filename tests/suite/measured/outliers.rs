//! Which lines are named, and how often clean rows are.

use fastrand::Rng;
use sr_engine::DiagnosticCode::Outliers;
use sr_engine::{Library, Regression};

use super::{fit_of, manual, message};
use crate::data::{noise, table, uniform};

/// The share of 40 tables of so many `rows` that draw the warning. `error` takes the row's share and its value.
fn warned(rows: usize, error: impl Fn(f64, f64, &mut Rng) -> f64) -> f64 {
    let is_warned = |&seed: &u64| {
        let mut random = Rng::with_seed(seed);
        let [x, z] = [(); 2].map(|()| uniform(&mut random, rows, 1.0, 5.0));
        let mut measured = |row: usize| {
            let value = 1.0 + 2.0 * x[row] * z[row];
            value + error(row as f64 / rows as f64, value, &mut random)
        };
        let y = (0..rows).map(&mut measured).collect();
        let report = Regression::new("y").max_terms(3).fit(&table([("x", x), ("z", z), ("y", y)]));
        message(&report.unwrap(), Outliers).is_some()
    };
    (0..40).filter(is_warned).count() as f64 / 40.0
}

#[test]
fn ordinary_noise_has_none() {
    for rows in [10, 30, 400] {
        assert!(warned(rows, |_, _, random| 0.1 * noise(random)) <= 0.025, "{rows}");
        assert!(warned(rows, |_, value, random| 0.01 * value * noise(random)) <= 0.1, "{rows}");
    }
}

#[test]
fn a_cluster_cannot_mask_itself() {
    // Least squares leaves these at two deviations.
    let shifted = |share: f64, _, random: &mut Rng| 0.1 * noise(random) + f64::from(share < 0.2);
    assert!(warned(100, shifted) >= 0.9);
}

#[test]
fn they_are_named_by_their_lines_in_the_file() {
    let regression = fit_of("signal", Library::new().degree(1));
    for regression in [regression.clone(), regression.r#where(["load>=20"])] {
        let report = regression.fit(&manual("gauge")).unwrap();
        let warning = message(&report, Outliers).unwrap();
        assert!(
            warning.contains("3 outliers far from a robust fit: line 19, line 20"),
            "{warning}"
        );
    }
}

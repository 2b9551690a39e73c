//! Absolute and relative errors.

use fastrand::Rng;
use sr_engine::{Errors, Regression, Table};

use super::{BRIEF, discovery, skeleton};
use crate::backends::cpu;
use crate::data::{noise, table, uniform};

/// y = 0.3 + 2·x² over five decades, with noise of this size and of this share.
fn parabola(size: f64, share: f64) -> Table<'static> {
    let mut random = Rng::with_seed(5);
    let x: Vec<f64> = uniform(&mut random, 200, -2.0, 5.0).into_iter().map(f64::exp).collect();
    let measured = |y: f64| y + (size + share * y) * noise(&mut random);
    let y = x.iter().map(|x| 0.3 + 2.1 * x * x).map(measured).collect();
    table([("x", x), ("y", y)])
}

#[test]
fn relative_errors_see_a_term_that_the_large_values_hide() {
    let (plain, data) = (Regression::new("y").engine(&cpu()), parabola(0.0, 0.01));
    assert_eq!(plain.fit(&data).unwrap().best().errors(), Errors::Absolute);
    let best = plain.errors(Errors::Relative).fit(&data).unwrap().best().clone();
    assert!(best.terms() == ["1", "x^2"] && best.is_optimal(), "{best}");
    assert!((best.coefficients()[0] - 0.3).abs() < 0.003);
}

#[test]
fn auto_chooses_the_errors_that_the_data_have() {
    for (data, expected) in
        [(parabola(0.0, 0.01), Errors::Relative), (parabola(0.02, 0.0), Errors::Absolute)]
    {
        for regression in
            [Regression::new("y").engine(&cpu()).errors(Errors::Auto), discovery().effort(BRIEF)]
        {
            let best = regression.fit(&data).unwrap().best().clone();
            assert_eq!((best.errors(), skeleton(&best).as_str()), (expected, "y = # + #*x^2"));
        }
    }
}

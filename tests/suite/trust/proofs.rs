//! Proofs in libraries with duplicate or dependent candidates.

use fastrand::Rng;
use sr_engine::{Regression, Rules, Strategy};

use crate::data::{Design, linear, noise, table, uniform};

#[test]
fn hierarchy_sees_a_product_that_duplicates_another_in_any_order_of_the_columns() {
    let mut random = Rng::with_seed(4);
    let [n, t, v] = [(); 3].map(|()| uniform(&mut random, 40, 1.0, 9.0));
    let p = (0..40).map(|row| 8.3 * n[row] * t[row] / v[row]).collect();
    let y = (0..40)
        .map(|row| 5.0 * n[row] - 3.0 * t[row] + n[row] * t[row] + 0.01 * noise(&mut random));
    let y: Vec<f64> = y.collect();
    let mut columns = [("p", p), ("v", v), ("n", n), ("t", t), ("y", y)];
    for _ in 0..columns.len() {
        columns.rotate_left(1);
        let search = Regression::new("y").rules(Rules::new().hierarchy()).max_terms(3);
        let report = search.fit(&table(columns.clone())).unwrap();
        assert!(report.best().is_optimal() && report.best().rss() < 0.01, "{}", report.best());
    }
}

#[test]
fn an_exhaustive_search_beyond_the_rank_is_conclusive() {
    let report =
        linear().strategy(Strategy::Exhaustive).max_terms(12).fit(&Design::dependent(1).table());
    let report = report.unwrap();
    assert!(report.is_conclusive() && report.models().len() == 9);
}

//! A process of its own, in which nothing else has started wgpu.

use sr_engine::{Engine, Library, Regression, Strategy, Table, adapters};
use sr_gpu::internal::has_looked;

#[test]
fn a_small_job_never_starts_wgpu() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut column = || (0..200).map(|_| 1.0 + random.f64()).collect::<Vec<f64>>();
    let (a, b, c) = (column(), column(), column());
    let y: Vec<f64> = (0..200).map(|row| a[row] * b[row] + 0.01 * c[row].powi(9).sin()).collect();
    let columns = [("a", a), ("b", b), ("c", c), ("y", y)].into_iter();
    let table = columns
        .fold(Table::new(), |table, (name, values)| table.with_numbers(name, values).unwrap());
    let parametric = Library::new().degree(1).term("a^p").param("p", 0.1..=3.0);
    for library in [Library::new().degree(3), parametric, Library::new().expand(1)] {
        for strategy in [Strategy::Auto, Strategy::Exhaustive] {
            let regression =
                Regression::new("y").library(library.clone()).strategy(strategy).max_terms(4);
            regression.engine(&Engine::new().explain(true)).fit(&table).unwrap();
        }
    }
    assert!(!has_looked());
    adapters();
    assert!(has_looked());
}

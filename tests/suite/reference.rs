//! Plain least squares by faer's QR on the rows, which shares no code with the engine's.

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use sr_engine::{Model, Report};

use crate::data::Design;

pub struct Reference {
    pub coefficients: Vec<f64>,
    pub rss: f64,
    /// With the ridge's penalty.
    pub objective: f64,
}

/// `None` if the terms are dependent.
pub fn least_squares(design: &Design, terms: &[String], ridge: f64) -> Option<Reference> {
    let (rows, size) = (design.y.len(), terms.len());
    let columns: Vec<Vec<f64>> = terms.iter().map(|term| design.term(term)).collect();
    let norms: Vec<f64> =
        columns.iter().map(|column| column.iter().map(|x| x * x).sum::<f64>().sqrt()).collect();
    let entry = |row: usize, column: usize| match row.checked_sub(rows) {
        None => columns[column][row],
        Some(extra) if extra == column && terms[column] != "1" => ridge.sqrt(),
        Some(_) => 0.0,
    };
    let a = Mat::from_fn(rows + size, size, |row, column| entry(row, column) / norms[column]);
    let y = Mat::from_fn(rows + size, 1, |row, _| design.y.get(row).copied().unwrap_or(0.0));
    if a.singular_values().unwrap()[size - 1] < 1e-13 {
        return None;
    }
    let solution = a.qr().solve_lstsq(&y);
    let residual = &y - &a * &solution;
    Some(Reference {
        coefficients: (0..size).map(|column| solution[(column, 0)] / norms[column]).collect(),
        rss: residual.subrows(0, rows).squared_norm_l2(),
        objective: residual.squared_norm_l2(),
    })
}

/// Every subset of `size` of `names`, in order.
pub fn subsets(names: &[String], size: usize) -> Vec<Vec<String>> {
    if size == 0 {
        return vec![Vec::new()];
    }
    let ending_in = |last: usize| {
        subsets(&names[..last], size - 1)
            .into_iter()
            .map(move |rest| [rest, vec![names[last].clone()]].concat())
    };
    (size - 1..names.len()).flat_map(ending_in).collect()
}

/// The terms of each of its models.
pub fn supports(report: &Report) -> Vec<Vec<String>> {
    report.models().iter().map(Model::terms).collect()
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

#[track_caller]
pub fn assert_close(got: f64, expected: f64, tolerance: f64) {
    assert!(
        (got - expected).abs() <= tolerance * expected.abs(),
        "{got} is not {expected} within {tolerance}"
    );
}

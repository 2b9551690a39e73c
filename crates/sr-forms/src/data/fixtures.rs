//! Small tables and forms for tests.

use sr_model::internal::range_of;

use super::{Data, Rows};
use crate::fit::Loss;
use crate::form::{Factor, Product, fixed, free};

/// Rows of `depth` points each, in the order of `x`.
pub(crate) fn data(x: Vec<f64>, target: Vec<f64>, losses: &[Loss]) -> Data {
    let (depth, ranges, weights) = (x.len() / target.len(), vec![range_of(&x)], vec![1.0; x.len()]);
    let rows = Rows { columns: vec![x], ranges, weights, target, depth, forced: 0, error: 0.0 };
    Data::new(rows, losses.to_vec())
}

/// A line through the origin on x from 1 to 3, with errors of this `share` and alternating signs.
pub(crate) fn line(share: f64, losses: &[Loss]) -> Data {
    let x: Vec<f64> = (0..=40).map(|row| 1.0 + f64::from(row) / 20.0).collect();
    let y = x.iter().zip([share, -share].into_iter().cycle()).map(|(x, error)| x * error.exp());
    data(x.clone(), y.collect(), losses)
}

pub(crate) fn power(coefficient: f64, exponent: f64) -> Product {
    Product::new(free(coefficient), vec![Factor::column(0, fixed(exponent))])
}

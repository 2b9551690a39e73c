//! The Gram matrix, in panels of fixed width so that threads cannot change the rounding.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use sr_core::internal::{Gram, Matrix, Monitor, Projection};
use sr_model::Result;

use crate::backend::Cpu;
use crate::dense::{mirror, view, view_mut};

/// The columns that one thread takes at a time.
pub const GRAM_PANEL: usize = 128;
/// For fewer columns faer's start-up, which probes the caches, costs more than the products.
const FEWEST_FOR_FAER: usize = 32;
/// Up to so many columns it takes a moment, and a fit that was stopped can still give a model.
const MOST_UNSTOPPED: usize = 2048;

pub(crate) fn gram(cpu: &Cpu, projection: &Projection, monitor: &Monitor) -> Result<Gram> {
    let (columns, size) = (view(&projection.columns), projection.columns.columns());
    if size < FEWEST_FOR_FAER {
        return Ok(projection.plain_gram());
    }
    let mut products = Matrix::zeros(size, size);
    let stride = products.stride();
    let panels = products.values_mut().chunks_mut(GRAM_PANEL * stride).enumerate().rev();
    let multiply = |(panel, values): (usize, &mut [f64])| {
        let (first, width) = (panel * GRAM_PANEL, values.len() / stride);
        let (left, right) = (columns.subcols(0, first + width), columns.subcols(first, width));
        let upper = view_mut(values, first + width, stride);
        matmul(upper, Accum::Replace, left.transpose(), right, 1.0, Par::Seq);
    };
    match size > MOST_UNSTOPPED {
        true => cpu.for_each_part_until(panels, monitor, multiply)?,
        false => cpu.for_each_part(panels, |(): &mut (), panel| multiply(panel))?,
    }
    mirror(&mut products);
    let mut gram = projection.gram(products, projection.dot_error());
    gram.is_from_host = true;
    Ok(gram)
}

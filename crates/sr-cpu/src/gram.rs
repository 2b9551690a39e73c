//! The Gram matrix, in panels of fixed width so that threads cannot change the rounding.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use rayon::prelude::*;
use sr_core::internal::{Gram, Matrix, Projection};

use crate::dense::{view, view_mut};

/// The columns that one thread takes at a time.
pub const GRAM_PANEL: usize = 128;
/// The side of the squares in which one triangle is copied to the other.
const MIRROR_TILE: usize = 32;

/// For fewer columns faer's start-up, which probes the caches, costs more than the products.
const FEWEST_FOR_FAER: usize = 32;

pub(crate) fn is_parallel(projection: &Projection) -> bool {
    projection.columns.columns() > GRAM_PANEL
}

pub(crate) fn gram(projection: &Projection) -> Gram {
    let (columns, size) = (view(&projection.columns), projection.columns.columns());
    if size < FEWEST_FOR_FAER {
        return projection.plain_gram();
    }
    let mut products = Matrix::zeros(size, size);
    let stride = products.stride();
    let fill_panel = |(panel, values): (usize, &mut [f64])| {
        let (first, width) = (panel * GRAM_PANEL, values.len() / stride);
        let (left, right) = (columns.subcols(0, first + width), columns.subcols(first, width));
        let upper = view_mut(values, first + width, stride);
        matmul(upper, Accum::Replace, left.transpose(), right, 1.0, Par::Seq);
    };
    if is_parallel(projection) {
        products
            .values_mut()
            .par_chunks_mut(GRAM_PANEL * stride)
            .enumerate()
            .with_max_len(1)
            .for_each(fill_panel);
    } else {
        fill_panel((0, products.values_mut()));
    }
    mirror(products.values_mut(), size, stride);
    projection.gram(products, projection.dot_error())
}

/// Copies the upper triangle to the lower.
pub(crate) fn mirror(values: &mut [f64], size: usize, stride: usize) {
    for first_row in (0..size).step_by(MIRROR_TILE) {
        for column in first_row..size {
            for row in first_row..column.min(first_row + MIRROR_TILE) {
                values[row * stride + column] = values[column * stride + row];
            }
        }
    }
}

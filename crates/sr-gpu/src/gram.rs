//! The Gram matrix: formed on the device from blocks of rows, and kept there for the other kernels.

use sr_core::internal::{Cut, Gram, Matrix, PANEL_ROWS, Tiles, add_rows, product_error};
use sr_model::Result;
use wgpu::Buffer;

use crate::context::Pipeline;
use crate::numbers::Encoder;
use crate::tiles::DeviceTiles;

/// The products of unit `columns`, formed in tiles of this `side`, and a bound on their error.
pub(crate) fn products(columns: &Matrix, side: usize, pipeline: Pipeline) -> Result<(Matrix, f64)> {
    let cut = Cut { size: columns.columns(), side };
    let mut tiles = DeviceTiles::new(pipeline, cut)?;
    for start in (0..columns.rows()).step_by(PANEL_ROWS) {
        add_rows(&mut tiles, cut, columns, start)?;
    }
    Ok((cut.assemble(|tile| tiles.take(tile))?, product_error(columns.rows(), tiles.roundoff())))
}

/// The lower triangle of `gram`, with each column's doubt on the diagonal.
pub(crate) fn upload(pipeline: &Pipeline, gram: &Gram) -> Result<Buffer> {
    let mut encoder = Encoder::new(pipeline.real);
    for (row, &doubt) in gram.doubt().iter().enumerate() {
        encoder.reals(gram.products.column(row)[..row].iter().copied().chain([doubt]));
    }
    pipeline.context.upload(encoder.finish())
}

/// A Gram matrix on the host and on the device, and a kernel that reads it.
pub(crate) struct Resident<'a> {
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) gram: &'a Gram,
    pub(crate) buffer: &'a Buffer,
}

//! The Gram matrix: formed on the device from blocks of rows, and kept there for the other kernels.

use sr_core::Result;
use sr_core::internal::{Gram, Matrix};
use sr_shaders::{GRAM_DEPTH, Real, TILE};
use wgpu::Buffer;

use crate::context::{Context, Pipeline};
use crate::numbers::{Arithmetic, Encoder, triangle, words};

const BLOCK_ROWS: usize = 512;
/// With the block's rows, this keeps a dispatch short on a slow adapter.
const TILES_PER_DISPATCH: usize = 2048;

/// The products of unit `columns`, and a bound on their error.
pub(crate) fn products(
    context: &Context,
    pipeline: &Pipeline,
    columns: &Matrix,
) -> Result<(Matrix, f64)> {
    let (real, size) = (pipeline.real, columns.columns());
    let bytes = triangle(size) * real.bytes();
    let (products, done) = (context.zeroed(bytes)?, context.zeroed(4)?);
    let tiles = triangle(size.div_ceil(TILE as usize));
    let mut given = 0;
    for start in (0..columns.rows()).step_by(BLOCK_ROWS) {
        // A column's padding is zero, and at least this long.
        let rows = BLOCK_ROWS.min(columns.rows() - start).next_multiple_of(GRAM_DEPTH as usize);
        let mut block = Encoder::new(real);
        for column in 0..size {
            block.reals(columns.column(column)[start..][..rows].iter().copied());
        }
        let block = context.upload(block.finish())?;
        for first_tile in (0..tiles).step_by(TILES_PER_DISPATCH) {
            let (groups, mut commands) =
                (TILES_PER_DISPATCH.min(tiles - first_tile), context.commands());
            let params =
                context.upload(Encoder::new(real).words([0, size, rows, first_tile]).finish())?;
            context.dispatch(
                &mut commands,
                pipeline,
                &[&params, &block, &products, &done],
                groups,
                1,
            );
            context.submit(commands, &[]);
            given += (groups * rows) as u64;
        }
    }
    let result =
        context.wait(context.submit(context.commands(), &[(&products, bytes), (&done, 4)]))?;
    context.check_work(words(&result[bytes..]).sum(), given)?;

    let mut matrix = Matrix::zeros(size, size);
    let places = (0..size).flat_map(|row| (0..=row).map(move |column| (row, column)));
    for ((row, column), product) in places.zip(real.decode(&result[..bytes])) {
        (matrix[(row, column)], matrix[(column, row)]) = (product, product);
    }
    let additions = columns.rows().min(BLOCK_ROWS) + columns.rows().div_ceil(BLOCK_ROWS);
    Ok((matrix, (additions + 3) as f64 * real.roundoff()))
}

/// The lower triangle of `gram`, with each column's doubt on the diagonal.
pub(crate) fn upload(context: &Context, real: Real, gram: &Gram) -> Result<Buffer> {
    let mut encoder = Encoder::new(real);
    for (row, &doubt) in gram.doubt().iter().enumerate() {
        encoder.reals(gram.products.column(row)[..row].iter().copied().chain([doubt]));
    }
    context.upload(encoder.finish())
}

/// A Gram matrix on the host and on the device.
#[derive(Clone, Copy)]
pub(crate) struct Resident<'a> {
    pub(crate) gram: &'a Gram,
    pub(crate) buffer: &'a Buffer,
}

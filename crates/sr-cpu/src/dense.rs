//! Large dense matrices, in parts of fixed width so that threads cannot change the rounding.

use std::collections::HashMap;

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, MatMut, MatRef, Par};
use sr_core::internal::{
    Cut, Factor, Matrix, Monitor, Panel, Processor, ROUNDOFF, RowBlocks, Tile, Tiles,
};
use sr_model::internal::error;
use sr_model::{ErrorKind, Result};

use crate::backend::Cpu;
use crate::factor::factor;

/// The columns that one thread takes at a time.
const PART: usize = 256;
/// Rounding in df64 could account for a smaller pivot of a unit column.
const LEAST_PIVOT: f64 = 1e-10;
/// The side of the squares in which one triangle is copied to the other.
const MIRROR_TILE: usize = 32;

pub(crate) fn view(matrix: &Matrix) -> MatRef<'_, f64> {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    MatRef::from_column_major_slice_with_stride(matrix.values(), rows, columns, matrix.stride())
}

/// The first `rows` of whole columns.
pub(crate) fn view_mut(values: &mut [f64], rows: usize, stride: usize) -> MatMut<'_, f64> {
    let columns = values.len() / stride;
    MatMut::from_column_major_slice_mut(values, stride, columns).subrows_mut(0, rows)
}

/// Copies the upper triangle to the lower.
pub(crate) fn mirror(matrix: &mut Matrix) {
    let (size, stride, values) = (matrix.rows(), matrix.stride(), matrix.values_mut());
    for first_row in (0..size).step_by(MIRROR_TILE) {
        for column in first_row..size {
            for row in first_row..column.min(first_row + MIRROR_TILE) {
                values[row * stride + column] = values[column * stride + row];
            }
        }
    }
}

pub(crate) struct CpuTiles {
    pub(crate) cpu: Cpu,
    pub(crate) cut: Cut,
    pub(crate) tiles: HashMap<Tile, Matrix>,
}

impl Tiles for CpuTiles {
    fn add_products(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()> {
        let cut = self.cut;
        let mut taken: Vec<(Tile, Matrix)> = Vec::with_capacity(tiles.len());
        for tile in tiles {
            let zeros = || Matrix::zeros(cut.columns(tile[0]).len(), cut.columns(tile[1]).len());
            taken.push((*tile, self.tiles.remove(tile).unwrap_or_else(zeros)));
        }
        self.cpu.for_each_part(taken.iter_mut(), |(): &mut (), (tile, sums)| {
            let [left, right] = tile.map(|place| {
                let columns = cut.columns(place);
                view(panel.values).subcols(columns.start - panel.first_column, columns.len())
            });
            let (stride, sign) = (sums.stride(), if panel.subtracts { -1.0 } else { 1.0 });
            let sums = view_mut(sums.values_mut(), left.ncols(), stride);
            matmul(sums, Accum::Add, left.transpose(), right, sign, Par::Seq);
        })?;
        self.tiles.extend(taken);
        Ok(())
    }

    fn take(&mut self, tile: Tile) -> Result<Matrix> {
        self.tiles.remove(&tile).ok_or_else(|| error(ErrorKind::Device, "a tile was never formed"))
    }

    fn roundoff(&self) -> f64 {
        ROUNDOFF
    }
}

impl Processor for Cpu {
    fn factor(&self, rows: &dyn RowBlocks, monitor: &Monitor) -> Result<Factor> {
        monitor.on_cpu("moments", || factor(rows, Some(self), monitor))
    }

    fn factor_alone(&self, rows: &dyn RowBlocks) -> Result<Factor> {
        factor(rows, None, &Monitor::default())
    }

    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()> {
        self.for_each_part(0..count, |(): &mut (), part| work(part))
    }

    fn enter(&self, work: &mut (dyn FnMut() + Send)) -> Result<()> {
        self.run(self.threads() > 1, work)
    }

    fn eliminate(&self, rows: &mut Matrix) -> Result<Option<usize>> {
        let (size, stride) = (rows.rows(), rows.stride());
        let (corner, rest) = rows.values_mut().split_at_mut(size * stride);
        for j in 0..size {
            let (earlier, column) = corner.split_at_mut(j * stride);
            let earlier = MatRef::from_column_major_slice_with_stride(earlier, j, j, stride);
            let above = MatMut::from_column_major_slice_mut(&mut column[..j], j, 1);
            solve_lower_triangular_in_place(earlier.transpose(), above, Par::Seq);
            let pivot = column[j] - column[..j].iter().map(|entry| entry * entry).sum::<f64>();
            if pivot < LEAST_PIVOT || pivot.is_nan() {
                return Ok(Some(j));
            }
            column[j] = pivot.sqrt();
        }
        let corner = MatRef::from_column_major_slice_with_stride(corner, size, size, stride);
        self.for_each_part(rest.chunks_mut(PART * stride), |(): &mut (), part| {
            let part = view_mut(part, size, stride);
            solve_lower_triangular_in_place(corner.transpose(), part, Par::Seq);
        })?;
        Ok(None)
    }

    fn cholesky(&self, matrix: &mut Matrix, monitor: &Monitor) -> Result<bool> {
        const PANEL: usize = 128;
        let (size, stride) = (matrix.rows(), matrix.stride());
        for first in (0..size).step_by(PANEL) {
            let end = size.min(first + PANEL);
            let mut rows = Matrix::from_columns(
                end - first,
                (first..size).map(|at| &matrix.column(at)[first..end]),
            );
            if self.eliminate(&mut rows)?.is_some() {
                return Ok(false);
            }
            (first..size).for_each(|at| {
                matrix.column_mut(at)[first..end]
                    .copy_from_slice(&rows.column(at - first)[..end - first])
            });
            let panel = view(&rows).subcols(end - first, size - end);
            let parts =
                matrix.values_mut()[end * stride..].chunks_mut(PANEL * stride).enumerate().rev();
            self.for_each_part_until(parts, monitor, |(part, values)| {
                let (start, width) = (part * PANEL, values.len() / stride);
                let upper = view_mut(values, size, stride).subrows_mut(end, start + width);
                let (left, right) = (panel.subcols(0, start + width), panel.subcols(start, width));
                matmul(upper, Accum::Add, left.transpose(), right, -1.0, Par::Seq);
            })?;
        }
        Ok(true)
    }

    fn invert(&self, factor: &Matrix, monitor: &Monitor) -> Result<Matrix> {
        let (size, stride) = (factor.rows(), factor.stride());
        let mut inverse = Matrix::zeros(size, size);
        let parts = inverse.values_mut().chunks_mut(PART * stride).enumerate().rev();
        self.for_each_part_until(parts, monitor, |(part, values)| {
            let (first, width) = (part * PART, values.len() / stride);
            let mut columns = view_mut(values, first + width, stride);
            (0..width).for_each(|column| columns[(first + column, column)] = 1.0);
            let triangle = view(factor).submatrix(0, 0, first + width, first + width);
            solve_upper_triangular_in_place(triangle, columns, Par::Seq);
        })?;
        Ok(inverse)
    }

    fn add_outer(&self, sum: &mut Matrix, a: &Matrix, sign: f64, monitor: &Monitor) -> Result<()> {
        let (stride, a) = (sum.stride(), view(a));
        let parts = sum.values_mut().chunks_mut(PART * stride).enumerate().rev();
        self.for_each_part_until(parts, monitor, |(part, values)| {
            let (first, width) = (part * PART, values.len() / stride);
            let (above, block) = (a.subrows(0, first + width), a.subrows(first, width));
            let upper = view_mut(values, first + width, stride);
            matmul(upper, Accum::Add, above, block.transpose(), sign, Par::Seq);
        })?;
        mirror(sum);
        Ok(())
    }
}

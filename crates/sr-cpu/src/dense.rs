//! Large dense matrices, in parts of fixed width so that threads cannot change the rounding.

use std::collections::HashMap;

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};
use sr_core::internal::{Cut, Matrix, Panel, ROUNDOFF, Tile, Tiles};
use sr_model::internal::error;
use sr_model::{ErrorKind, Result};

use crate::backend::Cpu;
use crate::gram::mirror;

/// The columns that one thread takes at a time.
const PART: usize = 256;
/// Rounding in df64 could account for a smaller pivot of a unit column.
const LEAST_PIVOT: f64 = 1e-10;

pub(crate) fn view(matrix: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice_with_stride(
        matrix.values(),
        matrix.rows(),
        matrix.columns(),
        matrix.stride(),
    )
}

/// The first `rows` of whole columns.
pub(crate) fn view_mut(values: &mut [f64], rows: usize, stride: usize) -> MatMut<'_, f64> {
    let columns = values.len() / stride;
    MatMut::from_column_major_slice_mut(values, stride, columns).subrows_mut(0, rows)
}

pub(crate) struct CpuTiles {
    cpu: Cpu,
    cut: Cut,
    tiles: HashMap<Tile, Matrix>,
}

impl CpuTiles {
    pub(crate) fn new(cpu: Cpu, cut: Cut) -> Self {
        Self { cpu, cut, tiles: HashMap::new() }
    }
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

pub(crate) fn eliminate(cpu: &Cpu, rows: &mut Matrix) -> Result<Option<usize>> {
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
    cpu.for_each_part(rest.chunks_mut(PART * stride), |(): &mut (), part| {
        solve_lower_triangular_in_place(corner.transpose(), view_mut(part, size, stride), Par::Seq);
    })?;
    Ok(None)
}

pub(crate) fn invert(factor: &Matrix) -> Matrix {
    let (size, stride) = (factor.rows(), factor.stride());
    let mut inverse = Matrix::zeros(size, size);
    let out = view_mut(inverse.values_mut(), size, stride);
    invert_upper_triangular(out, view(factor).subcols(0, size), Par::Seq);
    inverse
}

pub(crate) fn add_outer(cpu: &Cpu, sum: &mut Matrix, a: &Matrix, sign: f64) -> Result<()> {
    let (size, stride, a) = (sum.rows(), sum.stride(), view(a));
    let parts = sum.values_mut().chunks_mut(PART * stride).enumerate().rev();
    cpu.for_each_part(parts, |(): &mut (), (part, values)| {
        let (first, width) = (part * PART, values.len() / stride);
        let (above, block) = (a.subrows(0, first + width), a.subrows(first, width));
        let upper = view_mut(values, first + width, stride);
        matmul(upper, Accum::Add, above, block.transpose(), sign, Par::Seq);
    })?;
    mirror(sum.values_mut(), size, stride);
    Ok(())
}

//! A symmetric matrix in square tiles, which may lie on several devices.
//!
//! One operation forms a Gram matrix and factorises it: adding the products of a panel's columns.

use sr_model::Result;

use crate::linalg::Matrix;
use crate::rows::{Processor, RowBlocks};
use crate::run::{Monitor, Tally};

/// The rows of data in one panel.
pub const PANEL_ROWS: usize = 512;

/// A tile's place down and across, of which the first is never the larger.
pub type Tile = [usize; 2];

/// How a matrix is cut.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// The matrix's rows and columns.
    pub size: usize,
    /// Those of a tile. The last may have fewer.
    pub side: usize,
}

impl Cut {
    /// The columns at one place.
    pub fn columns(self, place: usize) -> std::ops::Range<usize> {
        place * self.side..self.size.min((place + 1) * self.side)
    }

    /// The tiles from the place `first` on, row by row.
    pub fn tiles(self, first: usize) -> Vec<Tile> {
        let count = self.size.div_ceil(self.side);
        (first..count).flat_map(|down| (down..count).map(move |across| [down, across])).collect()
    }

    /// The whole matrix, from what gives each tile.
    pub fn assemble(self, mut take: impl FnMut(Tile) -> Result<Matrix>) -> Result<Matrix> {
        let mut whole = Matrix::zeros(self.size, self.size);
        for tile @ [down, across] in self.tiles(0) {
            let (entries, rows) = (take(tile)?, self.columns(down));
            for (j, column) in self.columns(across).enumerate() {
                for (i, row) in (rows.start..rows.end.min(column + 1)).enumerate() {
                    (whole[(row, column)], whole[(column, row)]) =
                        (entries[(i, j)], entries[(i, j)]);
                }
            }
        }
        Ok(whole)
    }
}

/// Rows whose products a matrix gains or loses.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    /// Its entries are at most about 1 in magnitude.
    pub values: &'a Matrix,
    /// The matrix's column that is its first. It has all the later ones.
    pub first_column: usize,
    /// Whether the products are subtracted.
    pub subtracts: bool,
}

/// Tiles on a device. Each is zero until it gains something.
pub trait Tiles: Send {
    /// Changes `tiles` by the products of the panel's columns. Only the upper triangle of a tile on
    /// the diagonal counts. The work may still be under way when this returns.
    fn add_products(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()>;

    /// Waits for that work.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// Removes a tile that has gained something.
    fn take(&mut self, tile: Tile) -> Result<Matrix>;

    /// That of its arithmetic.
    fn roundoff(&self) -> f64;
}

/// Adds the products of the panel of `rows` that begins at `start` to every tile.
pub fn add_rows(tiles: &mut dyn Tiles, cut: Cut, rows: &dyn RowBlocks, start: usize) -> Result<()> {
    let mut values = Matrix::default();
    rows.load(start, PANEL_ROWS.min(rows.rows() - start), &mut values);
    // The last panel's work has overlapped the making of this one.
    tiles.finish()?;
    tiles.add_products(Panel { values: &values, first_column: 0, subtracts: false }, &cut.tiles(0))
}

/// The most error in a product of unit columns of so many `rows`, summed in panels.
pub fn product_error(rows: usize, roundoff: f64) -> f64 {
    (rows.min(PANEL_ROWS) + 2 * rows.div_ceil(PANEL_ROWS) + 3) as f64 * roundoff
}

/// The normal equations of unit columns, of which the target is the last.
#[derive(Clone, Copy)]
pub struct Normal<'a> {
    /// The rows.
    pub rows: &'a dyn RowBlocks,
    /// What a ridge adds to the diagonal of each column but the target.
    pub penalties: &'a [f64],
    /// It factorises the tiles on the diagonal, and solves with them.
    pub host: &'a dyn Processor,
}

/// The Cholesky factor, without the target's pivot; or the first column whose pivot has failed.
pub type Triangle = std::result::Result<Matrix, usize>;

impl Normal<'_> {
    /// Forms them in `tiles`, and factorises them there, one row of tiles at a time.
    pub fn factorise(
        self,
        tiles: &mut dyn Tiles,
        side: usize,
        monitor: &Monitor,
    ) -> Result<Triangle> {
        let (cut, rows) = (Cut { size: self.rows.columns(), side }, self.rows.rows());
        let go_on = |count: usize| {
            monitor.advance(Tally { scored: count as f64, pruned: 0.0, work: count as f64 });
            monitor.check()
        };
        monitor.restart("moments", (rows + cut.size / 3) as f64);
        for start in (0..rows).step_by(PANEL_ROWS) {
            add_rows(tiles, cut, self.rows, start)?;
            go_on(PANEL_ROWS)?;
        }
        let (unknowns, places) = (cut.size - 1, cut.size.div_ceil(side));
        let mut factor = Matrix::zeros(unknowns, cut.size);
        for place in 0..unknowns.div_ceil(side) {
            let (first, count) = (place * side, side.min(unknowns - place * side));
            let mut panel = Matrix::zeros(count, cut.size - first);
            for across in place..places {
                let tile = tiles.take([place, across])?;
                for (j, at) in cut.columns(across).map(|column| column - first).enumerate() {
                    let height = count.min(at + 1);
                    panel.column_mut(at)[..height].copy_from_slice(&tile.column(j)[..height]);
                }
            }
            (0..count).for_each(|at| panel[(at, at)] += self.penalties[first + at]);
            if let Some(failed) = self.host.eliminate(&mut panel)? {
                return Ok(Err(first + failed));
            }
            let update = Panel { values: &panel, first_column: first, subtracts: true };
            tiles.add_products(update, &cut.tiles(place + 1))?;
            for at in 0..panel.columns() {
                let rows = &mut factor.column_mut(first + at)[first..][..count];
                rows.copy_from_slice(&panel.column(at)[..count]);
            }
            go_on(count / 3)?;
        }
        Ok(Ok(factor))
    }
}

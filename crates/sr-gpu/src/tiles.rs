//! Tiles of a symmetric matrix, each in a buffer of its own.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Deref;

use sr_core::internal::{Cut, Matrix, Panel, Tile, Tiles};
use sr_model::Result;
use sr_shaders::{GRAM_DEPTH, TILE};
use wgpu::Buffer;

use crate::context::{Context, Pipeline};
use crate::numbers::{Arithmetic, Encoder, triangle, words};

/// `C` is a shared or a borrowed [`Context`].
pub(crate) struct DeviceTiles<C> {
    context: C,
    pipeline: Pipeline,
    cut: Cut,
    tiles: HashMap<Tile, Buffer>,
    /// The device's count of its work, the host's, and the host's when they were last compared.
    done: Buffer,
    given: u64,
    checked: u64,
}

impl<C: Deref<Target = Context>> DeviceTiles<C> {
    pub(crate) fn new(context: C, pipeline: Pipeline, cut: Cut) -> Result<Self> {
        let done = context.zeroed(4)?;
        Ok(Self { context, pipeline, cut, tiles: HashMap::new(), done, given: 0, checked: 0 })
    }

    fn sides(&self, tile: Tile) -> [usize; 2] {
        tile.map(|place| self.cut.columns(place).len())
    }

    fn launch(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()> {
        // A column's padding is zero, and at least this long.
        let (real, rows) =
            (self.pipeline.real, panel.values.rows().next_multiple_of(GRAM_DEPTH as usize));
        let (context, mut blocks) = (&*self.context, HashMap::new());
        for &tile in tiles {
            for place in tile {
                if let Entry::Vacant(entry) = blocks.entry(place) {
                    let mut block = Encoder::new(real);
                    for column in self.cut.columns(place) {
                        let values = panel.values.column(column - panel.first_column);
                        block.reals(values[..rows].iter().copied());
                    }
                    entry.insert(context.upload(block.finish())?);
                }
            }
            let ([lefts, rights], is_diagonal) = (self.sides(tile), tile[0] == tile[1]);
            let sums = match self.tiles.entry(tile) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(context.zeroed(lefts * rights * real.bytes())?)
                }
            };
            let [down, across] = [lefts, rights].map(|side| side.div_ceil(TILE as usize));
            let groups = if is_diagonal { triangle(down) } else { down * across };
            let params =
                [0, lefts, rights, rows, usize::from(is_diagonal), usize::from(panel.subtracts)];
            let (params, mut commands) =
                (context.upload(Encoder::new(real).words(params).finish())?, context.commands());
            let buffers = [&params, &blocks[&tile[0]], &blocks[&tile[1]], &*sums, &self.done];
            context.dispatch(&mut commands, &self.pipeline, &buffers, groups, 1);
            context.submit(commands, &[]);
            self.given += (groups * rows) as u64;
        }
        Ok(())
    }

    /// Reads `wanted`, once all work has been done.
    fn read(&mut self, wanted: Option<(&Buffer, usize)>) -> Result<Vec<u8>> {
        let context = &*self.context;
        let wanted: Vec<_> = wanted.into_iter().chain([(&self.done, 4)]).collect();
        let mut bytes =
            context.guarded(|| context.wait(context.submit(context.commands(), &wanted)))?;
        context.check_work(words(&bytes.split_off(bytes.len() - 4)).sum(), self.given)?;
        self.checked = self.given;
        Ok(bytes)
    }
}

impl<C: Deref<Target = Context> + Clone + Send> Tiles for DeviceTiles<C> {
    fn add_products(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()> {
        self.context.clone().guarded(|| self.launch(panel, tiles))
    }

    fn finish(&mut self) -> Result<()> {
        if self.checked == self.given { Ok(()) } else { self.read(None).map(drop) }
    }

    fn take(&mut self, tile: Tile) -> Result<Matrix> {
        let (real, [rows, columns]) = (self.pipeline.real, self.sides(tile));
        let buffer = self
            .tiles
            .remove(&tile)
            .ok_or_else(|| self.context.error("a tile was never formed"))?;
        let bytes = self.read(Some((&buffer, rows * columns * real.bytes())))?;
        let mut matrix = Matrix::zeros(rows, columns);
        for (column, bytes) in bytes.chunks_exact(rows * real.bytes()).enumerate() {
            let entries = matrix.column_mut(column).iter_mut();
            entries.zip(real.decode(bytes)).for_each(|(out, value)| *out = value);
        }
        Ok(matrix)
    }

    fn roundoff(&self) -> f64 {
        self.pipeline.real.roundoff()
    }
}

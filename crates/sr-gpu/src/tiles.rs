//! Tiles of a symmetric matrix, each in a buffer of its own.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sr_core::internal::{Cut, Matrix, Panel, Tile, Tiles};
use sr_model::Result;
use sr_shaders::{GRAM_DEPTH, TILE};
use wgpu::Buffer;

use crate::context::Pipeline;
use crate::numbers::{Arithmetic, Encoder, triangle};

pub(crate) struct DeviceTiles {
    pipeline: Pipeline,
    cut: Cut,
    tiles: HashMap<Tile, Buffer>,
    /// The device's count of its work, the host's, and the host's when they were last compared.
    done: Buffer,
    given: u64,
    checked: u64,
}

impl DeviceTiles {
    pub(crate) fn new(pipeline: Pipeline, cut: Cut) -> Result<Self> {
        let done = pipeline.context.zeroed(4)?;
        Ok(Self { pipeline, cut, tiles: HashMap::new(), done, given: 0, checked: 0 })
    }

    fn sides(&self, tile: Tile) -> [usize; 2] {
        tile.map(|place| self.cut.columns(place).len())
    }

    fn launch(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()> {
        let Pipeline { context, real, .. } = &self.pipeline;
        // A column's padding is zero, and at least this long.
        let rows = panel.values.rows().next_multiple_of(GRAM_DEPTH as usize);
        let mut blocks = HashMap::new();
        for &tile in tiles {
            for place in tile {
                if let Entry::Vacant(entry) = blocks.entry(place) {
                    let mut block = Encoder::new(*real);
                    for column in self.cut.columns(place) {
                        let values = panel.values.column(column - panel.first_column);
                        block.reals(values[..rows].iter().copied());
                    }
                    entry.insert(context.upload(block.finish())?);
                }
            }
            let ([lefts, rights], is_diagonal) = (self.sides(tile), tile[0] == tile[1]);
            if let Entry::Vacant(entry) = self.tiles.entry(tile) {
                entry.insert(context.zeroed(lefts * rights * real.bytes())?);
            }
            let [down, across] = [lefts, rights].map(|side| side.div_ceil(TILE as usize));
            let groups = if is_diagonal { triangle(down) } else { down * across };
            let params = [0, lefts, rights, rows, is_diagonal.into(), panel.subtracts.into()];
            let (params, sums) = (self.pipeline.upload_words(params)?, &self.tiles[&tile]);
            let buffers = [&params, &blocks[&tile[0]], &blocks[&tile[1]], sums, &self.done];
            context.submit(self.pipeline.dispatch(&buffers, groups), &[]);
            self.given += (groups * rows) as u64;
        }
        Ok(())
    }

    /// Reads `wanted`, once all work has been done.
    fn read(&mut self, wanted: Option<(&Buffer, usize)>) -> Result<Vec<u8>> {
        let context = &self.pipeline.context;
        let wanted: Vec<_> = wanted.into_iter().chain([(&self.done, 4)]).collect();
        let mut bytes = context.guarded(|| context.run(context.commands(), &wanted))?;
        context.check_work(&bytes.split_off(bytes.len() - 4), self.given)?;
        self.checked = self.given;
        Ok(bytes)
    }
}

impl Tiles for DeviceTiles {
    fn add_products(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()> {
        self.pipeline.context.clone().guarded(|| self.launch(panel, tiles))
    }

    fn finish(&mut self) -> Result<()> {
        if self.checked == self.given { Ok(()) } else { self.read(None).map(drop) }
    }

    fn take(&mut self, tile: Tile) -> Result<Matrix> {
        let (real, [rows, columns]) = (self.pipeline.real, self.sides(tile));
        let missing = || self.pipeline.context.error("a tile was never formed");
        let buffer = self.tiles.remove(&tile).ok_or_else(missing)?;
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

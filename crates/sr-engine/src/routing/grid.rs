//! One Gram matrix on several devices: by blocks of rows, or by tiles on a grid.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{
    Cut, Gram, Matrix, Monitor, Normal, PANEL_ROWS, Panel, Projection, ROUNDOFF, Tile, Tiles,
    Triangle, add_rows, product_error,
};
use sr_model::Result;

use super::{DeviceId, Scheduler};
use crate::rehearsal;

/// Does `work` with each of `items` at once, the first on this thread.
pub(super) fn in_parallel<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (mut items, work) = (items.into_iter(), &work);
    std::thread::scope(|scope| {
        let first = items.next();
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let first = first.map(work);
        let others = others.into_iter().map(|thread| thread.join());
        let others = others.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)));
        first.into_iter().chain(others).collect()
    })
}

/// The smallest tiles that any GPU prefers. Several devices always include one.
fn cut(scheduler: &Scheduler, ids: &[DeviceId], size: usize) -> Cut {
    let sides = ids.iter().flatten().map(|&slot| scheduler.slots()[slot].costs.tile_side);
    Cut { size, side: sides.fold(usize::MAX, usize::min) }
}

fn precision(tiles: &dyn Tiles) -> Precision {
    if tiles.roundoff() > ROUNDOFF { Precision::Df64 } else { Precision::F64 }
}

/// Each device takes a block of rows whenever it is free, and their sums are added up. There must be
/// no more devices than blocks.
pub(super) fn gram_by_rows(
    scheduler: &Scheduler,
    ids: &[DeviceId],
    projection: &Projection,
    monitor: &Monitor,
) -> Result<Gram> {
    let (columns, next) = (&projection.columns, AtomicUsize::new(ids.len()));
    let (cut, blocks) =
        (cut(scheduler, ids, columns.columns()), columns.rows().div_ceil(PANEL_ROWS));
    let sum = |(mut block, &id): (usize, &DeviceId)| -> Result<_> {
        let (started, mut tiles) = (Instant::now(), scheduler.device(id)?.tiles(cut)?);
        while block < blocks {
            add_rows(&mut *tiles, cut, columns, block * PANEL_ROWS)?;
            tiles.finish()?;
            block = next.fetch_add(1, Ordering::Relaxed);
        }
        monitor.record("gram", &scheduler.label(id), precision(&*tiles), started);
        Ok(tiles)
    };
    let mut all: Vec<_> =
        in_parallel(ids.iter().enumerate(), sum).into_iter().collect::<Result<_>>()?;
    let roundoff = all.iter().map(|tiles| tiles.roundoff()).fold(ROUNDOFF, f64::max);
    let products = cut.assemble(|tile| {
        let mut sum = all[0].take(tile)?;
        for other in &mut all[1..] {
            let part = other.take(tile)?;
            sum.values_mut().iter_mut().zip(part.values()).for_each(|(sum, part)| *sum += part);
        }
        Ok(sum)
    })?;
    Ok(projection.gram(products, product_error(columns.rows(), roundoff)))
}

/// Tiles distributed block-cyclically to a grid of devices, so that each keeps its share as the matrix shrinks.
struct Grid {
    devices: Vec<Box<dyn Tiles>>,
    /// The grid's rows.
    height: usize,
}

impl Grid {
    fn owner(&self, [down, across]: Tile) -> usize {
        let width = self.devices.len() / self.height;
        down % self.height * width + across % width
    }
}

impl Tiles for Grid {
    fn add_products(&mut self, panel: Panel<'_>, tiles: &[Tile]) -> Result<()> {
        let mut shares = vec![Vec::new(); self.devices.len()];
        tiles.iter().for_each(|&tile| shares[self.owner(tile)].push(tile));
        let work = self.devices.iter_mut().zip(shares).filter(|(_, share)| !share.is_empty());
        in_parallel(work, |(device, share)| device.add_products(panel, &share))
            .into_iter()
            .collect()
    }

    fn finish(&mut self) -> Result<()> {
        self.devices.iter_mut().try_for_each(|device| device.finish())
    }

    fn take(&mut self, tile: Tile) -> Result<Matrix> {
        let owner = self.owner(tile);
        self.devices[owner].take(tile)
    }

    fn roundoff(&self) -> f64 {
        self.devices.iter().map(|tiles| tiles.roundoff()).fold(ROUNDOFF, f64::max)
    }
}

pub(super) fn factorise(
    scheduler: &Scheduler,
    ids: &[DeviceId],
    normal: Normal<'_>,
    monitor: &Monitor,
) -> Result<Triangle> {
    let (started, cut, count) =
        (Instant::now(), cut(scheduler, ids, normal.rows.columns()), ids.len());
    let devices = in_parallel(ids, |&id| scheduler.device(id)?.tiles(cut));
    // On a square grid a device needs the fewest of a panel's columns.
    let most = rehearsal::grid_height(&scheduler.engine).unwrap_or(count.isqrt());
    let height = (1..=most).rev().find(|&height| count.is_multiple_of(height)).unwrap_or(1);
    let mut grid = Grid { devices: devices.into_iter().collect::<Result<_>>()?, height };
    let factor = normal.factorise(&mut grid, cut.side, monitor)?;
    for (&id, device) in ids.iter().zip(&grid.devices) {
        monitor.record("solve", &scheduler.label(id), precision(&**device), started);
    }
    Ok(factor)
}

//! One Gram matrix on several devices: by blocks of rows, or by tiles on a grid.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{
    Cut, Gram, Matrix, Monitor, Normal, PANEL_ROWS, Panel, Projection, ROUNDOFF, Tile, Tiles,
    Triangle, add_rows, product_error,
};
use sr_model::Result;

use super::{Place, Team};

/// Does `work` with each of `items` at once, the first on this thread.
pub(super) fn at_once<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (mut items, work) = (items.into_iter(), &work);
    std::thread::scope(|scope| {
        let first = items.next();
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let first = first.map(work);
        let others = others
            .into_iter()
            .map(|own| own.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        first.into_iter().chain(others).collect()
    })
}

fn cut(team: &Team, places: &[Place], size: usize) -> Cut {
    let sides = places.iter().flatten().map(|&seat| team.seats()[seat].costs.tile_side);
    Cut { size, side: sides.min().unwrap_or(team.cpu_costs().tile_side) }
}

fn precision(tiles: &dyn Tiles) -> Precision {
    if tiles.roundoff() > ROUNDOFF { Precision::Df64 } else { Precision::F64 }
}

/// Each device takes a block of rows whenever it is free, and their sums are added up.
pub(super) fn deal_rows(
    team: &Team,
    places: &[Place],
    projection: &Projection,
    monitor: &Monitor,
) -> Result<Gram> {
    let (columns, next) = (&projection.columns, AtomicUsize::new(places.len()));
    let (cut, blocks) = (cut(team, places, columns.columns()), columns.rows().div_ceil(PANEL_ROWS));
    let sum = |(mut block, &place): (usize, &Place)| -> Result<_> {
        let (started, mut tiles) = (Instant::now(), team.device(place)?.tiles(cut)?);
        while block < blocks {
            add_rows(&mut *tiles, cut, columns, block * PANEL_ROWS)?;
            tiles.finish()?;
            block = next.fetch_add(1, Ordering::Relaxed);
        }
        monitor.record("gram", &team.label(place), precision(&*tiles), started);
        Ok(tiles)
    };
    let mut all: Vec<_> =
        at_once(places.iter().enumerate().take(blocks), sum).into_iter().collect::<Result<_>>()?;
    let roundoff = all.iter().map(|own| own.roundoff()).fold(ROUNDOFF, f64::max);
    let products = cut.assemble(|tile| {
        let mut sum = all[0].take(tile)?;
        for other in &mut all[1..] {
            sum.values_mut()
                .iter_mut()
                .zip(other.take(tile)?.values())
                .for_each(|(sum, own)| *sum += own);
        }
        Ok(sum)
    })?;
    Ok(projection.gram(products, product_error(columns.rows(), roundoff)))
}

/// Tiles dealt block-cyclically to a grid of devices, so that each keeps its share as the matrix shrinks.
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
        let work = self.devices.iter_mut().zip(shares).filter(|own| !own.1.is_empty());
        at_once(work, |(device, share)| device.add_products(panel, &share)).into_iter().collect()
    }

    fn finish(&mut self) -> Result<()> {
        self.devices.iter_mut().try_for_each(|device| device.finish())
    }

    fn take(&mut self, tile: Tile) -> Result<Matrix> {
        let owner = self.owner(tile);
        self.devices[owner].take(tile)
    }

    fn roundoff(&self) -> f64 {
        self.devices.iter().map(|own| own.roundoff()).fold(ROUNDOFF, f64::max)
    }
}

pub(super) fn factorise(
    team: &Team,
    places: &[Place],
    normal: Normal<'_>,
    monitor: &Monitor,
) -> Result<Triangle> {
    let (started, cut, count) =
        (Instant::now(), cut(team, places, normal.rows.columns()), places.len());
    let devices = at_once(places, |&place| team.device(place)?.tiles(cut));
    // On a square grid a device needs the fewest of a panel's columns.
    let most = team.engine.rehearsal.grid_height.unwrap_or(count.isqrt());
    let height = (1..=most).rev().find(|&height| count.is_multiple_of(height)).unwrap_or(1);
    let mut grid = Grid { devices: devices.into_iter().collect::<Result<_>>()?, height };
    let factor = normal.factorise(&mut grid, cut.side, monitor)?;
    for (&place, device) in places.iter().zip(&grid.devices) {
        monitor.record("solve", &team.label(place), precision(&**device), started);
    }
    Ok(factor)
}

//! A GPU's overheads, and the shapes and arithmetic that suit it, from direct calls.

use std::sync::Arc;
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{Batch, Cut, Gram, Matrix, Member, Monitor, Panel, Screen, Side, binomial};
use sr_model::Result;
use sr_shaders::{BATCH_THREADS, TILE_SIDES};

use crate::routing::MOST_SLOTS;
use crate::routing::costs::Costs;
use crate::routing::slot::DeviceSlot;
use crate::{Adapter, Engine};

/// A trial grows until it takes so many seconds.
const ENOUGH: f64 = 0.02;
const LAUNCHES: usize = 200;
/// Another choice must beat the default by this factor, which is beyond the noise.
const CLEAR_GAIN: f64 = 1.15;

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    work().map(|_| started.elapsed().as_secs_f64())
}

fn least_of(runs: usize, work: impl Fn() -> Result<f64>) -> Result<f64> {
    (0..runs).try_fold(f64::INFINITY, |least, _| Ok(least.min(work()?)))
}

/// Of `choices`, the first unless another is clearly quicker.
fn quickest<T: Copy>(choices: &[T], seconds: impl Fn(T) -> Result<f64>) -> Result<T> {
    let (mut best, mut least) = (choices[0], least_of(2, || seconds(choices[0]))? / CLEAR_GAIN);
    for &choice in &choices[1..] {
        let time = least_of(2, || seconds(choice))?;
        if time < least {
            (best, least) = (choice, time);
        }
    }
    Ok(best)
}

/// The first of `sizes` for which `seconds` is enough, or the last.
fn large_enough<const N: usize>(
    sizes: [usize; N],
    seconds: impl Fn(usize) -> Result<f64>,
) -> Result<usize> {
    for size in sizes {
        if least_of(2, || seconds(size))? >= ENOUGH {
            return Ok(size);
        }
    }
    Ok(sizes[N - 1])
}

fn orthogonal(candidates: usize) -> Arc<Gram> {
    Arc::new(Gram::exact(Matrix::zeros(candidates + 1, candidates + 1)))
}

/// Scores every subset of `size`, of which none survives.
fn score(screen: &dyn Screen, size: usize) -> Result<f64> {
    let count = binomial(screen.gram().candidates(), size) as usize;
    timed(|| {
        screen.score(Batch::Ranked { size, first: 0, count }, Side::Lower, 0.0, &Monitor::default())
    })
}

fn multiply(device: &dyn Member, cut: Cut) -> Result<f64> {
    let (mut tiles, values) = (device.tiles(cut)?, Matrix::zeros(64, cut.size));
    let panel = Panel { values: &values, first_column: 0, subtracts: false };
    timed(|| tiles.add_products(panel, &cut.tiles(0)).and_then(|()| tiles.finish()))
}

/// The costs of `adapter` but for its rates, and the subsets that it scores a second in each precision.
pub(super) fn overheads(
    engine: &Engine,
    adapter: &Adapter,
) -> Result<(Costs, Vec<(Precision, f64)>)> {
    let engine = &engine.clone().precision(Precision::Auto);
    // A logical device that no fit has used shows what a first fit pays.
    let slot = |costs| DeviceSlot::new(engine, adapter, MOST_SLOTS, costs);
    let first = slot(None);
    let mut costs = Costs { prefers_df64: false, ..first.costs };
    let start = timed(|| first.device(engine))?;
    let (device, small) = (first.device(engine)?, orthogonal(8));
    let screen = device.screen(small.clone());
    let compile = score(&*screen, 3)?;
    // The mean, since waking the driver's threads takes a varying time.
    costs.launch =
        timed(|| (0..LAUNCHES).try_for_each(|_| score(&*screen, 3).map(drop)))? / LAUNCHES as f64;
    // A second tuning in one process pays for neither, and must not overwrite them.
    if compile > 10.0 * costs.launch {
        (costs.start, costs.compile) = (start, compile);
    }
    let large = orthogonal(1400);
    score(&*screen, 1)?;
    let upload = least_of(2, || score(&*device.screen(large.clone()), 1))?;
    costs.transfer = 4.0 * 1400f64.powi(2) / (upload - costs.launch).max(upload / 2.0);

    let candidates = large_enough([60, 120, 240, 480, 960], |count| {
        score(&*device.screen(orthogonal(count)), 3)
    })?;
    let gram = orthogonal(candidates);
    let batch = |engine: &Engine, costs| {
        let slot = slot(Some(costs));
        score(&*slot.device(engine)?.screen(gram.clone()), 3)
    };
    costs.batch_threads =
        quickest(&BATCH_THREADS, |batch_threads| batch(engine, Costs { batch_threads, ..costs }))?;
    let size = large_enough([1024, 2048, 4096], |size| {
        multiply(device, Cut { size, side: TILE_SIDES[0] })
    })?;
    costs.tile_side = quickest(&TILE_SIDES, |side| multiply(device, Cut { size, side }))?;

    let rate = |&precision: &Precision| {
        let seconds = least_of(2, || batch(&engine.clone().precision(precision), costs))?;
        Ok((precision, binomial(candidates, 3) / seconds))
    };
    let rates = adapter.precisions().iter().map(rate).collect::<Result<Vec<_>>>()?;
    let [narrow, paired, native] = [0, 1, 2].map(|at| rates.get(at).map_or(0.0, |&(_, rate)| rate));
    costs.prefers_df64 = paired > CLEAR_GAIN * native;
    costs.wide_factor = (narrow / if costs.prefers_df64 { paired } else { native }).max(1.0);
    Ok((costs, rates))
}

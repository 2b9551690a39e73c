//! Choosing devices, surviving their faults, and sharing work among them.

mod compiling;
mod faults;
mod reuse;
mod routing;
mod sharing;
mod tiled;

use sr_core::internal::{Recipe, Settings, fit_table};
use sr_engine::internal::{Costs, Operation, Rehearsal, StandIn, rehearsed, with_devices};
use sr_engine::{Engine, Library, Report, Result, Table};
use sr_gpu::internal::Rig;

/// A CPU so slow that anything is worth a GPU.
const SLOW_CPU: Costs = Costs { rates: [1e3; 8], ..Costs::CPU };

/// A GPU that is ready at once, four times as fast as that CPU at `operation`, and useless otherwise.
fn good_at(operation: Operation) -> Costs {
    let rates = Operation::ALL.map(|other| if other == operation { 4e3 } else { 1e-3 });
    // Its searches and scans count their idle threads too.
    let is_padded = matches!(operation, Operation::Search | Operation::Scan);
    let rates = rates.map(|rate| if is_padded { 20.0 * rate } else { rate });
    Costs { start: 0.0, compile: 0.0, rates, wide_factor: 1.0, lanes: 1.0, ..Costs::DISCRETE }
}

/// The first adapter, with buffers so small that a matrix needs several tiles.
fn small_gpu() -> StandIn {
    let rig = Rig { largest_buffer: Some(1 << 20), ..Rig::default() };
    StandIn { adapter: 0, costs: Costs { tile_side: 256, ..Costs::SOFTWARE }, rig }
}

/// `engine` on one thread, where the first adapter stands in for a GPU of these costs.
fn with_stand_in(engine: Engine, costs: Costs, rig: Rig) -> Engine {
    let gpus = vec![StandIn { adapter: 0, costs, rig }];
    rehearsed(engine.threads(1), Rehearsal { cpu: Some(SLOW_CPU), gpus, grid_height: None })
}

/// Fits each column as a candidate, with `full` and `backward` in tiles from 20 of them on.
fn fit_tiled(engine: &Engine, table: &Table<'_>, settings: Settings) -> Result<Report> {
    let recipe = &Recipe::new("y", Library::new().degree(1));
    let settings = Settings { largest_untiled: 20, ..settings };
    with_devices(engine, |devices| fit_table(table, recipe, &settings, devices))
}

fn ran_on(report: &Report, stage: &str) -> Vec<String> {
    let stages = report.stages().iter().filter(|entry| entry.name() == stage);
    let mut devices: Vec<String> = stages.flat_map(|entry| entry.devices().to_vec()).collect();
    devices.sort();
    devices.dedup();
    devices
}

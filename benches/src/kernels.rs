//! The kernels alone: pure noise and no pruning, so that every subset is scored.

use std::time::Instant;

use anyhow::{Result, ensure};
use sr_core::internal::{
    Backend, Batch, Devices, Monitor, Projection, Recipe, Settings, Side, binomial, fit_table,
    stored_problem,
};
use sr_cpu::internal::Cpu;
use sr_engine::internal::count;
use sr_engine::{Adapter, Intercept, Library, Report, Strategy};
use sr_gpu::internal::Gpu;

use crate::data::{self, Data};
use crate::table::{Table, median, software_note, stage_seconds};
use crate::{Options, limit};

/// The plain prefix-sharing test takes five multiplies a subset, and the limit is stated for it.
const MULTIPLIES: f64 = 5.0;
const RUNS: usize = 5;
/// A GPU measurement grows until it takes this long.
const GPU_SECONDS: f64 = 0.15;

fn noise(columns: usize) -> Data {
    data::gaussian(1000, columns, 0.0, &[])
}

fn linear_recipe() -> Recipe {
    Recipe::new("y", Library::new().degree(1))
}

/// The seconds of the search for one size, and its report.
fn search(data: &Data, size: usize, backend: &dyn Backend) -> Result<(f64, Report)> {
    let settings = Settings {
        strategy: Strategy::Exhaustive,
        intercept: Intercept::Never,
        min_terms: size,
        max_terms: size,
        pruning: false,
        ..Settings::default()
    };
    let devices = Devices { host: &Cpu::default(), backend, monitor: &Monitor::default() };
    let report = fit_table(&data.table()?, &linear_recipe(), &settings, devices)?;
    ensure!(
        report.subsets_pruned() == 0.0
            && report.subsets_scored() >= binomial(report.candidates(), size),
        "subsets were skipped"
    );
    Ok((stage_seconds(&report, "search"), report))
}

/// Returns the number of rows printed.
pub fn on_cpu(options: &Options) -> Result<usize> {
    let mut table = Table::new(&[("raw: 4 of 500", 24), ("subsets/s", 9), ("ratio", 44)]);
    if !options.wants("raw") {
        return Ok(0);
    }
    let columns = if options.shrink { 40 } else { 500 };
    let data = noise(columns);
    let mut cpus = vec![Cpu::new(Some(1)).f64_only(), Cpu::new(Some(1)), Cpu::new(Some(2))];
    cpus.extend((limit::cores() > 2).then(Cpu::default));
    // Taking turns spreads any drift of the machine's speed over all of them.
    let mut seconds = vec![Vec::new(); cpus.len()];
    for _ in 0..RUNS {
        for (cpu, seconds) in cpus.iter().zip(&mut seconds) {
            seconds.push(search(&data, 4, cpu)?.0);
        }
    }
    let rates: Vec<f64> =
        seconds.into_iter().map(|seconds| binomial(columns, 4) / median(seconds)).collect();
    let limit = limit::multiplies_per_second() / MULTIPLIES;
    table.row(&["f64 multiply limit", &count(limit), "one core, at five multiplies a subset"]);
    for (name, rate) in ["f64, one thread", "f32 screen, one thread"].into_iter().zip(&rates) {
        table.row(&[name, &count(*rate), &format!("{:.0}% of that limit", 100.0 * rate / limit)]);
    }
    for (cpu, rate) in cpus.iter().zip(&rates).skip(2) {
        table.row(&[
            format!("f32 screen, {} threads", cpu.threads()),
            count(*rate),
            format!("{:.2}× one thread", rate / rates[1]),
        ]);
    }
    Ok(table.rows)
}

/// Returns the number of rows printed.
pub fn on_gpu(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let mut table = Table::new(&[
        ("gpu-kernels", 16),
        ("subsets", 10),
        ("batched/s", 9),
        ("search/s", 9),
        ("search / batched", 16),
    ]);
    let Some(adapter) = adapter.filter(|_| options.wants("gpu-kernels")) else { return Ok(0) };
    let sizes: &[usize] = if options.shrink { &[3] } else { &[4, 5] };
    for (&size, &precision) in sizes
        .iter()
        .flat_map(|size| adapter.precisions().iter().map(move |precision| (size, precision)))
    {
        let gpu = Gpu::open(0, precision)?;
        let mut columns = if options.shrink { 20 } else { 100 };
        // The first search compiles the kernel.
        search(&noise(20), size, &gpu)?;
        while !options.shrink
            && columns < 2000
            && search(&noise(columns), size, &gpu)?.0 < GPU_SECONDS
        {
            columns = columns * 7 / 50 * 10;
        }
        let data = noise(columns);
        let (first, report) = search(&data, size, &gpu)?;
        let more =
            (1..if first < 1.0 { RUNS } else { 1 }).map(|_| Ok(search(&data, size, &gpu)?.0));
        let searched =
            binomial(columns, size) / median(more.chain([Ok(first)]).collect::<Result<_>>()?);
        let batched = batched_rate(&data, &gpu, &report)?;
        table.row(&[
            format!("{precision}{}", software_note(adapter)),
            format!("{size} of {columns}"),
            count(batched),
            count(searched),
            format!("{:.1}×", searched / batched),
        ]);
    }
    Ok(table.rows)
}

/// Subsets a second of the batched kernel, unranking in the shader, at the search's last threshold.
fn batched_rate(data: &Data, gpu: &Gpu, report: &Report) -> Result<f64> {
    let monitor = Monitor::default();
    let (cpu, settings) =
        (&Cpu::default(), Settings { intercept: Intercept::Never, ..Settings::default() });
    let devices = Devices { host: cpu, backend: cpu, monitor: &monitor };
    let (.., problem) = stored_problem(&data.table()?, &linear_recipe(), &settings, devices)?;
    let screen = gpu.prepare(&Projection::of_all(&problem), &monitor)?;
    let threshold =
        report.best().rss() / data.table()?.numbers("y")?.iter().map(|y| y * y).sum::<f64>();
    let size = report.best().size();
    let (all, mut count) = (binomial(problem.free(), size) as usize, 1 << 16);
    let time = |count: usize| -> Result<f64> {
        let started = Instant::now();
        screen.score(
            Batch::Ranked { size, first: (all - count) as u64, count },
            Side::Lower,
            threshold,
            &monitor,
        )?;
        Ok(started.elapsed().as_secs_f64())
    };
    time(1)?;
    while count < all && time(count)? < GPU_SECONDS {
        count *= 4;
    }
    let count = count.min(all);
    Ok(count as f64 / median((0..3).map(|_| time(count)).collect::<Result<_>>()?))
}

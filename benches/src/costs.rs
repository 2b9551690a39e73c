//! The cost model against the clock, the time that a decision takes, and a whole small process.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sr_core::internal::{
    Backend, Batch, Monitor, Projection, Recipe, Settings, Side, stored_problem,
};
use sr_engine::internal::{Costs, Rehearsal, StandIn, duration, rehearsed, with_devices};
use sr_engine::{Adapter, Choice, Device, Engine, Library};
use sr_gpu::internal::Rig;

use crate::table::{Table, median, median_time};
use crate::{Options, data, fits, laws, lorenz, narx, nonlinear};

/// The runs of a workload end after so many seconds.
const ENOUGH: f64 = 0.5;

/// A workload as the choices of devices in one run of it.
pub struct Explained {
    pub name: &'static str,
    /// Whether a software adapter would take over a few seconds.
    pub is_heavy: bool,
    pub run: Box<Run>,
}

type Run = dyn Fn(&Engine) -> Result<Vec<Choice>>;

/// The predicted and the measured seconds, each summed over the calls of one run.
fn compare(workload: &Explained, engine: &Engine, verbose: bool) -> Result<[String; 3]> {
    let (mut choices, mut measured, started) =
        ((workload.run)(engine)?, Vec::new(), Instant::now());
    while measured.is_empty() || started.elapsed().as_secs_f64() < ENOUGH {
        choices = (workload.run)(engine)?;
        measured.push(choices.iter().map(Choice::measured_seconds).sum());
    }
    if verbose {
        choices.iter().for_each(|choice| eprintln!("{} {choice:?}", workload.name));
    }
    let (predicted, measured): (f64, _) =
        (choices.iter().map(Choice::predicted_seconds).sum(), median(measured));
    Ok([duration(predicted), duration(measured), format!("{:.2}", predicted / measured)])
}

fn accuracy(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let cache = tempfile::tempdir()?;
    let cpu = Engine::new().device(Device::Cpu).cache_folder(cache.path()).explain(true);
    let gpu = adapter.map(|adapter| cpu.clone().device(adapter.device()));
    let started = Instant::now();
    if !options.shrink {
        let tuning = gpu.as_ref().unwrap_or(&cpu).tune()?;
        println!("\nTuning took {}.\n\n{tuning}", duration(started.elapsed().as_secs_f64()));
    }
    let mut table = Table::new(&[
        ("cost model", 14),
        ("CPU: predicted", 14),
        ("measured", 9),
        ("ratio", 5),
        ("GPU: predicted", 14),
        ("measured", 9),
        ("ratio", 5),
    ]);
    let all = [
        fits::explained(options)?,
        narx::explained(options),
        nonlinear::explained(options),
        vec![laws::explained(), lorenz::explained()],
    ];
    for workload in all.into_iter().flatten() {
        let mut cells = vec![workload.name.to_owned()];
        cells.extend(compare(&workload, &cpu, options.verbose)?);
        let is_too_slow = workload.is_heavy && adapter.is_some_and(Adapter::is_software);
        if let Some(gpu) = gpu.as_ref().filter(|_| !is_too_slow) {
            cells.extend(compare(&workload, gpu, options.verbose)?);
        }
        table.row(&cells);
    }
    Ok(table.rows)
}

/// The seconds of the smallest call there is, a batch of one subset, if a GPU must be weighed.
fn decision() -> Result<f64> {
    const CALLS: usize = 1000;
    // Every call is worth a look at the GPU, which then loses.
    let (cpu, costs) =
        (Costs { launch: 1.0, ..Costs::CPU }, Costs { launch: 2.0, ..Costs::DISCRETE });
    let gpus = vec![StandIn { adapter: 0, costs, rig: Rig::default() }];
    let engine = rehearsed(Engine::new(), Rehearsal { cpu: Some(cpu), gpus, grid_height: None });
    let (cubic, recipe) = (data::cubic(100), Recipe::new("y", Library::new()));
    let (table, monitor) = (cubic.table()?, Monitor::default());
    let screen = with_devices(&engine, |devices| {
        let (.., problem) = stored_problem(&table, &recipe, &Settings::default(), devices)?;
        Backend::prepare(devices.backend, &Projection::of_all(&problem), &monitor)
    })?;
    let batch = Batch::Ranked { size: 1, first: 0, count: 1 };
    let calls = || {
        Ok((0..CALLS)
            .try_for_each(|_| screen.score(batch, Side::Lower, 0.0, &monitor).map(drop))?)
    };
    Ok(median_time(calls)?.0 / CALLS as f64)
}

/// `None` if there is no `sr` beside this program.
fn whole_process() -> Result<Option<f64>> {
    let sr = std::env::current_exe()?.with_file_name(format!("sr{}", std::env::consts::EXE_SUFFIX));
    let sample = tempfile::NamedTempFile::new()?;
    std::fs::write(&sample, include_str!("../../docs/data/projectile.csv"))?;
    let fit = || {
        let mut command = Command::new(&sr);
        let output = command.arg("fit").arg(sample.path()).args(["--target", "height"]).output();
        ensure!(output.context("cannot run sr")?.status.success(), "sr fit failed");
        Ok(())
    };
    sr.exists().then(|| Ok(median_time(fit)?.0)).transpose()
}

/// Returns the number of rows printed.
pub fn run(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let rows = if options.wants("costs") { accuracy(options, adapter)? } else { 0 };
    let mut table = Table::new(&[("workload", 8), ("what", 44), ("time", 9)]);
    if options.wants("deciding") && adapter.is_some() {
        let time = duration(decision()?);
        table.row(&["deciding", "one routed call, with its choice of device", &time]);
    }
    if options.wants("process") {
        let time = whole_process()?.map_or("no sr beside this program".to_owned(), duration);
        table.row(&["process", "sr fit on the sample table, start to exit", &time]);
    }
    Ok(rows + table.rows)
}

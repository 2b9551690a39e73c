//! Measuring this machine's devices.

mod jobs;
mod trials;

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use sr_core::Precision;
use sr_model::internal::{count, counted, duration, error, printable};
use sr_model::{ErrorKind, Result};

use self::jobs::JOBS;
use crate::routing::cache::CostFile;
use crate::routing::costs::{Costs, Operation};
use crate::{Adapter, Device, Engine, adapters};

/// What [`Engine::tune`] measured and stored. It displays as a table for each device.
#[derive(Clone, Debug)]
pub struct Tuning {
    folder: PathBuf,
    threads: usize,
    cpu: Costs,
    gpus: Vec<TunedGpu>,
    warnings: Vec<String>,
}

#[derive(Clone, Debug)]
struct TunedGpu {
    adapter: Adapter,
    costs: Costs,
    precisions: Vec<(Precision, f64)>,
}

/// Corrects the rates of `costs` for the device of `engine`, and stores them in `file`.
fn measure_rates(engine: &Engine, file: &CostFile, mut costs: Costs) -> Result<Costs> {
    let folder = engine.cache().unwrap_or_default();
    let failed =
        |cause| format!("cannot write to {}: {cause}", printable(&folder.to_string_lossy()));
    let store = |costs| file.store(costs).map_err(|cause| error(ErrorKind::Io, failed(cause)));
    store(costs)?;
    let is_cpu = engine.device == Device::Cpu;
    for job in JOBS.iter().filter(|job| !(is_cpu && job.operations == [Operation::Scan])) {
        for (operation, speed) in job.speeds(engine)? {
            costs.rates[operation as usize] *= speed;
        }
    }
    if is_cpu {
        // One evaluator serves both.
        costs.rates[Operation::Scan as usize] = costs.rates[Operation::Optimise as usize];
    }
    store(costs).map(|()| costs)
}

pub(crate) fn tune(engine: &Engine) -> Result<Tuning> {
    let mut engine = engine.clone().explain(true).precision(Precision::Auto);
    engine.workers = None;
    let (named, file) = (engine.device.members()?, CostFile::new(&engine, None));
    let on_cpu = engine.clone().device(Device::Cpu);
    let cpu = measure_rates(&on_cpu, &file, file.load().unwrap_or(Costs::CPU))?;
    let (mut gpus, mut warnings) = (Vec::new(), Vec::new());
    let all = if named == [None] { Vec::new() } else { adapters() };
    if let Some(&index) = named.iter().flatten().find(|&&index| index >= all.len()) {
        return Err(crate::device::no_such_adapter(index, all.len()));
    }
    let is_wanted = |gpu: &&Adapter| {
        named.contains(&Some(gpu.index)) || (named.is_empty() && gpu.is_candidate())
    };
    for adapter in all.iter().filter(is_wanted) {
        let engine = engine.clone().device(adapter.device());
        let file = CostFile::new(&engine, Some(adapter.fingerprint));
        let measured = trials::overheads(&engine, adapter).and_then(|(costs, precisions)| {
            let costs = measure_rates(&engine, &file, costs)?;
            Ok(TunedGpu { adapter: adapter.clone(), costs, precisions })
        });
        match measured {
            Ok(gpu) => gpus.push(gpu),
            Err(fault) if named.is_empty() && fault.kind() == ErrorKind::Device => {
                warnings.push(format!("left out a GPU that failed: {fault}"));
            }
            Err(fault) => return Err(fault),
        }
    }
    let (folder, threads) = (engine.cache().unwrap_or_default(), engine.cpu.threads());
    Ok(Tuning { folder, threads, cpu, gpus, warnings })
}

impl Tuning {
    /// Where the measurements are kept.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The GPUs that could not be measured.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn cpu_rate(&self, operation: Operation) -> f64 {
        let threads = if operation == Operation::Forward { 1 } else { self.threads };
        self.cpu.rates[operation as usize] * threads as f64
    }

    /// The CPU's seconds from which a GPU is the quicker: once it is ready, and from cold.
    fn crossovers(&self, gpu: &Costs, operation: Operation) -> Option<[f64; 2]> {
        let saved = 1.0 - self.cpu_rate(operation) / gpu.rates[operation as usize];
        (saved > 0.0)
            .then(|| [gpu.launch, gpu.launch + gpu.start + gpu.compile].map(|setup| setup / saved))
    }

    /// The object that `sr tune --json` prints.
    pub fn to_json(&self) -> String {
        let each = |value: &dyn Fn(Operation) -> Value| -> Map<_, _> {
            let entry = |operation: Operation| (operation.name().to_owned(), value(operation));
            Operation::ALL.into_iter().map(entry).collect()
        };
        let gpu = |TunedGpu { adapter, costs, precisions }: &TunedGpu| {
            let crossover = |operation| {
                self.crossovers(costs, operation)
                    .map(|[ready, cold]| json!({ "ready": ready, "cold": cold }))
            };
            json!({
                "name": adapter.name(),
                "software": adapter.is_software(),
                "seconds": { "start": costs.start, "compile": costs.compile, "launch": costs.launch },
                "bytes_per_second": costs.transfer,
                "tile_side": costs.tile_side,
                "workgroup": costs.batch_threads,
                "precisions": precisions.iter().map(|&(precision, rate)| (precision.to_string(), rate.into())).collect::<Map<_, _>>(),
                "rates": each(&|operation| costs.rates[operation as usize].into()),
                "crossovers": each(&|operation| crossover(operation).into()),
            })
        };
        let cpu = json!({ "threads": self.threads, "rates": each(&|operation| self.cpu_rate(operation).into()) });
        let gpus: Value = self.gpus.iter().map(gpu).collect();
        json!({ "format": 1, "folder": self.folder.to_string_lossy(), "cpu": cpu, "gpus": gpus, "warnings": self.warnings }).to_string()
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "cpu, on {}", counted(self.threads, "thread"))?;
        for operation in Operation::ALL {
            writeln!(f, "  {:9}  {:>8}/s", operation.name(), count(self.cpu_rate(operation)))?;
        }
        for TunedGpu { adapter, costs, precisions } in &self.gpus {
            let note =
                if adapter.is_software() { ", software, which auto never takes" } else { "" };
            writeln!(f, "\ngpu:{}{note}", printable(adapter.name()))?;
            let Costs { tile_side, batch_threads, transfer, .. } = costs;
            let [start, compile, launch] = [costs.start, costs.compile, costs.launch].map(duration);
            let transfer = format!("{:.0} MB/s", transfer / 1e6);
            writeln!(f, "  start {start}, a kernel {compile}, a launch {launch}, {transfer}")?;
            let rates: Vec<String> =
                precisions.iter().map(|(real, rate)| format!("{real} {}", count(*rate))).collect();
            let shapes = format!("tiles of {tile_side}, workgroups of {batch_threads}");
            writeln!(f, "  {shapes}; subsets/s in {}", rates.join(", "))?;
            for operation in Operation::ALL {
                let crossovers = self.crossovers(costs, operation).map(|times| times.map(duration));
                let verdict = crossovers.map_or("slower than the CPU".into(), |[ready, cold]| {
                    format!("wins where the CPU takes over {ready}, or {cold} from cold")
                });
                let rate = count(costs.rates[operation as usize]);
                writeln!(f, "  {:9}  {rate:>8}/s  {verdict}", operation.name())?;
            }
        }
        write!(f, "\nKept in {}", printable(&self.folder.to_string_lossy()))
    }
}

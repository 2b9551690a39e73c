//! Identification of difference equations and their free run, against SysIdentPy.

use anyhow::{Context, Result, ensure};
use sr_engine::internal::duration;
use sr_engine::{Adapter, Device, Engine, Library, Model, Narx, Strategy, System, SystemReport};

use crate::costs::Explained;
use crate::data::{self, Data};
use crate::peers::{self, PeerRun};
use crate::table::{Table, median_time, software_note};
use crate::{Options, fresh};

const ROWS: usize = 25_000;
/// A software adapter takes seconds for each fit of this many rows, and gets no more.
const MOST_SOFTWARE_ROWS: usize = 1000;

struct Workload {
    name: &'static str,
    rows: usize,
    inputs: usize,
    /// The largest lags of the output and of each input.
    lags: [usize; 2],
    degree: usize,
    strategy: Strategy,
    terms: usize,
}

fn workloads(options: &Options) -> Vec<Workload> {
    let frols = |name, rows| Workload {
        name,
        rows: if options.shrink { rows / 50 + 30 } else { rows },
        inputs: 1,
        lags: [10, 10],
        degree: if options.shrink { 2 } else { 4 },
        strategy: Strategy::Frols,
        terms: 10,
    };
    vec![
        frols("frols-1k", 1000),
        frols("frols-5k", 5000),
        frols("frols-10k", 10_000),
        frols("frols-25k", ROWS),
        frols("frols-250k", 10 * ROWS),
        Workload { inputs: 2, lags: [6, 7], ..frols("frols-2-inputs", 5000) },
        Workload { strategy: Strategy::Aols, terms: 3, ..frols("aols", ROWS) },
        Workload { lags: [2, 2], degree: 2, terms: 3, ..frols("free-run", ROWS) },
    ]
}

impl Workload {
    fn data(&self) -> Data {
        data::plant(self.rows, self.inputs)
    }

    fn fit(&self, data: &Data, device: Device) -> Result<System> {
        Ok(self.report(data, &Engine::new().device(device))?.best())
    }

    fn report(&self, data: &Data, engine: &Engine) -> Result<SystemReport> {
        let narx = Narx::new(["y"])
            .ylag(1..=self.lags[0])
            .xlag(1..=self.lags[1])
            .library(Library::new().degree(self.degree))
            .strategy(self.strategy)
            .min_terms(self.terms)
            .max_terms(self.terms)
            .engine(engine);
        Ok(narx.fit(&data.table()?)?)
    }

    fn time_on_gpu(
        &self,
        data: &Data,
        adapter: Option<&Adapter>,
        expected: &System,
    ) -> Result<String> {
        let fits = |adapter: &&Adapter| !adapter.is_software() || self.rows <= MOST_SOFTWARE_ROWS;
        let Some(adapter) = adapter.filter(fits) else { return Ok("-".to_owned()) };
        let (seconds, system) = median_time(|| self.fit(data, adapter.device()))?;
        ensure!(system == *expected, "{}: the GPU's model differs from the CPU's", self.name);
        Ok(duration(seconds) + software_note(adapter))
    }

    /// The peer would need 80 GB for the longest record.
    fn run_peer(&self, data: &Data, job: &str, options: &Options) -> Result<Option<PeerRun>> {
        let numbers = [self.lags[0], self.lags[1], self.degree, self.terms];
        let python = options.python.as_ref().filter(|_| self.rows <= ROWS);
        python.map(|python| peers::sysidentpy(python, data, job, numbers)).transpose()
    }

    /// The seconds of one fit, and the row's other cells.
    fn measure_fit(
        &self,
        options: &Options,
        adapter: Option<&Adapter>,
    ) -> Result<(f64, Vec<String>)> {
        let data = self.data();
        let (seconds, system) = median_time(|| self.fit(&data, Device::Cpu))?;
        let mut cells =
            vec![fresh::peak_of(self.name, options)?, self.time_on_gpu(&data, adapter, &system)?];
        if let Some(peer) = self.run_peer(&data, self.strategy.name(), options)? {
            cells.extend(peer.cells(seconds, peer.agreement(|_| system.equation("y"))?));
        }
        Ok((seconds, cells))
    }

    fn measure_free_run(&self, options: &Options) -> Result<(f64, Vec<String>)> {
        let data = self.data();
        let system = self.fit(&data, Device::Cpu)?;
        let (seconds, simulation) = median_time(|| Ok(system.simulate(&data.table()?)?))?;
        let rmse = simulation.output("y").and_then(|y| y.rmse()).context("the run diverged")?;
        let mut cells = vec!["-".to_owned(); 2];
        if let Some(peer) = self.run_peer(&data, "free-run", options)? {
            let rss = |_: &Model| rmse * rmse * self.rows as f64;
            cells.extend(peer.cells(seconds, peer.agreement_in(|_| system.equation("y"), rss)?));
        }
        Ok((seconds, cells))
    }
}

/// Returns the number of rows printed.
pub fn run(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 14),
        ("CPU", 9),
        ("memory", 7),
        ("GPU", 18),
        ("peer", 16),
        ("peer time", 10),
        ("peer / CPU", 10),
        ("models", 12),
    ]);
    let mut long_fits = Vec::new();
    for workload in workloads(options).iter().filter(|workload| options.wants(workload.name)) {
        let (seconds, rest) = match workload.name {
            "free-run" => workload.measure_free_run(options)?,
            _ => workload.measure_fit(options, adapter)?,
        };
        if matches!(workload.name, "frols-25k" | "frols-250k") {
            long_fits.push(seconds);
        }
        table.row(&[vec![workload.name.to_owned(), duration(seconds)], rest].concat());
    }
    if let [shorter, longer] = long_fits[..] {
        println!("\nTen times the rows take {:.1}× the time.", longer / shorter);
    }
    Ok(table.rows)
}

pub fn fit_once(name: &str, options: &Options) -> Result<()> {
    let workload = workloads(options).into_iter().find(|workload| workload.name == name);
    let workload = workload.with_context(|| format!("no workload is named {name}"))?;
    workload.fit(&workload.data(), Device::Cpu).map(drop)
}

pub fn explained(options: &Options) -> Vec<Explained> {
    let explained = |job: Workload| {
        let (name, is_heavy, data) = (job.name, job.rows > ROWS, job.data());
        let run =
            move |engine: &Engine| Ok(job.report(&data, engine)?.equations()[0].choices().to_vec());
        Explained { name, is_heavy, run: Box::new(run) }
    };
    workloads(options).into_iter().map(explained).collect()
}

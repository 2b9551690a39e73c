//! Whole fits from memory, on each backend and against the peers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sr_engine::internal::{count, duration};
use sr_engine::{
    Adapter, Criterion, Device, Engine, Intercept, Library, Regression, Report, Strategy,
    read_table,
};

use crate::costs::Explained;
use crate::data::{self, Data};
use crate::peers::{self, PeerRun};
use crate::table::{Table, median_time, software_note};
use crate::{Options, fresh};

/// Keeps the whole benchmark under five minutes on a slow adapter.
const GPU_TIME_LIMIT: Duration = Duration::from_secs(8);

const WORKLOADS: [&str; 10] = [
    "greedy",
    "greedy-tall",
    "backward",
    "lasso",
    "exhaustive",
    "quadratic",
    "weak",
    "wide",
    "deep",
    "very-wide",
];

enum Peer {
    Jaxsr { strategy: &'static str },
    Leaps,
    None,
}

pub struct Workload {
    name: &'static str,
    data: Data,
    degree: usize,
    strategy: Strategy,
    /// The constant included.
    max_terms: usize,
    peer: Peer,
}

pub fn workload(name: &'static str, options: &Options) -> Result<Workload> {
    let scaled = |full: usize, shrunk: usize| if options.shrink { shrunk } else { full };
    let cubic = |rows, strategy, peer, max_terms| Workload {
        name,
        data: data::cubic(rows),
        degree: 3,
        strategy,
        max_terms,
        peer: Peer::Jaxsr { strategy: peer },
    };
    let exact = |name, data, degree, free: usize| Workload {
        name,
        data,
        degree,
        strategy: Strategy::Exhaustive,
        max_terms: free + 1,
        peer: Peer::Leaps,
    };
    let weak = |columns| data::gaussian(1000, columns, 0.7, &[0.15, -0.15, 0.15, -0.15, 0.15]);
    Ok(match name {
        "greedy" => cubic(1000, Strategy::Forward, "greedy_forward", 5),
        "greedy-tall" => cubic(scaled(100_000, 5000), Strategy::Forward, "greedy_forward", 5),
        "backward" => cubic(1000, Strategy::Backward, "greedy_backward", 5),
        "lasso" => cubic(1000, Strategy::Lasso, "lasso_path", 5),
        "exhaustive" => cubic(1000, Strategy::Exhaustive, "exhaustive", 4),
        "quadratic" => match (&options.diabetes, &options.python) {
            (Some(path), _) => exact(name, Data::from_table(&read_table(path)?)?, 2, scaled(8, 3)),
            (None, Some(python)) => exact(name, peers::diabetes(python)?, 2, scaled(8, 3)),
            (None, None) => exact("quadratic-like", data::diabetes_like(), 2, scaled(8, 3)),
        },
        "weak" => exact(name, weak(scaled(100, 20)), 1, scaled(6, 4)),
        "wide" => exact(name, weak(scaled(500, 50)), 1, 3),
        "deep" => exact(
            name,
            data::gaussian(1000, scaled(40, 4), 0.0, &vec![1.0; scaled(20, 2)]),
            1,
            scaled(40, 4),
        ),
        _ => Workload { peer: Peer::None, ..exact(name, weak(scaled(5000, 60)), 1, 3) },
    })
}

impl Workload {
    pub fn regression(&self, device: Device) -> Regression {
        let (criterion, intercept) = match self.peer {
            Peer::Jaxsr { .. } => (Criterion::Bic, Intercept::Auto),
            Peer::Leaps | Peer::None => (Criterion::Ebic, Intercept::Always),
        };
        Regression::new("y")
            .library(Library::new().degree(self.degree))
            .strategy(self.strategy)
            .max_terms(self.max_terms)
            .criterion(criterion)
            .intercept(intercept)
            .engine(&Engine::new().device(device))
    }

    pub fn fit(&self, regression: &Regression) -> Result<Report> {
        Ok(regression.fit(&self.data.table()?)?)
    }

    pub fn run_peer(&self, options: &Options) -> Result<Option<PeerRun>> {
        match (&self.peer, &options.python, &options.rscript) {
            (Peer::Jaxsr { strategy }, Some(python), _) => {
                peers::jaxsr(python, &self.data, strategy, self.max_terms).map(Some)
            }
            (Peer::Leaps, _, Some(rscript)) => {
                let design = if self.degree == 2 { &self.data.quadratic() } else { &self.data };
                peers::leaps(rscript, design, self.max_terms - 1).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn time_on_gpu(&self, adapter: &Adapter, expected: &Report) -> Result<String> {
        let regression = self.regression(adapter.device()).time_limit(GPU_TIME_LIMIT);
        // The first fit compiles kernels, so only the second can show that the limit is too short.
        if self.fit(&regression)?.was_interrupted() && self.fit(&regression)?.was_interrupted() {
            return Ok(format!("> {}", duration(GPU_TIME_LIMIT.as_secs_f64())));
        }
        let (seconds, report) = median_time(|| self.fit(&self.regression(adapter.device())))?;
        ensure!(
            report.models() == expected.models(),
            "{}: the GPU's models differ from the CPU's",
            self.name
        );
        Ok(duration(seconds))
    }
}

pub fn print_first_time(name: &str, options: &Options) -> Result<()> {
    let name =
        WORKLOADS.into_iter().find(|known| *known == name).context("there is no such workload")?;
    let (workload, started) = (workload(name, options)?, Instant::now());
    workload.fit(&workload.regression(Device::Auto).engine(&Engine::new().threads(2)))?;
    println!("{}", started.elapsed().as_secs_f64());
    Ok(())
}

/// Returns the number of rows printed.
pub fn run(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 14),
        ("CPU", 9),
        ("GPU", 18),
        ("scored", 8),
        ("pruned", 8),
        ("peer", 11),
        ("peer time", 10),
        ("peer / CPU", 10),
        ("models", 12),
    ]);
    for name in WORKLOADS.into_iter().filter(|name| options.wants(name)) {
        let workload = workload(name, options)?;
        let regression = workload.regression(Device::Cpu);
        let (seconds, report) = median_time(|| workload.fit(&regression))?;
        let on_gpu = match adapter {
            Some(adapter) => workload.time_on_gpu(adapter, &report)? + software_note(adapter),
            None => "-".to_owned(),
        };
        let mut cells = vec![
            workload.name.to_owned(),
            duration(seconds),
            on_gpu,
            count(report.subsets_scored()),
            count(report.subsets_pruned()),
        ];
        let peer = workload.run_peer(options)?;
        let compared = |seconds: f64| {
            let ours = |size| match workload.peer {
                Peer::Leaps => report.best_of_size(size),
                _ => Some(report.best()),
            };
            let cells =
                |peer: &PeerRun| anyhow::Ok(peer.cells(seconds, peer.agreement(ours)?).to_vec());
            peer.as_ref().map_or(Ok(Vec::new()), cells)
        };
        cells.extend(compared(seconds)?);
        table.row(&cells);
        if name == "greedy-tall" {
            let (seconds, none) = (fresh::first_time_of(name, options)?, || "-".to_owned());
            let cells = vec!["its first fit".to_owned(), duration(seconds), none(), none(), none()];
            table.row(&[cells, compared(seconds)?].concat());
        }
    }
    Ok(table.rows)
}

pub fn explained(options: &Options) -> Result<Vec<Explained>> {
    let explained = |name| {
        let job = workload(name, options)?;
        let run = move |engine: &Engine| {
            Ok(job.fit(&job.regression(Device::Cpu).engine(engine))?.choices().to_vec())
        };
        Ok(Explained { name, is_heavy: false, run: Box::new(run) })
    };
    WORKLOADS.into_iter().map(explained).collect()
}

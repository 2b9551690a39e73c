//! The benchmark of `sr`. Every figure of a table comes from one run on one machine.

mod check;
mod costs;
mod data;
mod discovery;
mod feynman;
mod fits;
mod formula;
mod fresh;
mod kernels;
mod laws;
mod limit;
mod lorenz;
mod measurements;

mod narx;
mod nonlinear;
mod peers;
mod plants;
mod proofs;
mod resampling;
mod solve;
mod stream;
mod table;
mod units;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use sr_engine::{Adapter, adapters};

/// Times sr on generated workloads, on the CPU and the first GPU adapter.
#[derive(Parser)]
struct Options {
    /// Run only the workloads whose name holds one of these
    filters: Vec<String>,
    /// Take each filter as a whole name
    #[arg(long)]
    exact: bool,
    /// In under eight minutes, test and time the first GPU, and write a report to send in
    #[arg(long, value_name = "REPORT", num_args = 0..=1, default_missing_value = "gpu-report.md", exclusive = true)]
    gpu_check: Option<PathBuf>,
    /// Do one step of that, in a precision
    #[arg(long, hide = true, num_args = 2)]
    step: Vec<String>,
    /// Fit this workload once on two threads, and print the seconds
    #[arg(long, hide = true)]
    first_fit_of: Option<String>,
    /// A Python with JAXSR, SysIdentPy, PySINDy, Operon, abess and scikit-learn, to compare with
    #[arg(long)]
    python: Option<PathBuf>,
    /// A Python with OKRidge, which needs an older NumPy
    #[arg(long)]
    okridge: Option<PathBuf>,
    /// Another build of the `sr` command, to compare the `deep-` workloads with
    #[arg(long, value_name = "SR")]
    baseline: Option<PathBuf>,
    /// An Rscript with leaps, to compare with
    #[arg(long)]
    rscript: Option<PathBuf>,
    /// The diabetes table for `quadratic` [default: scikit-learn's, or else a generated stand-in]
    #[arg(long)]
    diabetes: Option<PathBuf>,
    /// The table of formulas for `feynman`, which is left out without it
    #[arg(long, value_name = "FILE")]
    feynman: Option<PathBuf>,
    /// Print the model that `feynman`, `textbook` and `units` find for each formula, and each choice behind `costs`
    #[arg(long)]
    verbose: bool,
    /// Leave the GPU out
    #[arg(long)]
    cpu_only: bool,
    /// Shrink every workload, to check that the benchmark works; the times mean nothing
    #[arg(long)]
    shrink: bool,
    /// Fit this workload once, and print the process's peak memory
    #[arg(long, hide = true)]
    memory_of: Option<String>,
}

impl Options {
    fn wants(&self, workload: &str) -> bool {
        let matches = |filter: &String| {
            if self.exact { workload == filter } else { workload.contains(filter) }
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(report) = &options.gpu_check {
        return check::run(report);
    }
    if let [name, precision] = &options.step[..] {
        return check::run_step(name, precision.parse()?);
    }
    if let Some(name) = &options.first_fit_of {
        return fits::print_first_time(name, &options);
    }
    if let Some(name) = &options.memory_of {
        match name.strip_prefix(stream::PREFIX) {
            Some(path) => drop(stream::fit(path.as_ref())?),
            None => narx::fit_once(name, &options)?,
        }
        return fresh::print_peak();
    }
    let adapter: Option<Adapter> =
        if options.cpu_only { None } else { adapters().into_iter().next() };
    println!(
        "CPU: {}, {} threads, {}",
        limit::processor(),
        limit::cores(),
        limit::instruction_set()
    );
    match &adapter {
        Some(adapter) if adapter.is_software() => {
            println!(
                "GPU: {}, {}. A SOFTWARE adapter: its times say nothing of a GPU's.",
                adapter.name(),
                adapter.driver()
            );
        }
        Some(adapter) => {
            println!("GPU: {}, {}, {}", adapter.name(), adapter.api(), adapter.driver())
        }
        None => println!("GPU: none"),
    }
    let rows = fits::run(&options, adapter.as_ref())?
        + proofs::run(&options)?
        + resampling::run(&options)?
        + narx::run(&options, adapter.as_ref())?
        + nonlinear::run(&options, adapter.as_ref())?
        + measurements::run(&options)?
        + kernels::on_cpu(&options)?
        + kernels::on_gpu(&options, adapter.as_ref())?
        + laws::run(&options)?
        + plants::run(&options)?
        + lorenz::run(&options)?
        + costs::run(&options, adapter.as_ref())?
        + stream::run(&options)?
        + solve::run(&options, adapter.as_ref())?
        + discovery::run(&options, adapter.as_ref())?
        + units::run(&options)?
        + feynman::run(&options)?;
    ensure!(rows > 0, "no workload matches {:?}", options.filters);
    Ok(())
}

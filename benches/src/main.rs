//! The benchmark of `sr`. Every figure of a table comes from one run on one machine.

mod costs;
mod data;
mod discovery;
mod feynman;
mod fits;
mod formula;
mod kernels;
mod laws;
mod limit;
mod lorenz;
mod measurements;
mod memory;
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
    /// A Python with JAXSR, SysIdentPy, PySINDy, Operon, abess and scikit-learn, to compare with
    #[arg(long)]
    python: Option<PathBuf>,
    /// A Python with OKRidge, which needs an older NumPy
    #[arg(long)]
    okridge: Option<PathBuf>,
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
        self.filters.is_empty() || self.filters.iter().any(|filter| workload.contains(filter))
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(name) = &options.memory_of {
        match name.strip_prefix(stream::PREFIX) {
            Some(path) => drop(stream::fit(path.as_ref())?),
            None => narx::fit_once(name, &options)?,
        }
        return memory::print_peak();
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

//! Proofs on one thread: of the criterion's choice, of every size, and among many candidates against OKRidge.

use anyhow::{Result, ensure};
use sr_engine::internal::{count, duration};
use sr_engine::{Criterion, Device, Engine, Intercept, Library, Prove, Regression, Strategy};

use crate::table::{Table, median_time};
use crate::{Options, data, peers};

const CHOSEN: usize = 10;
const RIDGE: f64 = 0.001;

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 13),
        ("one thread", 10),
        ("scored", 8),
        ("peer", 13),
        ("peer time", 10),
        ("peer / CPU", 10),
        ("models", 12),
    ]);
    let linear = Regression::new("y")
        .library(Library::new().degree(1))
        .engine(&Engine::new().device(Device::Cpu).threads(1));
    let scaled = |full: usize| if options.shrink { full / 10 } else { full };
    let deep = |columns: usize, prove: Prove| {
        let data = data::gaussian(1000, scaled(columns), 0.0, &vec![1.0; scaled(columns) / 2]);
        (
            data,
            linear
                .clone()
                .intercept(Intercept::Always)
                .criterion(Criterion::Bic)
                .max_terms(scaled(columns) + 1)
                .prove(prove),
        )
    };
    // The signal has five times the noise's variance.
    let sparse = |rows: usize, columns: usize, correlation: f64| {
        let data = data::gaussian(
            scaled(rows),
            scaled(columns).min(if options.shrink { 20 } else { columns }),
            correlation,
            &[0.5_f64.sqrt(); CHOSEN],
        );
        (
            data,
            linear
                .clone()
                .intercept(Intercept::Never)
                .ridge(RIDGE)
                .min_terms(CHOSEN)
                .max_terms(CHOSEN)
                .prove(Prove::Sizes),
        )
    };
    let names =
        ["deep-best", "deep-60-best", "deep-sizes", "deep-60-sizes", "correlated", "many-columns"];
    for name in names.into_iter().filter(|name| options.wants(name)) {
        let (data, regression) = match name {
            "deep-best" => deep(40, Prove::Best),
            "deep-60-best" => deep(60, Prove::Best),
            "deep-sizes" => deep(40, Prove::Sizes),
            "deep-60-sizes" => deep(60, Prove::Sizes),
            "correlated" => sparse(1000, 300, 0.9),
            _ => sparse(6000, 3000, 0.5),
        };
        let (seconds, report) = median_time(|| Ok(regression.fit(&data.table()?)?))?;
        ensure!(report.is_conclusive(), "{name} was not proved");
        let mut cells = vec![name.to_owned(), duration(seconds), count(report.subsets_scored())];
        let peer = match (name.starts_with("deep"), &options.baseline, &options.okridge) {
            (true, Some(sr), _) => {
                let strategy =
                    if name.ends_with("best") { Strategy::Auto } else { Strategy::Exhaustive };
                Some(peers::baseline(sr, &data, strategy)?)
            }
            (false, _, Some(python)) => Some(peers::okridge(python, &data, CHOSEN, RIDGE)?),
            _ => None,
        };
        if let Some(peer) = peer {
            cells.extend(peer.cells(seconds, peer.agreement(|size| report.best_of_size(size))?));
        }
        table.row(&cells);
    }
    Ok(table.rows)
}

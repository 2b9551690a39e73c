//! What it costs to repeat a search on folds and on bootstrap samples.

use anyhow::{Result, ensure};
use sr_engine::internal::duration;
use sr_engine::{Criterion, Device};

use crate::Options;
use crate::fits::workload;
use crate::table::{Table, median_time, median_times};

const SAMPLES: usize = 200;

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    let mut table =
        Table::new(&[("workload", 10), ("CPU", 9), ("against", 14), ("its time", 9), ("ratio", 6)]);
    let mut row = |name: &str, seconds: f64, other: Option<(&str, f64)>| {
        let mut cells = vec![name.to_owned(), duration(seconds)];
        if let Some((other, time)) = other {
            cells.extend([other.to_owned(), duration(time), format!("{:.3}", seconds / time)]);
        }
        table.row(&cells);
    };
    if options.wants("cv") {
        let tall = workload("greedy-tall", options)?;
        let plain = tall.regression(Device::Cpu);
        let folded = plain.clone().criterion(Criterion::Cv).folds(10);
        ensure!(
            tall.fit(&folded)?.best().terms() == tall.fit(&plain)?.best().terms(),
            "cv chose other terms"
        );
        let [one, ten] =
            median_times([&|| tall.fit(&plain).map(drop), &|| tall.fit(&folded).map(drop)])?;
        row("cv", ten, Some(("one fit", one)));
    }
    if options.wants("bootstrap") {
        let greedy = workload("greedy", options)?;
        let sampled = greedy.regression(Device::Cpu).bootstrap(SAMPLES);
        let (seconds, report) = median_time(|| greedy.fit(&sampled))?;
        ensure!(
            report.stability().is_some_and(|stability| stability.samples() == SAMPLES),
            "a sample is missing"
        );
        let peer = greedy.run_peer(options)?;
        row("bootstrap", seconds, peer.map(|peer| ("one JAXSR fit", peer.seconds)));
    }
    Ok(table.rows)
}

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
        let other = other
            .map(|(own, time)| [own.to_owned(), duration(time), format!("{:.3}", seconds / time)]);
        let other = other.unwrap_or(["-"; 3].map(str::to_owned));
        table.row(&[&[name.to_owned(), duration(seconds)][..], &other].concat());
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
            report.stability().is_some_and(|own| own.samples() == SAMPLES),
            "a sample is missing"
        );
        row(
            "bootstrap",
            seconds,
            greedy.run_peer(options)?.map(|own| ("one JAXSR fit", own.seconds)),
        );
    }
    Ok(table.rows)
}

//! Timing, and Markdown tables that appear row by row.

use std::time::Instant;

use anyhow::Result;
use sr_engine::{Adapter, Report, Stage};

const ENOUGH_SECONDS: f64 = 1.0;
const MOST_RUNS: usize = 1001;

pub struct Table {
    columns: &'static [(&'static str, usize)],
    pub rows: usize,
}

impl Table {
    /// Each column is a heading and a width.
    pub fn new(columns: &'static [(&'static str, usize)]) -> Self {
        Self { columns, rows: 0 }
    }

    /// Columns past the end of `cells` get a dash.
    pub fn row(&mut self, cells: &[impl ToString]) {
        if self.rows == 0 {
            println!();
            self.line(self.columns.iter().map(|&(heading, _)| heading.to_owned()));
            self.line(self.columns.iter().map(|&(_, width)| "-".repeat(width)));
        }
        self.line(cells.iter().map(ToString::to_string).chain(std::iter::repeat("-".to_owned())));
        self.rows += 1;
    }

    fn line(&self, cells: impl Iterator<Item = String>) {
        let padded: Vec<String> =
            cells.zip(self.columns).map(|(cell, &(_, width))| format!("{cell:width$}")).collect();
        println!("| {} |", padded.join(" | "));
    }
}

/// What follows a figure from `adapter`.
pub fn software_note(adapter: &Adapter) -> &'static str {
    if adapter.is_software() { " (software)" } else { "" }
}

pub fn stage_seconds(report: &Report, name: &str) -> f64 {
    report.stages().iter().filter(|stage| stage.name() == name).map(Stage::seconds).sum()
}

/// The median seconds of `work` after a first run that warms up, and that run's result.
pub fn median_time<T>(mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let result = work()?;
    let mut seconds = Vec::new();
    while seconds.len() < MOST_RUNS && seconds.iter().sum::<f64>() < ENOUGH_SECONDS {
        let started = Instant::now();
        work()?;
        seconds.push(started.elapsed().as_secs_f64());
    }
    Ok((median(seconds), result))
}

/// The same for jobs that are compared. They take turns, so that a busy machine slows all alike.
pub fn median_times<const N: usize>(jobs: [&dyn Fn() -> Result<()>; N]) -> Result<[f64; N]> {
    let mut seconds = [const { Vec::new() }; N];
    median_time(|| {
        for (job, seconds) in jobs.iter().zip(&mut seconds) {
            let started = Instant::now();
            job()?;
            seconds.push(started.elapsed().as_secs_f64());
        }
        Ok(())
    })?;
    Ok(seconds.map(median))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

//! A CSV file that is streamed, against the same file in memory.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{Library, Regression, Report, TableReader, read_table};

use crate::data::normal;
use crate::table::{Table, stage_seconds};
use crate::{Options, fresh};

/// `--memory-of` takes this, and then a path.
pub const PREFIX: &str = "stream:";

fn regression() -> Regression {
    Regression::new("y").library(Library::new().degree(3))
}

pub fn fit(path: &Path) -> Result<Report> {
    Ok(regression().fit_stream(&TableReader::new().stream(path)?)?)
}

/// Four inputs and a target, with six decimals.
fn append_rows(file: &std::fs::File, rows: usize, random: &mut Rng) -> Result<()> {
    let mut out = BufWriter::new(file);
    for _ in 0..rows {
        let [a, b, c, d] = [(); 4].map(|()| 4.0 * random.f64() - 2.0);
        let y = 1.0 + 2.0 * a * b - 0.5 * c * c * d + 0.3 * d + 0.1 * normal(random);
        writeln!(out, "{a:.6},{b:.6},{c:.6},{d:.6},{y:.6}")?;
    }
    Ok(out.flush()?)
}

/// The largest relative difference of a coefficient, if all models have the same terms.
fn difference(streamed: &Report, held: &Report) -> Result<f64> {
    let terms =
        |report: &Report| report.models().iter().map(|model| model.terms()).collect::<Vec<_>>();
    ensure!(
        terms(streamed) == terms(held) && streamed.best().size() == held.best().size(),
        "the streamed models differ"
    );
    let all = |report: &Report| {
        report.models().iter().flat_map(|model| model.coefficients().to_vec()).collect::<Vec<_>>()
    };
    let pairs = all(streamed).into_iter().zip(all(held));
    Ok(pairs.map(|(a, b)| (a / b - 1.0).abs()).fold(0.0, f64::max))
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    if !options.wants("stream") {
        return Ok(0);
    }
    let mut table = Table::new(&[
        ("workload", 8),
        ("rows", 8),
        ("file", 7),
        ("first pass", 10),
        ("its rate", 9),
        ("whole fit", 9),
        ("memory", 6),
        ("in memory", 9),
        ("coefficients differ", 19),
    ]);
    let (mut file, mut random, mut rows) = (tempfile::NamedTempFile::new()?, Rng::with_seed(11), 0);
    writeln!(file, "a,b,c,d,y")?;
    for millions in [5, 10, 20] {
        let wanted = millions * if options.shrink { 2000 } else { 1_000_000 };
        append_rows(file.as_file(), wanted - std::mem::replace(&mut rows, wanted), &mut random)?;
        // Writing it out would otherwise compete with the fit.
        file.as_file().sync_all()?;
        let (report, megabytes) =
            (fit(file.path())?, file.as_file().metadata()?.len() as f64 / 1e6);
        let pass = stage_seconds(&report, "moments");
        let peak = fresh::peak_of(&format!("{PREFIX}{}", file.path().display()), options)?;
        let started = std::time::Instant::now();
        let held = regression().fit(&read_table(&file)?)?;
        table.row(&[
            "stream".to_owned(),
            rows.to_string(),
            format!("{megabytes:.0} MB"),
            duration(pass),
            format!("{:.0} MB/s", megabytes / pass),
            duration(report.seconds()),
            peak,
            duration(started.elapsed().as_secs_f64()),
            format!("{:.0e}", difference(&report, &held)?),
        ]);
    }
    Ok(table.rows)
}

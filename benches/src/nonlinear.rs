//! Nonlinear parameters: one term chosen among plain ones against JAXSR, and many small fits
//! against SciPy.

use anyhow::{Result, ensure};
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{
    Adapter, Criterion, Device, Engine, Intercept, Library, Model, Regression, Strategy,
};

use crate::costs::Explained;
use crate::data::{Data, normal, uniform};
use crate::table::{Table, median_time, software_note};
use crate::{Options, peers};

/// The rows of each small fit.
const CURVE_ROWS: usize = 32;
/// Sums of squares within this share of each other are those of one minimum.
const SAME: f64 = 1e-6;

/// A rate from a temperature `x0`, a concentration `x1` and a third input.
fn reaction(rows: usize) -> Data {
    let mut random = Rng::with_seed(8);
    let x = [(300.0, 400.0), (0.5, 2.0), (-2.0, 2.0)]
        .map(|(low, high)| uniform(&mut random, rows, low, high));
    let law = |t: f64, c: f64, z: f64| 5e6 * c * (-6000.0 / t).exp() + 0.3 * c * c + 0.1 * z;
    let y = (0..rows)
        .map(|row| law(x[0][row], x[1][row], x[2][row]) + 0.005 * normal(&mut random))
        .collect();
    Data::new(x.to_vec(), y)
}

/// Decays y = a·exp(−k·x0), one after another.
fn curves(count: usize) -> Data {
    let (mut random, mut x, mut y) = (Rng::with_seed(9), Vec::new(), Vec::new());
    for _ in 0..count {
        let (size, rate) = (1.0 + 4.0 * random.f64(), 0.3 + 2.7 * random.f64());
        for row in 0..CURVE_ROWS {
            let time = 4.0 * (row as f64 + random.f64()) / CURVE_ROWS as f64;
            x.push(time);
            y.push(size * (-rate * time).exp() + 0.02 * normal(&mut random));
        }
    }
    Data::new(vec![x], y)
}

/// The seconds on the CPU, its sums of squares, and the cell of the GPU.
fn measure(
    adapter: Option<&Adapter>,
    fit: impl Fn(&Engine) -> Result<Vec<f64>>,
) -> Result<(f64, Vec<f64>, String)> {
    let (seconds, sums) = median_time(|| fit(&Engine::new().device(Device::Cpu)))?;
    let Some(adapter) = adapter else { return Ok((seconds, sums, "-".to_owned())) };
    let (on_gpu, others) = median_time(|| fit(&Engine::new().device(adapter.device())))?;
    ensure!(
        sums.iter().zip(others).all(|(a, b)| (a / b - 1.0).abs() < SAME),
        "the GPU's fit differs from the CPU's"
    );
    Ok((seconds, sums, duration(on_gpu) + software_note(adapter)))
}

fn arrhenius_job(options: &Options) -> (Data, Regression) {
    let data = reaction(if options.shrink { 100 } else { 1000 });
    let library = Library::new().degree(3).term("x1*exp(-E/x0)").param("E", 1000.0..=20_000.0);
    let regression = Regression::new("y")
        .library(library)
        .strategy(Strategy::Forward)
        .criterion(Criterion::Bic)
        .max_terms(5);
    (data, regression)
}

fn arrhenius(options: &Options, adapter: Option<&Adapter>) -> Result<Vec<String>> {
    let (data, regression) = arrhenius_job(options);
    let fit = |engine: &Engine| regression.clone().engine(engine).fit(&data.table()?);
    let (seconds, _, on_gpu) = measure(adapter, |engine| Ok(vec![fit(engine)?.best().rss()]))?;
    let mut cells = vec!["arrhenius".to_owned(), duration(seconds), on_gpu];
    if let Some(python) = &options.python {
        let (peer, report) = (peers::jaxsr(python, &data, "arrhenius", 5)?, fit(&Engine::new())?);
        cells.extend(peer.cells(seconds, peer.agreement(|size| report.best_of_size(size))?));
    }
    Ok(cells)
}

fn many_fits_job(options: &Options) -> (Data, Vec<usize>, Regression) {
    let count = if options.shrink { 50 } else { 10_000 };
    let (data, lengths) = (curves(count), vec![CURVE_ROWS; count]);
    let library = Library::new().degree(0).term("exp(-k*x0)").log_param("k", 0.01..=100.0);
    (data, lengths, Regression::new("y").library(library).intercept(Intercept::Never))
}

fn many_fits(options: &Options, adapter: Option<&Adapter>) -> Result<Vec<Vec<String>>> {
    let (data, lengths, regression) = many_fits_job(options);
    let (seconds, sums, on_gpu) = measure(adapter, |engine| {
        let batch = regression.clone().engine(engine).fit_batch(&data.table()?, &lengths)?;
        let rss = |fit: &sr_engine::Result<Model>| Ok(fit.as_ref().map_err(Clone::clone)?.rss());
        batch.models().iter().map(rss).collect()
    })?;
    let our_cells = vec!["many-fits".to_owned(), duration(seconds), on_gpu];
    let Some(python) = &options.python else { return Ok(vec![our_cells]) };
    let against = |method: &str| {
        let peer = peers::scipy(python, &data, CURVE_ROWS, method)?;
        let ratios = || peer.models.iter().zip(&sums).map(|((theirs, _), ours)| theirs / ours);
        ensure!(ratios().all(|ratio| ratio > 1.0 - SAME), "{} found a better fit", peer.name);
        let agreement = match ratios().filter(|&ratio| ratio > 1.0 + SAME).count() {
            0 => "same".to_owned(),
            worse => format!("peer worse in {worse}"),
        };
        Ok([&our_cells[..], &peer.cells(seconds, agreement)].concat())
    };
    ["bounded", "unbounded"].into_iter().map(against).collect()
}

/// Returns the number of rows printed.
pub fn run(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 9),
        ("CPU", 9),
        ("GPU", 18),
        ("peer", 24),
        ("peer time", 10),
        ("peer / CPU", 10),
        ("models", 12),
    ]);
    if options.wants("arrhenius") {
        table.row(&arrhenius(options, adapter)?);
    }
    if options.wants("many-fits") {
        many_fits(options, adapter)?.iter().for_each(|cells| table.row(cells));
    }
    Ok(table.rows)
}

pub fn explained(options: &Options) -> Vec<Explained> {
    let ((data, single), (curves, lengths, batch)) =
        (arrhenius_job(options), many_fits_job(options));
    let single = move |engine: &Engine| {
        Ok(single.clone().engine(engine).fit(&data.table()?)?.choices().to_vec())
    };
    let batch = move |engine: &Engine| {
        Ok(batch.clone().engine(engine).fit_batch(&curves.table()?, &lengths)?.choices().to_vec())
    };
    vec![
        Explained { name: "arrhenius", is_heavy: false, run: Box::new(single) },
        Explained { name: "many-fits", is_heavy: false, run: Box::new(batch) },
    ]
}

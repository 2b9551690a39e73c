//! A formula for each of many groups, and logistic selection against abess.

use anyhow::{Result, ensure};
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{Device, Engine, Intercept, Library, Loss, Regression};

use crate::data::{Data, gaussian, normal};
use crate::table::{Table, median_time};
use crate::{Options, peers};

const GROUP_ROWS: usize = 16;
const NOISE: f64 = 0.02;
const CHOSEN: usize = 5;

/// Logistic growth in `x0`, with other constants for each level of `x1`, and the RSS of the truth.
fn growth_curves(count: usize) -> (Data, f64) {
    let (mut random, mut columns, mut rss) = (Rng::with_seed(4), [const { Vec::new() }; 3], 0.0);
    for group in 0..count {
        let [top, middle, width] = [(1.0, 5.0), (3.0, 7.0), (0.5, 1.5)]
            .map(|(low, high)| low + (high - low) * random.f64());
        for row in 0..GROUP_ROWS {
            let (time, error) = (
                10.0 * (row as f64 + random.f64()) / GROUP_ROWS as f64,
                NOISE * normal(&mut random),
            );
            let cells = [time, group as f64, top / (1.0 + ((middle - time) / width).exp()) + error];
            columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
            rss += error * error;
        }
    }
    let [time, group, y] = columns;
    (Data::new(vec![time, group], y), rss)
}

fn groups(options: &Options, cpu: &Engine) -> Result<Vec<String>> {
    let (data, of_truth) = growth_curves(if options.shrink { 20 } else { 10_000 });
    let regression = Regression::new("y")
        .library(Library::new().formula("A/(1+exp((m-x0)/s))"))
        .per("x1")
        .engine(cpu);
    let (seconds, report) = median_time(|| Ok(regression.fit(&data.table()?)?))?;
    // A group in a wrong minimum would add far more than fitting takes off.
    let share = report.best().rss() / of_truth;
    ensure!(share < 1.0, "the groups fit worse than their true curves");
    let expected = report.best().freedom() as f64 / report.rows() as f64;
    Ok(vec![
        "groups".to_owned(),
        duration(seconds),
        format!("RSS {share:.4} of the truth's; expected {expected:.4}"),
    ])
}

fn logistic(options: &Options, cpu: &Engine) -> Result<Vec<String>> {
    let (rows, columns) = if options.shrink { (300, 20) } else { (10_000, 200) };
    let (mut data, mut random) = (gaussian(rows, columns, 0.7, &[]), Rng::with_seed(5));
    let coefficients = [1.0, -0.7, 0.5, -0.3, 0.2];
    let outcome = |row: usize| {
        let part = |(place, coefficient): (usize, &f64)| {
            coefficient * data.columns[(2 * place + 1) * columns / 10].1[row]
        };
        let sum = coefficients.iter().enumerate().map(part).sum::<f64>() - 0.5;
        f64::from(random.f64() * (1.0 + (-sum).exp()) < 1.0)
    };
    data.columns[columns].1 = (0..rows).map(outcome).collect();
    let regression = Regression::new("y")
        .library(Library::new().degree(1))
        .loss(Loss::Logistic)
        .intercept(Intercept::Always)
        .min_terms(CHOSEN + 1)
        .max_terms(CHOSEN + 1)
        .engine(cpu);
    let (seconds, report) = median_time(|| Ok(regression.fit(&data.table()?)?))?;
    let mut cells = vec![
        "logistic".to_owned(),
        duration(seconds),
        format!("deviance {:.3}", report.best().rss()),
    ];
    if let Some(python) = &options.python {
        let peer = peers::abess(python, &data, CHOSEN)?;
        let [name, time, _, agreement] =
            peer.cells(seconds, peer.agreement(|size| report.best_of_size(size))?);
        cells.extend([name, time, format!("{:.1}×", peer.seconds / seconds), agreement]);
    }
    Ok(cells)
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 8),
        ("CPU", 9),
        ("fit", 42),
        ("peer", 12),
        ("peer time", 10),
        ("peer / CPU", 10),
        ("models", 6),
    ]);
    let cpu = Engine::new().device(Device::Cpu);
    if options.wants("groups") {
        table.row(&groups(options, &cpu)?);
    }
    if options.wants("logistic") {
        table.row(&logistic(options, &cpu)?);
    }
    Ok(table.rows)
}

//! How many physical formulas one set of flags recovers from samples alone.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{Intercept, Library, Model, Regression, Strategy};

use crate::Options;
use crate::data::normal;
use crate::formula::{Formula, is_near};
use crate::laws::deviation;
use crate::table::{Table, median};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Each is a share of the formula's standard deviation.
const NOISES: [f64; 2] = [0.0, 0.01];

/// A CSV with the columns `id`, `formula`, and the lists `variables`, `low` and `high`.
fn read(path: &Path) -> Result<Vec<Formula>> {
    let mut reader = csv::Reader::from_path(path)?;
    let header = reader.headers()?.clone();
    let formula = |record: csv::Result<csv::StringRecord>| {
        let record = record?;
        let cell = |name: &str| {
            let cell = header.iter().zip(&record).find(|(heading, _)| *heading == name);
            cell.map(|(_, cell)| cell).with_context(|| format!("there is no column {name}"))
        };
        let ranges = cell("low")?.split(' ').zip(cell("high")?.split(' '));
        let variables = cell("variables")?.split(' ').zip(ranges);
        let variables =
            variables.map(|(name, (low, high))| Ok((name.to_owned(), low.parse()?, high.parse()?)));
        let (id, text) = (cell("id")?.to_owned(), cell("formula")?.replace("arc", "a"));
        Ok(Formula { id, text, variables: variables.collect::<Result<_>>()? })
    };
    reader.records().map(formula).collect()
}

/// Whether `formula` is recovered, the model, and the seconds that took.
fn try_with(formula: &Formula, noise: f64, depth: usize) -> Result<(bool, Model, f64)> {
    let mut random = Rng::with_seed(7);
    let (clean, fresh) = (formula.sample(&mut random)?, formula.sample(&mut random)?);
    let mut noisy = clean.clone();
    let target = &mut noisy.columns[formula.variables.len()].1;
    let size = noise * deviation(target);
    target.iter_mut().for_each(|value| *value += size * normal(&mut random));
    let search = Regression::new("target").library(Library::new().expand(depth)).max_terms(4);
    let report = search.time_limit(TIME_LIMIT).fit(&noisy.table()?)?;

    // Under noise only the terms can be exact. Refit them to the clean data: all must be needed.
    let mut model = report.best().clone();
    if noise > 0.0 {
        let terms = model.terms();
        let library = terms.iter().fold(Library::new().degree(0), Library::term);
        let intercept = if terms[0] == "1" { Intercept::Auto } else { Intercept::Never };
        let refit = Regression::new("target").library(library).intercept(intercept);
        model = refit.strategy(Strategy::Exhaustive).fit(&clean.table()?)?.best().clone();
    }
    let is_recovered = is_near(model.predict(&fresh.table()?)?.values(), &fresh)
        && model.size() == report.best().size();
    Ok((is_recovered, report.best().clone(), report.seconds()))
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    let Some(path) = options.feynman.as_ref().filter(|_| options.wants("feynman")) else {
        return Ok(0);
    };
    let formulas = read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!formulas.is_empty(), "{} has no formula", path.display());
    let mut table = Table::new(&[
        ("workload", 8),
        ("noise", 5),
        ("formulas", 8),
        ("recovered", 9),
        ("median", 9),
        ("longest", 9),
    ]);
    for noise in NOISES {
        let (mut recovered, mut seconds) = (0, Vec::new());
        for formula in &formulas {
            let outcome = try_with(formula, noise, if options.shrink { 1 } else { 3 });
            let (is_recovered, model, time) = outcome.with_context(|| formula.id.clone())?;
            if options.verbose {
                let verdict = if is_recovered { "recovered" } else { "missed" };
                eprintln!("{} {verdict} in {}: {model}", formula.id, duration(time));
            }
            recovered += usize::from(is_recovered);
            seconds.push(time);
        }
        table.row(&[
            "feynman".to_owned(),
            format!("{}%", 100.0 * noise),
            formulas.len().to_string(),
            recovered.to_string(),
            duration(median(seconds.clone())),
            duration(seconds.into_iter().fold(0.0, f64::max)),
        ]);
    }
    Ok(table.rows)
}

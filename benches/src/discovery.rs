//! The search over forms: its rate, and how many textbook laws it recovers.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use sr_engine::internal::{count, duration};
use sr_engine::{Adapter, Device, Engine, Library, Regression};

use crate::data::{Data, normal, uniform};
use crate::formula::{Formula, is_near};
use crate::table::{Table, median, software_note, stage_seconds};
use crate::{Options, peers};

const OPERON_SECONDS: u32 = 10;
/// A GPU and the CPU are compared on every so many laws, with this effort.
const SAMPLED: (usize, f64) = (3, 0.02);
/// So that a slow adapter still ends.
const SAMPLED_SECONDS: u64 = 8;

/// A name, a formula, and its variables with their ranges.
type Law = (&'static str, &'static str, &'static [(&'static str, f64, f64)]);

#[rustfmt::skip]
const LAWS: [Law; 24] = [
    ("Sutherland", "1.458e-6*T^1.5/(T+110.4)", &[("T", 150.0, 1500.0)]),
    ("Haldane", "0.8*S/(12+S+S^2/140)", &[("S", 1.0, 600.0)]),
    ("Gompertz", "92*exp(-4.1*exp(-0.23*t))", &[("t", 0.5, 25.0)]),
    ("Weibull", "1-exp(-(t/840)^1.7)", &[("t", 200.0, 2500.0)]),
    ("Sips", "3.4*C^0.72/(4.6+C^0.72)", &[("C", 0.1, 200.0)]),
    ("Carreau", "320*(1+(2.3*g)^2)^(-0.31)", &[("g", 0.01, 1000.0)]),
    ("Ranz-Marshall", "2+0.6*Re^0.5*Pr^(1/3)", &[("Re", 1.0, 2000.0), ("Pr", 0.6, 300.0)]),
    ("Morse", "4.7*(1-exp(-1.94*(r-0.74)))^2", &[("r", 0.4, 3.0)]),
    ("Shockley", "2e-9*(exp(6447*V/T)-1)", &[("V", 0.02, 0.6), ("T", 250.0, 400.0)]),
    ("Magnus", "6.112*exp(17.62*t/(243.12+t))", &[("t", -30.0, 50.0)]),
    ("competitive inhibition", "14*S/(0.9*(1+C/0.35)+S)", &[("S", 0.05, 20.0), ("C", 0.01, 3.0)]),
    ("Coffin-Manson", "0.0045*N^(-0.09)+0.35*N^(-0.6)", &[("N", 10.0, 1e7)]),
    ("Norton", "3.1e4*s^4.6*exp(-33000/T)", &[("s", 20.0, 200.0), ("T", 700.0, 1000.0)]),
    ("Bass", "(1-exp(-0.41*t))/(1+12.7*exp(-0.41*t))", &[("t", 0.3, 20.0)]),
    ("damped wave", "2.2*exp(-0.3*t)*cos(4.1*t+0.5)", &[("t", 0.0, 8.0)]),
    ("Gaussian line", "0.3+4.2*exp(-(x-512)^2/288)", &[("x", 460.0, 560.0)]),
    ("Sellmeier", "sqrt(1+1.04*l^2/(l^2-0.006))", &[("l", 0.2, 2.0)]),
    ("Paschen", "365*p/(log(15*p)-1.53)", &[("p", 0.5, 500.0)]),
    ("Manning", "2.4*(b*h)^(5/3)/(b+2*h)^(2/3)", &[("b", 1.0, 10.0), ("h", 0.2, 4.0)]),
    ("two compartments", "11*exp(-1.6*t)+3.2*exp(-0.12*t)", &[("t", 0.05, 24.0)]),
    ("Schiller-Naumann", "24/Re*(1+0.15*Re^0.687)", &[("Re", 0.1, 800.0)]),
    ("Navarro-Frenk-White", "5.1/(r/14*(1+r/14)^2)", &[("r", 0.5, 300.0)]),
    ("Schechter", "0.012*(L/2.5)^(-1.25)*exp(-L/2.5)", &[("L", 0.02, 15.0)]),
    ("Fowler-Nordheim", "1.5e-6*E^2*exp(-62/E)", &[("E", 3.0, 12.0)]),
];

fn discovery(target: &str, effort: f64, engine: &Engine) -> Regression {
    Regression::new(target).library(Library::new().discover(true)).effort(effort).engine(engine)
}

/// Whole searches of 128 noisy rows, which spend their budget. One thread and two take turns.
fn rates(options: &Options) -> Result<usize> {
    let mut random = Rng::with_seed(3);
    let x: Vec<Vec<f64>> = (0..3).map(|_| uniform(&mut random, 128, 1.0, 5.0)).collect();
    let law = |row: usize| 3.0 * x[0][row] * (-x[1][row] / 2.5).exp() / (1.7 + x[2][row]);
    let y = (0..128).map(|row| law(row) + 0.01 * normal(&mut random)).collect();
    let (data, mut runs) = (Data::new(x, y), [Vec::new(), Vec::new()]);
    let (effort, turns) = if options.shrink { (0.005, 1) } else { (1.0, 5) };
    for (threads, _) in (0..turns).flat_map(|turn| [(1, turn), (2, turn)]) {
        let engine = Engine::new().device(Device::Cpu).threads(threads);
        runs[threads - 1].push(discovery("y", effort, &engine).fit(&data.table()?)?);
    }
    let rate = |threads: usize, seconds: fn(&sr_engine::Report) -> f64| {
        median(runs[threads - 1].iter().map(|run| run.subsets_scored() / seconds(run)).collect())
    };
    let [one, two] = [1, 2].map(|threads| rate(threads, sr_engine::Report::seconds));
    let mut table = Table::new(&[("workload", 8), ("timed", 26), ("forms/s", 8), ("ratio", 5)]);
    table.row(&[
        "forms",
        "the fits alone, one thread",
        &count(rate(1, |run| stage_seconds(run, "forms"))),
    ]);
    table.row(&["forms", "whole search, one thread", &count(one)]);
    table.row(&["forms", "whole search, two threads", &count(two), &format!("{:.2}×", two / one)]);
    Ok(table.rows)
}

/// A sample of `law` to fit, and one to judge by.
fn samples(&(id, text, variables): &Law) -> Result<[Data; 2]> {
    let variables =
        variables.iter().map(|&(name, low, high)| (name.to_owned(), low, high)).collect();
    let (formula, mut random) =
        (Formula { id: id.to_owned(), text: text.to_owned(), variables }, Rng::with_seed(7));
    Ok([formula.sample(&mut random)?, formula.sample(&mut random)?])
}

/// How many of `laws` it recovers, and the median and the longest time.
fn by_sr(laws: &[&Law], regression: &Regression, options: &Options) -> Result<[String; 3]> {
    let (mut recovered, mut seconds) = (0, Vec::new());
    for law in laws {
        let [given, fresh] = samples(law)?;
        let report = regression.fit(&given.table()?)?;
        let is_recovered = is_near(report.best().predict(&fresh.table()?)?.values(), &fresh);
        if options.verbose {
            eprintln!(
                "{} {}: {}",
                law.0,
                if is_recovered { "recovered" } else { "missed" },
                report.best()
            );
        }
        recovered += usize::from(is_recovered);
        seconds.push(report.seconds());
    }
    let longest = seconds.iter().copied().fold(0.0, f64::max);
    Ok([recovered.to_string(), duration(median(seconds)), duration(longest)])
}

/// Its name, and how many of `laws` it recovers.
fn by_operon(laws: &[&Law], python: &Path) -> Result<(String, usize)> {
    let (mut peer, mut recovered) = (String::new(), 0);
    for law in laws {
        let [mut both, fresh] = samples(law)?;
        both.columns
            .iter_mut()
            .zip(&fresh.columns)
            .for_each(|((_, values), (_, more))| values.extend(more));
        let (name, predictions) = peers::operon(python, &both, OPERON_SECONDS)?;
        (peer, recovered) = (name, recovered + usize::from(is_near(&predictions, &fresh)));
    }
    Ok((peer, recovered))
}

fn textbook(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 8),
        ("search", 38),
        ("laws", 4),
        ("recovered", 9),
        ("median", 9),
        ("longest", 9),
    ]);
    let mut row = |search: String, laws: &[&Law], figures: &[String]| {
        table.row(&[&["textbook".to_owned(), search, laws.len().to_string()], figures].concat());
    };
    let all: Vec<&Law> = LAWS.iter().take(if options.shrink { 1 } else { LAWS.len() }).collect();
    let cpu = Engine::new().device(Device::Cpu);
    row("sr".to_owned(), &all, &by_sr(&all, &discovery("target", 1.0, &cpu), options)?);
    if let Some(python) = &options.python {
        let (name, recovered) = by_operon(&all, python)?;
        row(format!("{name}, {OPERON_SECONDS} s a law"), &all, &[recovered.to_string()]);
    }
    if let Some(adapter) = adapter {
        let (sample, effort): (Vec<&Law>, f64) = (
            all.iter().copied().step_by(SAMPLED.0).collect(),
            if options.shrink { 1e-4 } else { SAMPLED.1 },
        );
        let gpu =
            (format!("GPU{}", software_note(adapter)), Engine::new().device(adapter.device()));
        for (name, engine) in [("CPU".to_owned(), cpu), gpu] {
            let limited = discovery("target", effort, &engine)
                .time_limit(Duration::from_secs(SAMPLED_SECONDS));
            let figures = by_sr(&sample, &limited, options)?;
            row(format!("{name}, effort {effort}, up to {SAMPLED_SECONDS} s"), &sample, &figures);
        }
    }
    Ok(table.rows)
}

/// Returns the number of rows printed.
pub fn run(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let rows = if options.wants("forms") { rates(options)? } else { 0 };
    Ok(rows + if options.wants("textbook") { textbook(options, adapter)? } else { 0 })
}

//! For each kernel, a fit that needs it, on a GPU and on the CPU.

use anyhow::{Result, ensure};
use sr_engine::{Device, Engine, Intercept, Library, Model, Regression, Report, Strategy};

use crate::data::{self, Data};
use crate::table::Table;

/// How far the RSS may differ where a model's last digits depend on the device.
const TOLERANCE: f64 = 1e-6;

struct Case {
    kernels: &'static str,
    /// Each must have run on the GPU.
    stages: &'static [&'static str],
    data: Data,
    regression: Regression,
    is_bit_for_bit: bool,
}

/// A law of the three inputs of the cubic table.
fn planted(law: fn(f64, f64, f64) -> f64) -> Data {
    let Data { mut columns } = data::cubic(200);
    let noise = std::mem::take(&mut data::gaussian(200, 1, 0.0, &[]).columns[1].1);
    let value = |row: usize| {
        law(columns[0].1[row], columns[1].1[row], columns[2].1[row]) + 0.01 * noise[row]
    };
    columns[3].1 = (0..200).map(value).collect();
    Data { columns }
}

fn cases() -> Vec<Case> {
    let (linear, of) = (Library::new().degree(1), |library: &Library| {
        Regression::new("y").library(library.clone())
    });
    let exact = of(&linear).intercept(Intercept::Never).strategy(Strategy::Exhaustive);
    let case = |kernels, stages, data, regression| Case {
        kernels,
        stages,
        data,
        regression,
        is_bit_for_bit: true,
    };
    let inexact = |case| Case { is_bit_for_bit: false, ..case };
    vec![
        case(
            "Gram, Forward, Batch",
            &["gram", "forward", "batch"],
            data::gaussian(1200, 600, 0.5, &[1.0; 2]),
            exact.clone().max_terms(2),
        ),
        case(
            "Search",
            &["search", "batch"],
            data::gaussian(100, 26, 0.7, &[0.3; 3]),
            exact.clone().max_terms(14).top(3),
        ),
        case(
            "Relax",
            &["bounds"],
            data::gaussian(600, 200, 0.9, &[0.5; 10]),
            exact.min_terms(10).max_terms(10),
        ),
        case(
            "Correlate",
            &["forward"],
            data::gaussian(200, 14, 0.2, &[1.0; 3]),
            of(&Library::new().degree(4)).strategy(Strategy::Forward).max_terms(4),
        ),
        case(
            "Evaluate",
            &["scan"],
            planted(|a, b, c| a * (b * c).sin()),
            of(&linear
                .clone()
                .expand(2)
                .functions(["exp", "log", "sin", "cos", "tan", "tanh", "cosh", "cbrt"]))
            .max_terms(1),
        ),
        inexact(case(
            "Optimise",
            &["optimise"],
            planted(|a, b, _| 2.0 * (-0.7 * a).exp() + b),
            of(&linear.clone().term("exp(-k*x0)").param("k", 0.1..=3.0))
                .strategy(Strategy::Forward)
                .max_terms(2),
        )),
        inexact(case(
            "Forms",
            &["forms"],
            planted(|a, b, _| b * (0.6 * a).exp()),
            of(&linear.discover(true)).effort(0.003),
        )),
    ]
}

/// What is wrong with the GPU's `report`, if anything.
fn fault(case: &Case, report: &Report, expected: &Report) -> Option<String> {
    let ran = |name: &str| {
        let stages = report.stages().iter().filter(|stage| stage.name() == name);
        stages.flat_map(|stage| stage.devices()).any(|device| device.starts_with("gpu:"))
    };
    let is_near =
        |a: &Model, b: &Model| a.size() == b.size() && (a.rss() / b.rss() - 1.0).abs() < TOLERANCE;
    let agrees = match case.is_bit_for_bit {
        true => report.models() == expected.models(),
        false => is_near(report.best(), expected.best()),
    };
    match case.stages.iter().find(|name| !ran(name)) {
        _ if !agrees => Some(format!("{}, where the CPU has {}", report.best(), expected.best())),
        Some(name) => Some(format!("the stage {name} did not run on the GPU")),
        None if report.warnings() != expected.warnings() => Some(report.warnings().join("; ")),
        None => None,
    }
}

pub fn run(gpu: &Engine) -> Result<()> {
    let (mut table, mut has_failed) = (Table::new(&[("kernels", 20), ("models", 26)]), false);
    for case in cases() {
        let fit = |engine: &Engine| case.regression.clone().engine(engine).fit(&case.data.table()?);
        let expected = fit(&Engine::new().device(Device::Cpu))?;
        let fault = fit(gpu).map_or_else(
            |error| Some(error.to_string()),
            |report| fault(&case, &report, &expected),
        );
        has_failed |= fault.is_some();
        let same = if case.is_bit_for_bit {
            "the same, bit for bit"
        } else {
            "the same RSS to six digits"
        };
        table.row(&[
            case.kernels,
            &fault.map_or(same.to_owned(), |fault| format!("FAILED: {fault}")),
        ]);
    }
    ensure!(!has_failed, "the GPU differs from the CPU");
    Ok(())
}

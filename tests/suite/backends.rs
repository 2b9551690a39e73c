//! The backends that a test runs on.

use std::io::Write;

use sr_engine::{Adapter, Device, Engine, Model, Precision, Regression, Report, Table, adapters};

/// The first adapter. Without one the test's GPU part is skipped aloud, or fails under
/// `SR_REQUIRE_GPU=1`.
pub fn adapter() -> Option<Adapter> {
    let adapter = adapters().into_iter().next();
    if adapter.is_none() {
        assert!(
            std::env::var_os("SR_REQUIRE_GPU").is_none_or(|value| value != "1"),
            "no GPU adapter was found"
        );
        say_skipped("no GPU adapter; `cargo xtask test` provides a software one");
    }
    adapter
}

/// Writes past the harness's capture, so that a passing test shows it.
pub fn say_skipped(reason: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let line = format!("SKIPPED the GPU part of {test}: {reason}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub fn cpu() -> Engine {
    Engine::new().device(Device::Cpu)
}

/// Those of `adapter`. Under `SR_TEST_BRIEF` it is only df64, the one that `auto` may not take.
pub fn precisions(adapter: &Adapter) -> &[Precision] {
    if std::env::var_os("SR_TEST_BRIEF").is_some() {
        &[Precision::Df64]
    } else {
        adapter.precisions()
    }
}

/// The GPU in each of those precisions, and in `auto`.
pub fn gpus() -> Vec<Engine> {
    let Some(adapter) = adapter() else { return Vec::new() };
    let gpu = Engine::new().device(adapter.device());
    precisions(&adapter)
        .iter()
        .map(|&precision| gpu.clone().precision(precision))
        .chain([gpu.clone()])
        .collect()
}

/// The CPU's report, once each of `gpus` has returned the same models, bit for bit.
pub fn fit_on(gpus: &[Engine], regression: &Regression, table: &Table<'_>) -> Report {
    same_on(gpus, |engine| regression.clone().engine(engine).fit(table).unwrap())
}

/// Every model as its file, and then the best one.
pub fn files(report: &Report) -> Vec<String> {
    report.models().iter().chain([report.best()]).map(Model::to_json).collect()
}

/// As [`fit_on`], for any `fit`.
pub fn same_on(gpus: &[Engine], fit: impl Fn(&Engine) -> Report) -> Report {
    let report = fit(&cpu());
    for gpu in gpus {
        let other = fit(gpu);
        assert_eq!(files(&other), files(&report), "{gpu:?}");
        assert!(
            other.subsets_scored() == 0.0 || other.device().starts_with("gpu:"),
            "{gpu:?} ran on {}",
            other.device()
        );
    }
    report
}

pub fn fit_everywhere(regression: &Regression, table: &Table<'_>) -> Report {
    fit_on(&gpus(), regression, table)
}

//! Each fault of a GPU, at each stage.

use std::sync::Arc;

use sr_core::internal::{Batch, Gram, Matrix, Member, Monitor, Settings, Side};
use sr_engine::internal::Operation;
use sr_engine::{
    Device, Engine, ErrorKind, Library, Precision, Regression, Report, Result, Strategy,
};
use sr_gpu::internal::{Fault, Gpu, Rig};

use super::{fit_tiled, good_at, ran_on, with_stand_in};
use crate::backends::{adapter, cpu};
use crate::data::{Design, linear, planted};
use crate::streams::assert_alike;

const FAULTS: [Fault; 5] =
    [Fault::Loss, Fault::OutOfMemory, Fault::SelfTest, Fault::ShortDispatch, Fault::Panic];

/// `stage` runs `kernel`, which fails after so many dispatches. Under `auto` the models then differ
/// from the CPU's by no more than `tolerance`.
fn survives(
    stage: &str,
    operation: Operation,
    kernel: &'static str,
    after: usize,
    tolerance: f64,
    fit: impl Fn(&Engine) -> Result<Report>,
) {
    let (expected, costs) = (fit(&cpu()).unwrap(), good_at(operation));
    if adapter().is_none() {
        return;
    }
    let undisturbed = fit(&with_stand_in(Engine::new(), costs, Rig::default())).unwrap();
    assert!(ran_on(&undisturbed, stage).iter().any(|device| device.starts_with("gpu:")), "{stage}");
    assert_eq!(undisturbed.warnings(), expected.warnings());
    assert_alike(&undisturbed, &expected, tolerance);

    // A lowered kernel has no self-test. The CPU confirms its results instead.
    for fault in FAULTS.into_iter().filter(|&kind| kind != Fault::SelfTest || kernel != "Optimise")
    {
        let rig = Rig { fault: Some((kernel, fault, after)), ..Rig::default() };
        let report = fit(&with_stand_in(Engine::new(), costs, rig))
            .unwrap_or_else(|error| panic!("{fault:?}: {error}"));
        let said =
            report.warnings().iter().filter(|text| text.contains("the CPU took over from a GPU"));
        assert_eq!(said.count(), 1, "{fault:?} in {stage}: {:?}", report.warnings());
        assert_alike(&report, &expected, tolerance);

        let error = fit(&with_stand_in(Engine::new().device(Device::Gpu), costs, rig)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device, "{fault:?} in {stage}: {error}");
    }
}

fn exact_search(engine: &Engine) -> Result<Report> {
    let regression = linear().strategy(Strategy::Exhaustive).max_terms(3).top(5).engine(engine);
    regression.fit(&Design::correlated(1, 60, 90, 0.5, 1).table())
}

#[test]
fn while_forming_the_gram_matrix() {
    survives("gram", Operation::Gram, "Gram", 0, 0.0, exact_search);
}

#[test]
fn in_greedy_steps() {
    survives("forward", Operation::Forward, "Forward", 0, 0.0, exact_search);
}

#[test]
fn in_a_batch() {
    survives("batch", Operation::Batch, "Batch", 1, 0.0, exact_search);
}

#[test]
fn in_a_search() {
    survives("search", Operation::Search, "Search", 0, 0.0, exact_search);
}

#[test]
fn between_passes_over_a_wide_library() {
    let table = Design::correlated(2, 200, 14, 0.2, 3).table();
    let regression = Regression::new("y")
        .library(Library::new().degree(4))
        .strategy(Strategy::Forward)
        .max_terms(4);
    survives("forward", Operation::Correlate, "Correlate", 8, 0.0, |engine| {
        regression.clone().engine(engine).fit(&table)
    });
}

#[test]
fn among_parameters() {
    let table = planted(60, 0.01, |a, b, _| 2.0 * (-0.7 * a).exp() + b);
    let library = Library::new().degree(1).term("exp(-k*a)").param("k", 0.1..=3.0);
    let regression = Regression::new("y").library(library).strategy(Strategy::Forward).max_terms(2);
    survives("optimise", Operation::Optimise, "Optimise", 2, 1e-7, |engine| {
        regression.clone().engine(engine).fit(&table)
    });
}

#[test]
fn in_a_screen() {
    let table = planted(40, 0.01, |a, b, c| a * (b / c).sin());
    let library = Library::new()
        .degree(1)
        .expand(2)
        .functions(["exp", "log", "sin", "cos", "tan", "tanh", "cosh", "cbrt"]);
    let regression = Regression::new("y").library(library).max_terms(1);
    survives("scan", Operation::Scan, "Evaluate", 0, 0.0, |engine| {
        regression.clone().engine(engine).fit(&table)
    });
}

#[test]
fn in_a_tiled_solve() {
    let (table, full) = (
        Design::correlated(3, 1200, 50, 0.5, 9).table(),
        Settings { strategy: Strategy::Full, ..Settings::default() },
    );
    survives("solve", Operation::Gram, "Gram", 1, 1e-10, |engine| {
        fit_tiled(engine, &table, full.clone())
    });
}

#[test]
fn a_lost_second_readback_is_a_fault() {
    let Some(_) = adapter() else { return };
    let rig = Rig { largest_copy: Some(6000), ..Rig::default() };
    let gpu = Gpu::open_rigged(0, Precision::F32, rig).unwrap();
    let screen = gpu.screen(Arc::new(Gram::exact(Matrix::zeros(61, 61))));
    let score = |count| {
        screen.score(
            Batch::Ranked { size: 2, first: 0, count },
            Side::Lower,
            2.0,
            &Monitor::default(),
        )
    };
    assert_eq!(score(300).unwrap().len(), 300);
    assert_eq!(score(1500).unwrap_err().kind(), ErrorKind::Device);
}

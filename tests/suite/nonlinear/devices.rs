//! The GPU's optimiser against the CPU's.

use sr_core::internal::{Devices, Monitor, Recipe, Settings, fit_table};
use sr_cpu::internal::Cpu;
use sr_engine::{Precision, Stage, Strategy};
use sr_gpu::internal::Gpu;

use super::batch::{decay, decays};
use super::selection::{among, reaction};
use super::{assert_close, curve, given, value, written};
use crate::backends::{adapter, gpus};

fn optimised_on(stages: &[Stage], device: &str) -> bool {
    stages.iter().any(|stage| stage.name() == "optimise" && stage.devices()[0].starts_with(device))
}

#[test]
fn a_selection_is_the_same_on_every_device() {
    let weights: Vec<f64> = (0..200).map(|row| 1.0 + f64::from(row % 3)).collect();
    let data = reaction(0.01).with_numbers("w", weights).unwrap();
    let regression = among(2).strategy(Strategy::Forward).weights("w").ridge(1e-3);
    let expected = regression.fit(&data).unwrap();
    for gpu in gpus() {
        let report = regression.clone().engine(&gpu).fit(&data).unwrap();
        assert!(
            report.device().starts_with("gpu:") && !optimised_on(report.stages(), "cpu"),
            "{:?}",
            report.stages()
        );
        assert_eq!((report.warnings(), report.models().len()), (expected.warnings(), 4));
        for (model, expected) in report.models().iter().zip(expected.models()) {
            assert_eq!(model.terms(), expected.terms());
            assert_close(model.rss(), expected.rss(), 1e-5);
        }
    }
}

#[test]
fn a_batch_is_the_same_on_every_device() {
    let (data, lengths, _) = decays(150);
    let expected = decay().fit_batch(&data, &lengths).unwrap();
    for gpu in gpus() {
        let batch = decay().engine(&gpu).fit_batch(&data, &lengths).unwrap();
        assert!(
            optimised_on(batch.stages(), "gpu:") && batch.warnings().is_empty(),
            "{:?}",
            batch.warnings()
        );
        for (model, expected) in batch.models().iter().zip(expected.models()) {
            assert_close(
                value(model.as_ref().unwrap(), "k"),
                value(expected.as_ref().unwrap(), "k"),
                1e-7,
            );
        }
    }
}

#[test]
fn what_is_beyond_a_precisions_range_goes_to_the_cpu_and_the_report_shows_it() {
    let Some(gpu) = gpus().into_iter().next().map(|gpu| gpu.precision(Precision::Df64)) else {
        return;
    };
    let tiny = curve(40, 1.0, 0.0, |x| 1e40 * (-95.0 / (1.0 + 0.1 * x)).exp());
    let report = given(written(&["exp(-E/(1+0.1*x))"], &[("E", 1.0, 200.0)]))
        .engine(&gpu)
        .fit(&tiny)
        .unwrap();
    assert_close(value(report.best(), "E"), 95.0, 1e-10);
    assert!(optimised_on(report.stages(), "gpu:") && optimised_on(report.stages(), "cpu"));

    let huge = curve(40, 1e30, 0.0, |x| x.powf(0.3));
    let report = given(written(&["x^p"], &[("p", 0.1, 2.0)])).engine(&gpu).fit(&huge).unwrap();
    assert_close(value(report.best(), "p"), 0.3, 1e-10);
    assert!(
        report.warnings()[0].contains("beyond the range of this precision")
            && report.device() == "cpu"
    );
}

#[test]
fn a_wrong_kernel_is_noticed_and_never_decides() {
    if adapter().is_none() {
        return;
    }
    let table = curve(50, 4.0, 0.01, |x| (-1.3 * x).exp());
    let recipe = Recipe::new("y", written(&["exp(-k*x)"], &[("k", 0.1, 5.0)]));
    let with_fault = |edit| {
        let backend = &Gpu::open_with_edit(0, Precision::Df64, edit).unwrap();
        let devices = Devices { host: &Cpu::default(), backend, monitor: &Monitor::default() };
        fit_table(
            &table,
            &recipe,
            &Settings { strategy: Strategy::Full, ..Settings::default() },
            devices,
        )
    };
    let report =
        with_fault(|text| text.replace("var row = first;", "var row = first + 1u;")).unwrap();
    assert_close(value(report.best(), "k"), 1.3, 0.03);
    assert!(report.warnings()[0].contains("not accurate enough"), "{:?}", report.warnings());
    let error =
        with_fault(|text| text.replace("twice < params.zero + 2u", "twice < 1u")).unwrap_err();
    assert!(error.to_string().contains("units of work"), "{error}");
}

//! The kernels below the public API: self-tests, planted faults, and ranges that overflow.

use sr_core::internal::{
    Backend, Batch, Devices, Monitor, Projection, Recipe, Screen, Settings, Side, fit_table,
    stored_problem,
};
use sr_cpu::internal::Cpu;
use sr_engine::{ErrorKind, Intercept, Library, Precision, Report, Result, Strategy};
use sr_gpu::internal::Gpu;

use crate::backends::{adapter, precisions, say_skipped};
use crate::data::Design;

fn linear_recipe() -> Recipe {
    Recipe::new("y", Library::new().degree(1))
}

fn screen(design: &Design, backend: &dyn Backend) -> Result<Box<dyn Screen>> {
    let monitor = Monitor::default();
    let settings = Settings { intercept: Intercept::Never, ..Settings::default() };
    let devices = Devices { host: &Cpu::default(), backend, monitor: &monitor };
    let (.., problem) = stored_problem(&design.table(), &linear_recipe(), &settings, devices)?;
    backend.prepare(&Projection::of_all(&problem), &monitor)
}

/// Without pruning, the GPU gets each search as one node.
fn search(
    design: &Design,
    size: usize,
    top: usize,
    pruning: bool,
    backend: &dyn Backend,
) -> Result<Report> {
    let (strategy, intercept) = (Strategy::Exhaustive, Intercept::Never);
    let settings = Settings {
        strategy,
        intercept,
        min_terms: size,
        max_terms: size,
        top,
        pruning,
        ..Settings::default()
    };
    let devices = Devices { host: &Cpu::default(), backend, monitor: &Monitor::default() };
    fit_table(&design.table(), &linear_recipe(), &settings, devices)
}

fn backends() -> Vec<Box<dyn Backend>> {
    let precisions =
        adapter().map_or(Vec::new(), |adapter| [precisions(&adapter), &[Precision::Auto]].concat());
    let gpus = precisions
        .into_iter()
        .map(|precision| Box::new(Gpu::open(0, precision).unwrap()) as Box<dyn Backend>);
    [Cpu::default(), Cpu::default().f64_only()]
        .into_iter()
        .map(|cpu| Box::new(cpu) as Box<dyn Backend>)
        .chain(gpus)
        .collect()
}

#[test]
fn every_kernel_passes_its_self_test() {
    let Some(adapter) = adapter() else { return };
    for &precision in precisions(&adapter) {
        adapter.self_test(precision).unwrap();
    }
}

#[test]
fn double_float_without_its_barrier_is_refused() {
    let Some(adapter) = adapter() else { return };
    if !adapter.driver().contains("Mesa") {
        return say_skipped("only Mesa's compiler is known to need the barrier");
    }
    let gpu =
        Gpu::open_with_edit(0, Precision::Df64, |text| text.replace(" | opaque_zero", "")).unwrap();
    let error = screen(&Design::correlated(1, 20, 5, 0.0, 1), &gpu).err().unwrap();
    assert!(error.to_string().contains("failed its self-test in df64"), "{error}");
}

#[test]
fn a_faulty_kernel_is_an_error_and_never_a_model() {
    type Fault = (fn(String) -> String, &'static str);
    let faults: [Fault; 5] = [
        (|text| text.replace("chunk < range.w;", "chunk + CHUNK < range.w;"), "units of work"),
        (
            |text| text.replace("keep(Record(group,", "_ = (Record(group,"),
            "Search(3) kernel failed its self-test",
        ),
        (
            |text| text.replace("zero_unless(alive, remainder)", "mul(remainder, to_real(1.0001))"),
            "Batch(3) kernel failed its self-test",
        ),
        (
            |text| text.replace("column += THREADS", "column += 2u * THREADS"),
            "Forward kernel failed its self-test",
        ),
        (|text| text + "not WGSL", "Validation Error"),
    ];
    if adapter().is_none() {
        return;
    }
    for (edit, expected) in faults {
        let gpu = Gpu::open_with_edit(0, Precision::F32, edit).unwrap();
        let error = search(&Design::correlated(1, 50, 20, 0.0, 0), 3, 1, false, &gpu).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Device && error.to_string().contains(expected),
            "{error}"
        );
    }
}

#[test]
fn pruning_and_kernels_agree_on_searches_too_large_for_qr() {
    let backends = backends();
    for (columns, size) in [(270, 3), (75, 4), (40, 5), (28, 6), (23, 7), (21, 8)] {
        let design = Design::correlated(size as u64, 300, columns, 0.6, 1);
        let pruned = search(&design, size, 20, true, &Cpu::default()).unwrap();
        for backend in &backends {
            let whole = search(&design, size, 20, false, &**backend).unwrap();
            assert_eq!(
                whole.models(),
                pruned.models(),
                "{size} of {columns} on {}",
                whole.device()
            );
            assert_eq!(whole.subsets_pruned(), 0.0);
        }
    }
}

#[test]
fn large_bounded_nodes_give_the_cpus_models_and_counts() {
    if adapter().is_none() {
        return;
    }
    let gpu = Gpu::open(0, Precision::Auto).unwrap().tuned_as_hardware();
    for (columns, size) in [(150, 4), (110, 5), (70, 6), (45, 7), (36, 8), (34, 11)] {
        let design = Design::correlated(size as u64, 300, columns, 0.6, 2);
        let expected = search(&design, size, 10, true, &Cpu::default()).unwrap();
        let report = search(&design, size, 10, true, &gpu).unwrap();
        assert_eq!(report.models(), expected.models(), "{size} of {columns}");
        let settled = |report: &Report| report.subsets_scored() + report.subsets_pruned();
        assert_eq!(settled(&report), settled(&expected));
        assert!(report.subsets_pruned() > 0.0);
    }
}

/// Columns that differ by 1e-5 are all alike to f32, so every subset survives it.
#[test]
fn a_search_that_overflows_loses_nothing_and_auto_changes_precision() {
    let mut design = Design::correlated(1, 60, 260, 0.0, 0);
    design.columns.iter_mut().flatten().for_each(|value| *value = 1.0 + 1e-5 * *value);
    let expected = search(&design, 3, 3, false, &Cpu::default()).unwrap();
    let search_precisions = |report: &Report| {
        report
            .stages()
            .iter()
            .filter(|stage| stage.name() == "search")
            .map(|stage| stage.precision())
            .collect::<Vec<_>>()
    };
    assert_eq!(search_precisions(&expected), [Precision::F64]);
    let Some(adapter) = adapter() else { return };
    for (precision, used) in [
        (Precision::F32, &[Precision::F32][..]),
        (Precision::Auto, &[Precision::F32, *adapter.precisions().last().unwrap()]),
    ] {
        let report = search(&design, 3, 3, false, &Gpu::open(0, precision).unwrap()).unwrap();
        assert_eq!(report.models(), expected.models());
        assert_eq!(search_precisions(&report), used);
    }
}

#[test]
fn ranks_beyond_32_bits_name_the_same_subsets_and_no_survivor_is_cut_off() {
    let design = Design::correlated(2, 40, 130, 0.0, 0);
    // C(130, 6) is 5,963,412,000, and the batch crosses 2³².
    let batch = Batch::Ranked { size: 6, first: (1 << 32) - 20_000, count: 40_000 };
    let bounds = |backend: &dyn Backend| {
        let mut survivors = screen(&design, backend)
            .unwrap()
            .score(batch, Side::Lower, 2.0, &Monitor::default())
            .unwrap();
        survivors.sort_by_key(|survivor| survivor.index);
        assert!(survivors.iter().map(|survivor| survivor.index).eq(0..40_000));
        survivors.into_iter().map(|survivor| survivor.bound).collect::<Vec<_>>()
    };
    let expected = bounds(&Cpu::default());
    for backend in backends() {
        assert!(
            bounds(&*backend)
                .iter()
                .zip(&expected)
                .all(|(bound, expected)| (bound - expected).abs() < 1e-4)
        );
    }
}

#[test]
fn the_devices_gram_is_the_cpus_over_many_blocks_and_tiles() {
    let design = Design::correlated(3, 700, 400, 0.5, 2);
    let expected = screen(&design, &Cpu::default()).unwrap();
    for backend in backends() {
        let got = screen(&design, &*backend).unwrap();
        let pairs = got.gram().products.values().iter().zip(expected.gram().products.values());
        assert!(pairs.map(|(got, expected)| (got - expected).abs()).all(|error| error < 1e-12));
    }
}

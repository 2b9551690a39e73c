//! The diagonal bound, the tree for all sizes, and gaps, against a search that prunes nothing.

use std::sync::Arc;

use proptest::prelude::{any, proptest};
use sr_core::internal::{
    Devices, Gram, GramSplit, Matrix, Member, Monitor, Recipe, Relaxation, Settings, fit_table,
};
use sr_cpu::internal::Cpu;
use sr_engine::internal::with_devices;
use sr_engine::{
    Criterion, DiagnosticCode, Engine, Intercept, Library, Precision, Prove, Report, Rules, Stage,
    Strategy,
};
use sr_gpu::internal::Gpu;

use crate::backends::{adapter, cpu, fit_on, gpus};
use crate::data::{Design, linear};
use crate::reference::seeded;

fn fit(design: &Design, settings: Settings) -> Report {
    let host = &Cpu::default();
    let devices = Devices { host, backend: host, monitor: &Monitor::default() };
    fit_table(&design.table(), &Recipe::new("y", Library::new().degree(1)), &settings, devices)
        .unwrap()
}

fn rules(kind: usize) -> Rules {
    let none = Rules::new();
    match kind {
        0 => none.force("x1").forbid("x0"),
        1 => none.negative("x0").positive("x4"),
        2 => none.bound("x3", -0.1..=0.1).fix("x2", 0.5),
        3 => none.together(["x0", "x5"]).at_most(1, ["x3", "x6"]),
        4 => none.max_complexity(4),
        5 => none.decreasing("x3"),
        _ => none,
    }
}

/// Returns whether the diagonal bound settled every size without the kernels.
fn check(design: &Design, settings: Settings) -> bool {
    let exact = Settings { strategy: Strategy::Exhaustive, max_terms: 6, ..settings };
    let all = fit(design, Settings { pruning: false, ..exact.clone() });
    let relaxed = fit(design, Settings { relaxes_all: true, ..exact.clone() });
    assert_eq!(relaxed.models(), all.models());

    let chosen = fit(design, Settings { prove: Prove::Best, ..exact.clone() });
    assert_eq!((chosen.best(), chosen.is_conclusive()), (all.best(), all.is_conclusive()));
    let greedy = fit(design, Settings { strategy: Strategy::Forward, ..exact.clone() });
    for report in [&chosen, &greedy, &all].into_iter().filter(|_| exact.ridge == 0.0) {
        for model in report.models() {
            let least = all.best_of_size(model.size()).map_or(model.rss(), |best| best.rss());
            let most = least * (1.0 + report.gap(model).unwrap_or(f64::INFINITY));
            assert!(model.rss() <= most * (1.0 + 1e-6), "{model}: {:?}", report.gap(model));
        }
    }
    relaxed.stages().iter().all(|stage| stage.name() != "search")
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn correlated_columns_under_every_rule(seed in any::<u64>(), sharing in 0.0..0.8, kind in 0..9usize, top in 1..4usize, has_ridge in any::<bool>(), criterion in 0..3usize) {
        let (ridge, criterion) = (if has_ridge { 3.0 } else { 0.0 }, [Criterion::Ebic, Criterion::Aic, Criterion::Aicc][criterion]);
        let settings = Settings { rules: rules(kind), top, ridge, criterion, intercept: Intercept::ALL[seed as usize % 3], ..Settings::default() };
        assert!(check(&Design::correlated(seed, 40, 13, sharing, seed as usize % 5), settings));
    }

    #[test]
    fn ill_conditioned_and_nearly_exact_libraries(seed in any::<u64>(), digits in 1..9, kind in 0..4usize) {
        let (mut design, small) = (Design::correlated(seed, 30, 12, 0.6, 3), 0.1f64.powi(digits));
        match kind {
            0 => design = Design::raw_units(seed, small),
            1 => design = Design::dependent(seed),
            2 => (0..30).for_each(|row| design.columns[1][row] = design.columns[0][row] + small * design.columns[1][row]),
            _ => (0..30).for_each(|row| design.y[row] = design.columns[2][row] - design.columns[7][row] + small * design.y[row]),
        }
        check(&design, Settings::default());
    }
}

#[test]
fn a_ridge_gives_the_bound_more_candidates_than_rows() {
    for seed in 0..5 {
        let design = Design::correlated(seed, 10, 16, 0.5, 2);
        assert!(check(
            &design,
            Settings { ridge: 0.5, intercept: Intercept::Never, ..Settings::default() }
        ));
    }
}

#[test]
fn ten_of_six_hundred_are_proved_alike_on_every_device() {
    let design = Design::correlated(1, 1500, 600, 0.3, 10);
    let ten = linear().intercept(Intercept::Never).min_terms(10).max_terms(10);
    let report = fit_on(&gpus()[..gpus().len().min(1)], &ten, &design.table());
    assert_eq!(report.best().terms(), Vec::from_iter((0..10).map(|at| format!("x{}", 3 * at))));
    assert!(report.best().is_optimal() && report.gap(report.best()) == Some(0.0));
}

#[test]
fn the_choice_among_forty_sizes_needs_few_subsets() {
    let (design, best) =
        (Design::correlated(2, 500, 40, 0.0, 13), linear().engine(&cpu()).prove(Prove::Best));
    let report = best.clone().max_terms(41).fit(&design.table()).unwrap();
    assert!(report.is_conclusive() && report.best().size() == 13 && report.subsets_scored() < 1e4);
    let greedy = best.strategy(Strategy::Forward).fit(&design.table()).unwrap();
    assert!(greedy.diagnostics().iter().any(|found| found.code() == DiagnosticCode::UnusedOption));
    assert!(greedy.gap(greedy.best()).is_some_and(|gap| gap > 0.0));
}

#[test]
fn a_device_brings_relaxations_to_their_minimum() {
    const COUNT: usize = 45;
    let Some(_) = adapter() else { return };
    let entry = |row: usize, column: usize| match column {
        COUNT => (row as f64).sin() / 10.0,
        _ => 0.5_f64.powi(row.abs_diff(column) as i32),
    };
    let gram = Arc::new(Gram::exact(Matrix::from_fn(COUNT + 1, COUNT + 1, entry)));
    let split = GramSplit::trusted(gram.clone(), vec![0.7; COUNT], vec![0.3; COUNT]);
    // With a place for each candidate, the minimum is that of least squares.
    let range = |kept: usize| {
        let mut range = Relaxation::root(kept, kept - kept / 2);
        range.taken = kept / 2;
        range
    };
    let mut ranges = Vec::from_iter((5..=COUNT).map(range));
    let screen = Gpu::open(0, Precision::Auto).unwrap().screen(gram);
    screen.relax(&split, &mut ranges, 0.0, &Monitor::default()).unwrap();
    for Relaxation { shares, .. } in &ranges {
        for row in 0..shares.len() {
            let fitted: f64 = shares
                .iter()
                .map(|share| entry(row, share.candidate as usize) * share.weight)
                .sum();
            assert!((fitted - entry(row, COUNT)).abs() < 1e-3, "{row} of {}", shares.len());
        }
    }
}

#[test]
fn batches_of_relaxations_give_one_proof_on_any_threads_and_device() {
    let table = Design::correlated(4, 300, 120, 0.0, 0).table();
    let fit = |engine: &Engine| {
        let settings = Settings {
            strategy: Strategy::Exhaustive,
            min_terms: 4,
            max_terms: 4,
            relaxes_all: true,
            ..Settings::default()
        };
        let recipe = Recipe::new("y", Library::new().degree(1));
        with_devices(engine, |devices| fit_table(&table, &recipe, &settings, devices)).unwrap()
    };
    let [one, three] = [1, 3].map(|threads| fit(&cpu().threads(threads)));
    assert_eq!((one.models(), one.subsets_scored()), (three.models(), three.subsets_scored()));
    for report in gpus().iter().take(1).map(fit) {
        assert_eq!(report.models(), one.models());
        let on_gpu = |stage: &Stage| {
            stage.name() == "bounds" && stage.devices().iter().any(|name| name != "cpu")
        };
        assert!(report.stages().iter().any(on_gpu));
    }
}

//! The search against QR on every subset.

use fastrand::Rng;
use proptest::prelude::{any, proptest};
use sr_engine::{Engine, Intercept, Regression, Strategy};

use crate::backends::{cpu, fit_everywhere, fit_on, gpus};
use crate::data::{Design, linear, planted};
use crate::reference::{assert_close, least_squares, seeded, subsets, supports};

const TOP: usize = 3;

fn exhaustive(max_terms: usize) -> Regression {
    linear().strategy(Strategy::Exhaustive).max_terms(max_terms)
}

/// Each ranked model must have the objective of that rank among all subsets, to `tolerance`.
fn check(
    gpus: &[Engine],
    design: &Design,
    intercept: Intercept,
    ridge: f64,
    max_terms: usize,
    tolerance: f64,
) {
    let report = fit_on(
        gpus,
        &exhaustive(max_terms).intercept(intercept).ridge(ridge).top(TOP),
        &design.table(),
    );
    let names = [vec!["1".to_owned()], design.names()].concat();
    for size in 1..=max_terms {
        let admissible = |terms: &Vec<String>| match intercept {
            Intercept::Always => terms[0] == "1",
            Intercept::Never => terms[0] != "1",
            _ => true,
        };
        let objective =
            |terms: &Vec<String>| least_squares(design, terms, ridge).map(|fit| fit.objective);
        let mut objectives: Vec<f64> = subsets(&names, size)
            .into_iter()
            .filter(admissible)
            .filter_map(|terms| objective(&terms))
            .collect();
        objectives.sort_by(f64::total_cmp);
        let models: Vec<_> = report.models().iter().filter(|model| model.size() == size).collect();
        assert_eq!(models.len(), TOP.min(objectives.len()));
        for (rank, model) in models.into_iter().enumerate() {
            let reference = least_squares(design, &model.terms(), ridge).unwrap();
            assert!(admissible(&model.terms()));
            assert_close(reference.objective, objectives[rank], tolerance);
            assert_close(model.rss(), reference.rss, tolerance);
            assert_eq!(model.is_optimal(), rank == 0);
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn correlated_columns(seed in any::<u64>(), sharing in 0.0..0.9999, mode in 0..3usize, has_ridge in any::<bool>()) {
        let design = Design::correlated(seed, 30, 13, sharing, seed as usize % 5);
        check(&gpus(), &design, Intercept::ALL[mode], if has_ridge { 3.0 } else { 0.0 }, 6, 1e-9);
    }

    #[test]
    fn ill_conditioned_monomials(seed in any::<u64>(), digits in 1..8, mode in 0..3usize) {
        check(&gpus(), &Design::raw_units(seed, 0.1f64.powi(digits)), Intercept::ALL[mode], 0.0, 5, 1e-5);
    }

    #[test]
    fn exactly_dependent_columns(seed in any::<u64>(), mode in 0..3usize) {
        check(&gpus(), &Design::dependent(seed), Intercept::ALL[mode], 0.0, 6, 1e-9);
    }

    #[test]
    fn more_candidates_than_rows(seed in any::<u64>()) {
        check(&gpus(), &Design::correlated(seed, 8, 16, 0.5, 2), Intercept::Auto, 0.0, 5, 1e-6);
    }

    #[test]
    fn row_order_and_column_scale_change_no_model(seed in any::<u64>(), raw in any::<bool>()) {
        let design = if raw { Design::raw_units(seed, 1e-4) } else { Design::correlated(seed, 300, 25, 0.9, 4) };
        let mut random = Rng::with_seed(seed);
        let mut order: Vec<usize> = (0..design.y.len()).collect();
        random.shuffle(&mut order);
        let mut disturb = |values: &Vec<f64>| {
            let scale = (1.0 + random.f64()) * 10f64.powi(random.i32(-130..130)) * if random.bool() { 1.0 } else { -1.0 };
            order.iter().map(|&row| scale * values[row]).collect()
        };
        let disturbed = Design { y: disturb(&design.y), columns: design.columns.iter().map(disturb).collect() };
        let before = exhaustive(5).top(2).engine(&cpu()).fit(&design.table()).unwrap();
        let after = fit_everywhere(&exhaustive(5).top(2), &disturbed.table());
        assert_eq!(supports(&after), supports(&before));
        assert_eq!(after.best().terms(), before.best().terms());
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn deep_searches_on_the_cpu(seed in any::<u64>(), sharing in 0.0..0.99) {
        check(&[], &Design::correlated(seed, 25, 11, sharing, 3), Intercept::Auto, 0.0, 12, 1e-9);
    }
}

#[test]
fn every_subset_is_scored_or_pruned_once() {
    let design = Design::correlated(1, 200, 60, 0.7, 3);
    let one_size = exhaustive(5).min_terms(5).intercept(Intercept::Never);
    for engine in [cpu()].into_iter().chain(gpus().into_iter().take(1)) {
        let report = one_size.clone().engine(&engine).fit(&design.table()).unwrap();
        // Beyond C(60, 5) are the five forward steps, and whole rounds of 5 × 55 swaps.
        let swaps = report.subsets_scored() + report.subsets_pruned() - 5_461_512.0 - 290.0;
        assert!(swaps > 0.0 && swaps < 3000.0 && swaps % 275.0 == 0.0, "{swaps}");
        assert!(report.subsets_pruned() > report.subsets_scored());
    }
}

#[test]
fn counts_beyond_64_bits_do_not_wrap() {
    let mut design = Design::correlated(2, 400, 120, 0.0, 25);
    design.y.iter_mut().enumerate().for_each(|(row, y)| {
        *y += (0..25).map(|term| 9.0 * design.columns[3 * term][row]).sum::<f64>()
    });
    let report = exhaustive(25)
        .min_terms(25)
        .intercept(Intercept::Never)
        .engine(&cpu())
        .fit(&design.table())
        .unwrap();
    assert!(report.best().is_optimal());
    assert_eq!(
        report.best().terms(),
        (0..25).map(|term| format!("x{}", 3 * term)).collect::<Vec<_>>()
    );
    let all: f64 = (1..=25).map(|i| f64::from(95 + i) / f64::from(i)).product();
    assert!(all > 2f64.powi(64));
    assert_close(report.subsets_pruned(), all, 1e-9);
}

/// Three columns that are useless alone and in pairs, hidden in different tiles of a wide library.
#[test]
fn a_wide_search_finds_what_greedy_steps_cannot() {
    for places in [[3, 140, 299], [256, 257, 258], [0, 1, 255]] {
        let mut design = Design::correlated(5, 150, 300, 0.0, 0);
        let [a, b, c] = places;
        design.columns[c] = (0..150)
            .map(|row| {
                0.01 * design.y[row] + 1e-4 * design.columns[c][row]
                    - design.columns[a][row]
                    - design.columns[b][row]
            })
            .collect();
        let regression = exhaustive(3).intercept(Intercept::Never);
        let hidden = places.map(|place| format!("x{place}"));
        assert_eq!(fit_everywhere(&regression, &design.table()).best().terms(), hidden);
        assert_ne!(
            regression.strategy(Strategy::Forward).fit(&design.table()).unwrap().best().terms(),
            hidden
        );
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    for (rows, columns, size) in [(20_000, 40, 7), (2500, 150, 4)] {
        let design = Design::correlated(3, rows, columns, 0.8, 2);
        let fit = |threads| {
            exhaustive(size).top(4).engine(&cpu().threads(threads)).fit(&design.table()).unwrap()
        };
        let alone = fit(1);
        for threads in [2, 7] {
            assert_eq!(fit(threads).models(), alone.models());
        }
        let reference = least_squares(&design, &alone.best().terms(), 0.0).unwrap();
        assert_close(alone.best().rss(), reference.rss, 1e-11);
    }
}

#[test]
fn nearly_exact_data_is_still_proved() {
    for deviation in [1e-6, 1e-9, 1e-11] {
        let table = planted(200, deviation, |a, b, c| 2.0 + 3.0 * a * c - 0.5 * b * b * b);
        let regression =
            Regression::new("y").library(sr_engine::Library::new().degree(3)).max_terms(6);
        let report = fit_everywhere(&regression, &table);
        assert_eq!(report.best().terms(), ["1", "a*c", "b^3"]);
        assert!(report.models().iter().all(|model| model.is_optimal()));
    }
}

#[test]
fn auto_proves_only_what_fits_its_budget_and_is_the_same_on_any_threads() {
    let design = Design::correlated(4, 250, 200, 0.5, 2);
    let fit = |threads| {
        linear().max_terms(9).engine(&cpu().threads(threads)).fit(&design.table()).unwrap()
    };
    let report = fit(2);
    let proved: Vec<bool> = report.models().iter().map(|model| model.is_optimal()).collect();
    assert_eq!((&proved[..4], &proved[6..]), (&[true; 4][..], &[false; 3][..]));
    assert_eq!(report.best().terms(), ["x0", "x3"]);
    assert_eq!(fit(3).models(), report.models());
}

/// The hidden triple lies at a size that looks hopeless to the criterion until it is searched.
#[test]
fn auto_never_skips_a_size_that_could_win() {
    let mut design = Design::correlated(6, 100, 420, 0.0, 0);
    let hidden =
        |row: usize| [7, 77, 177].iter().map(|&place| design.columns[place][row]).sum::<f64>();
    design.columns[377] = (0..100)
        .map(|row| 0.01 * design.y[row] + 1e-4 * design.columns[377][row] - hidden(row))
        .collect();
    let report = linear().max_terms(4).engine(&cpu()).fit(&design.table()).unwrap();
    assert_eq!(report.best().terms(), ["x7", "x77", "x177", "x377"]);
    assert!(report.best().is_optimal());
}

/// Every triple would need a refit, which would take hours.
#[test]
fn auto_counts_the_refits_of_a_wide_collinear_library() {
    let mut design = Design::correlated(7, 300, 1500, 0.0, 0);
    design.columns.iter_mut().flatten().for_each(|value| *value = 1.0 + 1e-9 * *value);
    let report = linear().max_terms(3).engine(&cpu()).fit(&design.table()).unwrap();
    assert!(!report.best_of_size(3).unwrap().is_optimal() && !report.is_conclusive());
}

#[test]
fn a_size_that_cannot_win_is_ruled_out_without_being_proved() {
    let report = linear()
        .max_terms(5)
        .engine(&cpu())
        .fit(&Design::correlated(8, 2000, 450, 0.0, 1).table())
        .unwrap();
    assert!(report.is_conclusive() && !report.best_of_size(5).unwrap().is_optimal());
}

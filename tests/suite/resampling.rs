//! Cross-validation and the bootstrap.

use std::time::Duration;

use fastrand::Rng;
use sr_engine::{
    Criterion, Library, Narx, Ode, Regression, Report, RowStream, Rules, Split, Strategy,
    read_table,
};

use crate::backends::{cpu, fit_everywhere};
use crate::data::{Design, linear, noise, planted, sample};
use crate::reference::assert_close;

/// Holds each size's score to fits of the tables without each of `folds`.
fn check_by_hand(plain: &Regression, report: &Report, design: &Design, folds: &[Vec<usize>]) {
    let rows = design.y.len();
    let without = |fold: &Vec<usize>| {
        let rest: Vec<usize> = (0..rows).filter(|row| !fold.contains(row)).collect();
        plain.clone().engine(&cpu()).fit(&design.of_rows(&rest).table()).unwrap()
    };
    let fits: Vec<Report> = folds.iter().map(without).collect();
    for model in report.models() {
        let squares = |(fit, fold): (&Report, &Vec<usize>)| {
            let prediction =
                fit.best_of_size(model.size()).unwrap().predict(&design.of_rows(fold).table());
            prediction.unwrap().rmse().unwrap().powi(2) * fold.len() as f64
        };
        let mean = fits.iter().zip(folds).map(squares).sum::<f64>() / rows as f64;
        assert_close(model.cv_rmse().unwrap(), mean.sqrt(), 1e-7);
        assert_close(model.score(), rows as f64 * mean.ln(), 1e-5);
        assert!(report.best().score() <= model.score());
    }
}

fn contiguous(rows: usize, count: usize) -> Vec<Vec<usize>> {
    (0..count).map(|fold| (fold * rows / count..(fold + 1) * rows / count).collect()).collect()
}

#[test]
fn the_search_is_repeated_without_each_fold() {
    let design = Design::correlated(5, 83, 12, 0.7, 3);
    let ruled = linear().rules(Rules::new().force("x1").bound("x0", 0.0..=0.5));
    for plain in [linear(), linear().ridge(5.0), linear().strategy(Strategy::Backward), ruled] {
        let plain = plain.max_terms(6);
        let cv = plain.clone().criterion(Criterion::Cv).split(Split::Contiguous).folds(4);
        check_by_hand(&plain, &fit_everywhere(&cv, &design.table()), &design, &contiguous(83, 4));
    }
    let each = linear().max_terms(3).criterion(Criterion::Cv).folds(83).engine(&cpu());
    check_by_hand(
        &linear().max_terms(3),
        &each.fit(&design.table()).unwrap(),
        &design,
        &contiguous(83, 83),
    );
}

#[test]
fn wide_and_parametric_libraries_are_searched_in_each_fold_too() {
    let design = Design::correlated(6, 90, 22, 0.3, 3);
    let parametric = Library::new().degree(1).term("exp(k*x1)").param("k", 0.1..=1.0);
    for library in [Library::new().degree(3), parametric] {
        let plain = Regression::new("y").library(library).strategy(Strategy::Forward).max_terms(3);
        let cv =
            plain.clone().criterion(Criterion::Cv).split(Split::Contiguous).folds(3).bootstrap(8);
        let report = cv.engine(&cpu()).fit(&design.table()).unwrap();
        check_by_hand(&plain, &report, &design, &contiguous(90, 3));
        assert_eq!(report.stability().unwrap().samples(), 8);
    }
}

#[test]
fn groups_stay_whole() {
    let design = Design::correlated(7, 60, 6, 0.5, 2);
    let labels: Vec<String> = (0..60).map(|row| format!("batch {}", row % 5)).collect();
    let table = design.table().with_categories("batch", &labels).unwrap();
    let cv = linear().max_terms(4).criterion(Criterion::Cv).split_by("Batch").engine(&cpu());
    let report = cv.fit(&table).unwrap();
    assert_eq!(report.candidates(), 7);
    let folds: Vec<Vec<usize>> = (0..5).map(|fold| (fold..60).step_by(5).collect()).collect();
    check_by_hand(&linear().max_terms(4), &report, &design, &folds);
    assert_eq!(
        cv.folds(6).fit(&table).unwrap_err().to_string(),
        "folds: 6 is too many for 5 groups"
    );
}

#[test]
fn noise_gains_nothing_from_a_search_that_saw_it() {
    // Folds of a model that was chosen on all rows would show an error well below the noise's.
    let design = Design::correlated(8, 50, 200, 0.0, 0);
    let cv = linear().strategy(Strategy::Forward).criterion(Criterion::Cv).engine(&cpu());
    let report = cv.fit(&design.table()).unwrap();
    let largest = report.best_of_size(8).unwrap();
    assert!(largest.rss() < 0.35 * 50.0 && largest.cv_rmse().unwrap() > 1.1, "{largest:?}");
}

#[test]
fn the_seed_alone_decides_the_folds_and_samples() {
    let table = Design::correlated(9, 9000, 10, 0.8, 3).table();
    let fit = |seed, threads| {
        let cv = linear().criterion(Criterion::Cv).bootstrap(10).seed(seed);
        let report = cv.engine(&cpu().threads(threads)).fit(&table).unwrap();
        (report.models().to_vec(), report.stability().cloned())
    };
    assert_eq!(fit(1, 1), fit(1, 3));
    assert_ne!(fit(1, 1).0[0].cv_rmse(), fit(2, 1).0[0].cv_rmse());
}

#[test]
fn a_term_that_one_row_spoils_is_in_no_fold() {
    let mut design = Design::correlated(10, 40, 2, 0.0, 0);
    design.columns[0] = (0..40).map(|row| f64::from(39 - row)).collect();
    design.y =
        design.columns[0].iter().zip(&design.y).map(|(x, e)| x.max(0.5).ln() + 0.01 * e).collect();
    let cv = Regression::new("y")
        .library(Library::new().degree(1).term("log(x0)"))
        .criterion(Criterion::Cv);
    let report = cv.engine(&cpu()).fit(&design.table()).unwrap();
    assert!(report.warnings()[0].contains("log(x0) (at row 40)"), "{:?}", report.warnings());
    assert!(report.models().iter().all(|model| model.cv_rmse().unwrap().is_finite()));
}

#[test]
fn an_exact_law_and_extreme_units_are_cross_validated() {
    for unit in [1.0, 1e200, 1e-200] {
        let cv = Regression::new("y").criterion(Criterion::Cv).engine(&cpu());
        let exact = cv.fit(&planted(60, 0.0, |a, b, _| unit * (a * b + a))).unwrap();
        assert_eq!(exact.best().terms(), ["a", "a*b"]);
        assert!(exact.best().cv_rmse().unwrap() < 1e-12 * unit);
        let noisy = cv.fit(&planted(200, 0.1 * unit, |a, b, _| unit * (a * b + a))).unwrap();
        assert_close(noisy.best().cv_rmse().unwrap(), 0.1 * unit, 0.2);
    }
}

#[test]
fn the_bootstrap_tells_stable_terms_from_stand_ins() {
    let (mut design, mut random) = (Design::correlated(11, 200, 8, 0.0, 2), Rng::with_seed(0));
    design.columns[1] = design.columns[0].iter().map(|x| x + 0.02 * noise(&mut random)).collect();
    let report = linear().bootstrap(200).engine(&cpu()).fit(&design.table()).unwrap();
    let stability = report.stability().unwrap();
    let [twin, other] = ["x0", "x1"].map(|term| stability.frequency(term));
    assert_eq!((stability.samples(), stability.terms().next()), (200, Some(("x3", 1.0))));
    assert!(
        twin.min(other) > 0.1 && twin + other >= 1.0 && stability.frequency("x6") < 0.1,
        "{stability:?}"
    );
    assert!(stability.agreement() > 0.1 && stability.agreement() <= twin.max(other));
    assert_eq!(report.models(), linear().engine(&cpu()).fit(&design.table()).unwrap().models());
}

#[test]
fn dynamic_systems_are_resampled_in_runs() {
    let (tank, predators) =
        (read_table(sample("tank.csv")).unwrap(), read_table(sample("predators.csv")).unwrap());
    let narx = Narx::new(["level"]).inputs(["pump"]).max_terms(6).engine(&cpu());
    let cv = narx.clone().criterion(Criterion::Cv).bootstrap(30);
    let [auto, runs, rows] = [Split::Auto, Split::Contiguous, Split::Random]
        .map(|split| cv.clone().split(split).fit(&tank).unwrap());
    assert!(auto.best() == runs.best() && auto.best() != rows.best());
    let (plain, report) = (narx.fit(&tank).unwrap().best(), &auto.equations()[0]);
    let noise = (report.best().rss() / report.rows() as f64).sqrt();
    assert!((noise..1.1 * noise).contains(&report.best().cv_rmse().unwrap()));
    let stability = report.stability().unwrap();
    assert!(
        plain.equations()[0].terms().iter().take(2).all(|term| stability.frequency(term) > 0.8)
    );

    let ode = Ode::new("t").engine(&cpu());
    let (plain, cv) = (
        ode.fit(&predators).unwrap(),
        ode.criterion(Criterion::Cv).folds(5).bootstrap(30).fit(&predators).unwrap(),
    );
    for (plain, cv) in plain.equations().iter().zip(cv.equations()) {
        assert_eq!(cv.best().terms(), plain.best().terms());
        assert!(cv.best().cv_rmse().unwrap() < 2.0 * cv.derivative().unwrap().residual());
        assert!(cv.stability().unwrap().agreement() > 0.9);
    }
}

#[test]
fn what_cannot_be_resampled_says_so() {
    let table = planted(12, 0.1, |a, _, _| a);
    let cv = linear().criterion(Criterion::Cv).engine(&cpu());
    for (regression, expected) in [
        (cv.clone().folds(13), "folds: 13 is too many for 12 rows"),
        (cv.clone().folds(1), "folds: 1 is not between 2 and 1000"),
        (linear().folds(5), "folds: only the criterion cv has folds"),
        (cv.clone().split_by("a").split(Split::Random), "split: random contradicts split-by"),
        (cv.clone().split_by("d"), "split-by: the table has no column \"d\""),
        (
            cv.clone().library(Library::new()).strategy(Strategy::Full).folds(2),
            "without fold 1: strategy: full needs more rows",
        ),
        (linear().calibration(0.01), "calibration: 0.01 of 12 rows leaves none"),
    ] {
        let message = regression.fit(&table).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
    assert_eq!(
        cv.fit_stream(&RowStream::once([Ok(table.clone())])).unwrap_err().setting(),
        Some("criterion")
    );

    let stopped = cv.bootstrap(5).time_limit(Duration::ZERO).fit(&table).unwrap();
    assert!(
        stopped.was_interrupted()
            && stopped.stability().is_none()
            && stopped.criterion() == Criterion::Ebic
    );
    assert!(
        stopped.warnings()[0].contains("ebic chose the size")
            && stopped.warnings()[1].starts_with("5 of 5")
    );
}

#[test]
fn a_fold_without_a_rare_level_does_not_rule_its_size_out() {
    let mut random = Rng::with_seed(1);
    let a: Vec<f64> = (0..30).map(|row| f64::from(row) / 10.0).collect();
    let y: Vec<f64> = (0..30)
        .map(|row| 1.0 + 2.0 * a[row] + 5.0 * f64::from(row == 7) + 0.1 * noise(&mut random))
        .collect();
    let levels: Vec<_> = (0..30).map(|row| if row == 7 { "q" } else { "p" }).collect();
    let data = crate::data::table([("a", a), ("y", y)]).with_categories("g", &levels).unwrap();
    let report = linear().criterion(Criterion::Cv).fit(&data).unwrap();
    assert_eq!(report.best().terms(), ["1", "a", "I(g=q)"]);
}

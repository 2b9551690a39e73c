//! Time limits, cancellation and progress. Each search here would take far longer than the test.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sr_engine::{
    CancelHandle, Criterion, Engine, ErrorKind, Narx, NoiseModel, Regression, Report, Strategy,
};

use crate::backends::{cpu, gpus};
use crate::data::{Design, first_order, linear, table};

fn hopeless(engine: &Engine) -> (Regression, Design) {
    (
        linear().strategy(Strategy::Exhaustive).max_terms(12).engine(engine),
        Design::correlated(1, 200, 300, 0.0, 2),
    )
}

fn engines() -> impl Iterator<Item = Engine> {
    [cpu()].into_iter().chain(gpus().pop())
}

fn assert_cut_short(report: &Report, cause: &str) {
    assert!(
        report.was_interrupted() && report.warnings().iter().any(|warning| warning.contains(cause))
    );
    assert_eq!(report.models().len(), 12);
    assert!(report.models()[7..].iter().all(|model| !model.is_optimal()));
    assert_eq!(report.best_of_size(2).unwrap().terms(), ["x0", "x3"]);
}

#[test]
fn a_time_limit_returns_the_best_so_far_unproved() {
    for engine in engines() {
        let (regression, design) = hopeless(&engine);
        for limit in [Duration::ZERO, Duration::from_millis(500)] {
            assert_cut_short(
                &regression.clone().time_limit(limit).fit(&design.table()).unwrap(),
                "time limit",
            );
        }
    }
}

#[test]
fn progress_foresees_a_hopeless_search_and_a_handle_ends_it() {
    for engine in engines() {
        let (regression, design) = hopeless(&engine);
        let (handle, seen) = (CancelHandle::new(), Arc::new(Mutex::new(None)));
        let (cancel, record) = (handle.clone(), seen.clone());
        let regression = regression.cancel_handle(&handle).on_progress(move |progress| {
            if progress.stage() == "search" {
                *record.lock().unwrap() = Some(progress.clone());
                cancel.cancel();
            }
        });
        assert_cut_short(&regression.fit(&design.table()).unwrap(), "cancelled");
        let progress = seen.lock().unwrap().take().unwrap();
        // The time left extrapolates the time so far, and the first report comes after 0.1 s.
        let seconds_so_far = progress.seconds_left() * progress.fraction();
        assert!(
            seconds_so_far > 0.09 && progress.fraction() < 1e-6 && progress.rate() > 0.0,
            "{progress:?}"
        );
    }
}

#[test]
fn cancelling_before_the_rows_are_read_is_an_error() {
    let handle = CancelHandle::new();
    handle.cancel();
    let error = linear()
        .cancel_handle(&handle)
        .fit(&Design::correlated(1, 50, 3, 0.0, 1).table())
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

/// Cancels at the first report of `stage`. Those come every 0.1 s, so the stage must take longer.
fn cancelled_in(stage: &'static str, regression: Regression) -> Regression {
    let handle = CancelHandle::new();
    regression.cancel_handle(&handle).on_progress(move |progress| {
        if progress.stage() == stage {
            handle.cancel();
        }
    })
}

#[test]
fn a_time_limit_ends_a_pass_or_a_solve_that_would_take_minutes() {
    let table = Design::correlated(1, 20_000, 120, 0.0, 2).table();
    let search = Regression::new("y").engine(&cpu()).time_limit(Duration::ZERO);
    for regression in [
        search.clone().strategy(Strategy::Full),
        search.clone().strategy(Strategy::Lasso),
        search.strategy(Strategy::Exhaustive).criterion(Criterion::Cv).folds(2),
    ] {
        let error = regression.fit(&table).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Cancelled && error.to_string().contains("time limit"),
            "{error}"
        );
    }
}

#[test]
fn folds_that_are_cancelled_leave_the_choice_to_ebic() {
    let regression = linear().criterion(Criterion::Cv).folds(1000).engine(&cpu());
    let report =
        cancelled_in("folds", regression).fit(&Design::correlated(1, 1000, 60, 0.0, 2).table());
    assert_eq!(report.unwrap().criterion(), Criterion::Ebic);
}

#[test]
fn a_time_limit_ends_extended_least_squares() {
    let [u, y] = first_order(&mut fastrand::Rng::with_seed(1), 20_000, 0.5, 0.1);
    let narx = Narx::new(["y"]).els(NoiseModel::new().elag(1..=20).iterations(1000)).engine(&cpu());
    let report =
        narx.time_limit(Duration::from_millis(500)).fit(&table([("u", u), ("y", y)])).unwrap();
    let equation = &report.equations()[0];
    assert!(equation.was_interrupted() && equation.warnings().join("").contains("may bias"));
}

#[test]
fn a_time_limit_ends_the_wait_for_a_worker_that_never_answers() {
    let engine = cpu().workers(2, |_| -> Result<Vec<u8>, String> {
        loop {
            std::thread::park();
        }
    });
    let (regression, design) = hopeless(&engine);
    let report = regression.time_limit(Duration::from_millis(500)).fit(&design.table()).unwrap();
    assert_cut_short(&report, "time limit");
}

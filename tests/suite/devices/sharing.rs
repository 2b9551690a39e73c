//! One search on several devices, and on workers that get it as bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sr_engine::internal::{Rehearsal, rehearsed};
use sr_engine::{Device, Engine, Intercept, Regression, Report, Strategy, Table, adapters};

use super::{SLOW_CPU, ran_on, small_gpu};
use crate::backends::{adapter, cpu};
use crate::data::{Design, linear};

fn searches() -> Vec<(Regression, Table<'static>)> {
    let exhaustive = |size| linear().strategy(Strategy::Exhaustive).max_terms(size).top(7);
    vec![
        (exhaustive(4), Design::correlated(1, 200, 60, 0.5, 1).table()),
        (
            exhaustive(5).intercept(Intercept::Always).ridge(0.5),
            Design::correlated(2, 90, 30, 0.7, 2).table(),
        ),
        (exhaustive(4), Design::dependent(3).table()),
        (exhaustive(4), Design::raw_units(4, 1e-6).table()),
    ]
}

/// The first search's report, once all have given the CPU's models and counted each subset once.
fn same_as_alone(engine: &Engine) -> Report {
    let mut reports = searches().into_iter().map(|(regression, table)| {
        let [alone, shared] =
            [&cpu(), engine].map(|on| regression.clone().engine(on).fit(&table).unwrap());
        assert_eq!(shared.models(), alone.models());
        let subsets = |report: &Report| report.subsets_scored() + report.subsets_pruned();
        assert!((subsets(&shared) / subsets(&alone) - 1.0).abs() < 0.01);
        shared
    });
    let first = reports.next().unwrap();
    reports.for_each(drop);
    first
}

#[test]
fn every_device_of_a_list_takes_ranges() {
    if adapter().is_none() {
        return;
    }
    // Where there are two adapters, they need not be of one driver or precision.
    let last = adapters().len() - 1;
    let gpus = [Device::Gpu, Device::Adapter(last)];
    // The CPU comes second, since beside it the kernels would not be awaited.
    for devices in [gpus.to_vec(), [&[Device::Cpu], &gpus[..]].concat()] {
        let report = same_as_alone(&Engine::new().device(Device::Several(devices.clone())));
        assert_eq!(ran_on(&report, "search").len(), devices.len());
    }
}

#[test]
fn a_gram_matrix_too_large_for_one_buffer_is_formed_in_tiles_from_dealt_rows() {
    if adapter().is_none() {
        return;
    }
    let table = Design::correlated(5, 1300, 700, 0.3, 2).table();
    let regression = linear().strategy(Strategy::Exhaustive).max_terms(2).top(3);
    let engine = Engine::new().device("gpu,cpu".parse().unwrap());
    let engine = rehearsed(engine, Rehearsal { gpus: vec![small_gpu()], ..Rehearsal::default() });
    let report = regression.clone().engine(&engine).fit(&table).unwrap();
    assert_eq!(report.models(), regression.engine(&cpu()).fit(&table).unwrap().models());
    assert_eq!(
        (ran_on(&report, "gram").len(), ran_on(&report, "batch")),
        (2, vec!["cpu".to_owned()])
    );
}

/// `run` gets the number of its call, and the true answer.
fn with_workers(
    run: impl Fn(usize, Vec<u8>) -> Result<Vec<u8>, String> + Send + Sync + 'static,
) -> Engine {
    let calls = Arc::new(AtomicUsize::new(0));
    let engine = cpu().workers(2, move |task| {
        run(calls.fetch_add(1, Ordering::Relaxed), cpu().serve(task).unwrap())
    });
    rehearsed(engine, Rehearsal { cpu: Some(SLOW_CPU), ..Rehearsal::default() })
}

#[test]
fn workers_search_ranges_from_bytes_alone() {
    let report = same_as_alone(&with_workers(|_, answer| Ok(answer)));
    assert!(ran_on(&report, "search").contains(&"worker".to_owned()));
    assert!(!report.warnings().concat().contains("worker"));
}

#[test]
fn the_range_of_a_worker_that_fails_or_garbles_is_done_again() {
    type Spoil = fn(Vec<u8>) -> Result<Vec<u8>, String>;
    let faults: [(Spoil, &str); 3] = [
        (|_| Err("it was killed".to_owned()), "it was killed"),
        (|answer| Ok(answer[..answer.len() - 1].to_vec()), "damaged or cut short"),
        (|answer| Ok([b"sr 0.0.1", &answer[8..]].concat()), "expected bytes that begin with"),
    ];
    for (spoil, complaint) in faults {
        let report =
            same_as_alone(&with_workers(
                move |call, answer| if call % 2 == 0 { spoil(answer) } else { Ok(answer) },
            ));
        assert!(report.warnings().concat().contains(complaint), "{:?}", report.warnings());
    }
    let first = std::sync::OnceLock::new();
    let report =
        same_as_alone(&with_workers(move |_, answer| Ok(first.get_or_init(|| answer).clone())));
    assert!(report.warnings().concat().contains("belongs to another task"));
    assert!(cpu().serve(b"no task").is_err());
}

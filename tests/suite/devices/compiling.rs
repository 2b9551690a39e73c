//! Fits that end before a slow compiler does.

use std::time::Duration;

use sr_engine::internal::{Costs, Operation, Rehearsal, StandIn, rehearsed};
use sr_engine::{CancelHandle, Device, Engine, ErrorKind, Regression, Report, Strategy};
use sr_gpu::internal::Rig;

use super::{good_at, with_stand_in};
use crate::backends::{adapter, cpu, files};
use crate::data::{Design, linear};

fn slow_compiler() -> Rig {
    Rig { compile_delay: Duration::from_secs(20), ..Rig::default() }
}

fn exact(engine: &Engine) -> Regression {
    linear().strategy(Strategy::Exhaustive).max_terms(3).engine(engine)
}

fn stayed_on_the_cpu(report: &Report) -> bool {
    report.stages().iter().all(|stage| stage.devices() == ["cpu"])
}

#[test]
fn the_cpu_goes_on_meanwhile() {
    let table = Design::correlated(1, 60, 90, 0.5, 1).table();
    let expected = exact(&cpu()).fit(&table).unwrap();
    for operation in
        [Operation::Gram, Operation::Search].into_iter().filter(|_| adapter().is_some())
    {
        // The CPU is believed to need about a second.
        let faster = |costs: Costs| Costs { rates: costs.rates.map(|rate| 300.0 * rate), ..costs };
        let gpus =
            vec![StandIn { adapter: 0, costs: faster(good_at(operation)), rig: slow_compiler() }];
        let rehearsal = Rehearsal { cpu: Some(faster(super::SLOW_CPU)), gpus, grid_height: None };
        let report =
            exact(&rehearsed(Engine::new().threads(1), rehearsal.clone())).fit(&table).unwrap();
        assert!(stayed_on_the_cpu(&report), "{operation:?}");
        assert_eq!((files(&report), report.warnings()), (files(&expected), expected.warnings()));

        let gpus = vec![StandIn { rig: Rig::default(), ..rehearsal.gpus[0] }];
        let ready = rehearsed(Engine::new().threads(1), Rehearsal { gpus, ..rehearsal });
        assert!(!stayed_on_the_cpu(&exact(&ready).fit(&table).unwrap()), "{operation:?}");
    }
}

#[test]
fn a_named_gpu_is_not_awaited_past_a_stop() {
    let Some(_) = adapter() else { return };
    let table = Design::correlated(1, 60, 90, 0.5, 1).table();
    let regression =
        exact(&with_stand_in(Engine::new().device(Device::Gpu), Costs::SOFTWARE, slow_compiler()));
    let report = regression.clone().time_limit(Duration::from_secs(1)).fit(&table).unwrap();
    assert!(report.was_interrupted() && stayed_on_the_cpu(&report));

    let handle = CancelHandle::new();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(500));
            handle.cancel();
        });
        regression.cancel_handle(&handle).fit(&table)
    });
    match outcome {
        Ok(report) => assert!(report.was_interrupted() && stayed_on_the_cpu(&report)),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Cancelled),
    }
}

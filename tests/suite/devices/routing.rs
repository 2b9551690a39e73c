//! What `auto` chooses, under tables of costs.

use sr_engine::internal::{Costs, Demand, Operation, Rehearsal, StandIn, State, rehearsed};
use sr_engine::{Device, Engine, Report, Strategy};
use sr_gpu::internal::Rig;

use super::{SLOW_CPU, ran_on};
use crate::backends::adapter;
use crate::data::{Design, linear};

const COLD: State = State { is_open: false, is_compiled: false, is_resident: false };
const READY: State = State { is_open: true, is_compiled: true, is_resident: true };

/// Whether a GPU takes a call that `threads` cores would need so many `seconds` for.
fn takes(gpu: &Costs, state: State, operation: Operation, threads: usize, seconds: f64) -> bool {
    let work = seconds * threads as f64 * Costs::CPU.rates[operation as usize];
    let demand = Demand { parts: 64.0, resident_bytes: 3e8, ..Demand::new(operation, work) };
    let (cpu, on_gpu) = (Costs::CPU.on_cpu(&demand, threads).total(), gpu.on_gpu(&demand, state));
    if operation == Operation::Search { on_gpu.helps(cpu, 0.0) } else { on_gpu.beats(cpu, 0.0) }
}

#[test]
fn each_crossover_lies_where_the_costs_put_it() {
    use Operation::*;
    // The rates of the H200 in the manual's benchmark, beside the defaults.
    let mut h200 = Costs::DISCRETE;
    h200.rates[Search as usize] = 1.7e12;
    let (discrete, integrated, uploads) =
        (Costs::DISCRETE, Costs::INTEGRATED, State { is_resident: false, ..READY });
    // The CPU's seconds on either side of the crossover.
    let crossovers = [
        (h200, COLD, (Search, 16), 0.7, 2.0),
        (h200, READY, (Search, 16), 1e-4, 1e-3),
        (discrete, COLD, (Search, 2), 0.7, 2.0),
        (discrete, COLD, (Gram, 2), 1.0, 3.0),
        (discrete, READY, (Batch, 2), 1e-4, 1e-3),
        (discrete, uploads, (Batch, 2), 0.1, 0.4),
        (discrete, COLD, (Correlate, 2), 1.0, 2.0),
        (discrete, COLD, (Optimise, 2), 1.0, 3.0),
        (integrated, COLD, (Search, 2), 0.7, 2.0),
        (integrated, READY, (Batch, 2), 5e-4, 5e-3),
    ];
    for (gpu, state, (operation, threads), below, above) in crossovers {
        let takes = |seconds| takes(&gpu, state, operation, threads, seconds);
        assert!(!takes(below) && takes(above), "{operation:?} {threads} {state:?}");
    }
    // A few starts on many rows leave a GPU idle.
    let few = Demand { threads: 60.0, parts: 60.0, ..Demand::new(Optimise, 1e13) };
    assert!(!h200.on_gpu(&few, READY).beats(Costs::CPU.on_cpu(&few, 2).total(), 0.0));
    // No amount of work repays a slower device.
    for (gpu, operation, threads) in [
        (integrated, Search, 16),
        (integrated, Gram, 2),
        (integrated, Optimise, 2),
        (discrete, Forward, 1),
    ] {
        assert!(!takes(&gpu, READY, operation, threads, 1e4), "{operation:?} {threads}");
    }
}

fn search(engine: &Engine) -> Report {
    let regression =
        linear().strategy(Strategy::Exhaustive).max_terms(3).engine(&engine.clone().explain(true));
    regression.fit(&Design::correlated(1, 60, 200, 0.0, 0).table()).unwrap()
}

#[test]
fn a_fit_follows_the_costs_and_explains_itself() {
    let scaled =
        |costs: Costs, by: f64| Costs { rates: costs.rates.map(|rate| rate * by), ..costs };
    let on = |gpu: Option<Costs>, speed: f64| {
        let gpus = gpu.map(|costs| StandIn {
            adapter: 0,
            costs: scaled(costs, speed),
            rig: Rig::default(),
        });
        let rehearsal = Rehearsal {
            cpu: Some(scaled(Costs::CPU, speed)),
            gpus: gpus.into_iter().collect(),
            grid_height: None,
        };
        search(&rehearsed(Engine::new().threads(2), rehearsal))
    };
    let uses_gpu = |report: &Report| ran_on(report, "search").iter().any(|device| device != "cpu");
    // Slowing every device down stands for a larger search.
    let alone = on(None, 1e-6);
    assert!(
        !uses_gpu(&alone) && alone.choices().iter().all(|choice| choice.alternative().is_none())
    );
    let searched = alone.choices().iter().find(|choice| choice.size() == Some(3)).unwrap();
    assert!(searched.predicted_seconds() > 10.0 && searched.measured_seconds() > 0.0);
    if adapter().is_none() {
        return;
    }
    for (gpu, speed, is_used) in [
        (Costs::DISCRETE, 1.0, false),
        (Costs::DISCRETE, 1e-6, true),
        (Costs::INTEGRATED, 1.0, false),
        (Costs::SOFTWARE, 1e-6, false),
    ] {
        let report = on(Some(gpu), speed);
        assert_eq!(
            (uses_gpu(&report), report.models()),
            (is_used, alone.models()),
            "{gpu:?} {speed}"
        );
        let searched = report.choices().iter().find(|choice| choice.size() == Some(3)).unwrap();
        if let Some(other) = searched.alternative_seconds() {
            assert!(
                searched.predicted_seconds() < other
                    && (searched.alternative() == Some("cpu")) == is_used
            );
        }
    }
}

#[test]
fn a_gpu_is_started_once_the_calls_that_it_missed_would_have_paid_for_that() {
    if adapter().is_none() {
        return;
    }
    // Each batch takes this CPU about a second, and the GPU ten to start.
    let costs = Costs { start: 10.0, ..Costs::DISCRETE };
    let cpu = Costs {
        rates: Operation::ALL
            .map(|operation| if operation == Operation::Batch { SLOW_CPU.rates[0] } else { 1e12 }),
        ..Costs::CPU
    };
    let gpus = vec![StandIn { adapter: 0, costs, rig: Rig::default() }];
    let engine = rehearsed(
        Engine::new().explain(true),
        Rehearsal { cpu: Some(cpu), gpus, grid_height: None },
    );
    let table = Design::correlated(1, 60, 40, 0.0, 0).table();
    let regression = linear().engine(&engine).max_terms(2).strategy(Strategy::Exhaustive);
    let report = regression.fit(&table).unwrap();
    let batches = report.choices().iter().filter(|choice| choice.stage() == "batch");
    assert_eq!(
        batches.map(|choice| choice.devices() == ["cpu"]).collect::<Vec<_>>(),
        [true, false]
    );
    let (cold, call) = (costs.on_gpu(&Demand::new(Operation::Batch, 1e3), COLD), 1.0);
    assert!(!cold.beats(call, 5.0) && cold.beats(call, 10.0));
}

#[test]
fn lists_of_devices_are_read_and_checked() {
    use Device::*;
    for (text, devices) in [
        ("gpu:0,1", vec![Adapter(0), Adapter(1)]),
        ("cpu, gpu", vec![Cpu, Gpu]),
        ("gpu:2,2,cpu", vec![Adapter(2), Adapter(2), Cpu]),
    ] {
        let device: Device = text.parse().unwrap();
        assert_eq!(
            (device.to_string().parse().as_ref().ok(), &device),
            (Some(&device), &Several(devices))
        );
    }
    for text in ["1", "cpu,1", "cpu,cpu", "auto,gpu", "gpu:", "gpu:0,", ""] {
        assert_eq!(text.parse::<Device>().unwrap_err().setting(), Some("device"), "{text}");
    }
    let table = Design::correlated(1, 9, 2, 0.0, 0).table();
    for device in [Several(Vec::new()), Several(vec![Cpu, Adapter(99)])] {
        assert!(linear().engine(&Engine::new().device(device)).fit(&table).is_err());
    }
}

//! Threads, workers and GPUs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sr_core::internal::{Backend, Monitor};
use sr_engine::{DiagnosticCode, Engine, Precision};
use sr_forms::internal::{Program, known_fits};
use sr_gpu::internal::Gpu;

use super::{BRIEF, codes, curve, discovery, saturation};
use crate::backends::{adapter, cpu, files, gpus};

#[test]
fn a_seed_gives_one_result_on_any_number_of_threads() {
    let fit = |threads, seed| {
        let regression = discovery().effort(BRIEF).seed(seed).engine(&cpu().threads(threads));
        let report = regression.fit(&saturation()).unwrap();
        (files(&report), report.subsets_scored())
    };
    let alone = fit(1, 0);
    assert_eq!(fit(5, 0), alone);
    assert_ne!(fit(1, 1).1, alone.1);
}

#[test]
fn workers_search_further_islands_with_the_same_result() {
    let (data, tasks) =
        (curve(40, [0.05, 12.0], 0.01, |x| x / (1.9 + x)), Arc::new(AtomicUsize::new(0)));
    let fit = |engine: Engine| discovery().effort(1.05).engine(&engine).fit(&data).unwrap();
    let counter = tasks.clone();
    let workers = cpu().workers(2, move |task| {
        counter.fetch_add(1, Ordering::Relaxed);
        cpu().serve(task)
    });
    discovery().effort(BRIEF).engine(&workers).fit(&data).unwrap();
    let for_seeds = tasks.swap(0, Ordering::Relaxed);
    let spread = fit(workers);
    // Here the task is done again in this process.
    let failed = fit(cpu().workers(2, |_| Ok::<_, sr_engine::Error>(vec![0; 40])));
    assert_eq!(tasks.load(Ordering::Relaxed), for_seeds + 1);
    assert_eq!(
        (files(&spread), spread.subsets_scored()),
        (files(&failed), failed.subsets_scored())
    );
    let fell_back = |report| codes(report).contains(&DiagnosticCode::DeviceFallback);
    assert!(fell_back(&failed) && !fell_back(&spread));
}

#[test]
fn a_gpu_finds_the_same_laws() {
    let Some(gpu) = gpus().pop() else { return };
    type Case = (fn(f64) -> f64, &'static str);
    let cases: [Case; 2] = [
        (|x| 7.3 * x / (1.9 + x), "y = 7.3*x/(x+1.9)"),
        (|x| 8.2 + 67.0 * (-0.9 * x).exp(), "y = 8.2 + 67*exp(-0.9*x)"),
    ];
    for (law, expected) in cases {
        let report =
            discovery().effort(BRIEF).engine(&gpu).fit(&curve(64, [0.1, 6.0], 0.0, law)).unwrap();
        assert_eq!(report.best().to_string(), expected);
        let stage = report.stages().iter().find(|stage| stage.name() == "forms").unwrap();
        assert!(stage.devices().iter().all(|device| device.starts_with("gpu:")));
    }
}

#[test]
fn a_gpu_fits_thousands_of_forms_in_one_batch() {
    let Some(_) = adapter() else { return };
    let (samples, cases) = known_fits();
    let batch = || cases.iter().cycle().take(2000);
    let mut programs: Vec<Program> = batch().map(|(program, _)| program.clone()).collect();
    let fitter = Gpu::open(0, Precision::F32).unwrap().form_fitter(samples.into()).unwrap();
    fitter.fit(&mut programs, &Monitor::default()).unwrap();
    for (program, (_, truth)) in programs.iter().zip(batch()) {
        let is_close = |(found, truth): (&f64, &f64)| (found / truth - 1.0).abs() < 0.02;
        assert!(program.unknowns.iter().zip(truth).all(is_close), "{program:?}");
    }
}

//! Second order, dead time, and the start of a run.

use super::*;
use crate::ode_data::*;
use crate::reference::assert_close;

fn positions(mut recording: Recording) -> Recording {
    recording.0.retain(|(name, _)| *name != "y");
    recording
}

#[test]
fn second_order_needs_only_noisy_positions() {
    let recording = positions(VAN_DER_POL.record(VAN_DER_POL.even(1000))).noisy(0.005, 1);
    let system = recording.fit(&cubic().order(2)).best();
    let model = system.equation("x_dot").unwrap();
    assert_eq!(model.terms(), ["x", "x_dot", "x^2*x_dot"]);
    (0..3).for_each(|at| assert_close(model.coefficients()[at], [-1.0, 2.0, -2.0][at], 0.03));
    assert!(
        system.simulate(&recording.table()).unwrap().output("x").unwrap().rrse().unwrap() < 0.1
    );
}

#[test]
fn a_dead_time_between_samples_is_found_though_the_library_is_large_and_curved() {
    let duffing =
        Plant { field: |s, u| vec![s[1], u - 2.0 * s[0] - 0.3 * s[1] - s[0].powi(3)], ..DRIVEN };
    let (force, times) = (|time: f64| (0.7 * time).sin() + (1.9 * time).sin(), duffing.even(800));
    let mut recording =
        positions(duffing.drive(times.clone(), |_, time| force(time - 0.63))).noisy(0.003, 2);
    *recording.column("u") = times.into_iter().map(force).collect();
    let system = recording.fit(&cubic().order(2).delay("u", 0.0..=2.0)).best();
    assert_close(system.delay("u"), 0.63, 0.01);
    assert_eq!(system.equation("x_dot").unwrap().terms(), ["x", "x_dot", "u", "x^3"]);
}

#[test]
fn a_column_may_both_part_the_runs_and_drive_them() {
    let heated = Plant { field: |s, u| vec![u - 0.5 * s[0]], ..DECAY };
    let runs = [1.0, 2.0, 4.0].map(|level| heated.drive(heated.even(60), move |_, _| level));
    let mut joined = Recording::joined(&runs);
    joined.0.pop();
    let truth = Plant { truth: &[&[("x", -0.5), ("u", 1.0)]], ..heated };
    truth.found_in(&joined.fit(&cubic().run("u").inputs(["u"])), 1e-8);
}

#[test]
fn a_fitted_start_forgives_a_wrong_first_row() {
    let clean = LOTKA_VOLTERRA.record(LOTKA_VOLTERRA.even(300));
    let (system, spoilt) = (clean.fit(&cubic()).best(), clean.with("x", 0..1, 11.0));
    let error =
        |table: &Table<'_>| system.simulate(table).unwrap().output("y").unwrap().rrse().unwrap();
    assert!(error(&system.fit_initial(&spoilt.table()).unwrap()) < 0.02 * error(&spoilt.table()));
}

#[test]
fn a_wrong_order_or_dead_time_is_refused_by_its_setting() {
    let recording = DRIVEN.drive(DRIVEN.even(100), swell);
    for (ode, setting) in [
        (cubic().order(3), "order"),
        (cubic().order(2).derivative(sr_engine::Differentiation::Local), "derivative"),
        (cubic().delay("u", -1.0..=1.0), "delay"),
        (cubic().delay("u", 0.0..=100.0), "delay"),
        (cubic().delay("t", 0.0..=1.0), "delay"),
    ] {
        assert_eq!(ode.fit(&recording.table()).unwrap_err().setting(), Some(setting));
    }
}

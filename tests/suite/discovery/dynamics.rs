//! Discovery in differential and difference equations.

use fastrand::Rng;
use sr_engine::{Narx, Ode, System};

use super::{BRIEF, forms, skeleton};
use crate::backends::cpu;
use crate::data::{table, uniform};
use crate::ode_data::{LOTKA_VOLTERRA, Plant, ROSSLER, VAN_DER_POL};

const PENDULUM: Plant = Plant {
    field: |s, _| vec![s[1], -2.4 * s[0].sin() - 0.15 * s[1]],
    start: &[2.8, 0.0],
    truth: &[],
    length: 20.0,
};

fn ode() -> Ode {
    Ode::new("t").library(forms()).effort(2.0 * BRIEF).engine(&cpu())
}

#[test]
fn a_pendulum_is_found_with_and_without_noise_and_runs() {
    let clean = PENDULUM.record(PENDULUM.even(800));
    for recording in [clean.clone(), clean.clone().noisy(0.01, 1)] {
        let report = recording.fit(&ode());
        let system = System::from_json(&report.best().to_json()).unwrap();
        assert_eq!(system.equations()[0].terms(), ["y"], "{system}");
        assert_eq!(system.equations()[1].terms(), ["y", "sin(x)"], "{system}");
        let run = system.simulate(&clean.table()).unwrap();
        assert!(run.outputs().all(|(_, state)| state.rrse().unwrap() < 0.05), "{system}");
    }
}

#[test]
fn polynomial_systems_keep_their_terms() {
    for plant in [LOTKA_VOLTERRA, VAN_DER_POL] {
        for share in [0.0, 0.01] {
            let report = plant.record(plant.even(1000)).noisy(share, 2).fit(&ode());
            for (model, truth) in report.best().equations().iter().zip(plant.truth) {
                let states = table([("x", vec![0.7, 3.0, 1.5]), ("y", vec![1.1, 0.4, 2.0])]);
                let constants = model.size() + model.parameters().len();
                assert!(
                    constants <= truth.len() && !model.to_string().contains(['e', 's']),
                    "{model}"
                );
                let found = model.predict(&states).unwrap();
                let state = usize::from(model.target() == "y");
                for (point, value) in
                    [[0.7, 1.1], [3.0, 0.4], [1.5, 2.0]].iter().zip(found.values())
                {
                    assert!(
                        (value / (plant.field)(point, 0.0)[state] - 1.0).abs() < 0.05,
                        "{model}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_term_that_only_silences_noise_is_no_gain() {
    // Between its spikes z is all noise, and under this noise abs(z) passes less of it on.
    let report = ROSSLER.record(ROSSLER.even(600)).noisy(0.01, 11).fit(&ode());
    assert_eq!(report.best().equations()[2].terms(), ["1", "z", "x*z"]);
}

#[test]
fn a_saturating_actuator_is_found_in_a_difference_equation() {
    let (u, mut y) = (uniform(&mut Rng::with_seed(4), 300, -2.0, 2.0), vec![0.0; 300]);
    (1..300).for_each(|t| y[t] = 0.7 * y[t - 1] + 1.3 * (1.8 * u[t - 1]).tanh());
    let narx = Narx::new(["y"]).library(forms()).engine(&cpu());
    let report = narx.fit(&table([("u", u), ("y", y)])).unwrap();
    assert_eq!(skeleton(&report.best().equations()[0]), "y[t] = #*y[t-1] + #*tanh(#*u[t-1])");
}

#[test]
fn validation_runs_each_law_of_the_ladder() {
    let record = |seed: u64| {
        let mut random = Rng::with_seed(seed);
        let (u, mut y) = (uniform(&mut random, 200, -2.0, 2.0), vec![0.0; 200]);
        let noise = uniform(&mut random, 200, -0.01, 0.01);
        (1..200).for_each(|t| y[t] = 0.7 * y[t - 1] + 1.3 * (1.8 * u[t - 1]).tanh() + noise[t]);
        table([("u", u), ("y", y)])
    };
    let narx = Narx::new(["y"]).library(forms()).effort(BRIEF).engine(&cpu());
    let report = narx.fit_validated(&record(4), &record(5)).unwrap();
    let (fit, models) = (&report.equations()[0], report.equations()[0].models());
    assert!(models.windows(2).any(|pair| pair[0].size() == pair[1].size()));
    for model in models {
        assert!(model.validation_rrse() >= fit.best().validation_rrse(), "{model}");
    }
}

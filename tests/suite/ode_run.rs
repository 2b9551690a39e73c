//! Integrating differential equations, against closed forms.

use sr_engine::{Format, Simulation, System, TableReader};

use crate::data::table;
use crate::ode_data::*;

/// A model file with one equation, dx/dt = Σ coefficient·term.
fn system(terms: &[(&str, f64)]) -> System {
    let fitted = DECAY.record(DECAY.even(50)).fit(&cubic()).best();
    let mut file: serde_json::Value = serde_json::from_str(&fitted.to_json()).unwrap();
    let equation = &mut file["equations"][0];
    equation["terms"] = terms.iter().map(|term| term.0).collect();
    equation["coefficients"] = terms.iter().map(|term| term.1).collect();
    equation["std_errors"] = terms.iter().map(|_| 0.0).collect();
    (equation["uncertainty"], equation["ranges"]) = (().into(), serde_json::json!({}));
    equation["columns"] = ["x", "u", "t"].as_slice().into();
    file["inputs"] = ["u"].as_slice().into();
    System::from_json(&file.to_string()).unwrap()
}

/// A run that is given only the first value of x.
fn run(terms: &[(&str, f64)], start: f64, times: &[f64], input: impl Fn(f64) -> f64) -> Simulation {
    let mut x = vec![f64::NAN; times.len()];
    x[0] = start;
    let u = times.iter().map(|&time| input(time)).collect();
    system(terms).simulate(&table([("t", times.to_vec()), ("x", x), ("u", u)])).unwrap()
}

fn values(simulation: &Simulation) -> &[f64] {
    simulation.output("x").unwrap().values()
}

#[track_caller]
fn follows(simulation: &Simulation, times: &[f64], exact: impl Fn(f64) -> f64) {
    assert_eq!((values(simulation).len(), simulation.diverged_at()), (times.len(), None));
    for (value, &time) in values(simulation).iter().zip(times) {
        assert!((value - exact(time)).abs() <= 1e-8 * exact(time).abs(), "{value} at {time}");
    }
}

#[test]
fn runs_follow_closed_forms_however_far_apart_the_rows() {
    let times = [0.0, 1e-3, 0.5, 0.6, 3.0, 12.0];
    let free = |terms: &[(&str, f64)], start| run(terms, start, &times, |_| 0.0);
    for size in [1e-30, 1.0, 1e30] {
        follows(&free(&[("x", -0.7)], size), &times, |t| size * (-0.7 * t).exp());
    }
    follows(&free(&[("x", 1.0), ("x^2", -1.0)], 0.1), &times, |t| 1.0 / (1.0 + 9.0 * (-t).exp()));
    follows(&free(&[("x*cos(t)", 1.0)], 1.0), &times, |t| t.sin().exp());
    follows(&free(&[("x", -1.0)], 0.0), &times, |_| 0.0);
}

#[test]
fn smooth_inputs_are_interpolated_and_steps_are_held() {
    let times = [0.0, 0.3, 1.0, 1.2, 2.0, 3.5, 4.0, 5.0];
    follows(&run(&[("u", 4.0)], 1.0, &times, |t| t.powi(3)), &times, |t| 1.0 + t.powi(4));
    let step = run(&[("x", -1.0), ("u", 1.0)], 0.0, &times, |t| f64::from(t >= 1.2));
    follows(&step, &times, |t| (1.0 - (1.2 - t).exp()).max(0.0));
    assert!(step.warnings()[0].contains("moves in steps"));
}

#[test]
fn stiff_equations_and_dry_friction_run() {
    let times = [0.0, 0.5, 0.9, 1.5, 2.0, 40.0];
    let check = |terms: &[(&str, f64)], exact: fn(f64) -> f64| {
        let simulation = run(terms, 1.0, &times, |_| 0.0);
        for (value, time) in values(&simulation).iter().zip(times) {
            assert!((value - exact(time)).abs() < 2e-6, "{terms:?}: {value} at {time}");
        }
    };
    check(&[("x", -1e9), ("cos(t)", 1e9)], f64::cos);
    check(&[("x", -0.5), ("sign(x)", -0.5)], |t| (2.0 * (-0.5 * t).exp() - 1.0).max(0.0));
}

#[test]
fn a_run_that_diverges_or_is_too_fast_names_its_row() {
    let times = [0.0, 0.5, 0.9, 1.5, 2.0];
    for (terms, row, said) in [
        (&[("x^2", 1.0)][..], 3, "diverged at row 4"),
        (&[("1", -1.5), ("log(x)", 1e-3)], 2, "diverged at row 3"),
        (&[("cos(1000000000*t)", 1e9)], 1, "gave up at row 2"),
    ] {
        let simulation = run(terms, 1.0, &times, |_| 0.0);
        assert_eq!(simulation.diverged_at(), Some(row), "{terms:?}");
        assert!(
            simulation.warnings().last().unwrap().contains(said),
            "{:?}",
            simulation.warnings()
        );
        assert_eq!(values(&simulation).iter().position(|value| value.is_nan()), Some(row));
    }
}

#[test]
fn predictions_start_afresh_from_measurements() {
    let data =
        table([("t", vec![0.0, 1.0, 2.0, 3.0, 4.0]), ("x", vec![10.0, 20.0, 30.0, 40.0, 50.0])]);
    for (steps, expected) in
        [(1, [10.0, 11.0, 21.0, 31.0, 41.0]), (3, [10.0, 11.0, 12.0, 13.0, 41.0])]
    {
        let simulation = system(&[("1", 1.0)]).predict(&data, steps).unwrap();
        assert!(values(&simulation).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12));
    }
}

#[test]
fn a_run_needs_rising_times_and_its_initial_values() {
    for (t, x, expected) in [
        (
            vec![0.0, 1.0],
            vec![f64::NAN, 1.0],
            "row 1, column \"x\": the run needs this initial value",
        ),
        (vec![1.0, 0.0], vec![1.0, 1.0], "row 2, column \"t\": the time 0 is earlier"),
        (vec![0.0], vec![1.0], "too few rows"),
    ] {
        let error = system(&[("x", -1.0)]).simulate(&table([("t", t), ("x", x)])).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_saved_system_reproduces_each_recording() {
    let part = |start| Plant { start, ..DRIVEN }.drive(DRIVEN.even(600), levels(20));
    let recording = Recording::joined(&[part(&[1.0, 0.0]), part(&[-2.0, 3.0])]);
    let system = recording.fit(&cubic().hold(["u"]).run("run")).best();
    let loaded = System::from_json(&system.to_json()).unwrap();
    assert_eq!(loaded, system);
    assert_eq!(format!("{loaded:.4}"), "dx/dt = 1*y\ndy/dt = -2*x - 0.3*y + 1.5*u");
    assert!(loaded.export(Format::Latex).contains(r"\frac{dy}{dt}"));
    let simulation = loaded.simulate(&recording.table()).unwrap();
    assert!(simulation.warnings().is_empty());
    assert!(simulation.outputs().all(|(_, output)| output.rrse().unwrap() < 1e-6));
}

#[test]
fn an_input_is_a_straight_line_across_a_pause() {
    let times: Vec<f64> = (0..20).map(|row| f64::from(row + 1000 * (row / 10))).collect();
    let simulation = run(&[("u", 1.0)], 0.0, &times, |t| 1.0 + 0.01 * (1.5 * t).sin());
    let across = values(&simulation)[10] - values(&simulation)[9];
    let mean = 1.0 + 0.005 * (13.5f64.sin() + 1515f64.sin());
    assert!((across / 1001.0 - mean).abs() < 1e-9, "{across}");
    assert!(simulation.warnings()[0].contains("1 pause in the recording, before row 11"));
}

#[test]
fn a_run_starts_afresh_after_a_blank_line_if_it_can() {
    for (state, expected, said) in [("50", 51.0, "starts afresh"), ("", 4.0, "straight through")] {
        let text = format!("t,x\n0,0\n1,1\n2,2\n\n3,{state}\n4,51\n");
        let table = TableReader::new().read("runs.csv", text.as_bytes()).unwrap();
        let simulation = system(&[("1", 1.0)]).simulate(&table).unwrap();
        assert!((values(&simulation)[4] - expected).abs() < 1e-12);
        assert!(simulation.warnings().iter().any(|warning| warning.contains(said)));
    }
}

#[test]
fn an_input_that_stepped_in_the_fit_is_held_in_every_run() {
    let system = DRIVEN.drive(DRIVEN.even(1500), levels(110)).fit(&cubic().inputs(["u"])).best();
    let restless = DRIVEN.drive(DRIVEN.even(300), levels(1));
    let simulation = System::from_json(&system.to_json()).unwrap().simulate(&restless.table());
    assert!(simulation.unwrap().outputs().all(|(_, output)| output.rrse().unwrap() < 1e-5));
}

#[test]
fn exported_functions_take_every_state_and_then_every_input() {
    let system = DRIVEN.drive(DRIVEN.even(600), swell).fit(&cubic().inputs(["u"])).best();
    let code = system.export(Format::Python);
    assert!(code.contains("def predict_x(x, y, u):") && code.contains("def predict_y(x, y, u):"));
}

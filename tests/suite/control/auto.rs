//! `auto`, refinement, limits, and a share for validation.

use std::time::Duration;

use sr_engine::{Analysis, System, TableReader};

use super::*;
use crate::reference::assert_close;

fn assert_found(system: &System, truth: &[(&str, f64)], tolerance: f64) {
    let model = &system.equations()[0];
    assert!(model.terms().iter().eq(truth.iter().map(|(term, _)| term)), "{system}");
    for (found, (_, value)) in model.coefficients().iter().zip(truth) {
        assert_close(*found, *value, tolerance);
    }
}

#[test]
fn it_finds_a_dead_time_and_a_curved_input_behind_a_noisy_sensor() {
    let record = plant(1, 300, |y, u, t| 0.8 * y[t - 1] + 0.3 * u[t - 9] + 0.2 * u[t - 9].powi(2));
    let report = narx().auto(true).fit(&measured(&record, 0.01)).unwrap();
    assert_found(&report.best(), &[("y[t-1]", 0.8), ("u[t-9]", 0.3), ("u[t-9]^2", 0.2)], 0.02);
    assert_eq!(codes(&report), []);
    assert!(!report.equations()[0].best().is_optimal());
    // A run copies only the rows that the chosen terms need.
    assert!(report.best().to_json().contains(r#""max_lag": 9"#));
}

#[test]
fn it_finds_where_an_output_saturates() {
    let record = plant(2, 200, |y, u, t| (0.9 * y[t - 1] + 0.3 * u[t - 1]).min(0.5));
    let system = narx().auto(true).fit(&measured(&record, 0.0)).unwrap().best();
    assert_eq!(system.to_string(), "y[t] = 0.9*y[t-1] + 0.3*u[t-1], limited to ..0.5");
}

#[test]
fn it_judges_by_short_runs_where_noise_drives_the_plant() {
    let random = std::cell::RefCell::new(Rng::with_seed(4));
    let record =
        plant(4, 250, |y, _, t| 1.2 * y[t - 1] - 0.6 * y[t - 2] + noise(&mut random.borrow_mut()));
    let report = narx().auto(true).fit(&table([("y", record[1].clone())])).unwrap();
    assert_found(&report.best(), &[("y[t-1]", 1.2), ("y[t-2]", -0.6)], 0.2);
}

/// The record is generated: 0.6*y[t-1] - 0.5*u[t-3] about a working point of 50, with a coloured disturbance. A model
/// with a pole and a zero near 1 runs as well on it, and needs no constant.
#[test]
fn it_hides_no_offset_in_an_integrator() {
    let record = TableReader::new().read("offset", &include_bytes!("offset.csv")[..]).unwrap();
    let system = narx().auto(true).fit(&record).unwrap().best();
    let analysis = Analysis::new(&system, [("u", 0.0)]).unwrap();
    assert_close(analysis.points()[0].gain(0, 0), -1.25, 0.1);
}

#[test]
fn it_heeds_a_time_limit() {
    let late =
        narx().auto(true).time_limit(Duration::ZERO).fit(&measured(&plant(1, 300, lag), 0.01));
    assert!(late.unwrap().equations()[0].was_interrupted());
}

#[test]
fn refinement_removes_the_bias_of_sensor_noise_and_its_errors_hold_the_truth() {
    let data = measured(&plant(5, 1000, lag), 0.1);
    let [plain, refined] = [false, true].map(|is| first_order().refine(is).fit(&data).unwrap());
    let distance = |report: &SystemReport| {
        let model = report.equations()[0].best();
        (model.coefficients()[0] - 0.9).abs() / model.std_errors()[0]
    };
    assert!(distance(&plain) > 4.0 && distance(&refined) < 3.0, "{}", refined.best());
    assert_eq!((codes(&plain), codes(&refined)), (vec![DiagnosticCode::SensorNoise], vec![]));
}

#[test]
fn given_limits_hold_in_a_run() {
    let data = measured(&plant(6, 200, lag), 0.0);
    let run = first_order().limits(-0.3..=0.2).fit(&data).unwrap().best().simulate(&data).unwrap();
    let values = run.output("y").unwrap().values().iter().copied();
    assert_eq!((values.clone().fold(1.0, f64::min), values.fold(-1.0, f64::max)), (-0.3, 0.2));
}

#[test]
fn a_last_share_validates_as_a_table_of_those_rows_does() {
    let record = plant(7, 200, |y, u, t| lag(y, u, t) - 0.1 * y[t - 1] * u[t - 2].abs());
    let part = |rows: std::ops::Range<usize>| {
        measured(&record.clone().map(|all| all[rows.clone()].to_vec()), 0.0)
    };
    let narx = narx().max_terms(4);
    let apart = narx.fit_validated(&part(0..150), &part(150..200)).unwrap();
    assert_eq!(
        narx.validate(0.25).fit(&part(0..200)).unwrap().best().equations(),
        apart.best().equations()
    );
}

#[test]
fn what_cannot_work_is_refused_by_its_setting() {
    let data = measured(&plant(1, 60, lag), 0.01);
    for (narx, setting) in [
        (narx().auto(true).ylag(1..=4), "auto"),
        (narx().auto(true).bootstrap(5), "auto"),
        (narx().refine(true).ridge(0.1), "refine"),
        (narx().limits(f64::NAN..=1.0), "limits"),
        (narx().limits_of("u", 0.0..=1.0), "limits"),
        (narx().validate(1.0), "validate"),
    ] {
        assert_eq!(narx.fit(&data).unwrap_err().setting(), Some(setting));
    }
}

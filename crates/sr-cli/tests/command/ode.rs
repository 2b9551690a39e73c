//! `sr ode`, and the commands that run its models.

use serde_json::json;

use super::{as_json, sr};

/// Two recordings of dx/dt = 2u − x, in which u changes at rows.
fn tank() -> String {
    let mut text = "batch,time,x,u\n".to_owned();
    for (batch, mut x) in [("a", 3.0), ("b", -1.0)] {
        for row in 0..100 {
            let u = f64::from(row / 20 % 3);
            text += &format!("{batch},{},{x},{u}\n", f64::from(row) / 10.0);
            x = 2.0 * u + (x - 2.0 * u) * (-0.1f64).exp();
        }
    }
    text
}

const TANK: [&str; 8] = ["ode", "-", "--time", "time", "--hold", "u", "--run", "batch"];

#[test]
fn a_fit_is_reported_saved_run_and_exported() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("tank.json");
    let model = model.to_str().unwrap();
    let report =
        as_json(&[&TANK[..], &["--derivative", "local", "--output", model]].concat(), &tank());
    let equation = &report["equations"]["x"];
    assert_eq!(report["equations"].as_object().unwrap().len(), 1);
    assert_eq!(equation["best"]["terms"], json!(["x", "u"]));
    assert_eq!(equation["derivative"]["method"], "local");

    for call in [&["simulate", model, "-"][..], &["predict", model, "-", "--steps-ahead", "7"]] {
        assert!(as_json(call, &tank())["outputs"]["x"]["rmse"].as_f64().unwrap() < 1e-8);
    }
    let planned = as_json(&["simulate", model, "-"], "time,x,u\n0,0,1\n1,,0\n2,,0\n");
    let last = planned["outputs"]["x"]["predictions"][2].as_f64().unwrap();
    assert!((last - 2.0 * ((-1.0f64).exp() - (-2.0f64).exp())).abs() < 1e-8);
    assert!(sr(&["export", model], "").out.starts_with("dx/dt = -"));
}

#[test]
fn a_blank_line_is_a_pause_unless_the_file_is_double_spaced() {
    let paused = sr(&TANK, tank().replace("a,5,", "\na,5,"));
    assert!(paused.err.contains("1 pause in the recording, before line 53"), "{}", paused.err);
    let spaced = sr(&TANK, tank().replace('\n', "\n\n"));
    assert_eq!((spaced.status, spaced.err.contains("pause")), (0, false), "{}", spaced.err);
}

#[test]
fn bad_times_name_their_line_and_wrong_calls_their_flag() {
    let unsorted = sr(&["ode", "-", "--time", "time", "--ignore", "batch"], tank());
    assert_eq!(unsorted.status, 1);
    assert!(
        unsorted.err.contains("line 102, column \"time\": the time 0 is earlier"),
        "{}",
        unsorted.err
    );
    let weighted = sr(&[&TANK[..], &["--weights", "u"]].concat(), tank());
    assert_eq!(weighted.status, 2);
    assert!(weighted.err.contains("--weights: "), "{}", weighted.err);
}

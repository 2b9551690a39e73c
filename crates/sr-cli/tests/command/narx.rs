//! `sr narx`, and the commands that run its models.

use serde_json::json;

use super::{as_json, sr};

const TANK: [&str; 6] = ["narx", "docs/data/tank.csv", "--target", "level", "--inputs", "pump"];
const CHECK: &str = "docs/data/tank_check.csv";

fn tank<'a>(options: &[&'a str]) -> Vec<&'a str> {
    [&TANK, options].concat()
}

#[test]
fn lags_are_written_as_counts_ranges_and_lists() {
    for (options, rows, terms) in [
        ("", 298, "level[t-1] level[t-2] pump[t-1] pump[t-2]"),
        ("--ylag 1 --xlag 0..1", 299, "level[t-1] pump[t] pump[t-1]"),
        ("--ylag 24,1..2 --xlag none", 276, "level[t-1] level[t-2] level[t-24]"),
        ("--ylag 0 --xlag 0", 300, "pump[t]"),
        ("--ylag 1 --lag pump=3..3", 297, "level[t-1] pump[t-3]"),
    ] {
        let options = format!("--degree 1 --intercept never --strategy full {options}");
        let report = as_json(&tank(&options.split_whitespace().collect::<Vec<_>>()), "");
        assert_eq!(report["rows"], rows, "{options}");
        assert_eq!(report["best"]["terms"], json!(terms.split(' ').collect::<Vec<_>>()));
    }
    for (lags, status, complaint) in [
        ("1000000000", 2, "--ylag: a lag can be at most"),
        ("0..2", 2, "--ylag: an output's lags begin at 1"),
        ("3..1", 2, "must not fall"),
        ("1,,2", 2, "expected 3 (for 1 to 3)"),
        ("400", 1, "tank.csv has too few rows for a lag of 400"),
    ] {
        let run = sr(&tank(&["--ylag", lags]), "");
        assert!(run.status == status && run.err.contains(complaint), "{}", run.err);
    }
}

#[test]
fn the_report_has_ratios_validation_errors_and_residual_tests() {
    let options = ["--strategy", "frols", "--validate", CHECK, "--residual-lags", "7", "--els"];
    let report = as_json(&tank(&options), "");
    let best = &report["best"];
    assert_eq!(best["err"].as_array().unwrap().len(), best["terms"].as_array().unwrap().len());
    assert!(best["validation_rrse"].as_f64().unwrap() < 0.2);
    let test = &report["residual_tests"][1];
    assert_eq!((&test["name"], &test["first_lag"]), (&json!("e[t], pump[t-k]"), &json!(0)));
    assert_eq!(test["correlations"].as_array().unwrap().len(), 8);
    assert!((test["band"].as_f64().unwrap() - 1.96 / 298f64.sqrt()).abs() < 1e-15);
}

#[test]
fn several_outputs_run_together_until_they_diverge() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("pair.json");
    let model = model.to_str().unwrap();
    // a[t] = b[t-1]^2 and b[t] = a[t-1].
    let table =
        "a,b\n0.9,1.1\n1.21,0.9\n0.81,1.21\n1.4641,0.81\n0.6561,1.4641\n2.14358881,0.6561\n";
    let report =
        as_json(&["narx", "-", "--target", "b,a", "--ylag", "1", "--output", model], table);
    assert_eq!(report["equations"]["a"]["best"]["terms"], json!(["b[t-1]^2"]));
    assert_eq!(report["equations"]["b"]["best"]["terms"], json!(["a[t-1]"]));
    assert!(
        as_json(&["simulate", model, "-"], table)["outputs"]["a"]["rrse"].as_f64().unwrap() < 1e-12
    );

    let start = "a,b\n1,1e100\nNA,NA\nNA,NA\nNA,NA\nNA,NA\n";
    let run = sr(&["simulate", model, "-"], start);
    assert_eq!(run.status, 1);
    assert!(run.out.starts_with("b,a\n1e100,1.0\n") && run.out.ends_with("\nNaN,NaN\nNaN,NaN\n"));
    assert!(run.err.contains("error: standard input: the run diverged at line 5"), "{}", run.err);
    let run = sr(&["simulate", model, "-", "--json"], start);
    assert!(run.status == 1 && run.out.contains("\"diverged_at\":3") && !run.out.contains("rrse"));
}

#[test]
fn a_static_model_is_neither_simulated_nor_stepped() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("static.json");
    let model = model.to_str().unwrap();
    as_json(&["fit", CHECK, "--target", "level", "--output", model], "");
    for (call, status) in [
        (&["simulate", model, CHECK][..], 1),
        (&["predict", model, CHECK, "--steps-ahead", "2"], 2),
    ] {
        let run = sr(call, "");
        assert!(run.status == status && run.err.contains("no dynamic system"), "{}", run.err);
    }
}

//! The `sr` command, as a user calls it.

mod api;
mod devices;
mod diagnostics;
mod knowledge;
mod limits;
mod manual;
mod narx;
mod nonlinear;
mod ode;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const SAMPLE: &str = "docs/data/projectile.csv";

struct Run {
    status: i32,
    out: String,
    err: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sr"));
    command.current_dir(root()).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn sr(arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    let mut child = command(arguments).spawn().unwrap();
    // A wrong call ends before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn as_json(arguments: &[&str], input: &str) -> Value {
    let run = sr(&[arguments, &["--json"]].concat(), input);
    assert_eq!(run.status, 0, "{}", run.err);
    serde_json::from_str(&run.out).unwrap()
}

#[test]
fn the_json_report_has_its_fields() {
    let report =
        as_json(&["fit", SAMPLE, "--target", "height", "--ignore", "wind,ball", "--top", "2"], "");
    let expected = json!({"format": 1, "rows": 200, "candidates": 10, "strategy": "auto", "criterion": "ebic", "device": "cpu", "warnings": [], "interrupted": false});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&report[field], value, "{field}");
    }
    assert_eq!(report["best"]["terms"], json!(["1", "time^2", "time*speed"]));
    assert_eq!(
        (&report["best"]["complexity"], &report["best"]["optimal"]),
        (&json!(4), &json!(true))
    );
    assert_eq!(report["models"][4], report["best"]);
    assert_eq!(report["stages"][0]["devices"], json!(["cpu"]));
    assert!(report["pareto"].as_array().unwrap().contains(&json!(4)));
    assert!(report["seconds"]["read"].is_f64() && report["subsets"]["scored"].is_f64());
    assert_eq!(
        as_json(&["fit", "-", "--target", "y"], "x,y\n1,2\n2,2\n3,2\n")["best"]["r2"],
        Value::Null
    );
}

#[test]
fn a_model_is_saved_predicts_and_exports() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    let model = path.to_str().unwrap();
    let table = "\"a, b\",=y\n1,3\n2,5\n4,9\n";
    assert_eq!(
        sr(&["fit", "-", "--target", "=y", "--features", "a, b", "--output", model], table).status,
        0
    );
    assert_eq!(sr(&["export", model], "").out, "`=y` = 1 + 2*`a, b`\n");
    assert_eq!(sr(&["predict", model, "-"], "z,\"a, b\"\n0,10\n0,NA\n").out, "'=y\n21.0\nNaN\n");
    assert_eq!(
        as_json(&["predict", model, "-"], table)["outputs"],
        json!({"=y": {"predictions": [3.0, 5.0, 9.0], "rmse": 0.0, "rrse": 0.0}})
    );

    let saved = std::fs::read_to_string(&path).unwrap();
    assert!(
        sr(&["fit", model, "--target", "y", "--output", model], "")
            .err
            .contains("the table itself")
    );
    assert_eq!(sr(&["fit", "-", "--target", "y", "--output", model], "x,y\n1,0\n2,0\n").status, 1);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), saved);
    assert!(sr(&["export", "-", "--format", "c"], &saved).out.contains("double predict("));
}

#[test]
fn standard_input_takes_the_model_files_that_a_path_does() {
    let path = "tests/models/regression.json";
    let text = std::fs::read_to_string(root().join(path)).unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let run = sr(&["export", "-"], utf16);
    assert_eq!((run.status, run.out), (0, sr(&["export", path], "").out), "{}", run.err);

    let run = sr(&["export", "-"], vec![b' '; (64 << 20) + 1]);
    assert_eq!(run.status, 1);
    assert_eq!(run.err, "error: standard input: a model file may hold at most 64 MiB\n");
}

#[test]
fn failures_have_a_status_and_name_their_place() {
    let cases: [(&[&str], &str, i32, &str); 8] = [
        (&["fit", "absent.csv", "--target", "y"], "", 1, "absent.csv"),
        (
            &["fit", "-", "--target", "y"],
            "x,y\n1,2\n2..5,3\n3,4\n",
            1,
            "standard input, line 3, column \"x\": \"2..5\"",
        ),
        (
            &["fit", SAMPLE, "--target", "hieght"],
            "",
            2,
            "--target: docs/data/projectile.csv has no column \"hieght\"; did you mean \"height\"?",
        ),
        (&["fit", SAMPLE, "--target", "height", "--ridge", "-1"], "", 2, "--ridge: -1"),
        (&["fit", SAMPLE, "--target", "height", "--time-limit", "-1"], "", 2, "--time-limit"),
        (&["fit", SAMPLE, "--target", "height", "--strategy", "magic"], "", 2, "exhaustive"),
        (&["predict", SAMPLE, SAMPLE], "", 1, "not a valid model file"),
        (&["export", "-"], "{\"format\": 9, \"kind\": \"regression\"}", 1, "format 9"),
    ];
    for (arguments, input, status, expected) in cases {
        let run = sr(arguments, input);
        assert!(
            run.status == status && run.err.contains(expected) && run.out.is_empty(),
            "{arguments:?}: {} {}",
            run.status,
            run.err
        );
    }
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let run = sr(&["fit", "-", "--target", "y"], "x\u{1b}[2J,y\n1,2\n2,4\n3,6\n");
    assert!(
        run.out.starts_with("y = 2*`x\\u{1b}[2J`") && !run.out.contains('\u{1b}'),
        "{}",
        run.out
    );
}

#[test]
fn devices_are_listed_as_json() {
    let listed = as_json(&["devices"], "");
    for (index, adapter) in listed["adapters"].as_array().unwrap().iter().enumerate() {
        assert_eq!(adapter["device"], format!("gpu:{index}"));
        assert!(adapter["software"].is_boolean() && adapter["name"].is_string());
    }
}

#[cfg(unix)]
#[test]
fn a_hopeless_search_says_so_and_ctrl_c_returns_its_best() {
    let arguments = [
        "fit",
        SAMPLE,
        "--target",
        "height",
        "--degree",
        "6",
        "--strategy",
        "exhaustive",
        "--max-terms",
        "12",
        "--device",
        "cpu",
        "--json",
    ];
    let mut child = command(&arguments).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(messages.any(|line| line.unwrap().contains("is expected to take about")));
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success());
    assert_eq!(
        (&report["interrupted"], &report["models"][11]["optimal"]),
        (&json!(true), &json!(false))
    );
}

#[test]
fn a_column_of_numbers_and_codes_names_the_ways_out() {
    let table = "x,pipe,y\n1,1,2\n2,16,4\n3,S,6\n4,1,8\n";
    let run = sr(&["fit", "-", "--target", "y"], table);
    assert!(run.err.contains("correct the cell, ignore the column, or declare it categorical"));
    for way in ["--ignore", "--categorical"] {
        assert!(
            sr(&["fit", "-", "--target", "y", way, "pipe"], table).out.starts_with("y = 2*x\n")
        );
    }
}

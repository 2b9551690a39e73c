//! Rules, validation, intervals and the page.

use serde_json::{Value, json};

use super::{SAMPLE, as_json, sr};

const TANK: [&str; 8] =
    ["narx", "docs/data/tank.csv", "--target", "level", "--inputs", "pump", "--max-terms", "4"];

fn fit<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["fit", SAMPLE, "--target", "height", "--max-terms", "5"], more].concat()
}

#[test]
fn every_rule_has_its_flag() {
    let flags = "--term max(time,mass) --force height:1 --forbid wind --negative time^2 --bound time=..-1 \
        --bound I(ball=steel)=0.. --together speed,max(time,mass) --at-most I(ball=steel),mass=1 \
        --hierarchy=height --max-complexity `height`:9";
    let report = as_json(&fit(&flags.split(' ').collect::<Vec<_>>()), "");
    let expected = json!([
        r#"force "1""#,
        r#"forbid "wind""#,
        r#"negative "time^2""#,
        r#"bound "time" to -inf..-1"#,
        r#"bound "I(ball=steel)" to 0..inf"#,
        r#"together "speed", "max(time,mass)""#,
        r#"at-most 1 of "I(ball=steel)", "mass""#,
        "hierarchy",
        "max-complexity 9",
    ]);
    assert_eq!(report["rules"], expected);
}

#[test]
fn wrong_rules_are_wrong_calls() {
    for (flags, expected) in [
        (
            &["--force", "tim"][..],
            r#"--force: "tim" is no candidate of the library; the nearest is "time""#,
        ),
        (&["--force", "time", "--forbid", "time"], r#"force "time" contradicts forbid "time""#),
        (&["--bound", "time=0...5"], "expected TERM=LO..HI"),
        (&["--fix", "I(ball=steel)"], "expected TERM=VALUE"),
        (&["--at-most", "time,mass"], "expected TERMS=N"),
        (&["--force", "depth:time"], r#""depth" has no equation"#),
        (&["--interval", "95"], "expected a share between 0 and 1"),
        (&["--criterion", "cv", "--stream", "always"], "needs the table in memory"),
        (
            &["--test", "docs/data/tank.csv", "--output", "docs/data/tank.csv"],
            "is the test table, and would be lost",
        ),
    ] {
        let run = sr(&fit(flags), "");
        assert!(run.status == 2 && run.err.contains(expected), "{flags:?}: {}", run.err);
    }
}

#[test]
fn validation_reaches_the_json() {
    let flags = ["--criterion", "cv", "--split-by", "ball", "--bootstrap", "20", "--test", SAMPLE];
    let report = as_json(&fit(&flags), "");
    let (best, number) = (&report["best"], |value: &Value| value.as_f64().unwrap());
    assert!(
        (number(&best["test"]["rmse"]).powi(2) * 200.0 / number(&best["rss"]) - 1.0).abs() < 1e-9
    );
    assert!(number(&best["cv_rmse"]) > number(&best["test"]["rmse"]));
    assert!(
        number(&best["intervals"][0][0]) < number(&best["coefficients"][0])
            && report["interval"] == 0.95
    );
    assert_eq!(
        (&report["stability"]["samples"], &report["stability"]["frequencies"][0]),
        (&json!(20), &json!(1.0))
    );

    let test = &as_json(&[&TANK[..], &["--test", "docs/data/tank_check.csv"]].concat(), "")["test"];
    assert!(number(&test["one_step"]["rmse"]) < number(&test["free_run"]["rmse"]));
}

#[test]
fn a_test_table_that_does_not_suit_costs_no_result() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model.json");
    let run = sr(
        &[&fit(&["--test", "docs/data/tank.csv", "--output"])[..], &[model.to_str().unwrap()]]
            .concat(),
        "",
    );
    assert!(run.status == 1 && run.err.contains("has no column \"speed\""), "{}", run.err);
    assert!(run.out.starts_with("height = ") && model.exists());
}

#[test]
fn bands_come_from_the_saved_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tank.json");
    let (model, check) = (path.to_str().unwrap(), "docs/data/tank_check.csv");
    assert_eq!(sr(&[&TANK[..], &["--output", model]].concat(), "").status, 0);
    let width = |command, more: &[&str]| {
        let printed = as_json(&[&[command, model, check, "--interval", "0.9"], more].concat(), "");
        let end = |name: &str| printed["outputs"]["level"][name][50].as_f64().unwrap();
        end("upper") - end("lower")
    };
    let (new, mean) = (width("predict", &[]), width("predict", &["--band", "confidence"]));
    assert!(mean < width("simulate", &[]) && width("simulate", &[]) < new);
    assert!((width("predict", &["--calibrate", check]) / new - 1.0).abs() < 0.2);
    assert!(width("predict", &["--calibrate", check, "--steps-ahead", "10"]) > 1.2 * new);
    let run = sr(&["predict", model, check, "--interval", "0.9", "--band", "conformal"], "");
    assert!(
        run.status == 2 && run.err.contains("needs a model that was calibrated"),
        "{}",
        run.err
    );
}

#[test]
fn no_name_becomes_a_formula() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    let (model, table) = (path.to_str().unwrap(), "x,\"=A1;@B1\"\n1,2.1\n2,3.9\n3,6.1\n4,8\n");
    assert_eq!(sr(&["fit", "-", "--target", "=A1;@B1", "--output", model], table).status, 0);
    let printed = sr(&["predict", model, "-", "--interval", "0.9"], table).out;
    assert_eq!(printed.lines().next(), Some("'=A1;'@B1,'=A1;'@B1_lower,'=A1;'@B1_upper"));
}

#[test]
fn every_kind_of_fit_writes_a_page() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    let file = path.to_str().unwrap();
    let page = |call: &[&str], status| {
        let run = sr(&[call, &["--report", file]].concat(), "");
        assert_eq!(run.status, status, "{}", run.err);
        std::fs::read_to_string(&path).unwrap()
    };
    let plain = page(&fit(&["--bootstrap", "20", "--test", SAMPLE]), 0);
    assert!(plain.contains("Predictions on the test table") && !plain.contains("read in parts"));
    assert!(page(&fit(&["--stream", "always"]), 0).contains("its first 200 rows are plotted"));
    assert!(page(&TANK, 0).contains("Difference equation for level"));
    let ode = ["ode", "docs/data/predators.csv", "--time", "t"];
    assert!(page(&ode, 0).contains("Differential equations for"));

    let untested = page(&fit(&["--test", "docs/data/tank.csv"]), 1);
    assert!(untested.contains("Equation for height") && !untested.contains("the test table"));
    assert_eq!(page(&fit(&["--output", file]), 2), untested);
}

//! Warnings with their codes, in JSON and in the manual.

use serde_json::Value;
use sr_engine::DiagnosticCode;

use super::{as_json, root, sr};

/// The codes of an object's diagnostics, whose messages must be its warnings.
fn codes(object: &Value) -> Vec<&str> {
    let diagnostics = object["diagnostics"].as_array().unwrap();
    let messages: Value = diagnostics.iter().map(|entry| entry["message"].clone()).collect();
    assert_eq!(messages, object["warnings"]);
    diagnostics.iter().map(|entry| entry["code"].as_str().unwrap()).collect()
}

#[test]
fn every_report_and_prediction_codes_its_warnings() {
    let cases: [(&str, &[&str]); 8] = [
        ("fit @projectile.csv --target height --max-terms 4", &[]),
        (
            "fit @projectile.csv --target height --max-terms 2 --test @projectile.csv",
            &["size-limit"],
        ),
        (
            "narx @tank.csv --target level --inputs pump --max-terms 4 --test @tank_check.csv",
            &["extrapolation"],
        ),
        ("narx @tank.csv --target level,pump --ignore time --max-terms 2", &["size-limit"]),
        ("ode @predators.csv --time t --max-terms 2 --test @predators.csv", &["size-limit"]),
        ("predict %regression.json @projectile.csv", &[]),
        ("predict %narx.json @tank_check.csv", &["extrapolation"]),
        ("simulate %narx.json @tank_check.csv", &["extrapolation"]),
    ];
    for (call, expected) in cases {
        let call = call.replace('@', "docs/data/").replace('%', "tests/models/");
        let object = as_json(&call.split(' ').collect::<Vec<_>>(), "");
        let reports: Vec<&Value> = match object["equations"].as_object() {
            Some(equations) => equations.values().collect(),
            None => vec![&object],
        };
        for report in reports {
            let found = codes(report);
            assert!(expected.iter().all(|code| found.contains(code)), "{call}: {found:?}");
        }
    }
}

#[test]
fn only_a_run_that_stops_being_finite_fails() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    let model = path.to_str().unwrap();
    let fit = ["narx", "-", "--target", "y", "--ylag", "1", "--degree", "1", "--output", model];
    assert_eq!(sr(&fit, "y\n1\n2\n4\n8\n16\n32\n64\n128\n").status, 0);
    for (rows, status) in [(100, 0), (2000, 1)] {
        let run = sr(&["simulate", model, "-", "--json"], format!("y\n{}", "1\n".repeat(rows)));
        let object: Value = serde_json::from_str(&run.out).unwrap();
        assert!(codes(&object).contains(&"diverged"), "{object}");
        assert_eq!((run.status, object["diverged_at"].is_u64()), (status, status == 1));
        assert_eq!(run.err.contains("error: "), status == 1, "{}", run.err);
        assert_eq!(run.err.lines().count(), codes(&object).len(), "{}", run.err);
    }
}

#[test]
fn the_manual_lists_every_code() {
    let page = std::fs::read_to_string(root().join("docs/diagnostics.md")).unwrap();
    let (_, table) = page.split_once("## Codes").unwrap();
    let listed: Vec<&str> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let known: Vec<&str> = DiagnosticCode::ALL.iter().map(|code| code.name()).collect();
    assert_eq!(listed, known);
}

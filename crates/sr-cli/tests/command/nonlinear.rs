//! `--param`, `--expand` and `--screen`.

use super::{as_json, sr};

const REACTION: [&str; 6] =
    ["fit", "docs/data/reaction.csv", "--target", "rate", "--term", "C*exp(-E/T)"];

#[test]
fn a_parameter_is_reported_saved_and_used() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("rate.json");
    let model = model.to_str().unwrap();
    let options = ["--param", " E = 1e3..2e4 :log", "--seed", "3", "--output", model];
    let best = &as_json(&[&REACTION[..], &options].concat(), "")["best"];
    let [value, error] =
        ["value", "std_error"].map(|field| best["parameters"]["E"][field].as_f64().unwrap());
    assert!((value - 5200.0).abs() < 3.0 * error && error < 50.0 && best["optimal"] == false);
    let rmse =
        as_json(&["predict", model, REACTION[1]], "")["outputs"]["rate"]["rmse"].as_f64().unwrap();
    assert!((rmse * rmse * 150.0 / best["rss"].as_f64().unwrap() - 1.0).abs() < 1e-9);
}

#[test]
fn a_wrong_range_is_a_wrong_call() {
    for (range, complaint) in [
        ("E", "expected NAME=LO..HI"),
        ("E=1000", "expected NAME=LO..HI"),
        ("E=0...5", "expected NAME=LO..HI"),
        ("E=1..2:ln", "expected NAME=LO..HI"),
        ("E=1,5..2", "expected NAME=LO..HI"),
        ("E=-1..-2", "--param: \"E\" has the empty range -1.0..-2.0"),
        ("E=-1..2:log", "needs positive bounds"),
    ] {
        let run = sr(&[&REACTION[..], &["--param", range]].concat(), "");
        assert!(run.status == 2 && run.err.contains(complaint), "{range}: {}", run.err);
    }
}

//! `sr tune`, its cache, `--explain`, `--learn` and `--stream`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{SAMPLE, as_json, command, sr};

const FIT: [&str; 4] = ["fit", SAMPLE, "--target", "height"];

fn with_cache(folder: &Path, arguments: &[&str]) -> Value {
    let output =
        command(&[arguments, &["--json"]].concat()).env("SR_CACHE_DIR", folder).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The models, and the predicted time of the first choice.
fn explained(folder: &Path, device: &str) -> (Value, Value) {
    let report = with_cache(
        folder,
        &[&FIT[..], &["--explain", "--max-terms", "4", "--device", device]].concat(),
    );
    (report["models"].clone(), report["choices"][0]["predicted"].clone())
}

#[test]
fn tuning_is_kept_and_a_cache_that_cannot_be_used_costs_nothing_else() {
    let (folder, elsewhere) =
        (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let folder = folder.path();
    let untuned = explained(folder, "auto");
    assert!(files(folder).is_empty());
    // Several processes write at once.
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| with_cache(folder, &["tune", "--device", "cpu"]))));
    });
    let ([file], tuned) = (&files(folder)[..], explained(folder, "auto")) else {
        panic!("{:?}", files(folder))
    };
    assert!(tuned.0 == untuned.0 && tuned.1 != untuned.1);

    let sound = fs::read_to_string(file).unwrap();
    let spoilt = [
        sound[..sound.len() / 2].to_owned(),
        sound.replace("cores of", "other cores of"),
        sound.replace("\"rates\": [\n      ", "\"rates\": [-"),
        sound.replace("\"tile_side\": 512", "\"tile_side\": 0"),
    ];
    for text in spoilt {
        fs::write(file, &text).unwrap();
        assert_eq!(explained(folder, "auto"), untuned, "{text}");
    }
    // Nothing can be written below a file.
    let blocked = elsewhere.path().join("sr");
    assert_eq!(explained(&blocked, "auto"), untuned);
    let output = command(&["tune"]).env("SR_CACHE_DIR", &blocked).output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("cannot write to")
    );
}

#[test]
fn a_gpu_is_tuned_and_outlives_a_damaged_cache_of_pipelines() {
    if as_json(&["devices"], "")["adapters"][0].is_null() {
        assert!(std::env::var_os("SR_REQUIRE_GPU").is_none());
        return eprintln!("SKIPPED: no GPU adapter");
    }
    let folder = tempfile::tempdir().unwrap();
    let (folder, expected) = (folder.path(), explained(folder.path(), "cpu").0);
    let gpu = &with_cache(folder, &["tune", "--device", "gpu"])["gpus"][0];
    assert!(
        gpu["rates"].as_object().unwrap().values().all(|rate| rate.as_f64() > Some(1e5)),
        "{gpu}"
    );
    assert!(gpu["seconds"]["launch"].as_f64() > Some(0.0) && gpu["precisions"]["df64"].is_f64());
    assert_eq!(explained(folder, "gpu").0, expected);
    for file in files(folder) {
        let mut bytes = fs::read(&file).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle..].fill(0xa5);
        fs::write(file, bytes).unwrap();
    }
    assert_eq!(explained(folder, "gpu").0, expected);
}

#[test]
fn a_run_teaches_the_cache_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    let long = [
        "--term",
        "exp(k*time)*sin(w*speed)",
        "--param",
        "k=-1..1",
        "--param",
        "w=0..9",
        "--device",
        "cpu",
    ];
    let fit = [&FIT[..], &long, &["--max-terms", "4"]].concat();
    let plain = with_cache(folder.path(), &fit);
    assert!(files(folder.path()).is_empty() && plain["choices"] == serde_json::json!([]));
    assert_eq!(
        with_cache(folder.path(), &[&fit[..], &["--learn"]].concat())["models"],
        plain["models"]
    );
    assert_eq!(files(folder.path()).len(), 1);
}

#[test]
fn choices_are_shown_and_a_stream_gives_the_same_equation() {
    let run = sr(&[&FIT[..], &["--explain"]].concat(), "");
    assert!(
        run.out.contains("\n  moments ")
            && run.out.contains("predicted  measured")
            && run.out.contains("search of 3"),
        "{}",
        run.out
    );
    let streamed = sr(&[&FIT[..], &["--stream", "always"]].concat(), "");
    assert_eq!((streamed.out.lines().next(), &streamed.err), (run.out.lines().next(), &run.err));
    for call in [&["fit", "-", "--target", "y"][..], &[&FIT[..], &["--expand", "1"]].concat()] {
        let run = sr(&[call, &["--stream", "always"]].concat(), "x,y\n1,2\n");
        assert!(run.status == 2 && run.err.contains("--stream: "), "{}", run.err);
    }
}

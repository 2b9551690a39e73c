//! Free runs, n-step predictions and files.

use sr_engine::{Model, System, load_model, load_system, save_system};

use super::{BILINEAR, Record, assert_near, columns, given, joined, narx};

fn bilinear() -> System {
    given(&BILINEAR).ylag(1..=4).fit(&Record::bilinear(1, 100, 0.0).table()).unwrap().best()
}

/// Fresh inputs pass the fitted ones in a few rows.
fn only_extrapolates(warnings: &[String]) -> bool {
    matches!(warnings, [only] if only.starts_with("extrapolating: \"u\""))
}

/// Blocks of `steps` rows from row 4 on, each from the measurements before it.
fn by_hand(record: &Record, steps: usize) -> Vec<f64> {
    let (u, mut values) = (&record.u, record.y.clone());
    for t in 4..values.len() {
        let before = if (t - 4) % steps == 0 { record.y[t - 1] } else { values[t - 1] };
        values[t] = 0.2 * before + 0.1 * before * u[t - 1] + 0.9 * u[t - 2];
    }
    values
}

#[test]
fn blocks_start_at_the_largest_configured_lag() {
    let record = Record::bilinear(2, 50, 0.3);
    for steps in [1, 3, 7, usize::MAX] {
        let run = bilinear().predict(&record.table(), steps).unwrap();
        assert_near(run.output("y").unwrap().values(), &by_hand(&record, steps), 1e-14);
    }
    let run = bilinear().simulate(&record.table()).unwrap();
    let (output, expected) = (run.output("y").unwrap(), by_hand(&record, usize::MAX));
    assert_near(output.values(), &expected, 1e-14);

    let mean = record.y.iter().sum::<f64>() / 50.0;
    let residual: f64 = record.y.iter().zip(&expected).map(|(y, value)| (y - value).powi(2)).sum();
    let spread: f64 = record.y.iter().map(|y| (y - mean).powi(2)).sum();
    assert_near(&[output.rrse().unwrap()], &[(residual / spread).sqrt()], 1e-14);
    assert!(run.diverged_at().is_none() && only_extrapolates(run.warnings()));
}

#[test]
fn each_recording_starts_from_its_own_rows() {
    let records = [Record::bilinear(3, 30, 0.0), Record::bilinear(4, 30, 0.0)];
    let system = given(&BILINEAR).ylag(1..=4).run("batch").fit(&joined(&records)).unwrap().best();
    let noisy =
        [Record::bilinear(5, 21, 0.3), Record::bilinear(6, 3, 0.3), Record::bilinear(7, 9, 0.3)];
    for steps in [2, usize::MAX] {
        let expected: Vec<f64> = noisy.iter().flat_map(|record| by_hand(record, steps)).collect();
        let run = system.predict(&joined(&noisy), steps).unwrap();
        assert_near(run.output("y").unwrap().values(), &expected, 1e-14);
    }
    assert!(
        system.simulate(&noisy[0].table()).unwrap().warnings()[0].contains("no column \"batch\"")
    );
}

#[test]
fn a_free_run_needs_only_inputs_and_initial_values() {
    let mut record = Record::bilinear(8, 40, 0.3);
    let expected = by_hand(&record, usize::MAX);
    record.y[4..].fill(f64::NAN);
    let run = bilinear().simulate(&record.table()).unwrap();
    assert_near(run.output("y").unwrap().values(), &expected, 1e-14);
    assert!(run.output("y").unwrap().rrse().is_none() && only_extrapolates(run.warnings()));

    let complaint = |record: &Record| bilinear().simulate(&record.table()).unwrap_err().to_string();
    record.u[20] = f64::NAN;
    assert!(
        complaint(&record)
            .contains("row 25, column \"y\": the run needs this initial value, since")
    );
    record.y[3] = f64::NAN;
    assert!(complaint(&record).ends_with("row 4, column \"y\": the run needs this initial value"));
}

#[test]
fn a_missing_measurement_blanks_only_the_predictions_that_read_it() {
    let mut record = Record::bilinear(9, 20, 0.3);
    record.y[10] = f64::NAN;
    let run = bilinear().predict(&record.table(), 1).unwrap();
    let values = run.output("y").unwrap().values();
    assert_eq!((0..20).filter(|&row| values[row].is_nan()).collect::<Vec<_>>(), [11]);
    assert!(run.diverged_at().is_none() && run.warnings()[0].ends_with("row 12"));
}

#[test]
fn a_run_that_diverges_says_where() {
    let squares = columns(&[("y", &[1.1, 1.21, 1.4641, 2.14358881])]);
    let system = given(&["y[t-1]^2"]).ylag([1]).fit(&squares).unwrap().best();
    let run = system.simulate(&columns(&[("y", &[2.0; 15])])).unwrap();
    let output = run.output("y").unwrap();
    // Row 10 would hold 2^1024, unless the coefficient rounded down.
    let row = run.diverged_at().unwrap();
    assert!((10..=11).contains(&row) && output.values()[row - 1] > 1e150);
    assert!(output.values()[row..].iter().all(|value| value.is_nan()) && output.rmse().is_none());
    assert!(run.warnings().last().unwrap().contains(&format!("diverged at row {}", row + 1)));

    let short = system.simulate(&columns(&[("y", &[2.0; 7])])).unwrap();
    assert!(short.diverged_at().is_none() && short.warnings()[0].contains("diverging: at row 5"));
}

#[test]
fn a_system_survives_its_file_and_is_no_plain_model() {
    let folder = tempfile::tempdir().unwrap();
    let (path, table) = (folder.path().join("system.json"), Record::bilinear(10, 90, 0.1).table());
    let system = narx().fit(&table).unwrap().best();
    save_system(&system, &path).unwrap();
    assert_eq!(load_system(&path).unwrap(), system);
    assert!(load_model(&path).unwrap_err().to_string().contains("`System`"));

    let alone = Model::from_json(&system.equations()[0].to_json()).unwrap();
    assert!(alone.predict(&table).unwrap_err().to_string().contains("`System`"));
    assert!(System::from_json(&alone.to_json()).unwrap_err().to_string().contains("`Model`"));
}

#[test]
fn a_damaged_system_file_is_refused() {
    let text = bilinear().to_json();
    for (part, damage, complaint) in [
        ("\"max_lag\": 4", "\"max_lag\": 1", "beyond max_lag"),
        ("\"max_lag\": 4", "\"max_lag\": 18446744073709551615", "at most"),
        ("\"y[t-1]\"", "\"y[t]\"", "lag 0"),
        ("\"y[t-1]\"", "\"y\"", "does not agree"),
        ("\"format\": 1", "\"format\": 99", "format 99"),
        ("\"magnitudes\": [", "\"magnitudes\": [1,", "one length"),
    ] {
        let error = System::from_json(&text.replacen(part, damage, 1)).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

//! Timestamps, and the step that a system keeps.

use sr_engine::{Result, System, TableReader};

use super::*;

fn stamped(stamp: impl Fn(usize) -> String) -> Table<'static> {
    let [u, y] = plant(1, 40, lag);
    let lines: String =
        (0..40).map(|row| format!("{},{},{}\n", stamp(row), u[row], y[row])).collect();
    TableReader::new().read("log.csv", format!("when,u,y\n{lines}").as_bytes()).unwrap()
}

fn fitted(stamp: impl Fn(usize) -> String) -> Result<System> {
    Ok(first_order().time("when").fit(&stamped(stamp))?.best())
}

#[test]
fn timestamps_count_seconds_however_they_are_written() {
    type Stamp = fn(usize) -> String;
    let stamps: [(Stamp, f64); 6] = [
        (|row| format!("2024-03-01 12:{row:02}:00"), 60.0),
        (|row| format!("2024-03-01T12:00:{:06.3}Z", row as f64 / 4.0), 0.25),
        (|row| format!("25/03/2024 1:{row:02} PM"), 60.0),
        (|row| format!("12:00:{row:02}"), 1.0),
        (|row| format!("2023-{:02}-{:02}", 1 + row / 31, 1 + row % 31), 86_400.0),
        // The clocks go forward in the middle.
        (
            |row| {
                format!(
                    "2024-03-31 0{}:{:02}:00+0{}:00",
                    1 + (row + 40) / 60 * 2,
                    (row + 40) % 60,
                    1 + row / 20
                )
            },
            60.0,
        ),
    ];
    for (stamp, step) in stamps {
        assert_eq!(fitted(stamp).unwrap().step(), Some(step), "{}", stamp(0));
    }
}

#[test]
fn a_doubtful_timestamp_is_an_error_at_its_line() {
    let either =
        fitted(|row| format!("0{}/03/2024 12:{row:02}", 1 + row / 20)).unwrap_err().to_string();
    assert!(
        either.contains("line 22") && either.contains("its day or its month first"),
        "{either}"
    );
    let broken = fitted(|row| format!("2024-03-01 12:{:02}:00", row + 30)).unwrap_err().to_string();
    assert!(broken.contains("line 32"), "{broken}");
}

#[test]
fn another_step_draws_a_warning_after_saving_too() {
    let system =
        System::from_json(&fitted(|row| (0.1 * row as f64).to_string()).unwrap().to_json())
            .unwrap();
    for (step, is_other) in [(0.1, false), (0.5, true)] {
        let run = system.simulate(&stamped(|row| (7.0 + step * row as f64).to_string())).unwrap();
        assert_eq!(
            run.diagnostics().iter().any(|found| found.code() == DiagnosticCode::SampleTime),
            is_other
        );
    }
}

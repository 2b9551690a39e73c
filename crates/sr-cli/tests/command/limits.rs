//! Past a limit, and at the edges of the numbers and of the system.

use super::{as_json, sr};

/// y = 2 + 3x, with each column in its own unit.
fn line(x_unit: f64, y_unit: f64) -> String {
    let row = |row: i32| {
        let (x, noise) = (1.0 + f64::from(row) / 50.0, 1e-6 * f64::from(row * row).sin());
        format!("{:e},{:e}\n", x * x_unit, (2.0 + 3.0 * x + noise) * y_unit)
    };
    "x,y\n".to_owned() + &(0..50).map(row).collect::<String>()
}

#[test]
fn values_near_the_ends_of_a_double_give_the_law_or_an_error() {
    for (x, y) in [(1e300, 1e300), (1e-300, 1e-300), (1.0, 1e300), (1.0, 1e-300), (1e300, 1.0)] {
        let best = &as_json(&["fit", "-", "--target", "y"], &line(x, y))["best"];
        assert_eq!(best["terms"], serde_json::json!(["1", "x"]));
        for (place, expected) in [2.0 * y, 3.0 * y / x].into_iter().enumerate() {
            assert!((best["coefficients"][place].as_f64().unwrap() / expected - 1.0).abs() < 1e-5);
        }
    }
    for (table, expected) in [
        (line(1e-300, 1e300), "beyond the range of a double"),
        (line(1e300, 1e-300), "beyond the range of a double"),
        ("x,y\n1,2\n".to_owned(), "a fit needs at least 2"),
    ] {
        let run = sr(&["fit", "-", "--target", "y"], &table);
        assert!(run.status == 1 && run.err.contains(expected), "{}", run.err);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::process::Command;

    use crate::{SAMPLE, command, root};

    /// The status and standard error of a script in which `sr` is the command.
    fn shell(script: &str) -> (Option<i32>, String) {
        let script = format!("sr() {{ \"$0\" \"$@\"; }}; {script}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_sr")]).current_dir(root());
        let output = shell.output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }

    #[test]
    fn a_vast_library_is_refused_before_it_is_allocated() {
        let row = |cell: &dyn Fn(usize) -> String| (0..101).map(cell).collect::<Vec<_>>().join(",");
        let mut rows = vec![row(&|column| format!("x{column}"))];
        rows.extend((1..20).map(|number| row(&|column| (number * (column + 1)).to_string())));
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, rows.join("\n")).unwrap();
        for call in ["fit --target x0", "narx --target x0 --inputs x1,x2,x3", "ode --time x0"] {
            let path = file.path().display();
            let (status, err) =
                shell(&format!("ulimit -v 500000; sr {call} {path} --degree 50 --threads 1"));
            assert!(status == Some(2) && err.contains("more than 1000000 candidates"), "{err}");
        }
    }

    #[test]
    fn a_closed_pipe_ends_the_command_quietly() {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            command(&["fit", SAMPLE, "--target", "height"]).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }

    #[test]
    fn a_full_disk_is_an_error_and_leaves_the_old_model_whole() {
        let fit = format!("sr fit {SAMPLE} --target height");
        for rest in ["> /dev/full", "--output /dev/full", "--report /dev/full"] {
            let (status, err) = shell(&format!("{fit} {rest}"));
            assert!(status == Some(1) && err.contains("No space left"), "{rest}: {err}");
        }
        let folder = tempfile::tempdir().unwrap();
        let model = folder.path().join("model.json");
        fs::write(&model, "old").unwrap();
        let (status, err) =
            shell(&format!("trap '' XFSZ; ulimit -f 0; {fit} --output {}", model.display()));
        assert!(status == Some(1) && err.contains("cannot write"), "{err}");
        assert_eq!(fs::read_to_string(model).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

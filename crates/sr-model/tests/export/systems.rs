//! The export of several lagged equations, run against `System::predict`.

use std::fs;
use std::process::Command;

use serde_json::json;
use sr_model::{Export, Format, System, Table};

use crate::cases::Cell;
use crate::interpreted::{JULIA, OCTAVE, R};
use crate::spreadsheet::calculated;
use crate::tools::{compile, python_with, run_cleanly};

/// Its outputs differ only in case, which C and Rust names lose.
fn system() -> System {
    let equation = |target, terms: [&str; 3], coefficients: [f64; 3]| {
        json!({
            "format": 1, "kind": "difference", "target": target, "columns": ["y", "Y", "u 1"],
            "levels": {}, "terms": terms, "coefficients": coefficients, "std_errors": [0, 0, 0],
            "rows": 9, "rss": 1.0, "r2": 0.5, "criterion": "ebic", "score": 0.0, "optimal": true,
        })
    };
    let file = json!({
        "format": 1, "kind": "narx", "max_lag": 2, "inputs": ["u 1"], "magnitudes": [9, 9],
        "equations": [
            equation("y", ["y[t-2]", "y[t-1]*Y[t-1]", "`u 1`[t]"], [0.5, -0.25, 2.0]),
            equation("Y", ["1", "min(y[t-1],Y[t-1])", "`u 1`[t-2]^2"], [1.0, 3.0, -0.125]),
        ],
    });
    System::from_json(&file.to_string()).unwrap()
}

/// y[t-1], y[t-2], Y[t-1], u[t] and u[t-2] at the last row of the table in [`check`].
const ARGUMENTS: &str = "3.0, 2.0, 7.0, 17.0, 11.0";

/// `command` must print the two outputs, one a line.
fn check(command: &mut Command) {
    let table = [("y", [2.0, 3.0, 0.0]), ("Y", [5.0, 7.0, 0.0]), ("u 1", [11.0, 13.0, 17.0])]
        .into_iter()
        .try_fold(Table::new(), |table, (name, values)| table.with_numbers(name, values.to_vec()));
    let run = system().predict(&table.unwrap(), 1).unwrap();
    let expected: Vec<f64> = run.outputs().map(|(_, output)| output.values()[2]).collect();
    assert_eq!(expected, [29.75, -5.125]);
    let printed: Vec<f64> =
        run_cleanly(command).lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(printed, expected);
}

#[test]
fn rust_and_c_have_a_function_for_each_output() {
    let calls = format!("predict_y({ARGUMENTS}), predict_y_2({ARGUMENTS})");
    let rust = format!("fn main() {{ println!(\"{{}}\\n{{}}\", {calls}); }}");
    let c = format!("#include <stdio.h>\nint main(void) {{ printf(\"%f\\n%f\\n\", {calls}); }}\n");
    for (format, main, file, compiler, flags) in [
        (Format::Rust, rust, "main.rs", "rustc", &["-Dwarnings"][..]),
        (Format::C, c, "main.c", "cc", &["-std=c99", "-Wall", "-Wextra", "-Werror", "-lm"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join(file);
        fs::write(&source, system().export(format) + &main).unwrap();
        if let Some(mut binary) = compile(compiler, &source, flags) {
            check(&mut binary);
        }
    }
}

#[test]
fn python_and_sympy_have_each_output() {
    for (format, module, functions) in [
        (Format::Python, "numpy", "[predict_y, predict_Y]"),
        (
            Format::Sympy,
            "sympy",
            "[sp.lambdify(symbols, expressions[name], 'math') for name in 'yY']",
        ),
    ] {
        if let Some(mut python) = python_with(module) {
            let main = format!("for f in {functions}: print(float(f({ARGUMENTS})))");
            check(python.arg("-c").arg(system().export(format) + &main));
        }
    }
}

#[test]
fn matlab_r_and_julia_have_each_output() {
    let both = format!("predict_y({ARGUMENTS}), predict_Y({ARGUMENTS})");
    for (interpreter, first, outputs) in [
        (OCTAVE, format!("[a, b] = predict_all({ARGUMENTS});"), "[a, b]".to_owned()),
        (R, String::new(), format!("c({both})")),
        (JULIA, String::new(), format!("[{both}]")),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let sources = [("predict_all".to_owned(), system().export(interpreter.format))];
        let statements = first + &interpreter.show.replace('$', &outputs);
        if let Some(mut command) = interpreter.command(folder.path(), &sources, &statements) {
            check(&mut command);
        }
    }
}

#[test]
fn a_spreadsheet_has_a_column_for_each_lag_and_output() {
    let row = ARGUMENTS.split(", ").map(|value| Cell::Number(value.parse().unwrap())).collect();
    let Some(sheets) = calculated(&[(system().export(Format::Excel), &[row])]) else { return };
    assert_eq!(
        sheets[0][0],
        ["y[t-1]", "y[t-2]", "Y[t-1]", "`u 1`[t]", "`u 1`[t-2]", "y[t]", "Y[t]"]
    );
    assert_eq!(sheets[0][1][5..], ["29.75", "-5.125"]);
}

#[test]
fn latex_aligns_the_equations() {
    let expected = r"\begin{aligned}
y[t] &= 0.5 \cdot y[t-2] - 0.25 \cdot y[t-1] \cdot Y[t-1] + 2 \cdot \text{u 1}[t] \\
Y[t] &= 1 + 3 \cdot \min\left(y[t-1], Y[t-1]\right) - 0.125 \cdot \text{u 1}[t-2]^{2}
\end{aligned}
";
    assert_eq!(system().export(Format::Latex), expected);
}

/// Links the stateful C of `system` to a `body` of `main`, which sees only the header, and gives what it prints.
fn controlled(system: &System, body: &str) -> Option<Vec<f64>> {
    let (folder, options) =
        (tempfile::tempdir().unwrap(), Export::new(Format::C).name("plant").stateful(true));
    let [plant, main] = ["plant.c", "main.c"].map(|name| folder.path().join(name));
    fs::write(&plant, system.export_with(&options).unwrap().text()).unwrap();
    let head = "#include <stdio.h>\n#define PLANT_HEADER\n#include \"plant.c\"";
    fs::write(&main, format!("{head}\nint main(void) {{ plant_state state; {body} }}\n")).unwrap();
    let flags = [plant.to_str().unwrap(), "-std=c99", "-Wall", "-Wextra", "-Werror", "-lm"];
    Some(
        run_cleanly(&mut compile("cc", &main, &flags)?)
            .lines()
            .map(|line| line.parse().unwrap())
            .collect(),
    )
}

#[test]
fn a_controller_steps_as_a_simulation_does() {
    let simulated = |system: &System, columns: &[(&str, [f64; 6])]| {
        let table = columns.iter().try_fold(Table::new(), |table, (name, values)| {
            table.with_numbers(name, values.to_vec())
        });
        system.simulate(&table.unwrap()).unwrap().outputs().last().unwrap().1.values()[5]
    };
    let discrete = simulated(
        &system(),
        &[("y", [0.5; 6]), ("Y", [0.25; 6]), ("u 1", [0.0, 0.0, 0.0, 0.125, 0.25, 0.375])],
    );
    let body = r#"double y[] = {0.5, 0.25}, u = 0; plant_init(&state, y, &u);
        for (int k = 0; k < 4; k++) { u = k / 8.0; plant_step(&state, &u, y); } printf("%.17g\n", y[1]);"#;
    assert!(
        controlled(&system(), body)
            .is_none_or(|printed| (printed[0] / discrete - 1.0).abs() < 1e-14)
    );

    let swing =
        System::from_json(include_str!("../../../../tests/models/ode_second_order.json")).unwrap();
    let continuous = simulated(
        &swing,
        &[("t", [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]), ("angle", [2.0; 6]), ("angle_dot", [0.0; 6])],
    );
    let body = r#"double x[] = {2, 0}; plant_init(&state, x, NULL);
        for (int k = 0; k < 200; k++) plant_step(&state, NULL, 0.005, x);
        printf("%.17g\n", x[1]);"#;
    assert!(
        controlled(&swing, body).is_none_or(|printed| (printed[0] / continuous - 1.0).abs() < 1e-7)
    );
}

//! The Rust and C exports, compiled with warnings as errors.

use std::fs;

use sr_model::Format;

use crate::cases::{self, Case, Cell};
use crate::tools::{compile, run_cleanly};

/// Writes one program that prints the bits of each case's results, and checks what it prints.
fn check(format: Format, program: fn(&[Case]) -> String, compiler: &str, flags: &[&str]) {
    let mut rounded = cases::all();
    rounded.push(cases::unseen_levels());
    for (cases, tolerance) in [(rounded, 1e-14), (cases::exact(), 0.0)] {
        let folder = tempfile::tempdir().unwrap();
        let extension = if format == Format::C { "c" } else { "rs" };
        let main = folder.path().join(format!("main.{extension}"));
        for (number, case) in cases.iter().enumerate() {
            let path = folder.path().join(format!("case{number}.{extension}"));
            fs::write(path, case.model.export(format)).unwrap();
        }
        fs::write(&main, program(&cases)).unwrap();
        let Some(mut binary) = compile(compiler, &main, flags) else { return };
        let printed = run_cleanly(&mut binary);
        let mut results = printed.lines().map(|bits| f64::from_bits(bits.parse().unwrap()));
        for case in &cases {
            let results: Vec<f64> = results.by_ref().take(case.rows.len()).collect();
            case.check(&results, tolerance, &case.model.export(format));
        }
    }
}

/// One `show(function(…));` a row. Both languages read numbers as bits and levels as bytes, so
/// the test shares no escaping with the exporter.
fn calls(case: &Case, function: &str, level: impl Fn(String) -> String) -> String {
    let argument = |cell: &Cell| match cell {
        Cell::Number(value) => format!("number({:#x})", value.to_bits()),
        Cell::Level(text) => level(text.bytes().map(|byte| format!("\\x{byte:02x}")).collect()),
    };
    let call = |row: &Vec<Cell>| {
        format!("show({function}({}));\n", row.iter().map(argument).collect::<Vec<_>>().join(", "))
    };
    case.rows.iter().map(call).collect()
}

fn rust_program(cases: &[Case]) -> String {
    let mut program = r#"
        #[allow(dead_code)]
        fn number(bits: u64) -> f64 { f64::from_bits(bits) }
        fn show(value: f64) { println!("{}", value.to_bits()); }
    "#
    .to_owned();
    let mut main = String::new();
    for (n, case) in cases.iter().enumerate() {
        let level = |bytes| format!("std::str::from_utf8(b\"{bytes}\").unwrap()");
        let calls = calls(case, &format!("case{n}::predict"), level);
        program += &format!("mod case{n};\nfn run{n}() {{\n{calls}}}\n");
        main += &format!("run{n}();\n");
    }
    format!("{program}fn main() {{\n{main}}}\n")
}

fn c_program(cases: &[Case]) -> String {
    let (mut exports, mut runs, mut main) = (String::new(), String::new(), String::new());
    for (n, case) in cases.iter().enumerate() {
        exports += &format!("#define predict predict{n}\n#include \"case{n}.c\"\n#undef predict\n");
        let calls = calls(case, &format!("predict{n}"), |bytes| format!("\"{bytes}\""));
        runs += &format!("void run{n}(void) {{\n{calls}}}\n");
        main += &format!("run{n}();\n");
    }
    // The exports come first, so that they must bring their own headers.
    format!(
        r#"{exports}
        #include <stdio.h>
        typedef union {{ unsigned long long bits; double value; }} Word;
        double number(unsigned long long bits) {{ return (Word){{.bits = bits}}.value; }}
        void show(double value) {{ printf("%llu\n", (Word){{.value = value}}.bits); }}
        {runs}
        int main(void) {{ {main} }}
        "#
    )
}

#[test]
fn rust_agrees_with_predict() {
    check(Format::Rust, rust_program, "rustc", &["--edition=2024", "-Dwarnings"]);
}

#[test]
fn c99_agrees_with_predict() {
    let flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-lm"];
    check(Format::C, c_program, "cc", &flags);
}

/// The compiler's own dialect has more keywords and macros.
#[test]
fn c_agrees_with_predict_in_the_default_dialect() {
    check(Format::C, c_program, "cc", &["-Wall", "-Wextra", "-Werror", "-lm"]);
}

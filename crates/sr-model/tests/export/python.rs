//! The Python and SymPy exports, run with warnings as errors.

use std::collections::HashSet;
use std::fs;

use serde::de::DeserializeOwned;
use serde_json::json;
use sr_model::Format;

use crate::cases::{self, Case, Cell};
use crate::tools::{python_with, run_cleanly};

/// Numbers travel as their bits, since JSON has no NaN.
const PRELUDE: &str = r#"
import json, struct, sys

def decoded(cell):
    return cell if isinstance(cell, str) else struct.unpack("d", struct.pack("Q", cell))[0]

def bits(values):
    return [struct.unpack("Q", struct.pack("d", value))[0] for value in values]

def each_case(answer):
    answers = []
    with open(sys.argv[1], encoding="utf-8") as file:
        for case in json.load(file):
            export = {}
            exec(compile(case["source"].encode(), "export", "exec"), export)
            rows = [[decoded(cell) for cell in row] for row in case["rows"]]
            answers.append(answer(export, rows, case["columns"]))
    print(json.dumps(answers))
"#;

/// What the function `answer` in `script` returns for each case, or `None` after a skip.
fn answers<T: DeserializeOwned>(format: Format, cases: &[Case], script: &str) -> Option<Vec<T>> {
    let module = if format == Format::Sympy { "sympy" } else { "numpy" };
    let mut python = python_with(module)?;
    let described = cases.iter().map(|Case { model, rows, .. }| {
        json!({"source": model.export(format), "rows": rows, "columns": model.columns()})
    });
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("cases.json");
    fs::write(&input, json!(described.collect::<Vec<_>>()).to_string()).unwrap();
    let strict = "import warnings; warnings.simplefilter('error')";
    let program = folder.path().join("main.py");
    let source = format!("import {module}\n{strict}\n{PRELUDE}{script}\neach_case(answer)\n");
    fs::write(&program, source).unwrap();
    let printed = run_cleanly(python.arg(program).arg(input));
    let answers: Vec<T> = serde_json::from_str(&printed).unwrap();
    assert_eq!(answers.len(), cases.len());
    Some(answers)
}

fn check(format: Format, cases: &[Case], tolerance: f64, script: &str) {
    let answers = answers::<Vec<u64>>(format, cases, script);
    for (case, bits) in cases.iter().zip(answers.into_iter().flatten()) {
        let results: Vec<f64> = bits.into_iter().map(f64::from_bits).collect();
        case.check(&results, tolerance, &case.model.export(format));
    }
}

#[test]
fn python_agrees_with_predict_on_scalars() {
    let script = r#"
def answer(export, rows, columns):
    values = [export["predict"](*row) for row in rows]
    assert all(isinstance(value, float) for value in values)
    return bits(values)
"#;
    check(Format::Python, &cases::all(), 1e-14, script);
    check(Format::Python, &cases::exact(), 0.0, script);
}

#[test]
fn python_agrees_with_predict_on_arrays() {
    let script = r#"
def answer(export, rows, columns):
    values = export["predict"](*zip(*rows))
    return bits(values if columns else [values] * len(rows))
"#;
    check(Format::Python, &cases::all(), 1e-14, script);
}

#[test]
fn python_broadcasts_and_does_not_overflow_on_integers() {
    let model = cases::model("z", &["x", "y"], "", &[(1.0, "x^2"), (1.0, "y")]);
    let script = r#"
def answer(export, rows, columns):
    return export["predict"](x=numpy.array([1, 100], dtype="int8"), y=[[0], [5]]).tolist()
"#;
    let case = Case { model, rows: Vec::new(), expected: Vec::new() };
    if let Some(answers) = answers::<[[f64; 2]; 2]>(Format::Python, &[case], script) {
        assert_eq!(answers, [[[1.0, 10000.0], [6.0, 10005.0]]]);
    }
}

#[test]
fn python_raises_on_an_unseen_level() {
    let script = r#"
def answer(export, rows, columns):
    messages = []
    for level, x in rows:
        try:
            export["predict"](["base", level], x)
        except ValueError as error:
            messages.append(str(error).split(": ")[1])
    return messages
"#;
    if let Some(answers) = answers::<Vec<String>>(Format::Python, &[cases::unseen_levels()], script)
    {
        let levels = ["never", "bas", "base ", "Base"];
        assert_eq!(answers, [levels.map(|level| format!("the fit never saw the level '{level}'"))]);
    }
}

/// SymPy has no missing value and no negative zero, and goes on into complex numbers.
fn without_floating_point_rows(mut case: Case) -> Case {
    let is_negative_zero = |cell: &Cell| matches!(cell, Cell::Number(x) if x.to_bits() == 1 << 63);
    let mut seen = HashSet::new();
    (case.rows, case.expected) = std::iter::zip(case.rows, case.expected)
        .filter(|(row, expected)| !expected.is_nan() && !row.iter().any(is_negative_zero))
        .filter(|(row, _)| seen.insert(json!(row).to_string()))
        .unzip();
    assert!(!case.rows.is_empty(), "{}", case.model);
    case
}

#[test]
fn sympy_agrees_with_predict() {
    let script = r#"
def value(symbol, row):
    name = symbol.name
    unquoted = lambda text: text[1:-1].replace("``", "`") if text[0] == "`" else text
    if name.startswith("I("):
        column, level = name[2:-1].split("=")
        return int(row[unquoted(column)] == unquoted(level))
    return row[unquoted(name)]

def answer(export, rows, columns):
    symbols, results = export["symbols"], []
    assert len(set(symbols)) == len(symbols)
    for row in rows:
        values = {s: sympy.Rational(value(s, dict(zip(columns, row)))) for s in symbols}
        results.append(float(export["expression"].subs(values).evalf(30)))
    return bits(results)
"#;
    let cases = cases::mathematical().into_iter().map(without_floating_point_rows);
    check(Format::Sympy, &cases.collect::<Vec<_>>(), 1e-13, script);
}

#[test]
fn sympy_keeps_every_digit_through_lambdify() {
    let script = r#"
def answer(export, rows, columns):
    function = sympy.lambdify(export["symbols"], export["expression"], "math")
    return bits(function(*row) for row in rows)
"#;
    check(Format::Sympy, &cases::exact(), 0.0, script);
}

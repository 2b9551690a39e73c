//! Models and rows on which every language is checked.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use sr_model::{Model, Table};

pub const LEVELS: &[&str] = &[
    "base",
    "a b",
    "say \"hi\"",
    "it's",
    "back\\",
    "two\nlines\r",
    "*/ /* //",
    "100%s {0} $1 $2",
    "é1",
    "??/",
    "\u{202e}\u{1}7😀",
    "`",
];

/// Text that is no identifier, collides once cleaned, or is a word that some language needs.
const ODD_NAMES: &[&str] = &[
    "a b",
    "a_b",
    "a-b",
    "a_b_2",
    "A_B",
    "a__b",
    "_",
    "__debug__",
    "2x",
    "x_2x",
    "é",
    "è",
    "ﬁ",
    "fi",
    "I(c=base)",
    "`I(c=base)`",
    "coding: rot13",
];
const WORDS: &str = "np sp log pow fabs isnan isfinite strcmp predict part1 part2 symbols unseen
    expression ValueError lambda None Some self Self fn gen match f64 std double int NAN NULL M_PI
    linux errno pi I E float str";

/// One call's argument.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Number(#[serde(serialize_with = "as_bits")] f64),
    Level(&'static str),
}

fn as_bits<S: serde::Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(value.to_bits())
}

pub struct Case {
    pub model: Model,
    /// Arguments in the order of `Model::columns`.
    pub rows: Vec<Vec<Cell>>,
    /// What `predict` gives, or NaN for a row with an unseen level.
    pub expected: Vec<f64>,
}

fn backticked(text: &str) -> String {
    format!("`{}`", text.replace('`', "``"))
}

/// A model whose `categorical` column has all of [`LEVELS`].
pub fn model(target: &str, columns: &[&str], categorical: &str, terms: &[(f64, &str)]) -> Model {
    let (coefficients, terms): (Vec<f64>, Vec<&str>) = terms.iter().copied().unzip();
    let levels: BTreeMap<_, _> =
        columns.iter().filter(|&&column| column == categorical).map(|c| (c, LEVELS)).collect();
    let file = json!({
        "format": 1, "kind": "regression", "target": target, "columns": columns, "levels": levels,
        "terms": terms, "coefficients": coefficients, "std_errors": vec![0.0; terms.len()],
        "rows": 9, "rss": 1.0, "r2": 0.5, "criterion": "ebic", "score": 0.0, "optimal": true,
    });
    Model::from_json(&file.to_string()).unwrap()
}

impl Case {
    fn new(model: Model, count: usize, cell: impl Fn(usize, &str) -> Cell) -> Self {
        let columns = model.columns();
        let rows: Vec<Vec<Cell>> =
            (0..count).map(|row| columns.iter().map(|name| cell(row, name)).collect()).collect();
        let predict = |row: &Vec<Cell>| {
            let mut table = Table::new().with_numbers("unread", vec![0.0]).unwrap();
            for (name, cell) in columns.iter().zip(row) {
                table = match *cell {
                    Cell::Number(value) => table.with_numbers(name, vec![value]).unwrap(),
                    Cell::Level(level) => table.with_categories(name, &[level]).unwrap(),
                };
            }
            match model.predict(&table) {
                Ok(prediction) => prediction.values()[0],
                Err(error) if error.to_string().contains("never saw") => f64::NAN,
                Err(error) => panic!("{error}"),
            }
        };
        Self { expected: rows.iter().map(predict).collect(), rows, model }
    }

    /// A sum of terms on every pair of x and y among ties, zeros, negatives and a missing value.
    fn on_grid(terms: &[(f64, &str)]) -> Self {
        const VALUES: [f64; 11] = [-8.0, -2.5, -0.5, -0.0, 0.0, 0.5, 0.7, 1.5, 2.5, 3.0, f64::NAN];
        let count = VALUES.len();
        Self::new(model("z", &["x", "y"], "", terms), count * count, |row, column| {
            Cell::Number(VALUES[if column == "x" { row % count } else { row / count }])
        })
    }

    /// Checks one result a row. `tolerance` is for the last digits of a maths library.
    pub fn check(&self, results: &[f64], tolerance: f64, source: &str) {
        assert_eq!(results.len(), self.expected.len(), "{source}");
        for (row, (&result, &expected)) in results.iter().zip(&self.expected).enumerate() {
            let agree = (result - expected).abs() <= tolerance * expected.abs()
                || (result.is_nan() && expected.is_nan());
            assert!(agree, "row {row}: {result:e}, but predict gives {expected:e}\n{source}");
        }
    }
}

/// Every function, and every place where brackets or types matter.
const TERMS: &str = "
    -x abs(x) sign(x) rint(x) sqrt(x) cbrt(x) log(x) log10(x) exp(x) sin(x) cos(x) tan(x) sinh(x)
    cosh(x) tanh(x) x+y x-y x*y x/y x^y min(x,y) max(x,y) hypot(x,y) atan2(x,y)
    asin(x) acos(x) atan(x) erf(x) erf(x+1)^2 ln(x)
    1 pi x^0 x^3 x^-2 x^(1/3) 1/2*x -x^2 (-x)^2 --x x--y x-(y-1) x/(y/3) x/(y*3) (x+y)*x -(x+y)
    2^x^2 (2^x)^3 (x^2)^3 1e-7*x 1e20*x sqrt(2)*x rint(2.5)+cbrt(-8)+sign(0)+min(1,2)*max(pi,2)
    min(sqrt(x),y) min(y,sqrt(x)) max(sqrt(x),y) max(y,sqrt(x)) sign(sqrt(x))
    2-min(x+1,-y)/sign(x-9) hypot(x+1,-y) rint(x+1)^2 cbrt(x-y)^2
    I(x<y) I(x<=0.5)*y I(x>-y)^2 I(0<=x<1.5)";

/// Terms whose value depends on infinities or on the sign of zero, which SymPy does not have.
const FLOATING_POINT_TERMS: &str = "
    x/(1/0) x/1e200^2 x+(-8)^0.5 exp(-1/x^2) atan2(min(x,y),-1) atan2(max(x,y),-1)
    atan2(sign(x),-1) atan2(rint(x),-1) 1/(-1/x)^0.5 max(log(x),y)";

fn one_case_each(terms: &str) -> impl Iterator<Item = Case> {
    terms.split_whitespace().map(|term| Case::on_grid(&[(-1.25, term)]))
}

fn hostile_names() -> Case {
    let names: Vec<&str> =
        [LEVELS, ODD_NAMES].concat().into_iter().skip(2).chain(WORDS.split_whitespace()).collect();
    let mut terms: Vec<String> = names.iter().map(|name| backticked(name)).collect();
    // A name that shadows a function does harm only if the function is called.
    terms.extend(["log(abs(np))^1.5", "min(part1+1,sp)", "I(c=base)"].map(str::to_owned));
    let terms: Vec<_> = terms.iter().zip(1..).map(|(term, n)| (f64::from(n), &**term)).collect();
    let model = model("*/ \"y\"\n\\", &[&names[..], &["c"]].concat(), "c", &terms);
    Case::new(model, 2, |row, column| match names.iter().position(|&name| name == column) {
        Some(position) => Cell::Number(((position + row + 2) as f64).sqrt()),
        None => Cell::Level(LEVELS[row]),
    })
}

/// Indicators of every level, with one row for each of `levels`.
fn indicators(levels: &[&'static str]) -> Case {
    let column = "{it's} \"$2\"\\";
    let indicator = |level: &str| format!("I({}={})", backticked(column), backticked(level));
    let mut terms: Vec<String> = LEVELS[1..].iter().map(|level| indicator(level)).collect();
    terms.push(format!("{}*x", indicator(LEVELS[7])));
    terms.push(format!("{0}/({0}+{0}+1)", indicator(LEVELS[1])));
    terms.push(format!("-{0}-({0}+{0})^2", indicator(LEVELS[2])));
    let terms: Vec<_> = terms.iter().zip(1..).map(|(term, n)| (f64::from(n), &**term)).collect();
    Case::new(model("x", &[column, "x"], column, &terms), levels.len(), |row, name| {
        if name == column { Cell::Level(levels[row]) } else { Cell::Number(0.3) }
    })
}

pub fn unseen_levels() -> Case {
    indicators(&["never", "bas", "base ", "Base"])
}

/// Cases that mean the same in exact mathematics as in floating point.
pub fn mathematical() -> Vec<Case> {
    let mut cases: Vec<Case> = one_case_each(TERMS).collect();
    cases.extend([
        hostile_names(),
        indicators(LEVELS),
        badly_scaled(),
        parameters(),
        groups_of_logarithm(),
    ]);
    cases
}

/// Calls that nest deeper than a spreadsheet's may.
pub fn nested() -> Case {
    Case::on_grid(&[(-1.25, &format!("{}x{}", "max(sign(".repeat(40), "),y)".repeat(40)))])
}

/// More text than a cell of a spreadsheet holds, and names that differ only past MATLAB's limit.
pub fn long() -> Case {
    let names = ["a", "b"].map(|end| "long".repeat(20) + end);
    let terms: Vec<String> = (0..400).map(|n| format!("sin({n}.125*{})", names[n % 2])).collect();
    let terms: Vec<_> =
        terms.iter().zip(1..).map(|(term, n)| (1.0 / f64::from(n), &**term)).collect();
    Case::new(model("y", &[&names[0], &names[1]], "", &terms), 2, |row, name| {
        Cell::Number(if name.ends_with('a') { 0.001 } else { 0.002 } + 0.001 * row as f64)
    })
}

pub fn all() -> Vec<Case> {
    let mut cases = mathematical();
    cases.extend(one_case_each(FLOATING_POINT_TERMS).chain([nested()]));
    cases
}

/// Cases that must agree to the last bit, with coefficients that need every digit.
pub fn exact() -> Vec<Case> {
    let coefficients = [0.1 + 0.2, -3.0000000000000004e-16, f64::MAX, 5e-324, 123456789012345.67];
    coefficients.into_iter().map(|coefficient| Case::on_grid(&[(coefficient, "1")])).collect()
}

/// A tiny coefficient on a huge term, beside others.
fn badly_scaled() -> Case {
    let terms = [(0.5, "1"), (3e-16, "P^3"), (-1e-300, "P^60")];
    Case::new(model("y", &["P"], "", &terms), 3, |row, _| Cell::Number(1e5 + 1e4 * row as f64))
}

/// Parameters of either sign, whose names a language or an argument has taken.
fn parameters() -> Case {
    let values = [("X", -0.75), ("log", 1.5), ("lambda", 2e-7), ("z", -2.0)];
    let terms = [(2.0, "exp(X*x)-X"), (-0.5, "log(x)^log/lambda"), (1.0, "x^z+z^2")];
    let columns: Vec<&str> = values.iter().map(|&(name, _)| name).chain(["x"]).collect();
    let mut file: serde_json::Value =
        serde_json::from_str(&model("z", &columns, "", &terms).to_json()).unwrap();
    let saved = |(name, value)| json!({"name": name, "value": value, "std_error": 0.1, "bounds": [-9, 9], "log": false});
    (file["columns"], file["parameters"]) = (json!(["x"]), values.into_iter().map(saved).collect());
    Case::new(Model::from_json(&file.to_string()).unwrap(), 3, |row, _| {
        Cell::Number(1.5 + row as f64)
    })
}

/// Constants for each group, of a target that is solved for with the help of another column.
fn groups_of_logarithm() -> Case {
    let mut file: serde_json::Value =
        serde_json::from_str(&model("z", &["x"], "", &[(1.0, "1"), (-2.0, "x")]).to_json())
            .unwrap();
    let member = |(level, own)| json!({"level": level, "values": [own, -2.0], "std_errors": [0.1, 0.1], "directions": null});
    let members: Vec<_> = LEVELS.iter().zip([0.5, -1.5, 2.0]).map(member).collect();
    file["format"] = 3.into();
    file["response"] = json!({"loss": "squared", "expression": "log(z/w)", "inverse": "exp(z)*w"});
    file["groups"] = json!({"column": "g", "own": [[0, "a"]], "members": members});
    let case = Case::new(Model::from_json(&file.to_string()).unwrap(), 3, |row, name| match name {
        "g" => Cell::Level(LEVELS[row]),
        _ => Cell::Number(if name == "x" { 0.25 } else { 3.0 }),
    });
    assert!((case.expected[1] - 3.0 * (-2.0f64).exp()).abs() < 1e-15);
    case
}

//! Residual tests, as text and as JSON.

use serde_json::{Value, json};
use sr_model::internal::printable;
use sr_model::{ResidualTest, System};

use super::table::TextTable;

/// Those of one `output`.
pub fn json(tests: &[ResidualTest], output: &str) -> Value {
    let object = |test: &ResidualTest| {
        json!({
            "name": test.name(),
            "first_lag": test.lags().start,
            "correlations": test.correlations(),
            "band": test.band(),
            "passed": test.passed(),
        })
    };
    tests.iter().filter(|test| test.output() == output).map(object).collect()
}

/// A table for each output.
pub fn text(tests: &[ResidualTest], system: &System) -> String {
    let mut out = String::new();
    for group in tests.chunk_by(|a, b| a.output() == b.output()) {
        let (output, band) = (printable(group[0].output()), group[0].band());
        out += &format!("\none-step residuals e of {output}, with a 95% band of ±{band:.4}\n");
        let mut table = TextTable::new(group);
        table.left("correlation of", |test| printable(test.name()));
        table.right("largest", |test| format!("{:.4}", largest(test).1));
        table.right("at k", |test| largest(test).0);
        table.right("outside", |test| {
            let outside = test.correlations().iter().filter(|value| value.abs() > test.band());
            format!("{} of {}", outside.count(), test.correlations().len())
        });
        table.left("test", |test| if test.passed() { "passed" } else { "FAILED" });
        out += &table.text();
    }
    let failed = Vec::from_iter(tests.iter().filter(|test| !test.passed()));
    let is_expected = |test: &&ResidualTest| {
        test.name() == "e[t], e[t-k]"
            && system.equation(test.output()).is_some_and(|model| model.response.is_refined)
    };
    out += match failed.iter().all(is_expected) {
        true if failed.is_empty() => "",
        true => "noise on the sensor fails the first test, even if a refined model is right\n",
        false => {
            "more than noise is left: unless a warning names the cause, more lags, a higher --degree, --els or --auto may help\n"
        }
    };
    out
}

/// The lag and the value of the largest correlation.
fn largest(test: &ResidualTest) -> (usize, f64) {
    let by_lag = test.lags().zip(test.correlations().iter().copied());
    by_lag.max_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs())).unwrap_or_default()
}

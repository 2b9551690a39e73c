//! Residual tests, as text and as JSON.

use serde_json::{Value, json};
use sr_model::ResidualTest;
use sr_model::internal::printable;

use super::text::{headed, table};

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
pub fn text(tests: &[ResidualTest]) -> String {
    let mut out = String::new();
    for group in tests.chunk_by(|a, b| a.output() == b.output()) {
        let (output, band) = (printable(group[0].output()), group[0].band());
        out += &format!("\none-step residuals e of {output}, with a 95% band of ±{band:.4}\n");
        let mut rows = headed(&["correlation of", "largest", "at k", "outside", "test"]);
        rows.extend(group.iter().map(row));
        table(&rows, "<>>><", &mut out);
    }
    if !tests.iter().all(ResidualTest::passed) {
        out += "more than noise is left: more lags (--ylag, --xlag), a higher --degree or --els may help\n";
    }
    out
}

fn row(test: &ResidualTest) -> Vec<String> {
    let correlations = test.correlations();
    let by_lag = test.lags().zip(correlations.iter().copied());
    let (lag, largest) =
        by_lag.max_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs())).unwrap_or_default();
    let outside = correlations.iter().filter(|value| value.abs() > test.band()).count();
    vec![
        printable(test.name()),
        format!("{largest:.4}"),
        lag.to_string(),
        format!("{outside} of {}", correlations.len()),
        if test.passed() { "passed" } else { "FAILED" }.to_owned(),
    ]
}

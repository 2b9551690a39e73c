//! The correlation tests of Billings and Voon, on one-step residuals.

use std::ops::Range;

use super::recurrence::Recurrence;
use super::{System, SystemKind};
use crate::error::{ErrorKind, Result, error, setting_error};
use crate::table::Table;
use crate::term::written_name;
use crate::vector::{dot, norm};

const MAX_LAGS: usize = 10_000;
/// The share of tables on which a test fails although the model is right.
const FALSE_ALARMS: f64 = 0.01;
/// A series that varies less, beside the values that it was made from, is only rounding.
const ROUNDING: f64 = 1e-12;

/// The correlation of two series at each lag k, which is 0 if the model has left only white noise.
#[derive(Clone, Debug)]
pub struct ResidualTest {
    output: String,
    name: String,
    lags: Range<usize>,
    correlations: Vec<f64>,
    band: f64,
    passed: bool,
}

impl ResidualTest {
    /// The output whose residual e is tested.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// The two series, such as `e[t], u[t-k]`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values of k.
    pub fn lags(&self) -> Range<usize> {
        self.lags.clone()
    }

    /// One correlation a lag.
    pub fn correlations(&self) -> &[f64] {
        &self.correlations
    }

    /// 1.96/√n for n residuals. Under white noise, 95% of correlations lie within ± this.
    pub fn band(&self) -> f64 {
        self.band
    }

    /// Whether the largest correlation is within what white noise gives in 99 tables of 100.
    /// That limit is wider than the band, which one lag in twenty leaves by chance.
    pub fn passed(&self) -> bool {
        self.passed
    }
}

impl System {
    /// Tests the one-step residuals e of difference equations up to the lag `lags`: e against its
    /// own past and, for each input u of the fit that `table` has, against u, e·u and u², and e²
    /// against u².
    ///
    /// A test of a series that does not vary is left out, so an exact fit has none.
    pub fn residual_tests(&self, table: &Table<'_>, lags: usize) -> Result<Vec<ResidualTest>> {
        let SystemKind::Difference(difference) = &self.kind else {
            return Err(error(ErrorKind::Usage, "residual tests are for difference equations"));
        };
        if !(1..=MAX_LAGS).contains(&lags) {
            let message = format!("{lags} is not between 1 and {MAX_LAGS}");
            return Err(setting_error("residual-lags", message));
        }
        let predictions = self.predict(table, 1)?;
        let gaps = Recurrence::new(&self.equations, table)?.gaps();
        let mut spans = difference.stretches(self, table, &gaps, &mut Vec::new())?;
        spans
            .iter_mut()
            .for_each(|rows| rows.start = rows.end.min(rows.start + difference.max_lag));

        let mut tests = Vec::new();
        for (output, prediction) in predictions.outputs() {
            let measured = table.numbers(output)?;
            let residual = |row: usize| measured[row] - prediction.values()[row];
            let magnitude = Series::largest(measured.iter().copied());
            let Some(e) = Series::new(&spans, residual, magnitude) else { continue };
            let mut test = |name, first, now: Option<&Series>, earlier: Option<&Series>| {
                if let Some((now, earlier)) = now.zip(earlier) {
                    tests.extend(correlate(output, name, now, earlier, first..lags + 1));
                }
            };
            test("e[t], e[t-k]".to_owned(), 1, Some(&e), Some(&e));
            let e_squared = e.times(&e);
            for name in difference.inputs.iter().filter(|name| table.position(name).is_some()) {
                let values = table.numbers(name)?;
                let magnitude = Series::largest(values.iter().copied());
                let Some(u) = Series::new(&spans, |row| values[row], magnitude) else { continue };
                let (name, u_squared) = (written_name(name), u.times(&u));
                test(format!("e[t], {name}[t-k]"), 0, Some(&e), Some(&u));
                test(format!("e[t], e[t-k]*{name}[t-k]"), 1, Some(&e), e.times(&u).as_ref());
                test(format!("e[t], {name}[t-k]^2"), 0, Some(&e), u_squared.as_ref());
                test(format!("e[t]^2, {name}[t-k]^2"), 0, e_squared.as_ref(), u_squared.as_ref());
            }
        }
        Ok(tests)
    }
}

/// Centred values of unit norm, with 0 for a missing one.
struct Series {
    values: Vec<f64>,
    missing: Vec<bool>,
    /// The parts of `values` that no lag may leave.
    spans: Vec<Range<usize>>,
}

impl Series {
    fn largest(values: impl Iterator<Item = f64>) -> f64 {
        values
            .filter(|value| value.is_finite())
            .fold(0.0, |largest, value| value.abs().max(largest))
    }

    /// `value` on the rows of `spans`, unless it varies by no more than the rounding of `magnitude`.
    fn new(spans: &[Range<usize>], value: impl Fn(usize) -> f64, magnitude: f64) -> Option<Self> {
        let mut values = vec![f64::NAN; spans.last()?.end];
        spans.iter().cloned().flatten().for_each(|row| values[row] = value(row));
        let scale = Self::largest(values.iter().copied());
        let missing: Vec<bool> = values.iter().map(|value| !value.is_finite()).collect();
        let known = || values.iter().filter(|value| value.is_finite());
        let mean = known().map(|value| value / scale).sum::<f64>() / known().count() as f64;
        for value in &mut values {
            *value = if value.is_finite() { *value / scale - mean } else { 0.0 };
        }
        let norm = norm(&values);
        let varies =
            norm > 0.0 && Self::largest(values.iter().copied()) * scale > ROUNDING * magnitude;
        values.iter_mut().for_each(|value| *value /= norm);
        varies.then(|| Self { values, missing, spans: spans.to_vec() })
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let product = |row: usize| match self.missing[row] || other.missing[row] {
            true => f64::NAN,
            false => self.values[row] * other.values[row],
        };
        Self::new(&self.spans, product, Self::largest((0..self.values.len()).map(product)))
    }

    fn count(&self) -> usize {
        self.missing.iter().filter(|&&missing| !missing).count()
    }
}

/// The test over those of `lags` at which some pair of rows exists.
fn correlate(
    output: &str,
    name: String,
    now: &Series,
    earlier: &Series,
    lags: Range<usize>,
) -> Option<ResidualTest> {
    let longest = now.spans.iter().map(Range::len).max()?;
    let lags = lags.start..lags.end.min(longest);
    let at = |lag: usize| {
        let long = now.spans.iter().filter(|rows| rows.len() > lag);
        long.map(|rows| dot(&now.values[rows.start + lag..rows.end], &earlier.values[rows.start..]))
            .sum()
    };
    let correlations: Vec<f64> = lags.clone().map(at).collect();
    let deviation = 1.0 / (now.count() as f64).sqrt();
    // Bonferroni's bound holds however the lags depend on one another.
    let limit = upper_normal_quantile(FALSE_ALARMS / 2.0 / lags.len() as f64) * deviation;
    (!lags.is_empty()).then(|| ResidualTest {
        output: output.to_owned(),
        name,
        lags,
        passed: correlations.iter().all(|correlation| correlation.abs() <= limit),
        correlations,
        band: 1.96 * deviation,
    })
}

/// The value that a standard normal exceeds with the small probability `p`, to three decimals, by
/// Hastings' rational approximation.
fn upper_normal_quantile(p: f64) -> f64 {
    let t = (-2.0 * p.ln()).sqrt();
    t - (2.515517 + t * (0.802853 + t * 0.010328))
        / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
}

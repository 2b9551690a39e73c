//! Correlations of one-step errors.

use std::ops::Range;

use maud::{Markup, html};
use sr_model::ResidualTest;

use crate::plot::{Axis, Labels, Plot, extent};
use crate::text::{counted, figure, label, no_plot};

pub(crate) const LAGS: usize = 20;
const MOST_PLOTS: usize = 15;

/// The tests of one output of difference equations. Of many, those that failed come first.
pub(crate) fn tests(mut tests: Vec<&ResidualTest>) -> Markup {
    let Some(band) = tests.first().map(|test| test.band()) else {
        return no_plot("correlations", "the residuals do not vary beyond rounding");
    };
    let failed = tests.iter().filter(|test| !test.passed()).count();
    if tests.len() > MOST_PLOTS {
        tests.sort_by_key(|test| test.passed());
    }
    html! {
        p {
            (failed) " of " (counted(tests.len(), "test")) " failed. If the model has left only \
            white noise, 95% of the correlations of its one-step residual e lie in the shaded band \
            of ±" (figure(band, 3)) ". A test fails on one that white noise reaches in at most one \
            table of 100."
            @if tests.len() > MOST_PLOTS { " The first " (MOST_PLOTS) " are drawn, failures first." }
        }
        div.figures.three.low {
            @for test in tests.iter().take(MOST_PLOTS) {
                @let verdict = html! { @if test.passed() { "Passed" } @else { b.failed { "Failed" } } };
                (stems(&label(test.name()), test.lags(), test.correlations(), test.band(), verdict))
            }
        }
    }
}

/// For a state of differential equations, from one error a row.
pub(crate) fn of_state(errors: impl Iterator<Item = f64>) -> Markup {
    let Some((correlations, count)) = autocorrelations(errors.collect()) else {
        return no_plot("correlations", "the one-step errors are too few, or do not vary");
    };
    let band = 1.96 / (count as f64).sqrt();
    let caption = html! { "The band of ±" (figure(band, 3)) " holds 95% of those of white noise." };
    html! {
        p {
            "The autocorrelation of the errors e of predicting each row from the one before. This \
            is no test: each prediction starts from a noisy measurement, so measurement noise alone \
            gives about −0.5 at lag 1, and 0 beyond. Correlation that lasts over many lags suggests \
            a missing term."
        }
        div.figures.low {
            (stems("e[t], e[t-k]", 1..correlations.len() + 1, &correlations, band, caption))
        }
    }
}

/// Those from lag 1, and the number of errors that are known.
fn autocorrelations(mut errors: Vec<f64>) -> Option<(Vec<f64>, usize)> {
    let (low, high) = extent(errors.iter().copied()).filter(|(low, high)| low < high)?;
    let known = || errors.iter().filter(|error| error.is_finite());
    let (scale, count) = (low.abs().max(high.abs()), known().count());
    let mean = known().map(|error| error / scale).sum::<f64>() / count as f64;
    for error in &mut errors {
        *error = if error.is_finite() { *error / scale - mean } else { 0.0 };
    }
    let product = |lag: usize| errors[lag..].iter().zip(&errors).map(|(a, b)| a * b).sum::<f64>();
    let norm = product(0);
    Some(((1..count.min(LAGS + 1)).map(|lag| product(lag) / norm).collect(), count))
}

fn stems(title: &str, lags: Range<usize>, values: &[f64], band: f64, caption: Markup) -> Markup {
    let reach = values.iter().fold(1.5 * band, |reach, value| value.abs().max(reach));
    let lags = lags.map(|lag| lag as f64);
    let plot = Plot { x: Axis::whole(lags.clone()), y: Axis::linear([-reach, reach]) };
    let bars = |outside: bool| {
        let stems =
            lags.clone().zip(values).filter(move |(_, value)| (value.abs() > band) == outside);
        stems.map(|(lag, &value)| [lag - 0.3, lag + 0.3, value])
    };
    let marks = html! {
        (plot.band(band))
        (plot.bars("bars fit", bars(false)))
        (plot.bars("bars test", bars(true)))
    };
    plot.figure(Labels { title, x: "lag k", y: "correlation", caption }, marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn autocorrelation_is_centred_and_skips_missing_errors() {
        let errors = [f64::NAN, 3.0, 1.0, 3.0, 1.0].map(|error| error * 2f64.powi(1000));
        let (correlations, count) = autocorrelations(errors.to_vec()).unwrap();
        assert_eq!((correlations.len(), count), (3, 4));
        for (actual, expected) in correlations.iter().zip([-0.75, 0.5, -0.25]) {
            assert!((actual - expected).abs() < 1e-12, "{correlations:?}");
        }
    }
}

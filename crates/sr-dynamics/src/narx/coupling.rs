//! Whether an input acts within the sample, or itself follows the output.
//!
//! In an open loop, what is new in an output cannot foretell an input. So both are regressed on their common
//! past, and what is left of them is correlated.

use sr_core::internal::{invert_upper, solve_upper};
use sr_model::internal::{dot, norm};

use super::record::{Record, triangle_of};

/// The lags of the common past, and those at which a controller may act.
const PAST: usize = 8;
const REACTIONS: usize = 3;
/// The past against which feedback is confirmed.
const LONG_PAST: usize = 32;
const MOST_ROWS: usize = 1024;
/// A correlation counts from this size, and from so many of its standard errors.
const NOTABLE: f64 = 0.3;
const SIGNIFICANT: f64 = 4.5;
/// A smaller share of a signal's deviation is not new: it is rounding, or the signal is a formula of the time.
const NEW_IN_OUTPUT: f64 = 1e-6;
const NEW_IN_INPUT: f64 = 0.02;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coupling {
    /// The output follows the input's earlier values, if any.
    Delayed,
    /// It follows the present one too.
    Direct,
    /// The input follows the output.
    Feedback,
    /// Within a sample they move against the plant's gain, as under a controller.
    Opposed,
}

impl Coupling {
    pub(super) fn of(record: &Record<'_>, output: &str, input: &str) -> Self {
        // An output also remembers inputs that are older than the past, and those may foretell the input.
        match Self::given_past(record, output, input, PAST) {
            Self::Feedback => {
                Self::given_past(record, output, input, (record.len() / 12).clamp(PAST, LONG_PAST))
            }
            other => other,
        }
    }

    fn given_past(record: &Record<'_>, output: &str, input: &str, past: usize) -> Self {
        let record = record.with_history(past).part(0..MOST_ROWS);
        let (count, [y, u]) = (record.len(), [output, input].map(|name| record.column(name)));
        if count < 6 * past {
            return Self::Delayed;
        }
        let lags = (1..=past)
            .map(|lag| (u, lag))
            .chain((0..=past).rev().map(|lag| (y, lag)))
            .chain([(u, 0)]);
        let lagged =
            |(values, lag): (&[f64], usize)| record.rows().map(|row| values[row - lag]).collect();
        let r = triangle_of(Vec::from_iter(lags).into_iter().map(lagged), count);
        let (now, last) = (2 * past + 1, 2 * past + 2);
        // That of the input with the output at a lag, given all that is older.
        let correlation = |lag: usize| {
            let (row, left) = (now - lag, norm(&r.column(last)[now - lag..=last]));
            let is_new = r[(row, row)].abs() > NEW_IN_OUTPUT
                && left > if lag == 0 { NEW_IN_OUTPUT } else { NEW_IN_INPUT };
            let value = r[(row, row)].signum() * r[(row, last)] / left;
            (is_new && value.abs() > NOTABLE.max(SIGNIFICANT / (count as f64).sqrt()))
                .then_some(value)
        };
        let is_copy = dot(r.column(now), r.column(last)).abs() > 0.9999;
        if is_copy || (1..=REACTIONS).any(|lag| correlation(lag).is_some()) {
            return Self::Feedback;
        }
        let Some(present) = correlation(0) else { return Self::Delayed };
        let mut coefficients = r.column(now)[..now].to_vec();
        solve_upper(&r, &mut coefficients);
        let (gain, inverse) = (coefficients[1..=past].iter().sum::<f64>(), invert_upper(&r, now));
        let spread = norm(&Vec::from_iter(
            (0..now).map(|column| inverse.column(column)[1..=past].iter().sum::<f64>()),
        ));
        let error = spread * r[(now, now)].abs() / (count as f64).sqrt();
        if gain * present.signum() < -SIGNIFICANT * error { Self::Opposed } else { Self::Direct }
    }

    /// Whether the input's present value may stand in the plant's equation.
    pub(super) fn allows_present(self) -> bool {
        matches!(self, Self::Delayed | Self::Direct)
    }
}

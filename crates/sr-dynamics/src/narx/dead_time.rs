//! The lag at which each input begins to act.

use sr_core::internal::Devices;
use sr_model::Result;

use super::record::{Record, triangle_of};

const LONGEST: usize = 200;
const MOST_ROWS: usize = 3000;
/// The lags of the output, and of each input, in the small models that are compared.
const ORDERS: [usize; 2] = [4, 3];
/// A later start must gain so many nats.
const NATS: f64 = 6.0;

/// For each input, the first of a few consecutive lags with which a small model of `output` fits best.
pub(super) fn dead_times(
    record: &Record<'_>,
    output: &str,
    inputs: &[String],
    devices: Devices<'_>,
) -> Result<Vec<usize>> {
    let longest = record.spans.iter().map(|rows| rows.len() / 8).max().unwrap_or(0).min(LONGEST);
    let record = &record.with_history(longest + ORDERS[0]).part(0..MOST_ROWS);
    let (count, mut starts) = (record.len(), vec![0; inputs.len()]);
    let width = ORDERS[0] + (ORDERS[1] + 1) * inputs.len();
    if count < 4 * width {
        return Ok(starts);
    }
    let lagged = |name: &str, lag: usize| {
        let values = record.column(name);
        Vec::from_iter(record.rows().map(|row| values[row - lag]))
    };
    let misfit = |starts: &[usize]| {
        let mut columns = Vec::from_iter((1..=ORDERS[0]).map(|lag| lagged(output, lag)));
        for (name, &start) in inputs.iter().zip(starts) {
            columns.extend((start..start + ORDERS[1]).map(|lag| lagged(name, lag)));
            // A plant may answer to the square alone.
            columns.push(lagged(name, start + 1).iter().map(|value| value * value).collect());
        }
        columns.push(lagged(output, 0));
        count as f64 * triangle_of(columns.into_iter(), count)[(width + 1, width + 1)].abs().ln()
    };
    for input in (0..inputs.len()).cycle().take(2 * inputs.len() - usize::from(inputs.len() == 1)) {
        let trial = |start: usize| {
            let mut starts = starts.clone();
            starts[input] = start;
            if devices.monitor.is_stopped() { f64::INFINITY } else { misfit(&starts) }
        };
        let misfits = devices.map(longest + 1, (4 * count * width * width) as f64, |part| {
            part.map(trial).collect()
        })?;
        let best = (0..=longest).min_by(|&a, &b| misfits[a].total_cmp(&misfits[b])).unwrap_or(0);
        starts[input] = if misfits[best] + NATS < misfits[0] { best } else { 0 };
    }
    Ok(starts)
}

//! Lines through any number of samples.

use super::{Axis, Point};

const COLUMNS: usize = 500;

/// The points of a line with the same outline: of many, the least and the greatest in each narrow
/// column, in their order. The line breaks at a column whose samples are all missing.
pub(crate) fn trace(axis: &Axis, times: &[f64], values: &[f64]) -> Vec<Point> {
    let samples = times.iter().copied().zip(values.iter().copied());
    if values.len() <= 2 * COLUMNS {
        return samples.collect();
    }
    let mut columns: Vec<Option<[Point; 2]>> = vec![None; COLUMNS];
    for sample in samples {
        let [least, greatest] = columns[axis.part(sample.0, COLUMNS)].get_or_insert([sample; 2]);
        if sample.1 < least.1 || least.1.is_nan() {
            *least = sample;
        }
        if sample.1 > greatest.1 || greatest.1.is_nan() {
            *greatest = sample;
        }
    }
    let in_order = |[a, b]: [Point; 2]| if a.0 <= b.0 { [a, b] } else { [b, a] };
    columns.into_iter().flatten().flat_map(in_order).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trace_keeps_its_spikes_and_gaps() {
        let times: Vec<f64> = (0..100_000).map(f64::from).collect();
        let mut values = vec![0.0; times.len()];
        (values[777], values[778], values[779]) = (9.0, f64::NAN, -4.0);
        values[50_000..51_000].fill(f64::NAN);
        let points = trace(&Axis::linear(times.iter().copied()), &times, &values);
        assert!(points.len() <= 2 * COLUMNS);
        assert!(points.windows(2).any(|pair| pair == [(777.0, 9.0), (779.0, -4.0)]));
        let gaps: Vec<f64> =
            points.iter().filter_map(|&(time, value)| value.is_nan().then_some(time)).collect();
        assert!(!gaps.is_empty() && gaps.iter().all(|time| (50e3..51e3).contains(time)));
    }
}

//! How noisy each sample is, judged by differences of high order.

use std::ops::Range;

use super::samples::Samples;

/// A smooth signal all but vanishes from a difference of this order, and white noise stays.
const HIGHEST_ORDER: usize = 10;
/// Differences on each side of a sample that make up its estimate.
const REACH: usize = 24;

/// Squared differences that have the variance of the noise, each with the sample at its centre.
struct Differences {
    centres: Vec<usize>,
    /// One list for each column.
    squares: Vec<Vec<f64>>,
}

/// Gives each column its noise. Where sampling is coarse that includes what a polynomial cannot
/// follow, so it errs on the high side.
pub(super) fn estimate(samples: &mut Samples) {
    // The pieces between an input's steps are smooth, but may be too short to say much.
    let mut choices = vec![Differences::new(samples, &samples.stretches)];
    if samples.pieces != samples.stretches {
        choices.push(Differences::new(samples, &samples.pieces));
    }
    let count = samples.len();
    for (column, signal) in samples.columns.iter_mut().enumerate() {
        let mean = |choice: &&Differences| mean(&choice.squares[column]);
        let usable = choices.iter().filter(|choice| !choice.centres.is_empty());
        signal.noise = match usable.min_by(|a, b| mean(a).total_cmp(&mean(b))) {
            Some(choice) if !signal.is_exact => choice.local(column, count),
            _ => vec![0.0; count],
        };
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Differences {
    /// Of the highest order for which `ranges` that hold half of the samples are long enough.
    fn new(samples: &Samples, ranges: &[Range<usize>]) -> Self {
        let distinct = |range: &Range<usize>| -> Vec<usize> {
            range.clone().filter(|&at| at == range.start || !samples.repeats(at)).collect()
        };
        let runs: Vec<Vec<usize>> = ranges.iter().map(distinct).collect();
        let covered = |order| runs.iter().map(Vec::len).filter(|&len| len > order).sum::<usize>();
        let order = (2..=HIGHEST_ORDER).rfind(|&order| 2 * covered(order) >= covered(0));
        let order = order.unwrap_or(2);
        let mut all =
            Self { centres: Vec::new(), squares: vec![Vec::new(); samples.columns.len()] };
        let mut weights = vec![0.0; order + 1];
        for window in runs.iter().flat_map(|run| run.windows(order + 1)) {
            let per_span = (samples.times[window[order]] - samples.times[window[0]]).recip();
            for (weight, &node) in weights.iter_mut().zip(window) {
                let others = window.iter().filter(|&&other| other != node);
                let gap = |&other: &usize| (samples.times[node] - samples.times[other]) * per_span;
                *weight = others.map(gap).product::<f64>().recip();
            }
            let gain: f64 = weights.iter().map(|weight| weight * weight).sum();
            all.centres.push(window[order / 2]);
            for (squares, column) in all.squares.iter_mut().zip(&samples.columns) {
                let change = |&at: &usize| column.values[at] - column.values[window[0]];
                let sum: f64 = window.iter().map(change).zip(&weights).map(|(x, w)| x * w).sum();
                squares.push(sum * sum / gain);
            }
        }
        all
    }

    fn local(&self, column: usize, samples: usize) -> Vec<f64> {
        let squares = &self.squares[column];
        let width = squares.len().min(2 * REACH + 1);
        let around = |sample: usize| {
            let nearest = self.centres.partition_point(|&centre| centre < sample);
            let first = nearest.saturating_sub(REACH).min(squares.len() - width);
            mean(&squares[first..][..width]).sqrt()
        };
        (0..samples).map(around).collect()
    }
}

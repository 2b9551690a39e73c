//! The integral form: x(b) − x(a) = ∫f between neighbouring samples, summed under smooth windows.
//!
//! The sum holds for any window, so only the quadrature of f adds an error, and a window can be
//! as wide as the noise demands.
//!
//! For x″ = f, a window w that is linear between samples and 0 at its ends gives −∫w′x′ = ∫wf, in which x′ integrates exactly.

use std::f64::consts::PI;
use std::ops::Range;

use sr_core::internal::Monitor;
use sr_model::Result;
use sr_model::internal::{Polynomials, add_scaled, dot};

use super::samples::{Samples, Signal};
use super::scheme::Scheme;

/// The samples behind the integral over one interval.
const POINTS: usize = 8;
/// On uneven times a high degree magnifies noise. Past this gain it must be needed.
const HARMLESS_GAIN: f64 = 1.5;
/// A degree is needed if the one below it stands this many standard deviations out of the noise.
const VISIBLE: f64 = 4.0;
/// The trapezoid's error as a share of its distance from the rectangle, where a sample is up to
/// 0.6 time constants from the next.
const TRAPEZOID_DOUBT: f64 = 0.1;

/// Windows stop widening once noise is this small a share of the slopes' squares.
const CLEAN: f64 = 1e-8;
/// Above this share, noise hides how much of the signal a wider window loses.
const DROWNED: f64 = 0.2;
/// The share of the signal's squares that windows must keep.
const KEPT: f64 = 0.7;

/// The integral from one sample to the next.
#[derive(Clone, Default)]
struct Quadrature {
    samples: Range<usize>,
    weights: [f64; POINTS],
    doubt: [f64; POINTS],
    /// The same two under a weight that rises from 0 to 1, for the second order.
    rising: [[f64; POINTS]; 2],
}

/// The widest windows that keep most of every state's motion and leave `fewest_rows`.
/// Returns a window's samples too.
pub(super) fn windowed(
    samples: &Samples,
    fewest_rows: usize,
    monitor: &Monitor,
) -> Result<(Scheme, usize)> {
    let quadratures = quadratures(samples, monitor)?;
    let (mut best, mut stride) = (scheme(samples, &quadratures, 1), 1usize);
    let mut powers = best.powers(samples);
    // For each state, its mean squared slope under the first windows that let it be seen.
    let mut signals: Vec<Option<f64>> = vec![None; powers.len()];
    while powers.iter().any(|state| state.noise > CLEAN * state.slopes) {
        for (signal, state) in signals.iter_mut().zip(&powers) {
            if signal.is_none() && state.noise < DROWNED * state.slopes {
                *signal = Some((state.slopes - state.noise) / best.rows() as f64);
            }
        }
        monitor.check()?;
        let wider_stride = stride + stride.div_ceil(3);
        let wider = scheme(samples, &quadratures, wider_stride);
        let wider_powers = wider.powers(samples);
        let loses = signals.iter().zip(&wider_powers).any(|(signal, state)| {
            signal.is_some_and(|signal| state.slopes < KEPT * signal * wider.rows() as f64)
        });
        let longest = samples.stretches.iter().map(Range::len).max().unwrap_or(0);
        if loses || wider.rows() < fewest_rows || 2 * wider_stride >= longest {
            break;
        }
        (best, stride, powers) = (wider, wider_stride, wider_powers);
    }
    Ok((best, if stride == 1 && samples.velocities.is_empty() { 2 } else { 2 * stride + 1 }))
}

/// One for each sample, over the interval that follows it. It is empty at the end of a piece.
fn quadratures(samples: &Samples, monitor: &Monitor) -> Result<Vec<Quadrature>> {
    let mut all = vec![Quadrature::default(); samples.len()];
    let mut basis = Polynomials::default();
    let inexact = samples.columns.iter().filter(|signal| !signal.is_exact);
    let mut varying: Vec<_> = inexact.map(|signal| (signal, signal.variance())).collect();
    varying.retain(|&(_, variance)| variance > 0.0);
    for piece in &samples.pieces {
        let count = piece.len().min(POINTS);
        for from in piece.start..piece.end - 1 {
            monitor.check_now_and_then(from)?;
            let first = (from + 1).saturating_sub(count / 2).clamp(piece.start, piece.end - count);
            let quadrature = &mut all[from];
            quadrature.samples = first..first + count;
            let (start, end) = (samples.times[from], samples.times[from + 1]);
            if count == 2 {
                let half = (end - start) / 2.0;
                quadrature.weights[..2].fill(half);
                quadrature.doubt[..2]
                    .copy_from_slice(&[-1.0, 1.0].map(|s| s * half * TRAPEZOID_DOUBT));
                quadrature.rising[0][..2].copy_from_slice(&[half / 3.0, 2.0 * half / 3.0]);
                quadrature.rising[1] = quadrature.doubt.map(|doubt| doubt / 2.0);
                continue;
            }
            basis.build(&samples.times[first..first + count], count - 1);
            let means = basis.means(start, end);
            let is_harmless =
                |degree: usize| dot(&means[..=degree], &means).sqrt() <= HARMLESS_GAIN;
            let is_visible = |degree: usize| {
                let excess = |(Signal { values, noise, .. }, variance): &(&Signal, f64)| {
                    let along = dot(basis.of_degree(degree), &values[first..]);
                    (along * along - (VISIBLE * noise[from]).powi(2)) / variance
                };
                varying.iter().map(excess).sum::<f64>() > 0.0
            };
            let degree = (3..count)
                .rfind(|&degree| is_harmless(degree) || is_visible(degree - 1))
                .unwrap_or(count.min(4) - 1);
            for (order, mean) in means[..=degree].iter().enumerate() {
                let factor = mean * (end - start);
                add_scaled(&mut quadrature.weights, factor, basis.of_degree(order));
                if order + 2 > degree && order > 1 {
                    add_scaled(&mut quadrature.doubt, factor, basis.of_degree(order));
                }
            }
            if !samples.velocities.is_empty() {
                for (order, mean) in
                    basis.weighted_means(start, end, |share| share)[..=degree].iter().enumerate()
                {
                    let rules = quadrature
                        .rising
                        .iter_mut()
                        .take(if order + 2 > degree && order > 1 { 2 } else { 1 });
                    rules.for_each(|rule| {
                        add_scaled(rule, mean * (end - start), basis.of_degree(order))
                    });
                }
            }
        }
    }
    Ok(all)
}

/// Half-sine windows that begin about `stride` intervals apart and overlap by half.
fn scheme(samples: &Samples, quadratures: &[Quadrature], stride: usize) -> Scheme {
    let mut scheme = Scheme::default();
    for stretch in &samples.stretches {
        let intervals: Vec<usize> =
            stretch.clone().filter(|&from| !quadratures[from].samples.is_empty()).collect();
        let parts = intervals.len().div_ceil(stride);
        let knot = |part: usize| part.min(parts) * intervals.len() / parts;
        if !samples.velocities.is_empty() {
            let windows =
                (1..parts.max(2)).map(|centre| &intervals[knot(centre - 1)..knot(centre + 1)]);
            windows.filter(|window| window.len() > 1).for_each(|window| {
                add_second_order_window(&mut scheme, samples, quadratures, window)
            });
            continue;
        }
        // Each end also has a window of half the width, since a transient may be brief.
        let windows = if parts > 1 && stride > 1 { 0..parts + 1 } else { 1..parts + 1 };
        for centre in windows {
            let last = if stride == 1 { centre } else { centre + 1 };
            let window = &intervals[knot(centre.saturating_sub(1))..knot(last)];
            add_window(&mut scheme, samples, quadratures, window);
        }
    }
    scheme
}

/// The row is divided by the window's area, which makes it a mean of the derivative.
fn add_window(scheme: &mut Scheme, samples: &Samples, all: &[Quadrature], intervals: &[usize]) {
    let count = intervals.len();
    let heights = (0..count).map(|at| (PI * (at as f64 + 0.5) / count as f64).sin());
    let heights: Vec<(usize, f64)> = intervals.iter().copied().zip(heights).collect();
    let length = |from: usize| samples.times[from + 1] - samples.times[from];
    let area: f64 = heights.iter().map(|&(from, height)| height * length(from)).sum();
    let first = all[intervals[0]].samples.start;
    let row = scheme.add_row(first..all[intervals[count - 1]].samples.end);
    let place = |sample: usize| row.start + sample - first;
    for (from, height) in heights {
        let (quadrature, factor) = (&all[from], height / area);
        scheme.rule.slope[place(from)] -= factor;
        scheme.rule.slope[place(from + 1)] += factor;
        let weights = place(quadrature.samples.start)..place(quadrature.samples.end);
        add_scaled(&mut scheme.rule.mean[weights.clone()], factor, &quadrature.weights);
        add_scaled(&mut scheme.doubt.mean[weights], factor, &quadrature.doubt);
    }
}

/// The same for the second derivative. The window is a squared sine, which bends gently at its ends too.
fn add_second_order_window(
    scheme: &mut Scheme,
    samples: &Samples,
    all: &[Quadrature],
    intervals: &[usize],
) {
    let (times, last) = (&samples.times, intervals[intervals.len() - 1]);
    let (start, span) = (times[intervals[0]], times[last + 1] - times[intervals[0]]);
    let height = |sample: usize| (PI * (times[sample] - start) / span).sin().powi(2);
    let area: f64 = intervals
        .iter()
        .map(|&from| height(from).midpoint(height(from + 1)) * (times[from + 1] - times[from]))
        .sum();
    let first = all[intervals[0]].samples.start;
    let row = scheme.add_row(first..all[last].samples.end);
    let place = |sample: usize| row.start + sample - first;
    for &from in intervals {
        let (quadrature, level, rise) =
            (&all[from], height(from) / area, (height(from + 1) - height(from)) / area);
        let slope = rise / (times[from + 1] - times[from]);
        scheme.rule.slope[place(from)] += slope;
        scheme.rule.slope[place(from + 1)] -= slope;
        let weights = place(quadrature.samples.start)..place(quadrature.samples.end);
        let rules =
            [(&mut scheme.rule, &quadrature.weights), (&mut scheme.doubt, &quadrature.doubt)];
        for ((rule, flat), rising) in rules.into_iter().zip(&quadrature.rising) {
            add_scaled(&mut rule.mean[weights.clone()], level, flat);
            add_scaled(&mut rule.mean[weights.clone()], rise, rising);
        }
    }
}

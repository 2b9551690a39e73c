//! Derivatives at single samples, from a polynomial through their neighbours.

use sr_core::internal::Monitor;
use sr_model::Result;
use sr_model::internal::{Polynomials, add_scaled};

use super::samples::Samples;
use super::scheme::{Powers, Scheme};

const DEGREE: usize = 8;
/// With this many neighbours on each side, the polynomial passes through every sample.
pub(super) const SHORTEST_REACH: usize = DEGREE / 2;

/// A row for each sample with `reach` neighbours on both sides. The terms are smoothed like the
/// state, so that the smoothing's bias mostly cancels.
pub(super) fn scheme(samples: &Samples, reach: usize, monitor: &Monitor) -> Result<Scheme> {
    let (mut scheme, mut basis) = (Scheme::default(), Polynomials::default());
    // Closer rows of a wide window would only repeat each other.
    let stride = reach / SHORTEST_REACH;
    for piece in &samples.pieces {
        for centre in (piece.start + reach..piece.end.saturating_sub(reach)).step_by(stride) {
            monitor.check_now_and_then(scheme.rows())?;
            let window = centre - reach..centre + reach + 1;
            basis.build(&samples.times[window.clone()], DEGREE);
            let row = scheme.add_row(window);
            for (degree, (value, slope)) in basis.at(samples.times[centre], 0.0).enumerate() {
                let rules = [&mut scheme.rule, &mut scheme.doubt];
                for rule in rules.into_iter().take(if degree + 2 > DEGREE { 2 } else { 1 }) {
                    add_scaled(&mut rule.slope[row.clone()], slope, basis.of_degree(degree));
                    add_scaled(&mut rule.mean[row.clone()], value, basis.of_degree(degree));
                }
            }
        }
    }
    Ok(scheme)
}

/// Widens the window for as long as that lowers the error of the worst state and leaves
/// `fewest_rows`. Returns the window's samples too.
pub(super) fn smoothed(
    samples: &Samples,
    fewest_rows: usize,
    monitor: &Monitor,
) -> Result<(Scheme, usize)> {
    let worst =
        |scheme: &Scheme| scheme.powers(samples).into_iter().map(Powers::error).fold(0.0, f64::max);
    let mut reach = SHORTEST_REACH;
    let mut best = scheme(samples, reach, monitor)?;
    let mut error = worst(&best);
    loop {
        let wider = scheme(samples, reach * 3 / 2, monitor)?;
        let wider_error = worst(&wider);
        // While noise is most of every slope, its share says nothing about the width.
        if wider.rows() < fewest_rows || (wider_error >= error && error < 0.5) {
            return Ok((best, 2 * reach + 1));
        }
        (best, error, reach) = (wider, wider_error, reach * 3 / 2);
    }
}

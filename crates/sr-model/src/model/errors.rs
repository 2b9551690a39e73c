//! How far predictions lie from measurements.

use crate::vector::vectorized;

const LANES: usize = 16;

/// RMSE and RRSE over the rows where both are finite, scaled so that squares cannot overflow.
pub(super) fn errors(predicted: &[f64], measured: &[f64]) -> Option<(f64, f64)> {
    let (_, first) =
        predicted.iter().zip(measured).find(|(p, m)| p.is_finite() && m.is_finite())?;
    let larger = |a: f64, b: f64| if a > b { a } else { b };
    let [largest] = combined(predicted, measured, |p, m| [larger(p.abs(), m.abs())], larger);
    let scale = 2f64.powi(-(largest.log2().clamp(-1000.0, 1000.0) as i32));
    // Shifting by a measured value gives a constant target a spread of exactly 0.
    let (origin, add) = (first * scale, |a, b| a + b);
    let moments = |p: f64, m: f64| [1.0, m * scale - origin, (p * scale - m * scale).powi(2)];
    let [count, sum, residual] = combined(predicted, measured, moments, add);
    let mean = sum / count;
    let [spread] = combined(predicted, measured, |_, m| [(m * scale - origin - mean).powi(2)], add);
    Some(((residual / count).sqrt() / scale, (residual / spread).sqrt()))
}

/// Combines the `parts` of each finite pair, from 0. Independent lanes let the loop vectorise.
#[inline(always)]
fn combined<const N: usize>(
    left: &[f64],
    right: &[f64],
    parts: impl Fn(f64, f64) -> [f64; N],
    combine: impl Fn(f64, f64) -> f64 + Copy,
) -> [f64; N] {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks(), right.as_chunks());
    let padded = |rest: &[f64]| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(f64::NAN));
    let last: [[[f64; LANES]; 1]; 2] = [[padded(left_rest)], [padded(right_rest)]];
    vectorized(
        #[inline(always)]
        || {
            let mut totals = [[0.0; LANES]; N];
            for (left, right) in [(left, right), (&last[0], &last[1])] {
                for (left, right) in left.iter().zip(right) {
                    for lane in 0..LANES {
                        let counts = left[lane].is_finite() & right[lane].is_finite();
                        for (totals, part) in totals.iter_mut().zip(parts(left[lane], right[lane]))
                        {
                            totals[lane] = combine(totals[lane], if counts { part } else { 0.0 });
                        }
                    }
                }
            }
            totals.map(|lanes| lanes.into_iter().fold(0.0, combine))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_pass_over_gaps_at_any_magnitude() {
        for unit in [1.0, 1e300, 1e-300] {
            let mut measured: Vec<f64> = (0..37).map(|row| f64::from(row) * unit).collect();
            let mut predicted: Vec<f64> = measured.iter().map(|value| value + 2.0 * unit).collect();
            (measured[0], predicted[36]) = (f64::NAN, f64::INFINITY);
            let (rmse, rrse) = errors(&predicted, &measured).unwrap();
            // The variance of 35 whole numbers in a row is 102.
            assert!(
                (rmse / unit - 2.0).abs() < 1e-12 && (rrse - 2.0 / 102f64.sqrt()).abs() < 1e-12
            );
        }
        assert_eq!(errors(&[0.3; 7], &[0.1; 7]).unwrap().1, f64::INFINITY);
        assert_eq!(errors(&[1.0], &[f64::NAN]), None);
    }
}

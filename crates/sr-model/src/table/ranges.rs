//! The least and the greatest value of a column.

use crate::vector::vectorized;

const EMPTY: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// The smallest range that holds both.
pub fn widened(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [if b[0] < a[0] { b[0] } else { a[0] }, if b[1] > a[1] { b[1] } else { a[1] }]
}

/// It passes over NaN.
pub fn range_of(values: &[f64]) -> [f64; 2] {
    let (groups, rest) = values.as_chunks::<16>();
    let ends = vectorized(
        #[inline(always)]
        || {
            let [mut least, mut greatest] = EMPTY.map(|end| [end; 16]);
            for group in groups {
                for (lane, &value) in group.iter().enumerate() {
                    [least[lane], greatest[lane]] =
                        widened([least[lane], greatest[lane]], [value; 2]);
                }
            }
            least.into_iter().zip(greatest)
        },
    );
    ends.map(<[f64; 2]>::from).chain(rest.iter().map(|&value| [value; 2])).fold(EMPTY, widened)
}

/// The largest magnitude among `values`, or 0. It passes over NaN.
pub fn largest_magnitude(values: &[f64]) -> f64 {
    let [least, greatest] = range_of(values);
    greatest.max(-least).max(0.0)
}

//! Counting and numbering subsets.
//!
//! Subsets are ranked in colexicographic order: {c₁ < … < cₖ} has rank Σ C(cᵢ, i).

use std::ops::Range;

/// C(n, k). Exact up to 2⁴⁶ and rounded beyond, so that no count ever wraps.
pub fn binomial(n: usize, k: usize) -> f64 {
    if k > n {
        return 0.0;
    }
    // Forecasts ask for the small ones very often, and these need no slow division.
    match (k.min(n - k), n as u64) {
        (1, _) => n as f64,
        (2, n @ ..32_768) => (n * (n - 1) / 2) as f64,
        (3, n @ ..32_768) => (n * (n - 1) * (n - 2) / 6) as f64,
        (k, _) => (1..=k).fold(1.0, |count, i| count * (n - k + i) as f64 / i as f64),
    }
}

/// The last n of `range` for which C(n, k) is at most `limit`, or else its start.
pub fn last_within(range: Range<usize>, k: usize, limit: f64) -> usize {
    let (mut low, mut high) = (range.start, range.end);
    while high - low > 1 {
        let middle = low.midpoint(high);
        if binomial(middle, k) <= limit { low = middle } else { high = middle }
    }
    low
}

/// Writes the subset of `rank` among those of `n` candidates, largest candidate first.
pub fn unrank(rank: u64, n: usize, subset: &mut [u32]) {
    let (mut rest, mut limit, size) = (rank as f64, n, subset.len());
    for (place, candidate) in subset.iter_mut().enumerate() {
        let k = size - place;
        limit = last_within(k - 1..limit, k, rest);
        rest -= binomial(limit, k);
        *candidate = limit as u32;
    }
}

/// Steps `subset`, largest candidate first, to the next rank.
#[inline]
pub fn advance(subset: &mut [u32]) {
    for (lowest, place) in (0..subset.len()).rev().enumerate() {
        subset[place] += 1;
        if place == 0 || subset[place] < subset[place - 1] {
            return;
        }
        subset[place] = lowest as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_exact_and_do_not_wrap() {
        assert_eq!(binomial(569, 4), 4_321_642_626.0);
        assert_eq!(binomial(40, 20), 137_846_528_820.0);
        assert_eq!(binomial(3, 4), 0.0);
        assert!((binomial(100, 50) / 1.008_913_445_455_642e29 - 1.0).abs() < 1e-14);
        assert!(binomial(8192, 128).is_finite());
    }

    #[test]
    fn unranking_agrees_with_stepping() {
        let (mut stepped, mut unranked) = ([3, 2, 1, 0], [0; 4]);
        for rank in 0..binomial(12, 4) as u64 {
            unrank(rank, 12, &mut unranked);
            assert_eq!(unranked, stepped);
            advance(&mut stepped);
        }
        assert_eq!(stepped, [12, 2, 1, 0]);
        unrank(4_321_642_625, 569, &mut unranked);
        assert_eq!(unranked, [568, 567, 566, 565]);
    }
}

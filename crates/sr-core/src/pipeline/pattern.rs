//! Runs and slow waves in a list of residuals, in any of several orders.
//!
//! Each statistic is scaled by the residuals behind it, so noise may vary in size and be skewed.

use std::f64::consts::PI;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use sr_model::internal::{dot, normal_tail, range_of};

/// The chances that noise passes for runs, and for a wave, in any order.
const RUNS_LEVEL: f64 = 0.007;
const WAVES_LEVEL: f64 = 0.004;
const MOST_WAVES: usize = 12;
/// The low bits of a sorted word, which hold a place. Plain words sort several times as fast as pairs.
const PLACE_BITS: u32 = 10;
pub(super) const MOST_RESIDUALS: usize = 1 << PLACE_BITS;

/// The places of `keys` in rising order. Ties keep theirs.
fn order_of(keys: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    let mut words: Vec<u64> =
        keys.zip(0..).map(|(key, place)| key >> PLACE_BITS << PLACE_BITS | place).collect();
    words.sort_unstable();
    words.into_iter().map(|word| word as usize % MOST_RESIDUALS)
}

/// A word that sorts as `value` does.
fn sortable(value: f64) -> u64 {
    if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}

/// The distinct rows, in a random order that the last digits of a fit cannot change. Copies of a row
/// would be a run, and so would replicates that drift in time.
pub(super) fn shuffled_rows(target: &[f64], columns: &[Vec<f64>]) -> Vec<usize> {
    let mut hashes: Vec<u64> = target.iter().map(|value| value.to_bits()).collect();
    for column in columns {
        for (hash, value) in hashes.iter_mut().zip(column) {
            *hash = FixedState::default().hash_one((*hash, value.to_bits()));
        }
    }
    let mut rows: Vec<usize> = order_of(hashes.iter().copied()).collect();
    rows.dedup_by_key(|row| hashes[*row]);
    rows
}

fn squares(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value * value).collect()
}

/// The first cosines over so many `rows`, by the recurrence of Chebyshev.
fn waves(rows: usize) -> Vec<Vec<f64>> {
    let first = (0..rows).map(|row| (PI * (row as f64 + 0.5) / rows as f64).cos());
    let mut waves = vec![vec![1.0; rows], first.collect()];
    for last in 1..(rows / 4).clamp(2, MOST_WAVES) {
        let terms = waves[1].iter().zip(&waves[last]).zip(&waves[last - 1]);
        waves.push(terms.map(|((first, last), earlier)| 2.0 * first * last - earlier).collect());
    }
    waves.split_off(1)
}

/// Keys by which rows that are near in all `columns` mostly follow one another: Morton's order.
pub(super) fn morton_keys(columns: &[Vec<f64>]) -> Vec<f64> {
    let bits = (32 / columns.len()).clamp(1, 5);
    let mut keys = vec![0u32; columns[0].len()];
    for (place, column) in columns.iter().enumerate() {
        let spread = |cell: usize| {
            (0..bits).map(|bit| (cell as u32 >> bit & 1) << (bit * columns.len() + place)).sum()
        };
        let (codes, [low, high]): (Vec<u32>, _) =
            ((0..1 << bits).map(spread).collect(), range_of(column));
        let cells_a_unit = codes.len() as f64 / (high - low);
        for (key, value) in keys.iter_mut().zip(column) {
            *key |= codes[(((value - low) * cells_a_unit) as usize).min(codes.len() - 1)];
        }
    }
    keys.into_iter().map(f64::from).collect()
}

/// Whether the `residuals` of these `rows` have runs or a wave in the order of any of the `keys`.
pub(super) fn has_pattern(residuals: &[f64], rows: &[usize], keys: &[Vec<f64>]) -> bool {
    let mean = rows.iter().map(|&row| residuals[row]).sum::<f64>() / rows.len() as f64;
    let waves: Vec<_> = waves(rows.len()).into_iter().map(|wave| (squares(&wave), wave)).collect();
    let orders = keys.len() as f64;
    keys.iter().any(|key| {
        let order = order_of(rows.iter().map(|&row| sortable(key[row])));
        let values: Vec<f64> = order.map(|place| residuals[rows[place]] - mean).collect();
        let squares = squares(&values);
        let lagged = |list: &[f64]| dot(&list[1..], &list[..list.len() - 1]);
        let runs = lagged(&values) / lagged(&squares).sqrt();
        let along = |(wave_squares, wave): &(Vec<f64>, Vec<f64>)| {
            dot(wave, &values).abs() / dot(wave_squares, &squares).sqrt()
        };
        let strongest = waves.iter().map(along).fold(0.0, f64::max);
        normal_tail(runs.max(0.0)) * orders < RUNS_LEVEL
            || 2.0 * normal_tail(strongest) * orders * (waves.len() as f64) < WAVES_LEVEL
    })
}

//! Groups of terms that may be multiples of one another.
//!
//! Multiples cast shadows in one ratio on any two directions. Directions within a few rows are cheap,
//! and tell nearly all terms apart.

use std::ops::Range;

use super::passes::Passes;
use super::reader::Reader;
use crate::error::Result;
use crate::judge::DEPENDENT;
use crate::linalg::norm;
use crate::problem::{Column, rounding};

const FEW_ROWS: usize = 256;
/// A larger group may be alike on a few rows alone, and is looked at again on all.
const LARGEST_PLAUSIBLE: usize = 14;

/// Every two of `positions` that are multiples share a group. `suspects` are those of them that
/// passes cannot see.
pub(super) fn groups(
    reader: Reader<'_>,
    passes: &Passes<'_>,
    positions: Vec<usize>,
    suspects: &[Column],
) -> Result<Vec<Vec<usize>>> {
    let (rows, mut random) = (reader.data.rows, fastrand::Rng::with_seed(0));
    let mut split = |groups: Vec<Vec<usize>>, within: Range<usize>| -> Result<Vec<Vec<usize>>> {
        let mut cast = || {
            let mut direction: Vec<f64> = within.clone().map(|_| random.f64() - 0.5).collect();
            let length = norm(&direction);
            direction.iter_mut().for_each(|value| *value /= length);
            let exact = reader.products(suspects, within.start, &direction);
            let mut shadows = passes.shadows(within.start, direction)?;
            suspects
                .iter()
                .zip(exact)
                .for_each(|(own, value)| shadows.values[own.position] = value);
            Ok(shadows)
        };
        let (first, second) = (cast()?, cast()?);
        let reach = 2.0 * DEPENDENT + first.error + 2.0 * rounding(rows);
        let interval = |position: usize| {
            let (a, b) = (first.values[position].abs(), second.values[position].abs());
            let (ratio, radius) = (a / (a + b), 2.0 * reach / (a + b));
            if radius < 0.25 { (ratio - radius, ratio + radius) } else { (0.0, 1.0) }
        };
        Ok(groups.into_iter().flat_map(|group| overlapping(group, interval)).collect())
    };
    let start = rows.saturating_sub(FEW_ROWS) / 2;
    let groups = split(vec![positions], start..rows.min(start + FEW_ROWS))?;
    let is_settled =
        rows <= FEW_ROWS || groups.iter().all(|group| group.len() <= LARGEST_PLAUSIBLE);
    if is_settled { Ok(groups) } else { split(groups, 0..rows) }
}

/// The groups of two or more `positions` whose intervals overlap, link by link.
fn overlapping(positions: Vec<usize>, interval: impl Fn(usize) -> (f64, f64)) -> Vec<Vec<usize>> {
    let mut spans: Vec<_> = positions.into_iter().map(|own| (interval(own), own)).collect();
    spans.sort_unstable_by(|a, b| a.0.0.total_cmp(&b.0.0));
    let mut end = f64::MIN;
    let runs = spans.chunk_by(|&((_, high), _), &((low, _), _)| {
        end = end.max(high);
        low <= end
    });
    runs.filter(|run| run.len() > 1).map(|run| run.iter().map(|span| span.1).collect()).collect()
}

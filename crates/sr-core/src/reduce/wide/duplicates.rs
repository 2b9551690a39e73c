//! Groups of terms that may be multiples of one another.
//!
//! Proportional columns have proportional random projections, so terms are sorted by the ratio of
//! two. Projections within a few rows are cheap, and tell nearly all terms apart.

use std::ops::Range;

use sr_model::Result;
use sr_model::internal::norm;

use super::passes::LibraryPasses;
use super::reader::Reader;
use crate::problem::{DEPENDENT, UnitColumn, rounding};

const FEW_ROWS: usize = 256;
/// A larger group may be alike on a few rows alone, and is looked at again on all.
const LARGEST_PLAUSIBLE: usize = 14;
/// The directions on which the host tells apart what passes could not.
const DIRECTIONS: usize = 8;

/// Every two of `positions` that are multiples share a group. `suspects` are those of them that
/// passes cannot see.
pub(super) fn suspected_duplicates(
    passes: &LibraryPasses<'_>,
    positions: Vec<usize>,
    suspects: &[UnitColumn],
) -> Result<Vec<Vec<usize>>> {
    let reader = passes.reader;
    let (rows, mut random) = (reader.row_count(), fastrand::Rng::with_seed(0));
    let mut split = |groups: Vec<Vec<usize>>, within: Range<usize>| -> Result<Vec<Vec<usize>>> {
        let mut project = || {
            let direction = random_direction(&mut random, within.len());
            let exact = reader.products(suspects, within.start, &direction);
            let mut projections = passes.projections(within.start, direction)?;
            for (suspect, value) in suspects.iter().zip(exact) {
                projections.values[suspect.position] = value;
            }
            Ok(projections)
        };
        let (first, second) = (project()?, project()?);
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

/// Divides a group by more projections than passes make, and by exact ones, so that what stays
/// together depends on no device.
pub(super) fn divide_group(reader: Reader<'_>, group: &[UnitColumn]) -> Vec<Vec<usize>> {
    let (rows, mut random) = (reader.row_count(), fastrand::Rng::with_seed(1));
    let projections: [Vec<f64>; DIRECTIONS] =
        std::array::from_fn(|_| reader.products(group, 0, &random_direction(&mut random, rows)));
    let point = |at: usize| (projections.each_ref().map(|all| all[at].abs()), group[at].position);
    let mut points: Vec<_> = (0..group.len()).map(point).collect();
    points.sort_unstable_by(|(a, _), (b, _)| a[0].total_cmp(&b[0]));

    let reach = 3.0 * DEPENDENT + 4.0 * rounding(rows);
    let are_within = |a: usize, b: usize, reach: f64| {
        points[a].0.iter().zip(&points[b].0).all(|(a, b)| (a - b).abs() <= reach)
    };
    // Each point leads to an earlier one of its group, and the first of a group to itself.
    let mut links: Vec<usize> = (0..points.len()).collect();
    let first = |links: &[usize], mut point: usize| {
        while links[point] != point {
            point = links[point];
        }
        point
    };
    let mut leader = None;
    for point in 0..points.len() {
        // True multiples are so near that one can find the neighbours of all.
        if leader.is_some_and(|leader| are_within(leader, point, DEPENDENT / 2.0)) {
            continue;
        }
        leader = Some(point);
        let near =
            (point..points.len()).take_while(|&at| points[at].0[0] - points[point].0[0] <= reach);
        for other in near.filter(|&other| are_within(point, other, reach)) {
            let (a, b) = (first(&links, point), first(&links, other));
            [a, b, point, other].into_iter().for_each(|at| links[at] = a.min(b));
        }
    }
    let mut members: Vec<_> =
        (0..points.len()).map(|point| (first(&links, point), points[point].1)).collect();
    members.sort_unstable();
    let groups = members.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
    groups.map(|group| group.iter().map(|member| member.1).collect()).collect()
}

fn random_direction(random: &mut fastrand::Rng, rows: usize) -> Vec<f64> {
    let direction: Vec<f64> = (0..rows).map(|_| random.f64() - 0.5).collect();
    let length = norm(&direction);
    direction.into_iter().map(|value| value / length).collect()
}

/// The groups of two or more `positions` whose intervals overlap, link by link.
fn overlapping(positions: Vec<usize>, interval: impl Fn(usize) -> (f64, f64)) -> Vec<Vec<usize>> {
    let mut spans: Vec<_> = positions.into_iter().map(|at| (interval(at), at)).collect();
    spans.sort_unstable_by(|((a, _), _), ((b, _), _)| a.total_cmp(b));
    let mut end = f64::MIN;
    let runs = spans.chunk_by(|&((_, high), _), &((low, _), _)| {
        end = end.max(high);
        low <= end
    });
    runs.filter(|run| run.len() > 1).map(|run| run.iter().map(|span| span.1).collect()).collect()
}

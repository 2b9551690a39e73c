//! The exact lasso path by least-angle regression (Efron, Hastie, Johnstone and Tibshirani, 2004).

use sr_model::Result;
use sr_model::internal::{add_scaled, dot, norm};

use super::{Approach, Definition, Selection};
use crate::linalg::{Matrix, absorb, solve_upper};
use crate::problem::{Judge, Projection};
use crate::run::Monitor;

/// The path can shrink again, so it is followed this far past the largest size.
const OVERSHOOT: usize = 32;
/// A column with a pivot below this adds no direction, and never enters.
const SMALLEST_PIVOT: f64 = 1e-9;
/// The path ends when the largest correlation has fallen to rounding error.
const SMALLEST_CORRELATION: f64 = 1e-14;

pub(super) const DEFINITION: Definition =
    Definition { fits_parameters: false, ..Definition::new(follow_path, Approach::WholeGram) };

fn follow_path(selection: &mut Selection<'_>) -> Result<()> {
    let Selection { problem, stop, .. } = *selection;
    let (free, sizes) = (problem.free as u32, selection.sizes.clone());
    // Projecting the constant out centres the columns. A forced one goes anyway.
    let constant: &[u32] = if free > 0 && problem.position(0) == 0 { &[0] } else { &[] };
    let candidates: Vec<u32> = (constant.len() as u32..free).collect();
    let projection = Projection::after(problem, &mut Judge::default(), constant, &candidates);
    let Some(Projection { mut columns, candidates, .. }) = projection else { return Ok(()) };
    let sign = |&candidate: &u32| problem.columns[candidate as usize].limits.sign;
    let signs: Vec<f64> = candidates.iter().map(sign).collect();
    let (longest, monitor) = (sizes.end() + OVERSHOOT, stop.monitor);
    let supports = monitor.on_cpu("path", || supports(&mut columns, &signs, longest, monitor));
    stop.is_stopped();

    let mut subsets = Vec::new();
    for support in supports {
        let subset: Vec<u32> = support.iter().map(|&column| candidates[column]).collect();
        subsets.extend((!constant.is_empty()).then(|| [constant, &subset].concat()));
        subsets.push(subset);
    }
    let completed = |subset| match &problem.rules {
        Some(rules) => rules.completed(subset),
        None => Some(subset),
    };
    let subsets = subsets.into_iter().filter_map(completed);
    selection.consider_each(subsets.filter(|subset| sizes.contains(&subset.len()))).map(drop)
}

/// The active columns and their signs, on one straight piece of the path.
#[derive(Default)]
struct Active {
    columns: Vec<usize>,
    signs: Vec<f64>,
    coefficients: Vec<f64>,
}

impl Active {
    /// How the coefficients move as the common correlation falls by one, or `None` if the last
    /// column depends on the others.
    fn direction(&self, matrix: &Matrix) -> Option<Vec<f64>> {
        let size = self.columns.len();
        let columns = self.columns.iter().map(|&column| matrix.column(column));
        let mut r = Matrix::zeros(size, size);
        absorb(&mut r, &mut Matrix::from_columns(matrix.rows(), columns));
        let mut direction = self.signs.clone();
        for i in 0..size {
            if r[(i, i)].abs() < SMALLEST_PIVOT {
                return None;
            }
            direction[i] = (direction[i] - dot(&direction[..i], r.column(i))) / r[(i, i)];
        }
        solve_upper(&r, &mut direction);
        Some(direction)
    }

    fn remove(&mut self, place: usize) -> (usize, f64) {
        self.coefficients.remove(place);
        (self.columns.remove(place), self.signs.remove(place))
    }
}

enum Event {
    Enter { column: usize, sign: f64 },
    Leave { place: usize },
    End,
}

/// The support of each piece of the path, from the empty one on. The last column is the target, and
/// no other enters against its one of `signs`.
fn supports(
    matrix: &mut Matrix,
    signs: &[f64],
    longest: usize,
    monitor: &Monitor,
) -> Vec<Vec<usize>> {
    let target = matrix.columns() - 1;
    for column in 0..target {
        // A ridge has shortened them, but the path is the lasso's alone.
        let values = matrix.column_mut(column);
        let length = norm(values).max(f64::MIN_POSITIVE);
        values.iter_mut().for_each(|value| *value /= length);
    }
    let mut correlations: Vec<f64> =
        (0..target).map(|column| dot(matrix.column(column), matrix.column(target))).collect();
    // Starting above every correlation makes the first entry an event like any other.
    let mut level = 2.0;
    let (mut active, mut barred, mut just_left) = (Active::default(), vec![false; target], None);
    let mut supports = Vec::new();
    // Rounding could make a degenerate path cycle.
    for _ in 0..16 * longest + target {
        if active.columns.len() > longest || (supports.len() > 1 && monitor.is_stopped()) {
            break;
        }
        let direction = match active.direction(matrix) {
            _ if active.columns.is_empty() => Vec::new(),
            Some(direction) => direction,
            None => {
                active.remove(active.columns.len() - 1);
                continue;
            }
        };
        supports.push(active.columns.clone());
        let mut heading = vec![0.0; matrix.stride()];
        for (&column, &speed) in active.columns.iter().zip(&direction) {
            add_scaled(&mut heading, speed, matrix.column(column));
        }
        let slopes: Vec<f64> =
            (0..target).map(|column| dot(matrix.column(column), &heading)).collect();

        let (mut step, mut event) = (level, Event::End);
        for column in (0..target).filter(|&column| !barred[column]) {
            let is_open = |&sign: &f64| just_left != Some((column, sign)) && sign != -signs[column];
            for sign in [1.0, -1.0].into_iter().filter(is_open) {
                let closing = 1.0 - sign * slopes[column];
                let distance = ((level - sign * correlations[column]) / closing).max(0.0);
                if closing > 0.0 && distance < step {
                    (step, event) = (distance, Event::Enter { column, sign });
                }
            }
        }
        for (place, speed) in direction.iter().enumerate() {
            // One that entered on a tie may head the wrong way from the start.
            let distance = (-active.coefficients[place] / speed).max(0.0);
            if speed * active.signs[place] < 0.0 && distance < step {
                (step, event) = (distance, Event::Leave { place });
            }
        }

        add_scaled(&mut active.coefficients, step, &direction);
        add_scaled(&mut correlations, -step, &slopes);
        level -= step;
        just_left = None;
        match event {
            Event::Enter { column, sign } if level > SMALLEST_CORRELATION => {
                active.columns.push(column);
                active.signs.push(sign);
                active.coefficients.push(0.0);
                barred[column] = true;
            }
            Event::Leave { place } => {
                just_left = Some(active.remove(place));
                // What depended on the old support may be independent of the new.
                barred.fill(false);
                active.columns.iter().for_each(|&column| barred[column] = true);
            }
            Event::Enter { .. } | Event::End => break,
        }
    }
    supports
}

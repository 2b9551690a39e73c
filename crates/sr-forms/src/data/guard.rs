//! Finds forms that fit the rows and misbehave between them.

use std::f64::consts::TAU;

use fastrand::Rng;
use sr_model::internal::{Fault, range_of};

use super::{Data, Domain, Rows};
use crate::fit::{Fitter, Program, Sample};
use crate::form::{Factor, Sum};

/// The rows among the probes, and as many between neighbouring rows, and anywhere in the ranges.
const PROBES: usize = 96;
/// The neighbours of a row are sought among so many.
const SEARCHED: usize = 512;
/// A wave is compared with the spacing of the rows in so many parts of each column.
const STRETCHES: usize = 6;
/// How far a form may leave its values on the rows, as a multiple of their spread: between
/// neighbouring rows, and anywhere.
pub(super) const NEAR_SWING: f64 = 1.0;
const REMOTE_SWING: f64 = 30.0;
/// The nats that a law pays for each factor e by which it spreads further away from the rows than on them.
const OVERREACH_NATS: f64 = 2.0;
/// A new row may lie as far beyond a column's end as so many gaps between its last values span.
const GAPS_BEYOND: usize = 3;
/// A column of no more values than this is a choice of settings, and has nothing beyond.
const FEW_VALUES: usize = 8;

/// A form with this `fault` must have so many times as small an RSS as its rivals. A law with a
/// real pole passes that with ease.
pub fn handicap(fault: Option<Fault>) -> f64 {
    match fault {
        None => 1.0,
        Some(Fault::Remote) => 2.0,
        Some(Fault::Pole | Fault::Aliased) => 30.0,
    }
}

pub(super) struct Guard {
    probes: Sample,
    /// The rows at the ends of each column, moved a little further.
    beyond: Vec<Vec<f64>>,
    /// Whether the rows lie on trajectories. Those on either side of a pole are then no neighbours.
    pub(super) has_trajectories: bool,
    /// For each column, some stretches that cover its values, and its widest gap.
    stretches: Vec<Vec<Stretch>>,
    /// For each column, a row of each distinct value, in rising order.
    pub(super) orders: Vec<Vec<usize>>,
}

/// A move of one column from a row to a later value.
struct Stretch {
    row: usize,
    end: f64,
    /// The turns of a wave along it that the rows can follow.
    most_turns: f64,
}

/// The stretches of a `column`, whose distinct values lie at the rows in this `order`. A wave may turn by
/// a quarter between usual neighbours, and by a half across the widest gap.
fn stretches(points: &[Vec<f64>], column: usize, order: &[usize]) -> Vec<Stretch> {
    let (value, gaps) = (|at: usize| points[order[at]][column], order.len() - 1);
    let stretch = |from: usize, to: usize, most_turns| Stretch {
        row: order[from],
        end: value(to),
        most_turns,
    };
    let width = |at: &usize| value(at + 1) - value(*at);
    let widest = (0..gaps).max_by(|a, b| width(a).total_cmp(&width(b)));
    let length = gaps.div_ceil(STRETCHES).max(1);
    let usual = (0..gaps).step_by(length).map(|from| from.min(gaps - length));
    let usual = usual.map(|from| stretch(from, from + length, 0.25 * length as f64));
    usual.chain(widest.map(|at| stretch(at, at + 1, 0.5))).collect()
}

/// Where a column spans decades, its rows are dense or sparse on a logarithmic scale.
fn between(domain: Domain, a: f64, b: f64, share: f64) -> f64 {
    match domain {
        Domain::Positive => a * (b / a).powf(share),
        Domain::Indicator => {
            if share < 0.5 {
                a
            } else {
                b
            }
        }
        Domain::WithZero | Domain::Signed => a + share * (b - a),
    }
}

/// Where a new row may lie beyond either end of a `column`, whose distinct values lie at the rows in this `order`.
fn beyond_ends(
    points: &[Vec<f64>],
    column: usize,
    order: &[usize],
    domain: Domain,
) -> [Vec<f64>; 2] {
    let last = order.len() - 1;
    [(0, GAPS_BEYOND), (last, last - GAPS_BEYOND)].map(|(end, inner)| {
        let mut point = points[order[end]].clone();
        let moved = between(domain, point[column], points[order[inner]][column], -1.0);
        point[column] = if domain == Domain::WithZero { moved.max(0.0) } else { moved };
        point
    })
}

impl Guard {
    /// For a `table` whose rows have these central `points`.
    pub(super) fn new(table: &Rows, points: &[Vec<f64>], domains: &[Domain]) -> Self {
        let (mut random, count, ranges) = (Rng::with_seed(0), points.len(), &table.ranges);
        let has_trajectories = table.depth > 1;
        let orders: Vec<Vec<usize>> = (0..domains.len())
            .map(|column| {
                let mut order: Vec<usize> = (0..count).collect();
                order.sort_by(|&a, &b| points[a][column].total_cmp(&points[b][column]));
                order.dedup_by_key(|row| points[*row][column]);
                order
            })
            .collect();
        let stretches = orders
            .iter()
            .enumerate()
            .map(|(column, order)| stretches(points, column, order))
            .collect();

        let beyond = (0..domains.len())
            .filter(|&column| orders[column].len() > FEW_VALUES)
            .flat_map(|column| beyond_ends(points, column, &orders[column], domains[column]))
            .collect();

        // The rows at the ends of each column come first, since forms take their extremes there.
        let ends = orders.iter().flat_map(|order| [order[0], order[order.len() - 1]]);
        let rows: Vec<usize> =
            ends.take(PROBES / 2).chain((0..count).cycle()).take(PROBES).collect();
        let mut probes: Vec<Vec<f64>> = rows.iter().map(|&row| points[row].clone()).collect();
        for &row in &rows {
            if has_trajectories {
                probes.push(table.point(row, random.choice([0, table.depth - 1]).unwrap_or(0)));
                continue;
            }
            let (point, share) = (&points[row], random.f64());
            let distance = |other: &&Vec<f64>| -> f64 {
                let parts = point.iter().zip(*other).zip(ranges);
                parts
                    .map(|((a, b), [low, high])| ((a - b) / (high - low)).powi(2))
                    .filter(|part| part.is_finite())
                    .sum()
            };
            let others = (0..SEARCHED.min(count / 2)).map(|_| &points[random.usize(..count)]);
            let other = others
                .filter(|other| *other != point)
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
                .unwrap_or(point);
            probes.push(
                (0..domains.len())
                    .map(|at| between(domains[at], point[at], other[at], share))
                    .collect(),
            );
        }
        for probe in 0..PROBES {
            // One in three is a corner.
            let mut share = || if probe % 3 == 0 { random.f64().round() } else { random.f64() };
            probes.push(
                domains
                    .iter()
                    .zip(ranges)
                    .map(|(&domain, &[low, high])| between(domain, low, high, share()))
                    .collect(),
            );
        }
        let columns: Vec<Vec<f64>> =
            (0..domains.len()).map(|at| probes.iter().map(|probe| probe[at]).collect()).collect();
        let ones = vec![1.0; probes.len()];
        Self {
            probes: Sample::new(&columns, &ones, &ones, 1, None),
            beyond,
            has_trajectories,
            stretches,
            orders,
        }
    }
}

/// A form's values at the probes, from its `residuals` against their target of 1.
fn probe_values(residuals: &[f64]) -> Vec<f64> {
    residuals[..3 * PROBES].iter().map(|residual| 1.0 - residual).collect()
}

/// Whether all `values` stay within `swing` times the spread of those on the rows, which end at `low` and `high`.
pub(super) fn stays_near(values: &[f64], [low, high]: [f64; 2], swing: f64) -> bool {
    let slack = swing * (high - low) + 1e-9 * high.abs();
    values.iter().all(|value| (low - slack..=high + slack).contains(value))
}

impl Data {
    /// The worst fault of `form`, which `program` was made from.
    pub(crate) fn fault(
        &self,
        form: &Sum,
        program: &Program,
        fitter: &mut Fitter<f64>,
    ) -> Option<Fault> {
        let Guard { probes, has_trajectories, .. } = &self.guard;
        let machine = fitter.evaluate(program, probes, false);
        let (values, poles) = (probe_values(&machine.residual), program.poles());
        let operands =
            || poles.iter().map(|&(at, poles)| (machine.operand(program, probes, at), poles));
        let has_pole_among = |count: usize| {
            operands().any(|(operand, poles)| {
                let [least, most] = range_of(&operand[..count]);
                poles.branch(least) != poles.branch(most)
            })
        };
        let has_pole_between_pairs = || {
            operands().any(|(operand, poles)| {
                let mut pairs = operand[..PROBES].iter().zip(&operand[PROBES..]);
                pairs.any(|(&a, &b)| poles.branch(a) != poles.branch(b))
            })
        };
        // Along a trajectory, the probes between the rows are samples too, and need only be finite.
        let (sampled, has_near_pole) = match has_trajectories {
            true => (2 * PROBES, has_pole_between_pairs()),
            false => (PROBES, has_pole_among(2 * PROBES)),
        };
        let on_rows = range_of(&values[..sampled]);
        if has_near_pole || !stays_near(&values[..2 * PROBES], on_rows, NEAR_SWING) {
            return Some(Fault::Pole);
        }
        if form.factors().any(|factor| self.is_aliased(factor)) {
            return Some(Fault::Aliased);
        }
        let is_remote = has_pole_among(3 * PROBES) || !stays_near(&values, on_rows, REMOTE_SWING);
        is_remote.then_some(Fault::Remote)
    }

    /// The nats against `form` for leaving its values on the rows, elsewhere in the ranges or just beyond
    /// them. Of rivals that fit alike, the tamer errs less on a new row.
    pub(crate) fn overreach(&self, form: &Sum) -> f64 {
        let Some(program) = Program::new(form, self.columns()) else { return 0.0 };
        let mut fitter = Fitter::<f64>::default();
        let values = probe_values(&fitter.evaluate(&program, &self.guard.probes, false).residual);
        let [low, high] = range_of(&values[..PROBES]);
        let charge = |elsewhere: &[f64]| {
            let [least, most] = range_of(elsewhere);
            // A constant spreads by its rounding alone.
            let rounding = 1e-9 * (1.0 + high.abs());
            let ratio = (most.max(high) - least.min(low)) / (high - low + rounding);
            // In the ranges, a wilder form has a fault and pays for that.
            if ratio > 1.0 { OVERREACH_NATS * ratio.min(REMOTE_SWING).ln() } else { 0.0 }
        };
        let beyond = self.guard.beyond.iter().map(|point| form.value(point));
        let beyond: Vec<f64> =
            beyond.map(|value| if value.is_nan() { f64::INFINITY } else { value }).collect();
        charge(&values) + charge(&beyond)
    }

    /// Whether it is a wave that is anywhere too fast for the rows.
    fn is_aliased(&self, factor: &Factor) -> bool {
        let (true, [phase]) = (factor.base.is_periodic(), &factor.arguments[..]) else {
            return false;
        };
        phase
            .factors()
            .filter_map(Factor::as_column)
            .filter(|&column| self.domains[column] != Domain::Indicator)
            .any(|column| {
                self.guard.stretches[column].iter().any(|&Stretch { row, end, most_turns }| {
                    let mut moved = self.points[row].clone();
                    moved[column] = end;
                    (phase.value(&moved) - phase.value(&self.points[row])).abs() > TAU * most_turns
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use sr_model::internal::Unary;

    use super::*;
    use crate::data::fixtures::{data, line, power};
    use crate::fit::Loss;
    use crate::form::{Product, fixed, free};

    #[test]
    fn a_law_pays_for_ending_just_beyond_the_rows() {
        let data = line(0.05, &[Loss::Absolute]);
        // The median of x is its unit, so the rows end at 1.5.
        let root = |end: f64| {
            let rest = Sum::from(Product::constant(free(end))).plus(power(-1.0, 1.0));
            Sum::from(Product::new(free(1.0), vec![Factor::group(rest, fixed(0.5))]))
        };
        assert!(data.overreach(&root(3.0)) < 0.5);
        assert!(data.overreach(&root(1.51)) > 5.0);
    }

    #[test]
    fn a_constant_pays_for_no_overreach() {
        let data = line(0.05, &[Loss::Absolute]);
        for value in [0.1, 0.3397, -7.3, 1e-12] {
            assert_eq!(data.overreach(&Product::constant(free(value)).into()), 0.0);
        }
    }

    #[test]
    fn a_pole_between_two_trajectories_is_remote() {
        let fault = |starts: [f64; 2], factor: Factor| {
            let run = |start: f64| {
                (0..30)
                    .flat_map(move |row| (row..row + 3).map(move |at| start + 0.02 * f64::from(at)))
            };
            let data =
                data(starts.into_iter().flat_map(run).collect(), vec![1.0; 60], &[Loss::Absolute]);
            let form = Sum::from(Product::new(free(1.0), vec![factor]));
            data.fault(&form, &Program::new(&form, 1).unwrap(), &mut Fitter::default())
        };
        let inverse = || Factor::column(0, fixed(-1.0));
        assert_eq!(fault([-1.0, 0.3], inverse()), Some(Fault::Remote));
        assert_eq!(fault([-0.31, 1.0], inverse()), Some(Fault::Pole));
        assert_eq!(fault([-0.31, 1.0], Factor::call(Unary::Exp, power(1.0, 1.0).into())), None);
    }
}

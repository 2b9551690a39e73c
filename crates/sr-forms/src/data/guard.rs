//! Finds forms that fit the rows and misbehave between them.

use fastrand::Rng;
use sr_model::internal::Unary;

use super::{Data, Domain};
use crate::fit::{Fitter, Program, Sample};
use crate::form::{Base, Factor, Sum};

/// The rows among the probes, and as many between neighbouring rows, and anywhere in the ranges.
const PROBES: usize = 96;
/// The neighbours of a row are sought among so many.
const SEARCHED: usize = 512;
/// How far a form may leave its values on the rows, as a multiple of their spread: between
/// neighbouring rows, and anywhere.
const SWINGS: [f64; 2] = [1.0, 30.0];

/// What is wrong with a form between the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It has a pole, is undefined or swings wildly, where the columns' ranges allow a row and
    /// there is none near.
    Remote,
    /// The same between neighbouring rows.
    Pole,
    /// It has a wave that is faster than the rows are dense.
    Aliased,
}

impl Fault {
    /// A form with this fault must have so many times as small an RSS as its rivals. A law with a
    /// real pole passes that with ease.
    pub(crate) fn handicap(fault: Option<Self>) -> f64 {
        match fault {
            None => 1.0,
            Some(Self::Remote) => 2.0,
            Some(Self::Pole | Self::Aliased) => 30.0,
        }
    }
}

pub(super) struct Guard {
    probes: Sample,
    /// For each column, some rows with the next value of that column. The widest gap is among them.
    steps: Vec<Vec<(usize, f64)>>,
}

/// Where a column spans decades, its rows are dense or sparse on a logarithmic scale.
fn between(domain: Domain, a: f64, b: f64, share: f64) -> f64 {
    match domain {
        Domain::Positive => a * (b / a).powf(share),
        Domain::Indicator => if share < 0.5 { a } else { b },
        Domain::WithZero | Domain::Signed => a + share * (b - a),
    }
}

impl Guard {
    pub(super) fn new(points: &[Vec<f64>], ranges: &[[f64; 2]], domains: &[Domain]) -> Self {
        let (mut random, count) = (Rng::with_seed(0), points.len());
        let orders: Vec<Vec<usize>> = (0..domains.len()).map(|column| {
            let mut order: Vec<usize> = (0..count).collect();
            order.sort_by(|&a, &b| points[a][column].total_cmp(&points[b][column]));
            order.dedup_by_key(|row| points[*row][column]);
            order
        }).collect();
        let steps: Vec<Vec<(usize, f64)>> = orders.iter().enumerate().map(|(column, order)| {
            let step = |pair: &[usize]| (pair[0], points[pair[1]][column]);
            let width = |&(row, next): &(usize, f64)| next - points[row][column];
            let widest = order.windows(2).map(step).max_by(|a, b| width(a).total_cmp(&width(b)));
            order.windows(2).map(step).step_by(order.len().div_ceil(6)).chain(widest).collect()
        }).collect();

        // The rows at the ends of each column come first, since forms take their extremes there.
        let ends = orders.iter().flat_map(|order| [order[0], order[order.len() - 1]]);
        let rows: Vec<usize> = ends.take(PROBES / 2).chain((0..count).cycle()).take(PROBES).collect();
        let mut probes: Vec<Vec<f64>> = rows.iter().map(|&row| points[row].clone()).collect();
        for &row in &rows {
            let (point, share) = (&points[row], random.f64());
            let distance = |other: &&Vec<f64>| -> f64 {
                let parts = point.iter().zip(*other).zip(ranges);
                parts.map(|((a, b), [low, high])| ((a - b) / (high - low)).powi(2)).filter(|part| part.is_finite()).sum()
            };
            let others = (0..SEARCHED.min(count / 2)).map(|_| &points[random.usize(..count)]);
            let other = others.filter(|other| *other != point).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(point);
            probes.push((0..domains.len()).map(|at| between(domains[at], point[at], other[at], share)).collect());
        }
        for probe in 0..PROBES {
            // One in three is a corner.
            let mut share = || if probe % 3 == 0 { random.f64().round() } else { random.f64() };
            probes.push(domains.iter().zip(ranges).map(|(&domain, &[low, high])| between(domain, low, high, share())).collect());
        }
        let columns: Vec<Vec<f64>> = (0..domains.len()).map(|at| probes.iter().map(|probe| probe[at]).collect()).collect();
        let ones = vec![1.0; probes.len()];
        Self { probes: Sample::new(&columns, &ones, &ones, 1, None), steps }
    }
}

fn extent(values: &[f64]) -> [f64; 2] {
    values.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &value| [low.min(value), high.max(value)])
}

impl Data {
    /// The worst fault of `form`, which `program` was made from.
    pub(crate) fn fault(&self, form: &Sum, program: &Program, fitter: &mut Fitter<f64>) -> Option<Fault> {
        let probes = &self.guard.probes;
let machine = fitter.evaluate(program, probes, false);
        let values: Vec<f64> = machine.residual.iter().map(|residual| 1.0 - residual).collect();
        let [low, high] = extent(&values[..PROBES]);
        let is_sound = |count: usize, swing: f64| {
            let keeps_sign = |operand: u16| {
                let [least, most] = extent(&machine.operand(program, probes, operand)[..count]);
                least > 0.0 || most < 0.0
            };
            let has_pole = !program.divisors().all(keeps_sign);
            let slack = swing * (high - low) + 1e-9 * high.abs();
            !has_pole && values[..count].iter().all(|value| (low - slack..=high + slack).contains(value))
        };
        if !is_sound(2 * PROBES, SWINGS[0]) {
            return Some(Fault::Pole);
        }
        let is_remote = !is_sound(3 * PROBES, SWINGS[1]);
        if form.factors().any(|factor| self.is_aliased(factor)) {
            return Some(Fault::Aliased);
        }
        is_remote.then_some(Fault::Remote)
    }

    /// Whether it is a wave that turns by over a quarter between usual neighbours in some column,
    /// or by over a half across its widest gap.
    fn is_aliased(&self, factor: &Factor) -> bool {
        let (Base::Call(Unary::Sin | Unary::Cos | Unary::Tan), [phase]) = (factor.base, &factor.arguments[..]) else { return false };
        phase.factors().filter_map(Factor::as_column).filter(|&column| self.domains[column] != Domain::Indicator).any(|column| {
            let steps = &self.guard.steps[column];
            let turn = |&(row, next): &(usize, f64)| {
                let mut moved = self.points[row].clone();
                moved[column] = next;
                (phase.value(&moved) - phase.value(&self.points[row])).abs() / std::f64::consts::TAU
            };
            let fast = steps.iter().filter(|step| turn(step) > 0.25).count();
            2 * fast > steps.len() || steps.last().is_some_and(|widest| turn(widest) > 0.5)
        })
    }
}

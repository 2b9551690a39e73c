//! The states at which a system rests under constant inputs.

use sr_model::System;
use sr_model::internal::{Lu, SystemKind, Term, Variable, add_scaled, norm};

const STARTS: usize = 200;
const STEPS: usize = 60;
/// The terms of an equation at rest cancel to this share of their sizes.
const AT_REST: f64 = 1e-11;
/// States that differ by a smaller share of their ranges are one.
const SAME: f64 = 1e-4;
/// A smaller share of its range is a state's 0.
const ROUNDING: f64 = 1e-14;

/// A system's equations under constant inputs. A *point* holds the outputs.
pub(super) struct Rest<'a> {
    pub(super) system: &'a System,
    /// The value of each column that is no output.
    constants: &'a [(String, f64)],
    /// For each equation, its derivative by each variable.
    pub(super) slopes: Vec<Vec<(Variable, Term)>>,
    /// Of each output in the fit.
    pub(super) ranges: Vec<[f64; 2]>,
}

impl<'a> Rest<'a> {
    pub(super) fn new(system: &'a System, constants: &'a [(String, f64)]) -> Self {
        let slopes = |model: &sr_model::Model| {
            let (sum, mut slopes) = (model.sum(), Vec::<(Variable, Term)>::new());
            for variable in sum.variables() {
                let is_new = slopes.iter().all(|(known, _)| known != variable);
                slopes.extend(
                    is_new
                        .then(|| sum.slope(variable))
                        .flatten()
                        .map(|slope| (variable.clone(), slope)),
                );
            }
            slopes
        };
        let magnitudes = match &system.kind {
            SystemKind::Difference(difference) => &difference.magnitudes,
            SystemKind::Differential(ode) => &ode.magnitudes,
        };
        let range = |(model, &size): (&sr_model::Model, &f64)| {
            super::fitted_range(system, &model.target)
                .filter(|[low, high]| low < high)
                .unwrap_or([-size.max(1e-300), size.max(1e-300)])
        };
        Self {
            system,
            constants,
            slopes: system.equations.iter().map(slopes).collect(),
            ranges: system.equations.iter().zip(magnitudes).map(range).collect(),
        }
    }

    pub(super) fn output(&self, column: &str) -> Option<usize> {
        self.system.equations.iter().position(|model| model.target == column)
    }

    pub(super) fn value(&self, term: &Term, point: &[f64]) -> f64 {
        term.value(&|variable| match self.output(variable.column()) {
            Some(output) => point[output],
            None => self
                .constants
                .iter()
                .find(|(name, _)| name == variable.column())
                .map_or(f64::NAN, |(_, value)| *value),
        })
    }

    fn width(&self, output: usize) -> f64 {
        self.ranges[output][1] - self.ranges[output][0]
    }

    fn is_discrete(&self) -> bool {
        matches!(self.system.kind, SystemKind::Difference(_))
    }

    /// The right side of an equation before its limits, and the sum of its terms' sizes.
    fn right_side(&self, output: usize, point: &[f64]) -> (f64, f64) {
        let model = &self.system.equations[output];
        let parts = model
            .terms
            .iter()
            .zip(&model.coefficients)
            .map(|(term, coefficient)| coefficient * self.value(term, point));
        parts.fold((0.0, 0.0), |(sum, size), part| (sum + part, size + part.abs()))
    }

    /// Whether an output is held at one of its limits.
    pub(super) fn is_limited(&self, output: usize, point: &[f64]) -> bool {
        self.system.equations[output]
            .response
            .limits
            .is_some_and(|[low, high]| !(low..=high).contains(&self.right_side(output, point).0))
    }

    /// How fast each output moves, as a share of its range, and whether all rest.
    fn motion(&self, point: &[f64]) -> (Vec<f64>, bool) {
        let mut is_at_rest = true;
        let of_output = |output: usize| {
            let (sum, size) = self.right_side(output, point);
            let sum = self.system.equations[output]
                .response
                .limits
                .map_or(sum, |[low, high]| sum.clamp(low, high));
            let motion = sum - if self.is_discrete() { point[output] } else { 0.0 };
            let reach = |(variable, slope): &(Variable, Term)| {
                Some(self.value(slope, point).abs() * self.width(self.output(variable.column())?))
            };
            let reach: f64 = self.slopes[output]
                .iter()
                .filter_map(reach)
                .filter(|reach| reach.is_finite())
                .sum();
            is_at_rest &= motion.abs() <= AT_REST * (size + reach);
            motion / self.width(output)
        };
        ((0..point.len()).map(of_output).collect(), is_at_rest)
    }

    pub(super) fn is_steady(&self, point: &[f64]) -> bool {
        self.motion(point).1
    }

    /// The point of least motion near `point`, if only the `free` outputs move.
    pub(super) fn descend(&self, mut point: Vec<f64>, free: &[usize]) -> Vec<f64> {
        for _ in 0..STEPS {
            let (motion, _) = self.motion(&point);
            let slope = |equation: usize, output: usize| {
                let of_output = self.slopes[equation]
                    .iter()
                    .filter(|(variable, _)| self.output(variable.column()) == Some(output));
                let sum: f64 = of_output
                    .filter(|_| !self.is_limited(equation, &point))
                    .map(|(_, slope)| self.value(slope, &point))
                    .sum();
                (sum - f64::from(self.is_discrete() && equation == output)) / self.width(equation)
            };
            let columns = Vec::from_iter(free.iter().map(|&output| {
                Vec::from_iter((0..point.len()).map(|equation| slope(equation, output)))
            }));
            let trial = |damping: f64| {
                let (mut step, mut moved) = (vec![0.0; point.len()], point.clone());
                free.iter()
                    .zip(Lu::descent(&columns, &motion, damping)?)
                    .for_each(|(&output, length)| step[output] = length);
                add_scaled(&mut moved, 1.0, &step);
                (norm(&self.motion(&moved).0) < norm(&motion)).then_some(moved)
            };
            let Some(better) = [1e-15, 1e-8, 1e-3, 1.0, 30.0].into_iter().find_map(trial) else {
                break;
            };
            point = better;
        }
        point
    }

    /// The distance of `point` from the fitted ranges' middle, in their widths.
    pub(super) fn remoteness(&self, point: &[f64]) -> f64 {
        (0..point.len())
            .map(|at| {
                (point[at] - self.ranges[at][0].midpoint(self.ranges[at][1])).abs() / self.width(at)
            })
            .fold(0.0, f64::max)
    }

    /// The steady states that starts in and around the fitted ranges lead to, the nearest to their middle first.
    /// `given` holds the outputs that may not move.
    pub(super) fn steady_states(&self, given: &[Option<f64>]) -> Vec<Vec<f64>> {
        let free = Vec::from_iter((0..given.len()).filter(|&output| given[output].is_none()));
        let mut found: Vec<Vec<f64>> = Vec::new();
        for number in 0..if free.is_empty() { 1 } else { STARTS } {
            // Multiples of irrational numbers fill a box evenly. The first is its middle.
            let share =
                |output: usize| (0.5 + number as f64 * (output as f64 + 1.5).ln().sqrt()).fract();
            let start = |output: usize| {
                given[output].unwrap_or(
                    self.ranges[output][0] + self.width(output) * (2.0 * share(output) - 0.5),
                )
            };
            let mut point = self.descend((0..given.len()).map(start).collect(), &free);
            for &output in free
                .iter()
                .filter(|&&output| point[output].abs() < ROUNDING * self.width(output))
                .collect::<Vec<_>>()
            {
                point[output] = 0.0;
            }
            let is_same = |known: &Vec<f64>| {
                (0..point.len()).all(|at| (known[at] - point[at]).abs() <= SAME * self.width(at))
            };
            if self.is_steady(&point) && !found.iter().any(is_same) {
                found.push(point);
            }
        }
        found.sort_by(|a, b| self.remoteness(a).total_cmp(&self.remoteness(b)));
        found
    }
}

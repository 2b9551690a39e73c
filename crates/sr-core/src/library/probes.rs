//! The points at which a model's shape is checked: lines through the box of the fitted ranges.

use std::collections::BTreeMap;

use fastrand::Rng;
use sr_forms::internal::Shape;
use sr_model::Model;
use sr_model::internal::{Program, Term, Variable, add_scaled, count, find_level};

use crate::linalg::Matrix;

const POINTS_ON_A_LINE: usize = 34;
const LINES_FOR_A_RULE: usize = 64;
/// The share of a range between each end of a line and its neighbour, whose difference is a slope.
const FIRST_STEP: f64 = 1e-4;
/// Half of the lines run along edges of the box, which for so many other columns are all edges.
const COUNTED_CORNERS: usize = 5;

pub(crate) struct Probes {
    pub(crate) shape: Shape,
    /// The column that each line runs along.
    axes: Vec<String>,
    ranges: BTreeMap<String, [f64; 2]>,
    levels: BTreeMap<String, Vec<String>>,
}

impl Probes {
    /// For the signs of the `slopes` along some columns, and `bounds` on the sum of the terms.
    pub(crate) fn new(
        slopes: &[(String, f64)],
        bounds: [f64; 2],
        ranges: BTreeMap<String, [f64; 2]>,
        levels: BTreeMap<String, Vec<String>>,
    ) -> Self {
        let mut lines: Vec<(String, f64)> = slopes
            .iter()
            .flat_map(|slope| std::iter::repeat_n(slope.clone(), LINES_FOR_A_RULE))
            .collect();
        if bounds.iter().any(|end| end.is_finite()) {
            let axes: Vec<&String> = ranges.keys().collect();
            let axis = |line: usize| {
                axes.get(line * axes.len() / LINES_FOR_A_RULE)
                    .map_or(String::new(), |&axis| axis.clone())
            };
            lines.extend((0..LINES_FOR_A_RULE).map(|line| (axis(line), 0.0)));
        }
        let (axes, signs) = lines.into_iter().unzip();
        Self { shape: Shape { line: POINTS_ON_A_LINE, signs, bounds }, axes, ranges, levels }
    }

    /// How densely one rule is checked, as a phrase that follows it.
    pub(crate) fn density() -> String {
        format!(
            "checked at {} points on {LINES_FOR_A_RULE} lines through the fitted ranges",
            count((POINTS_ON_A_LINE * LINES_FOR_A_RULE) as f64)
        )
    }

    fn points(&self) -> usize {
        POINTS_ON_A_LINE * self.axes.len()
    }

    /// Its values follow from its column's name, so that none is stored.
    fn load(&self, variable: &Variable, values: &mut [f64]) {
        let column = variable.column();
        let mut random = Rng::with_seed(crc32fast::hash(column.as_bytes()).into());
        let lines = values.chunks_mut(POINTS_ON_A_LINE).zip(&self.axes);
        if let (Variable::Indicator { level, .. }, Some(levels)) =
            (variable, self.levels.get(column))
        {
            let level = find_level(levels, level);
            return lines.for_each(|(line, _)| {
                line.fill(f64::from(Some(random.usize(..levels.len())) == level))
            });
        }
        let [low, high] = self.ranges.get(column).copied().unwrap_or([f64::NAN; 2]);
        for (number, (line, axis)) in lines.enumerate() {
            // A column that spans decades has most of its shape near its low end.
            let at = |share: f64| match low > 0.0 && number % 4 >= 2 {
                true => (low.powf(1.0 - share) * high.powf(share)).clamp(low, high),
                false => low * (1.0 - share) + high * share,
            };
            if axis == column {
                let inner = (POINTS_ON_A_LINE - 4) as f64;
                let shares = (0..POINTS_ON_A_LINE - 4).map(|step| {
                    FIRST_STEP + (1.0 - 2.0 * FIRST_STEP) * (step as f64 + random.f64()) / inner
                });
                let shares =
                    [0.0, FIRST_STEP].into_iter().chain(shares).chain([1.0 - FIRST_STEP, 1.0]);
                line.iter_mut().zip(shares).for_each(|(value, share)| *value = at(share));
            } else {
                let rank = self
                    .ranges
                    .keys()
                    .take_while(|name| *name != column)
                    .filter(|name| *name != axis)
                    .take(COUNTED_CORNERS)
                    .count();
                line.fill(match number % 2 {
                    0 if rank < COUNTED_CORNERS => [low, high][number >> (1 + rank) & 1],
                    0 => [low, high][random.usize(..2)],
                    _ => at(random.f64()),
                });
            }
        }
    }

    /// Each of `terms` at every point.
    pub(crate) fn evaluate(&self, terms: &[&Term]) -> Matrix {
        let (program, points) = (Program::new(terms), self.points());
        let mut values = Matrix::zeros(points, program.slots());
        let stride = values.stride();
        program.run(values.values_mut(), stride, points, |variable, out| {
            self.load(&program.variables()[variable], out)
        });
        values.truncate(terms.len());
        values
    }

    /// Whether Σ coefficient·term has the shape.
    pub(crate) fn admit_sum(&self, terms: &[Term], coefficients: &[f64]) -> bool {
        let values = self.evaluate(&Vec::from_iter(terms));
        has_shape(&self.shape, &values, coefficients.iter().copied().enumerate())
    }

    pub(crate) fn admit(&self, model: &Model) -> bool {
        model.members().all(|member| self.admit_sum(&member.terms, &member.coefficients))
    }
}

/// Whether the sum of some columns of `values`, each with its coefficient, has the `shape`.
pub(crate) fn has_shape(
    shape: &Shape,
    values: &Matrix,
    parts: impl Iterator<Item = (usize, f64)> + Clone,
) -> bool {
    shape.holds(1, |first, sums| {
        sums.fill(0.0);
        parts.clone().for_each(|(column, coefficient)| {
            add_scaled(sums, coefficient, &values.column(column)[first..])
        });
    })
}

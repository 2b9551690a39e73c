//! A closer look between the rows than the search can afford, for the few laws that may be reported.
//!
//! A form that meets a stray row does so by a spike or a chirp beside it, which the guard's probes mostly miss.

use std::f64::consts::PI;

use sr_model::internal::{Fault, Unary, range_of};

use super::guard::{NEAR_SWING, stays_near};
use super::{Data, Domain};
use crate::form::{Base, Factor, Sum};

/// The halvings of the step in a climb.
const CLIMB_STEPS: usize = 40;

impl Data {
    /// A fault of `form` between two neighbouring values of a column.
    pub(crate) fn narrow_fault(&self, form: &Sum) -> Option<Fault> {
        if self.guard.has_trajectories {
            return None;
        }
        let values = Vec::from_iter(self.points.iter().map(|point| form.value(point)));
        let on_rows = range_of(&values);
        let is_unbounded =
            |factor: &&Factor| factor.exponent.value < 0.0 || factor.base == Base::Call(Unary::Log);
        let has_spike = |factor: &Factor| {
            self.columns_in(factor).any(|column| {
                !stays_near(&[form.value(&self.peak(factor, column))], on_rows, NEAR_SWING)
            })
        };
        if form.factors().filter(is_unbounded).any(has_spike) {
            return Some(Fault::Pole);
        }
        form.factors()
            .any(|factor| factor.base.is_periodic() && self.skips_half_a_turn(factor))
            .then_some(Fault::Aliased)
    }

    /// Those inside `factor` that have values between their rows'.
    fn columns_in(&self, factor: &Factor) -> impl Iterator<Item = usize> {
        let reads = move |&column: &usize| {
            factor
                .arguments
                .iter()
                .flat_map(Sum::factors)
                .any(|inner| inner.as_column() == Some(column))
        };
        (0..self.columns())
            .filter(|&column| self.domains[column] != Domain::Indicator)
            .filter(reads)
    }

    /// Where `factor` is largest beside the row on which it is, if one `column` moves no further than to its next values.
    fn peak(&self, factor: &Factor, column: usize) -> Vec<f64> {
        let size = |point: &[f64]| factor.value(point).abs();
        let sizes = self.points.iter().map(|point| (size(point), point));
        let mut point = sizes
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(&self.points[0], |(_, point)| point)
            .clone();
        let (order, value) = (&self.guard.orders[column], |row: usize| self.points[row][column]);
        let place = order.partition_point(|&row| value(row) < point[column]);
        let [low, high] =
            [place.saturating_sub(1), (place + 1).min(order.len() - 1)].map(|at| value(order[at]));
        let (mut step, mut most) = (high - low, size(&point));
        for _ in 0..CLIMB_STEPS {
            step /= 2.0;
            let mut trial = point.clone();
            for moved in [point[column] - step, point[column] + step] {
                trial[column] = moved.clamp(low, high);
                if size(&trial) > most {
                    (most, point[column]) = (size(&trial), trial[column]);
                }
            }
        }
        point
    }

    /// Whether the phase of a `wave` moves by over π from some row to the next value of a column.
    fn skips_half_a_turn(&self, wave: &Factor) -> bool {
        self.columns_in(wave).any(|column| {
            self.guard.orders[column].windows(2).any(|pair| {
                let (from, phase) = (&self.points[pair[0]], &wave.arguments[0]);
                let mut to = from.clone();
                to[column] = self.points[pair[1]][column];
                (phase.value(&to) - phase.value(from)).abs() > PI
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::fixtures::{line, power};
    use crate::fit::Loss;
    use crate::form::{Product, fixed, free};

    fn fault_beside_a_line(coefficient: f64, factor: Factor) -> Option<Fault> {
        let form = Sum::from(power(1.0, 1.0)).plus(Product::new(free(coefficient), vec![factor]));
        line(0.05, &[Loss::Absolute]).narrow_fault(&form)
    }

    #[test]
    fn a_divisor_that_only_touches_zero_is_a_pole() {
        let over_wave = |offset: f64| {
            let wave = Product::from(Factor::call(Unary::Sin, power(4.69, 1.0).into()));
            Factor::group(Sum::from(wave).plus(Product::constant(free(offset))), fixed(-1.0))
        };
        assert_eq!(fault_beside_a_line(1e-9, over_wave(1.0)), Some(Fault::Pole));
        assert_eq!(fault_beside_a_line(0.1, over_wave(1.05)), None);
        let gap = Sum::from(power(1.0, 2.0)).plus(Product::constant(free(-1.2345)));
        assert_eq!(
            fault_beside_a_line(3e-5, Factor::call(Unary::Abs, gap).raised(fixed(-0.5))),
            Some(Fault::Pole)
        );
    }

    #[test]
    fn a_wave_that_is_fast_only_between_two_rows_is_aliased() {
        let wave = |height: f64| {
            let distance = Sum::from(power(3e3, 1.0)).plus(Product::constant(free(-3.5e3)));
            Factor::call(
                Unary::Cos,
                Product::new(free(height), vec![Factor::call(Unary::Tanh, distance)]).into(),
            )
        };
        assert_eq!(fault_beside_a_line(1.0, wave(4.0)), Some(Fault::Aliased));
        assert_eq!(fault_beside_a_line(1.0, wave(1.0)), None);
    }
}

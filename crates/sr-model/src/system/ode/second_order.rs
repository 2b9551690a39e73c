//! Equations of the second order, whose velocities are not measured.

use std::borrow::Cow;
use std::ops::Range;

use super::differential::Differential;
use super::polynomials::Polynomials;
use super::times::{check_times, cut, finite_numbers, pauses};
use crate::model::Uncertainty;
use crate::table::{recordings, unbroken_stretches};
use crate::term::Term;
use crate::text::{listed, quoted};
use crate::vector::dot;
use crate::{Model, Result, System, Table};

const DEGREE: usize = 6;

/// The slopes of polynomials through `reach` samples on each side, and the squares of what their last two degrees add.
fn slopes(values: &[f64], times: &[f64], spans: &[Range<usize>], reach: usize) -> (Vec<f64>, f64) {
    let (mut slopes, mut doubt, mut basis) =
        (vec![f64::NAN; values.len()], 0.0, Polynomials::default());
    // Near samples share one polynomial.
    let sharing = reach.div_ceil(4);
    for span in spans.iter().filter(|span| span.len() > 1) {
        let count = span.len().min(2 * reach + 1);
        for start in span.clone().step_by(sharing) {
            let first =
                (start + sharing / 2).saturating_sub(reach).clamp(span.start, span.end - count);
            basis.build(&times[first..first + count], DEGREE.min(count - 1));
            let parts = Vec::from_iter(
                (0..count.min(DEGREE + 1))
                    .map(|degree| dot(basis.of_degree(degree), &values[first..])),
            );
            for at in start..span.end.min(start + sharing) {
                let shares =
                    || basis.at(times[at], 0.0).zip(&parts).map(|((_, slope), part)| slope * part);
                slopes[at] = shares().sum();
                doubt += shares().skip(DEGREE - 1).sum::<f64>().powi(2);
            }
        }
    }
    (slopes, doubt)
}

/// The derivative of `values` within `spans`, smoothed as far as that lowers its error. Elsewhere it is NaN.
pub fn velocities(values: &[f64], times: &[f64], spans: &[Range<usize>]) -> Vec<f64> {
    let (longest, mut reach) = (spans.iter().map(Range::len).max().unwrap_or(0), DEGREE / 2);
    let mut best = slopes(values, times, spans, reach);
    while 2 * reach < longest {
        reach += reach.div_ceil(3);
        match slopes(values, times, spans, reach) {
            wider if wider.1 < best.1 => best = wider,
            wider if wider.1 < 2.0 * best.1 => {}
            _ => break,
        }
    }
    best.0
}

impl Differential {
    /// The equation of each position, and then the `searched` ones.
    pub fn with_kinematics(&self, searched: Vec<Model>) -> Vec<Model> {
        let kinematic = |((position, velocity), model): (&(String, String), &Model)| {
            let uncertainty =
                Uncertainty { fixed: vec![0], ..Uncertainty::new(0.0, Some(vec![0.0])) };
            let (parameters, error_reduction_ratios, discovered, ranges, cv_rmse) =
                Default::default();
            Model {
                target: position.clone(),
                terms: vec![Term::column(velocity)],
                coefficients: vec![1.0],
                std_errors: vec![0.0],
                rss: 0.0,
                r2: 1.0,
                score: f64::NAN,
                optimal: false,
                is_formula: false,
                uncertainty,
                parameters,
                error_reduction_ratios,
                discovered,
                ranges,
                cv_rmse,
                ..model.clone()
            }
        };
        [self.velocities.iter().zip(&searched).map(kinematic).collect(), searched].concat()
    }

    /// As [`System::completed`]. A velocity at the start of a run is fitted, since a slope is worst at an end.
    pub(crate) fn completed<'t>(
        &self,
        system: &System,
        table: &'t Table<'t>,
    ) -> Result<Cow<'t, Table<'t>>> {
        let timed = table.timed(&self.time)?;
        let lacking = Vec::from_iter(
            self.velocities.iter().filter(|(_, velocity)| table.position(velocity).is_none()),
        );
        if lacking.is_empty() {
            return Ok(timed);
        }
        let recordings =
            recordings(table, system.run_column(table, &mut Vec::new()), &mut Vec::new())?;
        let (times, mut whole) = (check_times(&timed, &self.time, &recordings)?, timed.view());
        for (position, velocity) in &lacking {
            let values = finite_numbers(table, position)?;
            let spans =
                unbroken_stretches(table, &recordings, |row| values[row].is_nan(), &mut Vec::new());
            whole = whole.replaced(
                velocity,
                velocities(values, times, &cut(&spans, &pauses(table, times, &spans))),
            )?;
        }
        let (unknown, measured): (Vec<usize>, Vec<usize>) = (0..system.equations.len())
            .partition(|&at| table.position(&system.equations[at].target).is_none());
        let mut whole = system.with_fitted_start(&whole, &unknown, &measured)?;
        let names = listed(lacking.iter().map(|(_, velocity)| quoted(velocity)));
        whole.warn(diagnostic!(
            EstimatedState,
            "{} has no column {names}, so that was estimated from the record",
            table.title()
        ));
        Ok(Cow::Owned(whole))
    }
}

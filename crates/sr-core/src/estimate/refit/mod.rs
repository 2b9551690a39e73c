//! The last fit of one form on all rows: under any loss, and with constants for each group.
//!
//! A *place* counts the form's coefficients, and then its parameters.

mod curve;
mod descent;
mod figures;

use std::sync::Arc;

use sr_model::internal::Term;
use sr_model::{Loss, Model, Result};

pub(crate) use self::curve::Curve;
use self::descent::{Descended, Descent};
use super::loss::{RowLoss, robust_scale};
use crate::backend::Devices;
use crate::rows::Observations;
use crate::settings::Limits;

const MOST_STEPS: usize = 200;
/// Huber's scale is taken anew so often, until it moves by less than this share.
const MOST_SCALES: usize = 300;
const SETTLED_SCALE: f64 = 1e-9;

/// A form on some rows.
pub(crate) struct Refit<'a> {
    /// Its terms and parameters, and what its models are of.
    pub(crate) template: &'a Model,
    pub(crate) data: &'a Observations,
    /// Of each coefficient.
    pub(crate) limits: Vec<Limits>,
    /// The column of the groups, and its levels.
    pub(crate) groups: Option<(&'a str, &'a [String])>,
    /// The rising places that differ between groups, each with its name.
    pub(crate) own: Vec<(usize, Arc<str>)>,
    pub(crate) loss: Loss,
}

/// A model, without its score.
pub(crate) struct Refitted {
    pub(crate) model: Model,
    /// The RSS, or the deviance that the constants can approach.
    pub(crate) objective: f64,
    pub(crate) is_exact: bool,
    pub(crate) is_converged: bool,
}

impl Refit<'_> {
    fn descent<'c>(&self, curve: &'c Curve<'c>) -> Descent<'c> {
        let of_parameters = self
            .template
            .parameters
            .iter()
            .map(|parameter| [parameter.bounds.low, parameter.bounds.high]);
        let bounds: Vec<[f64; 2]> =
            self.limits.iter().map(|limits| limits.bounds).chain(of_parameters).collect();
        let free = (0..bounds.len()).filter(|&place| bounds[place][0] < bounds[place][1]);
        let (own, shared) = free.partition(|place| self.own.iter().any(|(own, _)| own == place));
        Descent { curve, bounds, own, shared }
    }

    /// Groups that share no constant descend each by itself.
    fn descend(
        descent: &Descent<'_>,
        values: &[Vec<f64>],
        loss: RowLoss,
        steps: usize,
        devices: Option<Devices<'_>>,
    ) -> Result<Option<Vec<Descended>>> {
        let (count, data) = (values.len(), descent.curve.data);
        let units: Vec<Option<Descended>> = match devices
            .filter(|_| descent.shared.is_empty() && count > 1)
        {
            Some(devices) => {
                let one = |set: usize| descent.run(set..set + 1, &values[set..=set], loss, steps);
                devices.map(
                    count,
                    (2e3 + 200.0 * (data.raw.rows / count) as f64) * descent.bounds.len() as f64,
                    |sets| sets.map(one).collect(),
                )?
            }
            None if descent.shared.is_empty() => (0..count)
                .map(|set| descent.run(set..set + 1, &values[set..=set], loss, steps))
                .collect(),
            None => vec![descent.run(0..count, values, loss, steps)],
        };
        Ok(units.into_iter().collect())
    }

    /// The least objective from these `starts` for each group, or with none from the target alone, unless the
    /// form is not finite there. Without `devices` it stays on this thread.
    pub(crate) fn run(
        &self,
        starts: Option<Vec<Vec<f64>>>,
        devices: Option<Devices<'_>>,
    ) -> Result<Option<Refitted>> {
        let curve = Curve::new(self.template, self.data);
        let (descent, mut loss) = (self.descent(&curve), RowLoss::new(self.loss));
        let mut values = starts.unwrap_or_else(|| descent.linear_starts(loss));
        let is_scale_known = self.template.uncertainty.is_absolute;
        let scale_at = |values: &[Vec<f64>]| match is_scale_known {
            true => 1.0,
            false => robust_scale(
                self.data.target.iter().zip(curve.sums_at(values)).map(|(y, sum)| y - sum),
            )
            .max(f64::MIN_POSITIVE),
        };
        let (mut rounds, steps) =
            (0, if self.loss == Loss::Huber && !is_scale_known { 1 } else { MOST_STEPS });
        loop {
            let earlier = loss.scale;
            loss.scale = if self.loss == Loss::Huber { scale_at(&values) } else { earlier };
            let is_last = steps > 1
                || rounds == MOST_SCALES
                || (loss.scale / earlier - 1.0).abs() < SETTLED_SCALE
                || self.is_negligible(loss.scale)
                || devices.is_some_and(|devices| devices.monitor.is_overdue());
            let Some(units) = Self::descend(
                &descent,
                &values,
                loss,
                if is_last { MOST_STEPS } else { steps },
                devices,
            )?
            else {
                return Ok(None);
            };
            if is_last {
                return Ok(self.finished(&descent, units, loss));
            }
            (values, rounds) =
                (units.into_iter().flat_map(|unit| unit.values).collect(), rounds + 1);
        }
    }

    /// Whether errors of this `scale` are the rounding of the target.
    fn is_negligible(&self, scale: f64) -> bool {
        scale <= 8.0 * f64::EPSILON * robust_scale(self.data.target.iter().copied())
    }
}

/// A short name for each of `count` coefficients, which neither a column nor one of `terms` has.
pub(crate) fn free_names(names: &[Arc<str>], terms: &[Term], count: usize) -> Vec<Arc<str>> {
    let taken: Vec<&str> = terms.iter().flat_map(Term::parameters).collect();
    let numbered = (0..).map(|number| Arc::from(format!("coefficient_{number}")));
    names
        .iter()
        .cloned()
        .chain(numbered)
        .filter(|name| !taken.contains(&&**name))
        .take(count)
        .collect()
}

//! What a record says against a difference equation, with the cause.

use sr_core::internal::{Candidates, Monitor};
use sr_model::internal::{Term, counted, dot, listed, norm, quoted, significant};
use sr_model::{Diagnostic, Model, diagnostic};

use super::coupling::Coupling;
use super::output_error::OutputError;
use super::record::Record;

/// The rows of the tests that cost more than a pass.
const MOST_ROWS: usize = 2048;
const MOST_INPUTS: usize = 16;
/// A spike is so many times the median error.
const SPIKE: f64 = 12.0;
/// A correlation counts from so many of its standard errors.
const SIGNIFICANT: f64 = 4.0;
/// A smaller share of the output is its rounding.
const ROUNDING: f64 = 1e-6;

/// One equation on its record.
pub(super) struct Evidence<'a> {
    pub(super) record: &'a Record<'a>,
    pub(super) model: &'a Model,
    pub(super) rules: &'a Candidates,
}

impl Evidence<'_> {
    /// The rows that the model misses by far, and that stand out from both neighbours in the same direction.
    fn spikes(&self, errors: &[f64]) -> Option<Diagnostic> {
        let (Self { record, model, .. }, y) = (self, self.record.column(&self.model.target));
        let mut sizes = Vec::from_iter(
            errors.iter().step_by(errors.len().div_ceil(MOST_ROWS)).map(|error| error.abs()),
        );
        // An output that mostly rests has no usual error.
        let upper = sizes.len() * 9 / 10;
        let (lower, &mut high, _) = sizes.select_nth_unstable_by(upper, f64::total_cmp);
        let middle = *lower.select_nth_unstable_by(upper.checked_sub(1)? * 5 / 9, f64::total_cmp).1;
        let limit = SPIKE * middle.max(high / 2.5);
        let is_spike = |&(row, error): &(usize, &f64)| {
            let stands_out =
                |other: Option<&f64>| other.is_some_and(|other| (y[row] - other) / error > 0.5);
            error.abs() > limit
                && stands_out(y.get(row.wrapping_sub(1)))
                && stands_out(y.get(row + 1))
        };
        let rows = Vec::from_iter(
            record.rows().zip(errors).filter(is_spike).map(|(row, _)| record.table.row_name(row)),
        );
        let (output, count) = (quoted(&model.target), counted(rows.len(), "spike"));
        (!rows.is_empty()).then(|| {
            let lines = listed(rows.into_iter());
            diagnostic!(Outliers, "{output} has {count}, which bias every coefficient: {lines}; if they are faults, leave those cells empty")
        })
    }

    /// Noise that drives a plant adds up in a free run. That of a sensor does not, so a refined run beats one step.
    fn sensor_noise(&self, errors: &[f64], monitor: &Monitor) -> Option<Diagnostic> {
        let Self { record, model, rules } = *self;
        let own = model
            .terms
            .iter()
            .flat_map(Term::variables)
            .filter(|variable| variable.column() == model.target);
        let memory =
            own.map(|variable| variable.lag()).max().filter(|_| !model.response.is_refined)?;
        let (record, errors) = (record.part(0..MOST_ROWS), &errors[..errors.len().min(MOST_ROWS)]);
        let limit = -SIGNIFICANT * dot(errors, errors) / (errors.len() as f64).sqrt();
        (1..errors.len().min(memory.min(20) + 3))
            .find(|&lag| dot(&errors[lag..], &errors[..errors.len() - lag]) < limit)?;
        let models = std::slice::from_ref(model);
        let refined = OutputError::new(&record, models, &[rules]).refined(models, 6, monitor)?;
        let noise = record.mean_square(&refined[0]).sqrt();
        (noise < 0.98 * norm(errors) / (errors.len() as f64).sqrt()).then(|| {
            diagnostic!(
                SensorNoise,
                "{} is measured with noise of about {}, which its lags carry into the fit: the gain is biased, and the bands are too narrow; --refine removes that",
                quoted(&model.target), significant(noise, 2)
            )
        })
    }

    fn coupling(&self, input: &str) -> Option<Diagnostic> {
        let Self { record, model, .. } = self;
        let reads_present = model
            .terms
            .iter()
            .flat_map(Term::variables)
            .any(|read| read.column() == input && read.lag() == 0);
        let (name, output) = (quoted(input), quoted(&model.target));
        let danger = "so least squares may find the controller and not the plant; record it in an open loop, or with a varying set point";
        match Coupling::of(record, &model.target, input) {
            Coupling::Feedback => {
                Some(diagnostic!(Feedback, "the input {name} follows {output}, {danger}"))
            }
            Coupling::Opposed => Some(diagnostic!(
                Feedback,
                "the input {name} seems to follow {output} within a sample, unless the plant first moves the wrong way, {danger}"
            )),
            Coupling::Direct if !reads_present => Some(diagnostic!(
                Feedthrough,
                "{output} moves with {name} within a sample; allow its lag 0, as in --xlag 0..2"
            )),
            _ => None,
        }
    }

    pub(super) fn hints(&self, inputs: &[String], monitor: &Monitor) -> Vec<Diagnostic> {
        let errors = self.record.step_errors(self.model);
        if monitor.is_stopped() || errors.is_empty() {
            return Vec::new();
        }
        let mut hints = Vec::from_iter(
            inputs.iter().take(MOST_INPUTS).filter_map(|input| self.coupling(input)),
        );
        if norm(&errors) > ROUNDING * norm(&self.record.values(&self.model.target)) {
            hints.extend(self.spikes(&errors).or_else(|| self.sensor_noise(&errors, monitor)));
        }
        hints.into_iter().map(|hint| hint.about(&self.model.target)).collect()
    }
}

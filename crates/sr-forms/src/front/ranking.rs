//! The description by which the laws of a finished search are compared.

use crate::data::Data;
use crate::fit::{Fitter, Loss, Program, Sample, dot};
use crate::search::{Entry, Hall, description_length};

/// More rows do not average misfit out, as they do noise. A residual that is all misfit is worth at
/// most so many, so that an approximation stays short.
const ROWS_OF_MISFIT: f64 = 120.0;
/// A constant's complexity pays for the digits that matter where this share of the squares is left.
const USUAL_RESIDUAL: f64 = 1e-4;
/// Where relative errors were not asked for, absolute ones get a share of the score: so many times the
/// mean squared relative error, up to a limit. A rough law could otherwise win on the small values, and
/// miss the large ones by multiples.
const ABSOLUTE_SHARE: f64 = 2.0;
const MOST_ABSOLUTE_SHARE: f64 = 0.25;

pub(super) struct Ranking<'a> {
    data: &'a Data,
    /// The place of the likelier errors among the losses, and all rows of the search under them.
    pub(super) loss: usize,
    pub(super) sample: &'a Sample,
    /// Those of the table.
    pub(super) rows: usize,
    /// Whether the leader's residuals follow a pattern.
    pub(super) has_misfit: bool,
    /// The independent rows that the table is worth.
    pub(super) effective_rows: f64,
    /// The rows under absolute errors and their share of the score, if the likelier ones are relative.
    absolute: Option<(&'a Sample, f64)>,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(data: &'a Data, hall: &Hall, rows: usize) -> Self {
        let leader = hall.leader(data);
        let loss = leader.map_or(0, |leader| leader.loss);
        let whole = |loss| &data.samples[data.sample_at(usize::MAX, loss)];
        let inexact = leader.filter(|leader| !leader.is_exact());
        // The error of a derivative is known, and a stopping rule allows for it.
        let misfit = inexact
            .filter(|_| !data.has_slopes())
            .and_then(|leader| data.misfit(&leader.entry.form, loss));
        let other = data.losses.iter().position(|&loss| loss == Loss::Absolute);
        let absolute = inexact.zip(other.filter(|&other| other != loss)).map(|(leader, other)| {
            let share = ABSOLUTE_SHARE * leader.entry.rss / leader.sample.total;
            (whole(other), share.min(MOST_ABSOLUTE_SHARE))
        });
        Self {
            data,
            loss,
            sample: whole(loss),
            rows,
            has_misfit: misfit.is_some(),
            effective_rows: (1.0 / rows as f64 + misfit.unwrap_or(0.0) / ROWS_OF_MISFIT).recip(),
            absolute,
        }
    }

    /// The negative log-likelihood of `entry`, plus its [length](Self::length).
    pub(super) fn score(&self, entry: &Entry) -> f64 {
        self.effective_rows / 2.0 * entry.rss.max(self.sample.exact_rss).ln() + self.length(entry)
    }

    /// The nats of `entry` beside those of its RSS.
    pub(super) fn length(&self, entry: &Entry) -> f64 {
        let &Self { data, sample, rows, .. } = self;
        // A sample of a larger table says nothing of the table's single rows.
        let stray = (rows <= sample.count)
            .then(|| data.stray_nats(&entry.form, sample, self.effective_rows / rows as f64));
        // Most corners of the ranges lie far from any trajectory.
        let overreach = (!data.has_slopes()).then(|| data.overreach(&entry.form));
        let charges = [stray, overreach, self.absolute_nats(entry)];
        description_length(entry, rows, data.features)
            + self.further_digits(entry)
            + charges.into_iter().flatten().sum::<f64>()
    }

    /// The nats of the further digits that the constants of a close fit need. Without them, a long form
    /// can memorise a short table.
    fn further_digits(&self, entry: &Entry) -> f64 {
        let residual = entry.rss.max(self.sample.exact_rss) / self.sample.total;
        f64::from(entry.unknowns) * (USUAL_RESIDUAL / residual).ln().max(0.0) / 2.0
    }

    /// What the score of `entry` gains or loses when its absolute errors take their share.
    fn absolute_nats(&self, entry: &Entry) -> Option<f64> {
        let (absolute, share) = self.absolute?;
        let program = Program::new(&entry.form, self.data.columns())?;
        let [of_absolute, of_relative] = [absolute, self.sample].map(|sample| {
            let mut fitter = Fitter::<f64>::default();
            let residual = &fitter.evaluate(&program, sample, false).residual;
            dot(residual, residual).max(sample.exact_rss) / sample.total
        });
        Some(share * self.effective_rows / 2.0 * (of_absolute / of_relative).ln())
    }
}

#[cfg(test)]
mod tests {
    use sr_model::internal::Unary;

    use super::*;
    use crate::data::fixtures::{line, power};
    use crate::form::{Factor, Product, Sum};
    use crate::search::polished;

    /// The nats of `form` beside those of its RSS and its complexity, if it leads under the last loss.
    fn charges(data: &Data, form: Sum) -> f64 {
        let (mut hall, loss) = (Hall::new(data), data.losses.len() - 1);
        let sample = &data.samples[data.sample_at(usize::MAX, loss)];
        let entry = polished(form, data, sample, &mut Fitter::default(), 1).0.unwrap();
        hall.fronts[loss].insert(entry.clone());
        Ranking::new(data, &hall, sample.count).length(&entry)
            - description_length(&entry, sample.count, 1)
    }

    #[test]
    fn a_rough_law_pays_for_missing_the_large_values_unless_errors_are_asked_to_be_relative() {
        let growth = || Product::from(Factor::call(Unary::Exp, power(0.1, 6.0).into()));
        let steep = || Sum::from(power(1.0, 1.0).times(growth()));
        let [auto, relative] = [&[Loss::Absolute, Loss::Relative][..], &[Loss::Relative]]
            .map(|losses| charges(&line(0.3, losses), steep()));
        assert!(auto > relative + 1.0, "{auto} {relative}");
    }
}

//! How the contest weighs a model's error against its size. The constants were set on generated plants.

use sr_model::Model;
use sr_model::internal::Term;

use crate::narx::output_error::correlation_rows;
use crate::narx::record::Record;

/// The most by which a linear term must lower the log of the squared error.
const MOST_CHARGE: f64 = 0.15;
/// What limits that the user did not give must lower it by.
const CHARGE_OF_LIMITS: f64 = 0.1;
/// What each step of complexity adds to a term's charge, as a share.
const SURCHARGE: f64 = 0.5;
/// The weight of the held-out error in its geometric mean with the error on the record.
const HELD_OUT_WEIGHT: f64 = 0.6;
/// Beyond the best models, so many smaller ones may go on.
const SMALLER_ONES: usize = 4;

/// A model in the contest.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) model: Model,
    /// Whether its coefficients minimise the error of the run.
    pub(super) is_refined: bool,
    /// The mean squared error of its run on the record, and on rows that were held out.
    pub(super) own: f64,
    pub(super) held_out: f64,
}

impl Entry {
    pub(super) fn new(record: &Record<'_>, model: Model, is_refined: bool) -> Self {
        Self { own: record.mean_square(&model), model, is_refined, held_out: f64::NAN }
    }

    /// The mean squared error by which a finalist is judged.
    pub(super) fn error(&self) -> f64 {
        self.held_out.powf(HELD_OUT_WEIGHT) * self.own.powf(1.0 - HELD_OUT_WEIGHT)
    }
}

pub(super) struct Scoring {
    charge: f64,
    /// Errors below this are rounding.
    floor: f64,
    /// Those that the user gave.
    limits: Option<[f64; 2]>,
}

impl Scoring {
    /// The charge is BIC's, for as many rows as have independent errors in the best run of `entries`.
    pub(super) fn new(
        record: &Record<'_>,
        entries: &[Entry],
        variance: f64,
        limits: Option<[f64; 2]>,
    ) -> Self {
        let best = entries.iter().min_by(|a, b| a.own.total_cmp(&b.own));
        let errors = best.and_then(|best| record.free_errors(std::slice::from_ref(&best.model)));
        let rows = record.len() as f64 / errors.map_or(1.0, |errors| correlation_rows(&errors[0]));
        Self {
            charge: (rows.max(3.0).ln() / rows).min(MOST_CHARGE),
            floor: 1e-18 * variance,
            limits,
        }
    }

    /// A term that is not linear was chosen among more, and does more harm outside the record.
    pub(super) fn charge(&self, term: &Term) -> f64 {
        self.charge * (1.0 + SURCHARGE * f64::from(term.complexity().clamp(1, 3) - 1))
    }

    /// The log of a mean squared error.
    pub(super) fn loss(&self, square: f64) -> f64 {
        square.max(self.floor).ln()
    }

    /// Lower is better.
    pub(super) fn score(&self, square: f64, model: &Model) -> f64 {
        let limits = if model.response.limits == self.limits { 0.0 } else { CHARGE_OF_LIMITS };
        self.loss(square) + model.terms.iter().map(|term| self.charge(term)).sum::<f64>() + limits
    }

    pub(super) fn of_own_run(&self, entry: &Entry) -> f64 {
        self.score(entry.own, &entry.model)
    }

    /// The best `count`, and some that are clearly smaller, in case the large ones only fit the record.
    pub(super) fn best_of(&self, mut entries: Vec<Entry>, count: usize) -> Vec<Entry> {
        entries.sort_by(|a, b| self.of_own_run(a).total_cmp(&self.of_own_run(b)));
        let mut smallest = usize::MAX;
        let is_kept = |(rank, entry): &(usize, Entry)| {
            let is_smaller = 5 * entry.model.size() < smallest.saturating_mul(4);
            smallest = if is_smaller { entry.model.size() } else { smallest };
            *rank < count || (is_smaller && entry.model.size() > 1)
        };
        entries
            .into_iter()
            .enumerate()
            .filter(is_kept)
            .map(|(_, entry)| entry)
            .take(count + SMALLER_ONES)
            .collect()
    }
}

//! The choice among the models of all settings, by their free runs.
//!
//! Every model runs on the record. The best of each setting are refined. The best of those, and of the ones that
//! were not refined, go to the [`trials`].

use sr_core::internal::{Candidates, Devices};
use sr_model::internal::{Term, medians, range_of};
use sr_model::{Model, Result};

use super::scoring::{Entry, Scoring};
use super::trials;
use crate::narx::output_error::OutputError;
use crate::narx::record::Record;
use crate::narx::refinement::{MOST_STEPS, set_limits};

/// The rows of the first runs and refinements, and of the last.
const FIRST_ROWS: usize = 8000;
const LAST_ROWS: usize = 32_000;
const FIRST_STEPS: usize = 8;
/// While the best run leaves over this share of the variance, the next of these shorter runs decide.
const UNFOLLOWED: f64 = 0.5;
const SHORT_RUNS: [usize; 3] = [40, 8, 2];
/// The finalists that are refined, and again those that are not.
const FINALISTS: usize = 6;

/// The share of a finalist's distance from the others that is added to its error.
const DISSENT_WEIGHT: f64 = 0.2;
/// A finalist cannot win by siding with the others if its squared error is so many times the best one's.
const OUTCLASSED: f64 = 30.0;

pub(super) struct Contest<'a> {
    pub(super) record: &'a Record<'a>,
    pub(super) output: &'a str,
    pub(super) inputs: &'a [String],
    pub(super) rules: &'a Candidates,
    /// Those that the user gave.
    pub(super) limits: Option<[f64; 2]>,
    pub(super) must_refine: bool,
    /// The fewest terms to which a model may be pruned.
    pub(super) fewest_terms: usize,
    /// That of the output.
    pub(super) variance: f64,
    pub(super) devices: Devices<'a>,
}

/// The ends of its range at which an output rests, as at a stop or an overflow.
fn resting_ends(values: &[f64]) -> Option<[f64; 2]> {
    let [low, high] = range_of(values);
    let rest = |end: f64| {
        let mut near = Vec::from_iter(
            values.iter().copied().filter(|value| (value - end).abs() < 0.015 * (high - low)),
        );

        // The extreme itself is the end plus noise.
        let (middle, decimals) = (
            medians(&mut near)?[1],
            (4.0 - (high - low).log10().floor()).clamp(0.0, 300.0) as usize,
        );
        format!("{middle:.decimals$}")
            .parse()
            .ok()
            .filter(|_| near.len() as f64 > 0.025 * values.len() as f64)
    };
    let ends = [rest(low).unwrap_or(f64::NEG_INFINITY), rest(high).unwrap_or(f64::INFINITY)];
    ends.iter().any(|end| end.is_finite()).then_some(ends)
}

/// The first of the `entries` that have the same terms and limits.
fn distinct(entries: Vec<Entry>) -> Vec<Entry> {
    let mut kept: Vec<Entry> = Vec::new();
    for entry in entries {
        let Entry { model, .. } = &entry;
        let is_same = |known: &Entry| {
            known.model.terms == model.terms && known.model.response.limits == model.response.limits
        };
        if !kept.iter().any(is_same) {
            kept.push(entry);
        }
    }
    kept
}

impl Contest<'_> {
    fn each<T: Sync, U: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Option<U> + Sync,
    ) -> Result<Vec<U>> {
        let one = |item| (!self.devices.monitor.is_stopped()).then(|| work(item)).flatten();
        let done =
            self.devices.map(items.len(), 1e9, |part| items[part].iter().map(one).collect())?;
        Ok(done.into_iter().flatten().collect())
    }

    fn scoring(&self, record: &Record<'_>, entries: &[Entry]) -> Scoring {
        Scoring::new(record, entries, self.variance, self.limits)
    }

    fn refined(&self, record: &Record<'_>, model: &Model, steps: usize) -> Option<Entry> {
        let models = std::slice::from_ref(model);
        let mut refined = OutputError::new(record, models, &[self.rules]).refined(
            models,
            steps,
            self.devices.monitor,
        )?;
        Some(Entry::new(record, refined.pop()?, true))
    }

    /// `best` without the terms that its free run can spare, the least needed first.
    fn pruned(&self, record: &Record<'_>, mut best: Entry, scoring: &Scoring) -> Entry {
        let rules = [self.rules];
        let problem = OutputError::new(record, std::slice::from_ref(&best.model), &rules);
        while best.model.size() > self.fewest_terms && !self.devices.monitor.is_stopped() {
            let mut removals = problem.removals(&best.model);
            removals.retain(|(loss, term, _)| *loss < 2.0 * scoring.charge(term));
            removals.sort_by(|a, b| {
                (a.0 / scoring.charge(&a.1)).total_cmp(&(b.0 / scoring.charge(&b.1)))
            });
            let spared = |(_, term, model): (f64, Term, Model)| {
                let entry = self.refined(record, &model, 2)?;
                (scoring.loss(entry.own) - scoring.loss(best.own) < scoring.charge(&term))
                    .then_some(entry)
            };
            let Some(smaller) = removals.into_iter().take(3).find_map(spared) else { break };
            best = smaller;
        }
        best
    }

    /// The runs of each setting's models: as they are, and between the ends at which the output rests.
    fn first_runs(&self, record: &Record<'_>, settings: &[Vec<Model>]) -> Result<Vec<Vec<Entry>>> {
        let any = settings.iter().flatten().next().filter(|_| self.limits.is_none());
        let found = any.and_then(|model| resting_ends(&self.record.values(&model.target)));
        let limits = [self.limits].into_iter().chain(found.map(Some));
        let variants = Vec::from_iter(
            limits.flat_map(|limits| settings.iter().map(move |models| (models, limits))),
        );
        self.each(&variants, |&(models, limits)| {
            let run = |mut model: Model| {
                set_limits(&mut model, limits);
                Entry::new(record, model, false)
            };
            Some(models.iter().cloned().map(run).collect())
        })
    }

    /// Of each setting, the model that runs best and the one that the criterion prefers.
    fn qualifiers(&self, runs: &[Vec<Entry>], scoring: &Scoring) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        for runs in runs {
            let finite = || runs.iter().filter(|entry| entry.own < 1e4 * self.variance);
            let picks = [
                finite().min_by(|a, b| scoring.of_own_run(a).total_cmp(&scoring.of_own_run(b))),
                finite().min_by(|a, b| a.model.score().total_cmp(&b.model.score())),
            ];
            entries.extend(picks.into_iter().flatten().cloned());
        }
        distinct(entries)
    }

    /// The `finalists` that do not diverge, the best first.
    fn judged(&self, record: &Record<'_>, finalists: &[Entry]) -> Result<Vec<Entry>> {
        let (scoring, table) =
            (self.scoring(record, finalists), trials::other_inputs(record, self.inputs)?);
        let other = Record { table: &table, ..record.clone() };
        let tried = self.each(finalists, |entry| {
            let mut entry = match entry.is_refined {
                true => {
                    let pruned = self.pruned(
                        record,
                        self.refined(record, &entry.model, MOST_STEPS / 2)?,
                        &scoring,
                    );
                    self.refined(record, &pruned.model, MOST_STEPS / 2)?
                }
                false => Entry::new(record, entry.model.clone(), false),
            };
            entry.held_out = trials::held_out(record, &entry, self.rules, self.devices.monitor);
            let elsewhere =
                other.free_errors(std::slice::from_ref(&entry.model)).and_then(|mut all| all.pop());
            (self.record.mean_square(&entry.model) < 1e2 * self.variance)
                .then_some((entry, elsewhere))
        })?;
        let (entries, elsewhere): (Vec<_>, Vec<_>) = tried.into_iter().unzip();
        let scoring = self.scoring(record, &entries);
        let table = trials::other_start(record, self.output)?;
        let another = Record { table: &table, ..record.clone() };
        let memories =
            Vec::from_iter(entries.iter().map(|entry| trials::memory(record, &another, entry)));
        let both = trials::dissent(&elsewhere, record.len())
            .into_iter()
            .zip(trials::dissent(&memories, 1));
        let dissent =
            Vec::from_iter(both.map(|(under_inputs, from_start)| under_inputs + from_start));
        let alone = |entry: &Entry| scoring.score(entry.error(), &entry.model);
        let bounded = entries.iter().zip(&dissent).filter(|(_, dissent)| dissent.is_finite());
        let worst =
            bounded.map(|(entry, _)| alone(entry)).fold(f64::INFINITY, f64::min) + OUTCLASSED.ln();
        let scored = |(entry, dissent): (Entry, f64)| {
            let square = entry.error() + DISSENT_WEIGHT * dissent.min(1e3 * self.variance);
            (alone(&entry) > worst, scoring.score(square, &entry.model), entry)
        };
        let mut ranked = Vec::from_iter(entries.into_iter().zip(dissent).map(scored));
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut ranked = Vec::from_iter(ranked.into_iter().map(|(_, _, entry)| entry));
        if let Some(place) = trials::sufficient(record, &ranked) {
            ranked[..=place].rotate_right(1);
        }
        Ok(distinct(ranked))
    }

    /// The finalists, the best first. If all diverge or time runs out, it is the best of the first runs alone.
    pub(super) fn run(&self, settings: &[Vec<Model>]) -> Result<Vec<Entry>> {
        let [mut first, mut last] = [FIRST_ROWS, LAST_ROWS].map(|rows| self.record.part(0..rows));
        let mut runs = self.first_runs(&first, settings)?;
        let unexplained = |runs: &[Vec<Entry>]| {
            runs.iter().flatten().map(|entry| entry.own).fold(f64::INFINITY, f64::min)
                / self.variance
        };
        // No run can follow chaos, or a plant that noise drives, and the mean would win.
        for rows in SHORT_RUNS {
            if unexplained(&runs) > UNFOLLOWED && !self.devices.monitor.is_stopped() {
                [first, last] =
                    [FIRST_ROWS, LAST_ROWS].map(|all| self.record.part(0..all).in_pieces(rows));
                runs = self.first_runs(&first, settings)?;
            }
        }
        let entries = self.qualifiers(&runs, &self.scoring(&first, &runs.concat()));
        let refined =
            self.each(&entries, |entry| self.refined(&first, &entry.model, FIRST_STEPS))?;
        let scoring = self.scoring(&first, &refined);
        let mut finalists = scoring.best_of(refined, FINALISTS);
        if !self.must_refine || finalists.is_empty() {
            finalists.extend(scoring.best_of(entries, FINALISTS));
        }
        let judged = self.judged(&last, &finalists)?;
        Ok(match judged.is_empty() {
            true => scoring.best_of(runs.concat(), 1).into_iter().take(1).collect(),
            false => judged,
        })
    }
}

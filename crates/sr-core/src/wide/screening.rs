//! Gathering the few candidates of a wide library on which a strategy then runs.

use std::collections::BTreeSet;

use sr_model::internal::size_penalty;
use sr_model::{ErrorKind, Result};

use super::moves::Moves;
use crate::backend::Backend;
use crate::candidates::rank;
use crate::judge::Fit;
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};
use crate::strategy::{Outcome, is_close_enough, join_independent, select, stopped_too_early};

/// About how many candidates `auto` gathers on its forward steps, for exact search among them.
const SCREENED: usize = 48;
/// The most times that `auto` goes back to the whole library.
const MOST_ROUNDS: usize = 8;

/// Scores that differ by less are equal but for rounding.
const SCORE_MARGIN: f64 = 1e-3;

pub(super) struct Screening<'a> {
    moves: Moves<'a>,
    /// Positions in the library.
    gathered: BTreeSet<u32>,
    /// The forward steps, or rounds, that were finished.
    steps: usize,
    interrupted: bool,
}

/// How many of the best additions a step gathers.
pub(super) fn gathered_per_step(settings: &Settings) -> usize {
    match settings.strategy {
        Strategy::Aols => settings.aols_picks,
        Strategy::Auto => settings.top.max(SCREENED.div_ceil(settings.max_terms)),
        _ => settings.top,
    }
}

impl<'a> Screening<'a> {
    /// The problem of the gathered candidates, and what the strategy found in it.
    pub(super) fn run(moves: Moves<'a>, backend: &dyn Backend) -> Result<(Problem, Outcome)> {
        let mut screening = Self { moves, gathered: BTreeSet::new(), steps: 0, interrupted: false };
        screening.unless_stopped(Self::step_forward)?;
        let mut settings = screening.moves.reader.settings.clone();
        if screening.interrupted {
            // Larger models of what was gathered are not those that the steps would have found.
            settings.max_terms = screening.forced() + screening.steps;
            if settings.max_terms < settings.min_terms {
                return Err(stopped_too_early(&settings, screening.moves.reader.monitor));
            }
        } else {
            screening.fill_up();
        }
        let settings = &settings;
        let mut found = screening.select(settings, backend)?;
        let mut tried = Vec::new();
        for _ in 0..if settings.strategy == Strategy::Auto { MOST_ROUNDS } else { 0 } {
            let before = screening.gathered.len();
            for subset in contenders(&found, settings) {
                if !screening.interrupted && !tried.contains(&subset) {
                    screening.unless_stopped(|screening| screening.look_around(&subset))?;
                    tried.push(subset);
                }
            }
            if screening.gathered.len() == before || screening.interrupted {
                break;
            }
            screening.unless_stopped(|screening| {
                let next = screening.select(settings, backend)?;
                screening.interrupted = next.1.interrupted;
                // A search that was cut short, or ran out of budget, can miss what the last found.
                if favourite(&next, settings).1 <= favourite(&found, settings).1 + SCORE_MARGIN {
                    found = next;
                }
                Ok(())
            })?;
        }
        found.1.tally.scored += screening.moves.scored;
        found.1.interrupted |= screening.interrupted;
        Ok(found)
    }

    /// A stop ends `work` early. It is an error only while nothing has been gathered.
    fn unless_stopped(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match work(self) {
            Err(stop) if stop.kind() == ErrorKind::Cancelled && !self.gathered.is_empty() => {
                self.interrupted = true;
                Ok(())
            }
            result => result,
        }
    }

    fn forced(&self) -> usize {
        self.moves.reader.forced()
    }

    /// Takes the steps that the strategy will take again among the gathered candidates.
    fn step_forward(&mut self) -> Result<()> {
        let reader = self.moves.reader;
        let (settings, rows) = (reader.settings, reader.data.rows);
        let steps = settings.max_terms.min(rows - 1).saturating_sub(self.forced());
        let mut chosen = Vec::new();
        for step in 0..steps {
            let base = self.moves.base(&chosen)?;
            let size = self.forced() + chosen.len();
            let is_done = match settings.strategy {
                Strategy::Aols => step > 0 && is_close_enough(&base.problem, &base.fit, settings),
                _ => size >= settings.min_terms && base.fit.is_exact(&base.problem),
            };
            if is_done {
                break;
            }
            if step > 0 && reader.monitor.is_stopped() {
                self.interrupted = true;
                break;
            }
            reader.monitor.expect("moments", None, rows as f64, (rows * (steps - step - 1)) as f64);
            let best = self.moves.additions(&chosen, &base, gathered_per_step(settings))?;
            self.gathered.extend(&best);
            self.steps += 1;
            match best[..] {
                [] => break,
                [_, _, ..] if settings.strategy == Strategy::Aols => {
                    chosen = self.joined(&chosen, &best)?;
                }
                [first, ..] => chosen.push(first),
            }
        }
        Ok(())
    }

    fn joined(&self, chosen: &[u32], picks: &[u32]) -> Result<Vec<u32>> {
        let positions = [chosen, picks].concat();
        let own: Vec<u32> = (0..positions.len() as u32).collect();
        let mut joined = own[..chosen.len()].to_vec();
        let problem = Problem { rules: None, ..self.moves.reader.problem(&positions)? };
        join_independent(&problem, &mut joined, &own[chosen.len()..]);
        Ok(joined.into_iter().map(|own| positions[own as usize]).collect())
    }

    /// Steps end early where nothing helps any more. All additions tie then, and ties go to the
    /// simplest.
    fn fill_up(&mut self) {
        let (data, wanted) = (self.moves.reader.data, self.moves.reader.settings.max_terms);
        if self.gathered.len() + self.forced() < wanted || self.gathered.is_empty() {
            let mut simplest = self.moves.free.clone();
            simplest.sort_by_cached_key(|&position| rank(data, position as usize));
            self.gathered.extend(simplest.into_iter().take(2 * wanted));
        }
    }

    /// Gathers the best swaps in `subset`, and the best additions to it.
    fn look_around(&mut self, subset: &[u32]) -> Result<()> {
        let Moves { reader, bounds, .. } = &self.moves;
        let (settings, subset) = (reader.settings, bounds.cheapest_order(subset));
        let base = self.moves.base(&subset)?;
        if self.forced() + subset.len() < settings.max_terms.min(reader.data.rows - 1) {
            self.gathered.extend(self.moves.additions(&subset, &base, settings.top + 1)?);
        }
        self.gathered.extend(self.moves.replacements(&subset, &base)?);
        Ok(())
    }

    fn select(&self, settings: &Settings, backend: &dyn Backend) -> Result<(Problem, Outcome)> {
        let reader = self.moves.reader;
        let mut positions = self.gathered.clone();
        if let Some(rules) = &self.moves.rules {
            positions.extend(reader.data.ruled_positions().into_iter().map(|own| own as u32));
            let needed = positions.iter().filter_map(|&own| rules.completed(vec![own])).flatten();
            positions = needed.filter(|own| self.moves.free.binary_search(own).is_ok()).collect();
        }
        let positions: Vec<u32> = positions.into_iter().collect();
        let candidates = self.moves.free.len() + self.forced();
        let problem = Problem { candidates, ..reader.problem(&positions)? };
        let outcome = select(&problem, settings, backend, reader.monitor)?;
        Ok((problem, outcome))
    }
}

/// The best fit of each size.
fn leaders(outcome: &Outcome) -> impl Iterator<Item = &Fit> {
    outcome.fits.chunk_by(|a, b| a.0.subset.len() == b.0.subset.len()).map(|fits| &fits[0].0)
}

/// The size that the criterion favours, and its score. Exact fits come first, by their size.
fn favourite((problem, outcome): &(Problem, Outcome), settings: &Settings) -> (usize, f64) {
    let scored = |fit: &Fit| {
        let (size, rows) = (problem.forced().len() + fit.subset.len(), problem.rows);
        let penalty = size_penalty(settings.criterion, (size, 0), rows, problem.candidates);
        let inexact = 2.0 * rows as f64 * fit.residual.ln() + penalty;
        (fit.subset.len(), if fit.is_exact(problem) { -1e30 / size as f64 } else { inexact })
    };
    leaders(outcome).map(scored).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// The positions of the best subsets of the favourite size and of the sizes next to it.
fn contenders(found: &(Problem, Outcome), settings: &Settings) -> Vec<Vec<u32>> {
    let ((problem, outcome), size) = (found, favourite(found, settings).0);
    let near = leaders(outcome).filter(|fit| fit.subset.len().abs_diff(size) <= 1);
    near.map(|fit| fit.subset.iter().map(|&own| problem.position(own) as u32).collect()).collect()
}

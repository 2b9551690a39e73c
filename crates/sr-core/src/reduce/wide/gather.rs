//! Gathering the few candidates of a wide library on which a strategy then runs.

use std::collections::BTreeSet;

use sr_model::internal::{cancelled_reading, size_penalty};
use sr_model::{ErrorKind, Result};

use super::base::Base;
use super::moves::Moves;
use crate::backend::Devices;
use crate::problem::{Fit, Problem, rank};
use crate::select::{
    Approach, GreedySteps, Outcome, Rounds, Standing, SubsetFit, select, stopped_too_early,
};
use crate::settings::Settings;

/// About how many candidates `auto` gathers on its forward steps, for exact search among them.
const SCREENED: usize = 48;
/// The most times that `auto` goes back to the whole library.
const MOST_ROUNDS: usize = 8;

/// Scores that differ by less are equal but for rounding.
const SCORE_MARGIN: f64 = 1e-3;

pub(super) struct Gathering<'a> {
    moves: Moves<'a>,
    /// Positions in the library.
    gathered: BTreeSet<u32>,
    /// The forward steps, or rounds, that were finished.
    steps: usize,
    interrupted: bool,
    /// The fit that the next step starts from, and its subset.
    base: Option<(Vec<u32>, Base)>,
}

/// How many of the best additions a step gathers.
pub(crate) fn gathered_per_step(settings: &Settings) -> usize {
    match settings.strategy.definition().approach {
        Approach::Rounds => settings.aols_picks,
        Approach::Budgeted => settings.top.max(SCREENED.div_ceil(settings.max_terms)),
        Approach::Stepwise | Approach::WholeGram | Approach::Shrinking | Approach::Full => {
            settings.top
        }
    }
}

/// Each step gathers more candidates than it adds.
impl GreedySteps for Gathering<'_> {
    fn best_additions(&mut self, chosen: &[u32], count: usize) -> Result<Vec<u32>> {
        let reader = self.moves.reader;
        if !chosen.is_empty() && reader.monitor.is_stopped() {
            return Err(cancelled_reading());
        }
        let (rows, later) = (reader.row_count() as f64, self.most_steps() - self.steps - 1);
        reader.monitor.expect("moments", None, rows, rows * later as f64);
        let base = match self.base.take().filter(|(subset, _)| subset == chosen) {
            Some((_, base)) => base,
            None => self.moves.base(chosen)?,
        };
        let mut best = self.moves.additions(chosen, &base, gathered_per_step(reader.settings))?;
        self.gathered.extend(&best);
        self.steps += 1;
        best.truncate(count);
        Ok(best)
    }

    /// Rules are left to the strategy, and coefficients are of no use here.
    fn fit(&mut self, subset: &[u32]) -> Result<Option<SubsetFit>> {
        let (_, base @ Base { problem, fit, .. }) =
            &*self.base.insert((subset.to_vec(), self.moves.base(subset)?));
        Ok((base.size() < problem.rows && base.is_independent()).then(|| SubsetFit {
            by_coefficient: Vec::new(),
            residual: problem.in_target_units(fit.residual * fit.residual).sqrt(),
            is_exact: fit.is_exact(problem),
            is_admissible: true,
            wrong_sign: None,
        }))
    }
}

impl<'a> Gathering<'a> {
    /// The problem of the gathered candidates, and what the strategy found in it.
    pub(super) fn run(moves: Moves<'a>, devices: Devices<'_>) -> Result<(Problem, Outcome)> {
        let mut gathering =
            Self { moves, gathered: BTreeSet::new(), steps: 0, interrupted: false, base: None };
        gathering.unless_stopped(Self::step_forward)?;
        let mut settings = gathering.moves.reader.settings.clone();
        if gathering.interrupted {
            // Larger models of what was gathered are not those that the steps would have found.
            settings.max_terms = gathering.forced() + gathering.steps;
            if settings.max_terms < settings.min_terms {
                return Err(stopped_too_early(&settings, gathering.moves.reader.monitor));
            }
        } else {
            gathering.fill_up();
        }
        let settings = &settings;
        let mut found = gathering.select(settings, devices)?;
        let mut tried = Vec::new();
        let swaps = settings.strategy.definition().approach == Approach::Budgeted;
        for _ in 0..if swaps { MOST_ROUNDS } else { 0 } {
            let before = gathering.gathered.len();
            for subset in contenders(&found, settings) {
                if !gathering.interrupted && !tried.contains(&subset) {
                    gathering.unless_stopped(|gathering| gathering.look_around(&subset))?;
                    tried.push(subset);
                }
            }
            if gathering.gathered.len() == before || gathering.interrupted {
                break;
            }
            gathering.unless_stopped(|gathering| {
                let next = gathering.select(settings, devices)?;
                gathering.interrupted = next.1.course.interrupted;
                // A search that was cut short, or ran out of budget, can miss what the last found.
                if favourite(&next, settings, 0.0).1 <= favourite(&found, settings, SCORE_MARGIN).1
                {
                    found = next;
                }
                Ok(())
            })?;
        }
        found.1.course.tally.scored += gathering.moves.scored;
        found.1.course.interrupted |= gathering.interrupted;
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

    fn most_steps(&self) -> usize {
        let reader = self.moves.reader;
        reader.settings.max_terms.min(reader.row_count() - 1).saturating_sub(self.forced())
    }

    /// Takes the steps that the strategy will take again among the gathered candidates.
    fn step_forward(&mut self) -> Result<()> {
        let settings = self.moves.reader.settings;
        let rounds = Rounds::new(
            settings,
            settings.strategy.definition().approach,
            self.forced(),
            self.most_steps(),
        );
        // The forced terms may leave nothing to explain.
        if self.fit(&[])?.is_some_and(|fit| rounds.ends_at(&fit, 0)) {
            return Ok(());
        }
        rounds.run(self).map(drop)
    }

    /// Steps end early where nothing helps any more. All additions tie then, and ties go to the
    /// simplest.
    fn fill_up(&mut self) {
        let (candidates, wanted) =
            (self.moves.reader.candidates, self.moves.reader.settings.max_terms);
        if self.gathered.len() + self.forced() < wanted || self.gathered.is_empty() {
            let mut simplest = self.moves.free.clone();
            simplest.sort_by_cached_key(|&position| rank(candidates, position as usize));
            self.gathered.extend(simplest.into_iter().take(2 * wanted));
        }
    }

    /// Gathers the best swaps in `subset`, and the best additions to it.
    fn look_around(&mut self, subset: &[u32]) -> Result<()> {
        let Moves { reader, bounds, .. } = &self.moves;
        let (settings, subset) = (reader.settings, bounds.cheapest_order(subset));
        let base = self.moves.base(&subset)?;
        if self.forced() + subset.len() < settings.max_terms.min(reader.row_count() - 1) {
            self.gathered.extend(self.moves.additions(&subset, &base, settings.top + 1)?);
        }
        self.gathered.extend(self.moves.replacements(&subset, &base)?);
        Ok(())
    }

    fn select(&self, settings: &Settings, devices: Devices<'_>) -> Result<(Problem, Outcome)> {
        let reader = self.moves.reader;
        let mut positions = self.gathered.clone();
        if let Some(rules) = &self.moves.rules {
            positions.extend(reader.candidates.ruled_positions().into_iter().map(|own| own as u32));
            let needed = positions.iter().filter_map(|&own| rules.completed(vec![own])).flatten();
            positions = needed.filter(|own| self.moves.free.binary_search(own).is_ok()).collect();
        }
        let positions: Vec<u32> = positions.into_iter().collect();
        let candidates = self.moves.free.len() + self.forced();
        let problem = reader.problem(&positions)?.narrowed_from(candidates);
        let outcome = select(&problem, settings, devices)?;
        Ok((problem, outcome))
    }
}

/// The best fit of each size.
fn best_fits(outcome: &Outcome) -> impl Iterator<Item = &Fit> {
    outcome.fits.chunk_by(|a, b| a.0.subset.len() == b.0.subset.len()).map(|fits| &fits[0].0)
}

/// The size that the criterion favours, and its standing with a `margin` on the score.
fn favourite(
    (problem, outcome): &(Problem, Outcome),
    settings: &Settings,
    margin: f64,
) -> (usize, Standing) {
    let standing = |fit: &Fit| {
        let (size, rows) = (problem.forced().len() + fit.subset.len(), problem.rows);
        let penalty = size_penalty(settings.criterion, (size, 0), rows, problem.candidates);
        let score = 2.0 * rows as f64 * fit.residual.ln() + penalty + margin;
        (fit.subset.len(), Standing::new(size, score, fit.is_exact(problem)))
    };
    Standing::favourite(best_fits(outcome).map(standing))
        .unwrap_or((0, Standing::Scored(f64::INFINITY)))
}

/// The positions of the best subsets of the favourite size and of the sizes next to it.
fn contenders(found: &(Problem, Outcome), settings: &Settings) -> Vec<Vec<u32>> {
    let ((problem, outcome), size) = (found, favourite(found, settings, 0.0).0);
    let near = best_fits(outcome).filter(|fit| fit.subset.len().abs_diff(size) <= 1);
    near.map(|fit| fit.subset.iter().map(|&own| problem.position(own) as u32).collect()).collect()
}

//! Gathering the few candidates of a wide library on which a strategy then runs.

use std::collections::BTreeSet;

use sr_model::internal::size_penalty;
use sr_model::{ErrorKind, Result};

use super::base::Base;
use super::moves::Moves;
use super::reader::Reader;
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
    /// The fit that the next step starts from.
    base: Option<Base>,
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
        if !chosen.is_empty() && reader.devices.monitor.is_stopped() {
            return Err(reader.devices.monitor.stop_error());
        }
        let (rows, later) = (reader.row_count() as f64, self.most_steps() - self.steps - 1);
        reader.devices.monitor.expect("moments", None, rows, rows * later as f64);
        let known = self.base.take().filter(|base| base.chosen == chosen);
        let base = known.map_or_else(|| self.moves.base(chosen), Ok)?;
        let mut best = self.moves.additions(&base, gathered_per_step(reader.settings))?;
        self.gathered.extend(&best);
        self.steps += 1;
        best.truncate(count);
        Ok(best)
    }

    /// Rules are left to the strategy, and coefficients are of no use here.
    fn fit(&mut self, subset: &[u32]) -> Result<Option<SubsetFit>> {
        let base @ Base { problem, fit, judge, .. } = &*self.base.insert(self.moves.base(subset)?);
        Ok((base.size() < problem.rows && judge.dependent.is_empty()).then(|| SubsetFit {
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
    pub(super) fn run(moves: Moves<'a>) -> Result<(Problem, Outcome)> {
        let reader = moves.reader;
        let mut gathering =
            Self { moves, gathered: BTreeSet::new(), steps: 0, interrupted: false, base: None };
        gathering.unless_stopped(Self::step_forward)?;
        let mut settings = reader.settings.clone();
        if gathering.interrupted {
            // Larger models of what was gathered are not those that the steps would have found.
            settings.max_terms = reader.forced() + gathering.steps;
            if settings.max_terms < settings.min_terms {
                return Err(stopped_too_early(&settings, reader.devices.monitor));
            }
        } else {
            gathering.fill_up();
        }
        let settings = &settings;
        let (mut problem, mut outcome) = gathering.select(settings)?;
        let mut tried = Vec::new();
        let swaps = settings.strategy.definition().approach == Approach::Budgeted;
        for _ in 0..if swaps { MOST_ROUNDS } else { 0 } {
            let before = gathering.gathered.len();
            for subset in contenders(&problem, &outcome, settings) {
                if !gathering.interrupted && !tried.contains(&subset) {
                    gathering.unless_stopped(|gathering| gathering.look_around(&subset))?;
                    tried.push(subset);
                }
            }
            if gathering.gathered.len() == before || gathering.interrupted {
                break;
            }
            gathering.unless_stopped(|gathering| {
                let (next_problem, next) = gathering.select(settings)?;
                gathering.interrupted = next.course.interrupted;
                // A search that was cut short, or ran out of budget, can miss what the last found.
                let (_, last) = favourite(&problem, &outcome, settings, SCORE_MARGIN);
                if favourite(&next_problem, &next, settings, 0.0).1 <= last {
                    (problem, outcome) = (next_problem, next);
                }
                Ok(())
            })?;
        }
        outcome.course.tally.scored += gathering.moves.scored;
        outcome.course.interrupted |= gathering.interrupted;
        Ok((problem, outcome))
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

    fn most_steps(&self) -> usize {
        let reader = self.moves.reader;
        reader.settings.max_terms.min(reader.row_count() - 1).saturating_sub(reader.forced())
    }

    /// Takes the steps that the strategy will take again among the gathered candidates.
    fn step_forward(&mut self) -> Result<()> {
        let reader @ Reader { settings, .. } = self.moves.reader;
        let approach = settings.strategy.definition().approach;
        let rounds = Rounds::new(settings, approach, reader.forced(), self.most_steps());
        // The forced terms may leave nothing to explain.
        if self.fit(&[])?.is_some_and(|fit| rounds.ends_at(&fit, 0)) {
            return Ok(());
        }
        rounds.run(self).map(drop)
    }

    /// Steps end early where nothing helps any more. All additions tie then, and ties go to the
    /// simplest.
    fn fill_up(&mut self) {
        let reader = self.moves.reader;
        let (candidates, wanted) = (reader.candidates, reader.settings.max_terms);
        if self.gathered.len() + reader.forced() < wanted || self.gathered.is_empty() {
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
        if reader.forced() + subset.len() < settings.max_terms.min(reader.row_count() - 1) {
            self.gathered.extend(self.moves.additions(&base, settings.top + 1)?);
        }
        self.gathered.extend(self.moves.replacements(&base)?);
        Ok(())
    }

    fn select(&self, settings: &Settings) -> Result<(Problem, Outcome)> {
        let reader = self.moves.reader;
        let mut positions = self.gathered.clone();
        if let Some(rules) = &self.moves.rules {
            positions.extend(reader.candidates.ruled_positions().into_iter().map(|at| at as u32));
            let needed = positions.iter().filter_map(|&at| rules.completed(vec![at])).flatten();
            positions = needed.filter(|at| self.moves.free.binary_search(at).is_ok()).collect();
        }
        let positions: Vec<u32> = positions.into_iter().collect();
        let candidates = self.moves.free.len() + reader.forced();
        let problem = reader.problem(&positions)?.narrowed_from(candidates);
        let outcome = select(&problem, settings, reader.devices)?;
        Ok((problem, outcome))
    }
}

/// The best fit of each size.
fn best_fits(outcome: &Outcome) -> impl Iterator<Item = &Fit> {
    outcome.fits.chunk_by(|(a, _), (b, _)| a.subset.len() == b.subset.len()).map(|fits| &fits[0].0)
}

/// The size that the criterion favours, and its standing with a `margin` on the score.
fn favourite(
    problem: &Problem,
    outcome: &Outcome,
    settings: &Settings,
    margin: f64,
) -> (usize, Standing) {
    let standing = |fit: &Fit| {
        let (size, rows) = (problem.forced().len() + fit.subset.len(), problem.rows);
        let penalty = size_penalty(settings.criterion, size, 0, rows, problem.candidates);
        let score = 2.0 * rows as f64 * fit.residual.ln() + penalty + margin;
        (fit.subset.len(), Standing::new(size, score, fit.is_exact(problem)))
    };
    Standing::favourite(best_fits(outcome).map(standing))
        .unwrap_or((0, Standing::Scored(f64::INFINITY)))
}

/// The positions of the best subsets of the favourite size and of the sizes next to it.
fn contenders(problem: &Problem, outcome: &Outcome, settings: &Settings) -> Vec<Vec<u32>> {
    let (size, _) = favourite(problem, outcome, settings, 0.0);
    let near = best_fits(outcome).filter(|fit| fit.subset.len().abs_diff(size) <= 1);
    near.map(|fit| fit.subset.iter().map(|&at| problem.position(at) as u32).collect()).collect()
}

//! Greedy rounds, which `aols` takes on any problem and the gathering takes on a wide library.

use sr_model::Result;

use super::evaluator::{GreedySteps, SubsetFit};
use super::selection::Approach;
use crate::settings::Settings;

/// How greedy rounds go, and when they end.
pub(crate) struct Rounds {
    most: usize,
    /// The candidates that one adds.
    picks: usize,
    /// They never end short of this size.
    smallest: usize,
    /// A residual, in the target's units, at which they end.
    threshold: f64,
}

impl Rounds {
    /// At `most` so many rounds of a strategy with this `approach`, beside `forced` terms.
    pub(crate) fn new(settings: &Settings, approach: Approach, forced: usize, most: usize) -> Self {
        let (picks, threshold) = match approach {
            Approach::Rounds => (settings.aols_picks, settings.aols_threshold),
            _ => (1, 0.0),
        };
        Self { most, picks, smallest: settings.min_terms.saturating_sub(forced), threshold }
    }

    /// Whether no round follows the `fit` of `size` candidates.
    pub(crate) fn ends_at(&self, fit: &SubsetFit, size: usize) -> bool {
        size >= self.smallest && (fit.is_exact || fit.residual <= self.threshold)
    }

    /// The fit after each round. A round adds those of the best additions that keep it admissible.
    pub(crate) fn run(&self, steps: &mut dyn GreedySteps) -> Result<Vec<SubsetFit>> {
        let (mut chosen, mut rounds) = (Vec::new(), Vec::new());
        while rounds.len() < self.most
            && rounds.last().is_none_or(|fit| !self.ends_at(fit, chosen.len()))
        {
            let mut joined = None;
            for pick in steps.best_additions(&chosen, self.picks)? {
                chosen.push(pick);
                match steps.fit(&chosen)?.filter(|fit| fit.is_admissible) {
                    Some(fit) => joined = Some(fit),
                    None => drop(chosen.pop()),
                }
            }
            let Some(fit) = joined else { break };
            rounds.push(fit);
        }
        Ok(rounds)
    }
}

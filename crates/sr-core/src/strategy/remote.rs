//! The whole search of a fold or a bootstrap sample as a task for another process.

use serde::{Deserialize, Serialize};
use sr_model::{ErrorKind, Result};

use super::{Outcome, select};
use crate::backend::Backend;
use crate::judge::Judge;
use crate::monitor::Monitor;
use crate::problem::Problem;
use crate::settings::Settings;
use crate::workers::{Task, Workers, contradiction, foreign_answer};

/// The problem holds the rest of the settings.
#[derive(Serialize, Deserialize)]
pub(crate) struct SelectionTask<P> {
    problem: P,
    strategy: String,
    criterion: String,
    sizes: (usize, usize),
    top: usize,
    aols: (usize, f64),
    pruning: bool,
    proves_every_size: bool,
}

/// A search that has no outcome is repeated by its sender, which then has the error itself.
type Answer = Option<Outcome>;

/// What a worker selects. The judge here fits each subset again.
pub(super) fn send(
    problem: &Problem,
    settings: &Settings,
    workers: &Workers,
    monitor: &Monitor,
) -> Result<Answer> {
    let task = SelectionTask {
        problem,
        strategy: settings.strategy.to_string(),
        criterion: settings.criterion.to_string(),
        sizes: (settings.min_terms, settings.max_terms),
        top: settings.top,
        aols: (settings.aols_picks, settings.aols_threshold),
        pruning: settings.pruning,
        proves_every_size: settings.proves_every_size,
    };
    let Some(mut outcome): Answer = workers.ask(&Task::Selection(task), monitor)? else {
        return Ok(None);
    };
    let mut judge = Judge::default();
    for (fit, _) in &mut outcome.fits {
        let own = problem.has(&fit.subset).then(|| judge.fit(problem, &fit.subset)).flatten();
        *fit = own.and_then(|own| judge.admitted(problem, own)).ok_or_else(foreign_answer)?;
    }
    let is_sound = problem.has(&outcome.left_out) && problem.has(&outcome.path);
    is_sound.then_some(Some(outcome)).ok_or_else(foreign_answer)
}

impl SelectionTask<Problem> {
    pub(crate) fn serve(self, (backend, monitor): (&dyn Backend, &Monitor)) -> Result<Answer> {
        let settings = Settings {
            strategy: self.strategy.parse()?,
            criterion: self.criterion.parse()?,
            min_terms: self.sizes.0,
            max_terms: self.sizes.1,
            top: self.top,
            aols_picks: self.aols.0,
            aols_threshold: self.aols.1,
            pruning: self.pruning,
            proves_every_size: self.proves_every_size,
            ..Settings::default()
        };
        if !self.problem.is_sound() {
            return Err(contradiction());
        }
        match select(&self.problem, &settings, backend, monitor) {
            Err(fault) if fault.kind() == ErrorKind::Device => Err(fault),
            selected => Ok(selected.ok()),
        }
    }
}

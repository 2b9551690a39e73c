//! Selection among plain candidates, here or as a task for another process.

use sr_model::{ErrorKind, Result};

use super::linear::{Resident, select_here};
use super::outcome::Outcome;
use super::selection::Approach;
use crate::backend::Devices;
use crate::problem::{Judge, Problem};
use crate::run::{
    Monitor, TaskKind, Workers, answer_task, contradiction, foreign_answer, warn_of_worker,
};
use crate::settings::Settings;

/// Runs the strategy that `settings` name. That of a fold or a bootstrap sample goes to a worker
/// whole, if there are any.
pub(crate) fn select(
    problem: &Problem,
    settings: &Settings,
    devices: Devices<'_>,
) -> Result<Outcome> {
    let Devices { backend, monitor, .. } = devices;
    let is_sent =
        monitor.is_repetition() && settings.strategy.definition().approach != Approach::Full;
    if let Some(workers) = backend.workers().filter(|_| is_sent && !monitor.is_stopped()) {
        match send(problem, settings, workers, monitor) {
            Ok(Some(outcome)) => return Ok(outcome),
            Ok(None) => {}
            Err(fault) => warn_of_worker(&fault, monitor),
        }
    }
    select_here(problem, settings, &Resident::default(), devices)
}

/// What a worker selects. The judge here fits each subset again. A search that has no outcome is
/// repeated by its sender, which then has the error itself.
fn send(
    problem: &Problem,
    settings: &Settings,
    workers: &Workers,
    monitor: &Monitor,
) -> Result<Option<Outcome>> {
    let answer: Option<Outcome> =
        workers.ask(TaskKind::Selection, &(problem, settings), monitor)?;
    let Some(mut outcome) = answer else { return Ok(None) };
    let mut judge = Judge::default();
    for (fit, _) in &mut outcome.fits {
        let refit = problem.has(&fit.subset).then(|| judge.fit_admissible(problem, &fit.subset));
        *fit = refit.flatten().ok_or_else(foreign_answer)?;
    }
    let is_sound = problem.has(&outcome.course.left_out) && problem.has(&outcome.course.path);
    is_sound.then_some(Some(outcome)).ok_or_else(foreign_answer)
}

/// Does a selection that another process has sent, and returns the answer.
pub(crate) fn serve_selection(bytes: &[u8], devices: Devices<'_>) -> Result<Vec<u8>> {
    answer_task(bytes, |(problem, settings): (Problem, Settings), monitor| {
        if !problem.is_sound() || settings.check_ranges().is_err() {
            return Err(contradiction());
        }
        match select(&problem, &settings, Devices { monitor, ..devices }) {
            Err(fault) if fault.kind() == ErrorKind::Device => Err(fault),
            selected => Ok(selected.ok()),
        }
    })
}

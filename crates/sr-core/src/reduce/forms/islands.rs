//! Runs the islands of a discovery, on the devices here or on workers.

use std::sync::{Arc, Mutex};

use sr_forms::internal::{Archipelago, Discovery, Executor, Expression, Forms, Front, Program};
use sr_model::Result;
use sr_model::internal::{Term, significant, written_summands};

use crate::backend::{Devices, FormFitter};
use crate::run::{
    Tally, TaskKind, answer_task, contradiction, foreign_answer, lock, warn_of_worker,
};
use crate::settings::Settings;

/// The most archipelagos that search side by side.
const WAVE: f64 = 8.0;
/// Beyond so many waves, each archipelago gets more effort.
const MOST_WAVES: f64 = 8.0;
/// The share of the first search's effort that one without stray rows gets.
const WITHOUT_STRAYS: f64 = 0.3;

struct OnDevices<'a> {
    devices: Devices<'a>,
    fitter: Box<dyn FormFitter>,
}

impl Executor for OnDevices<'_> {
    fn spread(&self, count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()> {
        self.devices.host.spread(count, work)
    }

    fn fit(&self, programs: &mut [Program]) -> Result<()> {
        if programs.is_empty() { Ok(()) } else { self.fitter.fit(programs, self.devices.monitor) }
    }
}

/// What the columns hold, and names for the constants.
type Labels<'a> = (&'a [Term], &'a [Arc<str>]);

/// The work of all archipelagos of one discovery.
pub(super) struct Voyage<'a> {
    devices: Devices<'a>,
    /// With them, progress shows the best law so far.
    labels: Option<Labels<'a>>,
    pub(super) tally: Tally,
}

/// The right side of the best law so far, with three digits.
fn written_leader(discovery: &Discovery, (columns, names): Labels<'_>) -> Option<String> {
    let Expression { terms, coefficients, fixed, .. } =
        discovery.leader()?.expression(columns, names);
    let rounded = |value: f64| significant(value, 3).parse().unwrap_or(value);
    let summands: Vec<String> = written_summands(&terms, &coefficients, |at| fixed[at], rounded)
        .iter()
        .map(|(is_negative, product)| format!("{} {product}", if *is_negative { '-' } else { '+' }))
        .collect();
    Some(summands.join(" ").trim_start_matches("+ ").to_owned())
}

impl<'a> Voyage<'a> {
    pub(super) fn new(devices: Devices<'a>, labels: Option<Labels<'a>>) -> Self {
        Self { devices, labels, tally: Tally::default() }
    }

    /// Searches until this `share` of the budget is spent, or the fit is stopped.
    pub(super) fn sail(&mut self, discovery: &mut Discovery, share: f64) -> Result<()> {
        let (host, mut outcome) = (self.devices.host, Ok(()));
        host.enter(&mut || outcome = self.take_steps(discovery, share))?;
        outcome
    }

    fn take_steps(&mut self, discovery: &mut Discovery, share: f64) -> Result<()> {
        let devices @ Devices { monitor, .. } = self.devices;
        let executor =
            OnDevices { devices, fitter: devices.backend.form_fitter(discovery.samples())? };
        loop {
            let ([work, budget], forms) = (discovery.progress(), discovery.forms());
            if work >= budget * if discovery.is_exact() { 1.0 } else { share }
                || monitor.is_stopped()
            {
                return Ok(());
            }
            monitor.expect("forms", None, budget - work, 0.0);
            discovery.step(&executor)?;
            let tally = Tally {
                scored: discovery.forms() - forms,
                pruned: 0.0,
                work: discovery.progress()[0] - work,
            };
            monitor.advance_with(tally, || written_leader(discovery, self.labels?));
            self.tally += tally;
        }
    }

    /// Spends the effort beyond 1 on waves of further archipelagos. Each starts from the best forms
    /// of the waves before, so that it does not matter where or in what order those of one wave run.
    pub(super) fn explore(&mut self, discovery: &mut Discovery, settings: &Settings) -> Result<()> {
        let (rest, mut seeds) = (settings.effort - 1.0, fastrand::Rng::with_seed(settings.seed));
        let waves = (rest / WAVE).ceil().clamp(0.0, MOST_WAVES);
        let count = (rest / waves).ceil().min(WAVE);
        for _ in 0..waves as usize {
            if discovery.is_exact() {
                break;
            }
            let wave: Vec<Archipelago> = (0..count as usize)
                .map(|_| discovery.offshoot(rest / waves / count, seeds.u64(..)))
                .collect();
            let answers = self.send(&wave);
            for (archipelago, answer) in wave.into_iter().zip(answers) {
                if discovery.is_exact() || (self.devices.monitor.is_stopped() && answer.is_none()) {
                    break;
                }
                if let Some((forms, tally)) = answer {
                    if discovery.adopt(&forms) {
                        self.tally += tally;
                        continue;
                    }
                    warn_of_worker(&foreign_answer(), self.devices.monitor);
                }
                discovery.adopt(&self.harvest(archipelago)?);
            }
        }
        Ok(())
    }

    /// The front of `discovery` for a table of so many `rows`, after a search without any stray ones.
    pub(super) fn front(
        &mut self,
        mut discovery: Discovery,
        rows: usize,
        settings: &Settings,
    ) -> Result<Front> {
        if !discovery.is_exact()
            && !self.devices.monitor.is_stopped()
            && let Some(offshoot) =
                discovery.without_strays(rows, WITHOUT_STRAYS * settings.effort.min(1.0))
        {
            discovery.invite(self.harvest(offshoot)?);
        }
        Ok(discovery.front(rows))
    }

    fn harvest(&mut self, archipelago: Archipelago) -> Result<Forms> {
        let mut discovery = Discovery::new(archipelago);
        self.sail(&mut discovery, 1.0)?;
        Ok(discovery.harvest())
    }

    /// What workers find on each of `wave`, if there are any and they answer.
    fn send(&self, wave: &[Archipelago]) -> Vec<Option<(Forms, Tally)>> {
        let (Devices { backend, monitor, .. }, answers) =
            (self.devices, Mutex::new(vec![None; wave.len()]));
        if let Some(workers) = backend.workers() {
            workers.spread(wave.len(), &|place| match (!monitor.is_stopped())
                .then(|| workers.ask(TaskKind::Islands, &wave[place], monitor))
            {
                Some(Ok(answer)) => lock(&answers)[place] = Some(answer),
                Some(Err(fault)) => warn_of_worker(&fault, monitor),
                None => {}
            });
        }
        std::mem::take(&mut lock(&answers))
    }
}

/// Searches the archipelago that another process has sent, and returns the answer.
pub(crate) fn serve_islands(bytes: &[u8], devices: Devices<'_>) -> Result<Vec<u8>> {
    answer_task(bytes, |archipelago: Archipelago, monitor| {
        if !archipelago.is_sound() {
            return Err(contradiction());
        }
        let mut voyage = Voyage::new(Devices { monitor, ..devices }, None);
        Ok((voyage.harvest(archipelago)?, voyage.tally))
    })
}

//! Which terms the search keeps choosing when the rows are drawn again.

use std::collections::BTreeMap;

use fastrand::Rng;
use sr_model::internal::counted;
use sr_model::{Criterion, ErrorKind, Model, Result, diagnostic};

use super::partition::Partition;
use super::repeat::repeat;
use crate::backend::Devices;
use crate::estimate::{SearchResult, leaders};
use crate::pipeline::search::search;
use crate::select::Job;
use crate::settings::Settings;

/// How often the whole search, repeated on bootstrap samples of the rows, chose each term.
#[derive(Clone, Debug, PartialEq)]
pub struct Stability {
    pub(crate) samples: usize,
    pub(crate) terms: Vec<(String, f64)>,
    pub(crate) agreement: f64,
}

impl Stability {
    /// The number of samples that gave a model.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// Each term that some sample or the best model has, with the share of the samples that chose
    /// it. The most frequent comes first.
    pub fn terms(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        self.terms.iter().map(|(term, share)| (term.as_str(), *share))
    }

    /// That share for a term as it prints.
    pub fn frequency(&self, term: &str) -> f64 {
        self.terms().find(|(name, _)| *name == term).map_or(0.0, |(_, share)| share)
    }

    /// The share of the samples that chose just the terms of the best model.
    pub fn agreement(&self) -> f64 {
        self.agreement
    }
}

/// What the search found on one sample.
#[derive(Debug)]
struct Draw {
    /// The rising sizes or complexities, each with the terms of its best model.
    leaders: Vec<(usize, Vec<String>)>,
    /// The size that the criterion chose.
    size: usize,
}

/// There is at least one.
#[derive(Debug)]
pub(crate) struct Draws(Vec<Draw>);

impl Draws {
    /// If it `keeps_size`, each sample's choice is its best model of the size of `best`.
    pub(crate) fn stability(&self, best: &Model, keeps_size: bool) -> Stability {
        let (chosen, samples) = (best.terms(), self.0.len());
        let mut counts: BTreeMap<&str, usize> =
            chosen.iter().map(|term| (term.as_str(), 0)).collect();
        let mut agreeing = 0;
        for Draw { leaders, size } in &self.0 {
            let size = if keeps_size { best.level() } else { *size };
            let (_, terms) =
                leaders.iter().rfind(|(level, _)| *level <= size).unwrap_or(&leaders[0]);
            terms.iter().for_each(|term| *counts.entry(term).or_default() += 1);
            let is_within = terms.iter().all(|term| chosen.contains(term));
            agreeing += usize::from(is_within && terms.len() == chosen.len());
        }
        let share = |count: usize| count as f64 / samples as f64;
        let mut terms: Vec<_> =
            counts.into_iter().map(|(term, count)| (term.to_owned(), share(count))).collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1));
        Stability { samples, terms, agreement: share(agreeing) }
    }
}

/// Repeats the search of `job` on its samples, unless none gives a model. The `result` on all rows
/// gains their work and their warnings.
pub(crate) fn bootstrap(job: Job<'_>, result: &mut SearchResult) -> Result<Option<Draws>> {
    let (source, candidates) = (job.held()?, job.candidates);
    let (partition, count) = (Partition::new(source, job.settings)?, job.settings.bootstrap);
    let proves_every_size =
        job.settings.proves_every_size || job.settings.criterion == Criterion::Cv;
    let settings = &Settings {
        top: 1,
        proves_every_size,
        errors: result.models[0].errors(),
        ..job.settings.clone()
    };
    let mut random = Rng::with_seed(settings.seed);
    let seeds: Vec<u64> = (0..count).map(|_| random.u64(..)).collect();
    let draw = |sample: usize, devices: Devices<'_>| {
        if devices.monitor.is_stopped() {
            return Err(devices.monitor.stop_error());
        }
        let rows = partition.sample(&mut Rng::with_seed(seeds[sample]));
        let result = search(Job { rows: &*source.pick(&rows), candidates, settings, devices })?;
        let leaders = leaders(&result.models)
            .map(|at| (result.models[at].level(), result.models[at].terms()))
            .collect();
        let draw = Draw { leaders, size: result.models[result.favourite()].level() };
        if result.interrupted {
            Err(devices.monitor.stop_error())
        } else {
            Ok((draw, result.tally))
        }
    };

    let (mut draws, mut faults, mut unfinished) = (Vec::new(), Vec::new(), 0);
    for outcome in repeat(job, "bootstrap", count, true, draw)? {
        match outcome {
            Ok((draw, tally)) => {
                draws.push(draw);
                result.tally += tally;
            }
            Err(cause) => match cause.kind() {
                ErrorKind::Cancelled => unfinished += 1,
                ErrorKind::Data | ErrorKind::Usage => faults.push(cause),
                _ => return Err(cause),
            },
        }
    }
    let samples = counted(count, "bootstrap sample");
    if unfinished > 0 {
        result.interrupted = true;
        result.warnings.push(diagnostic!(
            Interrupted,
            "{unfinished} of {samples} were not finished, and do not count"
        ));
    }
    if let Some(first) = faults.first() {
        result.warnings.push(diagnostic!(
            NoModel,
            "{} of {samples} gave no model, and do not count; the first: {first}",
            faults.len()
        ));
    }
    Ok((!draws.is_empty()).then_some(Draws(draws)))
}

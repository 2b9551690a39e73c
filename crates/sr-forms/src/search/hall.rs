//! The front of all islands, on all rows and in double precision, and its choice by description length.

use std::cell::RefCell;

use super::archive::{Archive, Entry};
use crate::data::Data;
use crate::fit::{Fitter, Loss, Program, Sample};
use crate::form::Sum;

/// Absolute errors are the simpler, and relative ones must be likelier by so many nats.
pub const RELATIVE_NATS: f64 = 2.0;

/// The correction of AICc, for so many `unknowns` on so few `rows`.
pub fn few_rows_nats(unknowns: f64, rows: f64) -> f64 {
    unknowns * (unknowns + 1.0) / (rows - unknowns - 1.0).max(0.0)
}

/// The nats that describe the form of `entry` among so many `columns`, and the error of fitting it to so few `rows`.
pub(crate) fn description_length(entry: &Entry, rows: usize, columns: usize) -> f64 {
    let (unknowns, mentions, rows) =
        (f64::from(entry.unknowns), f64::from(entry.mentions), rows as f64);
    let choice = mentions * (columns as f64 / 4.0).ln().max(0.0) * 0.7;
    let precision = unknowns * (rows / 500.0).ln().max(-2.0) / 2.0;
    f64::from(entry.complexity) + choice + precision + few_rows_nats(unknowns, rows)
}

/// The negative log-likelihood of `entry` on `sample`, plus the length of its description.
pub(crate) fn score(entry: &Entry, sample: &Sample, columns: usize) -> f64 {
    let rss = entry.rss.max(sample.exact_rss);
    let doubt = if sample.loss == Loss::Relative { RELATIVE_NATS } else { 0.0 };
    sample.count as f64 / 2.0 * rss.ln()
        + sample.log_jacobian
        + doubt
        + description_length(entry, sample.count, columns)
}

/// `form` at its least RSS on `sample`, with the work that this took.
pub(crate) fn polished(
    mut form: Sum,
    data: &Data,
    sample: &Sample,
    fitter: &mut Fitter<f64>,
    evaluations: u32,
) -> (Option<Entry>, f64) {
    data.drop_idle_abs(&mut form);
    let Some(mut program) = Program::new(&form, data.columns()) else { return (None, 0.0) };
    program.bar = f64::INFINITY;
    fitter.fit(&mut program, sample, evaluations);
    program.update(&mut form);
    let work = 2.5 * program.work(sample.points()) + 4000.0;
    if program.rss.is_infinite() || !data.has_shape(&form) {
        return (None, work);
    }
    let fault = data.fault(&form, &program, fitter);
    let entry = |form| Entry::new(form, program.rss.max(0.01 * sample.exact_rss), fault);
    (data.admitted(form).map(entry), work)
}

/// An island's new leader.
pub(crate) struct Nominee {
    pub(crate) entry: Entry,
    pub(crate) loss: usize,
    /// Its likely RSS on all rows.
    pub(crate) expected: f64,
    pub(crate) is_exact: bool,
    /// Whether it has the island's best score.
    pub(crate) is_best: bool,
}

/// A form that is to be fitted to all rows under one loss.
pub(crate) struct Trial {
    form: Sum,
    loss: usize,
    evaluations: u32,
}

impl Trial {
    /// Its entry under its loss, and the work that this took.
    pub(crate) fn run(&self, data: &Data) -> (Option<(usize, Entry)>, f64) {
        thread_local!(static FITTER: RefCell<Box<Fitter<f64>>> = RefCell::default());
        let sample = &data.samples[data.sample_at(usize::MAX, self.loss)];
        let (entry, work) = FITTER.with_borrow_mut(|fitter| {
            polished(self.form.clone(), data, sample, fitter, self.evaluations)
        });
        (entry.map(|entry| (self.loss, entry)), work)
    }
}

pub(crate) struct Hall {
    /// One for each loss.
    pub(crate) fronts: Vec<Archive>,
}

/// The entry of the least score.
#[derive(Clone, Copy)]
pub(crate) struct Leader<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) loss: usize,
    pub(crate) sample: &'a Sample,
    pub(crate) score: f64,
}

impl Leader<'_> {
    pub(crate) fn is_exact(self) -> bool {
        self.entry.rss <= self.sample.exact_rss
    }
}

impl Hall {
    pub(crate) fn new(data: &Data) -> Self {
        Self { fronts: vec![Archive::new(data.points.len()); data.losses.len()] }
    }

    /// The trials of those `nominees` that may enter. Only an island's best is tried under a loss that is
    /// neither its own nor the leader's.
    pub(crate) fn trials(&self, mut nominees: Vec<Nominee>, data: &Data) -> Vec<Trial> {
        let (leading, mut trials) = (self.leader(data).map(|leader| leader.loss), Vec::new());
        nominees.retain(|nominee| {
            nominee.is_exact
                || nominee.expected < self.fronts[nominee.loss].bar(nominee.entry.complexity, None)
        });
        for Nominee { entry, loss: own, is_exact, is_best, .. } in nominees {
            let losses = (0..self.fronts.len())
                .filter(|&loss| is_best || loss == own || Some(loss) == leading);
            let evaluations = if is_exact { 20 } else { 6 };
            trials.extend(losses.map(|loss| Trial { form: entry.form.clone(), loss, evaluations }));
        }
        trials
    }

    pub(crate) fn leader<'a>(&'a self, data: &'a Data) -> Option<Leader<'a>> {
        let all = self.fronts.iter().enumerate().flat_map(|(loss, front)| {
            let sample = &data.samples[data.sample_at(usize::MAX, loss)];
            front.entries.iter().map(move |entry| Leader {
                entry,
                loss,
                sample,
                score: score(entry, sample, data.features),
            })
        });
        all.min_by(|a, b| a.score.total_cmp(&b.score))
    }
}

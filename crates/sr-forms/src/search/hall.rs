//! The front of all islands, on all rows and in double precision, and its choice by description length.

use super::archive::{Archive, Entry};
use crate::data::Data;
use crate::fit::{Fitter, Program, Sample};
use crate::form::Sum;
use crate::knob;

/// A smaller RSS, as a share of the target's squares, is all rounding.
pub(crate) const EXACT: f64 = 1e-23;

/// The nats that describe a `form` of so many `columns`, and the error of fitting it to so few `rows`.
pub(crate) fn description_length(form: &Sum, rows: usize, columns: usize) -> f64 {
    let (free, groups) = form.unknowns();
    let (unknowns, rows) = (f64::from(free + groups), rows as f64);
    let mentions = form.factors().filter(|factor| factor.as_column().is_some()).count() as f64;
    let choice = mentions * (columns as f64 / 4.0).ln().max(0.0) * knob!("choice", 0.7);
    let precision = unknowns * (rows / 500.0).ln().max(-2.0) / 2.0;
    let few_rows = if rows > unknowns + 1.0 { unknowns * (unknowns + 1.0) / (rows - unknowns - 1.0) } else { f64::INFINITY };
    knob!("nats", 1.0) * f64::from(form.complexity()) + choice + precision + few_rows
}

/// The negative log-likelihood of `entry` on `sample`, plus the length of its description.
pub(crate) fn score(entry: &Entry, sample: &Sample, columns: usize) -> f64 {
    let rss = entry.rss.max(EXACT * sample.total);
    sample.count as f64 / 2.0 * rss.ln() + sample.log_jacobian + description_length(&entry.form, sample.count, columns)
}

/// `form` at its least RSS on `sample`, with the work that this took.
pub(crate) fn polished(mut form: Sum, data: &Data, sample: &Sample, fitter: &mut Fitter<f64>, evaluations: u32) -> (Option<Entry>, f64) {
    let Some(mut program) = Program::new(&form, data.columns()) else { return (None, 0.0) };
    program.bar = f64::INFINITY;
    fitter.fit(&mut program, sample, evaluations);
    program.update(&mut form);
    let work = 2.5 * program.work(sample.points()) + 4000.0;
    if program.rss.is_infinite() {
        return (None, work);
    }
    let fault = data.fault(&form, &program, fitter);
    let entry = |form| Entry::new(form, program.rss.max(0.01 * EXACT * sample.total), fault);
    (data.admitted(form).map(entry), work)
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
        self.entry.rss <= EXACT * self.sample.total
    }
}

impl Hall {
    pub(crate) fn new(data: &Data) -> Self {
        Self { fronts: vec![Archive::new(data.points.len()); data.losses.len()] }
    }

    pub(crate) fn leader<'a>(&'a self, data: &'a Data) -> Option<Leader<'a>> {
        let all = self.fronts.iter().enumerate().flat_map(|(loss, front)| {
            let sample = &data.samples[data.sample_at(usize::MAX, loss)];
            front.entries.iter().map(move |entry| Leader { entry, loss, sample, score: score(entry, sample, data.features) })
        });
        all.min_by(|a, b| a.score.total_cmp(&b.score))
    }
}

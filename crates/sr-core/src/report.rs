//! A whole fit, and what it found.

use std::ops::Range;
use std::time::Instant;

use crate::backend::{Backend, Host};
use crate::data::Dataset;
use crate::error::Result;
use crate::estimate::{self, Evidence};
use crate::model::Model;
use crate::monitor::{Monitor, Stage, Tally};
use crate::ode::Derivative;
use crate::problem::Problem;
use crate::settings::{Criterion, Settings, Strategy};
use crate::strategy::{Outcome, select};
use crate::text::{counted, listed, printable};
use crate::wide;

/// The models that a fit found, and how it found them.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) models: Vec<Model>,
    pub(crate) best: usize,
    candidates: usize,
    strategy: Strategy,
    pub(crate) warnings: Vec<String>,
    pub(crate) derivative: Option<Derivative>,
    stages: Vec<Stage>,
    tally: Tally,
    interrupted: bool,
    pub(crate) conclusive: bool,
    /// The places of the warnings that are about the best model.
    about_best: Range<usize>,
    pub(crate) seconds: f64,
}

/// Reads the rows, selects subsets and makes models of them. The fit began at `started`.
pub fn fit(
    data: &Dataset<'_>,
    settings: &Settings,
    host: &dyn Host,
    backend: &dyn Backend,
    monitor: &Monitor,
    started: Instant,
) -> Result<Report> {
    let (problem, outcome) = if wide::is_wide(data, settings)? {
        wide::select(data, settings, host, backend, monitor)?
    } else {
        let problem = Problem::new(data, settings.intercept, settings.ridge, host, monitor)?;
        let outcome = select(&problem, settings, backend, monitor)?;
        (problem, outcome)
    };
    conclude(data, &problem, outcome, settings, monitor, started)
}

/// Makes models of the subsets that a strategy found, and chooses among them.
pub(crate) fn conclude(
    data: &Dataset<'_>,
    problem: &Problem,
    outcome: Outcome,
    settings: &Settings,
    monitor: &Monitor,
    started: Instant,
) -> Result<Report> {
    conclude_on(data, data, problem, outcome, settings, monitor, started)
}

/// As [`conclude`], where the rows are those of `evidence`.
pub(crate) fn conclude_on(
    evidence: &dyn Evidence,
    data: &Dataset<'_>,
    problem: &Problem,
    outcome: Outcome,
    settings: &Settings,
    monitor: &Monitor,
    started: Instant,
) -> Result<Report> {
    let mut models = monitor.on_cpu("refit", || {
        let model = |(fit, optimal): &(_, bool)| {
            let mut model =
                estimate::model(evidence, data, problem, fit, settings.criterion, *optimal)?;
            model.error_reduction_ratios = (settings.strategy == Strategy::Frols)
                .then(|| estimate::error_reduction_ratios(problem, fit, &outcome.path));
            Ok(model)
        };
        outcome.fits.iter().map(model).collect::<Result<Vec<_>>>()
    })?;

    // An exact fit's score is rounding noise, so the smallest exact fit wins outright.
    let exact = leaders(&models).find(|&at| outcome.fits[at].0.is_exact(problem));
    let best = exact
        .or_else(|| leaders(&models).min_by(|&a, &b| models[a].score.total_cmp(&models[b].score)))
        .unwrap_or(0);
    let best = evidence.review(&mut models, best);

    let mut warnings = problem.warnings.clone();
    warnings.extend(selection_warnings(data, problem, &outcome, monitor));
    let general = warnings.len();
    if exact.is_none() && settings.strategy != Strategy::Full {
        warnings.extend(size_warnings(models[best].size(), settings, problem));
    }
    let about_best = general..warnings.len();
    warnings.extend(monitor.take_warnings());
    Ok(Report {
        models,
        best,
        candidates: problem.candidates,
        strategy: settings.strategy,
        warnings,
        derivative: None,
        stages: monitor.take_stages(),
        tally: outcome.tally,
        interrupted: outcome.interrupted,
        conclusive: outcome.conclusive,
        about_best,
        seconds: started.elapsed().as_secs_f64(),
    })
}

/// The place of the best model of each size.
pub(crate) fn leaders(models: &[Model]) -> impl Iterator<Item = usize> {
    (0..models.len()).filter(|&at| at == 0 || models[at - 1].size() != models[at].size())
}

fn size_warnings(size: usize, settings: &Settings, problem: &Problem) -> Vec<String> {
    let (rows, candidates) = (problem.rows, problem.candidates);
    let mut warnings = Vec::new();
    if size + 1 == rows || (3 * size > rows && candidates >= rows) {
        let (terms, candidates) = (counted(size, "term"), counted(candidates, "candidate"));
        warnings.push(format!("the best model takes {terms} of {candidates} for only {rows} rows, and may just fit their noise"));
    }
    if size == settings.max_terms && size < candidates.min(rows - 1) && settings.min_terms < size {
        let advice = if warnings.is_empty() { "; a larger one may be better" } else { "" };
        warnings
            .push(format!("the best model has as many terms as max-terms allows ({size}){advice}"));
    }
    warnings
}

fn selection_warnings(
    data: &Dataset<'_>,
    problem: &Problem,
    outcome: &Outcome,
    monitor: &Monitor,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if !outcome.left_out.is_empty() {
        let names = outcome
            .left_out
            .iter()
            .map(|&candidate| printable(&data.terms[problem.position(candidate)].to_string()));
        warnings.push(format!(
            "left out {}, combined from earlier ones: {}",
            counted(names.len(), "dependent candidate"),
            listed(names)
        ));
    }
    if outcome.interrupted {
        let cause = if monitor.is_cancelled() { "was cancelled" } else { "reached its time limit" };
        warnings.push(format!("the search {cause}; these are the best models so far"));
    }
    warnings
}

impl Report {
    /// Overrules the criterion's choice.
    pub(crate) fn choose(&mut self, best: usize) {
        if best != self.best {
            self.warnings.drain(std::mem::take(&mut self.about_best));
        }
        (self.best, self.conclusive) = (best, false);
    }

    /// Of the best of each size, the one with the lowest score, or the smallest that fits exactly.
    /// A validation table overrules that.
    pub fn best(&self) -> &Model {
        &self.models[self.best]
    }

    /// Every model kept, by size and then by rank.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// The best model with this many terms.
    pub fn best_of_size(&self, size: usize) -> Option<&Model> {
        self.models.iter().find(|model| model.size() == size)
    }

    /// Of [`models`](Self::models), those that fit better than every one that is no more complex,
    /// by rising complexity.
    pub fn pareto_front(&self) -> Vec<&Model> {
        let mut models: Vec<&Model> = self.models.iter().collect();
        models.sort_by(|a, b| a.complexity().cmp(&b.complexity()).then(a.rss.total_cmp(&b.rss)));
        models.dedup_by(|later, kept| later.rss >= kept.rss);
        models
    }

    /// The number of rows fitted.
    pub fn rows(&self) -> usize {
        self.best().rows
    }

    /// The number of candidates, without those that were left out as useless.
    pub fn candidates(&self) -> usize {
        self.candidates
    }

    /// The strategy that was asked for.
    pub fn strategy(&self) -> Strategy {
        self.strategy
    }

    /// The criterion behind the models' scores.
    pub fn criterion(&self) -> Criterion {
        self.best().criterion
    }

    /// What was left out, assumed or cut short.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether a time limit or a cancellation cut the search short.
    pub fn was_interrupted(&self) -> bool {
        self.interrupted
    }

    /// Whether no subset of any size in range could take the place of [`best`](Self::best): each
    /// size is either proved, or proved unable to win.
    pub fn is_conclusive(&self) -> bool {
        self.conclusive
    }

    /// How the left side of a differential equation was taken.
    pub fn derivative(&self) -> Option<&Derivative> {
        self.derivative.as_ref()
    }

    /// What ran where.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The device that did most of the screening: `cpu`, or `gpu:` and an adapter's name.
    pub fn device(&self) -> &str {
        let screening = || {
            self.stages
                .iter()
                .filter(|stage| matches!(stage.name(), "forward" | "batch" | "search"))
        };
        let seconds = |device: &String| {
            screening()
                .filter(|stage| stage.devices().contains(device))
                .map(Stage::seconds)
                .sum::<f64>()
        };
        screening()
            .flat_map(Stage::devices)
            .max_by(|a, b| seconds(a).total_cmp(&seconds(b)))
            .map_or("cpu", String::as_str)
    }

    /// The subsets that a kernel scored. A float, since it can pass 2⁶⁴.
    pub fn subsets_scored(&self) -> f64 {
        self.tally.scored
    }

    /// The subsets that bounds settled without scoring them.
    pub fn subsets_pruned(&self) -> f64 {
        self.tally.pruned
    }

    /// The time that the fit took.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }
}

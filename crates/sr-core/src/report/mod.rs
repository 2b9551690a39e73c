//! What a fit found.

mod file;
mod system;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use sr_model::diagnostic;
use sr_model::internal::{LeftSide, Warnings, counted};
use sr_model::{Criterion, Derivative, Diagnostic, Model};

pub use self::file::AnyReport;
pub use self::system::SystemReport;
use crate::choice::Choice;
use crate::found::Found;
use crate::job::Job;
use crate::monitor::{Stage, Tally};
use crate::resample::{Draws, Stability};
use crate::settings::{Settings, Strategy};

/// The models that a fit found, and how it found them.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) models: Vec<Model>,
    pub(crate) best: usize,
    candidates: usize,
    strategy: Strategy,
    pub(crate) warnings: Warnings,
    pub(crate) derivative: Option<Derivative>,
    stages: Vec<Stage>,
    choices: Vec<Choice>,
    rules: Vec<String>,
    draws: Option<Arc<Draws>>,
    stability: Option<Stability>,
    tally: Tally,
    interrupted: bool,
    pub(crate) conclusive: bool,
    /// The places of the warnings that are about the best model.
    about_best: Range<usize>,
    pub(crate) seconds: f64,
}

/// The place of the best model of each size.
pub(crate) fn leaders(models: &[Model]) -> impl Iterator<Item = usize> {
    (0..models.len()).filter(|&at| at == 0 || models[at - 1].size() != models[at].size())
}

/// The place of the leader with the lowest score.
pub(crate) fn lowest_score(models: &[Model]) -> usize {
    leaders(models).min_by(|&a, &b| models[a].score.total_cmp(&models[b].score)).unwrap_or(0)
}

fn size_warnings(best: &Model, settings: &Settings, candidates: usize) -> Vec<Diagnostic> {
    let (size, rows) = (best.size(), best.rows);
    let mut warnings = Vec::new();
    if size + best.parameters.len() + 1 == rows || (3 * size > rows && candidates >= rows) {
        let (terms, candidates) = (counted(size, "term"), counted(candidates, "candidate"));
        warnings.push(diagnostic!(Overfit, "the best model takes {terms} of {candidates} for only {rows} rows, and may just fit their noise"));
    }
    if size == settings.max_terms && size < candidates.min(rows - 1) && settings.min_terms < size {
        let advice = if warnings.is_empty() { "; a larger one may be better" } else { "" };
        warnings.push(diagnostic!(
            SizeLimit,
            "the best model has as many terms as max-terms allows ({size}){advice}"
        ));
    }
    warnings
}

impl Report {
    /// Chooses among the models of a fit that began at `started`.
    pub(crate) fn new(job: Job<'_>, found: Found, started: Instant) -> Self {
        let (Job { evidence, data, settings, .. }, monitor) = (job, job.devices.monitor);
        let favourite = found.favourite();
        let Found { mut models, exact, candidates, mut warnings, interrupted, .. } = found;
        let best = evidence.review(&mut models, favourite);
        let mut ranges = HashMap::new();
        for model in &mut models {
            let range =
                |own: &str| *ranges.entry(own.to_owned()).or_insert_with(|| evidence.range(own));
            model.ranges = model.columns().into_iter().map(range).collect();
            model.uncertainty.weights.clone_from(&data.weights);
        }
        // A sample cannot repeat a choice of size that rests on more than the criterion's formula.
        let keeps_size =
            settings.criterion == Criterion::Cv || data.explained.1 == LeftSide::Derivative;
        let stability = found.draws.as_ref().map(|own| own.stability(&models[best], keeps_size));
        if interrupted {
            let cause =
                if monitor.is_cancelled() { "was cancelled" } else { "reached its time limit" };
            warnings.push(diagnostic!(
                Interrupted,
                "the search {cause}; these are the best models so far"
            ));
        }
        let general = warnings.len();
        warnings.extend(models[best].doubts());
        if !exact[favourite] && settings.strategy != Strategy::Full {
            warnings.extend(size_warnings(&models[best], settings, candidates));
        }
        let about_best = general..warnings.len();
        warnings.extend(monitor.take_warnings());
        Self {
            models,
            best,
            candidates,
            strategy: settings.strategy,
            warnings: warnings.into_iter().collect(),
            derivative: None,
            stages: monitor.take_stages(),
            choices: monitor.take_choices(),
            rules: data.knowledge.descriptions(),
            draws: found.draws.map(Arc::new),
            stability,
            tally: found.tally,
            interrupted,
            conclusive: found.conclusive,
            about_best,
            seconds: started.elapsed().as_secs_f64(),
        }
    }

    /// Overrules the criterion's choice.
    pub(crate) fn choose(&mut self, best: usize) {
        if best != self.best {
            self.renew_doubts(best);
        }
        self.stability = self.draws.as_ref().map(|own| own.stability(&self.models[best], true));
        (self.best, self.conclusive) = (best, false);
    }

    /// Replaces the warnings about the best model by those of the one at `best`.
    pub(crate) fn renew_doubts(&mut self, best: usize) {
        let mut warnings = self.diagnostics().to_vec();
        let (start, before) = (self.about_best.start, warnings.len() - self.about_best.len());
        warnings.splice(self.about_best.clone(), self.models[best].doubts());
        self.about_best = start..start + warnings.len() - before;
        self.warnings = warnings.into_iter().collect();
    }

    /// Drops the models that are not `kept`, of which there is at least one.
    pub(crate) fn retain(&mut self, kept: &[bool]) {
        let (was_kept, mut marks) = (kept[self.best], kept.iter());
        self.models.retain(|_| marks.next() == Some(&true));
        if was_kept {
            self.best = kept[..self.best].iter().filter(|&&own| own).count();
        } else {
            let best = lowest_score(&self.models);
            self.renew_doubts(best);
            self.choose(best);
        }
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

    /// The number of candidates, before any screening and without those that were left out as useless.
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
        self.warnings.messages()
    }

    /// The same, each with its code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.warnings.diagnostics()
    }

    /// Whether a time limit or a cancellation cut the search short.
    pub fn was_interrupted(&self) -> bool {
        self.interrupted
    }

    /// Whether no admissible subset of any size in range could take the place of [`best`](Self::best): each
    /// size is either proved, or proved unable to win.
    pub fn is_conclusive(&self) -> bool {
        self.conclusive
    }

    /// The rules of its equation, each as a short phrase.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    /// How often the search chose each term on bootstrap samples, if it was asked to draw any.
    pub fn stability(&self) -> Option<&Stability> {
        self.stability.as_ref()
    }

    /// How the left side of a differential equation was taken.
    pub fn derivative(&self) -> Option<&Derivative> {
        self.derivative.as_ref()
    }

    /// What ran where.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Each choice of devices with its predicted and measured time, if the engine was asked to explain.
    pub fn choices(&self) -> &[Choice] {
        &self.choices
    }

    /// The device that did most of the screening: `cpu`, or `gpu:` and an adapter's name.
    pub fn device(&self) -> &str {
        let screening = || {
            self.stages.iter().filter(|stage| {
                matches!(stage.name(), "forward" | "batch" | "search" | "optimise" | "scan")
            })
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

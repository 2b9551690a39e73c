//! What a fit found.

use sr_model::internal::Warnings;
use sr_model::{Criterion, Derivative, Diagnostic, FreeRun, Model};

use super::resample::Stability;
use crate::estimate::Gap;
use crate::run::{Choice, Stage, Tally};
use crate::settings::Strategy;

/// The models that a fit found, and how it found them.
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) models: Vec<Model>,
    pub(super) best: usize,
    pub(super) gaps: Vec<Gap>,
    pub(super) candidates: usize,
    pub(super) strategy: Strategy,
    pub(super) warnings: Warnings,
    pub(super) derivative: Option<Derivative>,
    pub(super) free_run: Option<FreeRun>,
    pub(super) stages: Vec<Stage>,
    pub(super) choices: Vec<Choice>,
    pub(super) rules: Vec<String>,
    pub(super) stability: Option<Stability>,
    pub(super) tally: Tally,
    pub(super) interrupted: bool,
    pub(super) conclusive: bool,
    pub(super) is_picked: bool,
    pub(super) seconds: f64,
}

impl Report {
    /// Of the best of each size, the one with the lowest score, or the smallest that fits exactly.
    /// A validation table overrules that, and a pick overrules all.
    pub fn best(&self) -> &Model {
        &self.models[self.best]
    }

    /// Every model kept, by size and then by rank. Discovered ones stand by complexity.
    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// The best model with this many terms.
    pub fn best_of_size(&self, size: usize) -> Option<&Model> {
        let sized = self.models.iter().filter(|model| model.size() == size);
        sized.reduce(|best, next| {
            if next.discovered.is_some() && next.score() < best.score() { next } else { best }
        })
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

    /// The share by which the objective of one of its models may exceed that of the best of its size: 0 if it is
    /// proved, and `None` if nothing is known. The objective is the RSS, with any ridge's penalty.
    pub fn gap(&self, model: &Model) -> Option<f64> {
        // Beyond the range of a double several models have one RSS, and the widest gap holds for all.
        let alike =
            self.gaps.iter().filter(|gap| gap.size == model.size() && gap.rss == model.rss());
        if model.is_optimal() { Some(0.0) } else { alike.map(|gap| gap.share).reduce(f64::max) }
    }

    #[doc(hidden)]
    pub fn is_picked(&self) -> bool {
        self.is_picked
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

    /// Of a dynamic system: the error of its output when the best system runs freely on the fitted table.
    pub fn free_run(&self) -> Option<&FreeRun> {
        self.free_run.as_ref()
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
        const SCREENING: [&str; 6] = ["forward", "batch", "search", "optimise", "scan", "forms"];
        let screening = || self.stages.iter().filter(|stage| SCREENING.contains(&stage.name()));
        let seconds = |device: &String| -> f64 {
            screening().filter(|stage| stage.devices().contains(device)).map(Stage::seconds).sum()
        };
        let devices = screening().flat_map(Stage::devices);
        devices.max_by(|a, b| seconds(a).total_cmp(&seconds(b))).map_or("cpu", String::as_str)
    }

    /// The subsets that a kernel scored, or the forms that it fitted. A float, since it can pass 2⁶⁴.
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

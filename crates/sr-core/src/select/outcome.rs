//! What a strategy found, and how the criterion ranks it.

use serde::{Deserialize, Serialize};
use sr_model::internal::{counted, error};
use sr_model::{Error, ErrorKind};

use crate::problem::Fit;
use crate::run::{Monitor, Tally};
use crate::settings::{Settings, Strategy};

/// The subsets that a strategy found. `F` is the fit of one.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome<F = Fit> {
    /// By size, then rank, each with whether it is proved to be the best of its size.
    pub(crate) fits: Vec<(F, bool)>,
    pub(crate) course: Course,
}

impl Outcome<usize> {
    /// The same with the `ranked` fits of each size, after so much work.
    pub(super) fn with_fits<F>(self, tally: Tally, ranked: impl Fn(usize) -> Vec<F>) -> Outcome<F> {
        let mut fits = Vec::new();
        for (size, is_optimal) in self.fits {
            let ranked = ranked(size).into_iter().enumerate();
            fits.extend(ranked.map(|(rank, fit)| (fit, is_optimal && rank == 0)));
        }
        Outcome { fits, course: Course { tally, ..self.course } }
    }
}

/// How a strategy went.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Course {
    /// Candidates that depend on earlier ones, where it had to start from all.
    pub(crate) left_out: Vec<u32>,
    /// The candidates that forward steps added, in that order.
    pub(crate) path: Vec<u32>,
    pub(crate) tally: Tally,
    /// Whether the fit was stopped before it had finished.
    pub(crate) interrupted: bool,
    /// Whether every size is proved or ruled out.
    pub(crate) conclusive: bool,
    /// The number of terms from which on it found no model, though one was wanted.
    pub(crate) shortfall: Option<usize>,
    /// For each size from 0, an objective that no subset is below. It is empty where nothing is known.
    pub(crate) floors: Vec<f64>,
}

/// How the criterion ranks the best models of several sizes; the lowest wins. An exact fit's score
/// is rounding noise, so exact fits come first, by their size.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Standing {
    Exact(usize),
    Scored(f64),
}

impl Standing {
    pub(crate) fn new(size: usize, score: f64, is_exact: bool) -> Self {
        if is_exact { Self::Exact(size) } else { Self::Scored(score) }
    }

    /// The first of `leaders` with the lowest standing.
    pub(crate) fn favourite<T>(leaders: impl Iterator<Item = (T, Self)>) -> Option<(T, Self)> {
        leaders.reduce(|best, next| if next.1 < best.1 { next } else { best })
    }
}

/// Says that `strategy` found no model of so many `terms`.
pub(crate) fn no_model_with(terms: usize, strategy: Strategy, has_rules: bool) -> String {
    let model = if has_rules { "admissible model" } else { "model" };
    format!("the {strategy} strategy found no {model} with {}", counted(terms, "independent term"))
}

pub(crate) fn stopped_too_early(settings: &Settings, monitor: &Monitor) -> Error {
    let (strategy, cause) = (settings.strategy, monitor.stop_cause());
    let message = format!("the {strategy} strategy {cause} before it had a model of a wanted size");
    error(ErrorKind::Cancelled, message)
}

//! The terms that a screen has gathered, and fits among them.

use crate::backend::Devices;
use crate::candidates::usable_candidates;
use crate::data::Dataset;
use crate::error::Result;
use crate::found::Found;
use crate::job::Job;
use crate::moments::Moments;
use crate::monitor::{Monitor, Tally};
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};
use crate::term::Term;

/// The models of each size whose residuals are screened against.
const LEADERS: usize = 2;

pub(super) struct Pool<'a> {
    job: Job<'a>,
    data: Dataset<'a>,
    /// Each term's place in the library. Generated ones come last, as they arrive.
    places: Vec<usize>,
    pub(super) warnings: Vec<String>,
    tally: Tally,
}

impl<'a> Pool<'a> {
    /// The constant and the library's `own` terms, of which the useless get their warnings here.
    pub(super) fn new(job: Job<'a>, own: &[Term]) -> Result<Self> {
        let (mut data, mut warnings) = (job.data.emptied(), job.data.warnings.clone());
        data.terms = own.to_vec();
        let moments = Moments::of_library(job.evidence, &data, job.devices)?;
        usable_candidates(&data, &moments, job.settings.ridge > 0.0, &mut warnings);
        Ok(Self { job, data, places: (0..own.len()).collect(), warnings, tally: Tally::default() })
    }

    pub(super) fn set_library_size(&mut self, candidates: usize) {
        self.data.before_screening = candidates;
    }

    pub(super) fn holds(&self, term: &Term) -> bool {
        self.data.terms.contains(term)
    }

    /// Whether it has nothing but the constant.
    pub(super) fn is_empty(&self) -> bool {
        self.data.terms.len() + self.data.parametric.len() == 1
    }

    /// Returns whether any of the generated `terms` was new.
    pub(super) fn add(&mut self, terms: impl Iterator<Item = Term>) -> bool {
        let before = self.places.len();
        terms.for_each(|term| self.insert(usize::MAX, term));
        self.places.len() > before
    }

    /// Each term comes with its place in a stream that begins with `own` of the library's own.
    pub(super) fn add_streamed(&mut self, terms: Vec<(usize, Term)>, own: usize) {
        for (place, term) in terms {
            self.insert(if place < own { 1 + place } else { usize::MAX }, term);
        }
    }

    fn insert(&mut self, place: usize, term: Term) {
        if !self.holds(&term) {
            let at = self.places.partition_point(|&other| other <= place);
            self.places.insert(at, place);
            self.data.terms.insert(at, term);
        }
    }

    /// The best models up to `size`.
    pub(super) fn fit(&mut self, size: usize) -> Result<Found> {
        let usual =
            Settings { min_terms: 1, max_terms: size, top: LEADERS, ..self.job.settings.clone() };
        self.search(Settings { strategy: Strategy::Auto, ..usual })
    }

    /// What the strategy that was asked for finds. Nothing is proved of the library.
    pub(super) fn finish(mut self) -> Result<Found> {
        let mut found = self.search(self.job.settings.clone())?;
        found.models.iter_mut().for_each(|model| model.optimal = false);
        let interrupted = found.interrupted || self.job.devices.monitor.is_stopped();
        Ok(Found { tally: self.tally, interrupted, conclusive: false, ..found })
    }

    fn search(&mut self, mut settings: Settings) -> Result<Found> {
        let (Job { evidence, devices, .. }, data) = (self.job, &self.data);
        // A stop ends the gathering, and must not keep the rows from being read.
        let read = || {
            Moments::of_library(evidence, data, Devices { monitor: &Monitor::default(), ..devices })
        };
        let moments = devices.monitor.on_cpu("moments", read);
        let mut problem = Problem::of_moments(data, &moments?, settings.intercept, settings.ridge)?;
        problem.warnings.clone_from(&self.warnings);
        let count = problem.target() + data.parametric.len();
        settings.max_terms = settings.max_terms.min(count).max(settings.min_terms);
        let found = Job { data, settings: &settings, ..self.job }.find_in(&problem)?;
        self.tally += found.tally;
        Ok(found)
    }
}

//! The terms that a screen has gathered, and fits among them.

use std::sync::Arc;

use sr_model::internal::{Binary, LeftSide, Term};
use sr_model::{Diagnostic, Result};

use super::thrift::{Thrift, symbols};
use crate::backend::Devices;
use crate::candidates::usable_candidates;
use crate::data::Dataset;
use crate::found::Found;
use crate::job::Job;
use crate::moments::Moments;
use crate::monitor::{Monitor, Tally};
use crate::problem::Problem;
use crate::settings::{Settings, Strategy};

/// The models of each size whose residuals are screened against.
const LEADERS: usize = 2;

/// The place of every generated term.
const GENERATED: usize = usize::MAX;

/// As a candidate, a sum would only tie the coefficients of its summands.
pub(super) fn is_sum(term: &Term) -> bool {
    matches!(term, Term::Binary(Binary::Add | Binary::Sub, ..))
}

pub(super) struct Pool<'a> {
    job: Job<'a>,
    data: Dataset<'a>,
    /// Each term's place in the library. Generated ones come last, as they arrive.
    places: Vec<usize>,
    pub(super) warnings: Vec<Diagnostic>,
    tally: Tally,
}

impl<'a> Pool<'a> {
    /// The constant and the library's `own` terms, of which the useless get their warnings here.
    pub(super) fn new(job: Job<'a>, own: &[Term]) -> Result<Self> {
        let (mut data, mut warnings) = (job.data.emptied(), job.data.warnings.clone());
        let ruled = job.data.ruled_positions().into_iter().filter(|&at| at >= own.len());
        let places: Vec<usize> = (0..own.len()).chain(ruled).collect();
        data.terms = places.iter().map(|&at| job.data.terms[at].clone()).collect();
        let moments = Moments::of_library(job.evidence, &data, job.devices)?;
        usable_candidates(&data, &moments, job.settings.ridge > 0.0, &mut warnings);
        // A model of any size is to guide the gathering, so most rules wait for the choice.
        data.knowledge = Arc::new(job.data.knowledge.relaxed());
        Ok(Self { job, data, places, warnings, tally: Tally::default() })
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
        terms.for_each(|term| self.insert(GENERATED, term));
        self.places.len() > before
    }

    /// Each term comes with its place in a stream that begins with `own` of the library's own.
    pub(super) fn add_streamed(&mut self, terms: Vec<(usize, Term)>, own: usize) {
        for (place, term) in terms {
            self.insert(if place < own { 1 + place } else { GENERATED }, term);
        }
    }

    fn insert(&mut self, place: usize, term: Term) {
        if let Term::Binary(_, a, b) = &term
            && place == GENERATED
            && is_sum(&term)
        {
            let varying = [a, b].into_iter().filter(|own| symbols(own) > 0);
            varying.for_each(|own| self.insert(place, Term::clone(own)));
        } else if !self.holds(&term) {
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

    /// Puts every rule in force, and takes in the library's terms that others need.
    pub(super) fn apply_rules(&mut self) {
        let Dataset { knowledge, terms, .. } = self.job.data;
        let needed = self.data.terms.iter().flat_map(|term| knowledge.divisors(term));
        for term in needed.collect::<Vec<_>>() {
            self.insert(terms.iter().position(|own| *own == term).unwrap_or(GENERATED), term);
        }
        self.data.knowledge = knowledge.clone();
    }

    /// Drops the generated terms that the shortest description of the data does without.
    /// Those are built from so many `features`.
    pub(super) fn keep_thrifty(&mut self, features: usize) -> Result<()> {
        let (Job { settings, devices, .. }, count) = (self.job, self.places.len());
        if !self.places.contains(&GENERATED) {
            return Ok(());
        }
        // Parametric terms take part as they stand in the best model, with their derivatives.
        let mut settings = settings.clone();
        if !self.data.parametric.is_empty() {
            let found = self.fit(settings.max_terms)?;
            let best = &found.models[found.favourite()];
            settings.max_terms += best.parameters.len();
            let standing = best.jacobian().into_iter().filter(|own| !self.holds(own));
            self.data.terms.extend(standing.collect::<Vec<_>>());
        }
        let moments = self.moments()?;
        let problem =
            Problem::of_moments(&self.data, &moments, settings.intercept, settings.ridge)?;
        let length =
            |(at, term)| if self.places.get(at) == Some(&GENERATED) { symbols(term) } else { 0 };
        // A stop has ended the gathering, and this choice among few terms is still to be made.
        let unstopped = Devices { monitor: &Monitor::default(), ..devices };
        let devices = if devices.monitor.is_stopped() { unstopped } else { devices };
        let thrift = Thrift {
            job: Job { data: &self.data, settings: &settings, devices, ..self.job },
            moments: &moments,
            problem: &problem,
            lengths: self.data.terms.iter().enumerate().map(length).collect(),
            own_price: 2.0 * (self.job.data.terms.len() as f64).ln(),
            symbol_price: 2.0 * (features as f64 + 10.0).ln(),
        };
        let descriptions = thrift.shortest()?;
        self.data.terms.truncate(count);
        let by_length = |&a: &usize, &b: &usize| descriptions[a].0.total_cmp(&descriptions[b].0);
        let Some(best) = (0..descriptions.len()).min_by(by_length) else { return Ok(()) };
        // The size of a differential equation is chosen later, and may be less.
        let first = if self.data.explained.1 == LeftSide::Derivative { 0 } else { best };
        let is_used = |at: usize| descriptions[first..=best].iter().any(|own| own.1.contains(&at));
        let all =
            std::mem::take(&mut self.places).into_iter().zip(std::mem::take(&mut self.data.terms));
        let kept = all.enumerate().filter(|(at, (place, _))| *place != GENERATED || is_used(*at));
        (self.places, self.data.terms) = kept.map(|(_, own)| own).unzip();
        Ok(())
    }

    /// What the strategy that was asked for finds. Nothing is proved of the library.
    pub(super) fn finish(mut self) -> Result<Found> {
        let mut found = self.search(self.job.settings.clone())?;
        found.models.iter_mut().for_each(|model| model.optimal = false);
        let interrupted = found.interrupted || self.job.devices.monitor.is_stopped();
        Ok(Found { tally: self.tally, interrupted, conclusive: false, ..found })
    }

    fn moments(&self) -> Result<Moments> {
        let (Job { evidence, devices, .. }, data) = (self.job, &self.data);
        // A stop ends the gathering, and must not keep the rows from being read.
        let read = || {
            Moments::of_library(evidence, data, Devices { monitor: &Monitor::default(), ..devices })
        };
        devices.monitor.on_cpu("moments", read)
    }

    fn search(&mut self, mut settings: Settings) -> Result<Found> {
        let (data, moments) = (&self.data, self.moments()?);
        let mut problem = Problem::of_moments(data, &moments, settings.intercept, settings.ridge)?;
        problem.warnings.clone_from(&self.warnings);
        let count = problem.target() + data.parametric.len();
        settings.max_terms = settings.max_terms.min(count).max(settings.min_terms);
        let found = Job { data, settings: &settings, ..self.job }.find_in(&problem)?;
        self.tally += found.tally;
        Ok(found)
    }
}

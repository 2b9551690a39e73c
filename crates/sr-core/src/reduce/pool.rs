//! The terms that a screen has gathered, and fits among them.

use sr_model::internal::{Binary, Term, Unary};
use sr_model::{Diagnostic, Result};

use crate::estimate::{SearchResult, fit_problem};
use crate::library::Candidates;
use crate::problem::{Coverage, Problem};
use crate::rows::TermFactor;
use crate::run::{Monitor, Tally};
use crate::select::Job;
use crate::settings::{Settings, Strategy};

/// The models of each size whose residuals are screened against.
const LEADERS: usize = 2;

/// The place of every generated term.
pub(super) const GENERATED: usize = usize::MAX;

/// The columns, functions and operators in `term`, but for products and signs.
pub(super) fn symbols(term: &Term) -> usize {
    match term {
        Term::Number(_) | Term::Pi => 0,
        Term::Variable(_) | Term::Parameter(..) => 1,
        Term::Unary(function, x) => usize::from(*function != Unary::Neg) + symbols(x),
        Term::Binary(Binary::Mul, a, b) if !matches!(**a, Term::Number(_)) => {
            symbols(a) + symbols(b)
        }
        Term::Binary(_, a, b) => 1 + symbols(a) + symbols(b),
    }
}

/// As a candidate, a sum would only tie the coefficients of its summands.
pub(super) fn is_sum(term: &Term) -> bool {
    matches!(term, Term::Binary(Binary::Add | Binary::Sub, ..))
}

pub(super) struct Pool<'a> {
    pub(super) job: Job<'a>,
    pub(super) candidates: Candidates,
    /// Each term's place in the library. Generated ones come last, as they arrive.
    pub(super) places: Vec<usize>,
    pub(super) warnings: Vec<Diagnostic>,
    /// Models that the search starts from, as their terms.
    pub(super) seeds: Vec<Vec<Term>>,
    pub(super) tally: Tally,
}

impl<'a> Pool<'a> {
    /// Of a library of `library_size` candidates: the first `count` plain ones, those that a rule
    /// names, and the parametric ones.
    pub(super) fn new(job: Job<'a>, count: usize, library_size: usize) -> Self {
        let Candidates { terms, parametric, parameters, rules, .. } = job.candidates;
        let ruled = job.candidates.ruled_positions().into_iter().filter(|&at| at >= count);
        let places: Vec<usize> = (0..count).chain(ruled).collect();
        let candidates = Candidates {
            terms: places.iter().map(|&at| terms[at].clone()).collect(),
            parametric: parametric.clone(),
            parameters: parameters.clone(),

            // A model of any size is to guide the gathering, so most rules wait for the choice.
            rules: rules.relaxed(),
            screened_from: library_size,
            ..Candidates::default()
        };
        let (warnings, seeds, tally) = Default::default();
        Self { job, candidates, places, warnings, seeds, tally }
    }

    pub(super) fn holds(&self, term: &Term) -> bool {
        self.candidates.terms.contains(term)
    }

    /// Whether it has nothing but the constant.
    pub(super) fn is_empty(&self) -> bool {
        self.candidates.terms.len() + self.candidates.parametric.len() == 1
    }

    /// Returns whether any of the generated `terms` was new.
    pub(super) fn add(&mut self, terms: impl Iterator<Item = Term>) -> bool {
        let before = self.places.len();
        terms.for_each(|term| self.insert(GENERATED, term));
        self.places.len() > before
    }

    /// Returns whether any of the library's own `terms` was new. A term that is none counts as generated.
    pub(super) fn add_plain<'t>(&mut self, terms: impl IntoIterator<Item = &'t Term>) -> bool {
        let before = self.places.len();
        for term in terms {
            if !self.holds(term) {
                self.insert(self.job.candidates.position(term).unwrap_or(GENERATED), term.clone());
            }
        }
        self.places.len() > before
    }

    pub(super) fn insert(&mut self, place: usize, term: Term) {
        if let Term::Binary(_, a, b) = &term
            && place == GENERATED
            && is_sum(&term)
        {
            let varying = [a, b].into_iter().filter(|summand| symbols(summand) > 0);
            varying.for_each(|summand| self.insert(place, Term::clone(summand)));
        } else if !self.holds(&term)
            && self.job.candidates.units.as_ref().is_none_or(|units| units.allows(&term))
        {
            let at = self.places.partition_point(|&other| other <= place);
            self.places.insert(at, place);
            self.candidates.terms.insert(at, term);
        }
    }

    /// The best models up to `size`.
    pub(super) fn fit(&mut self, size: usize) -> Result<SearchResult> {
        let usual =
            Settings { min_terms: 1, max_terms: size, top: LEADERS, ..self.job.settings.clone() };
        self.search(Settings { strategy: Strategy::Auto, ..usual })
    }

    /// Puts every rule in force, and takes in the library's terms that others need.
    pub(super) fn apply_rules(&mut self) {
        let rules = &self.job.candidates.rules;
        let needed: Vec<Term> =
            self.candidates.terms.iter().flat_map(|term| rules.divisors(term)).collect();
        self.add_plain(&needed);
        self.candidates.rules = rules.clone();
    }

    /// What the strategy that was asked for finds, with the work of all searches so far.
    pub(super) fn fit_as_asked(&mut self) -> Result<SearchResult> {
        let result = self.search(self.job.settings.clone())?;
        let interrupted = result.interrupted || self.job.devices.monitor.is_stopped();
        Ok(SearchResult { tally: self.tally, interrupted, ..result })
    }

    pub(super) fn factor(&self) -> Result<TermFactor> {
        let Job { rows, devices, .. } = self.job;
        // A stop ends the gathering, and must not keep the rows from being read.
        devices.monitor.on_cpu("moments", || {
            rows.factor(&self.candidates.terms, devices.host, &Monitor::default())
        })
    }

    fn search(&mut self, mut settings: Settings) -> Result<SearchResult> {
        let job = Job { candidates: &self.candidates, ..self.job };
        let problem = job.problem(&self.factor()?)?;
        let column = |term: &Term| {
            (0..problem.free as u32).find(|&at| problem.term(job.candidates, at as usize) == term)
        };
        let subset = |terms: &Vec<Term>| terms.iter().filter_map(column).collect();
        let (seeds, warnings) = (self.seeds.iter().map(subset).collect(), self.warnings.clone());
        let problem = Problem { coverage: Coverage::Partial, seeds, warnings, ..problem };
        let count = problem.target() + job.candidates.parametric.len();
        settings.max_terms = settings.max_terms.min(count).max(settings.min_terms);
        let result = fit_problem(Job { settings: &settings, ..job }, &problem)?;
        self.tally += result.tally;
        Ok(result)
    }
}

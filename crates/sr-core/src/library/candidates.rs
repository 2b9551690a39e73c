//! The candidates of one equation, and those that are still to be generated.

use sr_model::Result;
use sr_model::internal::{ParameterBounds, Term, Unary, Variable, setting_error};

use super::resolved_rules::ResolvedRules;
use crate::settings::{Intercept, Limits, Rule, Screening, Settings};

/// A library's terms over the columns of one table, with the rules of one equation.
#[derive(Clone, Default)]
pub struct Candidates {
    /// Those without parameters. The constant comes first, whether or not it is a candidate.
    /// A term's *position* is its place here.
    pub(crate) terms: Vec<Term>,
    /// Those with parameters.
    pub(crate) parametric: Vec<Term>,
    pub(crate) parameters: Vec<ParameterBounds>,
    pub(crate) generation: Option<Generation>,
    pub(crate) rules: ResolvedRules,
    /// The number of candidates of which `terms` are what a screen left, or else 0.
    pub(crate) screened_from: usize,
}

impl Candidates {
    /// Just these plain terms.
    pub(crate) fn of(terms: Vec<Term>) -> Self {
        Self { terms, ..Self::default() }
    }

    /// Whether they are just the plain terms.
    pub(crate) fn is_fixed_and_linear(&self) -> bool {
        self.parametric.is_empty() && self.generation.is_none()
    }

    /// Whether some are parametric or were screened out, so that a problem holds only a part.
    pub(crate) fn exceed_plain_terms(&self) -> bool {
        !self.parametric.is_empty() || self.screened_from > 0
    }

    /// Whether any has a nonlinear parameter.
    pub fn have_parameters(&self) -> bool {
        !self.parametric.is_empty()
    }

    /// What the rules say of the coefficient of `term`.
    pub fn limits(&self, term: &Term) -> Limits {
        self.rules.limits(term)
    }

    /// The number of terms that every model has.
    pub(crate) fn forced(&self, settings: &Settings) -> usize {
        usize::from(settings.intercept == Intercept::Always) + self.rules.forced.len()
    }

    /// The rising positions of the forced terms after the constant.
    pub(crate) fn forced_positions(&self) -> Vec<usize> {
        self.positions_of(self.rules.forced.iter())
    }

    /// The same for every term that a rule asks for or limits.
    pub(crate) fn ruled_positions(&self) -> Vec<usize> {
        let ResolvedRules { rules, forced } = &self.rules;
        self.positions_of(rules.iter().flat_map(Rule::terms).chain(forced))
    }

    pub(crate) fn position(&self, term: &Term) -> Option<usize> {
        self.terms.iter().position(|known| known == term)
    }

    fn positions_of<'t>(&self, terms: impl Iterator<Item = &'t Term>) -> Vec<usize> {
        let positions = terms.filter_map(|term| self.position(term));
        let mut positions: Vec<usize> = positions.filter(|&position| position != 0).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

const MAX_DEPTH: usize = 3;

/// What a library asks to be generated, and how it is thinned.
#[derive(Clone)]
pub(crate) struct Generation {
    pub(crate) depth: usize,
    pub(crate) screening: Screening,
    /// The numeric features.
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Unary>,
}

impl Generation {
    pub(crate) fn new(
        depth: usize,
        screening: Screening,
        variables: &[Variable],
        functions: Vec<Unary>,
    ) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(setting_error("expand", format!("{depth} is more than {MAX_DEPTH}")));
        }
        let is_wanted = |x: &&Variable| depth > 0 && !matches!(x, Variable::Indicator { .. });
        let variables: Vec<Variable> = variables.iter().filter(is_wanted).cloned().collect();
        if depth > 0 && variables.is_empty() {
            return Err(setting_error("expand", "there is no numeric feature to combine"));
        }
        Ok(Self { depth, screening, variables, functions })
    }

    /// For the passes that look for factors, which only correlation can judge.
    pub(crate) fn by_correlation(&self) -> Self {
        Self { screening: Screening::Sis, ..self.clone() }
    }
}

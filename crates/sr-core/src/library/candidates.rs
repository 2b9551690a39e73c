//! The candidates of one equation, and those that are still to be generated.

use std::sync::Arc;

use sr_forms::internal::USUAL_FUNCTIONS;
use sr_model::Result;
use sr_model::internal::{Binary, ParameterBounds, Term, Unary, Variable, setting_error};

use super::resolved_rules::ResolvedRules;
use super::units::{Buckingham, Units};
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
    pub(crate) forms: Option<FormSpace>,
    /// It stands in for all terms, and its constants are the `parameters`.
    pub(crate) formula: Option<Term>,
    /// The terms and parameters whose constants all groups share.
    pub(crate) shared: Vec<Term>,
    /// The variables from which the terms are built, if units are to be applied to them.
    pub(crate) features: Vec<Variable>,
    pub(crate) units: Option<Arc<Units>>,
    pub(crate) rules: ResolvedRules,
    /// The number of candidates of which `terms` are what a screen left, or else 0.
    pub(crate) screened_from: usize,
}

impl Candidates {
    /// Just these plain terms.
    pub(crate) fn of(terms: Vec<Term>) -> Self {
        Self { terms, ..Self::default() }
    }

    /// Those without parameters. The constant comes first.
    pub fn plain_terms(&self) -> &[Term] {
        &self.terms
    }

    /// Whether any rule is in force.
    pub fn have_rules(&self) -> bool {
        !self.rules.rules.is_empty()
    }

    /// Just the rules that are in force, with no terms.
    pub fn rules_only(&self) -> Self {
        Self { rules: self.rules.clone(), ..Self::default() }
    }

    /// Adds `term` unless it is there, and returns its position.
    pub fn add(&mut self, term: Term) -> usize {
        self.position(&term).unwrap_or_else(|| {
            self.terms.push(term);
            self.terms.len() - 1
        })
    }

    /// Whether they are just the plain terms.
    pub(crate) fn is_fixed_and_linear(&self) -> bool {
        self.parametric.is_empty()
            && self.generation.is_none()
            && self.forms.is_none()
            && self.formula.is_none()
    }

    /// Whether some are parametric or were screened out, so that a problem holds only a part.
    pub(crate) fn exceed_plain_terms(&self) -> bool {
        !self.parametric.is_empty() || self.screened_from > 0
    }

    /// Whether any has a nonlinear parameter.
    pub fn have_parameters(&self) -> bool {
        !self.parametric.is_empty()
    }

    /// Whether a formula stands in for them.
    pub fn have_formula(&self) -> bool {
        self.formula.is_some()
    }

    /// Whether forms are searched beside them.
    pub fn have_forms(&self) -> bool {
        self.forms.is_some()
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
        let ResolvedRules { rules, forced, .. } = &self.rules;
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
/// Samples times generated terms in one pass: under a second on two cores.
const PASS_WORK: usize = 400_000_000;
const MAX_FORM_VARIABLES: usize = 256;

/// What the forms of a discovery are made of.
#[derive(Clone)]
pub(crate) struct FormSpace {
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Unary>,
    /// `min`, `max` or both.
    pub(crate) extremes: Vec<Binary>,
    /// What the units make of the variables, if they can make the target.
    pub(crate) groups: Option<Buckingham>,
}

impl FormSpace {
    /// Without `functions`, it has the usual ones.
    pub(crate) fn new(
        variables: &[Variable],
        functions: Option<Vec<Unary>>,
        extremes: Vec<Binary>,
    ) -> Result<Self> {
        if variables.len() > MAX_FORM_VARIABLES {
            let count = variables.len();
            let message = format!(
                "there are {count} features, lags and levels, and forms may have at most {MAX_FORM_VARIABLES}"
            );
            return Err(setting_error("discover", message));
        }
        let mut functions = functions.unwrap_or_else(|| USUAL_FUNCTIONS.to_vec());
        // A coefficient makes one logarithm of the other, and every form has signs and roots.
        functions
            .iter_mut()
            .filter(|function| **function == Unary::Log10)
            .for_each(|function| *function = Unary::Log);
        functions.retain(|function| !matches!(function, Unary::Neg | Unary::Sqrt));
        Ok(Self { variables: variables.to_vec(), functions, extremes, groups: None })
    }
}

/// What a library asks to be generated, and how it is thinned.
#[derive(Clone)]
pub(crate) struct Generation {
    pub(crate) depth: usize,
    pub(crate) screening: Screening,
    /// The numeric features.
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Unary>,
    /// The samples times generated terms that one pass may take.
    pub(crate) pass_work: usize,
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
        Ok(Self { depth, screening, variables, functions, pass_work: PASS_WORK })
    }

    /// For the passes that look for factors, which only correlation can judge.
    pub(crate) fn by_correlation(&self) -> Self {
        Self { screening: Screening::Sis, ..self.clone() }
    }
}

//! The rules of one equation, on the terms of its library.

use std::sync::Arc;

use sr_model::internal::{Term, Variable};

use super::probes::Probes;

use crate::settings::{Limits, Rule};

/// Rules that are known to name candidates, and not to contradict each other.
#[derive(Clone, Default)]
pub(crate) struct ResolvedRules {
    pub(crate) rules: Vec<Rule<Term>>,
    /// The terms of every model, with those that they need. The constant is left to the intercept.
    pub(crate) forced: Vec<Term>,
    /// Where the rules on the shape are checked, if there are any.
    pub(crate) probes: Option<Arc<Probes>>,
}

impl ResolvedRules {
    pub(crate) fn descriptions(&self) -> Vec<String> {
        let description = |rule: &Rule<Term>| {
            if rule.limits_shape() {
                format!("{rule} ({})", Probes::density())
            } else {
                rule.to_string()
            }
        };
        self.rules.iter().map(description).collect()
    }

    /// Whether some subsets of the candidates that are left break a rule, or need bounds.
    pub(crate) fn tests_subsets(&self) -> bool {
        let is_met_by_library = |rule: &Rule<Term>| match rule {
            Rule::Force(term) | Rule::Forbid(term) => term.parameters().is_empty(),
            _ => false,
        };
        !self.rules.iter().all(is_met_by_library)
    }

    /// The flag of the first rule that is no bound or fixed value.
    pub(crate) fn choosing_rule(&self) -> Option<&'static str> {
        let chooses = |rule: &&Rule<Term>| !matches!(rule, Rule::Bound(..) | Rule::Fix(..));
        self.rules.iter().find(chooses).map(Rule::setting)
    }

    /// Just the forced terms without parameters, and the forbidden ones.
    pub(crate) fn relaxed(&self) -> Self {
        let forbidding = self.rules.iter().filter(|rule| matches!(rule, Rule::Forbid(_)));
        let plain = self.forced.iter().filter(|term| term.parameters().is_empty());
        Self {
            rules: forbidding.cloned().collect(),
            forced: plain.cloned().collect(),
            probes: None,
        }
    }

    /// The rules for a search without the parametric terms: all of them, unless one names such a term.
    pub(crate) fn without_parameters(&self) -> Self {
        let mut named = self.rules.iter().flat_map(Rule::terms);
        if named.all(|term| term.parameters().is_empty()) { self.clone() } else { self.relaxed() }
    }

    pub(crate) fn forbids(&self, term: &Term) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::Forbid(named) if named == term))
    }

    /// Whether a rule asks for `term` or limits it.
    pub(crate) fn names(&self, term: &Term) -> bool {
        let names = |rule: &Rule<Term>| rule.terms().contains(term);
        (self.forced.contains(term) || self.rules.iter().any(names)) && !self.forbids(term)
    }

    /// Whether hierarchy may make `term` need another, or another need it.
    pub(crate) fn ranks(&self, term: &Term) -> bool {
        self.rules.contains(&Rule::Hierarchy) && term.factors().is_some()
    }

    pub(crate) fn limits(&self, term: &Term) -> Limits {
        let rules = self.rules.iter().filter(|rule| rule.terms() == std::slice::from_ref(term));
        rules.filter_map(Rule::limits).fold(Limits::NONE, Limits::and)
    }

    /// The same for a term whose parameters have their values.
    pub(crate) fn limits_of_fitted(&self, term: &Term) -> Limits {
        let unfitted = |leaf: &Term| match leaf {
            Term::Parameter(name, _) => Some(Term::Parameter(name.clone(), 0.0)),
            _ => None,
        };
        if self.rules.is_empty() { Limits::NONE } else { self.limits(&term.with_leaves(&unfitted)) }
    }

    /// The monomials that a model must have beside `term`, under hierarchy.
    pub(crate) fn divisors(&self, term: &Term) -> Vec<Term> {
        let mut all = Vec::new();
        let mut unvisited = vec![term.clone()];
        while let Some(term) = unvisited.pop().filter(|_| self.rules.contains(&Rule::Hierarchy)) {
            for parent in parents(&term).iter().map(|factors| Term::monomial(factors)) {
                if !all.contains(&parent) {
                    all.push(parent.clone());
                    unvisited.push(parent);
                }
            }
        }
        all
    }
}

/// The factors of each monomial that is `term` less one factor, but for the constant.
pub(super) fn parents(term: &Term) -> Vec<Vec<&Variable>> {
    let factors = term.factors().filter(|factors| factors.len() > 1).unwrap_or_default();
    let distinct = (0..factors.len()).filter(|&at| at == 0 || factors[at - 1] != factors[at]);
    distinct.map(|at| [&factors[..at], &factors[at + 1..]].concat()).collect()
}

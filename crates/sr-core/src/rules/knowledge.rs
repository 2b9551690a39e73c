//! The rules of one equation, on the terms of its library.

use std::sync::Arc;

use sr_model::Result;
use sr_model::internal::{Term, Variable, listed, quoted, setting_error};

use super::Rule;
use super::admission::Limits;
use super::conflicts::{check_form, forced_terms};
use super::names::candidate;
use crate::data::Dataset;
use crate::settings::{Intercept, Settings};

/// Rules that are known to name candidates, and not to contradict each other.
#[derive(Clone, Default)]
pub(crate) struct Knowledge {
    pub(super) rules: Vec<Rule<Term>>,
    /// The terms of every model, with those that they need. The constant is left to the intercept.
    pub(crate) forced: Vec<Term>,
}

impl Dataset<'_> {
    /// Takes in the rules of its own equation, one of those of `outputs`, and returns its settings.
    pub(crate) fn learn(&mut self, settings: &Settings, outputs: &[String]) -> Result<Settings> {
        let column = |name: &String| self.table.resolve(name).unwrap_or_else(|| name.clone());
        let mut rules = Vec::new();
        for (output, rule) in &settings.rules.list {
            let refuse = |message| setting_error(rule.setting(), message);
            if let Some(output) = output {
                if !outputs.iter().any(|own| column(own) == column(output)) {
                    let (output, known) = (quoted(output), outputs.iter().map(|own| quoted(own)));
                    return Err(refuse(format!(
                        "{output} has no equation; only {}",
                        listed(known)
                    )));
                }
                if column(output) != self.explained.0 {
                    continue;
                }
            }
            check_form(rule).map_err(refuse)?;
            rules.push(rule.resolved(|text| candidate(self, text).map_err(refuse))?);
        }
        let mut forced = forced_terms(self, &rules, settings)?;
        let intercept = match forced.extract_if(.., |term| *term == Term::ONE).count() {
            0 if rules.contains(&Rule::Forbid(Term::ONE)) => Intercept::Never,
            0 => settings.intercept,
            _ => Intercept::Always,
        };
        self.knowledge = Arc::new(Knowledge { rules, forced });
        Ok(Settings { intercept, ..settings.clone() })
    }

    /// The same for the only equation.
    pub fn learn_alone(&mut self, settings: &Settings) -> Result<Settings> {
        let outputs = [self.explained.0.clone()];
        self.learn(settings, &outputs)
    }

    /// Refuses other `settings` that contradict the rules that it has.
    pub(crate) fn check_rules(&self, settings: &Settings) -> Result<()> {
        forced_terms(self, &self.knowledge.rules, settings).map(drop)
    }

    /// The number of terms that every model has.
    pub(crate) fn forced(&self, settings: &Settings) -> usize {
        usize::from(settings.intercept == Intercept::Always) + self.knowledge.forced.len()
    }

    /// The rising positions of the forced terms after the constant.
    pub(crate) fn forced_positions(&self) -> Vec<usize> {
        self.positions_of(self.knowledge.forced.iter())
    }

    /// The same for every term that a rule asks for or limits.
    pub(crate) fn ruled_positions(&self) -> Vec<usize> {
        let Knowledge { rules, forced } = &*self.knowledge;
        self.positions_of(rules.iter().flat_map(Rule::terms).chain(forced))
    }

    fn positions_of<'t>(&self, terms: impl Iterator<Item = &'t Term>) -> Vec<usize> {
        let position = |term: &Term| self.terms.iter().position(|own| own == term);
        let mut positions: Vec<usize> = terms.filter_map(position).filter(|&at| at != 0).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

impl Knowledge {
    pub(crate) fn descriptions(&self) -> Vec<String> {
        self.rules.iter().map(Rule::to_string).collect()
    }

    /// Whether some subsets of the candidates that are left break a rule, or need bounds.
    pub(crate) fn tests_subsets(&self) -> bool {
        let is_met_by_library = |rule: &Rule<Term>| matches!(rule, Rule::Force(term) | Rule::Forbid(term) if term.parameters().is_empty());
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
        Self { rules: forbidding.cloned().collect(), forced: plain.cloned().collect() }
    }

    pub(crate) fn forbids(&self, term: &Term) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::Forbid(own) if own == term))
    }

    /// Whether a rule asks for `term` or limits it.
    pub(crate) fn names(&self, term: &Term) -> bool {
        let names = |rule: &Rule<Term>| rule.terms().contains(term);
        (self.forced.contains(term) || self.rules.iter().any(names)) && !self.forbids(term)
    }

    pub(crate) fn limits(&self, term: &Term) -> Limits {
        let own = self.rules.iter().filter(|rule| rule.terms() == std::slice::from_ref(term));
        own.filter_map(Rule::limits).fold(Limits::NONE, Limits::and)
    }

    pub(crate) fn bounds_any(&self, terms: &[Term]) -> bool {
        terms.iter().any(|term| self.limits(term).bounds != Limits::NONE.bounds)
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

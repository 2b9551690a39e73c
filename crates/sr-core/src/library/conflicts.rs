//! Putting rules in force, unless no model could keep them.

use sr_model::internal::{Term, counted, listed, quoted, setting_error};
use sr_model::{Error, Result};

use super::candidates::Candidates;
use super::names::named_candidate;
use super::resolved_rules::{ResolvedRules, parents};
use crate::settings::{Intercept, Rule, Strategy, distinct};

/// What the settings of a search leave to the rules.
#[derive(Clone, Copy)]
pub(crate) struct RuleLimits {
    pub(crate) intercept: Intercept,
    /// `None` where every candidate is fitted.
    pub(crate) max_terms: Option<usize>,
    /// The strategy, if it cannot add several terms as one.
    pub(crate) picks_singly: Option<Strategy>,
}

impl Candidates {
    /// Takes in the `rules` of one equation, and returns the role that they leave to the constant.
    /// In an equation that `is_lagged`, a bare name means the present row.
    pub(crate) fn resolve_rules(
        &mut self,
        rules: &[&Rule<String>],
        is_lagged: bool,
        limits: RuleLimits,
    ) -> Result<Intercept> {
        let resolve = |rule: &&Rule<String>| {
            let refuse = |message| setting_error(rule.setting(), message);
            check_form(rule).map_err(refuse)?;
            if self.formula.is_some() && !rule.limits_shape() {
                return Err(refuse(
                    "a formula has no terms to choose among; param bounds its constants, and a known one is written as a number".to_owned(),
                ));
            }
            rule.resolved(|text| named_candidate(self, text, is_lagged).map_err(refuse))
        };
        let rules = rules.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        let mut forced = forced_terms(self, &rules, limits)?;
        let intercept = match forced.extract_if(.., |term| *term == Term::ONE).count() {
            0 if rules.contains(&Rule::Forbid(Term::ONE)) => Intercept::Never,
            0 => limits.intercept,
            _ => Intercept::Always,
        };
        self.rules = ResolvedRules { rules, forced, probes: None };
        Ok(intercept)
    }

    /// Takes in the `names` of the constants that all groups share: parameters, or the terms of coefficients.
    pub(crate) fn share(&mut self, names: &[String]) -> Result<()> {
        let find = |name: &String| {
            match self.parameters.iter().find(|bounds| *bounds.name == *name.trim()) {
Some(bounds) => Ok(Term::Parameter(bounds.name.clone(), 0.0)),
None if self.formula.is_some() => {
let known = listed(self.parameters.iter().map(|bounds| quoted(&bounds.name)));
Err(format!("{} is no constant of the formula, which has {known}", quoted(name)))
}
None if self.have_forms() => Err("the constants of a law have no names before it is found; give its form as a formula".to_owned()),
None => named_candidate(self, name, false),
}
        };
        let shared = names
            .iter()
            .map(find)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|message| setting_error("shared", message))?;
        self.shared = distinct(shared);
        if self.formula.is_some() && self.shared.len() == self.parameters.len() {
            return Err(setting_error("shared", "that leaves the groups no constant of their own"));
        }
        Ok(())
    }

    /// Refuses other `limits` that contradict the rules in force.
    pub(crate) fn check_rules(&self, limits: RuleLimits) -> Result<()> {
        forced_terms(self, &self.rules.rules, limits).map(drop)
    }
}

/// Refuses a rule that is wrong by itself.
fn check_form(rule: &Rule<String>) -> Result<(), String> {
    let objection = match rule {
        Rule::Bound(_, [low, high]) | Rule::Response([low, high])
            if !(low <= high && *low < f64::INFINITY && *high > -f64::INFINITY) =>
        {
            "leaves no value; the lower bound comes first"
        }
        Rule::Fix(_, value) if !value.is_finite() => "needs a finite number",
        Rule::Together(terms) | Rule::AtMost(_, terms) if terms.is_empty() => "names no term",
        _ => return Ok(()),
    };
    Err(format!("{rule} {objection}"))
}

/// A term that every model has, and the rules that make it so.
struct Forced {
    term: Term,
    setting: &'static str,
    cause: String,
}

fn contradiction(setting: &'static str, one: impl ToString, other: impl ToString) -> Error {
    setting_error(setting, format!("{} contradicts {}", one.to_string(), other.to_string()))
}

/// Some of `forced`, against the one rule or setting that they exceed together.
fn excess<'a>(forced: impl Iterator<Item = &'a Forced> + Clone, limit: String) -> Error {
    let setting = forced.clone().last().map_or("force", |last| last.setting);
    let causes = distinct(forced.map(|forced| forced.cause.clone()));
    contradiction(setting, listed(causes.into_iter()), limit)
}

/// The terms that every model has, unless the rules contradict each other or the settings.
fn forced_terms(
    candidates: &Candidates,
    rules: &[Rule<Term>],
    limits: RuleLimits,
) -> Result<Vec<Term>> {
    check_limits(rules)?;
    let forced = closure(candidates, rules, limits.intercept)?;
    let constant = forced.iter().find(|entry| entry.term == Term::ONE);
    if let Some(entry) = constant.filter(|_| limits.intercept == Intercept::Never) {
        return Err(contradiction(entry.setting, &entry.cause, "intercept never"));
    }
    if let Some(most) = limits.max_terms.filter(|&most| forced.len() > most) {
        let terms = counted(forced.len(), "term");
        return Err(excess(forced.iter(), format!("max-terms {most}, by asking for {terms}")));
    }
    let complexity =
        forced.iter().map(|entry| entry.term.complexity()).fold(0, u32::saturating_add);
    for rule in rules {
        let named = forced.iter().filter(|entry| rule.terms().contains(&entry.term));
        let count = named.clone().count();
        match *rule {
            Rule::Forbid(_) if count > 0 => return Err(excess(named, rule.to_string())),
            Rule::AtMost(most, _) if count > most => return Err(excess(named, rule.to_string())),
            Rule::Together(ref all) if count < all.len() => {
                if let Some(strategy) = limits.picks_singly {
                    let other = format!("strategy {strategy}, which picks terms singly");
                    return Err(contradiction("together", rule, other));
                }
            }
            Rule::MaxComplexity(most) if complexity > most => {
                return Err(excess(forced.iter(), format!("{rule}, by asking for {complexity}")));
            }
            _ => {}
        }
    }
    Ok(forced.into_iter().map(|entry| entry.term).collect())
}

/// Ranges on a line have a common point if each two of them have.
fn check_limits(rules: &[Rule<Term>]) -> Result<()> {
    for (place, rule) in rules.iter().enumerate() {
        for earlier in rules[..place].iter().filter(|other| other.terms() == rule.terms()) {
            if earlier.limits().zip(rule.limits()).is_some_and(|(a, b)| a.excludes(b)) {
                return Err(contradiction(rule.setting(), rule, earlier));
            }
        }
    }
    Ok(())
}

fn closure(
    candidates: &Candidates,
    rules: &[Rule<Term>],
    intercept: Intercept,
) -> Result<Vec<Forced>> {
    let mut forced: Vec<Forced> = Vec::new();
    let add = |forced: &mut Vec<Forced>, term: &Term, setting, cause: String| {
        if forced.iter().all(|entry| entry.term != *term) {
            forced.push(Forced { term: term.clone(), setting, cause });
        }
    };
    if intercept == Intercept::Always {
        add(&mut forced, &Term::ONE, "intercept", "intercept always".to_owned());
    }
    for rule in rules {
        if let Rule::Force(term) | Rule::Fix(term, _) = rule {
            add(&mut forced, term, rule.setting(), rule.to_string());
        }
    }
    let mut next = 0;
    while let Some(Forced { term, setting, cause }) = forced.get(next) {
        let (term, setting, cause) = (term.clone(), *setting, cause.clone());
        for rule in rules {
            let needed = match rule {
                Rule::Together(terms) if terms.contains(&term) => terms.clone(),
                Rule::Hierarchy => parents(&term).iter().map(|part| Term::monomial(part)).collect(),
                _ => continue,
            };
            let with = format!(" with {rule}");
            let cause =
                if cause.contains(&with) { cause.clone() } else { format!("{cause}{with}") };
            for term in needed {
                if !(candidates.terms.contains(&term) || candidates.parametric.contains(&term)) {
                    let term = quoted(&term.to_string());
                    let message = format!("{cause} needs {term}, which is no candidate");
                    return Err(setting_error(setting, message));
                }
                add(&mut forced, &term, setting, cause.clone());
            }
        }
        next += 1;
    }
    Ok(forced)
}

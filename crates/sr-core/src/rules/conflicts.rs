//! Rules that no model could keep.

use sr_model::internal::{Term, counted, listed, quoted, setting_error};
use sr_model::{Error, Result};

use super::Rule;
use super::knowledge::parents;
use crate::data::Dataset;
use crate::settings::{Intercept, Settings, Strategy};

/// Refuses a rule that is wrong by itself.
pub(super) fn check_form(rule: &Rule<String>) -> Result<(), String> {
    let objection = match rule {
        Rule::Bound(_, [low, high])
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
fn excess<'a>(forced: impl Iterator<Item = &'a Forced>, limit: String) -> Error {
    let (mut setting, mut causes) = ("force", Vec::new());
    for own in forced {
        setting = own.setting;
        causes.extend(Some(own.cause.clone()).filter(|cause| !causes.contains(cause)));
    }
    contradiction(setting, listed(causes.into_iter()), limit)
}

/// The terms that every model has, unless the rules contradict each other or the settings.
pub(super) fn forced_terms(
    data: &Dataset<'_>,
    rules: &[Rule<Term>],
    settings: &Settings,
) -> Result<Vec<Term>> {
    check_limits(rules)?;
    let forced = closure(data, rules, settings.intercept)?;
    let constant = forced.iter().find(|own| own.term == Term::ONE);
    if let Some(own) = constant.filter(|_| settings.intercept == Intercept::Never) {
        return Err(contradiction(own.setting, &own.cause, "intercept never"));
    }
    if forced.len() > settings.max_terms && settings.strategy != Strategy::Full {
        let (most, terms) = (settings.max_terms, counted(forced.len(), "term"));
        return Err(excess(forced.iter(), format!("max-terms {most}, by asking for {terms}")));
    }
    let complexity = forced.iter().map(|own| own.term.complexity()).fold(0, u32::saturating_add);
    for rule in rules {
        let named = || forced.iter().filter(|own| rule.terms().contains(&own.term));
        match *rule {
            Rule::Forbid(_) if named().count() > 0 => {
                return Err(excess(named(), rule.to_string()));
            }
            Rule::AtMost(most, _) if named().count() > most => {
                return Err(excess(named(), rule.to_string()));
            }
            Rule::Together(ref all)
                if settings.strategy == Strategy::Aols && named().count() < all.len() =>
            {
                return Err(contradiction(
                    "together",
                    rule,
                    "strategy aols, which picks terms singly",
                ));
            }
            Rule::MaxComplexity(most) if complexity > most => {
                return Err(excess(forced.iter(), format!("{rule}, by asking for {complexity}")));
            }
            _ => {}
        }
    }
    Ok(forced.into_iter().map(|own| own.term).collect())
}

/// Ranges on a line have a common point if each two of them have.
fn check_limits(rules: &[Rule<Term>]) -> Result<()> {
    for (place, rule) in rules.iter().enumerate() {
        for earlier in rules[..place].iter().filter(|own| own.terms() == rule.terms()) {
            if earlier.limits().zip(rule.limits()).is_some_and(|(a, b)| a.excludes(b)) {
                return Err(contradiction(rule.setting(), rule, earlier));
            }
        }
    }
    Ok(())
}

fn closure(data: &Dataset<'_>, rules: &[Rule<Term>], intercept: Intercept) -> Result<Vec<Forced>> {
    let mut forced: Vec<Forced> = Vec::new();
    let add = |forced: &mut Vec<Forced>, term: &Term, setting, cause: String| {
        if forced.iter().all(|own| own.term != *term) {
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
                Rule::Hierarchy => parents(&term).iter().map(|own| Term::monomial(own)).collect(),
                _ => continue,
            };
            let with = format!(" with {rule}");
            let cause =
                if cause.contains(&with) { cause.clone() } else { format!("{cause}{with}") };
            for term in needed {
                if !(data.terms.contains(&term) || data.parametric.contains(&term)) {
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

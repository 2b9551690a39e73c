//! The parameters that are rules.

use std::ops::RangeInclusive;

use pyo3::prelude::*;
use sr_engine::Rules;

use crate::errors::Result;
use crate::parameters::{Parameters, Value};

const NAMES: [&str; 10] = [
    "force",
    "forbid",
    "positive",
    "negative",
    "bound",
    "fix",
    "together",
    "at_most",
    "hierarchy",
    "max_complexity",
];

/// Those of every equation, and those of single ones.
pub fn rules(parameters: &Parameters<'_>) -> Result<Rules> {
    const FORM: &str = "a dict such as {'x': {'force': 'y'}}";
    let mut rules = shared(parameters)?;
    let adders: [fn(Rules, String) -> Rules; 2] = [Rules::increasing, Rules::decreasing];
    for (name, add) in ["increasing", "decreasing"].into_iter().zip(adders) {
        rules = parameters.apply(rules, name, Value::names, |rules, columns| {
            columns.into_iter().fold(rules, add)
        })?;
    }
    rules = parameters.apply(rules, "response", open_range, Rules::response)?;
    for (output, scoped) in parameters.pairs("equation_rules", FORM)? {
        for (key, _) in scoped.pairs(FORM)? {
            if !NAMES.contains(&key.text()?.as_str()) {
                return Err(key.refuse(&format!("one of {}", NAMES.join(", "))));
            }
        }
        rules = rules.equation(output.text()?, shared(&scoped.object.extract()?)?);
    }
    Ok(rules)
}

pub fn open_range(ends: &Value<'_>) -> Result<RangeInclusive<f64>> {
    const FORM: &str = "a pair (low, high), of which one may be None";
    let [low, high] = &ends.list(FORM)?[..] else { return Err(ends.refuse(FORM)) };
    let end =
        |value: &Value<'_>, open| if value.object.is_none() { Ok(open) } else { value.number() };
    Ok(end(low, f64::NEG_INFINITY)?..=end(high, f64::INFINITY)?)
}

fn shared(parameters: &Parameters<'_>) -> Result<Rules> {
    let mut rules = Rules::new();
    let adders: [fn(Rules, String) -> Rules; 4] =
        [Rules::force, Rules::forbid, Rules::positive, Rules::negative];
    for (name, add) in NAMES.into_iter().zip(adders) {
        let add_all = |rules, terms: Vec<String>| terms.into_iter().fold(rules, add);
        rules = parameters.apply(rules, name, Value::names, add_all)?;
    }
    for (term, ends) in parameters.pairs("bound", "a dict such as {'x': (0, 1)}")? {
        rules = rules.bound(term.text()?, open_range(&ends)?);
    }
    for (term, value) in parameters.pairs("fix", "a dict such as {'t^2': -4.905}")? {
        rules = rules.fix(term.text()?, value.number()?);
    }
    if let Some(together) = parameters.get("together") {
        let groups = together.list("a list of terms, or of such lists")?;
        let is_one = !groups.is_empty() && groups.iter().all(Value::is_text);
        for group in if is_one { vec![together] } else { groups } {
            rules = rules.together(group.names()?);
        }
    }
    for (terms, count) in parameters.pairs("at_most", "a dict such as {('x', 'log(x)'): 1}")? {
        rules = rules.at_most(count.whole()?, terms.names()?);
    }
    if parameters.is_set("hierarchy")? {
        rules = rules.hierarchy();
    }
    parameters.apply(rules, "max_complexity", Value::whole, Rules::max_complexity)
}

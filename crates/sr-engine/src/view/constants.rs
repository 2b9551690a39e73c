//! The tables of a model's constants, as text.

use sr_model::internal::{Groups, counted, printable, significant};
use sr_model::{Model, Result};

use super::table::TextTable;

const MOST_GROUPS: usize = 30;

fn add_intervals(
    table: &mut TextTable<usize>,
    level: f64,
    intervals: &[(f64, f64)],
    digits: usize,
) {
    let percent = (level * 1e8).round() / 1e6;
    let end = |value: f64| if value.is_nan() { "-".to_owned() } else { significant(value, digits) };
    table.right(&format!("{percent}% from"), |at| end(intervals[at].0));
    table.right("to", |at| end(intervals[at].1));
}

fn add_units<'a>(table: &mut TextTable<usize>, model: &Model, name: impl Fn(usize) -> &'a str) {
    if !model.units.is_empty() {
        table.left("unit", |at| model.unit(name(at)).unwrap_or_default());
    }
}

fn of_terms(model: &Model, level: Option<f64>, digits: usize) -> Result<String> {
    let (terms, fixed) = (model.terms(), model.fixed_terms());
    let mut table = TextTable::new(0..terms.len());
    table.left("term", |at| printable(&terms[at]));
    table.right("coefficient", |at| match model.own_name(at) {
        Some(name) => name.to_string(),
        None => significant(model.coefficients()[at], digits),
    });
    table.right("std error", |at| match fixed.contains(&terms[at]) {
        true => "fixed".to_owned(),
        false if model.own_name(at).is_some() => "below".to_owned(),
        false => significant(model.std_errors()[at], 3),
    });
    if let Some(level) = level {
        add_intervals(&mut table, level, &model.intervals(level)?, digits);
    }
    if let Some(ratios) = model.err() {
        table.right("ERR", |at| significant(ratios[at], 6));
    }
    add_units(&mut table, model, |at| &terms[at]);
    Ok(table.text())
}

/// The first `count` parameters.
fn of_parameters(model: &Model, count: usize, level: Option<f64>, digits: usize) -> Result<String> {
    let (parameters, mut table) = (model.parameters(), TextTable::new(0..count));
    table.left("parameter", |at| printable(parameters[at].name()));
    table.right("value", |at| significant(parameters[at].value(), digits));
    table.right("std error", |at| significant(parameters[at].std_error(), 3));
    if let Some(level) = level {
        add_intervals(&mut table, level, &model.parameter_intervals(level)?, digits);
    }
    add_units(&mut table, model, |at| parameters[at].name());
    Ok(table.text())
}

/// A line for each group.
fn of_groups(
    model: &Model,
    Groups { column, levels, own, members, .. }: &Groups,
    digits: usize,
) -> String {
    let mut table = TextTable::new(levels.iter().zip(members).take(MOST_GROUPS));
    table.left(&printable(column), |(level, _)| printable(level));
    for (place, name) in own {
        let heading = model.unit(name).map_or(name.to_string(), |unit| format!("{name} [{unit}]"));
        table.right(&heading, |(_, member)| significant(member.values[*place], digits));
        table.right("std error", |(_, member)| significant(member.std_errors[*place], 3));
    }
    table.text()
}

/// With a `level`, it shows intervals.
pub(super) fn tables(model: &Model, level: Option<f64>) -> Result<String> {
    let (digits, mut tables) = (model.digits(), Vec::new());
    if !model.is_formula {
        tables.push(of_terms(model, level, digits)?);
    }
    // Intervals need a line for each constant.
    let groups = model.groups.as_ref();
    let of_each = groups
        .filter(|_| level.is_some())
        .map_or(0, |groups| groups.own.len() * groups.levels.len().min(MOST_GROUPS));
    if let count @ 1.. = model.shared_parameters().count() + of_each {
        tables.push(of_parameters(model, count, level, digits)?);
    }
    tables
        .extend(groups.filter(|_| level.is_none()).map(|groups| of_groups(model, groups, digits)));
    let mut out = tables.join("\n");
    if let rest @ 1.. = groups.map_or(0, |groups| groups.levels.len().saturating_sub(MOST_GROUPS)) {
        out +=
            &format!("and {}, which --json and the model file hold\n", counted(rest, "more group"));
    }
    if level.is_some() && !model.is_formula {
        out += "these intervals ignore that the same rows chose the terms\n";
    }
    Ok(out)
}

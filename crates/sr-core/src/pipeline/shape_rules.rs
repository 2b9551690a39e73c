//! Puts the rules on the shape of a response in force.

use std::collections::BTreeMap;

use sr_model::internal::{LeftSide, Response, Term, quoted, setting_error};
use sr_model::{Result, Table};

use crate::estimate::RowLoss;
use crate::library::{Candidates, Probes};
use crate::rows::{RowInfo, RowSource};
use crate::settings::Rule;

/// The sum of the terms at which the prediction is `value`. Beyond what a model can predict, it is infinite.
fn sum_at(info: &RowInfo, value: f64, beyond: f64) -> Result<f64> {
    let sum = match (&*info.response, &info.predicted) {
        _ if value.is_infinite() => f64::NAN,
        (Response { loss, .. }, _) if loss.has_link() => RowLoss::new(*loss).link(value),
        (Response { expression: Some(expression), .. }, Some(column)) => {
            Table::new().with_numbers(column, vec![value])?.evaluate(expression)?[0]
        }
        _ => value,
    };
    Ok(if sum.is_nan() { beyond } else { sum })
}

/// 1 if the prediction rises with the sum of the terms, and -1 if it falls.
fn direction(rows: &dyn RowSource, table: &Table<'_>, setting: &'static str) -> Result<f64> {
    let info = rows.info();
    let (Some(expression), Some(column)) = (&info.response.expression, &info.predicted) else {
        return Ok(1.0);
    };
    if info.response.loss.has_link() {
        return Ok(1.0);
    }
    if expression.variables().iter().any(|variable| variable.column() != column) {
        return Err(setting_error(
            setting,
            "the target mixes several columns, so its shape is not that of the terms",
        ));
    }
    let [low, high] = sr_model::internal::range_of(table.numbers(column)?);
    Ok(if sum_at(info, high, 0.0)? < sum_at(info, low, 0.0)? { -1.0 } else { 1.0 })
}

impl Candidates {
    pub(super) fn resolve_shape(&mut self, rows: &dyn RowSource) -> Result<()> {
        let rules: Vec<&Rule<Term>> =
            self.rules.rules.iter().filter(|rule| rule.limits_shape()).collect();
        let Some(setting) = rules.first().map(|rule| rule.setting()) else { return Ok(()) };
        let info = rows.info();
        let Some(table) =
            rows.held().map(|rows| rows.table()).filter(|_| info.left == LeftSide::Value)
        else {
            return Err(setting_error(
                setting,
                "only a plain fit of a table in memory has a shape",
            ));
        };
        let is_input = |name: &&str| *name != info.target && Some(*name) != info.weights.as_deref();
        let ranges: BTreeMap<String, [f64; 2]> = table
            .names()
            .filter(is_input)
            .filter_map(|name| Some((name.to_owned(), rows.range(name)?)))
            .collect();
        let (direction, mut slopes, mut bounds) =
            (direction(rows, table, setting)?, Vec::new(), [f64::NEG_INFINITY, f64::INFINITY]);
        for rule in rules {
            match rule {
                Rule::Monotone(column, sign) => {
                    let column = table.find(rule.setting(), column)?;
                    if !ranges.contains_key(&column) {
                        return Err(setting_error(
                            rule.setting(),
                            format!("{} is no numeric column that the terms read", quoted(&column)),
                        ));
                    }
                    slopes.push((column, direction * sign));
                }
                Rule::Response([low, high]) => {
                    let [a, b] = [
                        sum_at(info, *low, -direction * f64::INFINITY)?,
                        sum_at(info, *high, direction * f64::INFINITY)?,
                    ];
                    bounds = [bounds[0].max(a.min(b)), bounds[1].min(a.max(b))];
                }
                _ => {}
            }
        }
        self.rules.probes = Some(Probes::new(&slopes, bounds, ranges, info.levels.clone()).into());
        Ok(())
    }
}

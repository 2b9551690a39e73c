//! The table of a fit that has a condition on its rows, or expressions for its target and weights.
//!
//! Each expression becomes a column, named as it prints, so that later stages see a plain table.

use std::borrow::Cow;

use sr_model::internal::{
    Binary, Column, Response, Selection, Term, Variable, counted, data_error, listed, quoted,
    setting_error, with_column,
};
use sr_model::{Diagnostic, Loss, Result, Table, diagnostic};

use super::info::RowInfo;
use super::recipe::{Recipe, Roles};
use crate::settings::distinct;

/// An inverse must restore each cell to within this share.
const INVERTED: f64 = 1e-7;

pub(crate) struct Derived<'a> {
    pub(crate) table: Cow<'a, Table<'a>>,
    /// It names columns of that table.
    pub(crate) recipe: Cow<'a, Recipe>,
    response: Response,
    /// What the models predict, if that is not the column that is fitted.
    predicted: Option<String>,
    has_weight_expression: bool,
    warnings: Vec<Diagnostic>,
}

impl Roles {
    /// The first option that makes `table` need deriving, or its rows grouping.
    pub fn deriving_option(&self, table: Option<&Table<'_>>) -> Option<&'static str> {
        let is_expression = |setting, text: &String| {
            table.is_some_and(|table| {
                table.resolve(text).is_none() && table.expression(setting, text).is_ok()
            })
        };
        let uses = [
            ("where", !self.conditions.is_empty()),
            ("sigma", self.sigma.is_some()),
            ("per", self.per.is_some()),
            ("target", is_expression("target", &self.target)),
            ("weights", self.weights.iter().any(|text| is_expression("weights", text))),
        ];
        uses.into_iter().find_map(|(setting, is_used)| is_used.then_some(setting))
    }
}

fn columns_of(term: &Term) -> Vec<String> {
    distinct(term.variables().into_iter().map(|variable| variable.column().to_owned()))
}

fn as_column(term: &Term) -> Option<&str> {
    if let Term::Variable(Variable::Column(name)) = term { Some(name) } else { None }
}

impl<'a> Derived<'a> {
    pub(crate) fn new(table: &'a Table<'a>, recipe: &'a Recipe, loss: Loss) -> Result<Self> {
        let mut derived = Self {
            table: Cow::Borrowed(table),
            recipe: Cow::Borrowed(recipe),
            response: Response { loss, ..Response::default() },
            predicted: None,
            has_weight_expression: false,
            warnings: Vec::new(),
        };
        if !recipe.roles.conditions.is_empty() {
            derived.select(&recipe.roles.conditions)?;
        }
        let target = table.expression("target", &recipe.roles.target)?;
        if as_column(&target).is_none() {
            derived.fit_expression(&target)?;
        } else if table.resolve(&recipe.roles.target).is_none() {
            derived.roles().target = columns_of(&target).concat();
        }
        if loss.has_link() {
            derived.link(loss)?;
        } else if let Some(name) = as_column(&target)
            && matches!(derived.table.column(name)?, Column::Text(cells) if cells.levels.len() == 2)
        {
            derived.table.numbers(name).map_err(|cause| {
                data_error(format!("{cause}; --loss logistic fits an outcome of two levels"))
            })?;
        }
        derived.weigh(&target)?;
        Ok(derived)
    }

    /// Tells the rows of its table what their models are of.
    pub(crate) fn describe(&self, info: &mut RowInfo) {
        if self.response != Response::default() {
            info.response = self.response.clone().into();
        }
        info.predicted.clone_from(&self.predicted);
        info.has_weight_expression = self.has_weight_expression;
        info.is_absolute = self.recipe.roles.sigma.is_some() || self.response.loss.has_link();
        info.warnings.extend_from_slice(&self.warnings);
    }

    fn roles(&mut self) -> &mut Roles {
        &mut self.recipe.to_mut().roles
    }

    /// Keeps `columns` from being features by default.
    fn leave_out(&mut self, columns: impl IntoIterator<Item = String>) {
        self.roles().spent.extend(columns);
    }

    /// Adds a column that is named like `wanted`, and returns its name.
    fn add(&mut self, wanted: String, values: Vec<f64>) -> Result<String> {
        let mut name = wanted;
        while self.table.position(&name).is_some() {
            name = format!("({name})");
        }
        let table = match std::mem::take(&mut self.table) {
            Cow::Borrowed(table) => table.view(),
            Cow::Owned(table) => table,
        };
        self.table = Cow::Owned(with_column(table, &name, Column::Numbers(values.into()))?);
        Ok(name)
    }

    fn select(&mut self, conditions: &[String]) -> Result<()> {
        let condition = match conditions {
            [only] => only.clone(),
            _ => Vec::from_iter(conditions.iter().map(|part| format!("({part})"))).join(" and "),
        };
        let selection = Selection::new(&self.table, &condition, true)?;
        let rows = selection.rows();
        if rows.len() < 2 {
            let (count, condition) = (counted(rows.len(), "row"), quoted(&condition));
            return Err(setting_error(
                "where",
                format!("{condition} holds in {count}, and a fit needs at least 2"),
            ));
        }
        let table = self.table.picked(&rows);
        let is_constant = |name: &String| match table.numbers(name) {
            Ok(values) => values.iter().all(|&value| value == values[0]),
            Err(_) => table.categories(name).is_ok_and(|cells| cells.levels.len() == 1),
        };
        self.leave_out(selection.columns.into_iter().filter(is_constant));
        (self.table, self.response.condition) = (Cow::Owned(table), Some(condition));
        Ok(())
    }

    fn fit_expression(&mut self, target: &Term) -> Result<()> {
        let (table, columns) = (&*self.table, columns_of(target));
        let values = table.evaluate_finite(target)?;
        let written = self.recipe.library.parsed_terms(table)?;
        let features =
            self.recipe.roles.features.iter().flatten().filter_map(|name| table.resolve(name));
        let inputs: Vec<String> = written.iter().flat_map(columns_of).chain(features).collect();
        match &Vec::from_iter(columns.iter().filter(|column| !inputs.contains(column)))[..] {
            [] => {
                let message = format!(
                    "the terms use every column of {}, which leaves nothing to explain",
                    quoted(&target.to_string())
                );
                return Err(setting_error("target", message));
            }
            [column] if !self.response.loss.has_link() => {
                let inverse = target.solved_for(column, Term::column(column));
                let trial = Response { inverse, ..Response::default() };
                let restores = |(cell, back): (&f64, f64)| {
                    back.is_nan() || (cell - back).abs() <= INVERTED * cell.abs().max(1e-7)
                };
                if trial.inverse.is_some()
                    && table
                        .numbers(column)?
                        .iter()
                        .zip(trial.inverted(table, column, values.clone())?)
                        .all(restores)
                {
                    (self.response.inverse, self.predicted) =
                        (trial.inverse, Some(String::clone(column)));
                }
            }
            _ => {}
        }
        self.roles().target = self.add(target.to_string(), values)?;
        self.response.expression = Some(target.clone());
        self.leave_out(columns);
        Ok(())
    }

    /// Checks the target of a logistic or Poisson fit, and codes two levels as 0 and 1.
    fn link(&mut self, loss: Loss) -> Result<()> {
        let (table, name) = (&*self.table, self.table.find("target", &self.recipe.roles.target)?);
        self.response.inverse = Response::inverse_link(loss, &name);
        if loss == Loss::Poisson {
            let counts = table.numbers(&name)?;
            let Some(row) = counts.iter().position(|&count| count < 0.0) else { return Ok(()) };
            return Err(data_error(format!(
                "{}: the count {} is negative",
                table.place(row, &name),
                counts[row]
            )));
        }
        let cells = table.categories(&name)?;
        let [no, yes] = &cells.levels[..] else {
            return Err(not_two_levels(table, &name)?);
        };
        let outcomes = cells.codes.iter().map(|code| code.map_or(f64::NAN, f64::from)).collect();
        let indicator =
            Variable::Indicator { column: name.as_str().into(), level: yes.as_str().into() };
        self.response.outcomes = Some([no.clone(), yes.clone()]);
        self.roles().target = self.add(indicator.to_string(), outcomes)?;
        if self.recipe.library.parsed_terms(&self.table)?.iter().any(|term| term.reads(&name))
            || self
                .recipe
                .roles
                .features
                .iter()
                .flatten()
                .any(|feature| self.table.resolve(feature).as_ref() == Some(&name))
        {
            return Err(setting_error(
                "target",
                format!("{} cannot explain itself", quoted(&name)),
            ));
        }
        self.leave_out([name.clone()]);
        self.predicted = Some(name);
        Ok(())
    }

    fn weigh(&mut self, target: &Term) -> Result<()> {
        let (table, Roles { weights, sigma, .. }) = (&*self.table, &self.recipe.roles);
        let (given, term) = match (weights, sigma) {
            (Some(_), Some(_)) => {
                return Err(setting_error("sigma", "weights are given too; a weight is 1/σ²"));
            }
            (Some(text), None) if table.resolve(text).is_none() => {
                let term = table.expression("weights", text)?;
                (term.clone(), term)
            }
            (None, Some(text)) => {
                let sigma =
                    table.expression("sigma", text).or_else(|error| number(text).ok_or(error))?;
                let values = table.evaluate_finite(&sigma)?;
                if let Some(row) = values.iter().position(|&value| value <= 0.0) {
                    let (title, line, name) =
                        (table.title(), table.row_name(row), quoted(&sigma.to_string()));
                    return Err(data_error(format!(
                        "{title}, {line}: sigma, {name}, is {}, and must be above 0",
                        values[row]
                    )));
                }
                (sigma.clone(), Term::ONE.over(Term::binary(Binary::Pow, sigma, Term::Number(2.0))))
            }
            _ => return Ok(()),
        };
        let values = table.evaluate_finite(&term)?;
        self.roles().weights = Some(self.add(format!("({term})"), values)?);
        self.has_weight_expression = true;
        // A column of error bars is no predictor, but weights may also follow from the only one.
        let mut read = columns_of(&given);
        read.retain(|column| !target.reads(column));
        let roles = self.recipe.roles.resolve(&self.table)?;
        let (read, others): (Vec<&str>, Vec<&str>) = roles
            .feature_names(&self.table)
            .into_iter()
            .partition(|name| read.iter().any(|column| column == name));
        let is_plain = as_column(&given).is_some();
        if roles.features.is_some()
            || read.is_empty()
            || !(is_plain || others.iter().any(|name| self.table.numbers(name).is_ok()))
        {
            return Ok(());
        }
        let read: Vec<String> = read.into_iter().map(str::to_owned).collect();
        if !is_plain && self.recipe.library.reads_numeric_features() {
            let names = listed(read.iter().map(|name| quoted(name)));
            self.warnings.push(diagnostic!(UnusedColumn, "left out {names}, from which the weights are made; list it among the features to use it"));
        }
        self.leave_out(read);
        Ok(())
    }
}

/// One error bar for all rows.
fn number(text: &str) -> Option<Term> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite()).map(Term::number)
}

fn not_two_levels(table: &Table<'_>, column: &str) -> Result<sr_model::Error> {
    let (cells, mut seen) = (table.categories(column)?, Vec::new());
    for (row, cell) in (0..table.rows()).filter_map(|row| Some((row, cells.cell(row)?))) {
        match seen[..] {
            _ if seen.contains(&cell) => {}
            [first, second] => {
                let [third, first, second] = [cell, first, second].map(quoted);
                return Ok(data_error(format!(
                    "{}: {third} is a third level after {first} and {second}, and logistic takes two",
                    table.place(row, column)
                )));
            }
            _ => seen.push(cell),
        }
    }
    Ok(data_error(format!(
        "column {} has {}, and logistic takes two",
        quoted(column),
        counted(seen.len(), "level")
    )))
}

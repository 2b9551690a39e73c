//! The columns of a table that a fit reads, and the variables that they make.

use std::borrow::Cow;
use std::collections::HashMap;

use sr_model::internal::{
    Categories, Column, NO_NUMBER, Term, Variable, data_error, find_level, listed, quoted,
    setting_error, similar_levels,
};
use sr_model::{Diagnostic, Result, Table, diagnostic};

use super::info::Levels;
use super::recipe::{Recipe, Roles};

pub(super) enum Values<'a> {
    Numbers(Cow<'a, [f64]>),
    Categories(Cow<'a, Categories>),
}

/// The columns that a fit reads, on every row of their table.
pub struct UsedColumns<'a> {
    pub(super) table: &'a Table<'a>,
    pub(super) roles: Roles,
    pub(super) values: HashMap<String, Values<'a>>,
    /// The columns that would be features, and why they are not.
    pub(super) unused: Vec<(&'a str, &'static str)>,
    /// What was left out or assumed so far.
    pub warnings: Vec<Diagnostic>,
}

/// Says why a column is no feature.
pub fn unused_warning(name: &str, reason: &str) -> Diagnostic {
    diagnostic!(UnusedColumn, "left out column {}: {reason}", quoted(name))
}

impl<'a> UsedColumns<'a> {
    /// The target and the outputs of `roles`, which are resolved.
    pub fn new(table: &'a Table<'a>, roles: &Roles) -> Result<Self> {
        let warnings = table.diagnostics().to_vec();
        let (values, unused) = Default::default();
        let mut columns = Self { table, roles: roles.clone(), values, unused, warnings };
        columns.add_numbers(&roles.target)?;
        roles.outputs.iter().try_for_each(|name| columns.add_numbers(name))?;
        Ok(columns)
    }

    /// What a plain fit reads, with its features and its written terms.
    pub(super) fn plain(
        table: &'a Table<'a>,
        recipe: &Recipe,
        roles: &Roles,
    ) -> Result<(Self, Vec<&'a str>, Vec<Term>)> {
        let mut columns = Self::new(table, roles)?;
        let features = columns.add_features(recipe, roles.feature_names(table), |_, _| None)?;
        let written = recipe.library.parsed_terms(table)?;
        columns.add_written(&written, |variable| match variable {
            Variable::Lag { .. } => {
                let lag = quoted(&variable.to_string());
                Some(format!("{lag} is a lag, which only a NARX model can have"))
            }
            _ if Some(variable.column()) == roles.per.as_deref() => Some(format!(
                "{} is the column of groups, and the same within each",
                quoted(variable.column())
            )),
            _ => (variable.column() == roles.target)
                .then(|| format!("a term cannot use the target, {}", quoted(&roles.target))),
        })?;
        roles.per.iter().try_for_each(|name| columns.add_categories(name))?;
        Ok((columns, features, written))
    }

    pub(super) fn add_numbers(&mut self, name: &str) -> Result<()> {
        self.values.insert(name.to_owned(), Values::Numbers(self.table.numbers(name)?.into()));
        Ok(())
    }

    /// Reads a column as categories, unless it is read already.
    pub fn add_categories(&mut self, name: &str) -> Result<()> {
        if !self.values.contains_key(name) {
            self.values.insert(name.to_owned(), Values::Categories(self.table.categories(name)?));
        }
        Ok(())
    }

    /// Whether a column is read, and as numbers.
    pub fn is_numeric(&self, name: &str) -> bool {
        matches!(self.values.get(name), Some(Values::Numbers(_)))
    }

    fn is_categorical(&self, name: &str) -> Result<bool> {
        Ok(self.roles.is_categorical(name) || matches!(self.table.column(name)?, Column::Text(_)))
    }

    /// Reads those of `names` that serve as features, and returns them. `veto` may object to a column,
    /// given whether it is categorical, before the recipe does.
    pub fn add_features(
        &mut self,
        recipe: &Recipe,
        names: Vec<&'a str>,
        veto: impl Fn(&str, bool) -> Option<&'static str>,
    ) -> Result<Vec<&'a str>> {
        let mut features = Vec::new();
        for name in names.into_iter().filter(|_| recipe.library.reads_numeric_features()) {
            let (column, is_categorical) = (self.table.column(name)?, self.is_categorical(name)?);
            if is_categorical && !recipe.library.reads_categorical_features() {
                continue;
            }
            let objection = match veto(name, is_categorical) {
                None if !self.roles.asks_for(name) => recipe.objection(name, column)?,
                vetoed => vetoed,
            };
            if let Some(reason) = objection {
                self.warnings.push(unused_warning(name, reason));
                self.unused.push((name, reason));
                continue;
            }
            let added =
                if is_categorical { self.add_categories(name) } else { self.add_numbers(name) };
            added.map_err(|cause| match column {
                Column::Mistyped { problem, .. } if problem == NO_NUMBER => data_error(format!(
                    "{cause}; correct the cell, ignore the column, or declare it categorical"
                )),
                _ => cause,
            })?;
            features.push(name);
        }
        Ok(features)
    }

    /// Reads the columns of the written `terms`. `veto` may refuse a variable, and says why.
    pub fn add_written(
        &mut self,
        terms: &[Term],
        veto: impl Fn(&Variable) -> Option<String>,
    ) -> Result<()> {
        for variable in terms.iter().flat_map(Term::variables) {
            let name = variable.column();
            let refuse = |message: String| Err(setting_error("term", message));
            if self.table.position(name).is_none() {
                return refuse(format!(
                    "{}; a constant needs --param, or --formula",
                    self.table.no_such_column(name)
                ));
            }
            veto(variable).map_or(Ok(()), refuse)?;
            let is_categorical = self.is_categorical(name)?;
            if is_categorical { self.add_categories(name) } else { self.add_numbers(name) }?;
            let problem = match (matches!(variable, Variable::Indicator { .. }), is_categorical) {
                (false, true) => "is categorical; write I(column=level)",
                (true, false) => "holds numbers; declare it categorical to use its levels",
                _ => continue,
            };
            return refuse(format!("column {} {problem}", quoted(name)));
        }
        Ok(())
    }
}

/// Refuses written `terms` that name a level which is not among `levels`.
pub(super) fn check_levels(terms: &[Term], levels: &Levels) -> Result<()> {
    for variable in terms.iter().flat_map(Term::variables) {
        if let (Variable::Indicator { column, level }, Some(known)) =
            (variable, levels.get(variable.column()))
            && find_level(known, level).is_none()
        {
            let known = listed(known.iter().map(|level| quoted(level)));
            let message =
                format!("column {} has no level {}; it has {known}", quoted(column), quoted(level));
            return Err(setting_error("term", message));
        }
    }
    Ok(())
}

/// An indicator for each of the `levels` of a column but the first. `twins` are two spellings that
/// became one of those.
pub(super) fn indicators(
    name: &str,
    levels: &[String],
    twins: Option<&[String; 2]>,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Variable> {
    let column = quoted(name);
    if let Some((first, second)) = similar_levels(levels) {
        let (first, second) = (quoted(first), quoted(second));
        warnings.push(diagnostic!(
            SimilarLevels,
            "column {column}: {first} and {second} look alike, but count as different levels"
        ));
    }
    if let Some([first, second]) = twins.map(|twins| twins.each_ref().map(|cell| quoted(cell))) {
        warnings.push(diagnostic!(SimilarLevels, "column {column}: {first} and {second} are one number, and so one level; put a letter in the codes to keep them apart"));
    }
    warnings.extend((levels.len() == 1).then(|| unused_warning(name, "it is constant")));
    let indicator =
        |level: &String| Variable::Indicator { column: name.into(), level: level.as_str().into() };
    levels.iter().skip(1).map(indicator).collect()
}

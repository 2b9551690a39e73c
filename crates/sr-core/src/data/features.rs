//! Which columns of a table become a fit's variables.

use std::ops::Range;

use sr_model::Result;
use sr_model::diagnostic;
use sr_model::internal::{
    Clock, Column, NO_NUMBER, Variable, data_error, find_clocks, find_level, listed, quoted,
    setting_error,
};

use super::dataset::{Dataset, Values};
use super::labels::{objection, unused_warning};
use super::library::Library;
use super::roles::Roles;

impl<'a> Dataset<'a> {
    pub(super) fn values(&self, roles: &Roles, name: &str) -> Result<Values<'a>> {
        let declared = roles.categorical.iter().any(|column| column == name);
        if declared || matches!(self.table.column(name)?, Column::Text(_)) {
            self.table.categories(name).map(Values::Categories)
        } else {
            self.table.numbers(name).map(|values| Values::Numbers(values.into()))
        }
    }

    /// The clocks among the columns that a difference equation was not told to use.
    pub(super) fn find_clocks(
        &mut self,
        roles: &Roles,
        recordings: &[Range<usize>],
    ) -> Vec<Clock<'a>> {
        let (Some(lags), table) = (&roles.lags, self.table) else { return Vec::new() };
        let used =
            || lags.outputs.iter().chain(roles.features.iter().flatten()).chain(&roles.weights);
        find_clocks(table, |name| used().any(|used| used == name), recordings, &mut self.warnings)
    }

    pub(super) fn add_features(
        &mut self,
        roles: &Roles,
        library: &Library,
        clocks: &[Clock<'_>],
    ) -> Result<Vec<&'a str>> {
        let mut features = Vec::new();
        if !library.reads_numeric_features() {
            return Ok(features);
        }
        for name in roles.feature_names(self.table) {
            let is_declared = roles.categorical.iter().any(|column| column == name);
            let asked_for = roles.features.is_some() || is_declared;
            let has_no_lags = roles.lags.as_ref().is_some_and(|lags| lags.of(name).is_empty());
            if has_no_lags && !asked_for {
                continue;
            }
            let column = self.table.column(name)?;
            let is_categorical = is_declared || matches!(column, Column::Text(_));
            let objection = match is_categorical {
                true if !library.reads_categorical_features() => continue,
                false if has_no_lags => Some("it has no lags"),
                _ if asked_for => None,
                _ if clocks.iter().any(|clock| clock.name == name) => {
                    Some("it moves one way, like a time; list it among the inputs to use it")
                }
                _ => objection(name, column),
            };
            if let Some(reason) = objection {
                self.warnings.push(unused_warning(name, reason));
                self.unused_columns.push((name, reason));
            } else {
                let values = self.values(roles, name).map_err(|cause| match column {
                    Column::Mistyped { problem, .. } if problem == NO_NUMBER => data_error(format!(
                        "{cause}; correct the cell, ignore the column, or declare it categorical"
                    )),
                    _ => cause,
                })?;
                self.columns.insert(name.to_owned(), values);
                features.push(name);
            }
        }
        Ok(features)
    }

    pub(super) fn add_variable(&mut self, roles: &Roles, variable: &Variable) -> Result<()> {
        let name = variable.column();
        let refuse = |message: String| Err(setting_error("term", message));
        if self.table.position(name).is_none() {
            return refuse(self.table.no_such_column(name));
        }
        match &roles.lags {
            None if matches!(variable, Variable::Lag { .. }) => {
                let lag = quoted(&variable.to_string());
                return refuse(format!("{lag} is a lag, which only a NARX model can have"));
            }
            None if name == roles.target => {
                return refuse(format!("a term cannot use the target, {}", quoted(name)));
            }
            Some(lags) if lags.is_output(name) && variable.lag() == 0 => {
                return refuse(format!(
                    "a term can use the output {} only at a lag of 1 or more",
                    quoted(name)
                ));
            }
            _ => {}
        }
        match (variable, self.values(roles, name)?) {
            (Variable::Column(_) | Variable::Lag { .. }, Values::Categories(_)) => {
                refuse(format!("column {} is categorical; write I(column=level)", quoted(name)))
            }
            (Variable::Indicator { .. }, Values::Numbers(_)) => refuse(format!(
                "column {} holds numbers; declare it categorical to use its levels",
                quoted(name)
            )),
            (_, values) => {
                self.columns.insert(name.to_owned(), values);
                Ok(())
            }
        }
    }

    pub(super) fn check_level(&self, variable: &Variable) -> Result<()> {
        match (variable, &self.columns[variable.column()]) {
            (Variable::Indicator { column, level }, Values::Categories(cells))
                if find_level(&cells.levels, level).is_none() =>
            {
                let known = listed(cells.levels.iter().map(|level| quoted(level)));
                let message = format!(
                    "column {} has no level {}; it has {known}",
                    quoted(column),
                    quoted(level)
                );
                Err(setting_error("term", message))
            }
            _ => Ok(()),
        }
    }

    /// Each numeric feature or its lags, and an indicator for each level but the first of the others.
    pub(super) fn variables<'n>(
        &mut self,
        roles: &Roles,
        features: impl Iterator<Item = &'n str>,
    ) -> Vec<Variable> {
        let mut variables = Vec::new();
        for name in features {
            if let Values::Categories(cells) = &self.columns[name]
                && let Some((first, second)) = cells.lookalikes()
            {
                let (name, first, second) = (quoted(name), quoted(first), quoted(second));
                self.warnings.push(diagnostic!(
                    SimilarLevels,
                    "column {name}: {first} and {second} look alike, but count as different levels"
                ));
            }
            if let Values::Categories(_) = &self.columns[name]
                && let Some(twins) = self.table.twins(name)
            {
                let (name, [first, second]) =
                    (quoted(name), twins.each_ref().map(|own| quoted(own)));
                self.warnings.push(diagnostic!(SimilarLevels, "column {name}: {first} and {second} are one number, and so one level; put a letter in the codes to keep them apart"
                ));
            }
            match &self.columns[name] {
                Values::Numbers(_) => match &roles.lags {
                    Some(lags) => variables.extend(lags.variables(name)),
                    None => variables.push(Variable::Column(name.into())),
                },
                Values::Categories(cells) if cells.levels.len() == 1 => {
                    self.warnings.push(diagnostic!(
                        UnusedColumn,
                        "left out column {}: it is constant",
                        quoted(name)
                    ));
                }
                Values::Categories(cells) => {
                    variables.extend(cells.levels[1..].iter().map(|level| Variable::Indicator {
                        column: name.into(),
                        level: level.as_str().into(),
                    }))
                }
            }
        }
        variables
    }
}

//! The rows and columns of a table that a fit uses.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::{Library, Roles};
use crate::error::{Result, data_error, setting_error};
use crate::inputs::{Input, find_level};
use crate::linalg::dot;
use crate::settings::Missing;
use crate::table::{Categories, Column, Table};
use crate::term::{Term, Variable};
use crate::text::{counted, listed, quoted};

enum Values<'a> {
    Numbers(Cow<'a, [f64]>),
    Categories(Cow<'a, Categories>),
}

/// Complete rows of the columns in use, and the candidates over them.
pub struct Dataset<'a> {
    pub(crate) table: &'a Table<'a>,
    pub(crate) target: String,
    /// The constant comes first, whether or not it is a candidate.
    pub(crate) terms: Vec<Term>,
    pub(crate) rows: usize,
    pub(crate) warnings: Vec<String>,
    pub(super) root_weights: Option<Vec<f64>>,
    columns: HashMap<String, Values<'a>>,
    /// The table's row for each of ours, where some were dropped.
    kept: Option<Vec<usize>>,
}

impl<'a> Dataset<'a> {
    /// Checks the roles against the table, drops incomplete rows and builds the candidates.
    pub fn new(table: &'a Table<'a>, roles: &Roles, library: &Library) -> Result<Self> {
        let roles = &roles.resolve(table)?;
        let mut data = Self {
            table,
            target: roles.target.clone(),
            terms: Vec::new(),
            rows: table.rows(),
            warnings: table.warnings().to_vec(),
            root_weights: None,
            columns: HashMap::new(),
            kept: None,
        };
        for name in [&roles.target].into_iter().chain(&roles.weights) {
            data.columns.insert(name.clone(), Values::Numbers(table.numbers(name)?.into()));
        }
        let features = data.add_features(roles, library)?;
        let parsed = library.parsed_terms(table)?;
        for variable in parsed.iter().flat_map(Term::variables) {
            data.add_variable(roles, variable)?;
        }
        data.drop_unusable_rows(roles)?;
        parsed
            .iter()
            .flat_map(Term::variables)
            .try_for_each(|variable| data.check_level(variable))?;
        let variables = data.variables(&features);
        data.terms = library.expand(&variables, parsed)?;
        Ok(data)
    }

    fn values(&self, roles: &Roles, name: &str) -> Result<Values<'a>> {
        let declared = roles.categorical.iter().any(|column| column == name);
        if declared || matches!(self.table.column(name)?, Column::Text(_)) {
            self.table.categories(name).map(Values::Categories)
        } else {
            self.table.numbers(name).map(|values| Values::Numbers(values.into()))
        }
    }

    fn add_features(&mut self, roles: &Roles, library: &Library) -> Result<Vec<&'a str>> {
        let mut features = Vec::new();
        if !library.reads_numeric_features() {
            return Ok(features);
        }
        for name in roles.feature_names(self.table) {
            let values = self.values(roles, name)?;
            let asked_for =
                roles.features.is_some() || roles.categorical.iter().any(|column| column == name);
            let objection = match &values {
                Values::Categories(_) if !library.reads_categorical_features() => continue,
                _ if asked_for => None,
                Values::Numbers(values) if values.iter().all(|value| value.is_nan()) => {
                    Some("it is empty")
                }
                Values::Categories(cells) if cells.levels.len() > (self.rows / 2).max(10) => Some(
                    "most of its cells differ, like names or dates; declare it categorical to use it",
                ),
                _ => None,
            };
            if let Some(reason) = objection {
                self.warnings.push(format!("left out column {}: {reason}", quoted(name)));
            } else {
                self.columns.insert(name.to_owned(), values);
                features.push(name);
            }
        }
        Ok(features)
    }

    fn add_variable(&mut self, roles: &Roles, variable: &Variable) -> Result<()> {
        let name = variable.column();
        let refuse = |message: String| Err(setting_error("term", message));
        if self.table.position(name).is_none() {
            return refuse(self.table.no_such_column(name));
        }
        if name == roles.target {
            return refuse(format!("a term cannot use the target, {}", quoted(name)));
        }
        match (variable, self.values(roles, name)?) {
            (Variable::Column(_), Values::Categories(_)) => {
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

    fn check_level(&self, variable: &Variable) -> Result<()> {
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

    fn drop_unusable_rows(&mut self, roles: &Roles) -> Result<()> {
        let mut dropped = vec![false; self.rows];
        let mut causes = Vec::new();
        for name in self.table.names() {
            let gaps: Vec<usize> = match self.columns.get(name) {
                None => continue,
                // A finite sum of squares is the quick proof that every cell is finite.
                Some(Values::Numbers(values)) if dot(values, values).is_finite() => continue,
                Some(Values::Numbers(values)) => {
                    if let Some(row) = values.iter().position(|value| value.is_infinite()) {
                        return Err(data_error(format!(
                            "{}: the value is infinite",
                            self.table.place(row, name)
                        )));
                    }
                    (0..self.rows).filter(|&row| values[row].is_nan()).collect()
                }
                Some(Values::Categories(cells)) => {
                    (0..self.rows).filter(|&row| cells.codes[row].is_none()).collect()
                }
            };
            let Some(&first) = gaps.first() else { continue };
            if roles.missing == Missing::Error {
                return Err(data_error(format!(
                    "{}: the value is missing",
                    self.table.place(first, name)
                )));
            }
            causes.push(format!(
                "{} in {} (first at {})",
                gaps.len(),
                quoted(name),
                self.table.row_name(first)
            ));
            gaps.into_iter().for_each(|row| dropped[row] = true);
        }
        if !causes.is_empty() {
            let rows = counted(dropped.iter().filter(|&&dropped| dropped).count(), "row");
            self.warnings.push(format!(
                "dropped {rows} with missing values: {}",
                listed(causes.iter().cloned())
            ));
        }
        if let Some(name) = &roles.weights {
            self.read_weights(name, &mut dropped)?;
        }
        if !causes.is_empty() || (roles.weights.is_some() && dropped.contains(&true)) {
            self.keep_rows((0..self.rows).filter(|&row| !dropped[row]).collect());
        }
        if self.rows < 2 {
            let gaps = if causes.is_empty() {
                String::new()
            } else {
                format!("; missing are {}", listed(causes.into_iter()))
            };
            let rows = counted(self.rows, "usable row");
            return Err(data_error(format!(
                "{} has {rows}, and a fit needs at least 2{gaps}",
                self.table.title()
            )));
        }
        Ok(())
    }

    fn read_weights(&mut self, name: &str, dropped: &mut [bool]) -> Result<()> {
        let weights = self.table.numbers(name)?;
        if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
            return Err(data_error(format!(
                "{}: the weight {} is negative",
                self.table.place(row, name),
                weights[row]
            )));
        }
        // They would count in the criteria and the standard errors while saying nothing.
        let zeros: Vec<usize> =
            (0..self.rows).filter(|&row| weights[row] == 0.0 && !dropped[row]).collect();
        if !zeros.is_empty() {
            self.warnings.push(format!("dropped {} of weight 0", counted(zeros.len(), "row")));
        }
        zeros.into_iter().for_each(|row| dropped[row] = true);
        let kept = weights.iter().zip(dropped).filter(|(_, dropped)| !**dropped);
        self.root_weights = Some(kept.map(|(weight, _)| weight.sqrt()).collect());
        Ok(())
    }

    fn keep_rows(&mut self, kept: Vec<usize>) {
        for values in self.columns.values_mut() {
            *values = match values {
                Values::Numbers(values) => {
                    Values::Numbers(kept.iter().map(|&row| values[row]).collect())
                }
                // Built anew, since a level may have stood in dropped rows alone.
                Values::Categories(cells) => Values::Categories(Cow::Owned(Categories::new(
                    kept.iter().map(|&row| cells.cell(row)),
                ))),
            };
        }
        self.rows = kept.len();
        self.kept = Some(kept);
    }

    /// Each numeric feature, and an indicator for each level but the first of the others.
    fn variables(&mut self, features: &[&str]) -> Vec<Variable> {
        let mut variables = Vec::new();
        for &name in features {
            if let Values::Categories(cells) = &self.columns[name]
                && let Some((first, second)) = cells.lookalikes()
            {
                let (name, first, second) = (quoted(name), quoted(first), quoted(second));
                self.warnings.push(format!(
                    "column {name}: {first} and {second} look alike, but count as different levels"
                ));
            }
            match &self.columns[name] {
                Values::Numbers(_) => variables.push(Variable::Column(name.into())),
                Values::Categories(cells) if cells.levels.len() == 1 => {
                    self.warnings.push(format!("left out column {}: it is constant", quoted(name)));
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

    pub(super) fn input(&self, variable: &Variable) -> Input<'_> {
        match &self.columns[variable.column()] {
            Values::Numbers(values) => Input::Numbers(values),
            Values::Categories(cells) => Input::indicator(cells, variable),
        }
    }

    /// The levels of each categorical column that `terms` read.
    pub(crate) fn levels(&self, terms: &[Term]) -> BTreeMap<String, Vec<String>> {
        let levels_of = |variable: &Variable| match &self.columns[variable.column()] {
            Values::Categories(cells) => Some((variable.column().to_owned(), cells.levels.clone())),
            Values::Numbers(_) => None,
        };
        terms.iter().flat_map(Term::variables).filter_map(levels_of).collect()
    }

    pub(crate) fn row_name(&self, row: usize) -> String {
        self.table.row_name(self.kept.as_ref().map_or(row, |kept| kept[row]))
    }
}

//! What all parts of a stream must agree on: the features, and the levels of categorical columns.
//!
//! It is guessed from the first part, and widened by what the others hold.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sr_model::internal::{Categories, Term, data_error, quoted};
use sr_model::{Diagnostic, Result, Table};

use super::dataset::{Dataset, Values};
use super::labels::{EMPTY, MOST_FOUND_LEVELS, unused_warning};
use super::library::Library;
use super::roles::Roles;
use crate::problem::MAX_STORED;

pub(crate) type Levels = BTreeMap<String, Vec<String>>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Under the table's own name.
    pub(crate) target: String,
    names: Vec<String>,
    features: Vec<String>,
    /// The features that nobody listed or declared categorical.
    found: Vec<String>,
    /// Each with the reason.
    unused_columns: Vec<(String, String)>,
    pub(crate) levels: Levels,
}

fn with_levels(levels: &[String]) -> Values<'static> {
    Values::Categories(Cow::Owned(Categories { levels: levels.to_vec(), codes: Vec::new() }))
}

impl<'a> Dataset<'a> {
    /// Stands for rows that are gone.
    pub(crate) fn without_rows(table: &'a Table<'a>, target: &str, levels: &Levels) -> Self {
        let mut data = Self::derived(table, 0);
        (data.target, data.explained.0) = (target.to_owned(), target.to_owned());
        data.columns = levels.iter().map(|(name, own)| (name.clone(), with_levels(own))).collect();
        data
    }

    fn all_levels(&self) -> Levels {
        let levels = |(name, values): (&String, &Values<'_>)| match values {
            Values::Categories(cells) => Some((name.clone(), cells.levels.clone())),
            Values::Numbers(_) => None,
        };
        self.columns.iter().filter_map(levels).collect()
    }
}

impl Layout {
    /// The layout that `first` suggests, and the library's written terms.
    pub(crate) fn new(
        first: &Table<'_>,
        roles: &Roles,
        library: &Library,
    ) -> Result<(Self, Vec<Term>)> {
        let roles = roles.resolve(first)?;
        let (data, features, written) = Dataset::of_rows(first, &roles, library)?;
        let unused = data.unused_columns.iter().map(|&(name, why)| (name.into(), why.into()));
        let found = features.iter().map(|&name| name.to_owned());
        let layout = Self {
            found: found
                .filter(|name| roles.features.is_none() && !roles.categorical.contains(name))
                .collect(),
            target: roles.target,
            names: first.names().map(str::to_owned).collect(),
            features: features.into_iter().map(str::to_owned).collect(),
            unused_columns: unused.collect(),
            levels: data.all_levels(),
        };
        Ok((layout, written))
    }

    /// The complete rows of one part, and the layout that they call for.
    pub(crate) fn rows_of<'a>(
        &self,
        part: &'a Table<'a>,
        roles: &Roles,
        library: &Library,
    ) -> Result<(Dataset<'a>, Self)> {
        let place = || format!("{}, from {}", part.title(), part.row_name(0));
        if !part.names().eq(&self.names) {
            return Err(data_error(format!(
                "{}: the columns are not those of the first rows",
                place()
            )));
        }
        let roles = Roles { features: Some(self.features.clone()), ..roles.resolve(part)? };
        let data = Dataset::of_rows(part, &roles, library)?.0;
        let mut seen = Self { levels: data.all_levels(), ..self.clone() };
        let is_in_one =
            |name: &&String| seen.levels.contains_key(*name) != self.levels.contains_key(*name);
        if let Some(name) = self.names.iter().find(is_in_one) {
            let name = quoted(name);
            return Err(data_error(format!(
                "{}: column {name} changes between numbers and text",
                place()
            )));
        }
        let is_empty =
            |name: &str| part.numbers(name).is_ok_and(|own| own.iter().all(|x| x.is_nan()));
        seen.unused_columns.retain(|(name, reason)| reason != EMPTY || is_empty(name));
        Ok((data, seen))
    }

    /// Takes in what a part has `seen`.
    pub(crate) fn widen(&mut self, seen: Self) -> Result<()> {
        let filled = self.unused_columns.extract_if(.., |own| !seen.unused_columns.contains(own));
        self.features.extend(filled.map(|(name, _)| name));
        for (name, more) in seen.levels {
            let levels = self.levels.entry(name.clone()).or_default();
            *levels = Categories::new(levels.iter().chain(&more).map(Some)).levels;
            let (most, advice) = match self.found.contains(&name) {
                true => (MOST_FOUND_LEVELS, "ignore it, or declare it categorical"),
                false => (MAX_STORED, "ignore it"),
            };
            if levels.len() > most {
                let name = quoted(&name);
                return Err(data_error(format!("column {name} has over {most} levels; {advice}")));
            }
        }
        Ok(())
    }

    /// The same, with no levels seen yet.
    pub(crate) fn without_levels(&self) -> Self {
        let levels = self.levels.keys().map(|name| (name.clone(), Vec::new())).collect();
        Self { levels, ..self.clone() }
    }

    /// The candidates, and what was left out. It is an error if a written level is unknown and
    /// the layout `is_final`.
    pub(crate) fn candidates(
        &self,
        (library, written): (&Library, &[Term]),
        is_final: bool,
    ) -> Result<(Vec<Term>, Vec<Diagnostic>)> {
        let (table, features) = (Table::new(), &self.features);
        let mut data = Dataset::without_rows(&table, &self.target, &self.levels);
        for name in &self.names {
            data.columns.entry(name.clone()).or_insert(Values::Numbers(Cow::Borrowed(&[])));
        }
        data.warnings
            .extend(self.unused_columns.iter().map(|(name, why)| unused_warning(name, why)));
        let in_written = written.iter().flat_map(Term::variables);
        in_written.filter(|_| is_final).try_for_each(|variable| data.check_level(variable))?;
        let has_values = |name: &&String| self.levels.get(*name).is_none_or(|own| !own.is_empty());
        let features = self.names.iter().filter(|name| features.contains(name)).filter(has_values);
        let variables = data.variables(&Roles::default(), features.map(String::as_str));
        data.set_candidates(library, &variables, written.to_vec())?;
        Ok((data.terms, data.warnings))
    }
}

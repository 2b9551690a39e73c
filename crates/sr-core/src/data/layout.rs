//! What all parts of a stream must agree on: the features, and the levels of categorical columns.
//!
//! It is guessed from the first part, and widened by what the others hold.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::dataset::{EMPTY, Values, unused_warning};
use super::{Dataset, Library, Roles};
use crate::error::{Result, data_error};
use crate::problem::MAX_STORED;
use crate::table::{Categories, Table};
use crate::term::Term;
use crate::text::quoted;

pub(crate) type Levels = BTreeMap<String, Vec<String>>;

#[derive(Clone, PartialEq)]
pub(crate) struct Layout {
    /// Under the table's own names, with the features listed.
    roles: Roles,
    names: Vec<String>,
    written: Vec<Term>,
    unused_columns: Vec<(String, &'static str)>,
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
    pub(crate) fn new(first: &Table<'_>, roles: &Roles, library: &Library) -> Result<Self> {
        let roles = roles.resolve(first)?;
        let (data, features, written) = Dataset::of_rows(first, &roles, library)?;
        let unused = data.unused_columns.iter().map(|&(name, reason)| (name.to_owned(), reason));
        Ok(Self {
            roles: Roles {
                features: Some(features.into_iter().map(str::to_owned).collect()),
                ..roles
            },
            names: first.names().map(str::to_owned).collect(),
            written,
            unused_columns: unused.collect(),
            levels: data.all_levels(),
        })
    }

    pub(crate) fn target(&self) -> &str {
        &self.roles.target
    }

    /// The complete rows of one part, and the layout that they call for.
    pub(crate) fn rows_of<'a>(
        &self,
        part: &'a Table<'a>,
        library: &Library,
    ) -> Result<(Dataset<'a>, Self)> {
        let place = || format!("{}, from {}", part.title(), part.row_name(0));
        if !part.names().eq(&self.names) {
            return Err(data_error(format!(
                "{}: the columns are not those of the first rows",
                place()
            )));
        }
        let data = Dataset::of_rows(part, &self.roles, library)?.0;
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
        seen.unused_columns.retain(|(name, reason)| *reason != EMPTY || is_empty(name));
        Ok((data, seen))
    }

    /// Takes in what a part has `seen`.
    pub(crate) fn widen(&mut self, seen: Self) -> Result<()> {
        let filled = self.unused_columns.extract_if(.., |own| !seen.unused_columns.contains(own));
        self.roles.features.get_or_insert_default().extend(filled.map(|(name, _)| name));
        for (name, more) in seen.levels {
            let levels = self.levels.entry(name.clone()).or_default();
            *levels = Categories::new(levels.iter().chain(&more).map(Some)).levels;
            if levels.len() > MAX_STORED {
                let name = quoted(&name);
                return Err(data_error(format!(
                    "column {name} has over {MAX_STORED} levels; ignore it"
                )));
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
        library: &Library,
        is_final: bool,
    ) -> Result<(Vec<Term>, Vec<String>)> {
        let (table, features) = (Table::new(), self.roles.features.as_deref().unwrap_or_default());
        let mut data = Dataset::without_rows(&table, self.target(), &self.levels);
        for name in &self.names {
            data.columns.entry(name.clone()).or_insert(Values::Numbers(Cow::Borrowed(&[])));
        }
        data.warnings
            .extend(self.unused_columns.iter().map(|(name, why)| unused_warning(name, why)));
        let written = self.written.iter().flat_map(Term::variables);
        written.filter(|_| is_final).try_for_each(|variable| data.check_level(variable))?;
        let has_values = |name: &&String| self.levels.get(*name).is_none_or(|own| !own.is_empty());
        let features = self.names.iter().filter(|name| features.contains(name)).filter(has_values);
        let variables = data.variables(&self.roles, features.map(String::as_str));
        data.set_candidates(library, &variables, self.written.clone())?;
        Ok((data.terms, data.warnings))
    }
}

//! What all parts of a stream must agree on: the features, and the levels of categorical columns.
//!
//! It is guessed from the first part. A pass then shows what the whole table calls for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sr_model::internal::{
    Categories, ColumnProfile, Spellings, Term, Variable, data_error, quoted,
};
use sr_model::{Diagnostic, Result, Table};

use crate::library::Library;
use crate::rows::columns::{check_levels, indicators, unused_warning};
use crate::rows::info::Levels;
use crate::rows::{HeldRows, Recipe, Roles, RowSource, TableRows, UsedColumns};

/// The most levels of one column, so that a column of names cannot fill the memory.
const MOST_LEVELS: usize = 8192;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Under the table's own name.
    pub(crate) target: String,
    names: Vec<String>,
    /// In the table's order.
    features: Vec<String>,
    /// The columns that nobody asked for, and why each is no feature, if it is none.
    guessed: BTreeMap<String, Option<String>>,
    pub(crate) levels: Levels,
    /// Of a categorical column, two spellings that became one level.
    twins: BTreeMap<String, [String; 2]>,
}

/// What some parts hold.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Observed {
    levels: Levels,
    /// Of the columns that nobody asked for.
    profiles: BTreeMap<String, ColumnProfile>,
    /// How the numbers of categorical columns were spelled.
    spellings: BTreeMap<String, Spellings>,
}

impl Observed {
    /// Adds what the parts after these hold.
    pub(super) fn add(&mut self, later: Self) {
        for (name, more) in later.levels {
            let levels = self.levels.entry(name).or_default();
            if levels.len() <= MOST_LEVELS {
                *levels = Categories::new(levels.iter().chain(&more).map(Some)).levels;
            }
        }
        for (name, more) in later.profiles {
            self.profiles.entry(name).and_modify(|known| known.merge(more.clone())).or_insert(more);
        }
        for (name, more) in later.spellings {
            self.spellings.entry(name).or_default().merge(more);
        }
    }
}

impl Layout {
    /// The layout that `first` suggests, and the library's written terms.
    pub(crate) fn new(first: &Table<'_>, recipe: &Recipe) -> Result<(Self, Vec<Term>)> {
        let roles = recipe.roles.resolve(first)?;
        let (columns, features, written) = UsedColumns::plain(first, recipe, &roles)?;
        let unused =
            columns.unused.iter().map(|&(name, why)| (name.to_owned(), Some(why.to_owned())));
        let unasked = features.iter().filter(|name| !roles.asks_for(name));
        let guessed = unused.chain(unasked.map(|&name| (name.to_owned(), None))).collect();
        let layout = Self {
            names: first.names().map(str::to_owned).collect(),
            features: features.into_iter().map(str::to_owned).collect(),
            guessed,
            levels: TableRows::complete(columns, &[])?.info().levels.clone(),
            twins: BTreeMap::new(),
            target: roles.target,
        };
        Ok((layout, written))
    }

    /// The complete rows of one part.
    pub(super) fn rows_of<'a>(
        &self,
        part: &'a Table<'a>,
        recipe: &Recipe,
    ) -> Result<TableRows<'a>> {
        let refuse = |problem: String| {
            Err(data_error(format!("{}, from {}: {problem}", part.title(), part.row_name(0))))
        };
        if !part.names().eq(&self.names) {
            return refuse("the columns are not those of the first rows".to_owned());
        }
        let roles = Roles { features: Some(self.features.clone()), ..recipe.roles.resolve(part)? };
        let (columns, ..) = UsedColumns::plain(part, recipe, &roles)?;
        let rows = TableRows::complete(columns, &[])?;
        let levels = &rows.info().levels;
        let differs =
            |name: &&String| levels.contains_key(*name) != self.levels.contains_key(*name);
        match self.names.iter().find(differs).map(|name| quoted(name)) {
            Some(name) => refuse(format!("column {name} changes between numbers and text")),
            None => Ok(rows),
        }
    }

    /// What the part behind `rows` holds.
    pub(super) fn observe(&self, rows: &TableRows<'_>, recipe: &Recipe) -> Result<Observed> {
        let (part, levels) = (rows.table(), rows.info().levels.clone());
        let mut profiles = BTreeMap::new();
        if let Some(guesses) = recipe.guesses {
            for name in self.guessed.keys() {
                profiles.insert(name.clone(), (guesses.profile)(name, part.column(name)?));
            }
        }
        let spelled =
            levels.keys().filter_map(|name| Some((name.clone(), part.spellings(name)?.clone())));
        Ok(Observed { spellings: spelled.collect(), levels, profiles })
    }

    /// The layout that a whole pass under this one has `observed` to be needed.
    pub(crate) fn revised(
        &self,
        observed: Observed,
        recipe: &Recipe,
        written: &[Term],
    ) -> Result<Self> {
        let is_written = |name: &str| {
            written.iter().flat_map(Term::variables).any(|variable| variable.column() == name)
        };
        let Observed { mut levels, profiles, spellings } = observed;
        let mut guessed = self.guessed.clone();
        for ((name, profile), guesses) in profiles.iter().zip(recipe.guesses.iter().cycle()) {
            let objection = (guesses.objection)(name, profile)?;
            let earlier = guessed.insert(name.clone(), objection.map(str::to_owned)).flatten();
            match (earlier, objection) {
                // The next pass finds its levels.
                (Some(_), None) if profile.texts > 0 => _ = levels.entry(name.clone()).or_default(),
                (None, Some(_)) if !is_written(name) => drop(levels.remove(name)),
                _ => {}
            }
        }
        if let Some((name, _)) = levels.iter().find(|(_, levels)| levels.len() > MOST_LEVELS) {
            let message =
                format!("column {} has over {MOST_LEVELS} levels; ignore it", quoted(name));
            return Err(data_error(message));
        }
        let is_feature = |name: &&String| {
            guessed.get(*name).map_or_else(|| self.features.contains(name), Option::is_none)
        };
        let features = self.names.iter().filter(is_feature).cloned().collect();
        let twins =
            spellings.into_iter().filter_map(|(name, all)| Some((name, all.twins()?.clone())));
        Ok(Self { features, guessed, levels, twins: twins.collect(), ..self.clone() })
    }

    /// Whether both make the same rows and candidates.
    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        (&self.features, &self.levels) == (&other.features, &other.levels)
    }

    /// Refuses `written` terms that name a level which no row has.
    pub(crate) fn check_levels(&self, written: &[Term]) -> Result<()> {
        check_levels(written, &self.levels)
    }

    /// The plain candidates, and what was left out.
    pub(crate) fn terms(
        &self,
        library: &Library,
        written: &[Term],
    ) -> Result<(Vec<Term>, Vec<Diagnostic>)> {
        let unused = |name: &String| Some(unused_warning(name, self.guessed.get(name)?.as_ref()?));
        let mut warnings = self.names.iter().filter_map(unused).collect();
        let variables = self.features.iter().flat_map(|name| match self.levels.get(name) {
            Some(levels) => indicators(name, levels, self.twins.get(name), &mut warnings),
            None => vec![Variable::Column(name.as_str().into())],
        });
        let candidates = library.candidates(&variables.collect::<Vec<_>>(), written.to_vec())?;
        Ok((candidates.terms, warnings))
    }
}

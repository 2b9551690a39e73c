//! How any table becomes rows and candidates, and which columns play which part.

use std::collections::HashSet;

use sr_model::internal::{Column, LabelGuesses, quoted, setting_error};
use sr_model::{Result, Table};

use crate::library::Library;
use crate::settings::Missing;

/// The parts of a fit's settings that say what is read.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The parts that the columns play.
    pub roles: Roles,
    /// The candidates.
    pub library: Library,
    /// What keeps out the columns that only label rows. Without them, none is kept out.
    pub guesses: Option<LabelGuesses>,
}

impl Recipe {
    /// Explains `target` by `library` over all other columns.
    pub fn new(target: &str, library: Library) -> Self {
        let roles = Roles { target: target.to_owned(), ..Roles::default() };
        Self { roles, library, guesses: None }
    }

    /// Why a column that nobody asked for is no feature, if there is a reason.
    pub fn objection(&self, name: &str, column: &Column<'_>) -> Result<Option<&'static str>> {
        self.guesses
            .map_or(Ok(None), |guess| (guess.objection)(name, &(guess.profile)(name, column)))
    }
}

/// The part that each column plays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// The column to explain.
    pub target: String,
    /// The columns from which candidates are built; `None` for all that have no other role.
    pub features: Option<Vec<String>>,
    /// Columns that are no features.
    pub ignore: Vec<String>,
    /// Columns to treat as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// The column of row weights, or their expression.
    pub weights: Option<String>,
    /// The same for known standard deviations.
    pub sigma: Option<String>,
    /// What the fitted rows keep.
    pub conditions: Vec<String>,
    /// The column whose levels have constants of their own.
    pub per: Option<String>,
    /// Columns that an expression or a condition has used up, and that are no features by default.
    pub spent: Vec<String>,
    /// What happens to incomplete rows.
    pub missing: Missing,
    /// The column that separates recordings.
    pub run: Option<String>,
    /// The column whose rows of one value are resampled together.
    pub split_by: Option<String>,
    /// The targets of all difference equations that are fitted together. The features are then
    /// their inputs.
    pub outputs: Vec<String>,
}

/// The table's names for the columns of a `setting`. Each of `taken` holds columns that cannot have
/// this role too, and says what they are.
pub fn find_columns(
    table: &Table<'_>,
    setting: &'static str,
    names: &[String],
    taken: &[(&[String], &str)],
) -> Result<Vec<String>> {
    let find = |name: &String| {
        let name = table.find(setting, name)?;
        match taken.iter().find(|(columns, _)| columns.contains(&name)) {
            Some((_, role)) => Err(setting_error(setting, format!("{} is {role}", quoted(&name)))),
            None => Ok(name),
        }
    };
    names.iter().map(find).collect()
}

impl Roles {
    /// The same roles under the table's own names, once each column is found and has one role.
    pub fn resolve(&self, table: &Table<'_>) -> Result<Self> {
        let target = table.find("target", &self.target)?;
        let targets = [std::slice::from_ref(&target), &self.outputs].concat();
        let is_target = (&targets[..], "the target");
        let find = |setting, names| find_columns(table, setting, names, &[is_target]);
        let run = find("run", self.run.as_slice())?.pop();
        let weights = find("weights", self.weights.as_slice())?.pop();
        let split_by = find("split-by", self.split_by.as_slice())?.pop();
        let ignore = find("ignore", &self.ignore)?;
        let per = find("per", self.per.as_slice())?.pop();
        let setting = if self.outputs.is_empty() { "features" } else { "inputs" };
        let taken =
            [is_target, (&ignore, "also ignored"), (per.as_slice(), "the column of groups")];
        let find_features = |names| find_columns(table, setting, names, &taken);
        let features = self.features.as_deref().map(find_features).transpose()?;
        let taken = [is_target, (weights.as_slice(), "the column of weights")];
        let categorical = find_columns(table, "categorical", &self.categorical, &taken)?;
        Ok(Self {
            target,
            features,
            ignore,
            categorical,
            weights,
            run,
            split_by,
            per,
            ..self.clone()
        })
    }

    /// Whether a column was listed among the features, or declared categorical.
    pub fn asks_for(&self, name: &str) -> bool {
        self.features.is_some() || self.is_categorical(name)
    }

    pub(super) fn is_categorical(&self, name: &str) -> bool {
        self.categorical.iter().any(|column| column == name)
    }

    /// The columns that may be features. They are in the table's order, so that the order of a list
    /// cannot change a term's name.
    pub fn feature_names<'t>(&self, table: &'t Table<'_>) -> Vec<&'t str> {
        let (listed, wanted): (HashSet<&str>, bool) = match &self.features {
            Some(features) => (features.iter().map(String::as_str).collect(), true),
            None => {
                let single =
                    [&self.weights, &self.run, &self.split_by, &self.per].into_iter().flatten();
                let others = single
                    .chain([&self.target])
                    .chain(&self.outputs)
                    .chain(&self.ignore)
                    .chain(&self.spent);
                (others.map(String::as_str).collect(), false)
            }
        };
        table.names().filter(|name| listed.contains(name) == wanted).collect()
    }
}

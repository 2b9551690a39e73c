//! Which columns play which part.

use std::collections::HashSet;

use sr_model::internal::{quoted, setting_error};
use sr_model::{Result, Table};

use crate::settings::Missing;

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
    /// The column of row weights.
    pub weights: Option<String>,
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

impl Roles {
    /// The same roles under the table's own names, once each column is found and has one role.
    pub fn resolve(&self, table: &Table<'_>) -> Result<Self> {
        let target = table.find("target", &self.target)?;

        let run = self.run.as_ref().map(|name| table.find("run", name)).transpose()?;
        let is_target =
            |name: &str| name == target || self.outputs.iter().any(|output| output == name);
        if let Some(name) = run.as_ref().filter(|name| is_target(name)) {
            return Err(setting_error("run", format!("{} is the target", quoted(name))));
        }
        // `taken` holds the columns that cannot have this role too, and says why.
        let find_all = |setting, names: &[String], taken: (&[String], &str)| {
            let check = |name: &String| match table.find(setting, name)? {
                name if is_target(&name) => {
                    Err(setting_error(setting, format!("{} is the target", quoted(&name))))
                }
                name if taken.0.contains(&name) => {
                    Err(setting_error(setting, format!("{} is {}", quoted(&name), taken.1)))
                }
                name => Ok(name),
            };
            names.iter().map(check).collect::<Result<Vec<String>>>()
        };
        let mut weights = find_all("weights", self.weights.as_slice(), Default::default())?;
        let mut split_by = find_all("split-by", self.split_by.as_slice(), Default::default())?;
        let ignore = find_all("ignore", &self.ignore, Default::default())?;
        let setting = if self.outputs.is_empty() { "features" } else { "inputs" };
        let features = self
            .features
            .as_ref()
            .map(|names| find_all(setting, names, (&ignore, "also ignored")))
            .transpose()?;
        let categorical =
            find_all("categorical", &self.categorical, (&weights, "the column of weights"))?;
        Ok(Self {
            target,
            features,
            ignore,
            categorical,
            weights: weights.pop(),
            missing: self.missing,
            run,
            split_by: split_by.pop(),
            outputs: self.outputs.clone(),
        })
    }

    /// Whether a column was listed among the features, or declared categorical.
    pub fn asks_for(&self, name: &str) -> bool {
        self.features.is_some() || self.is_categorical(name)
    }

    pub(super) fn is_categorical(&self, name: &str) -> bool {
        self.categorical.iter().any(|column| column == name)
    }

    /// The columns that may be features. They are in the table's order, so that the order of a list cannot change a term's name.
    pub fn feature_names<'t>(&self, table: &'t Table<'_>) -> Vec<&'t str> {
        let (listed, wanted): (HashSet<&str>, bool) = match &self.features {
            Some(features) => (features.iter().map(String::as_str).collect(), true),
            None => (
                self.ignore
                    .iter()
                    .chain([&self.target])
                    .chain(&self.weights)
                    .chain(&self.run)
                    .chain(&self.split_by)
                    .chain(&self.outputs)
                    .map(String::as_str)
                    .collect(),
                false,
            ),
        };
        table.names().filter(|name| listed.contains(name) == wanted).collect()
    }
}

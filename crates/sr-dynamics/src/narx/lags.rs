//! Which earlier rows a difference equation may read.

use sr_model::internal::{MAX_LAG, Term, Variable, quoted, setting_error};
use sr_model::{Result, Table};

/// Rising, distinct lags.
#[derive(Clone, Debug, PartialEq)]
pub struct LagList(pub(super) Vec<usize>);

impl LagList {
    /// Reads no further than it takes to find that an absurd range is too long.
    pub fn new(lags: impl IntoIterator<Item = usize>) -> Self {
        let mut kept = Vec::new();
        for lag in lags {
            kept.push(lag);
            if lag > MAX_LAG {
                break;
            }
        }
        kept.sort_unstable();
        kept.dedup();
        Self(kept)
    }
}

/// The lags of a system of difference equations.
#[derive(Clone, Debug, PartialEq)]
pub struct Lags {
    /// The targets of all its equations.
    pub outputs: Vec<String>,
    /// The lags of an output.
    pub of_outputs: LagList,
    /// The lags of an input.
    pub of_inputs: LagList,
    /// Columns with lags of their own. The last entry for a column counts.
    pub of_columns: Vec<(String, LagList)>,
}

impl Lags {
    /// Lags 1 and 2 of every column.
    pub fn new(outputs: Vec<String>) -> Self {
        let usual = LagList::new(1..=2);
        Self { outputs, of_outputs: usual.clone(), of_inputs: usual, of_columns: Vec::new() }
    }

    /// The same lags under the table's own names, once they are found to be possible.
    pub(super) fn resolve(&self, table: &Table<'_>) -> Result<Self> {
        let mut resolved = self.clone();
        for position in 0..self.outputs.len() {
            let name = table.find("target", &self.outputs[position])?;
            if resolved.outputs[..position].contains(&name) {
                return Err(setting_error("target", format!("{} is named twice", quoted(&name))));
            }
            resolved.outputs[position] = name;
        }
        for (name, _) in &mut resolved.of_columns {
            *name = table.find("lag", name)?;
        }
        let of_columns = resolved.of_columns.iter();
        let lists = [("ylag", true, &self.of_outputs), ("xlag", false, &self.of_inputs)]
            .into_iter()
            .chain(of_columns.map(|(name, lags)| ("lag", resolved.is_output(name), lags)));
        for (setting, of_output, lags) in lists {
            if lags.0.last() > Some(&MAX_LAG) {
                return Err(setting_error(setting, format!("a lag can be at most {MAX_LAG} rows")));
            }
            if of_output && lags.0.first() == Some(&0) {
                let message = "an output's lags begin at 1, since lag 0 is what is predicted";
                return Err(setting_error(setting, message));
            }
        }
        Ok(resolved)
    }

    pub(super) fn is_output(&self, column: &str) -> bool {
        self.outputs.iter().any(|output| output == column)
    }

    /// The lags at which `column` is read.
    pub(super) fn of(&self, column: &str) -> &[usize] {
        match self.of_columns.iter().rfind(|(name, _)| name == column) {
            Some((_, lags)) => &lags.0,
            None if self.is_output(column) => &self.of_outputs.0,
            None => &self.of_inputs.0,
        }
    }

    pub(super) fn variables(&self, column: &str) -> impl Iterator<Item = Variable> {
        let name: std::sync::Arc<str> = column.into();
        self.of(column).iter().map(move |&lag| Variable::Lag { column: name.clone(), lag })
    }

    /// The largest lag of the outputs, of the numeric `inputs` and in `terms`.
    pub(super) fn largest(&self, inputs: &[&str], terms: &[Term]) -> Result<usize> {
        let columns = || self.outputs.iter().map(String::as_str).chain(inputs.iter().copied());
        let mut lagged = self.of_columns.iter().filter(|(_, lags)| !lags.0.is_empty());
        if let Some((name, _)) = lagged.find(|(name, _)| columns().all(|column| column != name)) {
            let message = format!("{} is neither an output nor a numeric input", quoted(name));
            return Err(setting_error("lag", message));
        }
        let configured = columns().filter_map(|column| self.of(column).last().copied());
        let written = terms.iter().flat_map(Term::variables).map(Variable::lag);
        Ok(configured.chain(written).max().unwrap_or(0))
    }
}

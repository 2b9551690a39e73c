//! The rows that a fit drops.

use serde::{Deserialize, Serialize};
use sr_model::internal::{counted, data_error, dot, listed, quoted};
use sr_model::{Diagnostic, Result, Table, diagnostic};

use super::columns::{UsedColumns, Values};
use crate::settings::Missing;

/// Their counts, which add up over several tables.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Gaps {
    /// The rows with a missing value.
    incomplete: usize,
    /// Each column with gaps, their number, and the name of the first one's row.
    causes: Vec<(String, usize, String)>,
    weightless: usize,
}

impl Gaps {
    pub(crate) fn add(&mut self, later: Self) {
        self.incomplete += later.incomplete;
        self.weightless += later.weightless;
        for (column, count, first) in later.causes {
            match self.causes.iter_mut().find(|(known, ..)| *known == column) {
                Some((_, total, _)) => *total += count,
                None => self.causes.push((column, count, first)),
            }
        }
    }

    fn listed_causes(&self) -> Option<String> {
        let cause = |(name, count, first): &(String, usize, String)| {
            format!("{count} in {} (first at {first})", quoted(name))
        };
        (!self.causes.is_empty()).then(|| listed(self.causes.iter().map(cause)))
    }

    pub(crate) fn incomplete_warning(&self) -> Option<Diagnostic> {
        let (rows, causes) = (counted(self.incomplete, "row"), self.listed_causes()?);
        Some(diagnostic!(DroppedRows, "dropped {rows} with missing values: {causes}"))
    }

    pub(crate) fn weightless_warning(&self) -> Option<Diagnostic> {
        let rows = counted(self.weightless, "row");
        (self.weightless > 0).then(|| diagnostic!(DroppedRows, "dropped {rows} of weight 0"))
    }

    /// Refuses a table, called `title`, that has too few usable `rows` to be fitted.
    pub(crate) fn check_enough(&self, title: &str, rows: usize) -> Result<()> {
        if rows >= 2 {
            return Ok(());
        }
        let gaps = self.listed_causes().map(|causes| format!("; missing are {causes}"));
        let (rows, gaps) = (counted(rows, "usable row"), gaps.unwrap_or_default());
        Err(data_error(format!("{title} has {rows}, and a fit needs at least 2{gaps}")))
    }
}

/// Marks the rows of a table that cannot be fitted.
pub struct RowMask {
    /// For each row, whether it is left out.
    pub dropped: Vec<bool>,
    /// A row that lacks only its weight can still be the history of later ones. It is empty without weights.
    lacks_weight: Vec<bool>,
    pub(super) gaps: Gaps,
}

impl RowMask {
    /// Marks the rows on which one of `columns` is missing. It adds the weights to those.
    pub fn of_gaps(columns: &mut UsedColumns<'_>) -> Result<Self> {
        let (table, rows) = (columns.table, columns.table.rows());
        let weights = columns.roles.weights.clone();
        let only_weights = weights.as_deref().filter(|&name| !columns.values.contains_key(name));
        weights.iter().try_for_each(|name| columns.add_numbers(name))?;
        let (mut dropped, mut lacks_weight) =
            (vec![false; rows], vec![false; if weights.is_some() { rows } else { 0 }]);
        let mut gaps = Gaps::default();
        for name in table.names() {
            let refuse = |row, problem| {
                Err(data_error(format!("{}: the value is {problem}", table.place(row, name))))
            };
            let missing: Vec<usize> = match columns.values.get(name) {
                None => continue,
                // A finite sum of squares is the quick proof that every cell is finite.
                Some(Values::Numbers(values)) if dot(values, values).is_finite() => continue,
                Some(Values::Numbers(values)) => {
                    if let Some(row) = values.iter().position(|value| value.is_infinite()) {
                        return refuse(row, "infinite");
                    }
                    (0..rows).filter(|&row| values[row].is_nan()).collect()
                }
                Some(Values::Categories(cells)) => {
                    (0..rows).filter(|&row| cells.codes[row].is_none()).collect()
                }
            };
            let Some(&first) = missing.first() else { continue };
            if columns.roles.missing == Missing::Error {
                return refuse(first, "missing (blank or NaN)");
            }
            gaps.causes.push((name.to_owned(), missing.len(), table.row_name(first)));
            let marks = if Some(name) == only_weights { &mut lacks_weight } else { &mut dropped };
            missing.into_iter().for_each(|row| marks[row] = true);
        }
        if !gaps.causes.is_empty() {
            gaps.incomplete = (0..rows)
                .filter(|&row| dropped[row] || lacks_weight.get(row) == Some(&true))
                .count();
            columns.warnings.extend(gaps.incomplete_warning());
        }
        Ok(Self { dropped, lacks_weight, gaps })
    }

    /// Marks the rows that have no weight in the column `name`, and returns the roots of the others'.
    pub(super) fn weigh(&mut self, table: &Table<'_>, name: &str) -> Result<Vec<f64>> {
        let (weights, mut roots) = (table.numbers(name)?, Vec::new());
        for (row, (&weight, dropped)) in weights.iter().zip(&mut self.dropped).enumerate() {
            if weight < 0.0 {
                let place = table.place(row, name);
                return Err(data_error(format!("{place}: the weight {weight} is negative")));
            }
            // Rows of weight 0 would count in the criteria and the standard errors while saying nothing.
            self.gaps.weightless += usize::from(weight == 0.0 && !*dropped);
            *dropped |= weight == 0.0 || self.lacks_weight[row];
            roots.extend((!*dropped).then(|| weight.sqrt()));
        }
        Ok(roots)
    }
}

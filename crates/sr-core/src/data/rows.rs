//! Which rows of a table a fit uses.

use std::borrow::Cow;
use std::ops::Range;

use sr_model::Result;
use sr_model::internal::{Categories, Span, data_error, dot, unbroken_stretches};

use super::dataset::{Dataset, Values};
use super::lags::drop_rows_without_history;
use super::roles::Roles;
use crate::settings::Missing;

impl Dataset<'_> {
    /// `only_weights` is the column of weights, unless the terms read it too.
    pub(super) fn drop_unusable_rows(
        &mut self,
        roles: &Roles,
        recordings: &[Range<usize>],
        only_weights: Option<&str>,
    ) -> Result<()> {
        let (mut dropped, mut unweighted) = (vec![false; self.rows], vec![false; self.rows]);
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
            self.gaps.causes.push((name.to_owned(), gaps.len(), self.table.row_name(first)));
            // A row that lacks only its weight can still be the history of later ones.
            let marks = if Some(name) == only_weights { &mut unweighted } else { &mut dropped };
            gaps.into_iter().for_each(|row| marks[row] = true);
        }
        if !self.gaps.causes.is_empty() {
            let rows = (0..self.rows).filter(|&row| dropped[row] || unweighted[row]);
            self.gaps.incomplete = rows.count();
            self.warnings.extend(self.gaps.incomplete_warning());
        }
        if let Some(max_lag) = self.max_lag {
            let (table, warnings) = (self.table, &mut self.warnings);
            let stretches = unbroken_stretches(table, recordings, |row| dropped[row], warnings);
            drop_rows_without_history(table, &stretches, max_lag, &mut dropped, warnings)?;
        }
        dropped.iter_mut().zip(&roles.held_out).for_each(|(dropped, held)| *dropped |= held);
        if let Some(name) = &roles.weights {
            dropped.iter_mut().zip(unweighted).for_each(|(dropped, lacks)| *dropped |= lacks);
            self.read_weights(name, &mut dropped)?;
        }
        if self.max_lag.is_some() || dropped.contains(&true) {
            self.keep_rows((0..self.rows).filter(|&row| !dropped[row]).collect());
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
        self.gaps.weightless = zeros.len();
        self.warnings.extend(self.gaps.weightless_warning());
        zeros.into_iter().for_each(|row| dropped[row] = true);
        let kept = weights.iter().zip(dropped).filter(|(_, dropped)| !**dropped);
        self.root_weights = Some(kept.map(|(weight, _)| weight.sqrt()).collect());
        Ok(())
    }

    fn keep_rows(&mut self, kept: Vec<usize>) {
        for values in self.columns.values_mut() {
            *values = match values {
                // Lags read the whole column, through the spans.
                Values::Numbers(_) if self.max_lag.is_some() => continue,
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
        self.spans = Span::covering(&kept);
    }
}

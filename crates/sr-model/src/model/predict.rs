//! A model applied to a table.

use std::collections::HashMap;

use super::errors::errors;
use super::{LeftSide, Model};
use crate::diagnostic::{Diagnostic, Warnings};
use crate::error::{ErrorKind, Result, data_error, error};
use crate::table::{CategoricalColumns, Input, Table, fill_sums, find_level};
use crate::term::Variable;
use crate::text::{counted, listed, quoted, significant};
use crate::vector::range_of;

/// A model's values on a table, and their error where the table has the target.
#[derive(Clone, Debug)]
pub struct Prediction {
    values: Vec<f64>,
    /// The lower ends, and the upper ones.
    band: Option<[Vec<f64>; 2]>,
    /// The rising rows at which a run has copied the measurements.
    pub(crate) copied: Vec<usize>,
    errors: Option<(f64, f64)>,
    pub(crate) warnings: Warnings,
}

impl Prediction {
    /// Values that are not scored yet.
    pub(crate) fn new(values: Vec<f64>, warnings: Vec<Diagnostic>) -> Self {
        let warnings = warnings.into_iter().collect();
        Self { values, band: None, copied: Vec::new(), errors: None, warnings }
    }

    /// The values, with NaN for the copied measurements, which would pass for perfect predictions.
    #[doc(hidden)]
    pub fn without_copies(&self) -> Vec<f64> {
        let mut values = self.values.clone();
        self.copied.iter().for_each(|&row| values[row] = f64::NAN);
        values
    }

    /// Sets each row's band to its value ± `half_width`.
    pub(super) fn set_band(&mut self, half_width: impl Fn(usize) -> f64) {
        let mut widths: Vec<f64> = (0..self.values.len()).map(half_width).collect();
        self.copied.iter().for_each(|&row| widths[row] = f64::NAN);
        let ends = |sign: f64| self.values.iter().zip(&widths).map(|(a, b)| a + sign * b).collect();
        self.band = Some([ends(-1.0), ends(1.0)]);
    }

    /// Names the rows that have no value. `cause` follows "where".
    pub(crate) fn warn_of_blanks(&mut self, table: &Table<'_>, cause: &str) {
        let values = &self.values;
        let blank: Vec<usize> = (0..values.len()).filter(|&row| values[row].is_nan()).collect();
        if !blank.is_empty() {
            self.warnings.push(diagnostic!(
                NoPrediction,
                "no prediction for {}, where {cause}: {}",
                counted(blank.len(), "row"),
                listed(blank.iter().map(|&row| table.row_name(row)))
            ));
        }
    }

    /// Scores the values against what was `measured`, if the table has that.
    pub(crate) fn score(&mut self, measured: Option<Result<impl AsRef<[f64]>>>) {
        match measured {
            Some(Ok(measured)) => self.errors = errors(&self.values, measured.as_ref()),
            Some(Err(error)) => self
                .warnings
                .push(diagnostic!(NotScored, "the predictions are not scored: {error}")),
            None => {}
        }
    }

    /// Turns the band of the sums of `model` into that of its predictions.
    pub(super) fn invert_band(
        &mut self,
        table: &Table<'_>,
        model: &Model,
        sums: Self,
    ) -> Result<()> {
        let Some(ends) = sums.band else { return Ok(()) };
        let [a, b] = ends.map(|ends| model.response.inverted(table, &model.target, ends));
        let (mut lower, mut upper) = (a?, b?);
        for ((lower, upper), &value) in lower.iter_mut().zip(&mut upper).zip(&self.values) {
            let (least, most) = (lower.min(*upper), lower.max(*upper));
            // Beyond a pole of the inverse, or outside its domain, the band has no end.
            (*lower, *upper) = match (least <= value, value <= most) {
                (true, true) => (least, most),
                (true, false) => (most, f64::INFINITY),
                (false, true) => (f64::NEG_INFINITY, least),
                (false, false) => (f64::NAN, f64::NAN),
            };
        }
        self.band = Some([lower, upper]);
        Ok(())
    }

    /// One value a row: NaN where an input is missing or the equation is not finite.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The lower end of each row's interval, if one was asked for. It is NaN where there is no
    /// value, and where a dynamic system has copied a measurement.
    pub fn lower(&self) -> Option<&[f64]> {
        self.band.as_ref().map(|ends| &*ends[0])
    }

    /// The upper ends.
    pub fn upper(&self) -> Option<&[f64]> {
        self.band.as_ref().map(|ends| &*ends[1])
    }

    /// The root mean squared error over the rows that have both a value and a target.
    pub fn rmse(&self) -> Option<f64> {
        self.errors.map(|(rmse, _)| rmse)
    }

    /// That error over the target's standard deviation.
    pub fn rrse(&self) -> Option<f64> {
        self.errors.map(|(_, rrse)| rrse)
    }

    /// The RMSE and the RRSE.
    #[doc(hidden)]
    pub fn errors(&self) -> Option<(f64, f64)> {
        self.errors
    }

    /// Says which rows have no value or lie outside the fitted range, and why a target was not scored.
    pub fn warnings(&self) -> &[String] {
        self.warnings.messages()
    }

    /// The same, each with its code.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.warnings.diagnostics()
    }
}

impl Model {
    /// Predicts each row of `table`, finding the columns by name.
    /// A level that the fit never saw is an error.
    pub fn predict(&self, table: &Table<'_>) -> Result<Prediction> {
        self.predict_with(table, || Ok(Vec::new()))
    }

    /// The same, where some values are `known` already. The others are NaN or lacking.
    #[doc(hidden)]
    pub fn predict_with(
        &self,
        table: &Table<'_>,
        known: impl FnOnce() -> Result<Vec<f64>>,
    ) -> Result<Prediction> {
        if self.left == LeftSide::Sample {
            let message =
                "a difference equation reads earlier rows; predict or simulate with its `System`";
            return Err(error(ErrorKind::Usage, message));
        }
        let sums = self.evaluate(table, bind_levels(self, table)?, known()?)?;
        let values = self.response.inverted(table, &self.target, sums)?;
        let mut prediction = Prediction::new(values, table.diagnostics().to_vec());
        prediction.warn_of_blanks(table, "an input is missing or the equation is not finite");
        prediction.warnings.extend(
            self.range_warnings(table, |_| true).into_iter().chain(self.scope_warning(table)),
        );
        // A derivative is not what the column of that name holds.
        if self.left == LeftSide::Value {
            prediction.score(self.is_measured_in(table).then(|| self.measured(table)));
        }
        Ok(prediction)
    }

    /// The sums of its terms, with NaN where a level is one that the fit never saw.
    #[doc(hidden)]
    pub fn values_where_known(&self, table: &Table<'_>) -> Result<Vec<f64>> {
        self.evaluate(table, recoded(self, table, false)?, Vec::new())
    }

    fn evaluate(
        &self,
        table: &Table<'_>,
        categorical: CategoricalColumns<'_>,
        mut values: Vec<f64>,
    ) -> Result<Vec<f64>> {
        if let Some(groups) = &self.groups {
            return self.by_group(groups, table, &categorical, Self::values_where_known);
        }
        values.resize(table.rows(), f64::NAN);
        let bind = |variable: &Variable| Input::bind(table, &categorical, variable);
        fill_sums(&mut values, &self.terms, &self.coefficients, bind)?;
        Ok(values)
    }

    /// The least and the greatest value that the fit saw in a numeric one of its
    /// [`columns`](Self::columns).
    pub fn range(&self, column: &str) -> Option<(f64, f64)> {
        let place = self.columns().iter().position(|&name| name == column)?;
        self.ranges.get(place).copied()?.map(Into::into)
    }

    /// Says where `values` of `column` lie beyond its range by more than the share `margin` of that.
    pub(crate) fn range_warning(
        &self,
        table: &Table<'_>,
        column: &str,
        values: &[f64],
        margin: f64,
    ) -> Option<Diagnostic> {
        let (low, high) = self.range(column)?;
        let margin = margin * high - margin * low;
        let is_outside = |value: &&f64| **value < low - margin || **value > high + margin;
        // Testing the extremes is much quicker than a search, and nearly always enough.
        range_of(values).iter().find(is_outside)?;
        let first = values.iter().position(|value| is_outside(&value))?;
        Some(diagnostic!(
            Extrapolation,
            "extrapolating: {} leaves the fitted range, {} to {}, in {} (first at {})",
            quoted(column),
            significant(low, 6),
            significant(high, 6),
            counted(values.iter().filter(is_outside).count(), "row"),
            table.row_name(first)
        ))
    }

    /// The same for each column that the table supplies, and that `is_read`.
    pub(crate) fn range_warnings(
        &self,
        table: &Table<'_>,
        is_read: impl Fn(&str) -> bool,
    ) -> Vec<Diagnostic> {
        let warning = |name| self.range_warning(table, name, table.numbers(name).ok()?, 0.0);
        self.columns().into_iter().filter(|name| is_read(name)).filter_map(warning).collect()
    }
}

/// The table's categorical columns, recoded to the levels of the fit.
pub fn bind_levels<'t>(model: &Model, table: &'t Table<'_>) -> Result<CategoricalColumns<'t>> {
    recoded(model, table, true)
}

/// A level that the fit never saw is an error if it `refuses_unseen`, and else a missing one.
fn recoded<'t>(
    model: &Model,
    table: &'t Table<'_>,
    refuses_unseen: bool,
) -> Result<CategoricalColumns<'t>> {
    let mut columns = Vec::new();
    for (name, known) in model.all_levels() {
        let mut cells = table.categories(name)?.into_owned();
        let places: HashMap<&String, usize> = known.iter().zip(0..).collect();
        let place =
            |level: &String| places.get(level).copied().or_else(|| find_level(known, level));
        let recoded: Vec<_> = cells.levels.iter().map(place).collect();
        for (row, code) in cells.codes.iter_mut().enumerate() {
            let Some(seen) = code.map(|code| code as usize) else { continue };
            *code = recoded[seen].map(|level| level as u32);
            if code.is_none() && refuses_unseen {
                let (place, level) = (table.place(row, name), quoted(&cells.levels[seen]));
                let known = listed(known.iter().map(|level| quoted(level)));
                let message =
                    format!("{place}: the fit never saw the level {level}; it knows {known}");
                return Err(data_error(message));
            }
        }
        cells.levels.clone_from(known);
        columns.push((name.clone(), std::borrow::Cow::Owned(cells)));
    }
    Ok(columns)
}

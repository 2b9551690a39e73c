//! Split-conformal bands: the quantiles of a model's errors on rows that it was not fitted to.

use serde::{Deserialize, Serialize};

use super::student::check_level;
use super::{LeftSide, Model, bind_levels};
use crate::error::{Result, data_error, setting_error};
use crate::table::Table;
use crate::text::{counted, quoted};

/// More errors are thinned to this many evenly spaced ranks, which widens a band by at most one.
const MOST_ERRORS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    rows: usize,
    /// How far ahead a dynamic system predicted them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) steps_ahead: Option<usize>,
    /// Rising magnitudes, each times the root of its row's weight or else relative.
    /// The j-th of m has the rank ⌈j·rows/m⌉.
    errors: Vec<f64>,
}

impl Calibration {
    pub(super) fn is_sound(&self) -> bool {
        (1..=self.rows).contains(&self.errors.len())
            && self.errors[0] >= 0.0
            && self.errors.is_sorted()
    }

    /// The error that one more row stays within with a probability of at least `level`.
    pub(super) fn quantile(&self, level: f64) -> Result<f64> {
        check_level(level)?;
        // A product that is whole must not be rounded up to the next rank.
        let rank = ((self.rows as f64 + 1.0) * level * (1.0 - 1e-12)).ceil() as usize;
        if rank > self.rows {
            let (rows, needed) = (counted(self.rows, "row"), (level / (1.0 - level) - 1e-6).ceil());
            let message = format!("the model was calibrated on {rows}, and {level} needs {needed}");
            return Err(setting_error("interval", message));
        }
        let place = (rank as u128 * self.errors.len() as u128).div_ceil(self.rows as u128);
        Ok(self.errors[place as usize - 1])
    }
}

impl Model {
    /// The same model with its errors on `table`, from which [`Band::Conformal`](crate::Band::Conformal)
    /// is made. The fit must not have seen those rows.
    pub fn calibrated(&self, table: &Table<'_>) -> Result<Self> {
        if self.left != LeftSide::Value {
            return Err(setting_error("calibration", "calibrate the equation's `System`"));
        }
        let mut model = self.clone();
        bind_levels(self, table)?;
        model.calibrate(table, &self.values_where_known(table)?, |_| true, None)?;
        Ok(model)
    }

    /// Keeps the errors of `predicted` on the rows that count.
    #[doc(hidden)]
    pub fn calibrate(
        &mut self,
        table: &Table<'_>,
        predicted: &[f64],
        counts: impl Fn(usize) -> bool,
        steps_ahead: Option<usize>,
    ) -> Result<()> {
        if self.loss().has_link() {
            return Err(setting_error(
                "calibration",
                format!("a {} model has no conformal band", self.loss()),
            ));
        }
        let measured = if self.response.inverse.is_some() {
            table.evaluate(&self.fitted_term())?
        } else {
            self.measured(table)?
        };
        let weights = self.weight_term(table).map(|term| table.evaluate(&term)).transpose()?;
        let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
        let rows = (0..table.rows()).filter(|&row| counts(row) && weight(row) > 0.0);
        let errors = rows.map(|row| {
            (measured[row] - predicted[row]).abs() * weight(row).sqrt()
                / self.error_scale(predicted[row])
        });
        let mut errors: Vec<f64> = errors.filter(|error| error.is_finite()).collect();
        if errors.is_empty() {
            let (title, target) = (table.title(), quoted(&self.target));
            return Err(data_error(format!(
                "{title} cannot calibrate: no row for it has both a prediction and a value of {target}"
            )));
        }
        errors.sort_unstable_by(f64::total_cmp);
        let (rows, kept) = (errors.len(), errors.len().min(MOST_ERRORS));
        let errors = (1..=kept).map(|j| errors[(j * rows).div_ceil(kept) - 1]).collect();
        self.uncertainty.calibration = Some(Calibration { rows, steps_ahead, errors });
        Ok(())
    }
}

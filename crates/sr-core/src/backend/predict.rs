//! Predictions on a device. The host takes the rows that the device cannot vouch for.

use sr_model::internal::{Input, Term, Variable, bind_levels};
use sr_model::{Model, Prediction, Result, Simulation, System, Table};

use super::devices::Devices;
use super::factored_library::Accuracy;
use crate::rows::{Mixing, RawColumns, variables_of};

/// A device's value is kept if it is provably within this share of itself, or of the median value.
const DEVICE_TOLERANCE: f64 = 1e-10;

/// As [`Model::predict`].
pub fn predict_on(model: &Model, table: &Table<'_>, devices: Devices<'_>) -> Result<Prediction> {
    model.predict_with(table, || values_on(model, table, devices))
}

/// As [`System::predict`], one step ahead.
pub fn predict_one_step_on(
    system: &System,
    table: &Table<'_>,
    devices: Devices<'_>,
) -> Result<Simulation> {
    system.predict_one_step_with(table, |equation| values_on(equation, table, devices))
}

/// The model's value on each row from the measured columns, by a device. It is NaN where the device
/// cannot vouch for it, and on every row if there is no device apart from the host.
fn values_on(model: &Model, table: &Table<'_>, devices: Devices<'_>) -> Result<Vec<f64>> {
    let rows = table.rows();

    if rows == 0 || model.groups.is_some() {
        return Ok(Vec::new());
    }
    let (categorical, variables) = (bind_levels(model, table)?, variables_of(&model.terms));
    let bind = |variable| Input::bind(table, &categorical, variable);
    let inputs = variables.iter().map(bind).collect::<Result<Vec<_>>>()?;
    let shifted = |(input, variable): (&Input<'_>, &Variable)| {
        let lag = variable.lag().min(rows);
        [vec![f64::NAN; lag], input.all(rows - lag)].concat()
    };
    let raw = || {
        let values = inputs.iter().zip(&variables).map(shifted).collect();
        RawColumns { variables: variables.clone(), values, rows, mixing: Mixing::Plain }
    };
    let Some(scanner) = devices.backend.scanner(&raw, false)? else {
        return Ok(vec![f64::NAN; rows]);
    };
    let sum =
        Term::combination(model.coefficients.iter().copied().zip(model.terms.iter().cloned()));
    let values = scanner.values(&sum, Accuracy::Full, devices.monitor)?;
    let mut sizes: Vec<f64> =
        values.iter().map(|(value, error)| (value.abs() - error).max(0.0)).collect();
    let usual = *sizes.select_nth_unstable_by(rows / 2, f64::total_cmp).1;
    let vouched = |(value, error): (f64, f64)| {
        if error <= DEVICE_TOLERANCE * value.abs().max(usual) { value } else { f64::NAN }
    };
    Ok(values.into_iter().map(vouched).collect())
}

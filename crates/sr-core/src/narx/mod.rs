//! The fit of a system of difference equations.

use crate::data::{Dataset, Lags, Library, Roles};
use crate::error::{Result, setting_error};
use crate::report::Report;
use crate::system::{Difference, Kind, SystemReport};
use crate::table::Table;

/// Fits one equation for each output of `lags`, by `fit`. All see the same rows and candidates.
pub fn identify(
    table: &Table<'_>,
    roles: &Roles,
    lags: &Lags,
    library: &Library,
    fit: impl Fn(&Dataset<'_>) -> Result<Report>,
) -> Result<SystemReport> {
    if lags.outputs.is_empty() {
        return Err(setting_error("target", "name at least one column"));
    }
    let (mut equations, mut difference) = (Vec::new(), Difference::default());
    for output in &lags.outputs {
        let roles = Roles { target: output.clone(), lags: Some(lags.clone()), ..roles.clone() };
        let data = Dataset::new(table, &roles, library)?;
        equations.push(fit(&data)?);
        difference.max_lag = data.max_lag.unwrap_or(0);
        difference.inputs = data.lagged_inputs.clone();
        let values = table.numbers(&data.target)?;
        difference
            .magnitudes
            .push(values.iter().fold(0.0, |largest, value| value.abs().max(largest)));
    }
    let run = roles.run.as_ref().and_then(|name| table.resolve(name));
    Ok(SystemReport { equations, kind: Kind::Difference(difference), run })
}
